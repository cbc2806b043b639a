"""axe-core finds nothing on any page, wide or narrow, light or dark."""

from pathlib import Path

import pytest
from fastapi.routing import iter_route_contexts

from reach_coordinator.console import router

AXE = Path.home() / ".cache/agent-reach-axe/axe-4.14.1.js"
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not AXE.exists(), reason="`make axe` fetches the checker"),
]
CHECK = """async () => {
    for (const folded of document.querySelectorAll("details")) folded.open = true;
    const options = { resultTypes: ["violations"], rules: { "target-size": { enabled: true } } };
    const { violations } = await axe.run(options);
    return violations.flatMap(({ id, nodes }) => nodes.slice(0, 3).map(
        (node) => `${id}: ${node.html.slice(0, 120)} ${node.failureSummary.slice(0, 300)}`));
}"""


@pytest.fixture(scope="module")
async def paths(shop):
    """Every page, with something on it."""
    desk = [await shop.run("desk", {"do": job}) for job in ("ask", "refund", "refund", "read")]
    [decided] = await shop.reach.inbox(task_id=desk[1].id)
    await shop.reach.decide(decided.id, "reject", note="Too much")
    [question] = await shop.reach.inbox(task_id=desk[0].id)
    order = await shop.run("order", {"text": "2 blue mugs to Leeds"})
    await shop.reach.inject("desk.new", {"do": "ask"})
    return [
        *("/", "/tasks", "/inbox", "/inbox/decided", "/agents", "/tools", "/limits", "/inject"),
        *(f"/tasks/{task.id}" for task in (order, desk[-1])),
        *(f"/inbox/{question.id}", "/tools/stock.reserve", "/tools/unknown", "/login", "/submit"),
    ]


async def test_no_page_is_left_out(paths):
    pages = [route for route in iter_route_contexts(router.routes) if "GET" in route.methods]
    assert pages
    assert [page.path for page in pages if not any(map(page.path_regex.match, paths))] == []


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (1280, "dark"), (390, "light")])
async def test_no_page_breaks_a_rule(paths, visit, width, scheme):
    page = await visit("/", viewport={"width": width, "height": 900}, color_scheme=scheme)
    await page.add_init_script(path=AXE)
    found = []
    for path in paths:
        await page.goto(path)
        found += [f"{path} {each}" for each in await page.evaluate(CHECK)]
    assert not found, "\n".join(found)
