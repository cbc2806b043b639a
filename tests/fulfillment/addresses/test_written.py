import random

import pytest

from reach_fulfillment.addresses import Unclear, locate, with_answer
from reach_fulfillment.orders import Destination

PARTS = ("street", "town", "region", "postcode", "country")


@pytest.mark.parametrize(
    ("text", "split"),
    [
        ("9 Elm St, Stowe, VT, 05672, US", "9 Elm St|Stowe|VT|05672|US"),
        ("9 Elm St Apt 4 Stowe VT 05672-1234", "9 Elm St Apt 4|Stowe|VT|05672-1234|US"),
        ("40 2nd Ave N Birmingham AL 35203", "40 2nd Ave N|Birmingham|AL|35203|US"),
        ("9 Elm St West Burlington IA", "9 Elm St|West Burlington|IA||US"),
        ("20 5th Ave, New York 10011", "20 5th Ave|New York||10011|US"),
        ("9 Elm St, Forks, Washington", "9 Elm St|Forks|Washington||US"),
        ("5 Oak Ave, Cambridge 02138", "5 Oak Ave|Cambridge||02138|US"),
        ("PO Box 12345, Austin TX 78701", "PO Box 12345|Austin|TX|78701|US"),
        ("3 York Road, Ludlow SY8 1AA", "3 York Road|Ludlow||SY8 1AA|GB"),
        ("3 oxford st st albans al11aa", "3 oxford st|st albans||al11aa|GB"),
        ("3 Elm Rd\nOtley\nWest Yorkshire\nEngland", "3 Elm Rd|Otley|West Yorkshire||GB"),
        ("3 Elm Rd, Headingley, Leeds", "3 Elm Rd\nHeadingley|Leeds|||GB"),
        ("3 Elm Rd, Lenham, Kent", "3 Elm Rd|Lenham|Kent||GB"),
        ("3 Elm Rd, London SW1", "3 Elm Rd|London||SW1|GB"),
        ("Lindenstraße 5 50674 Köln", "Lindenstraße 5|Köln||50674|DE"),
        ("Am Bach 2, 83486 Ramsau, DE", "Am Bach 2|Ramsau||83486|DE"),
        ("4 rue de Lille, 69003 Lyon Cedex 03", "4 rue de Lille|Lyon Cedex 03||69003|FR"),
        ("Via Roma 10, 20121 Milano MI, Italia", "Via Roma 10|Milano|MI|20121|IT"),
        ("Kade 1, 1135 AB Edam", "Kade 1|Edam||1135 AB|NL"),
        ("30 Bear St, Banff AB T1L 1A1", "30 Bear St|Banff|AB|T1L 1A1|CA"),
        ("30 King St, Toronto, CA", "30 King St|Toronto|||CA"),
        ("2/14 Hay St, Perth WA 6000", "2/14 Hay St|Perth|WA|6000|AU"),
        ("5 Main Street, Dublin 4, Ireland", "5 Main Street|Dublin 4|||IE"),
        ("江苏省苏州市姑苏区人民路8号 215000", "姑苏区人民路8号|苏州市|江苏省|215000|CN"),
        ("上海市北京西路20号", "北京西路20号|上海市|||CN"),
        ("浙江省安吉县递铺镇1号", "递铺镇1号|安吉县|浙江省||CN"),
        ("3 Elm Rd, Islington, London", "3 Elm Rd\nIslington|London|||GB"),
        ("1 Bay Road, Central, Hong Kong", "1 Bay Road|Central|||HK"),
        ("Ludlow, UK", "|Ludlow|||GB"),
        ("Tbilisi, Georgia", "|Tbilisi|||GE"),
        ("Athens, Georgia", "|Athens|Georgia||US"),
    ],
)
def test_an_address_is_split_and_its_words_are_kept(text, split):
    found = locate(text, {"GB"})
    assert "|".join(getattr(found, part) or "" for part in PARTS) == split
    assert found.address == text.replace("\n", ", ")


@pytest.mark.parametrize(
    ("text", "recipient"),
    [
        (
            "Ida Moss\nMoss Ltd\n3 Elm Rd\nYork YO1 7HH\nTel: 01904 555010\nida@example.com",
            ("Ida Moss", "Moss Ltd", "01904 555010", "ida@example.com"),
        ),
        ("Rose Cottage, 3 Elm Rd, York", (None, None, None, None)),
        ("王芳 13900139000 苏州市人民路8号", ("王芳", None, "13900139000", None)),
    ],
)
def test_a_plain_recipient_is_set_apart(text, recipient):
    found = locate(text, {"GB"})
    assert (found.name, found.company, found.phone, found.email) == recipient
    assert not any(part in found.address for part in recipient if part)


