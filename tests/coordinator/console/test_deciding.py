"""Deciding in the console, at a desk and on a phone: a click does what was meant, once."""

import asyncio
import os
import re

import pytest
from playwright.async_api import expect

from reach_contracts.requests.operating import ListInbox
from tests.coordinator.console.test_console import button, desk_item

pytestmark = pytest.mark.slow

WIDTHS = {"desk": 1280, "phone": 390}


@pytest.fixture(params=WIDTHS)
async def look(request, shop, visit):
    """`visit` at each width. No page may scroll sideways, and the desk's tasks are cleared up."""
    width, pages = WIDTHS[request.param], []

    async def open_page(path):
        pages.append(await visit(path, viewport={"width": width, "height": 800}))
        return pages[-1]

    yield open_page
    for page in pages:
        assert await page.evaluate("document.documentElement.scrollWidth") <= width
        if folder := os.environ.get("SCREENSHOTS"):
            await page.screenshot(path=f"{folder}/{request.node.name}.png", full_page=True)
    left = await shop.reach.tasks(workflow="desk", state="new")
    await asyncio.gather(*(shop.reach.cancel(task.id) for task in left))


def card_of(page, item):
    return page.locator(f"#item-{item.id}")


async def point_at(page, target):
    await target.scroll_into_view_if_needed()
    box = await target.bounding_box()
    place = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    await page.mouse.move(*place)
    return place


def answer_dialog(page, *, accept):
    """Its message, once there has been one."""
    message = asyncio.get_running_loop().create_future()

    async def answer(dialog):
        await (dialog.accept() if accept else dialog.dismiss())
        message.set_result(dialog.message)

    page.once("dialog", answer)
    return message


async def decisions(shop, items):
    return [(await shop.reach.item(item.id)).decision for item in items]


async def test_a_double_click_acts_once_however_quick_the_server(shop, look):
    items = [(await desk_item(shop, do="refund"))[1] for _ in range(2)]
    page = await look("/inbox?kind=approval")
    place = await point_at(page, button(card_of(page, items[0]), "Approve"))
    await page.mouse.click(*place)
    await expect(card_of(page, items[0])).to_contain_text("Approved by operator,")
    await page.mouse.click(*place)
    assert await decisions(shop, items) == ["approve", None]

    await page.goto("/agents")
    await point_at(page, button(page, "Pause clerk"))
    for count in (1, 2):
        await page.mouse.down(click_count=count)
        await page.mouse.up(click_count=count)
        await expect(button(page, "Resume clerk")).to_be_visible()
        await expect(page.locator("form[aria-busy]")).to_have_count(0)
    await button(page, "Resume clerk").click()
    await expect(button(page, "Pause clerk")).to_be_visible()


async def test_a_card_that_another_decides_stays_under_the_pointer_with_its_note(shop, look):
    above, item, below = items = [(await desk_item(shop, do="refund"))[1] for _ in range(3)]
    page = await look("/inbox?kind=approval")
    card = card_of(page, item)
    await card.get_by_label("Note").fill("rang the bank")
    place = await point_at(page, approve := button(card, "Approve"))
    box = await approve.bounding_box()
    for each in (above, item):
        await shop.reach.decide(each.id, "reject", note="no receipt")
    await expect(card.locator(".outcome")).to_contain_text(re.compile("Rejected by.*receipt", re.S))
    assert await approve.bounding_box() == pytest.approx(box, abs=1)
    await page.mouse.click(*place)
    await expect(card.get_by_label("Note")).to_have_value("rang the bank")

    await page.route(page.url, lambda refresh: refresh.abort())
    await expect(page.locator("#live")).to_have_text("Reconnecting")
    await shop.reach.decide(below.id, "reject")
    await button(card_of(page, below), "Approve").click()
    await expect(card_of(page, below).get_by_role("alert")).to_contain_text("Already rejected by")
    assert await decisions(shop, items) == ["reject"] * 3


async def test_a_long_memo_hides_no_other_argument_and_a_slow_decision_shows_work(shop, look):
    lines = [{"sku": "KETTLE", "name": "A kettle " * 9, "from": "Manchester", "quantity": 4071}]
    args = {"memo": "Invoice. " * 2000, "lines": lines, "payee": "Acme Ltd", "amount": 9100}
    task, item = await desk_item(shop, do="pay", args=args)
    page = await look("/inbox?kind=approval")
    await expect(button(page, "Approve")).to_have_count(0)
    for whole in (False, True):
        if whole:
            await page.get_by_role("link", name="Read the whole call").click()
            await expect(page.locator(".long")).to_have_text(args["memo"])
        for text in ("Acme Ltd", "9100", "4071"):
            await expect(page.get_by_text(text, exact=True)).to_be_in_viewport(ratio=1)

    asked = answer_dialog(page, accept=False)
    await button(page, "Approve").click()
    assert re.fullmatch(r"Approve\? pay runs .* This cannot be undone\.", await asked)
    assert await decisions(shop, [item]) == [None]

    answer_dialog(page, accept=True)
    held = asyncio.Queue()
    await page.route(page.url, lambda r: held.put(r) if r.request.post_data else r.continue_())
    await button(page, "Approve").click()
    await expect(card_of(page, item).locator("form")).to_have_attribute("aria-busy", "true")
    await (await held.get()).continue_()
    await shop.reaches(task, "done")


