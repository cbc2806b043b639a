import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

from tests.chaos import checker
from tests.chaos.faults import FAULTS, schedule
from tests.chaos.mutations import MUTANTS, mutated_source

CHECKER = Path(__file__).with_name("checker.py")


def test_the_checker_loads_with_no_installed_package_in_reach():
    load = f"import runpy; print(len(runpy.run_path({str(CHECKER)!r})['GUARANTEES']))"
    assert subprocess.check_output([sys.executable, "-I", "-S", "-c", load]).strip() == b"11"


def test_a_short_run_deals_every_fault_once():
    rounds = schedule(list(FAULTS.values()), len(FAULTS), Random(1), together=5)
    assert sorted(fault.name for round in rounds for fault in round) == sorted(FAULTS)


@pytest.mark.parametrize("name", MUTANTS)
def test_every_mutant_still_applies(name):
    compile(mutated_source(name), MUTANTS[name]["file"], "exec")
    assert set(MUTANTS[name].get("faults", ())) <= FAULTS.keys()


def judged(effects, verdict="replace"):
    """What guarantee 6 makes of an edited order with these effects, which arrived in reverse."""
    order = {"ref": "a", "story": "edited", "write": "reserve", "release": 1, "verdict": verdict}
    ledger = [
        {"path": f"/{tool}", "args": {"ref": "a", "choice": choice}, "applied": True, "place": n}
        for n, (tool, choice) in enumerate([("reserve", 1), ("charge", 1), *effects])
    ]
    task = {"id": "a", "key": "a", "state": "done", "input": order}
    run = checker.Run({"tasks": [task], "events": [], "ledger": ledger[::-1]})
    return " ".join(checker.what_was_done_stands(run))


def test_the_checker_tells_the_same_effects_in_another_order():
    assert judged([("release", 1), ("reserve", 2)]) == ""
    assert "had the effects" in judged([("reserve", 2), ("release", 1)])


def test_the_checker_tells_a_wrong_final_state_with_the_right_count():
    assert judged([], "resolve") == ""
    assert "leaves" in judged([("release", 1), ("reserve", 2)], "resolve")
