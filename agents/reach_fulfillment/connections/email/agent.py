"""Mails the customer when their order ships."""

from reach_agents import Agent, Context, Event
from reach_fulfillment.orders import Progress

agent = Agent("email")


@agent.on("order.shipped")
async def tell(event: Event, ctx: Context) -> None:
    if "order" not in event.data:
        return
    progress = Progress.model_validate(event.data)
    if to := progress.order.destination.email:
        subject = f"{_what(progress)} is on its way"
        await ctx.call("smtp.send", {"to": to, "subject": subject, "text": _letter(progress)})


def _what(progress: Progress) -> str:
    what = "A replacement for your order" if progress.replaces else "Your order"
    return f"{what} {progress.number}" if progress.number else what


def _letter(progress: Progress) -> str:
    name = progress.order.destination.name
    paragraphs = [f"Hello {name}," if name else "Hello,", f"{_what(progress)} is on its way."]
    for parcel in progress.shipments:
        lines = [f"{parcel.carrier}, tracking number {parcel.tracking}"]
        lines += [parcel.tracking_url] if parcel.tracking_url else []
        lines += [f"  {units} x {sku}" for sku, units in parcel.items.items()]
        paragraphs.append("\n".join(lines))
    if progress.later:
        rest = ", ".join(f"{line.quantity} x {line.sku}" for line in progress.later)
        paragraphs.append(f"These will follow: {rest}.")
    return "\n\n".join(paragraphs)
