"""How near in meaning each tool is to a request."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from reach_contracts.config.policy import ToolPolicy
from reach_core.search.keywords import Floats
from reach_core.search.terms import english_part, spaced

# Against 1 for the first sentence and for each typical query.
_NAME_WEIGHT = 0.5
_TEXT_WEIGHT = 1.7
_MAX_CHARACTERS = 1000
_SENTENCE_END = re.compile(r"(?<=[.?!])\s|(?<=。)|\n")


def passages(tools: Mapping[str, ToolPolicy], multilingual: bool) -> list[list[str]]:
    """What is embedded for each tool: name, description, its first sentence, typical queries."""
    groups = []
    for name, tool in tools.items():
        about = dict.fromkeys([tool.summary, tool.description, tool.note.scenario, *tool.tags])
        texts = [" ".join(filter(None, about)), *tool.note.typical_queries]
        title = spaced(name).strip() or name
        description, *examples = texts if multilingual else map(english_part, texts)
        gist = _SENTENCE_END.split(description.strip())[0]
        group = [title, f"{title}: {description}", *filter(str.strip, [gist, *examples])]
        groups.append([text[:_MAX_CHARACTERS] for text in group])
    return groups


class Meaning:
    """One vector for each tool, blended from those of its `passages`."""

    def __init__(self, vectors: Floats, sizes: Sequence[int]) -> None:
        starts = np.cumsum([0, *sizes[:-1]])
        weighted = _unit(vectors)
        weighted[starts] *= _NAME_WEIGHT
        weighted[starts + 1] *= _TEXT_WEIGHT
        self._tools = _unit(np.add.reduceat(weighted, starts))

    def similarity(self, request: Floats) -> Floats:
        # Not `@`, whose threads would spin on the event loop's core.
        return np.asarray(np.einsum("ij,j", self._tools, _unit(request)[0]))


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9))
