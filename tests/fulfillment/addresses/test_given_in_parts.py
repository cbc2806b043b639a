import pytest
from i18naddress import load_validation_data

from reach_fulfillment.addresses import Unclear, locate
from reach_fulfillment.addresses.countries import countries
from reach_fulfillment.orders import Address, Destination


def parts(town, region, postcode, country, street="8 Elm Road"):
    return Address(street=street, town=town, region=region, postcode=postcode, country=country)


def test_every_part_is_kept_as_given():
    given = Address(
        name="Ida Moss",
        company="Moss & Co",
        street="Unit 2\n40 River st",
        town="stowe",
        region="Vermont",
        postcode="05672-1234",
        country="United States",
        phone="802 555 0142",
        email="ida@example.com",
    )
    line = "Unit 2, 40 River st, stowe, Vermont, 05672-1234, United States"
    found = locate(given, {"CA"})
    assert isinstance(found, Destination)
    kept = found.model_dump(exclude={"latitude", "longitude"})
    assert kept == dict(given) | {"address": line, "country": "US"}


@pytest.mark.parametrize(
    ("given", "country"),
    [
        (parts("hebden bridge", "west yorks", "hx78ad", "gb"), "GB"),
        (parts("Ludlow", "ENG", "SY8 1AA", "United Kingdom"), "GB"),
        (parts("Ludlow", "Salop", "SY8", "England"), "GB"),
        (parts("St Helier", None, "JE2 3NN", "GB"), "GB"),
        (parts("Hoboken", "NJ", "7030", "US"), "US"),
        (parts("Hoboken", "NJ", "70301234", "USA"), "US"),
        (parts("Denver", "CO", "03301", "US"), "US"),
        (parts("Ponce", "PR", "716", "US"), "US"),
        (parts("Ponce", None, "00716", "Puerto Rico"), "PR"),
        (parts("APO", "AE", "09012", "US"), "US"),
        (parts("Banff", "AB", "t1l-1a1", "Canada"), "CA"),
        (parts("Edam", None, "1135ab", "Nederland"), "NL"),
        (parts("Zug", None, "CH-6300", "Schweiz"), "CH"),
        (parts("Riga", None, "1050", "LV"), "LV"),
        (parts("Sopot", None, "81701", "Polska"), "PL"),
        (parts("Kenmare", "Kerry", "n/a", "Ireland"), "IE"),
        (parts("Dubai", None, "00000", "AE"), "AE"),
        (parts("Kowloon", None, None, "Hong Kong"), "HK"),
        (parts(None, None, "238824", "SG"), "SG"),
        (parts("安吉县", "浙江省", "３１３３００", "中国"), "CN"),
        (parts("Ludlow", None, "SY8 1AA", "GB", street=None), "GB"),
        (parts("Ludlow", None, "SY8 1AA", None), "GB"),
        (parts("Stowe", "VT", None, ""), "US"),
        (parts("Cambridge", None, "02138", None), "US"),
        (parts("Sheffield", None, None, None), "GB"),
    ],
)
def test_a_sloppy_but_deliverable_address_needs_no_question(given, country):
    found = locate(given)
    assert (found.country, found.postcode, found.region) == (country, given.postcode, given.region)


@pytest.mark.parametrize(
    ("given", "latitude"),
    [
        (parts("Portland", "Maine", "04101", "US"), 44),
        (parts("Portland", None, "97201", "US"), 46),
        (parts("Denver", "CO", "03301", "US"), 40),
        (parts("London", "ON", "N6A 1A1", "CA"), 43),
        (parts("Perth", "Tasmania", "7300", "AU"), -42),
        (parts("Portland", "TN", "37148", "US"), 37),
        (parts("Hoboken", None, "31542", "US"), 31),
        (parts("Newport", "Shropshire", "TF10 7AA", "GB"), 53),
        (parts("Newport", "Shropshire", None, "GB"), 53),
        (parts("Newport", "England", None, "GB"), None),
        (parts("Paris", "ON", "N3L 1A1", "CA"), 43),
    ],
)
def test_coordinates_are_never_a_namesakes(given, latitude):
    found = locate(given)
    assert (found.latitude and round(found.latitude)) == latitude


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        (parts("Ludlow", None, "SY8 1AA", "US"), "not a postcode of United States"),
        (parts("Ludlow", None, "01056", "GB"), "not a postcode of United Kingdom"),
        (parts("Ludlow", None, None, "Narnia"), "not a country"),
        (parts("Burlington", None, None, None), "more than one"),
        (parts("York", "Nebraksa", None, None), "not a known region"),
        (parts("Ramsau", None, "83486", None), "which country"),
        (parts(None, "VT", "05672", "US"), "no town"),
    ],
)
def test_what_is_missing_or_impossible_is_asked(given, reason):
    found = locate(given)
    assert isinstance(found, Unclear)
    assert reason in found.reason


def test_an_address_in_one_field_is_split_and_keeps_its_own_fields():
    found = locate(Address(name="Ida Moss", address="Bo Tan, 3 Bay Rd, Tofino", country="CA"))
    assert (found.name, found.street) == ("Ida Moss", "Bo Tan\n3 Bay Rd")
    assert (found.town, found.region, found.country) == ("Tofino", None, "CA")


@pytest.mark.slow
def test_every_countrys_own_postcodes_go_through_however_they_are_typed():
    for country in countries():
        for postcode in load_validation_data(country)[country].get("zipex", "").split(","):
            for typed in (postcode, postcode.lower().replace(" ", "").replace("-", "")):
                found = locate(parts("Nowhereville", None, typed, country))
                assert isinstance(found, Destination), (country, typed)
