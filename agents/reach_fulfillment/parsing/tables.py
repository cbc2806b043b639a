"""Turn the rows of a table with headings into order lines: "4 cs x Blue mug"."""

import re

_SEPARATORS = [
    re.compile(each) for each in (r" *\| *", r" *\t *", r" {2,}", r" *[,，] *", r" *; *")
]
_HEADINGS = {
    "count": r"qty|quantity|qty ordered|order qty|count|units|pcs|数量",
    "unit": r"uom|u/m|unit|unit of measure|pack|单位",
    "name": (
        r"(?:item|product)s?(?: name| description)?|description|desc|name|商品|品名|产品|"
        r"(?:商品|产品)?名称"
    ),
    "code": r"sku|(?:item |product |stock )?code|(?:item|part) (?:no|number|#)|ref|货号|编号",
    "option": r"colou?r|variant|options?|颜色|规格",
    "size": r"size|尺码",
    "note": r"notes?|comments?|remarks?|备注",
    "price": (
        r"(?:unit |line |net )?(?:price|cost|total|amount|value)(?: each)?|each|net|vat"
        r"|rate|subtotal"
        r"|单价|金额|小计|合计"
    ),
    "position": r"#|no|line|pos|序号",
}
_HEADING = re.compile(
    "(?:"
    + "|".join(f"(?P<{kind}>{names})" for kind, names in _HEADINGS.items())
    + r")\.?(?: ?\(.{1,3}\))?",
    re.I,
)
# A form gives each part of an address a line and a label.
_ADDRESS_FIELD = re.compile(
    r"\n(?:city|town|town ?/ ?city|state|county|province|region|post(?:al)? ?code|zip(?: code)?"
    r"|country|address(?: line)? [23]) ?:[ \t]*(?=\S)",
    re.I,
)
_RULE = re.compile(r"[-=+|:_ \t]*")
_FIGURE = re.compile(r"[£$€¥]? ?[\d.,]*[%元]?")
_TOTAL = re.compile(r"(?:sub ?|grand |order )?total:?|vat|tax|合计|总计", re.I)


def without_tables(text: str) -> str:
    """A row that does not fit its headings stays as it is, and so is asked about."""
    lines: list[str] = []
    layout = None
    for line in _ADDRESS_FIELD.sub(", ", text).split("\n"):
        if layout and line.strip() and _RULE.fullmatch(line):
            continue
        if layout and (row := _row(_cells(line, layout[0]), layout[1])) is not None:
            lines.append(row)
        elif heading := _layout(line):
            layout = heading
        else:
            lines.append(line)
    return "\n".join(lines)


def _cells(line: str, separator: re.Pattern[str]) -> list[str]:
    return separator.split(line.strip(" |").rstrip("\t"))


def _layout(line: str) -> tuple[re.Pattern[str], list[str]] | None:
    if len(line) > 200 or not re.search(_HEADINGS["count"], line, re.I):
        return None
    for separator in _SEPARATORS:
        found = [_HEADING.fullmatch(cell) for cell in _cells(line, separator)]
        kinds = [str(each.lastgroup) for each in found if each]
        if len(kinds) == len(found) and kinds.count("count") == 1 and {"name", "code"} & {*kinds}:
            return separator, kinds
    return None


def _row(cells: list[str], kinds: list[str]) -> str | None:
    words = [cell for cell in cells if not _FIGURE.fullmatch(cell)]
    if len(cells) > 1 and len(words) == 1 and _TOTAL.fullmatch(words[0]):
        return ""
    if not kinds.index("count") < len(cells) <= len(kinds):
        return None
    row = dict.fromkeys(_HEADINGS, "")
    for kind, cell in zip(kinds, cells, strict=False):
        if kind in {"price", "position"} and not _FIGURE.fullmatch(cell):
            return None
        row[kind] = f"{row[kind]} {cell.strip('-')}".strip()
    if not row["count"][:1].isdecimal():
        return None
    figures = [cell for cell, kind in zip(cells, kinds, strict=False) if kind in {"unit", "price"}]
    if not _adds_up(row["count"], figures):
        row["note"] += f" (line total of {figures[-1]})"
    unit = (
        ""
        if row["unit"].lower() == "each" or (_FIGURE.fullmatch(row["unit"]) and "." in row["unit"])
        else row["unit"]
    )
    size = f"size {row['size']}" if row["size"] else ""
    code = f"({row['code']})" if row["code"] and row["name"] else row["code"]
    stated = re.findall(r"\d+\.\d\d|(?<=[£$€¥])\d+", " ".join(figures).replace(",", ""))
    sign = re.search("[£$€¥]", " ".join(figures))
    price = f"= {sign[0] if sign else '¤'}{stated[0]}" if stated else ""
    parts = (row["count"], unit, "x", row["name"], row["option"], size, code, price)
    return " ".join(filter(None, parts)) + (f", {row['note']}" if row["note"] else "")


def _adds_up(count: str, cells: list[str]) -> bool:
    """A total that is not the count times the price casts doubt on the count."""
    prices = [
        float(p)
        for cell in cells
        for p in re.findall(r"^\D?(\d+(?:\.\d+)?)$", cell.replace(",", ""))
    ]
    if len(prices) < 2 or not count.isdecimal():
        return True
    return any(abs(float(count) * prices[0] - total) <= total / 200 for total in prices[1:])
