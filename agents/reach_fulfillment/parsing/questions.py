"""Put doubts to the customer, in the language of the order."""

import re

from .catalog import Catalog
from .results import Doubt, Reason
from .tokens import HAN

MOST_ASKED = 5
_WORDING: dict[Reason, tuple[str, str]] = {
    "unknown_item": ('We could not find "{}" in the catalog.', "商品目录里没有找到“{}”。"),
    "ambiguous_item": ('Which product do you mean by "{}"?', "“{}”指的是哪件商品？"),
    "missing_quantity": ('How many of "{}" would you like?', "“{}”需要多少？"),
    "unclear_quantity": ('What quantity do you mean by "{}"?', "“{}”具体是多少？"),
    "unclear_change": ('What should "{}" change in the order?', "“{}”是要怎样修改订单？"),
    "unclear_destination": ('Which address should we use: "{}"?', "应该寄到哪个地址：“{}”？"),
    "unclear_deadline": ('By which date do you need it ("{}")?', "最晚哪天需要送到（“{}”）？"),
    "unread": ('What should be done about "{}"?', "“{}”应如何处理？"),
    "about_an_order": ('"{}" seems to be about an earlier order.', "“{}”似乎是关于之前的订单。"),
    "not_an_order": (
        '"{}" does not read as an order. Which products would you like, and how many?',
        "“{}”看起来不是订单。请问需要哪些商品，各要多少？",
    ),
    "too_long": (
        "The message is over {} characters long. Please send it as several orders.",
        "消息超过了 {} 个字符，请分成几个订单发送。",
    ),
}
_PACKS = ('How many packs of {1} do you mean by "{0}"?', "“{0}”是多少包（每包 {1} 件）？")
_CHOICES = (" Did you mean {}?", "您要的是不是：{}？")
_REST = ("There are {} more points to clear up.", "另有 {} 处需要确认。")


def question_for(doubts: list[Doubt], message: str, catalog: Catalog) -> str | None:
    chinese = bool(re.search(f"[{HAN}]", message))
    questions = []
    for doubt in doubts[:MOST_ASKED]:
        question = _WORDING[doubt.reason][chinese].format(doubt.text)
        if doubt.reason.endswith("quantity") and len(doubt.candidates) == 1:
            size = catalog.products[doubt.candidates[0]].pack
            question = _PACKS[chinese].format(doubt.text, size) if size else question
        if doubt.candidates and doubt.reason in {"unknown_item", "ambiguous_item"}:
            names = [f"{catalog.products[sku].name} ({sku})" for sku in doubt.candidates]
            question += _CHOICES[chinese].format((" or ", "、")[chinese].join(names))
        questions.append(question)
    if len(doubts) > MOST_ASKED:
        questions.append(_REST[chinese].format(len(doubts) - MOST_ASKED))
    return " ".join(questions) or None
