"""Two calls and their difference, on a terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

from reach_contracts.differences import changed_words
from reach_contracts.payloads import Data
from reach_coordinator.cli.terminal import paint, show, show_fields


def show_call(title: str, call: Mapping[str, Any]) -> None:
    show(f"{paint(title, 'bold')}  {paint(call['tool'])}")
    args = call["args"]
    show_fields(args if isinstance(args, dict) else {"arguments": args})


def show_differences(differences: Sequence[Data]) -> None:
    from pydantic_core import to_json

    for each in differences:
        words = changed_words(each)
        show(f"  {paint(each['path'], 'bold')}{paint(f': {words}') if words else ''}")
        for sign, side, colour in (("-", "earlier", "red"), ("+", "now", "green")):
            show(paint(f"    {sign} {to_json(each[side]).decode()}", colour))
