"""A reader that sees what a model sees: views, and the views of the pages that it asks for."""

import json

from reach_agents.views import view
from reach_contracts.paths import below
from reach_core.queries.result_pages import page_of


class Reader:
    def __init__(self, budget=800):
        self.budget = budget
        self.results = {}

    def see(self, result):
        """Every result is stored under a reference, pages too."""
        ref = f"{len(self.results):032x}"
        self.results[ref] = result
        return json.loads(view(result, ref=ref, budget=self.budget))

    def read(self, ref, path=""):
        """The whole value at `path`, put together from pages."""
        whole, offset = None, 0
        while offset is not None:
            wanted = {"path": path, "offset": offset, "budget": self.budget}
            page = self.see(page_of(self.results[ref], wanted))
            if "view" in page:
                page = self._read_one_large_item(page["ref"], page["view"])
            if "total" not in page:
                return page["value"]
            part, offset = page["value"], page["next_offset"]
            whole = part if whole is None else whole | part if type(part) is dict else whole + part
        return whole

    def _read_one_large_item(self, ref, page):
        if isinstance(page["value"], list):
            return page | {"value": [self.read(ref, "value.0")]}
        key = self.see(page_of(self.results[ref], {"path": "value", "keys": True}))
        key = self.read(key["ref"], "value.0") if "view" in key else key["value"][0]
        return page | {"value": {key: self.read(ref, below("value", key, 0))}}


def read_back(result, budget=800):
    """What a reader can recover of `result`, and in how many calls."""
    reader = Reader(budget)
    seen = reader.see(result)
    whole = seen if seen == result else reader.read(seen["ref"])
    return whole, len(reader.results) - 1
