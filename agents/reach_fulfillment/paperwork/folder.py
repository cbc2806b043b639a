"""The folder that holds the latest run's pages, and no earlier ones."""

import re
from collections.abc import Mapping
from pathlib import Path

from reach_agents import ReachError

USUAL = Path("print")
SLIP = re.compile(r"P[0-9A-F]{14}")
# By this, in the head of every page, a file is known to be ours to delete.
_MARK = b'<meta name="generator" content="reach shop print">'


def clear(folder: Path) -> None:
    for path in (*folder.glob("pick-list-*.html"), *folder.glob("slips-*.html")):
        if _MARK in path.read_bytes():
            path.unlink()


def write(folder: Path, files: Mapping[str, str]) -> None:
    for name in files:
        if (folder / name).exists():
            problem = f"{folder / name} is in the way, and this command did not write it"
            raise ReachError("invalid_input", f"{problem}; move it, or choose a folder with -o")
    if files and not folder.exists():
        folder.mkdir(parents=True)
        # The slips hold customers' addresses.
        (folder / ".gitignore").write_text("*\n")
    for name, page in files.items():
        (folder / name).write_text(page, encoding="utf-8")
