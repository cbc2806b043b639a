import io
import json
import random
import time

import pytest
import xlsxwriter

from reach_agents import ReachError
from reach_agents.formats import InputFile
from reach_coordinator.intake.records import read_batch, stable_keys
from tests.support.mocks.letters import ORDER, letter, report

SEPARATOR = b"From nora@example.org Sat Jan  2 10:00:00 2027\n"
HEAD = b"From: nora@example.org\nSubject: Order\nMessage-ID: <one@example.org>\n"


def batch(mail, name="order.eml"):
    return read_batch(InputFile(name, bytes(mail)))


def data(mail, name="order.eml"):
    [record] = batch(mail, name).records
    return record.data


def unread(mail):
    return " | ".join(data(mail)["mail"].get("unread", []))


def with_sheet(rows, name="order.csv"):
    content = rows if isinstance(rows, bytes) else rows.encode()
    return letter(text="Order attached.", files=[(name, "application/octet-stream", content)])


def workbook(cells, tab=None):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet(tab)
        for place, row in cells.items():
            sheet.write_row(place, row)
    return file.getvalue()


@pytest.mark.parametrize("name", ["order.eml", "ORDER.EML", "<stdin>", "order.txt"])
def test_a_mail_is_one_order_with_its_envelope(name):
    mail = letter(
        From="王芳 <Wang@Example.org>",
        Subject="订单 für Zoë",
        Date="Sat, 02 Jan 2027 10:00:00 +0800",
        In_Reply_To="<b@x.org>",
        References="<a@x.org> <b@x.org>",
        Reply_To="other@example.net",
    )
    [record] = batch(mail, name).records
    assert stable_keys([record], "a-batch") == ["mail:one@example.org"]
    assert record.data == {
        "text": f"Subject: 订单 für Zoë\n\n{ORDER}",
        "mail": {
            "id": "one@example.org",
            "sender": "wang@example.org",
            "name": "王芳",
            "sent_at": "2027-01-02T10:00:00+08:00",
            "replies_to": ["a@x.org", "b@x.org"],
        },
    }


def test_lines_of_text_and_json_are_not_mail():
    assert len(batch(b"Urgent: 2 kettles to London\nFrom: 3 mugs to York", "a.txt").records) == 2
    assert data(b'{"text":"From: me"}', "a.txt") == {"text": "From: me"}


@pytest.mark.parametrize("content", [b"", b"2 kettles to London\n3 mugs to York"])
def test_a_file_with_no_headers_is_refused(content):
    with pytest.raises(ReachError, match="has no mail headers"):
        batch(content)


@pytest.mark.parametrize("name", ["a.mbox", "A.MBX", "Inbox"])
def test_an_mbox_is_its_messages_and_says_which_start_no_order(name):
    text = f"{ORDER}\n\nFrom Monday we are at York\n>From Nora"
    mails = [letter(text=text), letter("two@x.org"), letter("two@x.org"), report("<a@x.org>")]
    mails += [letter("two@x.org", "Please send 9 kettles to York")]
    found = batch(b"".join(SEPARATOR + bytes(mail) + b"\n" for mail in mails), name)
    assert [each.key for each in found.records] == ["mail:one@example.org", "mail:two@x.org"]
    assert found.records[0].data["text"].endswith("\nFrom Monday we are at York\nFrom Nora")
    bounce, twin = found.notes
    assert "message 4: bounce from" in bounce and "message 5: it differs" in twin


def test_a_mail_with_no_id_has_one_key_on_every_road():
    raw = bytes(letter(None))
    roads = [raw, raw.replace(b"\r\n", b"\n"), SEPARATOR + b"Received: by x\n" + raw + b"\n"]
    [key] = {batch(each).records[0].key for each in roads}
    assert batch(letter(None, "Please send 3 kettles to London")).records[0].key != key


@pytest.mark.parametrize(
    ("parameters", "body", "text"),
    [
        ("charset=gb2312", "寄给朱镕".encode("gbk"), "寄给朱镕"),
        ("charset=iso-8859-1", "Zoë’s €5".encode("cp1252"), "Zoë’s €5"),
        ("charset=x-unknown", "Zoë".encode(), "Zoë"),
        ("", "Zoë".encode(), "Zoë"),
        (
            "format=flowed",
            b"2 \nkettles \n> old \n> words\n-- \nN",
            "2 kettles \n> old words\n-- \nN",
        ),
        ("format=flowed; delsp=yes", b"1 \n2 kettles", "12 kettles"),
    ],
)
def test_text_is_decoded_as_its_sender_meant(parameters, body, text):
    found = data(HEAD + f"Content-Type: text/plain; {parameters}\n\n".encode() + body)
    assert (found["text"], found["mail"].get("unread")) == (f"Subject: Order\n\n{text}", None)


