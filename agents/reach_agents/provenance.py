"""Where a result came from, how old it is and how long it took, as a model is told."""

import re

from reach_contracts.calls import BUILT_IN_TOOLS, CallResult
from reach_contracts.payloads import Data

# As it stands in a prompt, however often that has been quoted. No two runs agree on it.
PROVENANCE = re.compile(
    r'source\\*":\\*"\w+\\*",\\*"age_seconds\\*":\d+,\\*"latency_seconds\\*":[\d.]+'
)


def provenance(result: CallResult) -> Data:
    """Empty for what the core answers itself: a page of a stale result must not pass for live."""
    if result.tool in BUILT_IN_TOOLS or result.source == "started":
        return {}
    return {
        "source": result.source,
        "age_seconds": max(round(result.age), 0),
        "latency_seconds": max(round(result.latency, 2), 0),
    }
