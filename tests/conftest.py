import os
import signal
from functools import partial

import pytest

from reach_coordinator.testing.plugin import SERVER_SETTINGS

# A background job ignores Ctrl-C, and so would each process that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection():
    """Tests of the local stack must not find these. The plugin and xdist have read them by now."""
    for name in SERVER_SETTINGS:
        os.environ.pop(name, None)


@pytest.fixture(scope="session")
def services(reach_servers):
    return reach_servers


@pytest.fixture
def start(reach_start, services):
    """`stack = await start(files, cores=2)`: a project for one test."""
    return partial(reach_start, services=services)
