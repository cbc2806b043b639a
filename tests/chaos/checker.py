"""Judges a run's evidence by the eleven guarantees. It imports only the standard library.

`python tests/chaos/checker.py evidence.json` judges a kept run again.
"""

import json
import re
import sys
from bisect import bisect_left
from collections import Counter, defaultdict
from itertools import accumulate, pairwise
from pathlib import Path
from string import digits

ENDS = {
    "cancelled": {"cancelled"},
    "failing": {"failed"},
    "rejected": {"failed"},
    "revoked": {"failed"},
    "repointed": {"failed"},
    "rogue": {"failed"},
    "poison": {"failed"},
    "unlucky": {"failed"},
    "recalled": {"cancelled"},
    "contested": {"done", "failed"},
}
RERUNS = ("fickle", "edited")
UNAPPROVED = ("rejected", "revoked", "repointed")
URGENT, LOW = 0, 3
ODD_AMOUNT = 99999999999999999999
# What the status, the error or the inbox must have said of each bad thing.
NAMED = {
    "tool hangs": "passed their timeout",
    "tool blocks its loop": "blocked its process",
    "tool crashes": "exited with status 86",
    "answer is huge": "too_large",
    "approval has an odd value": str(ODD_AMOUNT),
}
MOST_GROWTH_MB = 150  # the answer is 200, and a core that has just been started grows by 90
FLOODED, MOST_TURNS_LOST = 60, 30


class Run:
    def __init__(self, evidence):
        self.__dict__ = dict(evidence)
        self.tasks = {task["id"]: task for task in evidence["tasks"]}
        self.log = grouped(self.events, lambda event: event["task_id"])
        self.hits = grouped(self.ledger, lambda hit: hit["args"]["ref"])
        self.orders = {task["input"]["ref"]: task for task in evidence["tasks"]}
        self.children = grouped(evidence["tasks"], lambda task: task.get("parent_id"))
        self.made = grouped(evidence.get("calls", ()), lambda call: (call["task_id"], call["tool"]))

    def told(self, *stories):
        return [task for task in self.tasks.values() if task["input"]["story"] in stories]

    def logged(self, task, type):
        return [event for event in self.log[task["id"]] if event["type"] == type]

    def found(self, task, what):
        """What one of its handlers reported with its move."""
        marks = (event["data"] for event in self.logged(task, "moved"))
        return next((mark[what] for mark in marks if what in mark), None)

    def among(self, incident, role):
        return [self.orders[ref] for ref in incident[role] if ref in self.orders]

    def effects(self, task):
        """In the order in which the shop applied them, which need not be that of their arrival."""
        applied = [hit for hit in self.hits[task["input"]["ref"]] if hit["applied"]]
        applied.sort(key=lambda hit: hit["place"])
        return [(hit["path"][1:], hit["args"]["choice"]) for hit in applied]


def grouped(rows, key):
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups


def nothing_is_forgotten(run):
    yield from run.troubles
    for told in run.accepted:
        if run.tasks.get(told["id"], {}).get("input") != told["data"]:
            yield f"{told['data']['ref']} was confirmed, but is not stored as it was sent"
        if "altered" in told and (told["again"], told["altered"]) != (told["id"], "conflict"):
            yield f"{told['data']['ref']}: its key did not stand for one task and its data"
    for ref, tasks in grouped(run.tasks.values(), lambda task: task["input"]["ref"]).items():
        if len(tasks) > 1:
            yield f"{ref} is {len(tasks)} tasks"
        story, state = tasks[0]["input"]["story"], tasks[0]["state"]
        if state not in ENDS.get(story, {"done"}):
            yield f"{ref} ({story}) is left in {state!r}"
    for story, expected in (("parent", 1), ("delegating", 3)):
        for task in run.told(story):
            if (children := len(run.children[task["id"]])) != expected:
                yield f"{task['key']} has {children} children"
    alerted = {item["task_id"] for item in run.inbox if item["kind"] == "alert"}
    for task in run.told("contested"):
        overtaken = any(note["agent"] == "tally" for note in run.logged(task, "superseded"))
        if overtaken and task["id"] not in alerted:
            yield f"{task['key']}: its objection was dropped in silence"
    for row in (*run.steps, *run.open_calls, *run.timers, *(i for i in run.inbox if i["open"])):
        yield f"left over: {row}"


