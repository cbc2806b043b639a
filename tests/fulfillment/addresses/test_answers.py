from unittest.mock import patch

import pytest

from reach_fulfillment.agents.interview import Interview
from reach_fulfillment.orders import Address
from reach_fulfillment.parsing import Catalog

IDA = {"name": "Ida Moss", "phone": "555 0142", "email": "ida@example.com"}


class Unanswered(Exception):
    pass


async def interview(given, *answers, home=("GB", "US")):
    """The destination and the questions, with a person who gives these answers and no more."""
    questions, left = [], list(answers)

    async def person(ctx, question, refused=None, **context):
        questions.append(question if refused is None else f'"{refused}" {question}')
        if not left:
            raise Unanswered(question)
        return left.pop(0)

    with patch("reach_fulfillment.agents.interview.ask", person):
        found = await Interview(None, "", Catalog([]), home=home).destination(given, [])
    assert not left
    return found, questions


@pytest.mark.parametrize(
    ("given", "answers", "address", "town", "country"),
    [
        (None, ["York"], "York", "York", "GB"),
        ("Perth", ["1"], "Perth", "Perth", "GB"),
        ("Perth", ["Australia"], "Perth, Australia", "Perth", "AU"),
        ("Perth", ["Leeds"], "Leeds", "Leeds", "GB"),
        ("Clun", ["UK"], "Clun, UK", "Clun", "GB"),
        ("our usual place", ["York"], "York", "York", "GB"),
        ("3 Elm Rd", ["York"], "3 Elm Rd, York", "York", "GB"),
        ("3 Elm Rd", ["Heworth, York", "ok"], "3 Elm Rd, Heworth, York", "York", "GB"),
        ("3 Elm Rd", ["Clun", "Clun, UK"], "3 Elm Rd, Clun, UK", "Clun", "GB"),
        ("3 Elm Rd", ["Woodstock", "VT"], "3 Elm Rd, Woodstock, VT", "Woodstock", "US"),
        ("3 Elm Rd, Clun", ["SY8 1AA"], "3 Elm Rd, Clun, SY8 1AA", "Clun", "GB"),
        ("3 Elm Rd, Moclips", ["Washington"], "3 Elm Rd, Moclips, Washington", "Moclips", "US"),
        ("3 Elm Rd, Eccup", ["Leeds", "ok"], "3 Elm Rd, Eccup, Leeds", "Leeds", "GB"),
        ("9 Elm St, Stowe, VT 90210", ["OK"], "9 Elm St, Stowe, VT 90210", "Stowe", "US"),
        ("9 Elm St, Stowe, VT 90210", ["05672"], "9 Elm St, Stowe, VT, 05672", "Stowe", "US"),
        ("9 Elm St, Stowe", ["1 Bay Rd\0, Hull"], "1 Bay Rd, Hull", "Hull", "GB"),
    ],
)
async def test_an_answer_completes_or_corrects_the_address(given, answers, address, town, country):
    found, _ = await interview(given, *answers)
    assert (found.address, found.town, found.country) == (address, town, country)


@pytest.mark.parametrize("home", [(), ("CA",), ("GB", "US")])
@pytest.mark.parametrize(
    "given", ["9 Elm St, Stowe, VT 90210", "9 Elm St, Stowe", "9 Elm St, Stowe VT 0567x"]
)
async def test_naming_a_town_nearby_never_moves_the_address(given, home):
    with pytest.raises(Unanswered, match="a town that the customer did not"):
        await interview(given, "Burlington", home=home)


@pytest.mark.parametrize("home", [(), ("GB",)])
@pytest.mark.parametrize("given", [None, "3 Elm Rd", "3 Elm Rd, Clun"])
async def test_an_answer_that_is_not_wholly_a_place_is_asked_again(given, home):
    idle = ["same as last time", "Same", "to be confirmed", "not Leeds", "Not Leeds, UK", "dunno"]
    idle += ["Leeds or York", "Leeds?", "as before, Leeds", "不是上海", "7"]
    found, questions = await interview(given, *idle, "1 Bay Rd, York, UK", home=home)
    assert found.address == "1 Bay Rd, York, UK"
    assert [each.split('"')[1] for each in questions[1:]] == idle


@pytest.mark.parametrize(
    ("answer", "country"), [("ok", "US"), ("UK", "GB"), ("1 Bay Rd, York", "GB")]
)
async def test_the_question_shows_the_address_and_the_recipient_is_kept(answer, country):
    given = Address(street="3 Elm Rd", town="Clun", postcode="SY8 1AA", country="US", **IDA)
    found, [question] = await interview(given, answer)
    assert "3 Elm Rd, Clun, SY8 1AA, US" in question
    assert (found.country, found.model_dump(include=set(IDA))) == (country, IDA)


@pytest.mark.parametrize("given", [None, "3 Elm Rd"])
@pytest.mark.parametrize(
    "answer",
    [
        "Ask Jo, Leeds",
        "Jo Knows, Leeds LS1 4AB",
        "Ask The Manager, Leeds",
        "Ring Jo after 5, Leeds",
        "Ask Jo, 3 Mill Lane, Leeds",
    ],
)
async def test_words_that_are_no_street_do_not_become_one_unasked(given, answer):
    with pytest.raises(Unanswered):
        await interview(given, answer)


async def test_a_house_with_only_a_name_takes_one_click():
    found, questions = await interview(None, "Dunroamin, Leeds", "ok")
    assert (found.street, found.town) == ("Dunroamin", "Leeds")
    assert '"Dunroamin"' in questions[1]
