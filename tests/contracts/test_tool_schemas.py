import pytest

from reach_contracts.schemas import Schema
from reach_contracts.tool_schemas import plain_object

TEXT = {"type": "string"}
BY_ID = {"type": "object", "required": ["kind", "id"], "additionalProperties": False}
BY_ID["properties"] = {"kind": {"const": "id"}, "id": TEXT}
BY_MAIL = {"required": ["kind", "mail"], "properties": {"kind": {"const": "mail"}, "mail": TEXT}}
BOTH = [{"kind": "id", "id": "1"}, {"kind": "mail", "mail": "a"}]
LINKED = {"properties": {"other": {"$ref": "#/anyOf/0/properties/id"}}}


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"anyOf": [BY_ID, BY_MAIL]}, BOTH, {"id": "1"}),
        ({"type": "object", "oneOf": [BY_ID, BY_MAIL]}, BOTH, {"kind": "other"}),
        ({"allOf": [BY_MAIL, {"required": ["id"]}]}, [BOTH[1] | {"id": 1}], BOTH[1]),
        ({"$ref": "#/$defs/a", "$defs": {"a": BY_ID}}, BOTH[:1], {"kind": "id", "id": 1}),
        ({"anyOf": [BY_ID, LINKED, True]}, [{"other": "x"}], {"other": 1}),
        ({"enum": [{"on": 1}, {"on": 2}]}, [{"on": 1}, {"on": 2}], {"on": 3}),
        ({"not": {"required": ["x"]}, "properties": {"a": TEXT}}, [{"a": ""}], {"a": 1}),
        ({"type": ["object", "null"], "properties": {"a": TEXT}}, [{}], {"a": 1}),
        (BY_MAIL, BOTH[1:], {}),
    ],
)
def test_any_schema_becomes_one_object_that_takes_what_it_took(schema, good, bad):
    plain = plain_object(schema)
    assert plain["type"] == "object"
    assert plain.keys().isdisjoint({"anyOf", "oneOf", "allOf", "enum", "not", "$ref"})
    for value in good:
        assert Schema(schema).problems(value) is Schema(plain).problems(value) is None
    assert Schema(plain).problems(bad)


def test_the_model_is_told_which_fields_go_together():
    assert "kind + id; kind + mail" in plain_object({"oneOf": [BY_ID, BY_MAIL]})["description"]


def test_a_plain_schema_is_left_as_it_is():
    assert plain_object(BY_ID) == BY_ID
