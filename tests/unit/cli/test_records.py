import io

import pytest

from reach_agents import ReachError
from reach_contracts.schemas import Schema
from reach_coordinator.cli.inject import read_event
from reach_coordinator.cli.records import Record, read_records, stable_keys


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
        '{"text": "2 mugs"}\n\n{"text": "两个杯子"}\n',
        '\ufeff{"text": "2 mugs"}\r\n{"text": "两个杯子"}\r\n',
        '[\n  {"text": "2 mugs"},\n  {"text": "两个杯子"}\n]\n',
    ],
)
def test_a_file_means_the_same_however_it_was_saved(content):
    records = read(content)
    assert [record.data for record in records] == [{"text": "2 mugs"}, {"text": "两个杯子"}]
    assert stable_keys(records, None) == stable_keys(read("2 mugs\n两个杯子"), None)


@pytest.mark.parametrize("line", ["[urgent] 2 mugs", "{gift} 2 mugs", "42", "a\u2028b"])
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
        ("fine\n杯子\n".encode("gbk"), "x.txt", "x.txt line 2 is not UTF-8"),
        ("\n \n", "x.txt", "x.txt is empty"),
    ],
)
def test_a_bad_record_is_named(content, name, message):
    with pytest.raises(ReachError, match=message):
        read(content, name)


def test_a_record_that_the_core_would_refuse_is_refused_first():
    with pytest.raises(ReachError, match=r"line 2 is .* over the limit"):
        read("fine\n" + "x" * 2**20)[1].check(None)
    with pytest.raises(ReachError, match=r"line 1 breaks its schema.*count"):
        read("fine")[0].check(Schema({"required": ["count"]}))


def test_twin_lines_are_two_tasks_and_another_files_equal_line_is_a_third():
    monday, tuesday = read("mug\nmug\n"), read("mug\nplate\n")
    assert len({*stable_keys(monday, None), *stable_keys(tuesday, None)}) == 4


def test_a_named_batch_keeps_its_keys_as_it_grows():
    before = stable_keys(read("mug\nplate\n"), "june")
    after = stable_keys(read("bowl\nmug\nplate\nmug\n"), "june")
    assert after[1:3] == before
    assert len(set(after)) == 4


def test_with_a_type_a_record_is_data_unless_it_is_a_whole_event():
    data = read_event(Record("here", {"type": "card"}), "order.paid", {"by": "me"}, "t1")
    assert (data.type, data.task_id) == ("order.paid", "t1")
    assert data.data == {"by": "me", "type": "card"}
    cloud_event = {"type": "order.lost", "data": {"n": 1}, "subject": "t2", "source": "/shop"}
    whole = read_event(Record("here", cloud_event), "order.paid", {}, "t1")
    assert (whole.type, whole.data, whole.task_id) == ("order.lost", {"n": 1}, "t2")
