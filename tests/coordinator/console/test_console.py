"""The console in Chromium, as its users meet it."""

import asyncio
import re

import httpx2
import pytest
from playwright.async_api import expect

from reach_coordinator.console.wording import link
from tests.support.shops import to_leeds

pytestmark = pytest.mark.slow

MARKUP = '<img src=x onerror="document.title=1"></textarea>{{ 7*7 }} & "quotes"'
LISTS = [
    "/",
    "/tasks",
    "/inbox",
    "/inbox/decided",
    "/agents",
    "/tools",
    "/tools/stock.reserve",
    "/limits",
    "/inject",
]


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


async def desk_item(shop, **data):
    task = await shop.run("desk", data)
    [item] = await shop.reach.inbox(task_id=task.id)
    return task, item


async def status_of(page, path):
    """That of the page itself, which the entrance fetches."""
    async with page.expect_response(lambda answer: answer.request.resource_type == "xhr") as got:
        await page.goto(path)
    return (await got.value).status


async def test_a_link_logs_in_and_leaves_the_token_out_of_reach(shop, visit):
    page = await visit("/")
    [cookie] = await page.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Strict")
    assert "reach_" not in page.url + await page.content()
    await shop.reach.revoke_token("operator")
    await expect(page.get_by_role("alert")).to_contain_text("token has been revoked")


async def test_a_pasted_token_leads_back_to_the_page_that_was_wanted(shop, visit):
    page = await visit("/login", role=None)
    assert (await page.goto("/limits", wait_until="commit")).status == 401
    await page.wait_for_url("/login")
    for token, problem in [
        ("reach_wrong", "unknown or has been revoked"),
        (await shop.reach.create_token("robot", agent="clerk"), "an agent's token"),
    ]:
        await page.get_by_label("Token").fill(token)
        await page.keyboard.press("Enter")
        await expect(page.get_by_role("alert")).to_contain_text(problem)
    await page.get_by_label("Token").fill(f" {await shop.reach.create_token('ann', 'viewer')} ")
    await page.keyboard.press("Enter")
    await page.wait_for_url("/limits")
    await button(page, "Log out").click()
    await page.wait_for_url("/login")
    assert await page.context.cookies() == []
    assert await page.evaluate("localStorage.length") == 0


async def test_the_graph_counts_live_and_leads_to_the_tasks(shop, visit):
    page = await visit("/")
    failed = len(await shop.reach.tasks(workflow="order", state="failed"))
    state = page.locator("#workflow-order .graph a", has_text="failed").last
    await expect(state.locator(".count")).to_have_text(str(failed))
    await state.focus()
    await shop.run("order", {"text": "2 blue mugs to Lima"})
    await expect(state.locator(".count")).to_have_text(str(failed + 1))
    await page.keyboard.press("Enter")
    await page.wait_for_url("/tasks?workflow=order&state=failed")
    await expect(page.locator("tbody tr")).to_have_count(failed + 1)


async def test_search_finds_an_id_a_key_and_an_alias(shop, visit):
    order = shop.orders["demo-01"]
    await shop.dispatch(order)
    parcel = await shop.child(order, "shipment")
    page = await visit("/tasks")
    for text, task in [(order.id, order), ("demo-01 ", order), (parcel.data["tracking"], parcel)]:
        await page.keyboard.press("/")
        await page.keyboard.insert_text(text)
        async with page.expect_navigation():
            await page.keyboard.press("Enter")
        await expect(page.locator("tbody a").first).to_have_attribute("href", f"/tasks/{task.id}")
    await page.goto(f"/tasks?q={'0' * 32}")
    await expect(page.get_by_text("No task matches")).to_be_visible()


async def test_pages_of_tasks_and_of_the_inbox_miss_and_repeat_none(shop, visit):
    made = await asyncio.gather(*(shop.run("desk", {"do": "nothing"}) for _ in range(55)))
    tasks = await shop.reach.tasks(workflow="desk", state="new", limit=100)
    items = await shop.reach.inbox(kind="stalled")
    page = await visit("/")
    for path, rows, onwards, expected in [
        ("/tasks?workflow=desk&state=new", "tbody tr", "Older", tasks),
        ("/inbox?kind=stalled", "article", "Newer", items),
    ]:
        await page.goto(path)
        seen, more = [], page.get_by_role("link", name=onwards)
        while True:
            seen += await page.locator(rows).evaluate_all("all => all.map(e => e.id.slice(-32))")
            if not await more.count():
                break
            await page.goto(await more.get_attribute("href"))
        assert seen == [each.id for each in expected]
        assert len(seen) >= 55
    await asyncio.gather(*(shop.reach.cancel(task.id) for task in made))


