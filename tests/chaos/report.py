"""A run's figures: what was exercised, and how long each kind of fault took to recover from."""

from collections import Counter, defaultdict
from statistics import median

from tests.chaos import checker


def exercised(evidence):
    """A guarantee that nothing put to the test has not been shown to hold."""
    notes = Counter(event["type"] for event in evidence["events"] if event["kind"] == "note")
    sources = Counter(call["source"] for call in evidence["calls"])
    items = Counter(item["kind"] for item in evidence["inbox"])
    faults = [fault for round in evidence["rounds"] for fault in round["faults"]]
    run = checker.Run(evidence)
    grants = checker.contested_grants(run)
    tools = Counter(call["tool"] for call in evidence["calls"])
    races = [run.found(t, "heard") for t in run.told("listening") if t["input"]["scan"] == "racing"]
    turns = [turn for each in run.incidents for turn in checker.turns_in_a_flood(run, each)]
    keys = Counter(hit["key"] for hit in evidence["ledger"] if hit["key"])
    return {
        "tasks": len(evidence["tasks"]),
        "moves watched": len(evidence["stream"]),
        "faults": len(faults),
        "faults seen to take hold": sum(fault["took_hold"] for fault in faults),
        "writes applied": sum(hit["applied"] for hit in evidence["ledger"]),
        "writes resent under their key": sum(times > 1 for times in keys.values()),
        "writes found by verify": sources["verified"],
        "writes undone": sum(h["applied"] and h["path"] == "/release" for h in evidence["ledger"]),
        "writes simulated": sources["simulated"],
        "unknown outcomes": items["unknown_outcome"],
        "approvals": items["approval"],
        "conflicts": items["conflict"],
        "steps taken from a silent process": notes["lost"],
        "moves superseded": notes["superseded"],
        "contested grants": grants.total(),
        "of those, to low priority": grants[checker.LOW],
        "delegations": tools["reach.delegate"],
        "sleeps": tools["reach.sleep"],
        "waits for an event": tools["reach.wait"],
        "events that raced a timeout": len(races),
        "of those, in time": sum(bool(heard and heard[0]) for heard in races),
        "failed tasks retried": len(run.told("retried")),
        "bad things": len(run.incidents),
        "their neighbours": sum(len(each["neighbours"]) for each in run.incidents),
        "of those, behind a flood": len(turns),
    }


def recoveries(evidence):
    alone, mixed = defaultdict(list), defaultdict(list)
    for round in evidence["rounds"]:
        for fault in round["faults"]:
            (alone if len(round["faults"]) == 1 else mixed)[fault["kind"]].append(round["recovery"])
    lines = ["| fault | times | alone | among others: median | worst |", "|---|---|---|---|---|"]
    for kind in sorted({*alone, *mixed}):
        cells = ((max, alone[kind]), (median, mixed[kind]), (max, mixed[kind]))
        seconds = " | ".join(f"{pick(times):.1f}" if times else "" for pick, times in cells)
        lines.append(f"| {kind} | {len(alone[kind] + mixed[kind])} | {seconds} |")
    return "\n".join(lines)
