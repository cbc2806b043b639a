import asyncio
import contextlib
import json
from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from reach_bus import frames
from reach_bus.coalescer import MAX_BATCH_BYTES, Coalescer
from reach_contracts.names import new_id
from reach_contracts.payloads import MAX_RESULT_BYTES, decode
from reach_contracts.requests import REQUESTS
from reach_contracts.requests.operating import Submit

seeded = settings(derandomize=True, deadline=None, max_examples=50, database=None)
texts = st.text() | st.sampled_from(["\n", "\r\n", "\x00", "\u2028", "\t1\tok\t", "NaN"])
scalars = st.none() | st.booleans() | texts | st.floats(allow_nan=False, allow_infinity=False)
values = st.recursive(
    scalars | st.integers(-(2**63), 2**63),
    lambda inner: st.lists(inner) | st.dictionaries(texts, inner),
    max_leaves=6,
)
submits = st.dictionaries(texts, values, max_size=3).map(
    lambda data: Submit(id=new_id(), workflow="job", data=data)
)


@seeded
@given(st.lists(submits, min_size=1, max_size=4), st.none() | st.text(max_size=40), st.binary())
def test_requests_come_out_as_they_went_in_whatever_lies_between_them(requests, token, noise):
    lines = [frames.request_line(number, each, token) for number, each in enumerate(requests)]
    read = []
    frame = frames.pack([part for each in lines for part in (noise, each)])
    for line in frames.unpack(frame):
        with contextlib.suppress(ValueError):
            number, op, bearer, body = frames.read_request(line)
            read.append((number, REQUESTS[op].model_validate_json(body), bearer))
    assert read == [(number, each, token) for number, each in enumerate(requests)]


def test_a_model_in_users_data_is_sent_with_its_defaults_and_later_edits():
    class Line(BaseModel):
        sku: str
        quantity: int = 1
        tags: list[str] = []

    line = Line(sku="mug")
    line.tags.append("gift")
    request = Submit(id=new_id(), workflow="job", data={"lines": [line]})
    *_, body = frames.read_request(frames.request_line(1, request))
    assert decode(body)["data"] == {"lines": [{"sku": "mug", "quantity": 1, "tags": ["gift"]}]}


@seeded
@given(st.lists(values, min_size=1, max_size=4))
def test_replies_come_out_as_they_went_in(replies):
    frame = frames.pack([frames.reply_line(number, each) for number, each in enumerate(replies)])
    lines = [line.split(b"\t") for line in frames.unpack(frame)]
    assert [(int(id), kind, decode(body)) for id, kind, body in lines] == [
        (number, b"ok", each) for number, each in enumerate(replies)
    ]


@seeded
@given(st.integers(-5, 2**64), texts | st.just("WhoAmI"), st.just("") | values.map(json.dumps))
def test_a_line_of_any_shape_or_cut_short_is_read_or_refused_with_a_value_error(id, name, token):
    line = f"{id}\t{name}\t{token}\t{{}}".encode()
    for end in range(len(line) + 1):
        with contextlib.suppress(ValueError):
            number, op, bearer, _ = frames.read_request(line[:end])
            assert (number, op) == (id, name) and 0 <= number < 2**53
            assert bearer is None or isinstance(bearer, str)


@seeded
@given(
    st.lists(
        st.tuples(st.integers(1, 2000), st.sampled_from([1, 3000, 10**6, MAX_RESULT_BYTES])),
        max_size=4,
    )
)
def test_a_senders_batches_keep_their_order_and_always_fit_in_a_frame(runs):
    sizes, batches = [size for count, size in runs for _ in range(min(count, 10**8 // size))], []

    async def flush(batch):
        batches.append(batch)

    async def send():
        coalescer = Coalescer(flush)
        for item in enumerate(sizes):
            coalescer.add(item, item[1])
        await coalescer.drained()

    with contextlib.closing(asyncio.new_event_loop()) as loop:  # leaves the loop of other tests be
        loop.run_until_complete(send())
    assert [item for batch in batches for item in batch] == [*enumerate(sizes)]
    for batch in batches:
        assert len(batch) <= frames.MAX_FRAME_LINES
        assert sum(size + 1 for _, size in batch) <= frames.MAX_FRAME_BYTES
        assert sum(size for _, size in batch[:-1]) < MAX_BATCH_BYTES


async def test_batches_stay_short_for_a_moment_after_an_urgent_item(monkeypatch):
    batches, clock = [], SimpleNamespace(now=100.0)
    monkeypatch.setattr("reach_bus.coalescer.time", SimpleNamespace(monotonic=lambda: clock.now))

    async def flush(batch):
        batches.append(batch)
        clock.now += 0.03

    coalescer = Coalescer(flush, (10, 500))
    for _ in range(1000):
        coalescer.add("bulk", rank=1)
    coalescer.add("urgent")
    await coalescer.drained()
    assert batches[0][0] == "urgent"
    assert [len(batch) for batch in batches] == [33, 32, 500, 436]