async def test_a_task_shows_its_time_and_children_and_can_be_cancelled(shop, visit):
    await shop.dispatch(shop.orders["demo-14"])
    page = await visit(f"/tasks/{shop.orders['demo-14'].id}")
    for text in ("stock.reserve", "shipments.create", "Tools running", "Agents and their queues"):
        await expect(page.locator("#timeline")).to_contain_text(text)
    await expect(page.locator("#children tbody tr")).to_have_count(2)
    await expect(button(page, "Cancel task")).to_have_count(0)

    task, _ = await desk_item(shop, do="refund")
    await page.goto(f"/tasks/{task.id}")
    await expect(page.locator("#timeline")).to_contain_text("Waiting for a person")
    page.once("dialog", lambda dialog: dialog.accept())
    await button(page, "Cancel task").click()
    await expect(page.locator("#heading")).to_contain_text("cancelled")


async def test_an_order_is_planned_once_an_alternative_is_chosen(shop, visit):
    page = await visit("/inbox")
    card = page.locator("article", has_text="4 green mugs to Sheffield")
    await expect(card.locator("h2")).not_to_contain_text("Answer")
    await expect(card.locator(".decisions button")).to_have_text(["Undo the whole order"])
    offer = card.locator(".offers button").first
    await expect(offer).to_contain_text(re.compile(r"Blue mug.*costs \d+\.\d\d GBP"))
    await offer.click()
    await expect(card.locator(".outcome")).to_contain_text(re.compile("operator.*Blue mug", re.S))
    await shop.reaches(shop.orders["demo-17"], "planned")


async def test_a_question_links_its_order_and_takes_one_click_or_typed_words(shop, visit):
    earlier = await shop.run("order", to_leeds(WOK=1), key="mail:first@example.com")
    mail = {"id": "reply@example.com", "replies_to": ["first@example.com"], "unread": [MARKUP]}
    task = await shop.run("order", {"text": "2 mugs to Leeds", "mail": mail})
    page = await visit(f"/tasks/{task.id}")
    card = page.locator("article.item:not(.idle)")
    await expect(card.locator(f'a[href="/tasks/{earlier.id}"]')).to_be_visible()
    await card.get_by_label("Note").press("Enter")  # picks nothing
    await button(card, "It is a new order").click()
    await expect(button(card, "2 x Blue mug (MUG-BLUE)")).to_be_visible()
    await card.get_by_role("textbox", name="Answer").fill("red")
    await page.keyboard.press("Enter")
    await expect(card).to_contain_text(MARKUP)
    await button(card, "Send it as understood").click()
    assert (await shop.reaches(task, "planned")).data["shipments"][0]["items"] == {"MUG-RED": 2}


async def test_an_order_is_held_released_amended_and_dispatched(shop, visit):
    order = await shop.run("order", to_leeds(KETTLE=1))
    page = await visit(f"/tasks/{order.id}")
    page.on("dialog", lambda dialog: dialog.accept())
    buttons = page.locator("#actions button.primary:visible")
    await expect(buttons).to_have_text(["Dispatch", "Hold"])

    await page.get_by_label("Reason").fill("the customer rang")
    await button(page, "Hold").click()
    await expect(page.locator("#do-actions-hold")).to_contain_text("the task is held")
    await expect(buttons).to_have_text(["Hold", "Release"])
    await expect(page.locator("#data")).to_contain_text("the customer rang")
    await button(page, "Release").click()
    await expect(buttons).to_have_text(["Dispatch", "Hold"])

    await page.get_by_text("Amend…").click()
    await button(page, "Remove").click()
    await button(page, "Amend").click()
    refusal = re.compile("Lines: keep at least 1 row.*cancel it")
    await expect(page.locator("#do-actions-amend .problem")).to_contain_text(refusal)
    await button(page, "Add a row").click()
    await page.get_by_label("SKU").fill("kettle")
    await page.get_by_label("Quantity").fill("2")
    await button(page, "Amend").click()
    await expect(buttons).to_have_text(["Dispatch", "Hold"])
    await expect(page.locator("#timeline")).to_contain_text("shipments.void")

    await button(page, "Dispatch").click()
    await expect(page.locator("#do-actions-dispatch")).to_have_text("Dispatch: the task is shipped")
    await expect(buttons).to_have_count(0)
    parcel = await shop.child(order, "shipment")
    assert (parcel.data["items"], parcel.data["destination"]["town"]) == ({"KETTLE": 2}, "Leeds")