def the_broker_is_rebuilt(run):
    for agent, user in run.users.items():
        if not any(grant["user"] == user for grant in run.permissions):
            yield f"{agent} has no user on the broker"


def effects_are_stored_once(run):
    states = run.config["workflows"]["order"]["states"]
    for task in run.tasks.values():
        log, state = run.log[task["id"]], None
        steps = grouped(log, lambda event: (event["agent"], event["cause"]))
        for move in (event for event in log if event["kind"] == "move"):
            to = move["type"].removeprefix("order.")
            allowed = [*states.get(state, ()), "cancelled"] if state else ["received"]
            if state == "failed" and task["input"]["story"] == "retried":
                allowed = ["priced"]
            if move["previous"] != state or to not in allowed:
                yield f"{task['key']} went from {state} to {to}"
            state = to
        if state != task["state"]:
            yield f"{task['key']} is in {task['state']}, and its log ends in {state}"
        for (agent, cause), entries in steps.items():
            if agent in run.users and cause is not None:
                yield from (f"{task['key']}: {agent} {flaw}" for flaw in _flaws_of_step(entries))
    for story, type in (("timer", "reminder"), ("paid", "payment.received")):
        for task in run.told(story):
            if (times := len(run.logged(task, type))) != 1:
                yield f"{task['key']} has {type} {times} times"
    for task in run.told("delegating", "listening", "asleep"):
        if packed := run.logged(task, "order.packed"):
            yield from (f"{task['input']['ref']} {f}" for f in _flaws_of_wait(run, task, packed[0]))


def _flaws_of_wait(run, task, packed):
    order = task["input"]
    if order["story"] == "delegating":
        children = sorted(run.children[task["id"]], key=lambda child: child["input"]["ref"])
        if (got := run.found(task, "children")) != [[c["id"], c["state"]] for c in children]:
            yield f"was handed {got}, which are not its children as they ended"
        return
    waited = True
    if order["story"] == "listening":
        first, second, neither = [order["ref"], None], [None, order["ref"]], [None, None]
        allowed = {"racing": [first, second], "never": [neither]}.get(order["scan"], [first])
        if (heard := run.found(task, "heard")) not in allowed:
            yield f"heard {heard} of a scan that came {order['scan']}"
        waited = not heard[0]
    elif (sleeps := len(run.made[task["id"], "reach.sleep"])) != 1:
        yield f"slept {sleeps} times"
    if waited and (seconds := packed["at"] - run.logged(task, "order.priced")[0]["at"]) < 1:
        yield f"went on {seconds:.2f} s into a wait of a second"


def _flaws_of_step(entries):
    moves = [entry for entry in entries if entry["kind"] == "move"]
    marks = [entry["data"] for entry in entries if entry["type"] == "moved"]
    if len(moves) > 1 or [move["data"]["run"] for move in moves] != [m["run"] for m in marks]:
        yield f"stored {len(moves)} moves and {len(marks)} of their events for one step"
    elif moves:
        ended = sum(e["kind"] == "note" and e["type"] in ("lost", "failed") for e in entries)
        if marks[0]["attempt"] != ended + 1:
            yield f"committed attempt {marks[0]['attempt']} after {ended} were written off"
        if marks[0]["saw"] != moves[0]["previous"]:
            yield f"saw {marks[0]['saw']} and moved it from {moves[0]['previous']}"


def events_are_taken_in_order(run):
    for task in run.told("chatty"):
        counted = run.logged(task, "line.counted")
        if (lines := [event["data"]["line"] for event in counted]) != [0, 1, 2]:
            yield f"{task['key']}: its lines were counted as {lines}"
        elif any(then["data"]["began"] < first["at"] - 1e-4 for first, then in pairwise(counted)):
            yield f"{task['key']}: a step began before the one ahead of it was stored"


