"""Whole orders a second through the fulfillment template, from text to a named parcel.

It needs the three REACH_*_URL variables that `reach env` prints.
"""

import argparse
import asyncio
import os
import tempfile
import time
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import uvloop

from tests.integration.fulfillment.shops import copy_template
from tests.stack import Stack

TEXTS = ["2 blue mugs to Leeds", "a kettle and 3 blue mugs to Bristol", "两个蓝色马克杯寄到上海"]


async def run(stack, orders):
    slots = asyncio.Semaphore(500)

    async def order(number):
        async with slots:
            task = await stack.reach.submit("order", {"text": TEXTS[number % len(TEXTS)]})
            return (await stack.reach.wait(task.id, timeout=120, settled=True)).state

    started = time.perf_counter()
    states = Counter(await asyncio.gather(*map(order, range(orders))))
    return f"{orders / (time.perf_counter() - started):.0f} orders a second: {dict(states)}"


async def main(orders):
    urls = ("database_url", "amqp_url", "management_url")
    services = SimpleNamespace(**{name: os.environ[f"REACH_{name.upper()}"] for name in urls})
    with tempfile.TemporaryDirectory() as folder:
        async with Stack(services, copy_template(Path(folder))) as stack:
            await run(stack, 100)
            print(await run(stack, orders))


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--orders", type=int, default=3000)
    uvloop.run(main(options.parse_args().orders))
