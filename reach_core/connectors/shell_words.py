"""Arguments become a command's words. Each stays within its own."""

import json
import re
from collections.abc import Iterator

from reach_contracts.config.programs import PLACEHOLDER, placeholders
from reach_contracts.errors import ToolError
from reach_contracts.payloads import Data


def command_words(templates: list[str], args: Data) -> Iterator[str]:
    """A list that fills a whole word becomes a word for each item."""
    options_ended = False
    for template in templates:
        whole = PLACEHOLDER.fullmatch(template)
        if whole and isinstance(items := args.get(whole["name"]), list):
            words = [_text(item) for item in items]
        else:
            words = [filled(template, args)]
        names = " and ".join(placeholders(template))
        for word in words:
            if "\0" in word:
                raise ToolError("invalid_arguments", f"{names}: remove the NUL character")
            if word.startswith("-") and not (template.startswith("-") or options_ended):
                raise ToolError(
                    "invalid_arguments",
                    f"{names}: a value that starts with '-' would be read as an option; "
                    'change it, or put "--" before it in the tool\'s argv',
                )
            yield word
        options_ended |= template == "--"


def filled(template: str, args: Data) -> str:
    def value(match: re.Match[str]) -> str:
        if match["literal"]:
            return match["literal"]
        if args.get(match["name"]) is None:
            raise ToolError("invalid_arguments", f"{match['name']}: the command needs a value")
        return _text(args[match["name"]])

    return PLACEHOLDER.sub(value, template)


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
