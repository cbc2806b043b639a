"""What a browser gives to another server on the console's host."""

import httpx2
import pytest
from playwright.async_api import expect

from tests.support.http_server import HttpServer, reply

pytestmark = pytest.mark.slow


async def test_what_another_port_receives_opens_neither_the_console_nor_the_api(shop, visit):
    task = await shop.run("desk", {"do": "refund"})
    [item] = await shop.reach.inbox(task_id=task.id)
    token = await shop.reach.create_token("owner", "admin")
    page = await visit(f"/login#{token}", role=None)
    await page.wait_for_url("/")
    tab = await page.context.new_page()
    async with HttpServer() as other:
        other.answer = lambda _: reply({})
        for path in ("/", "/login", "/inbox", f"/tasks/{task.id}"):
            await tab.goto(shop.url + path)
            await tab.evaluate("url => { location.href = url }", other.url + path)
            await tab.wait_for_url(other.url + path)
        readable = await tab.evaluate("JSON.stringify([localStorage, document.cookie, name])")
    received = [dict(each.headers) for each in other.requests]
    assert len(received) >= 4
    assert token not in f"{received} {readable}"
    assert shop.url not in str(received)  # no Referer

    async with httpx2.AsyncClient(base_url=shop.url, trust_env=False) as http:
        for cookie in {headers["cookie"] for headers in received}:
            name, _, value = cookie.partition("=")
            posing = {"Cookie": cookie, "Origin": shop.url, "Sec-Fetch-Site": "same-origin"}
            for more in (
                {},
                {"Accept": "text/html"},
                {"Authorization": f"Bearer {value}"},
                {"Reach-Login": f"{name}.{value}"},
                {"Reach-Login": f"{name}.{'0' * len(value)}"},
            ):
                http.headers = posing | more
                answers = [
                    await http.get("/inbox"),
                    await http.get("/api/tasks"),
                    await http.post(f"/inbox/{item.id}", data={"decision": "approve"}),
                    await http.post("/api/tokens", json={"name": "mine", "role": "admin"}),
                    await http.post("/login", data={"token": value}),
                ]
                assert {each.status_code for each in answers} == {401}
                assert not any(task.id in each.text for each in answers)
    assert not (await shop.reach.item(item.id)).closed_at
    await page.goto("/inbox")
    await expect(page.locator(f"#item-{item.id}")).to_be_visible()


async def test_a_link_from_elsewhere_opens_its_page_in_a_new_tab(shop, visit):
    task = shop.orders["demo-01"]
    tab = await (await visit("/")).context.new_page()
    async with HttpServer() as other:
        other.answer = lambda _: reply({})
        await tab.goto(other.url)
        await tab.evaluate("url => { location.href = url }", f"{shop.url}/tasks/{task.id}")
        await expect(tab.locator("h1")).to_contain_text("demo-01")
    await tab.goto("/api/whoami")
    await expect(tab.locator("body")).to_contain_text('"role":"operator"')


async def test_a_cookie_that_holds_a_token_is_no_login_and_is_removed(shop, visit):
    page = await visit("/login", role=None)
    token = await shop.reach.create_token("earlier", "admin")
    await page.context.add_cookies([{"name": "reach_token", "value": token, "url": shop.url}])
    await page.goto("/inbox", wait_until="commit")
    await expect(page.get_by_label("Token")).to_be_visible()
    assert await page.context.cookies() == []
