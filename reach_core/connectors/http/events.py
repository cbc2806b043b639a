"""Server-sent events, read from bytes that arrive cut anywhere."""

import codecs
import re
from typing import NamedTuple

_LINE_END = re.compile(r"\r\n|\r|\n")


class ServerEvent(NamedTuple):
    name: str
    data: str


class EventReader:
    def __init__(self) -> None:
        self._decode = codecs.getincrementaldecoder("utf-8-sig")("replace").decode
        self._line: list[str] = []  # the parts of one that has not ended
        self._after_return = False
        self._name = ""
        self._data: list[str] = []

    def feed(self, received: bytes) -> list[ServerEvent]:
        text = self._decode(received)
        *ends, rest = _LINE_END.split(text.removeprefix("\n") if self._after_return else text)
        self._after_return = text.endswith("\r")
        events = []
        for end in ends:
            line, self._line = "".join([*self._line, end]), []
            field, _, value = line.partition(":")
            if field == "data":
                self._data.append(value.removeprefix(" "))
            elif field == "event":
                self._name = value.strip()
            elif not line:
                if any(self._data):
                    events.append(ServerEvent(self._name, "\n".join(self._data)))
                self._name, self._data = "", []
        self._line.append(rest)
        return events
