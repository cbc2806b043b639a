"""The database's size in words, for `reach status` and the console."""

from reach_contracts.status import Disk


def size(count: float) -> str:
    for unit, worth in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6)):
        if count >= worth:
            return f"{count / worth:,.{0 if count >= 10 * worth else 1}f} {unit}"
    return f"{count / 1000:.0f} kB"


def report(disk: Disk, free_bytes: int | None = None) -> str:
    """Only the local stack knows how much room its disk has."""
    growth = disk.bytes_per_day
    text = f"The database takes {size(disk.bytes)}"
    if growth is not None:
        text += f" and grows by {size(growth)} a day" if growth > 0 else " and is not growing"
    if free_bytes is not None:
        text += f"; {size(free_bytes)} are free"
        if growth and 0 <= (days := free_bytes / growth) < 365:
            text += f", enough for {days:.1f} days"
    if disk.kept_for_ever:
        keys = " and ".join(disk.kept_for_ever)
        text += f". To delete what is old, give {keys} an age under [retention] in reach.toml"
    return f"{text}."
