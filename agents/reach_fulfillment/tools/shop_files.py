"""The shop's TOML files."""

import tomllib
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from reach_agents import ToolError
from reach_fulfillment.wording import first_fault

ModelT = TypeVar("ModelT", bound=BaseModel)


def read_file(path: Path, model: type[ModelT], remedy: str) -> ModelT:
    """It is read each time, since a quick edit can leave its size and time alike."""
    try:
        parsed: ModelT = _parse(path.read_bytes(), model)
        return parsed
    except FileNotFoundError:
        return model()
    except ValidationError as error:
        problem = first_fault(error)
    except (OSError, ValueError) as error:
        problem = str(error)
    raise ToolError("invalid_shop", f"{path.absolute()}: {problem}; {remedy}")


@lru_cache(maxsize=2)
def _parse(content: bytes, model: type[BaseModel]) -> Any:
    return model.model_validate(tomllib.loads(content.decode("utf-8-sig")))
