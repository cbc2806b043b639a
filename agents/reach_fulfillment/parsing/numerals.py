"""Whole numbers written in digits, English words or Chinese characters."""

from collections.abc import Sequence

_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
SMALL_NUMBERS = {word: value for value, word in enumerate(_UNITS.split())} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), start=2)
}
_SCALES = {"hundred": 100, "thousand": 1000, "million": 10**6, "billion": 10**9}
HAN_DIGITS = (
    {digit: value for value, digit in enumerate("零一二三四五六七八九")}
    | {digit: value for value, digit in enumerate("〇壹贰叁肆伍陆柒捌玖")}
    | {"两": 2, "俩": 2, "仨": 3}
)
HAN_SCALES = {"十": 10, "拾": 10, "百": 100, "佰": 100, "千": 1000, "仟": 1000, "万": 10**4}
LONGEST_NUMBER = 12


def digits(word: str) -> float | None:
    """The value of 12, 1,200 or 1.5. "1.000" has none: it is one here and a thousand there."""
    if len(word) > LONGEST_NUMBER or len(word.partition(".")[2]) == 3:
        return None
    return float(word.replace(",", ""))


def english_number(words: Sequence[str]) -> tuple[int, int]:
    """The number that `words` begin with, and how many words it takes (0 if there is none)."""
    total = group = used = 0
    room = 100
    for position, word in enumerate(words):
        if word in SMALL_NUMBERS and SMALL_NUMBERS[word] < room:
            group += SMALL_NUMBERS[word]
            room = 10 if SMALL_NUMBERS[word] >= 20 else 0
        elif word == "hundred":
            group, room = (group or 1) * 100, 100
        elif word in _SCALES:
            total, group, room = total + (group or 1) * _SCALES[word], 0, 100
        elif used == position > 0 and (word, room) in {("and", 100), ("-", 10), ("-", 100)}:
            continue
        else:
            break
        used = position + 1
    return total + group, used


def chinese_number(text: str) -> int | None:
    """The value of 十二, 两百五 or 一百零五; none for a guess such as 两三 (two or three)."""
    total, digit, scale = 0, None, 1
    for character in text:
        if character in HAN_SCALES:
            scale = HAN_SCALES[character]
            if scale == 10**4:
                total = (total + (digit or 0) or 1) * scale
            else:
                total += (digit or 1) * scale
            digit = None
        elif digit:
            return None
        else:
            digit = HAN_DIGITS[character]
            scale = scale if digit else 1
    return total + (digit or 0) * max(scale // 10, 1)
