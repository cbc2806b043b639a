"""Services cut texts in the middle of an emoji, and JSON readers refuse the half that is left.

On the standard library alone, since the MCP relay loads it too.
"""

import re

_ESCAPE = re.compile(rb"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", re.IGNORECASE)


def mended(json: bytes) -> bytes:
    """Each half becomes U+FFFD."""
    if rb"\ud" not in json and rb"\uD" not in json:
        return json
    return _ESCAPE.sub(lambda found: rb"\ufffd" if found[1] else found[0], json)
