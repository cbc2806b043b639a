"""Finding tasks, reading them and doing the day's work, on a desktop and on a phone."""

import asyncio

import pytest
from playwright.async_api import expect

from tests.support.shops import to_leeds

pytestmark = pytest.mark.slow

PHONE = {"width": 390, "height": 800}
DESKTOP = {"width": 1024, "height": 800}
at_both_widths = pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


async def listed(page):
    return await page.locator("tbody tr").evaluate_all("all => all.map(e => e.id.slice(5))")


async def follow(page, control):
    async with page.expect_navigation():
        await control.click()


async def is_whole(locator):
    """On the screen from side to side, with none of its text cut off."""
    return await locator.evaluate(
        """e => e.getBoundingClientRect().right <= innerWidth
            && e.scrollWidth <= e.clientWidth + 1 && e.scrollHeight <= e.clientHeight + 1"""
    )


@at_both_widths
async def test_an_order_is_found_by_whatever_a_customer_would_say(shop, visit, viewport):
    number = viewport["width"]
    order = await shop.run("order", to_leeds(KETTLE=1) | {"note": "寄到上海市"}, key=f"SO-{number}")
    lookalike = await shop.run("desk", {"do": "ask", "text": f"so is {number}"})
    tracking = order.data["shipments"][0]["tracking"].lower()
    page = await visit("/tasks", viewport=viewport)
    for text in (
        "kettle",
        "Leeds",
        "上海",
        f"so-{number}",
        str(number),
        tracking,
        f"…{order.id[-8:]}",
    ):
        await page.get_by_role("searchbox").fill(text)
        await follow(page, button(page, "Find"))
        assert order.id in await listed(page), text
    await page.goto(f"/tasks?q=SO-{number}")
    assert await listed(page) == [order.id, lookalike.id]
    await page.goto("/tasks?q=%3F")
    await expect(page.get_by_text("No task matches")).to_be_visible()


@at_both_widths
async def test_a_row_and_a_page_lead_with_what_shipped(shop, visit, viewport):
    key = f"B:{'0' * 24}:{viewport['width']}"
    order = await shop.run("order", to_leeds(WOK=1), key=key)
    await shop.dispatch(order)
    page = await visit("/tasks?workflow=order", viewport=viewport)
    row = page.locator(f"#task-{order.id}")
    await expect(row.get_by_role("link")).to_have_text("1 × WOK · Leeds")
    await expect(row).to_contain_text(key)
    assert await is_whole(row.get_by_role("link"))
    assert await is_whole(row.locator(".about small"))

    await follow(page, row.get_by_role("link"))
    parcel = page.locator("#summary dd", has_text=order.data["shipments"][0]["tracking"])
    await expect(parcel).to_contain_text("sent from")
    await expect(parcel).to_be_in_viewport()
    await expect(page.get_by_text("shipped since")).to_be_in_viewport()
    await expect(page.locator(".moment .by", has_text="parser").first).to_be_visible()
    address = page.locator("#data dt:text-is('town') + dd").first
    assert (await address.bounding_box())["width"] > 150


async def test_the_graph_shows_every_state_on_a_small_desktop(visit):
    page = await visit("/", viewport=DESKTOP)
    assert await is_whole(page.locator("#workflow-order .scroll"))


@at_both_widths
async def test_a_figure_opens_its_own_tasks_and_back_restores_the_filter(shop, visit, viewport):
    await shop.run("order", to_leeds(WOK=1), test=True)
    real = await shop.reach.tasks(unfinished=True, test=False)
    page = await visit("/", viewport=viewport)
    await follow(page, page.get_by_role("link", name=f"Unfinished {len(real)}"))
    assert await listed(page) == [task.id for task in real]
    await expect(page.locator("#total")).to_have_text(str(len(real)))

    await page.get_by_label("Any state").select_option("failed")
    await follow(page, button(page, "Find"))
    await page.go_back()
    await expect(page.locator("tbody tr")).to_have_count(len(real))
    await expect(page.get_by_label("Any state")).to_have_value("")
    await expect(page.get_by_label("Unfinished")).to_be_checked()