@pytest.mark.parametrize(
    "text",
    [
        "9 Elm St, Stowe, VT 90210",
        "9 Elm St, Seattle, Washington 20001",
        "9 Elm St, Denver 05672",
        "9 Elm St, Berlin 60601",
        "9 Elm St, Paris 60601",
        "9 King St, Toronto, ON, USA",
        "Am Bach 2, Ramsau, DE SY8 1AA",
        "3 Elm Rd, Eccup, Norfolk",
        "3 Elm Rd, Paris LS1 4AB",
        "广东省苏州市人民路8号",
        "Leeds, France",
        "York, Leeds",
        "3 Elm Rd, Leeds, York",
        "Sam Reed, New York",
        "Outside Leeds, UK",
        "not 3 Elm Rd, Leeds",
        "3 London Road",
        "4 rue de Paris",
        "南京东路100号",
        "Ludlow",
        "Texas",
        "",
        "Leeds, " * 200,
    ],
    ids=lambda text: text[:40],
)
def test_parts_that_disagree_or_do_not_decide_are_asked(text):
    assert isinstance(locate(text, {"GB", "US"}), Unclear)


@pytest.mark.parametrize(
    ("name", "countries"),
    [
        ("Hull", "CA GB ? GB"),
        ("Newcastle", "AU GB ? GB"),
        ("Perth", "AU ? AU ?"),
        ("Boston", "US ? US US"),
        ("Cambridge", "GB GB US ?"),
        ("Manchester", "GB GB ? GB"),
        ("Springfield", "US ? ? ?"),
        ("Naples", "IT IT ? ?"),
        ("Paris", "FR FR FR FR"),
        ("Lima", "PE PE PE PE"),
        ("上海", "CN CN CN CN"),
        ("Time", "NO ? ? ?"),
    ],
)
def test_a_bare_name_goes_through_only_where_the_shops_clerk_would_not_hesitate(name, countries):
    found = [locate(name, home) for home in ((), {"GB"}, {"US"}, {"GB", "US"})]
    assert " ".join(getattr(each, "country", "?") for each in found) == countries


def test_any_jumble_of_address_words_gives_a_destination_or_a_question():
    words = (
        "9 5th Elm St rue , , \n - . Leeds New York CA VT UK 05672 LS1 4AB 上海 市 路 not \0 a@b.co"
    )
    choose = random.Random(1)
    for _ in range(500):
        text, answer = (
            " ".join(choose.choices(words.split(" "), k=choose.randint(1, 8))) for _ in "ab"
        )
        found = locate(text, {"GB"})
        if isinstance(found, Unclear):
            found = with_answer(found, answer, {"GB"})
        if isinstance(found, Destination):
            assert found.town and found.address and "\0" not in found.address, (text, answer)
            assert "not" not in found.address.split(), (text, answer)


@pytest.mark.parametrize(
    ("text", "position"),
    [
        ("Gillingham, Dorset", (51.0, -2.3)),
        ("3 Elm Rd, Gillingham, Kent", (51.4, 0.5)),
        ("Richmond, North Yorkshire", (54.4, -1.7)),
        ("Newport, Isle of Wight", (50.7, -1.3)),
        ("St Ives, Cambs", (52.3, -0.1)),
        ("Truro, Cornwall", (50.3, -5.1)),
        ("Barrow-in-Furness, Cumbria", (54.1, -3.2)),
        # As the post had them before the borders moved.
        ("Bromley, Kent", (51.4, 0.0)),
        ("Liverpool, Lancashire", (53.4, -3.0)),
        ("Birmingham, Warwickshire", (52.5, -1.9)),
    ],
)
def test_a_british_county_says_which_town_is_meant(text, position):
    found = locate(text, {"GB"})
    assert (found.latitude, found.longitude) == pytest.approx(position, abs=0.1)


@pytest.mark.parametrize("text", ["3 Elm Rd, Sheffield, Devon", "Bath, Norfolk", "York, Sussex"])
def test_a_town_that_is_far_from_its_county_is_asked_about(text):
    assert isinstance(locate(text, {"GB"}), Unclear)
