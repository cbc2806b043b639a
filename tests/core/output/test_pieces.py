"""The parts of streaming that need no server, with their input cut and shuffled by a seed."""

import json
import random

import httpx2
import pytest

from reach_contracts.errors import ToolError
from reach_contracts.output import Streaming
from reach_contracts.requests.streaming import Progress
from reach_core.connectors.base import Audience
from reach_core.connectors.http.answers import Answer
from reach_core.connectors.model.chunks import Chunks, streamed
from reach_core.connectors.model.failures import content_of
from reach_core.domain.output.ledger import Ledger, Piece, Speaker, StepId
from reach_core.domain.output.places import Place, Tail
from reach_core.store.output import piece_of
from reach_runtime.redaction import Scrubber, guard, scrub

STEP = StepId("task", "agent", 1)


def cut_up(whole, chance):
    cuts = sorted(chance.sample(range(1, len(whole)), chance.randrange(min(len(whole), 40))))
    return [whole[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]


def assembled(*events, end="\n", chance=random.Random(0)):  # noqa: B008
    lines = (each if isinstance(each, str) else json.dumps(each) for each in events)
    sent = "".join(f": hello{end}data: {line}{end}{end}" for line in lines)
    chunks = Chunks("model.m", Audience())
    for piece in cut_up(sent.encode(), chance):
        chunks.feed(piece)
    return content_of("model.m", chunks.whole(Answer(httpx2.Response(200), b"")))


def delta(**fields):
    return {"choices": [{"delta": fields}]}


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_chunks_add_up_wherever_the_bytes_are_cut(end):
    events = [
        {"choices": [], "prompt_filter_results": []},
        '{"choices": [{"delta": {"role": "assistant", "content": "世\u2028界"}}]}',
        delta(role="assistant", content=None, reasoning_content="Hm"),
        delta(tool_calls=[{"index": 0, "id": "a", "function": {"name": "f", "arguments": "{"}}]),
        delta(tool_calls=[{"index": 0, "id": "", "function": {"name": "f", "arguments": "}"}}]),
        delta(tool_calls=[{"index": 0, "id": "b", "function": {"name": "g", "arguments": "{}"}}]),
        {"choices": [{"delta": {}, "finish_reason": "tool_calls"}], "usage": None},
        {"choices": [], "usage": {"total_tokens": 3}},
    ]
    for seed in range(50):
        whole = assembled(*events, end=end, chance=random.Random(seed))
        assert whole["usage"] == {"total_tokens": 3}
        assert whole["choices"][0]["message"] == {
            "role": "assistant",
            "content": "世\u2028界",
            "reasoning_content": "Hm",
            "tool_calls": [
                {"id": "a", "function": {"name": "f", "arguments": "{}"}},
                {"id": "b", "function": {"name": "g", "arguments": "{}"}},
            ],
        }


@pytest.mark.parametrize(
    ("last", "code"),
    [
        (delta(content="and then"), "bad_response"),
        ("{broken", "bad_response"),
        ("[1]", "bad_response"),
        ({"error": {"message": "slow down", "code": 429}}, "rate_limited"),
    ],
)
def test_a_stream_that_goes_wrong_is_never_taken_for_a_whole_reply(last, code):
    with pytest.raises(ToolError) as raised:
        assembled(delta(content="Once"), last)
    assert (raised.value.code, raised.value.retryable) == (code, True)


def test_a_server_can_be_spared_the_stream_options():
    assert streamed({"stream_options": False}) == {"stream": True}


def test_text_scrubbed_in_pieces_is_as_if_scrubbed_whole():
    secrets = [guard("abab-key"), guard("abab-key-longer"), guard("yoyo/aba")]
    for seed in range(300):
        chance, scrubber = random.Random(seed), Scrubber()
        text = "".join(chance.choices([*secrets, "ab", "y", " ", "-long"], k=8))
        pieces = [*map(scrubber.feed, cut_up(text, chance)), scrubber.rest()]
        assert "".join(pieces) == scrub(text)


def test_progress_is_stored_without_secrets():
    report = Progress(data={"keys": [guard('sk-"quoted"')]})
    assert json.loads(piece_of(report, STEP).data) == {"keys": ["[secret]"]}


def test_no_part_of_a_thought_is_shown():
    content = " <think>No.</think>\n\nYes <b>"
    shown = [Streaming().text_of({"content": content[:end]}) for end in range(len(content) + 1)]
    assert all("Yes <b>".startswith(each) for each in shown) and shown[-1] == "Yes <b>"


@pytest.mark.parametrize("seed", range(30))
def test_a_reader_sees_each_letter_once_whatever_is_lost_late_or_resumed(seed):
    chance, text = random.Random(seed), "".join(map(chr, range(0x4E00, 0x4E80)))
    speaker = Speaker(STEP, "task", ["task"], 1, 1, None, 0, 0, {}, set())
    ledger = Ledger({STEP: speaker}, {"task": 0}, {"task": 1000})
    piece = Piece("open", STEP, "key", "call")
    strand = ledger.take(piece).strand
    place, seen, tails, start, unstored = Place("0"), "", [], 0, ""

    def store(kind):
        ledger.take(
            piece._replace(kind=kind, data=json.dumps(unstored), strand=strand, start=start)
        )

    def read(most):
        rows = [row for row in ledger.rows if row.position > place.position][:most]
        return "".join(item["text"] for row in rows if (item := place.read(row)))

    for token in cut_up(text, chance):
        unstored += token
        tails.append(Tail("task", ["task"], *STEP, "call", strand, start, unstored))
        if chance.random() < 0.3:
            store("text")
            if chance.random() < 0.8:  # or else its receipt was lost
                start, unstored = start + len(unstored), ""
        seen += read(chance.randrange(2))
        seen += (place.hear(chance.choice(tails[-3:])) or {"text": ""})["text"]
        place = Place(place.cursor)
    store("close")
    assert seen + read(None) == text and place.hear(tails[-1]) is None


def test_whole_calls_with_no_id_and_one_index_stay_apart():
    functions = [{"name": "f", "arguments": '{"a": 1}'}, {"name": "g", "arguments": "{}"}]
    events = [delta(tool_calls=[{"index": 0, "id": "", "function": each}]) for each in functions]
    calls = assembled(*events, "[DONE]")["choices"][0]["message"]["tool_calls"]
    assert [call["function"] for call in calls] == functions
