"""The file of proposals that a person edits, and its way into `reach.toml`."""

from pathlib import Path

import tomlkit
from pydantic import TypeAdapter
from tomlkit.items import Array, InlineTable

from reach_agents.project import CONFIG_FILE, load_config
from reach_agents.user_files import explaining, read_toml
from reach_contracts.config import Config
from reach_contracts.errors import ReachError
from reach_coordinator.proposals.queries import Queries, fresh

_HEADING = """\
# Proposed typical queries. Delete or edit any, then run `reach tools accept`.
# Those from past requests are your users' own words: take out whatever is personal.

"""


def write_proposals(file: Path, queries: Queries) -> None:
    text = tomlkit.dumps({tool: _one_a_line(each) for tool, each in queries.items()})
    with explaining("invalid_file", file):
        file.write_text(_HEADING + text, encoding="utf-8")


def accept_proposals(file: Path, project: Path) -> Queries:
    """Add to `routing.typical_queries`, and return what was new. The rest stays as written."""
    with explaining("invalid_file", file):
        proposed = TypeAdapter(Queries).validate_python(read_toml(file))
    config = load_config(project)
    known = config.routing.typical_queries
    added = {tool: fresh(each, known.get(tool, ())) for tool, each in proposed.items()}
    added = {tool: each for tool, each in added.items() if each}
    written = config.as_written()
    written.setdefault("routing", {})["typical_queries"] = known | added
    with explaining("invalid_file", file):
        Config.model_validate(written)
    if added:
        path = project / CONFIG_FILE
        with explaining("invalid_config", path):
            path.write_bytes(_with_queries(path.read_bytes().decode("utf-8-sig"), added).encode())
    return added


def _with_queries(text: str, added: Queries) -> str:
    document = tomlkit.parse(text)
    routing = document.get("routing", {})
    if isinstance(routing, InlineTable):
        raise ReachError(
            "invalid_config", f"{CONFIG_FILE}: write `routing` as a table, [routing], and try again"
        )
    if "typical_queries" not in routing:
        return _with_queries(f"{text.rstrip()}\n\n[routing.typical_queries]\n", added)
    table = routing["typical_queries"]
    for tool, queries in added.items():
        if tool in table:
            table[tool].extend(queries)
        else:
            table[tool] = _one_a_line(queries)
    return document.as_string()


def _one_a_line(queries: list[str]) -> Array:
    array = tomlkit.array()
    array.extend(queries)
    return array.multiline(True)