@pytest.mark.parametrize(("plain", "read"), [(ORDER, ORDER), (" ", "<p>Hello</p>")])
def test_one_alternative_is_read_and_an_attachment_in_another_is_seen(plain, read):
    mail = letter(text=plain)
    mail.add_alternative("<p>Hello</p>", "html")
    mail.get_payload(1).add_attachment(b"%PDF", "application", "pdf", filename="po.pdf")
    assert data(mail)["text"] == f"Subject: Order\n\n{read}"
    assert "po.pdf" in unread(mail)


def test_a_forwarded_mail_is_read_and_is_a_question():
    mail = letter("cover@example.com", "See below")
    mail.add_attachment(letter())
    found = data(mail)
    assert found["text"].endswith(ORDER) and found["mail"]["replies_to"] == ["one@example.org"]
    assert "forwards a mail from Nora" in unread(mail)


def test_logos_signatures_and_cards_are_harmless_but_a_picture_is_not():
    files = [("smime.p7s", "application/pkcs7-signature", b"0"), ("n.vcf", "text/vcard", b"B")]
    mail = letter(files=files)
    mail.get_payload(0).add_related(bytes(900), "image", "png", cid="<logo>")
    assert not unread(mail)
    mail.get_payload(0).add_related(bytes(90_000), "image", "png", cid="<x>", filename="big.png")
    mail.add_attachment(bytes(900), "image", "png", filename="list.png", cid="<y>")
    mail.add_attachment("3 mugs", filename="more.txt")
    assert all(name in unread(mail) for name in ("big.png", "list.png", "more.txt"))


EXCHANGE = {
    "Auto_Submitted": "auto-generated",
    "X_Auto_Response_Suppress": "All",
    "In_Reply_To": "<a@x.org>",
}


