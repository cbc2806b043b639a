import pytest

from reach_fulfillment.addresses import locate
from reach_fulfillment.orders import Address
from reach_fulfillment.tickets import Ticket

ANN = {"name": "Ann Lee", "phone": "0113 496 0000", "town": "Leeds", "country": "GB"}


@pytest.mark.parametrize(
    ("written", "name", "phone", "street"),
    [
        ("3 Elm Rd, York", "Ann Lee", ANN["phone"], "3 Elm Rd"),
        ("Bob Ray, 3 Elm Rd, York", "Bob Ray", ANN["phone"], "3 Elm Rd"),
        ("Attn: Bob, 3 Elm Rd, York, tel 01904 555010", "Bob", "01904 555010", "3 Elm Rd"),
        ("Rose Cottage, 3 Elm Rd, York", "Ann Lee", ANN["phone"], "Rose Cottage\n3 Elm Rd"),
        ("王芳 苏州市人民路8号", "王芳", ANN["phone"], "人民路8号"),
    ],
)
def test_a_recipient_written_in_a_new_address_replaces_the_old_one(written, name, phone, street):
    ticket = Ticket(task="t")
    ticket.amend({"destination": written}, ANN, None)
    found = locate(Address(**ticket.amended["destination"]), {"GB"})
    assert (found.name, found.phone, found.street) == (name, phone, street)
