"""What a `$ref` points to."""

import pytest

from reach_contracts.schemas import referent
from reach_core.domain.calls.simulation import example_of

LEAF = {"type": "boolean"}
ROOT = {"$defs": {"a/b~ c": LEAF}, "anyOf": [LEAF], "minimum": 1}


@pytest.mark.parametrize("ref", ["#/$defs/a~1b~0%20c", "#/anyOf/0"])
def test_a_reference_gives_the_very_object(ref):
    assert referent(ROOT, ref) is LEAF


@pytest.mark.parametrize("ref", ["#/no", "#/anyOf/1", "#/anyOf/x", "#/minimum/x", "#x", "x.json"])
def test_a_broken_reference_gives_nothing(ref):
    assert referent(ROOT, ref) is None


def test_another_file_is_not_read(tmp_path):
    (file := tmp_path / "other.json").write_text('{"type": "string"}')
    assert referent(ROOT, file.as_uri()) is None


def test_a_simulated_result_follows_a_reference_into_a_list():
    schema = {"properties": {"a": {"anyOf": [LEAF]}, "b": {"$ref": "#/properties/a/anyOf/0"}}}
    assert example_of(schema) == {"a": True, "b": True}