@pytest.mark.parametrize("test", [False, True])
async def test_a_click_counts_once_and_only_for_the_task_as_it_was_shown(shop, visit, test):
    order = await shop.run("order", to_leeds(WOK=1), test=test)
    page = await visit(f"/tasks/{order.id}")
    await page.route(page.url, lambda refresh: refresh.abort())
    form = page.locator("#do-actions-amend form")
    amend = await form.get_attribute("action")
    sent = await form.evaluate("form => Object.fromEntries(new FormData(form))")
    field = await page.get_by_label("Address").get_attribute("name")
    click = {"form": sent | {field: "York"}, "headers": await page.evaluate("({...localStorage})")}
    await asyncio.gather(*(page.request.post(amend, **click) for _ in range(2)))
    await shop.reach.wait(order.id, timeout=60, settled=True)

    page.once("dialog", lambda dialog: dialog.accept())
    await button(page, "Dispatch").click()
    await expect(page.locator("#do-actions-dispatch .problem")).to_contain_text("since you saw it")
    order = await shop.reach.task(order.id)
    assert [each.type for each in order.events if each.kind == "event"] == ["order.amended"]
    assert (order.state, order.data["order"]["destination"]["town"]) == ("planned", "York")


async def test_a_half_typed_answer_outlasts_changes_around_it(shop, visit):
    _, above = await desk_item(shop, do="refund")
    task, item = await desk_item(shop, do="ask")
    page = await visit("/inbox", viewport={"width": 1100, "height": 500})
    card = page.locator(f"#item-{item.id}")
    await card.get_by_label("Yes").check()
    await card.get_by_label("fast").check()
    await card.get_by_label("Boxes").fill("2.5")
    await card.get_by_label("Label").fill("12")
    place = (await card.bounding_box())["y"]

    await shop.reach.decide(above.id, "reject")
    _, below = await desk_item(shop, do="refund")
    await expect(page.locator(f"#item-{above.id}")).to_contain_text("Rejected by")
    await expect(page.locator(f"#item-{below.id}")).to_have_count(1)
    assert (await card.bounding_box())["y"] == pytest.approx(place, abs=2)

    await page.keyboard.type("3\n")
    await expect(card.get_by_role("alert")).to_contain_text("does not fit the question")
    await card.get_by_label("Boxes").fill("02")
    await page.keyboard.press("Enter")
    parcel = (await shop.reaches(task, "done")).data["parcel"]
    assert parcel == {"label": "123", "boxes": 2, "fragile": True, "speed": "fast", "floor": None}


async def test_a_conflict_shows_its_difference_and_one_click_keeps_all_like_it(shop, visit):
    shop.write({"notice.txt": (text := f"We are investigating {MARKUP}")})
    asked = [await desk_item(shop, do="notify") for _ in range(2)]
    shop.write({"notice.txt": f"{text}."})
    for task, question in asked:
        await shop.reach.decide(question.id, "resolve", True)
        await shop.reach.wait(task.id, timeout=60, settled=True)
    [conflict] = await shop.reach.inbox(task_id=task.id, kind="conflict")

    page = await visit(f"/inbox/{conflict.id}")
    difference = page.get_by_role("group", name="Difference in text")
    await expect(difference).to_contain_text('added "."')
    await expect(difference.locator("dd")).to_have_text([text, f"{text}."])
    choices = ["Keep earlier", "Send as well", "Replace", "Reject"]
    await expect(page.locator(".decisions button")).to_have_text(choices)
    await page.get_by_label("All like this").check()
    await button(page, "Keep earlier").click()
    for task, _ in asked:
        assert (await shop.reaches(task, "done")).data["posted"] == text


