"""The process in which a check runs users' code: pages of journals in, a line for each step out."""

import asyncio
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import BinaryIO

import uvloop

from reach_agents.agent import Agent
from reach_agents.check.trial import Trial, Verdict
from reach_agents.runtime.process import load
from reach_contracts.errors import ReachError
from reach_contracts.journals import Journal, Journals


async def serve(agent: Agent, pages: BinaryIO, verdicts: BinaryIO) -> None:
    threads = ThreadPoolExecutor(sys.maxsize, "handler")

    async def judge(page: Journals, number: int, journal: Journal) -> None:
        verdict = Verdict(number=number, found=await Trial(page, journal).run(agent, threads))
        verdicts.write(verdict.model_dump_json().encode() + b"\n")
        verdicts.flush()

    verdicts.write(b"ready\n")
    verdicts.flush()
    while line := await asyncio.to_thread(pages.readline):
        page = Journals.model_validate_json(line)
        await asyncio.gather(*(judge(page, *each) for each in enumerate(page.steps)))
    os._exit(0)  # a handler's thread may still be running


# Users' code prints and may read, so it gets neither of our two pipes.
pages, verdicts = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
os.dup2(nothing := os.open(os.devnull, os.O_RDWR), 0)
os.dup2(nothing, 1)
try:
    agent = load(sys.argv[1])
except ReachError as error:
    sys.exit(error.message)
os.dup2(nothing, 2)
uvloop.run(serve(agent, pages, verdicts))
