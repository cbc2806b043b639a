"""Fill a new shop from the project's CSV files."""

import csv
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo

import asyncpg
from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from reach_agents import ToolError
from reach_fulfillment.faults import first_fault
from reach_fulfillment.orders import Amount, Code
from reach_fulfillment.planning import Rate, Warehouse


class ProductRow(BaseModel):
    sku: Code
    name: str
    aliases: Annotated[list[str], BeforeValidator(lambda cell: cell.split("|"))] = []
    price: Amount = Decimal(0)
    weight_kg: Amount
    substitute: Code | None = None


class StockRow(BaseModel):
    warehouse: Code
    sku: Code
    available: int = Field(ge=0, lt=2**63)


# In the order that their references need.
TABLES: dict[str, type[BaseModel]] = {
    "products": ProductRow,
    "warehouses": Warehouse,
    "rates": Rate,
    "stock": StockRow,
}


async def seed(connection: asyncpg.Connection, folder: Path) -> None:
    for table, model in TABLES.items():
        path = folder.absolute() / f"{table}.csv"
        try:
            records = [_record(row) for row in read_rows(path, model)]
            await connection.copy_records_to_table(
                table, schema_name="shop", columns=list(model.model_fields), records=records
            )
        except UnicodeDecodeError:
            raise _refusal(path, "it is not UTF-8") from None
        except OSError as error:
            raise _refusal(path, error.strerror) from None
        except (asyncpg.IntegrityConstraintViolationError, asyncpg.DataError) as error:
            raise _refusal(path, error.as_dict().get("detail", error)) from None
        except csv.Error as error:
            raise _refusal(path, error) from None


def read_rows(path: Path, model: type[BaseModel]) -> Iterator[BaseModel]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        delimiter = max(",;\t", key=file.readline().count)
        file.seek(0)
        rows = csv.reader(file, delimiter=delimiter)
        header = [name.strip().lower() for name in next(rows, [])]
        # A misspelt optional column would otherwise be dropped, and its default used in silence.
        if unknown := [name for name in header if name and name not in model.model_fields]:
            known = ", ".join(model.model_fields)
            raise _refusal(path, f"unknown column {unknown[0]!r}; the columns are {known}")
        for row in rows:
            cells = [cell.strip() for cell in row]
            if any(cells[len(header) :]):
                raise _refusal(path, f"line {rows.line_num} has more cells than the header")
            if filled := {name: cell for name, cell in zip(header, cells, strict=False) if cell}:
                try:
                    yield model.model_validate(filled)
                except ValidationError as error:
                    raise _refusal(path, f"line {rows.line_num}: {first_fault(error)}") from None


def _record(row: BaseModel) -> list[object]:
    return [value.key if isinstance(value, ZoneInfo) else value for _, value in row]


def _refusal(path: Path, problem: object) -> ToolError:
    return ToolError("invalid_shop", f"{path}: {problem}; nothing was loaded, so fix it and retry")
