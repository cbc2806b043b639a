"""SQL is kept in a file beside the module that runs it."""

import re
from pathlib import Path


def statements_beside(module_file: str) -> dict[str, str]:
    """The statements of the `.sql` file beside a module, each under its `-- name:` line."""
    text = Path(module_file).with_suffix(".sql").read_text(encoding="utf-8")
    _, *parts = re.split(r"^-- name: (\w+)\n", text, flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))
