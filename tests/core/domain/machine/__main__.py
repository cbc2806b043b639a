"""Plays many seeds of the state machine. `--seed N --seeds 1` tells one seed's whole story."""

import argparse
import asyncio
import sys
import traceback

from tests.core.domain.machine.run import Run
from tests.seeds import first_seed


async def count_breaches(first, count):
    print(f"Seeds {first} to {first + count - 1}", flush=True)
    breaches = 0
    for seed in range(first, first + count):
        run = Run(seed)
        try:
            await run.play()
        except Exception as breach:
            breaches += 1
            for at, what, detail in run.story if count == 1 else ():
                print(f"{at:%X.%f}"[:-3], what, *detail)
            if count == 1:
                traceback.print_exc()
            print(f"seed {seed}: {type(breach).__name__}: {breach}"[:200], flush=True)
    print(f"{breaches} of {count} seeds broke a rule")
    return breaches


parser = argparse.ArgumentParser(prog="python -m tests.core.domain.machine", description=__doc__)
parser.add_argument("--seed", type=int, default=first_seed(), help="the first")
parser.add_argument("--seeds", type=int, default=5000, help="how many")
options = parser.parse_args()
sys.exit(bool(asyncio.run(count_breaches(options.seed, options.seeds))))
