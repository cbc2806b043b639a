"""What the carrier has seen of a parcel."""

from pydantic import BaseModel

from reach_agents import tool
from reach_fulfillment.orders import Code

from .answers import Track
from .api import send
from .labels import label_with

# NY, which follows the making of a label, and UN say nothing of where the parcel is.
_STATUSES = {
    "AC": "accepted",
    "IT": "in transit",
    "AT": "delivery attempted",
    "EX": "delivery problem",
    "DE": "delivered",
    "SP": "delivered",  # to a collection point
}


class LatestScan(BaseModel):
    """`status` is null until the carrier has the parcel. `mark` changes with each scan."""

    status: str | None = None
    mark: str | None = None


@tool(effect="read", timeout="30s", backoff="1s")
async def latest_scan(tracking: Code) -> LatestScan:
    """Say where a parcel with a ShipEngine label has got to."""
    label = await label_with(tracking)
    track = await send("GET", f"/v1/labels/{label.label_id}/track", Track)
    if not (status := _STATUSES.get(track.status_code)):
        return LatestScan()
    latest = max((event.occurred_at.isoformat() for event in track.events), default="")
    return LatestScan(status=status, mark=f"{track.status_code} {latest}")