def no_write_is_repeated(run):
    intents = {
        (f"/{call['tool'].rstrip(digits)}", call["args"].get("ref"))  # renamed, it gains a number
        for call in (*run.calls, *run.open_calls)
    }
    applied = Counter(
        (hit["path"], hit["args"]["ref"], hit["args"]["choice"])
        for hit in run.ledger
        if hit["applied"]
    )
    retried = {task["input"]["ref"] for task in run.told("retried")}
    for (path, ref, _), times in applied.items():
        if times > 1 + (path == "/reserve" and ref in retried):
            yield f"{ref}: {path} was applied {times} times"
        if (path, ref) not in intents:
            yield f"{ref}: {path} was applied, and the database knows of no such call"
    for task in run.tasks.values():
        if not task["test"] and task["input"]["story"] not in RERUNS:
            yield from _strays_from_its_story(run, task)
    for task in run.told(*UNAPPROVED):
        if run.hits[task["input"]["ref"]]:
            yield f"{task['key']}: a write was sent with no approval"
    for pause in run.pauses:
        for hit in run.ledger:
            if pause["from"] < hit["at"] < pause["to"]:
                yield f"{hit['args']['ref']}: {hit['path']} was sent during a pause"
        for event in run.events[pause["after"] : pause["until"]]:
            if event["kind"] == "move" and event["previous"]:
                yield f"{event['task_id']} left {event['previous']} during a pause"


def what_was_done_stands(run):
    for task in run.told(*RERUNS):
        yield from _strays_from_its_story(run, task)


def _strays_from_its_story(run, task):
    if task["state"] not in ("done", "failed", "cancelled"):
        return
    effects, allowed = run.effects(task), allowed_effects(task["input"])
    if standing(effects) not in map(standing, allowed):
        yield f"{task['key']} is {task['state']}, and leaves {standing(effects)} after {effects}"
    elif effects not in allowed:
        yield f"{task['key']} had the effects {effects}, and not {allowed[0]}"


def allowed_effects(order):
    """Each sequence of (tool, choice) that the shop may see for an order that has ended."""
    story, tool = order["story"], order["write"]
    if not tool or story in UNAPPROVED:
        return [[]]
    if story == "cancelled":
        return [[(tool, 1), ("release", 1)], []]
    if story == "failing":
        return [[(tool, 1), (tool, 2), ("release", 2), ("release", 1)]]
    if story == "retried":  # the mail stands, and the reservation was undone
        return [[(tool, 1), ("mail", 1), ("release", 1), (tool, 1)]]
    if story == "fickle":  # its first run may have died before it wrote
        replaced = [("release", 1), (tool, 2)] if tool == "reserve" else []
        return [[(tool, 1), *replaced], [(tool, 2)]]
    if story == "edited":
        old, new = order["release"], order["release"] + 1
        then = {"resolve": [], "approve": [(tool, new)], "replace": [("release", old), (tool, new)]}
        return [[(tool, old), ("charge", 1), *then[order["verdict"]]]]
    return [[(tool, 1)]]


def standing(effects):
    """The shop's final state. A release that comes before its reservation finds nothing."""
    state = []
    for tool, choice in effects:
        if tool != "release":
            state.append((tool, choice))
        elif ("reserve", choice) in state:
            state.remove(("reserve", choice))
    return sorted(state)


def identity_comes_from_the_broker(run):
    if run.impostor != "denied" or run.hits["impostor"]:
        yield f"an agent that called as another got {run.impostor or 'its way'}"
    for grant in (grant for grant in run.permissions if grant["user"] in run.users.values()):
        for queue in run.queues:
            own = queue.startswith(f"reach.to.{grant['user']}.")
            if not own and any(re.search(grant[right], queue) for right in ("read", "configure")):
                yield f"{grant['user']} may use {queue}"
        for exchange in ("amq.default", "reach.events"):
            if re.search(grant["write"], exchange):
                yield f"{grant['user']} may write to {exchange}"


