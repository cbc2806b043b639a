"""Tells the readers of a task's output what is new, whichever core holds them."""

import orjson

from reach_bus import frames
from reach_bus.topology import private_queue
from reach_core.domain.output.places import Tail
from reach_core.queries.followers import Followers


class Newswire:
    """It only hurries things along: a reader that misses something finds it stored."""

    def __init__(self, username: str, send: frames.Send, followers: Followers) -> None:
        self._username = username
        self._send = send
        self._followers = followers
        self._other_cores: list[str] = []

    def stored(self, root_ids: list[str], mailboxes: list[str]) -> None:
        self._other_cores = [private_queue(self._username, each) for each in mailboxes]
        self._followers.stored(root_ids)
        self._pass_on(["stored", root_ids])

    def written(self, tail: Tail) -> None:
        self._followers.hear(tail)
        self._pass_on(["tail", [*tail]])

    def receive(self, news: bytes) -> None:
        match orjson.loads(news):
            case "stored", root_ids:
                self._followers.stored(root_ids)
            case "tail", fields:
                self._followers.hear(Tail(*fields))

    def _pass_on(self, news: object) -> None:
        for queue in self._other_cores:
            self._send(queue, frames.news_line(news))
