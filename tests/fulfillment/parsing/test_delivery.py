from datetime import date

import pytest

from reach_fulfillment.parsing import find_place


@pytest.mark.parametrize(
    ("text", "destination"),
    [
        ("a kettle to Leeds by Friday", "Leeds"),
        ("a kettle to leeds please", "leeds"),
        ("2 kettles, Leeds", "Leeds"),
        ("两个水壶 上海", "上海"),
        ("Ship to New York: 2 kettles", "New York"),
        ("send to Leeds 2 kettles", "Leeds"),
        ("a kettle to our office in Milton Keynes, thanks", "Milton Keynes"),
        ("a kettle for delivery in York", "York"),
        ("I'm in Bristol and need a kettle", "Bristol"),
        ("a kettle to Stoke-on-Trent on Friday", "Stoke-on-Trent"),
        ("a kettle to Sam Reed at 4 Mill Road, Leeds", "Sam Reed, 4 Mill Road, Leeds"),
        ("a kettle. Rose Cottage, 4 Mill Road, Leeds", "Rose Cottage, 4 Mill Road, Leeds"),
        ("a kettle\nBill to: 1 Quay St, Bristol\nShip to: Leeds", "Leeds"),
        ("a kettle to Leeds\n\nRegards,\nSam Reed\n1 Quay St, Bristol BS1 2JL", "Leeds"),
        ("a kettle to Sam Reed, Flat 3, 12 High St, Leeds", "Sam Reed, Flat 3, 12 High St, Leeds"),
        ("a kettle to 350 5th Ave, New York, NY 10118", "350 5th Ave, New York, NY 10118"),
        ("a kettle to Portland, OR", "Portland, OR"),
        ("2 kettles\nShip to:\nSam Reed\n4 Mill Road\nLeeds\n", "Sam Reed, 4 Mill Road, Leeds"),
        ("2 kettles\nAddress: 4 Mill Road, Leeds LS1 4AB", "4 Mill Road, Leeds LS1 4AB"),
        ("a kettle to Leeds. Actually, send it to York.", "York"),
        ("a kettle to York, not to Leeds", "York"),
        ("I'd like to order a kettle", None),
        ("请发两个蓝色马克杯到上海，加急", "上海"),
        ("往北京发三个水壶", "北京"),
        ("寄到上海两个水壶", "上海"),
        ("两个水壶发深圳", "深圳"),
        ("一个水壶送到浙江杭州", "浙江杭州"),
        (
            "一个水壶，地址：杭州市西湖区文三路90号3栋201室，电话13800138000",
            "杭州市西湖区文三路90号3栋201室",
        ),
        ("两个水壶寄到上海，不对，改寄到南京", "南京"),
    ],
)
def test_the_destination_is_kept_as_written(parse, text, destination):
    parsed = parse(text)
    assert parsed.destination == destination
    assert {doubt.reason for doubt in parsed.doubts} <= {"unclear_destination"}
    assert bool(parsed.place) == bool(destination and not parsed.doubts)


def test_a_place_that_is_unclear_is_kept_and_asked_about(parse):
    parsed = parse("a kettle to Nowhereville")
    assert (parsed.destination, parsed.place) == ("Nowhereville", None)
    assert [doubt.reason for doubt in parsed.doubts] == ["unclear_destination"]


@pytest.mark.parametrize(
    ("remark", "note"),
    [
        ("Please gift wrap it", "Please gift wrap it"),
        ("Leave it at reception", "Leave it at reception"),
        ("We are closed on Monday", "We are closed on Monday"),
        ("请放前台", "请放前台"),
        ("Please confirm by Monday", None),
    ],
)
def test_a_packing_or_delivery_note_is_kept_and_sets_no_deadline(parse, remark, note):
    parsed = parse(f"A kettle to Leeds. {remark}.")
    assert (parsed.note, parsed.deadline, parsed.question) == (note, None, None)