@pytest.mark.parametrize(("decision", "state"), [("Approve", "done"), ("Reject", "failed")])
async def test_an_approval_is_decided_by_its_button_and_not_by_enter(shop, visit, decision, state):
    task, item = await desk_item(shop, do="refund", text="a cracked mug")
    page = await visit(f"/inbox/{item.id}")
    await expect(page.locator("article dl").first).to_contain_text("a cracked mug")
    await page.get_by_label("Note").focus()
    await page.keyboard.type("seen\n the photo")
    page.on("dialog", lambda dialog: dialog.accept())
    await button(page, decision).press("Enter")
    await shop.reaches(task, state)
    assert (await shop.reach.item(item.id)).detail["note"] == "seen the photo"
    await expect(page.locator(".outcome")).to_contain_text(re.compile(f"{decision}e?d by operator"))


async def test_a_dead_step_is_retried_and_a_stalled_task_moved(shop, visit):
    task, _ = await desk_item(shop, do="read")
    page = await visit(f"/tasks/{task.id}")
    await expect(page.locator("article")).to_contain_text("FileNotFoundError")
    shop.write({"letter.txt": "hello"})
    await button(page, "Retry").click()
    await expect(page.locator("#data")).to_contain_text("hello")

    task, _ = await desk_item(shop, do="nothing")
    await page.goto(f"/tasks/{task.id}")
    page.once("dialog", lambda dialog: dialog.accept())
    await button(page, "Move to failed").click()
    await shop.reaches(task, "failed")


async def test_a_paused_agent_gathers_a_backlog_until_it_is_resumed(shop, visit):
    page = await visit("/agents")
    parser = page.locator("#agent-parser")
    await expect(parser).to_contain_text("order.received")
    waiting = int(await parser.locator("b").first.inner_text())
    await button(page, "Pause parser").press("Enter")
    await expect(button(page, "Resume parser")).to_be_focused()
    task = await shop.reach.submit("order", {"text": "1 kettle to Leeds"})
    await expect(parser).to_contain_text(f"{waiting + 1} waiting")
    await page.keyboard.press("Enter")
    await shop.reaches(task, "planned")


async def test_tools_are_found_and_limits_plotted_by_priority(visit):
    page = await visit("/tools?q=RESERVE+stock")
    await page.get_by_role("link", name="stock.reserve").click()
    await expect(page.locator("dl")).to_contain_text(re.compile("fulfillment.*stock.release", re.S))
    await page.goto("/limits?last=15m")
    for mark in ("rect.urgent", "rect.normal", "circle.urgent", "circle.normal"):
        await expect(page.locator(f"#limit-carriers {mark}").first).to_be_attached()


async def test_an_injected_order_is_followed_and_takes_no_stock(shop, visit):
    stock = await shop.available("TEAPOT")
    page = await visit("/inject")
    await page.get_by_role("textbox", name="Data").fill('{"text": ')
    await button(page, "Inject and follow").click()
    await expect(page.get_by_role("alert")).to_contain_text("not valid JSON")
    await page.get_by_role("textbox", name="Data").fill("a teapot to Bristol")
    await button(page, "Inject and follow").click()
    await expect(page.locator("#heading")).to_contain_text(re.compile(r"planned\s+test"))
    page.once("dialog", lambda dialog: dialog.accept())
    await button(page, "Dispatch").click()
    await expect(page.locator("#heading")).to_contain_text(re.compile(r"shipped\s+test"))
    await expect(page.locator("#timeline")).to_contain_text("simulated")
    assert stock and await shop.available("TEAPOT") == stock


