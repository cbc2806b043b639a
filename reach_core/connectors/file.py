"""Files under one root folder. No path or symbolic link leads out of it."""

import asyncio
import errno
import fcntl
import heapq
import os
import stat
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, NamedTuple

from reach_contracts.config import Config, Tool
from reach_contracts.config.files import FileTool
from reach_contracts.errors import ToolError, printable
from reach_contracts.expressions import paths_in
from reach_contracts.names import new_id
from reach_contracts.payloads import Data
from reach_core.connectors.base import Connector, Invocation
from reach_core.connectors.declarations import arguments_schema, filled_in

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_CODES = {
    errno.ENOENT: "not_found",
    **dict.fromkeys((errno.EACCES, errno.EPERM, errno.EROFS), "unauthorized"),
    **dict.fromkeys(
        (errno.EISDIR, errno.ENOTDIR, errno.ENAMETOOLONG, errno.ELOOP), "invalid_arguments"
    ),
}


class _Place(NamedTuple):
    """Where a path leads, with its links resolved."""

    root: Path
    within: Path


class FileConnector(Connector[FileTool]):
    async def describe(self, config: Config, name: str, tool: FileTool) -> dict[str, Tool]:
        arguments = {"path": {"type": "string", "description": "Relative to the tool's folder"}}
        declared: Data = {"effect": "write" if tool.changes_files else "read"}
        if tool.changes_files:
            arguments["content"] = {"type": "string", "description": f"In {tool.encoding}"}
        if lists := tool.operation == "list":
            arguments["after"] = {"type": "string", "description": "Go on from this name"}
            declared["rows"] = "entries"
        declared["input_schema"] = arguments_schema(arguments, arguments if lists else ())
        return {name: filled_in(tool, declared)}

    async def run(self, config: Config, tool: FileTool, call: Invocation) -> object:
        path = call.args.get("path", ".")
        try:
            return {"path": path} | await asyncio.to_thread(_run, config, tool, call, path)
        except TimeoutError:
            raise
        except OSError as error:
            raise ToolError(
                _CODES.get(error.errno or 0, "tool_failed"),
                f"cannot {tool.operation} {path!r}: {error.strerror}",
                maybe_applied=call.sent,
            ) from None


def _run(config: Config, tool: FileTool, call: Invocation, path: str) -> Data:
    if "\0" in path:
        raise ToolError("invalid_arguments", "path: remove the NUL character")
    root = Path(os.path.realpath(tool.root))
    target = Path(os.path.realpath(root / path))
    if not target.is_relative_to(root):
        raise ToolError("denied", f"{path!r} leads out of the tool's folder; give a path within it")
    place = _Place(root, target.relative_to(root))
    if place.within != Path(path) and _is_judged_by_path(config, call.name, tool):
        raise ToolError(
            "denied",
            f"{path!r} is another name for a file, and this tool has conditions on its path; "
            "give the path from the tool's folder, through no symbolic link",
        )
    operate = {"read": _read, "write": _write, "append": _append, "list": _list}[tool.operation]
    return operate(tool, call, place)


def _is_judged_by_path(config: Config, name: str, tool: FileTool) -> bool:
    """By any agent's grant, since agents share cached results."""
    name = config.aliases.get(name, name)
    granted = [when for each in config.agents.values() for when in each.conditions_for(name) or ()]
    return any(
        used[:2] in (("args",), ("args", "path"))
        for condition in (*granted, tool.approval, tool.row_filter, *tool.mask.values())
        if isinstance(condition, str)
        for used in paths_in(condition)
    )


@contextmanager
def _located(tool: FileTool, place: _Place) -> Iterator[tuple[int, str]]:
    """The open folder that holds the file, and its name there.

    Links are resolved once. The way down then follows none, so one that is swapped in meanwhile
    fails instead of leading out.
    """
    *folders, name = place.within.parts or ["."]
    if tool.changes_files:
        place.root.mkdir(parents=True, exist_ok=True)
    with ExitStack() as opened:
        opened.callback(os.close, folder := os.open(place.root, _FOLDER))
        for step in folders:
            if tool.changes_files:
                with suppress(FileExistsError):
                    os.mkdir(step, dir_fd=folder)
            opened.callback(os.close, folder := os.open(step, _FOLDER, dir_fd=folder))
        yield folder, name


