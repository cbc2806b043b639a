"""What a status means for shipping. One that is not known here holds its order."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from reach_fulfillment.sales import Hold
from reach_fulfillment.wording import bare_words

Subject = Literal["order", "payment", "fulfillment", "risk"]
Effect = Literal["ship", "cancelled", "fulfilled", "part_refunded", "part_sent"]


class Held(NamedTuple):
    kind: Hold
    reason: str


ON_HOLD = Held("status", "it is on hold")
DRAFT = Held("status", "it is a draft or a quote")
PICK_UP = Held("status", "the customer is to pick it up")
_PENDING = Held("awaiting_payment", "its payment is pending")

_ANY: dict[str, Effect | Held] = {
    "cancell?ed|void(ed)?|(fully )?refunded|returned|restocked|trash(ed)?|deleted"
    "|已?取消|已退款|已退货|交易关闭|已关闭": "cancelled",
    "part(ial|ially|ly)? refund(ed)?|部分退款": "part_refunded",
    "unpaid|not paid|(pending|awaiting) payment|payment pending|[待未]付款|等待买家付款": _PENDING,
    "part(ial|ially|ly)? paid": Held("payment", "it is only partly paid"),
    "expired": Held("payment", "its payment has expired"),
    "(payment )?(failed|declined)": Held("payment", "its payment has failed"),
    "(on )?hold|held|scheduled": ON_HOLD,
    "(checkout |auto )?draft|quot(e|ation)": DRAFT,
}
_PARCEL: dict[str, Effect | Held] = {
    "unfulfilled|unshipped|not (shipped|fulfilled)|processing|open|new|confirmed|approved|released"
    "|paid|ready( to ship)?|to ship|awaiting (shipment|fulfill?ment|dispatch)"
    "|[待未]发货|已付款|等待卖家发货|买家已付款 等待卖家发货": "ship",
    "fulfilled|shipped|d[ie]spatched|delivered|completed?|closed|已发货|已完成|已签收|交易成功": (
        "fulfilled"
    ),
    "partial|part(ial|ially|ly)? (fulfilled|shipped|d[ie]spatched)|部分发货": "part_sent",
}
_MEANINGS: dict[Subject, dict[str, Effect | Held]] = {
    "order": {**_ANY, **_PARCEL, "pending": _PENDING},
    "fulfillment": {**_ANY, **_PARCEL, "pending|": "ship"},
    "payment": {
        **_ANY,
        "(fully )?paid|authori[sz]ed|captured|settled|completed?|succeeded|yes|y|true|1"
        "|已付款|已支付": "ship",
        "pending|due|no|n|false|0|未支付|待支付": _PENDING,
    },
    "risk": {
        "low|none|normal|accept|": "ship",
        "medium|elevated|investigate": Held("risk", "its risk of fraud is medium"),
        "high|highest|cancel": Held("risk", "its risk of fraud is high"),
    },
}
# A source that gives such a status can clear these holds. An unknown one is held by the first.
SPEAKS_OF: dict[Subject, tuple[Hold, ...]] = {
    "order": ("status", "awaiting_payment", "payment"),
    "fulfillment": ("status",),
    "payment": ("payment", "awaiting_payment"),
    "risk": ("risk",),
}
_CASH = re.compile(
    r"\b(cod|c o d|(cash|pay|payment) (on|upon) delivery|nachnahme|contra ?reembolso)\b|货到付款"
)
_PICK_UP = re.compile(r"\b(pick ?up|collect|collection)\b(?! (point|locker))|自提")


@lru_cache(maxsize=256)
def meaning(subject: Subject, status: str) -> Effect | Held:
    words = _words(status).removeprefix("wc ")
    for pattern, effect in _MEANINGS[subject].items():
        if re.fullmatch(pattern, words) and bool(words) == bool(status):
            return effect
    said = f"{words[:60] or status[:60]!r} is not known to mean ship" if status else "is empty"
    return Held(SPEAKS_OF[subject][0], f"its {subject} status {said}")


def is_cash_on_delivery(method: str) -> bool:
    return bool(_CASH.search(_words(method)))


def is_pick_up(service: str) -> bool:
    return bool(_PICK_UP.search(_words(service)))


def _words(text: str) -> str:
    return bare_words(text[:200])
