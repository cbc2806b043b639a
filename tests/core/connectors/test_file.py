import asyncio
import os
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from reach_contracts.config import Config
from reach_contracts.errors import ReachError
from reach_core.domain.calls import arguments
from reach_core.domain.rules import Rules


@pytest.fixture
async def root(bench, tmp_path):
    tool = {"kind": "file", "root": "root", "max_bytes": 100, "max_entries": 2}
    await bench.declare(
        **{each: tool | {"operation": each} for each in ("read", "write", "append", "list")},
        raw=tool | {"operation": "read", "encoding": "base64"},
        write_raw=tool | {"operation": "write", "encoding": "base64"},
    )
    (tmp_path / "root").mkdir()
    return tmp_path / "root"


async def test_files_are_written_appended_to_and_read(bench, root):
    await bench.call("write", path="a/b.txt", content="杯子\r\n")
    await bench.call("append", path="a/b.txt", content="mug")
    assert (await bench.call("read", path="a/../a/b.txt"))["content"] == "杯子\r\nmug"
    assert (await bench.refusal("read", path="c.txt")).code == "not_found"
    effects = [tool.effect for tool in bench.config.tools.values()]
    assert effects == ["read", "write", "write", "read", "read", "write"]


async def test_a_write_replaces_the_file_whole_and_keeps_its_mode(bench, root):
    (root / "a").write_text("old")
    (root / "a").chmod(0o600)
    with (root / "a").open() as reader:
        await bench.call("write", path="a", content="new")
        assert reader.read() == "old"
    assert (root / "a").stat().st_mode & 0o777 == 0o600
    assert [each.read_text() for each in root.iterdir()] == ["new"]


@pytest.mark.parametrize("operation", ["read", "write", "append", "list"])
async def test_nothing_leads_out_of_the_root(bench, root, operation):
    (outside := root.with_name("root-two")).mkdir()
    (outside / "kept").write_text("kept")
    for name, target in {"folder": "", "link": "kept", "dangling": "new"}.items():
        (root / name).symlink_to(outside / target)
    for path in ("../root-two/kept", str(outside / "kept"), "folder/kept", "link", "dangling"):
        assert (await bench.refusal(operation, path=path, content="x")).code == "denied"
    assert [each.read_text() for each in outside.iterdir()] == ["kept"]


async def test_a_link_within_the_root_is_followed(bench, root):
    (root / "a").write_bytes(b"\xef\xbb\xbftext")
    (root / "link").symlink_to("a")
    assert (await bench.call("read", path="link"))["content"] == "text"


async def test_the_size_cap_holds_for_appends_that_race(bench, root):
    appends = [bench.call("append", path="log", content="x" * 30) for _ in range(8)]
    await asyncio.gather(*appends, return_exceptions=True)
    assert (root / "log").stat().st_size == 90
    (root / "big").write_text("x" * 101)
    assert (await bench.refusal("read", path="big")).code == "too_large"
    assert (await bench.refusal("write", path="log", content="x" * 101)).code == "too_large"


async def test_what_is_no_text_file_is_refused(bench, root):
    os.mkfifo(root / "pipe")
    (root / "loop").symlink_to("loop")
    (root / "image").write_bytes(b"\x00\xff")
    for path in ("pipe", "loop", ".", "image", "a\0"):
        assert (await bench.refusal("read", path=path)).code == "invalid_arguments"
    assert not (await bench.refusal("write", path=".", content="x")).maybe_applied
    assert (await bench.call("raw", path="image"))["content"] == "AP8="


async def test_base64_may_come_in_lines(bench, root):
    await bench.call("write_raw", path="a", content="bXVn\r\ncw==\n")
    assert (root / "a").read_text() == "mugs"


async def test_a_long_listing_says_that_more_remains_and_goes_on(bench, root):
    for name in "cab":
        (root / name).touch()
    pages = [await bench.call("list"), await bench.call("list", after="b")]
    assert [([each["name"] for each in page["entries"]], page["more"]) for page in pages] == [
        (["a", "b"], True),
        (["c"], False),
    ]


async def read_if(bench, when, path):
    """Through the stages of a call that concern its path."""
    agents = {"a": {"may_call": [{"tool": "re*", "when": when}]}}
    bench.config = Config.model_validate(bench.config.as_written() | {"agents": agents})
    rules = Rules(1, bench.config, {}, SimpleNamespace(username="core", user_prefix=""))
    try:
        args = arguments.complete(rules, datetime.now(UTC), "read", {"args": {"path": path}})
        rules.permissions.check_call("a", "read", {"args": args})
        return (await bench.call("read", **args))["content"]
    except ReachError as error:
        return error.code


@pytest.mark.parametrize("when", ["args.path.startsWith('open/')", "args['path'] != 'shut/a'"])
async def test_a_condition_judges_the_file_that_is_reached(bench, root, when):
    for folder in ("open", "shut"):
        (root / folder).mkdir()
        (root / folder / "a").write_text(folder)
    (root / "open/link").symlink_to("../shut")
    for path in ("open/a", "./open//a", "shut/../open/a"):
        assert await read_if(bench, when, path) == "open"
    spellings = ["open/../shut/a", "./shut/a", "shut/a/", "../root/shut/a", str(root / "shut/a")]
    for path in (*spellings, "open/link/a"):
        assert await read_if(bench, when, path) == "denied"
    assert await read_if(bench, "size(args) == 1", "open/link/a") == "denied"
    assert await read_if(bench, "true", "open/link/a") == "shut"


async def test_a_link_does_not_get_round_an_approval(bench, root):
    (root / "shut").mkdir()
    (root / "link").symlink_to("shut")
    asks = "args.path.startsWith('shut')"
    await bench.declare(
        list={"kind": "file", "root": "root", "operation": "list", "approval": asks}
    )
    assert (await bench.refusal("list", path="link")).code == "denied"
    assert (await bench.call("list", path="shut/"))["entries"] == []
    assert len((await bench.call("list"))["entries"]) == 2
