import json
import sys
from datetime import UTC, datetime, timedelta

import pytest
from rich.cells import cell_len

from reach_agents import Output, ReachError, TaskDetail
from reach_agents.history import standing
from reach_contracts.calls import CallSummary
from reach_coordinator.cli.options import read_since
from reach_coordinator.cli.output import untangled
from reach_coordinator.cli.tables import show_table
from reach_coordinator.cli.terminal import show, show_fields, show_json
from reach_coordinator.cli.timeline import timeline

HOSTILE = "[red]a[/red]\x1b]0;title\x07\x9b2J\r\u202e\u2028杯"


@pytest.fixture
def terminal(monkeypatch, capsys):
    def of_width(columns):
        monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
        monkeypatch.setenv("COLUMNS", str(columns))
        monkeypatch.setenv("NO_COLOR", "1")

    return of_width


def test_users_text_stays_text(terminal, capsys):
    terminal(200)
    show_fields({HOSTILE: HOSTILE})
    show_table([{"text": HOSTILE}], wrap=["text"])
    printed = capsys.readouterr().out
    assert printed.count(r"[red]a[/red]\u001b]0;title\u0007\u009b2J\r\u202e\u2028杯") == 3
    assert printed.replace("\n", "").isprintable()


def test_json_is_one_printable_line_that_reads_back_the_same(capsys):
    show_json({"text": HOSTILE})
    line = capsys.readouterr().out.removesuffix("\n")
    assert line.isprintable()
    assert json.loads(line) == {"text": HOSTILE}


@pytest.mark.parametrize("columns", [60, 80, 120])
def test_a_table_fits_the_terminal_and_keeps_ids_and_wrapped_text_whole(terminal, capsys, columns):
    terminal(columns)
    show_table([{"id": "f" * 32, "why": "杯" * 90, "data": "x" * 300}], wrap=["why"], clip=["data"])
    printed = capsys.readouterr().out
    assert max(map(cell_len, printed.splitlines())) <= columns
    assert "f" * 32 in printed
    assert printed.count("杯") == 90


def test_since_takes_a_position_a_duration_or_a_time():
    assert read_since("0") == 0
    since = read_since("1h30m")
    assert timedelta(minutes=90) <= datetime.now(UTC) - since < timedelta(minutes=91)
    assert read_since("2030-01-31t09:00z") == datetime(2030, 1, 31, 9, tzinfo=UTC)
    for wrong in ("yesterday", "-3", "99999999999w"):
        with pytest.raises(ReachError, match="--since"):
            read_since(wrong)


def test_a_timeline_shows_each_moves_own_changes_and_notes_of_any_type(capsys):
    now = datetime.now(UTC)
    log = [
        ("move", "job.parsed", {"items": 2}),
        ("move", "job.done", {"items": 2, "cost": 5}),
        ("note", "failed", {"error": "Traceback:\n  in handle\nKeyError: 'to'\n"}),
        ("note", "snoozed", {"until": "noon"}),
    ]
    task = TaskDetail(
        id="1",
        key=None,
        workflow="job",
        state="done",
        priority="normal",
        test=False,
        data={},
        trace_id="1",
        created_at=now,
        updated_at=now,
        history=[],
        calls=[],
        steps=[{"agent": "a", "seq": 2, "type": "job.done", "status": "delayed", "failures": 1}],
        events=[
            {"seq": seq, "kind": kind, "type": type, "data": data}
            | {"agent": "a", "cause": 2, "at": now}
            for seq, (kind, type, data) in enumerate(log, 1)
        ],
    )
    show(*timeline(task, after=1))
    assert [line[19:].strip() for line in capsys.readouterr().out.splitlines()] == [
        "→ done",
        "cost=5",
        "failed on job.done; will be retried",
        "KeyError: 'to'",
        "snoozed",
        'until="noon"',
        "job.done is delayed (failures: 1)",
    ]


def test_a_narrow_table_puts_its_long_columns_on_lines_of_their_own(terminal, capsys):
    order, note = "two blue mugs and a kettle, please", "one day late"
    rows = [{"order": order, "carrier": "Penny Post Small parcel", "note": note}]
    for columns in (50, 120):
        terminal(columns)
        show_table(rows, wrap=["order", "carrier"], above="order", beneath="note")
    assert capsys.readouterr().out.splitlines() == [
        "  CARRIER",
        order,
        "  Penny Post Small parcel",
        f"    {note}",
        "ORDER                               CARRIER                  NOTE",
        f"{order}  Penny Post Small parcel  {note}",
    ]


def test_replies_written_together_are_shown_apart_but_never_cross_a_restart():
    def item(word):
        kind = "restart" if word.endswith("!") else "text"
        return Output(kind=kind, task_id="1", call=word[0], text=word, cursor="0")

    items = [item(word) for word in ["a1", "b1", "a2", "b2", "a!", "b3", "a1", "b4"]]
    assert " ".join(each.text for each in untangled(items)) == "a1 a2 b1 b2 a! b3 b4 a1"


@pytest.mark.parametrize(
    ("status", "code", "words"),
    [
        ("event", None, "waiting for an event"),
        ("failed", "withdrawn", "withdrawn"),
        ("failed", "timeout", "failed"),
    ],
)
def test_a_calls_status_is_put_in_words(status, code, words):
    error = code and ReachError(code, "why").failure
    assert standing(CallSummary.model_construct(status=status, error=error)) == words
