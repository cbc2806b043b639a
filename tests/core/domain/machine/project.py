"""What its owner can edit: the handlers, as lists of calls, and the config."""

from functools import lru_cache
from typing import NamedTuple

from reach_contracts.config import Config

# Each write, and its undo. The receiver of `mail` ignores keys, unless the run has a restore.
UNDOS = {"banner": "clear", "hold": "free", "failover": "failback", "charge": None, "mail": None}
NEED_APPROVAL = {"failover", "failback", "charge"}
LIMITED = {"hold", "free", "charge"}
PATIENCE = {"unpaid": 60, "packing": 900}


class Line(NamedTuple):
    """One call in a handler. `slot` is what it is for, whatever its wording."""

    slot: str
    tool: str
    wording: int = 0
    identity: str | None = None  # "name" or "key"
    patched: bool = False

    def __repr__(self):
        marks = [self.identity, self.patched and "patched"]
        return ":".join([self.slot, self.tool, str(self.wording), *filter(None, marks)])


def new_line(rng, slot):
    tool = rng.choice([*UNDOS, "banner", "hold", "ask"])
    return Line(slot, tool, identity=rng.choice([None, None, None, None, "name", "key"]))


def edit(rng, lines, slot):
    """What kind of edit it was, whether the manual says it causes no conflict, and its lines."""
    lines, at = list(lines), rng.randrange(len(lines))
    line, kind = lines[at], rng.choice(["reworded"] * 3 + EDITS)
    if kind == "reworded":  # often back to an earlier wording
        lines[at] = line._replace(wording=(line.wording + rng.choice([1, 2])) % 3)
    elif kind in ("added", "patched"):
        lines.insert(at, new_line(rng, slot)._replace(patched=kind == "patched"))
    elif kind == "removed" and len(lines) > 1:
        del lines[at]
    elif kind == "reordered":
        rng.shuffle(lines)
    elif kind == "named":
        lines[at] = line._replace(identity=line.identity or "name")
    return kind, kind == "patched" or bool(kind == "reworded" and line.identity), tuple(lines)


EDITS = ["reworded", "added", "patched", "removed", "reordered", "named"]


class Settings(NamedTuple):
    revoked: str | None = None
    live: str | None = None  # the tool that no longer leads to the sandbox
    renamed_tool: str | None = None
    renamed_state: str | None = None

    def name(self, name):
        return f"{name}_new" if name in (self.renamed_tool, self.renamed_state) else name


def plain(name):
    return name.rpartition(".")[2].removesuffix("_new")


@lru_cache(5000)
def config_of(settings):
    name, tools = settings.name, {}
    for tool in [*UNDOS, *filter(None, UNDOS.values())]:
        tools[name(tool)] = {
            "kind": "python",
            "run": f"{'live' if tool == settings.live else 'sandbox'}:{tool}",
            "effect": "write",
            "idempotent": tool != "mail",
            "retries": 1,
            "approval": tool in NEED_APPROVAL,
            "limits": ["shop"] if tool in LIMITED else [],
            "aliases": [tool] if name(tool) != tool else [],
        }
        if undo := UNDOS.get(tool):
            args = {"ref": "args.ref", "of": "idempotency_key"}
            tools[name(tool)]["undo"] = {"tool": name(undo), "args": args}
    moves = {
        "received": ["unpaid"],
        "unpaid": ["packing", "expired"],
        "packing": ["done", "failed"],
    }
    workflow = {
        "start": name("received"),
        "states": {name(state): list(map(name, to)) for state, to in moves.items()}
        | {"done": [], "failed": [], "expired": []},
        "waits": {name("unpaid"): "paid"},
        "timeouts": {
            name(state): {"after": after, "to": moves[state][1]}
            for state, after in PATIENCE.items()
        },
        "undo_in": ["failed", "expired"],
    }
    clerk = {
        "may_subscribe": [f"w.{name('received')}", f"w.{name('packing')}", "paid", "news"],
        "may_enter": ["w.*"],
        "may_call": [name(tool) for tool in UNDOS if tool != settings.revoked],
        "attempts": 2,
    }
    return Config.model_validate(
        {
            "workflows": {"w": workflow},
            "agents": {"clerk": clerk},
            "tools": tools,
            "limits": {"shop": {"concurrency": 2}},
        }
    )
