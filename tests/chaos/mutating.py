"""Breaks one safeguard in a copy of the product, for the checker to catch."""

import importlib.util
import os
import shutil
import tomllib
from pathlib import Path

from tests.chaos.running import Plan

MUTANTS = tomllib.loads(Path(__file__).with_name("mutants.toml").read_text())


def package_of(mutant):
    return Path(importlib.util.find_spec(mutant["file"].partition("/")[0]).origin).parent


def mutated_source(name):
    mutant = MUTANTS[name]
    source = (package_of(mutant).parent / mutant["file"]).read_text()
    if source.count(mutant["old"]) != 1:
        raise LookupError(f"{mutant['file']} has changed; bring {name} in mutants.toml up to date")
    return source.replace(mutant["old"], mutant["new"])


def plan_for(name, folder, seed):
    mutant, copy = MUTANTS[name], folder / "mutant"
    shutil.copytree(package_of(mutant), copy / package_of(mutant).name)
    (copy / mutant["file"]).write_text(mutated_source(name))
    faults = mutant.get("faults", [])
    path = os.pathsep.join(filter(None, [str(copy), os.environ.get("PYTHONPATH")]))
    return Plan(
        tasks=mutant.get("tasks", 200),
        faults=len(faults),
        seed=seed,
        only=faults,
        stories=mutant.get("stories"),
        together=1,
        patience=20,
        env={"PYTHONPATH": path},
    )
