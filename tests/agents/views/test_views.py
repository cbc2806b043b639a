import json
import random
import time

import pytest

from benchmarks.views import large_results
from reach_agents.views import view
from reach_contracts.chat import estimate_tokens
from reach_contracts.config.policy import ToolPolicy
from tests.support.result_reader import read_back

MODES = ["auto", "full", "fields", "rows", "numbers", "text", "log"]
REF = "0193a1b2-c3d4-7e5f-8a9b-0c1d2e3f4a5b"
ORDERS = [
    {"id": f"A{n}", "status": "late" if n % 10 == 0 else "sent", "amount": n, "note": f"box {n}"}
    for n in range(1000)
]
LOG = [
    f"2026-03-04 10:{n // 60:02}:{n % 60:02} "
    + (f"ERROR disk {n} is full" if n % 200 == 7 else f"INFO served /orders/{n} in {n % 9}ms")
    for n in range(600)
]


def seen(data, **options):
    shown = json.loads(view(data, ref=REF, **options))
    assert shown["ref"] == REF
    assert "reach.result" in shown["more"]
    return shown["view"]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("data", [None, 0, "", [], {}, ORDERS[:8], {"a.b": {"": None}}])
def test_a_result_that_fits_is_passed_whole(data, mode):
    assert json.loads(view(data, ref=REF, mode=mode)) == data


def test_rows_in_a_wrapper_keep_its_totals_and_cursor():
    cursor = "eyJ" + "x9" * 80
    shown = seen({"data": {"orders": ORDERS, "totalCount": 5000}, "nextCursor": cursor})
    assert (shown["nextCursor"], shown["data"]["totalCount"]) == (cursor, 5000)
    rows = shown["data"]["orders"]
    assert (rows["count"], rows["first"]) == (1000, ORDERS[:5])
    assert rows["stats"]["amount"] == {"min": 0, "max": 999, "mean": 499.5, "sum": 499500}
    assert rows["stats"]["status"] == {"counts": {"sent": 900, "late": 100}}
    assert rows["…"].endswith(" at data.orders")


def test_an_object_keyed_by_id_is_rows_and_the_one_asked_about_is_shown():
    shown = seen({f"k{n}x": row for n, row in enumerate(ORDERS)}, query="Where is A731?")
    assert [*shown["first"]] == ["k0x", "k1x", "k2x", "k3x", "k4x"]
    assert shown["matching"] == {"k731x": ORDERS[731]}


def test_every_id_of_a_short_list_is_kept():
    rows = [row | {"body": "word " * 300} for row in ORDERS[:20]]
    assert seen(rows)["ids"] == [row["id"] for row in rows]


def test_a_wide_object_keeps_ids_and_what_is_asked_about_and_counts_the_rest():
    wide = {f"setting_{n}": f"value {n}" for n in range(400)}
    wide |= {"warranty": "2 years", "id": 7, "next_page": None}
    shown = seen(wide, query="how long is the warranty")
    note = shown.pop("…")
    assert shown.items() >= {"warranty": "2 years", "id": 7, "next_page": None}.items()
    assert note.startswith(f"+{len(wide) - len(shown)} fields")


def test_named_fields_are_picked_out_of_nested_rows_even_when_all_would_fit():
    shown = seen({"total": 2, "status": "ok", "data": {"rows": ORDERS[:2]}}, fields=["status"])
    assert shown["total"] == 2
    assert shown["data"]["rows"][0] == {"id": "A0", "status": "late", "…": "+2 fields: amount note"}


def test_numbers_give_their_spread_and_the_top_five():
    shown = seen([5] * 995 + [9, 70, 8, 70, -1])
    assert shown["stats"] == {"min": -1, "max": 70, "mean": 5.131, "sum": 5131}
    assert shown["top"] == {"996": 70, "998": 70, "995": 9, "997": 8, "0": 5}
    assert [*seen(ORDERS, mode="numbers")["top by amount"].values()] == ORDERS[:-6:-1]


def test_full_is_the_beginning_unchanged():
    *rows, _, note = seen(ORDERS, mode="full")
    assert len(rows) > 20
    assert rows == ORDERS[: len(rows)]
    assert note == f"…+{999 - len(rows)} rows"


@pytest.mark.parametrize(
    ("filler", "sentence", "query"),
    [
        ("Parcels leave the depot daily. ", "Refunds take nine days.", "How long is a refund?"),
        ("İzmir ships on Monday. ", "Refunds take nine days.", "REFUNDED when?"),
        ("包裹每天从仓库发出。", "退款需要九个工作日。", "请问退款要多久"),
    ],
)
def test_text_gives_the_sentences_that_bear_on_the_query_by_offset(filler, sentence, query):
    text = filler * 900 + sentence + "\n" + filler * 900
    assert seen({"page": 1, "body": text}, query=query)["body"][str(len(filler) * 900)] == sentence


