import os
import subprocess
import sys

import pytest


@pytest.fixture
def offline(tmp_path):
    """Run `reach` in an empty folder, with no stack."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("REACH_")}

    def run(*args, python=(), **variables):
        command = [sys.executable, *python, "-P", "-m", "reach_coordinator.cli", *args]
        given = env | variables
        return subprocess.run(command, cwd=tmp_path, env=given, capture_output=True, text=True)

    return run
