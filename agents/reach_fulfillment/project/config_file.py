"""A project's `reach.toml`, which is replaced whole and only by a valid one."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from reach_agents import ReachError
from reach_agents.project import CONFIG_FILE, IMPORTED_FOLDER, load_config
from reach_agents.user_files import explaining, read_toml


def read(project: Path) -> str:
    with explaining("invalid_config", path := project / CONFIG_FILE):
        read_toml(path)
        return path.read_text(encoding="utf-8-sig")


def replace(project: Path, text: str) -> None:
    path = (project / CONFIG_FILE).resolve()
    with explaining("invalid_config", path), TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, CONFIG_FILE)
        newline = "\r\n" if b"\r\n" in path.read_bytes() else "\n"
        draft.write_text(text, encoding="utf-8", newline=newline)
        Path(folder, IMPORTED_FOLDER).symlink_to(project.absolute() / IMPORTED_FOLDER)
        try:
            load_config(draft.parent)
        except ReachError as error:
            problem = error.message.removeprefix(f"{draft}: ")
            raise ReachError(
                error.code, f"{path} is unchanged, because it would not be valid: {problem}"
            ) from None
        shutil.copymode(path, draft)
        draft.replace(path)
