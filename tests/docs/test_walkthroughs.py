"""The README and the tutorial, typed as a reader would, on servers of their own."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.docs.pages import ROOT, blocks_of

pytestmark = pytest.mark.slow

INSTALLING = ("make ", "source ", "pip ")  # `make check-install` covers these
FILE_NAME = re.compile(r"# (?P<add>add to )?(?P<name>\S+\.(py|toml))\n")


class Reader:
    """Runs `sh` blocks, saves blocks that name a file, and looks for `text` in what was printed."""

    def __init__(self, folder):
        self.folder = folder
        self.env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        self.printed = ""

    def follow(self, page):
        for block in blocks_of(page):
            if block.language == "sh":
                self.printed = "".join(map(self.type, block.text.splitlines()))
            elif block.language == "text":
                lines = [
                    ".*".join(map(re.escape, re.split(" ?… ?", line)))
                    for line in block.text.splitlines()
                ]
                pattern = r"^" + r"$[\s\S]*^".join(lines) + "$"
                assert re.search(pattern, self.printed, re.MULTILINE), (block.where, self.printed)
            elif file := FILE_NAME.match(block.text):
                with (self.folder / file["name"]).open("a" if file["add"] else "w") as saved:
                    saved.write(block.text)

    def type(self, line):
        if not line or line.startswith(INSTALLING):
            return ""
        if "Ctrl-C" in line:
            return self.interrupt(line)
        if "ITEM" in line:  # the id that the block before printed
            line = line.replace("ITEM", re.search(r"(\w{32}) +approval", self.printed)[1])
        printed = self.run(line)
        if moved := re.search(r"\bcd (\S+)", line):
            self.folder /= moved[1]
        return printed

    def start(self, line):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(["bash", "-c", line], cwd=self.folder, env=self.env, **pipes)

    def run(self, line):
        process = self.start(line)
        out, err = process.communicate()
        assert process.returncode == 0, (line, out, err)
        return out

    def interrupt(self, line):
        # A suite that runs in a shell's background passes on that SIGINT is ignored.
        process = self.start(f"exec env --default-signal=INT {line}")
        first = process.stdout.readline()
        process.send_signal(signal.SIGINT)
        rest, err = process.communicate()
        assert process.returncode == 130, (line, err)
        return first + rest


@pytest.fixture
def reader(tmp_path):
    reader = Reader(tmp_path)
    yield reader
    if (reader.folder / ".reach/client.json").exists():
        reader.run("reach down")


def test_the_readme_ships_an_order_and_subscribes_an_agent(reader):
    reader.follow(ROOT / "README.md")
    assert "order.shipped" in reader.run("reach logs notifier")
    assert "shipped" in reader.printed


def test_the_tutorial_pays_each_claim_once(reader):
    reader.follow(ROOT / "docs/tutorial.md")
    assert (reader.folder / "payments.txt").read_text() == "ann 40\nbob 900\n"


@pytest.mark.slow
def test_the_incidents_template_does_what_its_readme_says(reader):
    reader.type("reach init ops --template incidents && cd ops")
    reader.follow(reader.folder / "README.md")
    assert reader.printed.count("pass  ") == 4
    assert (reader.folder / "restarts.log").read_text() == "db1\nweb2\n"
