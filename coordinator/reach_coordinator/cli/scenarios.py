"""`reach inject --scenario`."""

from pathlib import Path

import typer

from reach_agents import Client
from reach_agents.rehearsal.player import play
from reach_agents.rehearsal.scenario import Scenario
from reach_coordinator.cli.options import misuse
from reach_coordinator.cli.terminal import paint, shorten, show, show_json, tell


async def play_files(paths: list[Path], timeout: float | None, *, as_json: bool) -> None:
    """Every file is checked before any is played."""
    scenarios = [Scenario.read(file) for path in paths for file in _files(path)]
    failures = 0
    async with Client() as reach:
        config = await reach.config()
        for scenario in scenarios:
            scenario.check(config)
        for scenario in scenarios:
            overruled = {"timeout": timeout} if timeout else {}
            verdict = await play(reach, scenario.model_copy(update=overruled))
            failures += not verdict.passed
            if as_json:
                show_json(verdict)
                continue
            heading, *report = str(verdict).split("\n")
            show(paint(heading, "green" if verdict.passed else "red"))
            show(*(paint(shorten(f"  {line}", 1000)) for line in report))
    tell(f"{len(scenarios) - failures} passed, {failures} failed")
    if failures:
        raise typer.Exit(1)


def _files(path: Path) -> list[Path]:
    if not (files := sorted(path.glob("*.toml")) if path.is_dir() else [path]):
        raise misuse(f"{path} holds no .toml file")
    return files