@pytest.mark.parametrize(
    ("phrase", "deadline"),
    [
        ("by Friday", "2026-03-06"),
        ("by Monday at the latest", "2026-03-09"),
        ("by next Friday", "2026-03-13"),
        ("by 5pm tomorrow", "2026-03-05"),
        ("needed by Thursday 10am", "2026-03-05"),
        ("the day after tomorrow", "2026-03-06"),
        ("within 3 days", "2026-03-07"),
        ("in 3 working days", "2026-03-09"),
        ("in two weeks", "2026-03-18"),
        ("by the end of the month", "2026-03-31"),
        ("by end of week", "2026-03-06"),
        ("no later than March 12th", "2026-03-12"),
        ("before the twenty-second of June", "2026-06-22"),
        ("by Jan 2", "2027-01-02"),
        ("by the 2nd", "2026-04-02"),
        ("by 2026-04-10", "2026-04-10"),
        ("by 21/04/2026", "2026-04-21"),
        ("by 4/22", "2026-04-22"),
        ("by 05/06/2026", "2026-05-06"),
        ("in time for Christmas", "2026-12-25"),
        ("by Friday, sorry, by Monday", "2026-03-09"),
        ("周五前送到", "2026-03-06"),
        ("下周一之前", "2026-03-09"),
        ("最晚後天", "2026-03-06"),
        ("三天内", "2026-03-07"),
        ("3月15日前到", "2026-03-15"),
        ("十二月二十五号", "2026-12-25"),
        ("明天下午三点前送达", "2026-03-05"),
        ("月底前", "2026-03-31"),
    ],
)
def test_deadlines_count_from_a_wednesday_in_march(parse, phrase, deadline):
    parsed = parse(f"2 kettles {phrase}")
    assert (parsed.deadline, parsed.question) == (date.fromisoformat(deadline), None)
    assert [(line.quantity, line.note) for line in parsed.lines] == [(2, None)]


@pytest.mark.parametrize(
    "text", ["1 friday night diary", "We spoke on Monday. Send a kettle.", "May I have 2 kettles"]
)
def test_other_dates_are_no_deadline(parse, text):
    parsed = parse(text)
    assert (parsed.deadline, parsed.question) == (None, None)


@pytest.mark.parametrize(
    ("text", "urgent"),
    [
        ("URGENT: a kettle", True),
        ("a kettle as soon as possible", True),
        ("急需两个水壶", True),
        ("一个水壶，加急", True),
        ("a kettle, no rush", False),
        ("a kettle, it's not urgent", False),
        ("一个水壶，不用加急", False),
        ("a kettle", False),
    ],
)
def test_urgency(parse, text, urgent):
    parsed = parse(text)
    assert (parsed.urgent, parsed.question) == (urgent, None)


@pytest.mark.parametrize(
    ("text", "name", "country"),
    [
        ("Leeds", "Leeds", "GB"),
        ("利兹", "Leeds", "GB"),
        ("12 London Road, Leeds LS1 4AB", "Leeds", "GB"),
        ("Leeds, West Yorkshire", "Leeds", "GB"),
        ("Paris", "Paris", "FR"),
        ("Paris, TX", "Paris", "US"),
        ("London, Ontario", "London", "CA"),
        ("Seattle, Washington", "Seattle", "US"),
        ("Newcastle, UK", "Newcastle upon Tyne", "GB"),
        ("sao paulo", "São Paulo", "BR"),
        ("上海市南京东路100号", "Shanghai", "CN"),
        ("浙江省杭州市西湖区", "Hangzhou", "CN"),
        ("廣州", "Guangzhou", "CN"),
    ],
)
def test_places(text, name, country):
    place = find_place(text)
    assert (place.name, place.country) == (name, country)


@pytest.mark.parametrize("text", ["", "Nowhereville", "Leeds, Alabama", "12 London Road"])
def test_an_unknown_place_is_not_swapped_for_a_namesake(text):
    assert find_place(text) is None
