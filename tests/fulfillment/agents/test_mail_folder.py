"""Orders from a real IMAP server. The tests share a folder, and each uses its own Message-IDs."""

from collections import Counter
from datetime import UTC, datetime

import pytest

from reach_coordinator.testing import eventually
from reach_fulfillment.connections import connect
from tests.support.mocks.imap import ImapServer
from tests.support.mocks.letters import letter, report
from tests.support.mocks.smtp import MailServer
from tests.support.shops import Shop, edit, to_leeds

pytestmark = pytest.mark.slow

OLD = [bytes(letter("old@example.org")), bytes(letter(None, Subject="Old"))]


@pytest.fixture(scope="module")
async def shop(services, tmp_path_factory):
    async with ImapServer() as imap, MailServer() as smtp:
        imap.deliver(*OLD)
        shop = Shop(services, tmp_path_factory.mktemp("shop"))
        shop.imap, shop.smtp = imap, smtp
        shop.env |= imap.env | smtp.env
        connect(shop.folder, "email")
        edit(shop.folder / "reach.toml", {'every = "30s"': 'every = "0.3s"'})
        async with shop:
            await alert(shop, "already in")
            yield shop


async def alert(shop, words):
    async def found():
        return [item for item in await shop.reach.inbox(kind="alert") if words in item.summary]

    [item] = await eventually(found)
    return item


async def order(shop, id):
    [task] = await eventually(lambda: shop.reach.tasks(workflow="order", key=f"mail:{id}"), 60)
    return task


async def keys(shop):
    return Counter(task.key for task in await shop.reach.tasks(workflow="order", limit=500))


async def test_each_mail_is_one_order_though_the_agent_and_the_core_are_killed_mid_poll(shop):
    async def taken():
        query = "SELECT count(*) FROM tasks WHERE key LIKE 'mail:burst%'"
        return (await shop.sql(query))[0][0]

    ids = [f"burst{n}@example.org" for n in range(60)]
    await shop.kill("email")
    # No goods are named, so that the pipeline has little to do.
    shop.imap.deliver(*(bytes(letter(id, "Hello")) for id in [*ids, *ids[:5]]))
    await shop.start_agent("email", wait=False)
    await eventually(taken, every=0.005)
    await shop.kill("core")
    await shop.kill("email")
    assert 0 < await taken() < len(ids)
    with shop.imap.client() as person:
        assert person.search("SEEN") == []
        person.add_flags(person.search(), [b"\\Seen"])
    await shop.start_core()
    await shop.start_agent("email")
    await order(shop, ids[-1])
    assert await keys(shop) == Counter(f"mail:{id}" for id in ids)


async def test_a_renumbered_folder_gives_only_its_new_mail(shop):
    shop.imap.deliver(bytes(letter("erased@example.org", "Hello")))
    erased = await order(shop, "erased@example.org")
    await shop.reach.cancel(erased.id)
    await shop.reach.wait(erased.id, timeout=30, settled=True)
    await shop.reach.forget(erased.id)
    before = await keys(shop)
    shop.imap.rebuild(bytes(letter("during@example.org")))
    shop.imap.deliver(bytes(letter("after@example.org")))
    await order(shop, "after@example.org")
    assert await keys(shop) - before == Counter(
        ["mail:during@example.org", "mail:after@example.org"]
    )


async def test_old_mail_that_is_moved_in_is_a_question(shop):
    shop.imap.deliver(bytes(letter("moved@example.org")), msg_time=datetime(2020, 1, 1, tzinfo=UTC))
    task = await order(shop, "moved@example.org")
    assert task.data["mail"]["unread"] == ["it arrived before the folder was connected"]


async def test_a_huge_or_damaged_mail_does_not_hold_up_the_next(shop):
    await shop.kill("email")
    huge = letter("huge@example.org", files=[("film.mp4", "video/mp4", bytes(9 * 2**20))])
    shop.imap.deliver(bytes(huge), bytes(letter("damaged@example.org")), b"\xff\xfe: \x01\r\n\r\n")
    shop.imap.deliver(bytes(letter("next@example.org")))
    for file in (shop.imap.home / "mail" / ".Orders").glob("[cn]??/*"):
        if b"<damaged@" in file.read_bytes():
            file.chmod(0)
    await shop.start_agent("email")
    await order(shop, "next@example.org")
    assert "over 10 MiB" in str((await order(shop, "huge@example.org")).data["mail"]["unread"])
    await alert(shop, "would not give the mail")


async def test_a_file_and_the_folder_give_one_order_which_a_reused_id_cannot_change(shop):
    mail = letter("both@example.org")
    (shop.folder / "saved.EML").write_bytes(mail.as_bytes().replace(b"\r\n", b"\n"))
    assert "Submitted 1;" in (await shop.command("submit", "--file", "saved.EML")).err
    forged = letter("both@example.org", "Please send 9 kettles to York", From="x@example.net")
    shop.imap.deliver(bytes(mail), bytes(forged))
    assert "x@example.net" in (await alert(shop, "has the Message-ID of order")).summary
    (shop.folder / "forged.eml").write_bytes(bytes(forged))
    again = await shop.command("submit", "--file", "forged.eml", "--key", "batch")
    assert "Submitted 0; 1 had been submitted before." in again.err
    task = await shop.reach.task((await order(shop, "both@example.org")).id)
    assert "order.revised" not in [event.type for event in task.events]


async def test_a_bounce_of_the_tracking_mail_names_its_order_and_an_auto_reply_is_listed(shop):
    destination = {"address": "Leeds", "email": "nora@example.org"}
    shipped = await shop.ship(to_leeds(KETTLE=1) | {"destination": destination}, key="A-7")
    [sent] = await eventually(lambda: shop.smtp.mails)
    assert (await order(shop, sent["Message-ID"].strip("<>"))).id == shipped.id
    before = await keys(shop)
    away = letter("away@example.org", Auto_Submitted="auto-replied")
    shop.imap.deliver(bytes(sent), bytes(away), report(sent["Message-ID"]))
    assert (await alert(shop, "order A-7 was not delivered")).detail["order"] == shipped.id
    aside = {task.data.get("kind"): task for task in await shop.reach.tasks(workflow="mail")}
    for kind in ("auto-reply", "our own mail"):
        assert not await shop.reach.inbox(task_id=aside[kind].id)
    assert await keys(shop) == before


async def test_a_plain_order_ships_to_its_sender_and_one_with_a_pdf_waits(shop):
    sender, pdf = "ann@example.org", ("terms.pdf", "application/pdf", b"%PDF")
    shop.imap.deliver(bytes(letter("plain@example.org", From=sender)))
    shop.imap.deliver(bytes(letter("pdf@example.org", files=[pdf])))
    await shop.dispatch(await shop.reaches(await order(shop, "plain@example.org"), "planned"))
    [sent] = await eventually(lambda: [each for each in shop.smtp.mails if each["To"] == sender])
    assert sent["Subject"] == "Your order is on its way"
    assert "terms.pdf" in (await shop.question(await order(shop, "pdf@example.org"))).summary
