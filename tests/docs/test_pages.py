"""The manual agrees with itself and with the code."""

import ast
import json
import re
import shlex
from typing import get_args

import pytest

from reach_agents import Event
from reach_contracts.calls import BUILT_IN_TOOLS
from reach_contracts.config import Config
from reach_contracts.config.policy import ToolPolicy
from reach_contracts.inbox import ItemKind
from tests.docs.pages import FENCE, PAGES, ROOT, blocks_in, blocks_of
from tests.docs.references import REFERENCES, up_to_date
from tests.docs.references.cli import commands

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return FENCE.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def section(page, heading):
    return (ROOT / "docs" / page).read_text().split(f"\n## {heading}\n")[1].partition("\n## ")[0]


def first_column(text):
    return set(re.findall(r"`(.+?)`", "".join(re.findall(r"^\|[^|]*", text, re.MULTILINE))))


def found_in_source(pattern, *folders):
    files = (file for folder in folders for file in (ROOT / folder).rglob("*.py"))
    return {match for file in files for match in re.findall(pattern, file.read_text())}


@pytest.mark.parametrize("page", REFERENCES, ids=lambda page: page.name)
def test_a_reference_is_up_to_date(page):
    assert page.read_text() == up_to_date(page), "run `make docs`"


@each_page
def test_every_link_leads_somewhere(page):
    broken = [
        f"{target.name}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken


def test_the_readme_lists_every_page():
    listed = {target for target, _ in links(ROOT / "README.md")}
    assert set(PAGES) - listed == {ROOT / "README.md"}


@pytest.mark.parametrize("block", blocks_in("python"), ids=lambda block: block.where)
def test_python_compiles_and_its_imports_exist(block):
    compile(block.text, block.where, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    for statement in ast.parse(block.text).body:
        if isinstance(statement, ast.ImportFrom) and statement.module.startswith("reach_"):
            exec(ast.unparse(statement), {})


def test_every_command_shown_exists_with_its_options():
    options = {
        path: {"--help", *(name for p in command.params for name in p.opts + p.secondary_opts)}
        for path, command in commands()
    }
    shown = []
    for page in PAGES:
        code = re.findall(r"`([^`]+)`", prose(page))
        code += [b.text for b in blocks_of(page) if b.language in ("sh", "console")]
        for text in code:
            typed = re.findall(r"(?:^|[$(] ?|-- )(reach [a-z][^#|)>&\n]*)", text, re.MULTILINE)
            shown += [(page.name, each) for each in typed]
    assert len(shown) > 100
    for where, typed in shown:
        words = shlex.split(typed.rstrip("\\"))
        path = next((p for p in options if words[: len(p.split())] == p.split()), None)
        is_a_group = any(p.startswith(f"{typed.strip()} ") for p in options)
        assert path or is_a_group, (where, typed)
        assert set(re.findall(r"--[a-z][\w-]*", typed)) <= options.get(path, set()), (where, typed)


def test_every_benchmark_shown_exists():
    for page in PAGES:
        for module in re.findall(r"-m ((?:tests|benchmarks)[\w.]*)", page.read_text()):
            path = ROOT / module.replace(".", "/")
            assert path.is_dir() or path.with_suffix(".py").exists(), (page.name, module)


def test_the_events_page_has_every_field_type_and_note():
    page = ROOT / "docs/reference/events.md"
    [example] = [block.text for block in blocks_of(page) if block.language == "json"]
    assert Event.model_validate_json(example).model_dump(mode="json") == json.loads(example)
    assert first_column(page.read_text().partition("\n## ")[0]) == set(Event.model_fields)

    config = Config.model_validate({"workflows": {"W": {"start": "S", "states": {"S": []}}}})
    assert first_column(section("reference/events.md", "Types")) >= config.core_events | {"W.S"}
    noting = r'(?:history\.note\(\s*\w+,\s*\w+,\s*\w+|_log\(unit, task, "note"),\s*"(\w+)"'
    notes = found_in_source(noting, "reach_core")
    assert first_column(section("reference/events.md", "Notes")) == notes


def test_the_calls_page_has_every_key_built_in_tool_and_kind_of_item():
    keys = first_column(section("reference/calls.md", "What every tool can declare"))
    assert keys == set(ToolPolicy.model_fields)
    assert first_column(section("reference/calls.md", "Built-in tools")) == set(BUILT_IN_TOOLS)
    assert first_column(section("reference/calls.md", "Inbox items")) == set(get_args(ItemKind))


def test_the_config_page_explains_every_core_key_and_variable():
    assert first_column(section("reference/config.md", "The core")) - {"[core]"} == set(
        Config().core.model_dump()
    )
    folders = ("agents", "contracts", "coordinator", "reach_core")
    variables = found_in_source(r"\bREACH_[A-Z_]+[A-Z]\b", *folders)
    assert variables <= first_column(section("reference/config.md", "Environment"))
