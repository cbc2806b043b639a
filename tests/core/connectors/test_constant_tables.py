"""A table that tools only read does not put them in one process."""

import importlib
import sys

import pytest

from reach_core.connectors.python.sharing import Footprint, Project, groups

MODULE = """
TABLE = {table}

def change(table):
    table.clear()

def first(key):
    return TABLE[key]

def second(key):
    {use}
"""


@pytest.fixture
def share(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)

    def share(use, table='{"mug": 3, "sizes": (1, 2.5)}', elsewhere=None):
        (tmp_path / "priced.py").write_text(MODULE.format(table=table, use=use))
        (tmp_path / "pricing.py").write_text(elsewhere or "from priced import second")
        tools = importlib.import_module("priced").first, importlib.import_module("pricing").second
        found = {tool.__name__: Footprint(tool, Project(["priced", "pricing"])) for tool in tools}
        homes = groups({name: (each.reached, each.changing) for name, each in found.items()})
        return homes["first"] == homes["second"]

    yield share
    del sys.modules["priced"], sys.modules["pricing"]


@pytest.mark.parametrize(
    "use", ["TABLE[key]", "TABLE.get(key)", "key in TABLE", "[k for k in TABLE]", "len(TABLE)"]
)
def test_tools_that_only_read_a_table_run_apart(share, use):
    assert not share(use)


@pytest.mark.parametrize(
    "use",
    [
        "TABLE[key] = 1",
        "TABLE[key] += 1",
        "del TABLE[key]",
        "TABLE.pop(key)",
        "change(TABLE)",
        "mine = TABLE; mine.clear()",
        "global TABLE; TABLE = {}",
        "import priced; priced.TABLE.clear()",
    ],
)
def test_a_tool_that_may_change_a_table_runs_with_its_readers(share, use):
    assert share(use)


def test_a_table_of_changeable_things_is_state(share):
    assert share("TABLE[key].append(1)", table='{"mug": []}')


def test_a_change_from_another_module_counts(share):
    assert share("pass", elsewhere="from priced import TABLE\ndef second(): TABLE.clear()")