@at_both_widths
async def test_pages_hold_still_as_tasks_arrive_and_all_are_cancelled(shop, visit, viewport):
    word = f"heap{viewport['width']}"

    def make(count):
        return asyncio.gather(
            *(shop.run("desk", {"do": "ask", "text": word}) for _ in range(count))
        )

    heap = await make(53)
    page = await visit(f"/tasks?q={word}", viewport=viewport)
    first = await listed(page)
    late = await make(2)
    await expect(page.get_by_role("link", name="Show new tasks")).to_be_visible()
    assert await listed(page) == first
    await follow(page, page.get_by_role("link", name="Older"))
    assert first + await listed(page) == sorted((task.id for task in heap), reverse=True)
    await follow(page, page.get_by_role("link", name="Newer"))
    assert await listed(page) == first

    asked = []
    page.on("dialog", lambda dialog: asked.append(dialog.message) or dialog.accept())
    await page.get_by_label("All that match").check()
    await button(page, "Cancel tasks").click()
    await expect(page.locator("#list .said")).to_have_text("Cancelled 53 tasks")
    assert f"all the tasks in this list ({word})" in asked[0]
    left = await shop.reach.tasks(search=word, unfinished=True)
    assert {task.id for task in left} == {task.id for task in late}


@at_both_widths
async def test_a_selection_is_retried_and_a_refusal_stops_no_other(shop, visit, viewport):
    word = f"lot{viewport['width']}"
    tasks = [await shop.run("desk", {"do": "refund", "text": word}) for _ in range(4)]
    for task in tasks[:3]:
        [item] = await shop.reach.inbox(task_id=task.id)
        await shop.reach.decide(item.id, "reject")
        await shop.reaches(task, "failed")
    page = await visit(f"/tasks?q={word}", viewport=viewport)
    page.on("dialog", lambda dialog: dialog.accept())
    await page.get_by_label("Select this page").check()
    await page.locator(f"#task-{tasks[0].id} input").uncheck()
    await button(page, "Retry tasks").click()
    await expect(page.locator("#list .problem")).to_contain_text("Retried 2 of 3 tasks")
    await expect(page.locator("#list .problem")).to_contain_text(tasks[3].id[-8:])
    assert [task.id for task in await shop.reach.tasks(search=word, state="failed")] == [
        tasks[0].id
    ]

    await page.goto(f"/tasks/{tasks[0].id}")
    await button(page, "Retry task").click()
    await expect(page.locator("#do-retry")).to_have_text("Retried from new")


@at_both_widths
async def test_an_agents_refusal_shows_where_the_button_was(shop, visit, viewport):
    order = await shop.run("order", to_leeds(WOK=1))
    page = await visit(f"/tasks/{order.id}", viewport=viewport)
    await page.get_by_text("Amend…").click()
    await page.get_by_label("Quantity").fill("-1")
    await button(page, "Amend").click()
    problem = page.locator("#do-actions-amend .problem")
    await expect(problem).to_contain_text("Amend was refused: the amendment is not valid")
    await expect(page.get_by_label("Quantity")).to_have_value("-1")
    await shop.reach.cancel(order.id)


@at_both_widths
async def test_lines_are_amended_in_rows_that_start_as_the_order_is(shop, visit, viewport):
    order = await shop.run("order", to_leeds(BOWL=1, PLATE=2, TOWEL=3))
    page = await visit(f"/tasks/{order.id}", viewport=viewport)
    rows, outcome = page.locator(".cells"), page.locator("#do-actions-amend")
    await page.get_by_text("Amend…").click()
    await button(page, "Amend").click()
    await expect(outcome).to_contain_text("fill in or change a field first")

    await button(rows.first, "Remove").dblclick()
    await button(page, "Add a row").click()
    await rows.last.get_by_label("SKU").fill("CHOPSTICKS")
    await button(page, "Amend").click()
    await expect(outcome).to_contain_text("Lines: a row has no Quantity.")
    await rows.last.get_by_label("Quantity").fill("01")
    await button(page, "Add a row").click()
    assert await is_whole(rows.last)
    async with page.expect_response(page.url):  # a refresh keeps what was typed
        pass
    await button(page, "Amend").click()
    await expect(outcome).to_contain_text("the task is planned")
    lines = (await shop.reach.task(order.id)).data["order"]["lines"]
    assert {e["sku"]: e["quantity"] for e in lines} == {"PLATE": 2, "TOWEL": 3, "CHOPSTICKS": 1}
    await expect(page.locator(".moment .by", has_text="operator").last).to_have_text("operator")

    await shop.act(order, "order.amended", {"lines": to_leeds(BOWL=7)["lines"]})
    await expect(rows).to_have_count(1)
    await expect(rows.get_by_label("Quantity")).to_have_value("7")
    await shop.reach.cancel(order.id)


