import base64
import random

import pytest

from reach_contracts.chat import estimate_tokens
from reach_contracts.errors import ToolError
from reach_contracts.paths import at_path, below
from reach_core.queries.result_pages import page_of

ROWS = [{"id": n, "name": f"mug {n}"} for n in range(500)]


@pytest.mark.parametrize("key", ["", "a.b", "0", "#0", '"', '"a"', "\\", "a\n", "٣", "k" * 99])
def test_any_key_has_a_path(key):
    assert at_path({"a": 0, key: [0, {key: 7}]}, below(below(below("", key, 1), 1, 1), key, 0)) == 7


@pytest.mark.parametrize(
    ("path", "remedy"),
    [
        ("rows.500", "a list of 500"),
        ("row", "did you mean 'rows'"),
        ("example.org", 'double quotes: "example.org"'),
        ("rows.0.id.x", "ends before that"),
        ("rows." + "9" * 5000, "a list of 500"),
    ],
    ids=range(5),
)
def test_a_wrong_path_says_how_to_mend_it(path, remedy):
    with pytest.raises(ToolError, match=remedy):
        page_of({"rows": ROWS, "example.org": 1}, {"path": path})


@pytest.mark.parametrize(
    "value", [ROWS, "退款。" * 900, {str(n): n for n in range(900)}], ids=range(3)
)
def test_a_page_fills_its_budget_unless_it_has_a_limit(value):
    assert 750 < estimate_tokens(page_of(value, {})) <= 800
    assert 150 < estimate_tokens(page_of(value, {"budget": 200})) <= 200
    assert page_of(value, {"offset": 10, "limit": 400})["next_offset"] == 410


def test_an_offset_past_the_end_gives_an_empty_last_page():
    assert page_of(ROWS, {"offset": 10**30}) == {"value": [], "total": 500, "next_offset": None}


def test_fields_are_picked_from_rows_that_are_keyed_by_id():
    keyed = {f"m{row['id']}": row for row in ROWS}
    assert page_of(keyed, {"fields": ["name"], "limit": 1})["value"] == {"m0": {"name": "mug 0"}}
    assert page_of(keyed, {"keys": True, "limit": 2})["value"] == ["m0", "m1"]
    with pytest.raises(ToolError, match="did you mean 'name'"):
        page_of(keyed, {"fields": ["nmae"]})


def test_base64_is_estimated_at_over_half_a_token_a_character():
    text = base64.b64encode(random.Random(0).randbytes(3000)).decode()
    assert 0.55 < estimate_tokens(text) / len(text) < 0.9
