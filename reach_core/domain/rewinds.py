"""How the log holds a task's data at each move without a copy of it for each.

A move with small data holds it whole. Otherwise it holds none, and each later change of the data
logs a *rewind*, which turns the new text back into the old. The task's row is where they start, so
recent moves are the cheapest to rebuild, and retention can delete the oldest entries.

A rewind is one line: the old text itself, or a list of its pieces, each a string or the
`[start, end]` of a stretch of the new text. Before a run of lists costs too much to follow, the old
text is logged whole, which adds at most a quarter to what they cost.
"""

import orjson

from reach_core.domain.rows import TaskRow

_SMALL = 1024  # characters: a copy costs little more than a rewind
_ROW_COST = 256  # of reading one more rewind, in characters
_ANCHOR = 48  # a shorter stretch saves too little, and JSON's boilerplate would match anywhere
_MOST_SEARCHES = 128  # each may scan a megabyte


def change_data(task: TaskRow, changes: str) -> str | None:
    """Returns the rewind to log, if an earlier move needs one."""
    old, task.changes = task.changes, changes
    if not task.rewind_cost or old == changes:
        return None
    if len(changes) > _SMALL:
        rewind = pieces_of(old, changes)
        task.rewind_cost += len(rewind) + _ROW_COST
        if len(rewind) < len(old) and task.rewind_cost < 4 * len(old):
            return rewind
    task.rewind_cost = 0
    return old


def data_of_move(task: TaskRow) -> str | None:
    """What a move logs of the task's data. If nothing, rewinds are needed from now on."""
    if len(task.changes) <= _SMALL:
        return task.changes
    task.rewind_cost = task.rewind_cost or 1
    return None


def rewound(text: str, rewinds: str) -> str:
    """`rewinds` are lines, newest first."""
    for rewind in rewinds.split("\n") if rewinds else ():
        if rewind.startswith("["):
            pieces = orjson.loads(rewind)
            text = "".join([p if isinstance(p, str) else text[p[0] : p[1]] for p in pieces])
        else:
            text = rewind
    return text


def pieces_of(old: str, new: str) -> str:
    """Works on text, so that a list, a string or an object may grow or slide at any depth."""
    pieces: list[str | tuple[int, int]] = []
    done = probe = near = 0
    for _ in range(_MOST_SEARCHES):
        if len(anchor := old[probe : probe + _ANCHOR]) < _ANCHOR:
            break
        if (found := new.find(anchor, near)) < 0 and (
            found := new.find(anchor, 0, near + _ANCHOR)
        ) < 0:
            probe += max(probe - done, _ANCHOR) // 2  # ever longer strides over what is gone
            continue
        behind = old[done:probe][::-1]
        back = _shared(behind, 0, new[max(found - len(behind), 0) : found][::-1], 0)
        ahead = _shared(old, probe, new, found)
        pieces += old[done : probe - back], (found - back, found + ahead)
        done, near = probe + ahead, found + ahead
        probe = done
    return orjson.dumps([piece for piece in (*pieces, old[done:]) if piece]).decode()


def _shared(one: str, start: int, other: str, other_start: int) -> int:
    """For how long the two agree from these places on."""
    length, stride = 0, 4096
    while stride:
        stretch = one[start + length : start + length + stride]
        if stretch and other.startswith(stretch, other_start + length):
            length += len(stretch)
        else:
            stride //= 2
    return length
