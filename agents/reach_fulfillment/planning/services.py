"""Which offers honour the shipping method that a customer paid for."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from datetime import date
from functools import lru_cache, partial

from reach_fulfillment.wording import bare_words

from .market import Market, Offer
from .policy import Policy, ServiceRule

_FILLER = re.compile(r"\b(shipping|delivery|service|postage)\b")
_COLLECTION = re.compile(
    r"\b(pick ?ups?|collect(ion)?|in store|curbside|lockers?|retrait|recogida|ritiro)\b"
    r"|(af|op)halen|abhol|自提|自取|取货|到店"
)
# More than a speed: only the shop knows which of its services does this.
_SPECIAL = re.compile(
    r"\b(saturday|sunday|weekend|evening|noon|\d+ ?[ap]m|signed|signature|insured|white glove"
    r"|installation|chilled|frozen|digital|download|e ?mail|no shipping)\b|冷链|保价"
)
_SPAN = re.compile(
    r"(?<!\d)(\d{1,3})(?:st|nd|rd|th)? ?(?:business |working |个)?"
    r"(?:(?P<hours>h(?:ours?|rs?)?\b|小时)|(?P<weeks>weeks?\b)|days?\b|werktage|jours?\b|天|工作日|日达)"
)
_SPEEDS = [
    (0, re.compile(r"\bsame ?day\b|当[日天]|即日")),
    (1, re.compile(r"\b((next|one) ?(business |working )?day|overnight)\b|[次翌]日|次晨")),
    (1, re.compile(r"\b(tracked|express|mail) ?24\b|\bspecial delivery\b")),
    (
        2,
        re.compile(r"\b((second|two) ?(business |working )?day|(tracked|express|mail) ?48)\b|隔日"),
    ),
    (3, re.compile(r"\bthree ?(business |working )?day\b")),
]
_EXPRESS = re.compile(
    r"\b(expr[eè]ss\w*|exprés|priority|expedited|fast|urgente?|(?<!no )rush"
    r"|(first|1st) class(?! (package|mail)))\b|加急|特快|急速|极速"
)
_ABROAD = re.compile(r"\b(international|intl|worldwide|global)\b|国际")
_EXPRESS_DAYS, _EXPRESS_DAYS_ABROAD = 2, 5
_NO_PROMISE = re.compile(
    r"\b(standard\w*|std|estándar|economy|economique|économique|ground|regular|normal|basic|budget"
    r"|saver|free|flat|(table|fixed) ?rate|(second|2nd) class|first class|no rush"
    r"|parcel (post|select)|media mail|gratis|gratuit[aeo]?|grátis|kostenlos\w*|\w*pauschale"
    r"|forfait|precio fijo|tariffa unica|vast tarief)\b"
    r"|标准|普通|经济|包邮|免邮|免费|免运费|统一费率|固定运费|平邮"
)
# These promise nothing by themselves, but "Premium delivery" may.
_PLAIN = re.compile(
    r"\b(shipping|delivery|service|postage|shipment|and|handling|packing|rate|generic|default|custom"
    r"|home|local|domestic|national|international|worldwide|rest of (the )?world|uk|us|eu|mainland"
    r"|heavy goods|weight based|tracked|post|mail|parcel|courier|versand|lieferung|livraison"
    r"|expédition|envío|spedizione|verzending)\b|快递|配送|物流|运费"
)


def honouring(name: str | None, market: Market, policy: Policy) -> list[Market]:
    """The markets to try in turn: the service of that name, then all that keep its promise.

    There are none if the name is not understood.
    """

    def only(test: Callable[[Offer], bool]) -> Market:
        return replace(market, offers=list(filter(test, market.offers)))

    if not name or not name.strip():
        return [market]
    for method, rule in policy.services.items():
        if _words(method) == _words(name):
            allowed = [only(partial(_obeys, rule=rule))]
            return allowed if rule.max_days is None else _earliest_first(allowed)
    named = only(lambda offer: _is_called(offer, name))
    markets = [named] if named.offers else []
    if (days := _promised_days(_words(name))) is not None:
        markets.append(only(lambda offer: offer.transit_days <= days or _is_called(offer, name)))
    return markets if days in (None, math.inf) else _earliest_first(markets)


def _earliest_first(markets: list[Market]) -> list[Market]:
    """Speed was paid for, so a warehouse that can send it sooner beats a cheaper one."""
    return [
        replace(market, offers=[offer for offer in market.offers if offer.leaves <= day])
        for market in markets
        for day in sorted({offer.leaves for offer in market.offers}) or [date.max]
    ]


def why_not_understood(name: str) -> str:
    collected = _COLLECTION.search(_words(name))
    problem = "reads as a collection, not a delivery" if collected else "is not understood"
    return (
        f'the shipping method "{name}" {problem}; to ship such orders unasked, name it under '
        "[services] in shop/policy.toml, with the services to `use` or its `max_days`"
    )


def _obeys(offer: Offer, rule: ServiceRule) -> bool:
    in_time = rule.max_days is None or offer.transit_days <= rule.max_days
    return in_time and (not rule.use or any(_is_called(offer, name) for name in rule.use))


def _is_called(offer: Offer, name: str) -> bool:
    names = (offer.carrier, offer.service, f"{offer.carrier} {offer.service}")
    return _gist(name) in map(_gist, names)


def _promised_days(words: str) -> float | None:
    """The most days in transit: infinite if the name promises nothing, None if it is unclear."""
    if _COLLECTION.search(words) or _SPECIAL.search(words):
        return None
    promises = [days for days, pattern in _SPEEDS if pattern.search(words)]
    # Of a range such as "3-5 days", only the end stands next to the unit.
    for span in _SPAN.finditer(words):
        number = int(span[1])
        promises.append(number // 24 if span["hours"] else number * (5 if span["weeks"] else 1))
    if promises:
        return max(promises)
    if _EXPRESS.search(words):
        return _EXPRESS_DAYS_ABROAD if _ABROAD.search(words) else _EXPRESS_DAYS
    if _NO_PROMISE.search(words) or (words and not _PLAIN.sub("", words).strip()):
        return math.inf
    return None


@lru_cache(maxsize=1024)
def _gist(name: str) -> str:
    return "".join(_FILLER.sub("", _words(name)).split()) or name


@lru_cache(maxsize=1024)
def _words(name: str) -> str:
    return bare_words(name.replace("™", ""))
