"""Breaks one safeguard in a copy of the product, for the checker to catch."""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from tests.chaos.runs import Plan

MUTANTS = tomllib.loads(Path(__file__).with_name("mutants.toml").read_text())


def package_of(mutant):
    return Path(importlib.util.find_spec(mutant["file"].partition("/")[0]).origin).parent


def mutated_source(name):
    mutant = MUTANTS[name]
    source = (package_of(mutant).parent / mutant["file"]).read_text()
    if source.count(mutant["old"]) != 1:
        raise LookupError(f"{mutant['file']} has changed; bring {name} in mutants.toml up to date")
    return source.replace(mutant["old"], mutant["new"])


def environment_for(name, folder):
    """In which Python finds the broken copy."""
    mutant, copy = MUTANTS[name], folder / "mutant"
    shutil.copytree(package_of(mutant), copy / package_of(mutant).name)
    (copy / mutant["file"]).write_text(mutated_source(name))
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(copy), os.environ.get("PYTHONPATH")]))}


def breaches_in_the_state_machine(name, seed):
    """It plays seeds until one shows the mutant's sign."""
    command = [sys.executable, "-P", "-m", "tests.core.domain.machine", f"--seed={seed}"]
    command.append("--seeds=20000")  # a sign can take over a thousand
    with tempfile.TemporaryDirectory(prefix="reach-mutant-") as folder:
        env = os.environ | environment_for(name, Path(folder))
        env["PYTHONPATH"] += f"{os.pathsep}{Path(__file__).parents[2]}"
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as machine:
            found = next((line for line in machine.stdout if MUTANTS[name]["sign"] in line), None)
            machine.kill()
    return [found.strip()] if found else []


def plan_for(name, folder, seed):
    mutant = MUTANTS[name]
    faults = mutant.get("faults", [])
    return Plan(
        tasks=mutant.get("tasks", 200),
        faults=len(faults),
        seed=seed,
        only=faults,
        stories=mutant.get("stories"),
        together=1,
        patience=20,
        env=environment_for(name, folder),
    )
