import json

import pytest

from reach_contracts.config import Config
from reach_coordinator.cli.tools_search import with_embedder

CATALOG = (
    '\ufeff{"name": "PDF&URL Tool", "description": "Read a document"}\r\n\r\n'
    '{"name": "cab", "description": "Book a ride", "typical_queries": ["get me a taxi"]}\r\n'
)
SEARCH = ("tools", "search", "--catalog", "tools.jsonl", "--embedder", "none")


def test_each_query_line_gets_a_line_of_names_with_no_project(offline, tmp_path):
    (tmp_path / "tools.jsonl").write_text(CATALOG)
    (tmp_path / "q.jsonl").write_text('{"query": "taxi", "tools": []}\n{"query": "this pdf"}\n')
    done = offline(*SEARCH, "--queries", "q.jsonl", "--top", "1", "--json")
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    assert answers == [{"tools": ["cab"]}, {"tools": ["PDF&URL Tool"]}]


def test_one_query_is_explained_by_the_words_that_matched(offline, tmp_path):
    (tmp_path / "tools.jsonl").write_text(CATALOG)
    _, heading, best, _ = offline(*SEARCH, "two taxis").stdout.splitlines()
    assert "matched" in heading.lower()
    assert best.split()[0] == "cab"
    assert "taxis" in best.split()


@pytest.mark.parametrize(
    ("line", "cause"),
    [('{"description": "x"}', "line 4: name"), ('{"name": "cab"}', "two tools named 'cab'")],
)
def test_a_bad_catalog_is_refused_with_its_cause(offline, tmp_path, line, cause):
    (tmp_path / "tools.jsonl").write_text(CATALOG + line)
    done = offline(*SEARCH, "taxi")
    assert done.returncode
    assert cause in done.stderr


def test_an_embedder_is_looked_up_in_the_project_from_any_of_its_folders(tmp_path, monkeypatch):
    model = '[models.small]\nbase_url = "http://127.0.0.1/v1"\nmodel = "m"\n'
    (tmp_path / "reach.toml").write_text(model)
    (tmp_path / "data").mkdir()
    monkeypatch.chdir(tmp_path / "data")
    assert "model.small" in with_embedder(Config(), "model.small").tools