@contextmanager
def _opened(folder: int, name: str, mode: str) -> Iterator[IO[bytes]]:
    def opener(name: str, flags: int) -> int:
        # Without blocking, or a named pipe would hold this thread for good.
        return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o666, dir_fd=folder)

    with open(name, mode, opener=opener) as file:
        _check_regular(os.fstat(file.fileno()))
        yield file


def _check_regular(status: os.stat_result) -> None:
    if not stat.S_ISREG(status.st_mode):
        raise ToolError("invalid_arguments", "path: it is not a regular file")


def _check_size(tool: FileTool, size: int) -> None:
    if size > tool.max_bytes:
        message = f"the file is over the limit of {tool.max_bytes:,} bytes; raise max_bytes"
        raise ToolError("too_large", message)


def _content(tool: FileTool, call: Invocation) -> bytes:
    text: str = call.args["content"]
    try:
        if tool.encoding == "base64":
            content = b64decode("".join(text.split()), validate=True)
        else:
            content = text.encode()
    except ValueError:
        raise ToolError("invalid_arguments", f"content: it is not valid {tool.encoding}") from None
    _check_size(tool, len(content))
    return content


def _store(file: IO[bytes], content: bytes) -> None:
    file.write(content)
    file.flush()
    os.fsync(file.fileno())


def _read(tool: FileTool, call: Invocation, place: _Place) -> Data:
    with _located(tool, place) as (folder, name), _opened(folder, name, "rb") as file:
        content = file.read(tool.max_bytes + 1)
    _check_size(tool, len(content))
    try:
        text = (b64encode(content) if tool.encoding == "base64" else content).decode("utf-8-sig")
    except UnicodeDecodeError:
        path = call.args["path"]
        message = f'{path!r} is not UTF-8 text; read it with a tool that has encoding = "base64"'
        raise ToolError("invalid_arguments", message) from None
    return {"content": text, "size": len(content)}


def _write(tool: FileTool, call: Invocation, place: _Place) -> Data:
    content, draft = _content(tool, call), f".reach-{new_id()}"
    with _located(tool, place) as (folder, name):
        try:
            with _opened(folder, draft, "xb") as file:
                with suppress(FileNotFoundError):
                    _check_regular(old := os.stat(name, dir_fd=folder, follow_symlinks=False))
                    os.fchmod(file.fileno(), old.st_mode & 0o777)
                _store(file, content)
            call.sending()
            os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
            os.fsync(folder)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft, dir_fd=folder)
    return {"size": len(content)}


def _append(tool: FileTool, call: Invocation, place: _Place) -> Data:
    content = _content(tool, call)
    with _located(tool, place) as (folder, name), _opened(folder, name, "ab") as file:
        # Appends take turns, so that together they cannot pass the cap.
        fcntl.flock(file, fcntl.LOCK_EX)
        _check_size(tool, size := os.fstat(file.fileno()).st_size + len(content))
        call.sending()
        _store(file, content)
    return {"size": size}


def _list(tool: FileTool, call: Invocation, place: _Place) -> Data:
    after = call.args.get("after", "")
    with _located(tool, place) as (folder, name), ExitStack() as opened:
        opened.callback(os.close, listed := os.open(name, _FOLDER, dir_fd=folder))
        later = (each for each in opened.enter_context(os.scandir(listed)) if each.name > after)
        first = heapq.nsmallest(tool.max_entries + 1, later, key=lambda each: each.name)
        entries = []
        for entry in first[: tool.max_entries]:
            with suppress(FileNotFoundError):
                entries.append(_entry(entry.name, entry.stat(follow_symlinks=False)))
    return {"entries": entries, "more": len(first) > tool.max_entries}


def _entry(name: str, status: os.stat_result) -> Data:
    types = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}
    return {
        "name": printable(name),
        "type": types.get(stat.S_IFMT(status.st_mode), "other"),
        "size": status.st_size,
        "modified": datetime.fromtimestamp(status.st_mtime, UTC).isoformat(),
    }