def limits_and_priorities_hold(run):
    limits, tools = run.config["limits"], run.config["tools"]
    paths = {f"/{name}" for name, tool in tools.items() if tool.get("limits") == ["shop"]}
    spans = [(h["at"], h["at"] + h["seconds"]) for h in run.ledger if h["path"] in paths]
    edges = sorted(edge for start, end in spans for edge in ((start, 1), (end, -1)))
    if (most := max(accumulate(s for _, s in edges), default=0)) > limits["shop"]["concurrency"]:
        yield f"the shop had {most} calls at once"

    rate, burst = int(limits["carrier"]["rate"].removesuffix("/s")), limits["carrier"]["burst"]
    labels = [call for call in run.calls if call["tool"] == "label" and call["started"]]
    if (most := _busiest([call["started"] for call in labels], 1)) > rate + burst:
        yield f"{most} labels were granted in one second"
    # A call that is granted in time may still be held up on its way, by a pause for one.
    arrivals = [hit["at"] for hit in run.ledger if hit["path"] == "/label"]
    if (most := _busiest(arrivals, 2)) > 3 * rate + burst:
        yield f"{most} labels arrived in two seconds"

    grants = contested_grants(run)
    if grants.total() >= 30 and not 0.03 <= grants[LOW] / grants.total() <= 0.25:
        yield f"low priority got {grants[LOW]} of {grants.total()} contested grants, not a tenth"


def _busiest(moments, seconds):
    moments = sorted(moments)
    return max((bisect_left(moments, at + seconds) - n for n, at in enumerate(moments)), default=0)


def contested_grants(run):
    """Grants by priority while both classes had more waiting than a stopped core could hold."""
    edges = sorted(
        (call[moment], change, run.tasks[call["task_id"]]["priority"])
        for call in run.calls
        if call["tool"] == "label" and call["tries"] == 1 and call["started"]
        for moment, change in (("created", 1), ("started", -1))
    )
    waiting, grants = Counter(), Counter()
    for _, change, priority in edges:
        if change < 0 and min(waiting[URGENT], waiting[LOW]) >= 8:
            grants[priority] += 1
        waiting[priority] += change
    return grants


def tests_change_nothing(run):
    meant = {told["id"] for told in run.accepted if told["test"]}
    for task in run.tasks.values():
        test = bool({task["id"], task["parent_id"]} & meant)
        if any(row["test"] != test for row in (task, *run.log[task["id"]])):
            yield f"{task['input']['ref']} or one of its events has the wrong test flag"
        if test and run.hits[task["input"]["ref"]]:
            yield f"{task['input']['ref']} is a test, and reached the shop"


def watchers_miss_nothing(run):
    if [event["position"] for event in run.events] != list(range(1, len(run.events) + 1)):
        yield "the log's positions have a gap"
    for task_id, log in run.log.items():
        if any(first["seq"] >= then["seq"] for first, then in pairwise(log)):
            yield f"the log has the events of {task_id} out of order"
    moves = [
        [event["position"], event["task_id"], event["type"].removeprefix("order.")]
        for event in run.events
        if event["kind"] == "move"
    ]
    # While tasks are still moving, the watcher may be behind.
    if run.stream != (moves[: len(run.stream)] if run.steps else moves):
        yield f"the watcher's {len(run.stream)} moves are not the log's {len(moves)}"


def one_bad_thing_stays_one_bad_thing(run):
    yield from (f"the inbox could not be listed: {error}" for error in run.unlisted)
    items = grouped(run.inbox, lambda item: (item["task_id"], item["kind"]))
    for task in run.tasks.values():
        ref, story = task["input"]["ref"], task["input"]["story"]
        dead = [item["about"]["summary"] for item in items.get((task["id"], "dead_step"), ())]
        if story == "poison":
            if len(dead) != 1 or f"task {task['id']} kills its process" not in dead[0]:
                yield f"{ref} kills its process, and was not named once: {dead}"
        elif dead and story != "rogue":
            yield f"{ref} is healthy, and has a dead step: {dead[0]}"
    for task in run.told("odd"):
        if {hit["args"]["amount"] for hit in run.hits[task["input"]["ref"]]} != {ODD_AMOUNT}:
            yield f"{task['key']}: the shop did not get the amount that was approved"
    doubts = [item for item in run.inbox if item["kind"] == "unknown_outcome"]
    for incident in run.incidents:
        yield from (f"{incident['kind']}: {harm}" for harm in _harm(run, incident, doubts))


