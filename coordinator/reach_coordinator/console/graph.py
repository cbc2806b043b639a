"""Lays a workflow out from left to right, in layers.

States are ranked so that every line runs forwards; a move back is the same line with its arrow at
the other end. A line that skips a layer keeps a gap there, so it never crosses a state. A
state that many others lead to gets only its first line, and names the rest.
"""

from dataclasses import dataclass, field
from itertools import pairwise
from statistics import fmean

from reach_contracts.config.workflows import Workflow
from reach_contracts.tasks import CANCELLED

HEIGHT = 54
_LANE, _ROW_GAP, _COLUMN_GAP, _MARGIN, _PORT_GAP = 2, 22, 48, 22, 11
_MOST_LINES_IN = 4


@dataclass(eq=False)
class Node:
    """A state, or with no name a gap for a passing line."""

    name: str
    layer: int
    x: float = 0
    y: float = 0  # of its middle
    width: float = 0
    also_from: list[str] = field(default_factory=list)  # states whose moves here are not drawn
    before: list["Node"] = field(default_factory=list, repr=False)
    after: list["Node"] = field(default_factory=list, repr=False)

    @property
    def height(self) -> int:
        return HEIGHT if self.name else _LANE


@dataclass
class Line:
    left: str
    right: str
    forwards: bool
    backwards: bool
    path: str


@dataclass
class Graph:
    states: list[Node]
    lines: list[Line]
    width: float
    height: float


def lay_out(workflow: Workflow) -> Graph:
    order = _reading_order(workflow)
    states = {name: Node(name, 0, also_from=_undrawn(workflow, order, name)) for name in order}
    moves = {
        (state, to)
        for state in order
        for to in workflow.moves_from(state)
        if state not in states[to].also_from
    }
    pairs = [
        (left, right)
        for index, right in enumerate(order)
        for left in order[:index]
        if (left, right) in moves or (right, left) in moves
    ]
    for left, right in pairs:
        states[right].layer = max(states[right].layer, states[left].layer + 1)
    if not states[CANCELLED].layer:
        states[CANCELLED].layer = max(node.layer for node in states.values())

    routes = [_route(states[left], states[right]) for left, right in pairs]
    layers: list[list[Node]] = [[] for _ in range(max(n.layer for n in states.values()) + 1)]
    for node in [*states.values(), *(gap for route in routes for gap in route[1:-1])]:
        layers[node.layer].append(node)
    width, height = _place(layers)
    lines = [
        Line(left, right, (left, right) in moves, (right, left) in moves, _path(route))
        for (left, right), route in zip(pairs, routes, strict=True)
    ]
    return Graph(list(states.values()), lines, width, height)


def _reading_order(workflow: Workflow) -> list[str]:
    """Breadth first from the start, then what it cannot reach; final states come last."""
    met = [workflow.start]
    for state in met:
        met += [to for to in dict.fromkeys(workflow.moves_from(state)) if to not in met]
    every = dict.fromkeys([*met, *workflow.states, CANCELLED])
    return sorted(every, key=lambda state: not workflow.moves_from(state))


def _undrawn(workflow: Workflow, order: list[str], state: str) -> list[str]:
    sources = [each for each in order if each != state and state in workflow.moves_from(each)]
    if len(sources) <= _MOST_LINES_IN:
        return []
    return sources if state == workflow.start else sources[1:]


def _route(left: Node, right: Node) -> list[Node]:
    route = [left, *(Node("", layer) for layer in range(left.layer + 1, right.layer)), right]
    for one, next_one in pairwise(route):
        one.after.append(next_one)
        next_one.before.append(one)
    return route


def _place(layers: list[list[Node]]) -> tuple[float, float]:
    """Sweep to and fro, sorting each layer by where its neighbours are, to undo crossings."""
    for layer in layers:
        _stack(layer)
    for side in ("before", "after") * 3 + ("before",):
        for layer in layers if side == "before" else reversed(layers):
            layer.sort(key=lambda node: fmean([n.y for n in getattr(node, side)] or [node.y]))
            layer.sort(key=lambda node: not (node.before or node.after))
            _stack(layer)
    top = min(layer[0].y - layer[0].height / 2 for layer in layers) - _MARGIN
    x = float(_MARGIN)
    for layer in layers:
        width = max(124, *(_text_width(node.name) + 40 for node in layer))
        for node in layer:
            node.x, node.y, node.width = x, node.y - top, width
        x += width + _COLUMN_GAP
    return x - _COLUMN_GAP + _MARGIN, -2 * top


def _stack(layer: list[Node]) -> None:
    y = -(sum(node.height + _ROW_GAP for node in layer) - _ROW_GAP) / 2
    for node in layer:
        node.y = y + node.height / 2
        y += node.height + _ROW_GAP


def _text_width(text: str) -> int:
    return sum(7 if character.isascii() else 13 for character in text)


def _path(route: list[Node]) -> str:
    parts = []
    for one, other in pairwise(route):
        x1, y1 = one.x + one.width, _port(one, one.after, other)
        x2, y2 = other.x, _port(other, other.before, one)
        middle = (x1 + x2) / 2
        parts.append(f"{x1:g} {y1:g}C{middle:g} {y1:g} {middle:g} {y2:g} {x2:g} {y2:g}")
    return "M" + "L".join(parts)


def _port(node: Node, neighbours: list[Node], neighbour: Node) -> float:
    """Lines meet a state's side apart from one another, in the order that they fan out."""
    index = sorted(neighbours, key=lambda each: each.y).index(neighbour)
    gap = min(_PORT_GAP, (HEIGHT - 14) / len(neighbours))
    return node.y + (index - (len(neighbours) - 1) / 2) * gap
