"""A mail's HTML as the lines that its reader sees."""

import re
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

_BLOCKS = "p, div, br, tr, li, table, hr, h1, h2, h3, h4, h5, h6, blockquote"
_STRUCK = re.compile(r"line-through", re.I)
_HIDDEN = re.compile(
    r"display ?: ?none|visibility ?: ?hidden|mso-hide ?: ?all|(?<![\w-])color ?: ?transparent"
    r"|(?:font-size|opacity|max-height) ?: ?0(?:\.0+)?(?![.\d])",
    re.I,
)
_MARKED = re.compile(r"<(?:s|strike|del|input)[\s>]|<[^<>]{0,300}\shidden\b", re.I)
_INDENT = re.compile(r"border ?: ?(?:none|0)", re.I)
_MOST_RULES = 100


def shows_more_than_words(html: str) -> bool:
    """Whether it strikes out, hides or ticks something, which a plain copy of it would lose."""
    return any(each.search(html) for each in (_MARKED, _STRUCK, _HIDDEN))


def text_of(html: str) -> tuple[str, list[str]]:
    """The text less what is struck out, with ">" before a quotation; and what may not be seen."""
    from selectolax.lexbor import LexborHTMLParser

    tree = LexborHTMLParser(" ".join(html.split()))
    unseen = _unseen(tree)
    hidden = [" ".join(node.text(separator=" ").split()) for node in unseen]
    struck = [n for n in tree.css("[style]") if _STRUCK.search(_style(n))]
    for node in [*unseen, *struck, *tree.css("head, style, script, s, del, strike")]:
        for part in list(node.traverse(include_text=True)):
            if part.tag == "-text":
                part.replace_with("")
    for box in tree.css("input[type=checkbox], input[type=radio]"):
        box.insert_before("" if "checked" in box.attributes else "[ ] ")
    for nodes, before, after in (
        (
            [n for n in tree.css("blockquote") if not _INDENT.search(_style(n))],
            "\n\ue000",
            "\ue001\n",
        ),
        (tree.css("td, th"), "", "\t"),
        (tree.css(_BLOCKS), "\ue002", "\ue002"),
    ):
        for node in nodes:
            node.insert_before(before)
            node.insert_after(after)
    text = re.sub("[ \ue002]*\t[ \ue002]?\ue002?(?=[^\ue002 ])", "\t", tree.text())
    lines, depth = [], 0
    for line in re.split("[\n\ue002]", text):
        depth += line.count("\ue000")
        if words := line.strip(" \t\xa0\ue000\ue001"):
            lines.append("> " * min(depth, 1) + words)
        depth -= line.count("\ue001")
    return "\n".join(lines), hidden


def _unseen(tree: "LexborHTMLParser") -> list["LexborNode"]:
    """A style sheet's rule holds in some mail programs only, so what it strikes out is unsure."""
    from selectolax.lexbor import SelectolaxError

    nodes = tree.css("[hidden]") + [n for n in tree.css("[style]") if _HIDDEN.search(_style(n))]
    sheet = "".join(node.text() for node in tree.css("style")).replace("<!--", "")
    rules = [rule.split("{")[-2:] for rule in sheet.split("}") if "{" in rule]
    for selector in [s for s, style in rules if shows_more_than_words(style)][:_MOST_RULES]:
        with suppress(SelectolaxError):
            nodes += tree.css(selector)
    ids, outermost = {node.mem_id for node in nodes}, {}
    for node in nodes:
        above = node.parent
        while above and above.mem_id not in ids:
            above = above.parent
        if not above and node.tag != "style":
            outermost[node.mem_id] = node
    return list(outermost.values())


def _style(node: "LexborNode") -> str:
    return node.attributes.get("style") or ""
