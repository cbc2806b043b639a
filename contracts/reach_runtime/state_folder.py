"""The `.reach` folder of a project: the servers' data, the logs, and what is running."""

import json
import os
from pathlib import Path


class StateFolder:
    def __init__(self, project: Path) -> None:
        self.project = project.absolute()
        self.path = self.project / ".reach"
        self.logs = self.path / "logs"
        self.run = self.path / "run"
        self.tokens = self.path / "tokens"
        self.client_file = self.path / "client.json"
        self.services_file = self.path / "services.json"
        self.settings_file = self.run / "settings.json"
        self.lock_file = self.run / "lock"

    def create(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.logs.mkdir(exist_ok=True)
        self.run.mkdir(exist_ok=True)
        self.tokens.mkdir(exist_ok=True)
        (self.path / ".gitignore").write_text("*\n")

    def publish_addresses(self, operator_url: str, core_settings: dict[str, str]) -> None:
        write_private(self.client_file, json.dumps({"amqp_url": operator_url}))
        write_private(self.settings_file, json.dumps(core_settings))

    def operator_url(self) -> str:
        """Like `core_settings`, it raises `FileNotFoundError` unless the stack is running."""
        return str(json.loads(self.client_file.read_bytes())["amqp_url"])

    def core_settings(self) -> dict[str, str]:
        return dict(json.loads(self.settings_file.read_bytes()))

    def withdraw_addresses(self) -> None:
        """From now on, commands say that the stack is not running."""
        self.client_file.unlink(missing_ok=True)
        self.settings_file.unlink(missing_ok=True)


def write_private(path: Path, text: str) -> None:
    """Replace a file in one step, readable by its owner alone."""
    draft = path.with_name(f"{path.name}.{os.getpid()}.draft")
    draft.touch(mode=0o600)
    with draft.open("w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
