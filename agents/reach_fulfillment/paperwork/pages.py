"""Pick lists and packing slips as HTML files that need nothing else. No I/O and no clock."""

import re
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime

from barcode import Code128  # type: ignore[import-untyped]
from jinja2 import Environment, PackageLoader, StrictUndefined

from .papers import Slip, picks

# The narrowest bar is 0.01 in, a whole number of dots on an office printer. The blank on each
# side must be at least ten times that.
_BARS = {"module_width": 0.254, "module_height": 13, "quiet_zone": 4, "write_text": False}

_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(slips: Iterable[Slip], names: Mapping[str, str], now: datetime) -> dict[str, str]:
    """By file name: each warehouse's pick list and its slips. `names` are the products'."""
    by_warehouse = defaultdict(list)
    for slip in slips:
        by_warehouse[slip.parcel.warehouse].append(slip)
    files, taken = {}, set()
    for warehouse, here in sorted(by_warehouse.items()):
        stem = re.sub(r"\W+", "-", warehouse.lower())[:40]
        while stem in taken:
            stem += "_"
        taken.add(stem)
        facts = {"warehouse": warehouse, "slips": here, "names": names, "now": now}
        for page, more in (("pick-list", {"picks": picks(here)}), ("slips", {"bars": _bars})):
            files[f"{page}-{stem}.html"] = _templates.get_template(f"{page}.html").render(
                facts | more
            )
    return files


def _bars(code: str) -> str:
    return "data:image/svg+xml;base64," + b64encode(Code128(code).render(_BARS)).decode()
