"""Where a Chinese address begins and ends."""

import re
from collections.abc import Iterator

from reach_fulfillment.addresses.places import find_place, is_place_name

from .postal import Cued
from .tokens import HAN

_HAN_CUE = re.compile(
    r"(?P<label>(?:收货|收件|送货|配送)?(?:地址|目的地|收货地点?|城市)[是为]?:? ?"
    r"|[改配快邮]?[寄送发运递][到往至去]:? ?)|改?[到往至去给寄送发在] ?"
    rf"|(?P<bare>[\s,.;:])(?=[{HAN}]{{2,3}}[省市][{HAN}]{{2,20}}\d{{1,5}}号)"
)
# With no cue, an address after one of these may be the invoice's or the signer's.
_NOT_FOR_THE_GOODS = re.compile(r"[票账谢]|\n\s*\n")
_HAN_RUN = re.compile(rf"[{HAN}a-z\d#-]{{2,60}}(?: [{HAN}\d]{{1,20}}[区路街号室]){{0,5}}")
_HAN_ADDRESS = re.compile(
    r"(?:(?![和再要两]|\d+[个件台只把]).)*"
    r"(?:[省市区县镇村路街道巷弄号室楼栋幢层座园厦苑]|单元|广场|中心|大学|公司|仓库?|办公室)"
    r"(?:\d{3,4}(?![\d个件台只把]))?"
)
_HAN_ADDRESS_END = re.compile(r"[和再要两吧谢]|[\d一二三四五六七八九十]+[个件台只把]")


def chinese_addresses(text: str, unread: str) -> Iterator[Cued]:
    position = 0
    aside = _NOT_FOR_THE_GOODS.search(text)
    while cue := _HAN_CUE.search(unread, position):
        position = cue.end()
        if re.match(r"\d{1,5} [a-z]|[a-z]", unread[position : position + 7]) or not (
            run := _HAN_RUN.match(unread, position)
        ):
            continue
        if cue["bare"] and aside and aside.start() < position:
            continue
        town = next((n for n in range(min(len(run[0]), 12), 1, -1) if is_place_name(run[0][:n])), 0)
        address = _HAN_ADDRESS.match(run[0])
        length = address.end() if address else 0
        if not (town or cue["label"] or (length and find_place(run[0][:length]))):
            continue
        # A province may stand before the town with no 省 to mark it: 浙江杭州.
        if not town and not length:
            unknown = len(_HAN_ADDRESS_END.split(run[0])[0])
            length = next((size for size in range(3, 9) if find_place(run[0][:size])), unknown)
        # Or a country before it: 英国伯明翰.
        town += next(
            (
                n
                for n in range(8, 1, -1)
                if town
                and not length
                and is_place_name(run[0][town : town + n])
                and town + n <= len(run[0])
            ),
            0,
        )
        if max(town, length) > 1:
            position = run.start() + max(town, length)
            yield Cued(cue.start(), run.start(), position)
