"""The one way in: every request, with its reply and who may send it."""

from reach_contracts.requests import operating, streaming, working
from reach_contracts.requests.base import REQUESTS, Request, Track

__all__ = ["REQUESTS", "Request", "Track", "operating", "streaming", "working"]