def test_text_with_no_match_gives_its_beginning():
    kept, _, rest = seen("word " * 5000, query="refund").partition("…")
    assert rest == f"+{25000 - len(kept)} chars"
    assert len(kept) > 2000


@pytest.mark.parametrize(
    "log",
    [
        LOG,
        "\r\n".join(LOG),
        [{"ts": x[:19], "level": x.split()[2].lower(), "msg": x.split(" ", 3)[3]} for x in LOG],
    ],
    ids=["lines", "text", "records"],
)
def test_a_log_gives_levels_times_and_patterns(log):
    shown = seen(log)
    assert (shown["count"], shown["levels"]) == (600, {"INFO": 597, "ERROR": 3})
    assert shown["time"] == ["2026-03-04 10:00:00", "2026-03-04 10:09:59"]
    assert shown["problems"] == {"ERROR disk # is full": 3}
    assert shown["patterns"]["INFO served /orders/# in #"] == 597


def test_bad_options_are_refused_with_the_remedy():
    with pytest.raises(ValueError, match="did you mean 'rows'"):
        view([], ref=REF, mode="row")
    with pytest.raises(ValueError, match="at least 100"):
        view([], ref=REF, budget=5)
    with pytest.raises(ValueError, match="did you mean 'budget'"):
        ToolPolicy(view={"budgte": 300})


KEYS = ["", ".", "a.b", "0", "-1", "#0", '"', '"a"', "\\", "…", "\n", "٣", "名称", "k" * 5000]
KEYS += ["id", "total", "value", "view", "ref", "level", "message", "next_offset", "error"]
TEXTS = ["", "word ", "退款。", '"\\\n', "😀", "\x01", "https://a.example/", "INFO 10:00:00 up\n"]


def anything(rng, depth=4):
    kind = rng.randrange(7 if depth else 3)
    if kind == 0:
        return rng.choice([None, True, 0, -1.5, 1e308, 10**40, rng.random()])
    if kind < 3:
        return rng.choice(TEXTS) * rng.choice([1, 1, 3, 30, 900])
    if kind == 3:
        return [anything(rng, depth - 1) for _ in range(rng.randrange(8))]
    if kind == 4:
        rows = [anything(rng, min(depth - 1, 1)) for _ in range(2)] * rng.choice([3, 30])
        return rng.choice([rows, {f"r.{n}": row for n, row in enumerate(rows)}])
    return {key: anything(rng, depth - 1) for key in rng.sample(KEYS, rng.randrange(8))}


@pytest.mark.parametrize("mode", MODES)
def test_any_view_is_json_within_its_budget(mode):
    for seed in range(120):
        rng = random.Random(f"{mode} {seed}")
        budget = rng.choice([100, 150, 300, 800, 3000])
        query, fields = rng.choice(["", "word 退款 a.b"]), rng.choice([None, rng.sample(KEYS, 2)])
        shown = view(anything(rng), ref=REF, mode=mode, budget=budget, query=query, fields=fields)
        json.loads(shown, parse_constant=pytest.fail)
        assert estimate_tokens(shown) <= budget, seed


@pytest.mark.parametrize("seed", range(40))
def test_any_result_can_be_read_back_through_views_of_its_pages(seed):
    result = anything(random.Random(seed), depth=3)
    assert read_back(result)[0] == result


def test_a_value_under_every_awkward_key_can_be_read_back():
    result = {key: {key: ["退款。" * 600]} for key in KEYS}
    assert read_back(result, budget=300)[0] == result


def test_the_deepest_result_is_viewed_and_read_back():
    result = "word " * 2000
    for _ in range(32):
        result = {"a": [result]}
    assert estimate_tokens(view(result, ref=REF)) <= 800
    assert read_back(result)[0] == result


@pytest.mark.parametrize("mode", ["auto", "full"])
def test_lists_that_are_cut_at_every_level_are_viewed_quickly(mode):
    result = long = "word " * 9000
    for _ in range(60):
        result = [result, long]
    started = time.process_time()
    assert estimate_tokens(view(result, ref=REF, mode=mode, budget=8000)) <= 8000
    assert time.process_time() - started < 1


def test_a_view_of_megabytes_takes_under_a_second():
    for name, result in large_results(2 << 20):
        started = time.process_time()
        view(result, ref=REF, query="refund of order 4711")
        assert time.process_time() - started < 1, name
