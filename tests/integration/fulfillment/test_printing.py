"""`reach shop print` on a running shop."""

import re

from tests.integration.fulfillment.shops import to_leeds
from tests.integration.fulfillment.test_shop_data import reach


async def test_a_heavy_order_is_printed_and_leaves_by_its_slips(shop):
    await shop.add_product("NAIL", "Brass nail", London=500)
    order = to_leeds(NAIL=450) | {"service": "UPS Next Day Air"}
    task = await shop.run("order", order, key="1001")
    pages = shop.folder / "print"

    async def printed(*args):
        await reach(shop, "shop", "print", *args)
        return re.findall(r">(\w+)</figure>", (pages / "slips-london.html").read_text())

    first, second = await printed()
    assert re.search(r"450<.*NAIL.*Brass nail", (pages / "pick-list-london.html").read_text(), re.S)
    assert (pages / "slips-london.html").read_text().count("Swift Next day") == 2
    await reach(shop, "shop", "dispatch", first)
    assert await printed("1001", "--warehouse", "london") == [second]
    await shop.dispatch(task)
    assert "order 1001 is shipped" in (await reach(shop, "shop", "print", "1001", status=1)).err
    assert not list(pages.glob("*.html"))
