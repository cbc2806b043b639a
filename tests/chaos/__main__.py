"""Runs a seeded workload under faults, and checks docs/background/guarantees.md."""

import argparse
import asyncio
import json
import os
import shutil
import signal
import sys
import tempfile
from functools import partial
from pathlib import Path

import uvloop

from tests.chaos import checker, report
from tests.chaos.faults import FAULTS
from tests.chaos.mutations import MUTANTS, breaches_in_the_state_machine, plan_for
from tests.chaos.runs import Plan, run
from tests.seeds import first_seed


def read_options():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("--tasks", type=int, default=5000)
    parser.add_argument("--faults", type=int, default=len(FAULTS))
    parser.add_argument("--seed", type=int, default=first_seed(), help="or $SEED; else new")
    parser.add_argument("--together", type=int, default=5, help="the most faults that overlap")
    parser.add_argument("--only", nargs="+", choices=FAULTS, metavar="FAULT")
    parser.add_argument("--keep", action="store_true", help="keep a good run's logs and evidence")
    parser.add_argument(
        "--mutants", nargs="*", choices=MUTANTS, help="break these safeguards, or all, in turn"
    )
    return parser.parse_args()


def judge(make_plan, is_good, keep):
    """The evidence and the breaches of one run. Its folder stays if there is cause to look."""
    folder = Path(tempfile.mkdtemp(prefix="reach-chaos-"))

    async def until_told_to_stop():
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, asyncio.current_task().cancel)
        return await run(make_plan(folder), folder)

    evidence = uvloop.run(until_told_to_stop())
    (folder / "evidence.json").write_text(json.dumps(evidence))
    breaches = checker.check(evidence)
    if keep or not is_good(breaches):
        print(f"The logs and the evidence are in {folder}", file=sys.stderr)
    else:
        shutil.rmtree(folder)
    return evidence, breaches


def guarantees_hold(options):
    plan = Plan(options.tasks, options.faults, options.seed, options.only, None, options.together)
    evidence, breaches = judge(lambda _: plan, lambda breaches: not breaches, options.keep)
    print(f"\nSeconds to recover, once the service is back:\n\n{report.recoveries(evidence)}\n")
    for what, count in report.exercised(evidence).items():
        print(f"{count:9,} {what}")
    print(f"{evidence['seconds']:9,.0f} seconds\n{sum(os.times()[:4]):9,.0f} seconds of CPU\n")
    print(f"{checker.verdict(breaches)}\n\nThat was seed {options.seed}.")
    return not breaches


def is_caught(name, options):
    number, sign = MUTANTS[name]["guarantee"], MUTANTS[name].get("sign", "")

    def signs_in(breaches):
        return [breach for breach in breaches.get(number, ()) if sign in breach]

    if MUTANTS[name].get("state_machine"):
        found = breaches_in_the_state_machine(name, options.seed)
    else:
        _, breaches = judge(partial(plan_for, name, seed=options.seed), signs_in, options.keep)
        found = signs_in(breaches)
    outcome = f"caught {len(found)} times: {found[-1]}" if found else "NOT CAUGHT"
    print(f"{name} (guarantee {number}): {outcome}", flush=True)
    return bool(found)


options = read_options()
print(f"Seed {options.seed}; to repeat it, set SEED={options.seed}", flush=True)
if options.mutants is None:
    sys.exit(not guarantees_hold(options))
missed = [name for name in options.mutants or MUTANTS if not is_caught(name, options)]
sys.exit(bool(missed))
