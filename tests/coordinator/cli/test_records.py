import io

import pytest

from reach_agents import ReachError
from reach_agents.formats import Record
from reach_contracts.schemas import Schema
from reach_coordinator.cli.inject import read_event
from reach_coordinator.intake.records import check, differs, read_records, stable_keys


def read(content, name="orders.txt"):
    file = io.BytesIO(content if isinstance(content, bytes) else content.encode())
    file.name = name
    return read_records(file)


@pytest.mark.parametrize(
    "content",
    [
        "2 mugs\n两个杯子\n",
        "\ufeff2 mugs\r\n\r\n  \r\n两个杯子",
        "2 mugs\r两个杯子\r",
        "2 mugs\n两个杯子".encode("gbk"),
        "2 mugs\r\n两个杯子".encode("utf-16"),
        '{"text": "2 mugs"}\n\n{"text": "两个杯子"}\n',
        '\ufeff{"text": "2 mugs"}\r\n{"text": "两个杯子"}\r\n',
        '[\n  {"text": "2 mugs"},\n  {"text": "两个杯子"}\n]\n',
    ],
)
def test_a_file_means_the_same_however_it_was_saved(content):
    records = read(content)
    assert [record.data for record in records] == [{"text": "2 mugs"}, {"text": "两个杯子"}]
    assert stable_keys(records, None) == stable_keys(read("2 mugs\n两个杯子"), None)


@pytest.mark.parametrize(
    "content", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", b"%PDF-1.4\n1 0 obj", b"{\\rtf1 2 mugs}"]
)
def test_a_picture_or_a_document_starts_no_tasks(content):
    with pytest.raises(ReachError, match="is not text"):
        read(content)


@pytest.mark.parametrize("line", ["2 mugs\0", "[urgent] 2 mugs", "{gift} 2 mugs", "42", "a\u2028b"])
def test_text_that_only_resembles_json_is_text(line):
    assert [record.data for record in read(line)] == [{"text": line}]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ('{"a": 1}\n\n{"a": \n', "x.txt", "x.txt line 3 is not valid JSON"),
        ('oops\n{"a": 1}\n', "x.txt", "x.txt line 1 is not valid JSON"),
        ("{'a': 1}\n", "x.txt", "x.txt line 1 is not valid JSON"),
        ("2 mugs\n", "x.JSONL", "x.JSONL line 1 is not valid JSON"),
        ('{"a": 1}\n[1]\n', "x.txt", "x.txt line 2 must be a JSON object"),
        ('{"a": NaN}\n', "x.txt", "x.txt line 1 is not valid JSON"),
        ('[{"a": 1}, 2]', "x.json", "x.json item 2 must be a JSON object"),
        ('[\n{"a": 1},\n{"a": oops}\n]', "x.json", "x.json is not valid JSON: .* line 3"),
        (b"\x81\x20\x8d\xff\x90", "x.txt", "x.txt is not text in a known encoding"),
        ("\n \n", "x.txt", "x.txt is empty"),
    ],
)
def test_a_bad_record_is_named(content, name, message):
    with pytest.raises(ReachError, match=message):
        read(content, name)


def test_a_record_that_the_core_would_refuse_is_refused_first():
    with pytest.raises(ReachError, match=r"line 2 is .* over the limit"):
        check(read("fine\n" + "x" * 2**20)[1], None)
    with pytest.raises(ReachError, match=r"line 1 breaks its schema.*count"):
        check(read("fine")[0], Schema({"required": ["count"]}))


@pytest.mark.parametrize("batch", [None, "june"])
def test_a_file_keeps_its_keys_as_it_grows_and_twin_lines_are_two_tasks(batch):
    before = stable_keys(read("mug\nplate\n"), batch)
    after = stable_keys(read("bowl\nmug\nplate\nmug\n", "renamed.txt"), batch)
    assert after[1:3] == before
    assert len(set(after)) == 4


def test_another_batch_has_other_keys():
    records = [*read("mug"), Record("here", {}, "1001")]
    assert stable_keys(records, None)[1] == "1001"
    assert not {*stable_keys(records, None)} & {*stable_keys(records, "june")}


def test_a_copy_differs_from_its_task_only_in_what_both_say():
    task = {"lines": [1], "sale": {"id": "7", "holds": {"risk": None}}, "order": {}}
    assert not differs({"lines": [1], "sale": {"holds": {"risk": None, "lines": None}}}, task)
    assert differs({"lines": [1, 2]}, task)
    assert differs({"sale": {"holds": {"risk": "high"}}}, task)


def test_with_a_type_a_record_is_data_unless_it_is_a_whole_event():
    data = read_event(Record("here", {"type": "card"}), "order.paid", {"by": "me"}, "t1")
    assert (data.type, data.task_id) == ("order.paid", "t1")
    assert data.data == {"by": "me", "type": "card"}
    cloud_event = {"type": "order.lost", "data": {"n": 1}, "subject": "t2", "source": "/shop"}
    whole = read_event(Record("here", cloud_event), "order.paid", {}, "t1")
    assert (whole.type, whole.data, whole.task_id) == ("order.lost", {"n": 1}, "t2")