async def test_a_viewer_on_a_phone_sees_every_page_whole_as_text_with_no_controls(shop, visit):
    odd = {
        MARKUP: [{"items": MARKUP}, {"keys": None}],
        "deep": [[[[[{"a": [1]}]]]]],
        "w": "w" * 300,
    }
    task = await shop.run("desk", {"do": "refund", "text": MARKUP} | odd, key=MARKUP)
    page = await visit("/", "viewer", viewport={"width": 360, "height": 700}, color_scheme="dark")
    order = await shop.run("order", to_leeds(WOK=1))
    for path in [*LISTS, f"/tasks/{order.id}", f"/tasks/{task.id}"]:
        assert await status_of(page, path) == 200
        assert await page.evaluate("document.documentElement.scrollWidth") <= 360, path
        assert await page.locator("img, main form[method=post]").count() == 0, path
        if path in ("/", "/tasks", "/inbox"):
            assert MARKUP in await page.locator("main").text_content()
    await expect(page.locator("h1")).to_contain_text(MARKUP)
    await expect(page.get_by_role("link", name="Inject")).to_have_count(0)


async def test_changes_need_an_operator_on_this_site(shop):
    task, item = await desk_item(shop, do="refund")
    changes = [f"/inbox/{item.id}", f"/tasks/{task.id}/cancel", "/agents/clerk/pause", "/inject"]
    order = await shop.run("order", to_leeds(WOK=1))
    changes += ["/inbox", "/tasks", "/submit", f"/tasks/{task.id}/retry"]
    changes.append(link(f"/tasks/{order.id}/actions/hold", seen=order.updated_at.isoformat()))
    for role, from_script, status in [("viewer", True, 403), ("admin", False, 401)]:
        token = await shop.reach.create_token("form", role, replace=True)
        form = {"decision": "approve", "type": "desk.new", "token": token, f"item-{item.id}": "on"}
        form |= {"do": "cancel", "whole": "on", "workflow": "desk", "text": "hello"}
        async with httpx2.AsyncClient(base_url=shop.url) as http:
            half = (await http.post("/login", data=form)).json()["login"]
            http.headers = {"Reach-Login": half} if from_script else {}
            assert {(await http.post(path, data=form)).status_code for path in changes} == {status}
    assert not (await shop.reach.item(item.id)).closed_at


async def test_a_wrong_address_is_explained(visit):
    page = await visit("/")
    for path, status, words in [
        ("/tasks/nothing", 404, "nothing"),
        ("/inbox/nothing", 404, "nothing"),
        ("/tools/stock.chek", 404, "stock.check"),
        ("/tasks?state=a+b", 422, "state"),
        ("/tasks?q=%00", 422, "control characters"),
        ("/limits?last=ever", 422, "5m"),
    ]:
        assert await status_of(page, path) == status
        await expect(page.locator("main")).to_contain_text(words)


async def test_going_back_returns_to_the_same_place_in_a_page(visit):
    page = await visit("/tools", viewport={"width": 1100, "height": 300})
    last = page.locator("tbody a").last
    await last.scroll_into_view_if_needed()
    place = await page.evaluate("scrollY")
    assert place > 0
    async with page.expect_navigation():
        await last.click()
    await page.go_back()
    await expect(page.locator("html")).to_have_js_property("scrollTop", place)


async def test_a_page_says_when_the_server_is_away_and_recovers(shop, visit):
    page = await visit("/")
    await shop.kill("http")
    await expect(page.locator("#live")).to_have_text("Reconnecting")
    await shop.start_server(int(shop.url.rpartition(":")[2]))
    await expect(page.locator("#live")).to_have_text("Live")


async def test_a_long_timeline_shows_its_end_and_leads_to_its_start(shop, visit):
    task, _ = await desk_item(shop, do="ask")
    await asyncio.gather(*(shop.reach.publish("desk.poked", task_id=task.id) for _ in range(310)))
    await shop.reach.publish("desk.last", task_id=task.id)
    page = await visit(f"/tasks/{task.id}")
    await expect(page.locator("#timeline")).to_contain_text("desk.last")
    await expect(page.locator("#entry-1")).to_have_count(0)
    await page.get_by_role("link", name="Earlier").click()
    await expect(page.locator("#entry-1")).to_be_visible()
    await expect(page.locator("#timeline")).not_to_contain_text("desk.last")
    await page.get_by_role("link", name="Newest").click()
    await expect(page.locator("#timeline")).to_contain_text("desk.last")
    await shop.reach.cancel(task.id)
