"""Lists in a form, without a browser."""

import pytest
from pydantic import BaseModel

from reach_coordinator.console.answers import property_fields, read_answer


class Line(BaseModel):
    sku: str
    note: str | None = None


class Tree(BaseModel):
    branches: list["Tree"]


class Basket(BaseModel):
    lines: list[Line] = []
    sizes: list[int] = []
    trees: list[Tree] = []


def test_a_list_gets_rows_only_if_each_part_has_a_plain_box():
    assert [f.kind for f in property_fields(Basket.model_json_schema())] == ["rows", "rows", "json"]


@pytest.mark.parametrize(
    ("form", "answer"),
    [
        ({"field-0.1.field-0": "WOK"}, {}),
        ({"field-0.7.field-0": "PAN"}, {"lines": [{"sku": "PAN"}]}),
        ({}, {"lines": []}),
        (
            {"field-0.1.field-0": "WOK", "field-1.1.item": "0", "field-1.2.item": " "},
            {"sizes": [0]},
        ),
    ],
)
def test_only_a_list_that_was_changed_is_sent(form, answer):
    fields = property_fields(Basket.model_json_schema())
    fields[0].value = [{"sku": "WOK", "note": None}]
    assert read_answer(fields, form) == answer