@pytest.mark.parametrize(
    ("mail", "kind"),
    [
        (letter(Auto_Submitted="Auto-Replied (vacation)"), "auto-reply"),
        (letter(Precedence="auto_reply"), "auto-reply"),
        (letter(Subject="Automatic reply: Order"), "auto-reply"),
        (letter(**EXCHANGE), "auto-reply"),
        (letter(Return_Path="<>"), "automatic mail"),
        (letter(Precedence="bulk"), "automatic mail"),
        (letter(Precedence="bulk", List_Unsubscribe="<mailto:a@x.org>"), "newsletter"),
        (letter(X_Failed_Recipients="a@x.org"), "bounce"),
        (letter("reach-shop.1f@example.com"), "our own mail"),
        (report("<a@x.org>"), "bounce"),
        (report("<a@x.org>", "delayed"), "report"),
        (HEAD + b"Content-Type: multipart/report; report-type=disposition-notification", "report"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_programs_mail_is_reported_and_starts_no_order(mail, kind):
    records, [note] = batch(mail)
    assert not records and f": {kind} from" in note


@pytest.mark.parametrize(
    ("headers", "said"),
    [
        ({"Auto_Submitted": "auto-generated"}, "a program sent it"),
        ({"Auto_Submitted": "auto-generated", "Precedence": "bulk"}, "a program sent it"),
        (EXCHANGE | {"Subject": "FW: Order"}, "a program sent it"),
        ({"Precedence": "list"}, "mailing list"),
        ({"X_Spam_Flag": "YES"}, "spam"),
    ],
)
def test_a_mail_that_may_be_an_order_reaches_a_person(headers, said):
    assert said in unread(letter(**headers))


@pytest.mark.parametrize(
    "headers",
    [{"From": "a@x.org, b@x.org"}, {"From": "nora"}, {"Authentication_Results": "x; dmarc=fail"}],
)
def test_a_doubtful_sender_is_no_address_for_tracking(headers):
    assert "sender" not in data(letter(**headers))["mail"]


@pytest.mark.parametrize("name", ["order.csv", "ORDER.XLSX"])
def test_a_sheet_gives_lines_and_an_address_under_the_mails_key(name):
    rows = {"A1": ["Order", "SKU", "Qty", "City", "Total"], "A2": ["#1001", "KETTLE", 2, "York", 9]}
    text = "\n".join(",".join(map(str, row)) for row in rows.values())
    [record] = batch(with_sheet(text if name.endswith("csv") else workbook(rows), name)).records
    assert record.key == "mail:one@example.org" and "sale" not in record.data
    assert record.data["lines"] == [{"sku": "KETTLE", "quantity": 2}]
    assert record.data["destination"]["town"] == "York"
    assert record.data["text"].endswith("Order attached.") and "unread" not in record.data["mail"]


def test_a_sheet_needs_no_order_number_and_its_names_join_the_text():
    found = data(with_sheet("Product,Qty\nKettle,2\nBlue mug,3"))
    assert found["text"] == "Subject: Order\n\n3 x Blue mug\n2 x Kettle\n\nOrder attached."
    assert found.keys() == {"text", "mail"} and "unread" not in found["mail"]


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ("order,sku,qty\n1,A,1\n2,B,1", "holds 2 orders"),
        ("order,sku,qty,status\n#1001,A,1,cancelled", "nothing to ship"),
        ("sku,qty,status\nA,1,on hold", "hold"),
        (
            "Name,Lineitem quantity,Lineitem sku,Shipping City\n#1001,1,A,York",
            "export from shopify",
        ),
        ("sku,qty\nA,1\nB,-1", "negative quantity"),
        ("sku,qty\nA,two", "line 2"),
        ("sku,qty,test\nA,1,yes", "a test"),
        ("sku,qty,notes\nA,1,wait for payment", "wait for payment"),
        ("sku,qty,remarks\nA,1,only if blue", "only if blue"),
        ("Quote only\nsku,qty\nA,1", "Quote only"),
        ("sku,qty\nA,1000000000\nA,1000000000", "quantity"),
        ("sku,qty", "no rows"),
        ("a,b\n1,2", "no column for"),
        ("", "is empty"),
        (b"PK\x03\x04 cut short", "cannot open"),
    ],
)
def test_a_doubtful_sheet_is_a_question_with_no_power_over_other_orders(rows, said):
    [record] = batch(with_sheet(rows)).records
    assert (record.key, record.test) == ("mail:one@example.org", False)
    assert "sale" not in record.data and said in " ".join(record.data["mail"]["unread"])


def test_a_small_workbook_that_would_fill_the_memory_is_a_question():
    sparse = workbook({"A1": ["sku", "qty"], "CA1048576": ["A", 1]})
    assert "too large once unpacked" in unread(with_sheet(sparse, "order.xlsx"))


def test_no_damage_to_a_mail_raises_or_gives_data_that_cannot_be_stored():
    mail = with_sheet("sku,qty\nA,1")
    mail["Date"] = "Sat, 02 Jan 2027 10:00:00 +0800"
    mail.add_attachment(letter())
    noise = [b"=?utf-7?q?+2AA-?=", b"\xff", b"\0", b"\n", b"\n ", b"*0*=x''%ff", b"9" * 30]
    noise += [bytes([each]) for each in b'<>()"@,;:[=*\\']
    chance, sound = random.Random(1), bytes(mail)
    for _ in range(300):
        raw = sound
        for _ in range(chance.randint(1, 12)):
            at = chance.randrange(60, len(raw))
            raw = raw[:at] + chance.choice(noise) + raw[at + chance.randint(0, 3) :]
        json.dumps(data(raw), ensure_ascii=False).encode()


def nested(levels):
    opening = "Content-Type: multipart/mixed; boundary=b{0}x\n\n--b{0}x\n"
    return "".join(map(opening.format, range(levels))).encode()


@pytest.mark.parametrize(
    ("rest", "said"),
    [
        (lambda: nested(50_000), "levels"),
        (lambda: nested(1) + b"\nx\n--b0x\n" * 500_000, "100 parts"),
        (lambda: b"\n" + b"x" * 11 * 2**20, "over 10 MiB"),
        (lambda: b"\n" + b"kettle " * 50_000, "first 100,000 characters"),
        (lambda: nested(1) + b"\nPlease send 2", "cut short"),
        (lambda: b"Content-Type: text/plain; charset=utf-8\n\n\xff\0", "could not be decoded"),
        (
            lambda: b"Date: " + b"(" * 500_000 + b"\nContent-Type: " + b"(" * 900 + b"\n\n\0",
            "decod",
        ),
    ],
)
def test_a_mail_past_a_limit_or_damaged_is_quickly_a_question(rest, said):
    raw, start = HEAD + rest(), time.process_time()
    assert said in unread(raw)
    assert time.process_time() - start < 2