async def test_a_poor_answer_stays_on_its_card_and_cancelling_is_confirmed(shop, look, request):
    task = await shop.run("order", {"text": "2 mugs to Leeds"}, key=request.node.callspec.id)
    page = await look(f"/tasks/{task.id}")
    card = page.locator("article.item")
    await expect(card.locator("h2")).not_to_contain_text("Answer")
    await card.get_by_role("textbox", name="Answer").fill("asdf")
    await page.keyboard.press("Enter")
    await expect(card.locator(".complaint")).to_have_text('"asdf" did not answer it.')
    await expect(card.get_by_role("textbox", name="Answer")).to_have_value("asdf")
    await expect(card.get_by_label("Earlier decisions")).to_contain_text("asdf")
    await expect(page.locator("#toast")).to_be_empty()

    for accept in (False, True):
        assert len(await shop.reach.inbox(task_id=task.id)) == 1
        asked = answer_dialog(page, accept=accept)
        await button(card, "Cancel the order").click()
        assert await asked == f"Cancel the order? For order {task.key}. This cannot be undone."
    await shop.reaches(task, "failed")
    await page.goto("/inbox/decided?kind=question")
    await expect(page.locator(".answer").nth(0)).to_have_text("Cancel the order")
    await expect(page.locator(".answer").nth(1)).to_have_text("asdf")


async def test_a_group_decides_the_selected_and_none_that_came_later(shop, look, request):
    file = f"{request.node.callspec.id}.txt"
    made = await asyncio.gather(*(desk_item(shop, do="open", file=file) for _ in range(5)))
    spared, taken, *others = [item for _, item in made]
    page = await look("/inbox?kind=dead_step")
    group = page.locator(".group")
    await card_of(page, spared).locator("summary").click()
    await expect(card_of(page, spared).locator("pre")).to_contain_text("Traceback")
    await group.get_by_label("Select all").check()
    await card_of(page, spared).get_by_role("checkbox").uncheck()
    _, late = await desk_item(shop, do="open", file=file)
    await shop.reach.decide(taken.id, "resolve")
    await expect(group).to_contain_text("4 of 5 waiting")
    await expect(card_of(page, late)).to_be_visible()

    shop.write({file: "hello"})
    asked = answer_dialog(page, accept=True)
    await button(group, "Retry selected").click()
    assert (await asked).startswith("Retry: 3 selected?")
    await expect(group).to_contain_text("1 of 5 waiting")
    assert await decisions(shop, [spared, late, *others]) == [None, None, *["retry"] * 3]


async def test_a_failed_undo_is_retried(shop, look):
    (shop.folder / "unbook.txt").unlink(missing_ok=True)
    task, _ = await desk_item(shop, do="book")
    page = await look(f"/tasks/{task.id}")
    await shop.reach.cancel(task.id)
    card = page.locator("article", has_text="the booking office is closed")
    await expect(card.locator(".decisions button")).to_have_text(["Retry", "It is undone"])
    await expect(page.locator("article").first).to_contain_text("No longer needed")
    shop.write({"unbook.txt": "open"})
    await button(card, "Retry").click()
    await expect(card).to_contain_text("Retried by operator")
    assert not (await shop.reach.wait(task.id, timeout=60, settled=True)).waiting_for


async def test_a_runaway_is_skipped_and_the_stalled_task_moved(shop, look):
    task, item = await desk_item(shop, do="loop")
    page = await look(f"/tasks/{task.id}")
    asked = answer_dialog(page, accept=True)
    await button(card_of(page, item), "Skip").click()
    assert "clerk never handles memo.sent for desk" in await asked
    await expect(page.get_by_label("Earlier decisions")).to_contain_text("Skipped by operator")
    answer_dialog(page, accept=True)
    await button(page, "Move to done").click()
    await shop.reaches(task, "done")


async def test_a_conflict_ignores_no_typed_result(shop, look):
    shop.write({"notice.txt": "We are investigating"})
    task, question = await desk_item(shop, do="notify")
    shop.write({"notice.txt": "All is well"})
    await shop.reach.decide(question.id, "resolve", True)
    await shop.reach.wait(task.id, timeout=60, settled=True)
    page = await look("/inbox?kind=conflict")
    await page.get_by_text("Give the handler another result").click()
    await page.get_by_label("The result").fill('"mine"')
    answer_dialog(page, accept=True)
    await button(page, "Send as well").click()
    await expect(page.get_by_role("alert")).to_contain_text("would ignore the result")
    await button(page, "Keep earlier").click()
    assert (await shop.reaches(task, "done")).data["posted"] == "mine"


async def test_decided_items_come_last_closed_first_with_none_missed(shop):
    items = [(await desk_item(shop, do="refund"))[1] for _ in range(3)]
    for at in (1, 2, 0):
        await shop.reach.decide(items[at].id, "reject")
    after = None
    for at in (0, 2, 1):
        [item] = await shop.reach.send(ListInbox(latest=True, limit=1, after=after))
        assert item.id == items[at].id
        after = item.id


async def test_no_refusal_advises_a_command(visit):
    page = await visit("/inbox/nothing")
    await expect(page.locator("main p").first).to_have_text("no item has the id 'nothing'")
