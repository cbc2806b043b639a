import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

from tests.chaos.faults import FAULTS, schedule
from tests.chaos.mutating import MUTANTS, mutated_source

CHECKER = Path(__file__).parents[1] / "chaos/checker.py"


def test_the_checker_loads_with_no_installed_package_in_reach():
    load = f"import runpy; print(len(runpy.run_path({str(CHECKER)!r})['GUARANTEES']))"
    assert subprocess.check_output([sys.executable, "-I", "-S", "-c", load]).strip() == b"10"


def test_a_short_run_deals_every_fault_once():
    rounds = schedule(list(FAULTS.values()), len(FAULTS), Random(1), together=5)
    assert sorted(fault.name for round in rounds for fault in round) == sorted(FAULTS)


@pytest.mark.parametrize("name", MUTANTS)
def test_every_mutant_still_applies(name):
    compile(mutated_source(name), MUTANTS[name]["file"], "exec")
    assert set(MUTANTS[name].get("faults", ())) <= FAULTS.keys()