async def test_a_whole_filter_is_retried_and_no_task_outside_it(shop, visit):
    words = ("batch", "batch", "aside")
    tasks = [await shop.run("desk", {"do": "refund", "text": word}) for word in words]
    for task in tasks:
        [item] = await shop.reach.inbox(task_id=task.id)
        await shop.reach.decide(item.id, "reject")
        await shop.reaches(task, "failed")
    page = await visit("/tasks?q=batch")
    page.on("dialog", lambda dialog: dialog.accept())
    await page.get_by_label("All that match").check()
    await button(page, "Retry tasks").click()
    await expect(page.locator("#list .said")).to_have_text("Retried 2 tasks")
    assert [(await shop.reach.task(task.id)).state for task in tasks] == ["new", "new", "failed"]


async def test_a_key_typed_by_mistake_does_not_rewrite_its_order(shop, visit):
    order = await shop.run("order", {"text": "a bowl to Leeds"}, key="TAKEN-1")
    page = await visit("/submit")
    await page.locator("[name=text]").fill("an apron to York")
    await page.locator("[name=key]").fill("TAKEN-1")
    await button(page, "Submit").click()
    await expect(page.locator("form .problem")).to_contain_text("taken by “TAKEN-1 · 1 × BOWL")
    assert (await shop.reach.task(order.id)).data == order.data


async def test_a_file_of_five_megabytes_arrives_and_a_larger_one_is_stopped(visit):
    page = await visit("/submit")
    box = page.locator("[type=file]")
    # In plain base64 these are mostly slashes, each of which a form sends as three characters.
    for size, complaint in [(5_000_001, "This file is over 5 MB"), (5_000_000, "")]:
        await box.set_input_files(
            {
                "name": "a.bin",
                "mimeType": "",
                "buffer": b"\0\xff\xff\xff\xff" * (size // 5) + b"\0" * (size % 5),
            }
        )
        assert (await box.evaluate("box => box.validationMessage")).split(".")[0] == complaint
    await button(page, "Submit").click()
    await expect(page.locator("form .problem")).to_contain_text("a.bin is not text")


async def test_slips_are_printed_for_one_order_or_for_a_list(shop, visit):
    noted = to_leeds(KETTLE=1) | {"note": "fragile <style>b</style>"}
    orders = [await shop.run("order", noted, test=test) for test in (False, False, True)]
    slips = [order.data["shipments"][0]["slip"] for order in orders]
    page = await visit(f"/tasks/{orders[0].id}")
    sheet = page.frame_locator("iframe[title^=Slips]")
    await button(page, "Print slips").click()
    await expect(sheet.locator("figure")).to_have_text(slips[:1])
    await expect(sheet.locator(".note")).to_have_text(noted["note"])
    await expect(sheet.locator("header")).to_have_css("display", "flex")
    assert await sheet.locator("img").evaluate("image => image.naturalWidth") > 0

    await page.goto("/tasks?q=fragile")
    await page.get_by_label("All that match").check()
    await button(page, "Print slips").click()
    await expect(sheet.locator("figure")).to_have_text(slips[:2])


@at_both_widths
async def test_a_task_and_a_file_are_submitted(shop, visit, viewport):
    page = await visit("/tasks", viewport=viewport)
    await follow(page, page.get_by_role("link", name="New task"))
    await page.get_by_role("textbox", name="Task Plain words").fill("a wok to York")
    await follow(page, button(page, "Submit"))
    await expect(page.locator("h1")).to_have_text("1 × WOK · York")

    key = f"W-{viewport['width']}"
    sheet = f"Order,SKU,Howmany,Address\n{key},WOK,1,上海\n".encode("gb18030")
    await page.goto("/submit")
    await page.get_by_text("If a file is misread").click()
    for mapped, place, words in [
        ("", ".problem", "add “Map” quantity=HEADING"),
        ("quantity=Howmany", ".said", "Submitted 1; 0 had been"),
        ("quantity=Howmany", ".said", "Submitted 0; 1 had been"),
    ]:
        file = {"name": "orders.csv", "mimeType": "text/csv", "buffer": sheet}
        await page.locator("[type=file]").set_input_files(file)
        await page.locator("[name=map]").fill(mapped)
        await page.locator("[name=encoding]").fill("gb18030")
        await button(page, "Submit").click()
        await expect(page.locator(f"form {place}")).to_contain_text(words)
        await expect(page.locator("[aria-busy]")).to_have_count(0)
    assert len(await shop.reach.tasks(key=key, search="上海")) == 1
