"""Collects orders from the mail folder, and mails the customer when their order ships."""

from reach_agents import Agent, Context, Event, ToolError
from reach_fulfillment.files.mime import KEY_PREFIX, key_of
from reach_fulfillment.orders import Progress, count
from reach_fulfillment.stock_checks import stock_of

agent = Agent("email")


@agent.on("folder.changed")
async def collect(event: Event, ctx: Context) -> None:
    while (await ctx.call("imap.collect")).data["more"]:
        pass


@agent.on("mail.set_aside")
async def report(event: Event, ctx: Context) -> None:
    if event.data.get("alert"):
        await ctx.alert(event.data["summary"], event.data)


@agent.on("order.shipped")
async def tell(event: Event, ctx: Context) -> None:
    if "order" not in event.data:
        return
    progress = Progress.model_validate(event.data)
    if to := progress.order.destination.email:
        subject = f"{_what(progress)} is on its way"
        stock = await stock_of(sorted(count(progress.all_lines)), ctx)
        names = {sku: product.name for sku, product in stock.products.items()}
        letter = {"to": to, "subject": subject, "text": _letter(progress, names)}
        try:
            # Named, so that a product's new name does not make it another mail.
            sent = await ctx.call("smtp.send", letter, name="tracking")
        except ToolError as error:
            about = f"the mail about order {progress.number or ctx.task.id}"
            raise ToolError(error.code, f"{about}: {error.message}") from error
        # A person who vouches for an unconfirmed mail may give no result.
        if id := (sent.data or {}).get("message_id"):
            ctx.alias(key_of(id))  # so that a reply or a bounce finds the order


def _what(progress: Progress) -> str:
    what = "A replacement for your order" if progress.replaces else "Your order"
    # A Message-ID means nothing to whoever wrote the mail.
    has_number = progress.number and not progress.number.startswith(KEY_PREFIX)
    return f"{what} {progress.number}" if has_number else what


def _letter(progress: Progress, names: dict[str, str]) -> str:
    name = progress.order.destination.name
    paragraphs = [f"Hello {name}," if name else "Hello,", f"{_what(progress)} is on its way."]
    for parcel in progress.shipments:
        lines = [f"{parcel.carrier}, tracking number {parcel.tracking}"]
        lines += [parcel.tracking_url] if parcel.tracking_url else []
        lines += [f"  {units} x {names.get(sku, sku)}" for sku, units in parcel.items.items()]
        paragraphs.append("\n".join(lines))
    if progress.later:
        rest = ", ".join(f"{n} x {names.get(sku, sku)}" for sku, n in count(progress.later).items())
        paragraphs.append(f"Not in this delivery: {rest}.")
    return "\n\n".join(paragraphs)