def _harm(run, incident, doubts):
    kind = incident["kind"]
    if incident.get("stuck"):
        yield "its neighbours did not end while it lasted"
    elif NAMED.get(kind, "") not in incident["named"]:
        yield f"the culprit was not named: {incident['named']!r}"
    for task in run.among(incident, "neighbours"):
        if task["state"] != "done":
            yield f"{task['key']} is left in {task['state']!r}"
        yield from _strays_from_its_story(run, task)
    # Beside another fault, only the words of an item can tell which of them it is owed to.
    culprits = {ref for each in run.incidents for ref in each["culprits"]} if doubts else ()
    for item in doubts:
        task, summary = run.tasks[item["task_id"]], item["about"]["summary"]
        beside = incident["from"] < run.log[task["id"]][0]["at"] and item["at"] < incident["to"]
        owed = (incident["calm"] and beside) or (kind in NAMED and NAMED[kind] in summary)
        if owed and task["input"]["ref"] not in culprits:
            yield f"{task['input']['ref']} is healthy, and has an unknown outcome: {summary}"
    if incident.get("grown", 0) > MOST_GROWTH_MB:
        yield f"a core grew by {incident['grown']} MB"
    # Another fault may catch any one neighbour, and so the most of them must have suffered.
    if kind == "customer gets only 500s":
        calls = [c for t in run.among(incident, "neighbours") for c in run.made[t["id"], "notify"]]
        waits = [call["started"] - call["created"] for call in calls if call["tries"] == 1]
        if incident["calm"] and _mostly(seconds > 0.5 for seconds in waits):
            yield f"other customers' calls were held up, for up to {max(waits):.1f} s"
    for what, turns in grouped(turns_in_a_flood(run, incident), lambda turn: turn[0]).items():
        if _mostly(lost > MOST_TURNS_LOST for _, lost in turns):
            yield f"other customers' {what} waited behind {[lost for _, lost in turns]} of its own"


def _mostly(truths):
    counts = Counter(truths)
    return counts[True] > counts[False] + 1


def turns_in_a_flood(run, incident):
    """For each neighbour that met the backlog: at what, and how much of the flood went first."""
    if incident["kind"] != "customer floods":
        return
    for what, waits_of in (("steps", _waits_for_a_slot), ("calls", _waits_for_the_printer)):
        flood = [wait for task in run.among(incident, "culprits") for wait in waits_of(run, task)]
        for task in run.among(incident, "neighbours"):
            for since, until in waits_of(run, task):
                ahead = [started for came, started in flood if came <= since < started]
                if len(ahead) >= FLOODED:
                    yield what, sum(started < until for started in ahead)


def _waits_for_a_slot(run, task):
    began = not run.logged(task, "lost") and run.found(task, "began")
    return [(run.logged(task, "order.queued")[0]["at"], began)] if began else []


def _waits_for_the_printer(run, task):
    return [(c["created"], c["started"]) for c in run.made[task["id"], "print"] if c["tries"] == 1]


GUARANTEES = (
    nothing_is_forgotten,
    the_broker_is_rebuilt,
    effects_are_stored_once,
    events_are_taken_in_order,
    no_write_is_repeated,
    what_was_done_stands,
    identity_comes_from_the_broker,
    limits_and_priorities_hold,
    tests_change_nothing,
    watchers_miss_nothing,
    one_bad_thing_stays_one_bad_thing,
)


def check(evidence):
    """The breaches of each guarantee that has any, by its number."""
    run = Run(evidence)
    found = {number: list(judge(run)) for number, judge in enumerate(GUARANTEES, 1)}
    return {number: breaches for number, breaches in found.items() if breaches}


def verdict(breaches):
    lines = []
    for number, judge in enumerate(GUARANTEES, 1):
        found = breaches.get(number, [])
        outcome = f"BROKEN, {len(found)} times" if found else "held"
        lines.append(f"{number:2}. {judge.__name__.replace('_', ' ')}: {outcome}")
        lines += [f"      {breach}" for breach in found[:5]]
    return "\n".join(lines)


if __name__ == "__main__":
    breaches = check(json.loads(Path(sys.argv[1]).read_text()))
    print(verdict(breaches))
    sys.exit(bool(breaches))
