import pytest

from reach_contracts.answers import read_typed

BOOLEAN, INTEGER, STRING = ({"type": kind} for kind in ("boolean", "integer", "string"))


@pytest.mark.parametrize(
    ("text", "schema", "answer"),
    [
        ("true", BOOLEAN, True),
        ("No", BOOLEAN, False),
        ("maybe", BOOLEAN, "maybe"),
        ("03", INTEGER, 3),
        ("99", INTEGER | {"maximum": 5}, 99),
        ("2.5", {"type": "number"}, 2.5),
        ("true", STRING, "true"),
        ("{oops", STRING, "{oops"),
        ("2", {"enum": ["1", "2"]}, "2"),
        ("2", {"enum": [1, 2]}, 2),
        ('["a"]', {"type": "array"}, ["a"]),
        ("null", {"anyOf": [INTEGER, {"type": "null"}]}, None),
    ],
)
def test_a_typed_answer_is_read_by_its_schema(text, schema, answer):
    assert repr(read_typed(text, schema)) == repr(answer)
