"""What each of our programs does before it imports the rest. Imports are most of its start."""

import gc
import importlib
import sys


def import_quickly() -> None:
    """The caller sets its own threshold for the collector once it has imported the rest."""
    gc.set_threshold(500_000)  # imports make many objects and almost no garbage
    if "rich" in sys.modules:
        return
    # structlog would load rich and pygments, for tracebacks of a kind that we never print.
    sys.modules["rich"] = None  # type: ignore[assignment]
    try:
        importlib.import_module("structlog")
    finally:
        del sys.modules["rich"]
