"""Figures and lists say what is so."""

import pytest
from playwright.async_api import expect

pytestmark = pytest.mark.slow


async def test_a_test_task_is_shown_apart_from_the_real_figures(shop, visit):
    page = await visit("/")
    real, planned = page.locator(".figures b"), page.locator(".graph a[href$='state=planned']")
    figures, count = await real.all_inner_texts(), await planned.locator(".count").text_content()
    for type, data in [
        ("order.received", {"text": "a teapot to Bristol"}),
        ("desk.new", {"do": "ask"}),
    ]:
        await shop.reach.wait((await shop.reach.inject(type, data)).id, timeout=60, settled=True)
    await expect(page.locator(".figures small")).to_have_text(["+2 test", "+1 test", "+1 test"])
    await expect(planned.locator(".count")).to_have_text(f"{count} +1 test")
    await expect(real).to_have_text(figures)


async def test_a_type_that_nobody_listens_to_stays_in_the_form_with_the_nearest(shop, visit):
    page = await visit("/inject")
    await page.get_by_role("textbox", name="Data").fill("a teapot")
    for wrong, near in [("order.created", "order."), ("parcel.scaned", "parcel.scanned")]:
        await page.get_by_label("Event type").fill(wrong)
        await page.get_by_role("button", name="Inject and follow").click()
        complaint = f"nobody listens to '{wrong}'; did you mean '{near}"
        await expect(page.get_by_role("alert")).to_contain_text(complaint)
        await expect(page.get_by_label("Event type")).to_have_value(wrong)
        await expect(page.get_by_role("textbox", name="Data")).to_have_value("a teapot")


async def test_the_list_of_tools_says_who_may_call_each(visit):
    page = await visit("/tools", viewport={"width": 390, "height": 800})
    for tool, agents in [("refund", ["clerk"]), ("stock.reserve", ["fulfillment"])]:
        row = page.get_by_role("row").filter(has=page.get_by_role("link", name=tool, exact=True))
        await expect(row.locator(".chip")).to_have_text(agents)
        await row.scroll_into_view_if_needed()
        await expect(row.locator(".chip")).to_be_in_viewport(ratio=1)
