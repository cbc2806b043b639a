"""The tools, over a pretend fleet. The core runs them, so your credentials would go here."""

from pathlib import Path

FAULTS = {"db1": "out of connections", "web2": "out of memory"}


def health(host: str) -> dict[str, str | None]:
    """Say what is wrong with a host, if anything."""
    return {"fault": FAULTS.get(host)}


def restart(host: str) -> dict[str, str]:
    """Restart a host."""
    with Path("restarts.log").open("a") as log:
        print(host, file=log)
    return {"restarted": host}
