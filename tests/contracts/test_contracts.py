import itertools
import re
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reach_agents.project import load_config
from reach_bus.topology import permissions, private_queue
from reach_contracts.errors import ReachError
from reach_contracts.names import new_id, topics_overlap
from reach_contracts.payloads import encode
from reach_contracts.units import seconds

patterns = st.lists(st.sampled_from(["a", "b", "*", "#"]), min_size=1, max_size=3).map(".".join)
TYPES = [".".join(words) for n in range(1, 6) for words in itertools.product("ab", repeat=n)]


def matches(pattern, event_type):
    words = {"*": r"\.\w+", "#": r"(\.\w+)*"}
    expression = "".join(words.get(word, rf"\.{word}") for word in pattern.split("."))
    return bool(re.fullmatch(expression, f".{event_type}"))


@settings(derandomize=True, deadline=None, max_examples=300)
@given(patterns, patterns)
def test_two_patterns_overlap_exactly_when_some_type_matches_both(first, second):
    assert [topics_overlap(first, t) for t in TYPES] == [matches(first, t) for t in TYPES]
    shared = any(matches(first, t) and matches(second, t) for t in TYPES)
    assert topics_overlap(first, second) == shared


def test_an_agents_permissions_do_not_reach_a_longer_name():
    readable = re.compile(permissions("reach@v.agent.a")["read"])
    assert readable.search(private_queue("reach@v.agent.a", new_id()))
    assert not readable.search(private_queue("reach@v.agent.ab", new_id()))


@pytest.mark.parametrize(
    ("text", "value"), [("250ms", 0.25), ("1h 30m", 5400), ("2 Days", 172800), (3, 3)]
)
def test_durations_are_read_as_people_write_them(text, value):
    assert seconds(text) == value


def test_text_that_only_looks_unstorable_is_stored():
    value = {"note": "NaN [[[" * 50, "price": Decimal("1.10")}
    assert encode(value, "it").endswith('"price":"1.10"}')


MARKS = st.text('[]{}"\\a')


def depth_of(value):
    inner = list(value.values()) if isinstance(value, dict) else value
    return 1 + max(map(depth_of, inner), default=0) if isinstance(inner, list) else 0


@given(st.recursive(MARKS, lambda inner: st.lists(inner) | st.dictionaries(MARKS, inner)))
def test_depth_is_counted_exactly_whatever_the_strings_hold(value):
    depth = depth_of([[value]])
    encode([[value]], "it", depth=depth)
    with pytest.raises(ReachError, match="nested more than"):
        encode([[value]], "it", depth=depth - 1)


WORKFLOW = '[workflows.order]\nstart = "new"\nstates = { new = ["done"], done = [] }\n'


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (
            "[agents.a]\nmay_subscibe = []",
            "agents.a: unknown key 'may_subscibe'; did you mean 'may_s",
        ),
        ("[agent.a]", "unknown key 'agent'; did you mean 'agents'"),
        ("[agents.a]\nreplicas = 'two'", "agents.a.replicas: Input should be a valid integer"),
        ("[agents.a]\nmay_call = ['x']", "agents.a.may_call: unknown tool 'x'"),
        ("[agents.a]\nmay_emit = ['order.*ed']", "* stands for one whole word"),
        (WORKFLOW + "[agents.a]\nmay_enter = ['order.don']", "did you mean 'order.done'"),
        (WORKFLOW.replace('["done"]', '["dne"]'), "states.new: unknown state 'dne'; did you mean"),
        ("[limits.x]\nrate = '5 a second'", "limits.x.rate: '5 a second' is not a rate"),
        ("[events.x]\nschema = { type = 'text' }", "events.x.schema: not a valid JSON Schema"),
        ("\n[agents.a", "line 2"),
    ],
)
def test_a_wrong_config_names_the_file_the_key_and_the_remedy(tmp_path, text, complaint):
    (tmp_path / "reach.toml").write_text(text + "\n")
    with pytest.raises(ReachError) as refusal:
        load_config(tmp_path)
    assert refusal.value.message.startswith(f"{tmp_path}/reach.toml: ")
    assert complaint in refusal.value.message


def test_a_config_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / "reach.toml").write_text(WORKFLOW, encoding="utf-8-sig", newline="\r\n")
    assert load_config(tmp_path).workflows["order"].start == "new"
