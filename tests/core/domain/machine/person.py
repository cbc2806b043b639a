"""Whoever tends the inbox: at random where it is a choice, and truthfully where it is a fact."""

import json

from tests.core.domain.machine.model import Request
from tests.core.domain.machine.project import UNDOS, plain


def choose(rng, model, item, call):
    """A decision and its answer."""
    match item.kind:
        case "approval":
            return rng.choice(["approve"] * 4 + ["reject"]), None
        case "question":
            return rng.choice(["resolve"] * 9 + ["reject"]), "yes"
        case "conflict":
            choices = [
                ("resolve", None),
                ("resolve", "by hand"),
                ("approve", None),
                ("reject", None),
            ]
            can_undo = json.loads(item.about)["detail"]["can_undo"]
            return rng.choice(choices + [("resolve", None)] + [("replace", None)] * 4 * can_undo)
        case "unknown_outcome" if model.has_applied(call.key):
            return "resolve", {"receipt": call.key}
        case "unknown_outcome":
            return rng.choice(["retry", "retry", "reject"]), None
        case "undo_failed":
            return rng.choice(["retry", "retry", "resolve"]), None
        case "dead_step":
            return "retry", None
        case "alert":
            return "resolve", None
    raise AssertionError(f"nothing explains this item: {item.about}")


def note(model, ref, item, call, target, keys, decision, answer):
    """Tell the model what has been decided. `target` is where the tool led when it was asked."""
    order, detail = model.orders[ref], json.loads(item.about)["detail"]
    tool, args = plain(detail.get("tool", "")), detail.get("args")
    if (item.kind, decision) == ("approval", "approve"):
        order.approvals.append((tool, args, target))
    elif item.kind == "approval" and tool not in UNDOS:
        order.spared.add(args["of"])
    elif (item.kind, decision) == ("undo_failed", "resolve"):
        model.apply(Request(tool, target, call.key, args, "answered"))
    elif (item.kind, decision) == ("unknown_outcome", "reject"):
        order.went_past_a_failure = True
    elif item.kind == "conflict":
        earlier = detail["earlier"][0]
        model.conflict_decided(
            ref, keys.get(earlier["call"]), earlier["args"], args, decision, answer
        )
