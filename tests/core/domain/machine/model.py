"""The outside world, and what may happen to it given what people did. No code of the core's."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import timedelta

from tests.core.domain.machine.project import NEED_APPROVAL, PATIENCE, UNDOS

FAILED = ("cancelled", "failed", "expired")


class Breach(AssertionError):
    pass


def demand(condition, breach):
    if not condition:
        raise Breach(breach)


@dataclass(eq=False)
class Request:
    tool: str
    target: str
    key: str
    args: dict
    fate: str  # "answered", "refused", or "unanswered": applied, but the core never hears of it


@dataclass
class Order:
    """All that is known of one task from outside."""

    state: str = "received"
    entered: object = None
    standing: list = field(default_factory=list)  # writes, oldest first
    in_flight: list = field(default_factory=list)
    receipts: list = field(default_factory=list)  # that the stored runs of its handlers were given
    approvals: list = field(default_factory=list)
    also: Counter = field(default_factory=Counter)  # by slot: writes allowed beside the first
    replaced: list = field(default_factory=list)  # the earlier's key, the later's arguments
    spared: set = field(default_factory=set)  # keys of writes whose undo was rejected
    unanswered: set = field(default_factory=set)
    events: Counter = field(default_factory=Counter)  # neither handled nor reported yet
    paid_in_time: bool = False
    may_conflict: bool = False
    # If its step has also failed, the core tries that write again, and holds it as a conflict.
    went_past_a_failure: bool = False
    failed_a_run: bool = False
    muddled: bool = False  # a person took one slot's write for another's
    # A restore lost an undo, a decision, or a write that the task will not ask for again.
    forgotten: bool = False
    lost_writes: bool = False
    edited: bool = False  # since it entered its state


class Model:
    def __init__(self, keys_always_count):
        self.orders = defaultdict(Order)
        self.paused = None  # "clerk", or "*" for timers too
        self.revoked = None
        self._keys, self._keys_always_count = set(), keys_always_count

    def sent(self, request):
        order, tool = self.orders[request.args["ref"]], request.tool
        demand(not self.paused, f"{tool} was sent during a pause")
        demand(tool != self.revoked, f"{tool} was sent with no grant")
        if tool in NEED_APPROVAL:
            targets = [to for *call, to in order.approvals if call == [tool, request.args]]
            demand(targets, f"{tool} was sent with no approval")
            demand(request.target in targets, f"{tool} was approved for another target")
        if not order.forgotten and not self.has_applied(request.key):
            (self._check_write if tool in UNDOS else self._check_undo)(order, request)
        order.in_flight.append(request)

    def _check_write(self, order, request):
        for write in order.standing:
            waits = (write.key, request.args) in order.replaced and write.key not in order.spared
            demand(not waits, "a replacement was sent before the undo that it waits for")

    def _check_undo(self, order, undo):
        others = [each for each in order.in_flight if each.tool not in UNDOS]
        demand(not others, "an undo began before the last had ended")
        keys = [write.key for write in order.standing]
        if undo.args["of"] not in keys:
            # A restore makes the core repeat an undo, but under its own key.
            raise Breach("a write that does not stand was undone")
        write, *newer = order.standing[keys.index(undo.args["of"]) :]
        if write.key in dict(order.replaced):
            return
        demand(order.state in FAILED, "a write was undone that nobody had asked to undo")
        # The core cannot know the place of a write whose answer it never got.
        unplaced = order.spared | order.unanswered
        newer = [each for each in newer if UNDOS[each.tool] and each.key not in unplaced]
        in_order = not newer or write.key in unplaced or order.lost_writes
        demand(in_order, "writes were not undone newest first")

    def has_applied(self, key):
        return key in self._keys

    def arrived(self, request):
        order = self.orders[request.args["ref"]]
        order.in_flight.remove(request)
        if request.fate == "unanswered":
            order.unanswered.add(request.key)
        counts = request.tool != "mail" or self._keys_always_count
        if request.fate != "refused" and not (counts and self.has_applied(request.key)):
            self.apply(request)

    def apply(self, request):
        order = self.orders[request.args["ref"]]
        self._keys.add(request.key)
        if request.tool not in UNDOS:
            order.standing = [each for each in order.standing if each.key != request.args["of"]]
            return
        order.standing.append(request)
        slot = request.args["slot"]
        times = sum(write.args["slot"] == slot for write in order.standing)
        excused = order.muddled or order.forgotten
        demand(times <= 1 + order.also[slot] or excused, f"{request.tool} was doubled")

    def moved(self, ref, state, now):
        order = self.orders[ref]
        if state == order.state and order.entered:
            return  # under a new name
        if state == "expired":
            demand(self.paused != "*", "a timeout fired during a pause")
            demand(not order.paid_in_time, "a timeout beat the event that came before it")
            demand(now >= self._deadline(order), "a timeout fired early")
        order.state, order.entered, order.edited = state, now, False
        order.forgotten |= order.lost_writes and state in FAILED

    def published(self, ref, type, now):
        order = self.orders[ref]
        order.events[type] += 1
        in_time = order.state == "received" or (
            order.state == "unpaid" and now < self._deadline(order)
        )
        order.paid_in_time |= type == "paid" and in_time

    def _deadline(self, order):
        return order.entered + timedelta(seconds=PATIENCE["unpaid"])

    def conflict_decided(self, ref, key, earlier, later, decision, answer):
        order = self.orders[ref]
        if "slot" not in later or decision == "reject":
            return
        order.muddled |= earlier["slot"] != later["slot"] and decision != "approve" and not answer
        if decision == "replace":
            order.replaced.append((key, later))
        elif decision == "approve" or answer:
            order.also[later["slot"]] += 1
            order.also[earlier["slot"]] += earlier["slot"] != later["slot"]

    def check_the_end(self):
        for order in self.orders.values():
            demand(order.state in (*FAILED, "done"), f"a task was left in {order.state}")
            demand(not +order.events, "an event was dropped in silence")
            if order.forgotten:
                continue
            standing = {write.key: write for write in order.standing}
            if order.state == "done":
                for slot, key in order.receipts:
                    if order.muddled and key in dict(order.replaced):
                        continue  # it was given the write for one call, then lost it for another
                    demand(key in standing, "a handler was told of a write that does not stand")
                    its_own = standing[key].args["slot"] == slot or order.muddled
                    demand(its_own, "a handler was given another write's result")
            else:
                left = {key for key, write in standing.items() if UNDOS[write.tool]}
                demand(left <= order.spared, "a write outlived its task's failure")
            demand(order.spared <= standing.keys(), "a write was undone against a person's word")
