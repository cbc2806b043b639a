"""What the console's script and style rely on, in a second engine."""

import shutil

import pytest

from tests.support.firefox import ENTER, firefox

pytestmark = pytest.mark.slow
PROGRAM = shutil.which("firefox-esr") or shutil.which("firefox")


@pytest.fixture(scope="module")
async def logged_in(shop, tmp_path_factory):
    if not PROGRAM:
        pytest.skip("there is no `firefox-esr` on the PATH")
    async with firefox(PROGRAM, tmp_path_factory.mktemp("firefox")) as tab:
        await tab.open(f"{shop.url}/login#{await shop.reach.create_token('fox', 'operator')}")
        await tab.shows("h1", "Overview")
        yield tab


@pytest.fixture
async def tab(logged_in):
    await logged_in.resize(1280, 900)
    yield logged_in
    assert logged_in.faults == []


@pytest.mark.parametrize("width", [1280, 390])
async def test_each_page_opens_styled_and_fits_the_screen(shop, tab, width):
    await tab.resize(width, 900)
    order = next(iter(shop.orders.values()))
    lists = ["/", "/tasks", "/inbox", "/agents", "/tools", "/limits", "/inject"]
    for path in [*lists, f"/tasks/{order.id}"]:
        await tab.open(shop.url + path)
        await tab.until(f"location.pathname == '{path}' && !!document.querySelector('#live')")
        assert await tab.value("getComputedStyle(document.querySelector('main')).display") == "grid"
        assert await tab.value("document.documentElement.scrollWidth") <= width, path


async def test_a_live_update_keeps_typing_and_a_double_click_approves_once(shop, tab):
    async def refund():
        task = await shop.run("desk", {"do": "refund"})
        [item] = await shop.reach.inbox(task_id=task.id)
        return task, f"#item-{item.id}"

    first, card = await refund()
    await tab.open(f"{shop.url}/inbox?kind=approval")
    await tab.click(f"{card} [name=note]")
    await tab.type("checked")
    second, next_card = await refund()
    await tab.shows(next_card, "refund")
    await tab.type(" twice")
    await tab.click(f"{card} button[value=approve]", times=2)

    await shop.reaches(first, "done")
    await tab.shows(card, "checked twice")
    assert len(await shop.reach.inbox(task_id=second.id)) == 1


async def test_a_refused_form_keeps_its_text_and_can_be_sent_again(shop, tab):
    await tab.open(f"{shop.url}/inject")
    await tab.click("[name=data]")
    await tab.type("a teapot to Bristol")
    await tab.click("[name=task]")
    await tab.type(f"x{ENTER}")
    await tab.until("document.querySelector('.problem').innerText")
    await tab.type(f"\ue003{ENTER}")  # a backspace
    await tab.until("location.pathname.startsWith('/tasks/')")
    await tab.shows("main", "planned")
