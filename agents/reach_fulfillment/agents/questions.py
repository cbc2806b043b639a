"""Questions whose answers are quick to click, or to type: `reach inbox resolve ID 1`.

A stored answer is found by its question's words, schema and context. If any of them changes while
a step is parked, the person is asked again.
"""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from reach_agents import Context, ToolError
from reach_fulfillment.orders import Option
from reach_fulfillment.tickets import ticket_of

OptionT = TypeVar("OptionT", bound=Option)

CANCEL = "cancel"


class CalledOff(Exception):
    """A person answered "cancel", or rejected the question."""


class OnHold(Exception):
    """The order may never ship, so nobody is troubled with it until it is released."""


async def ask(
    ctx: Context, question: str, *, offers: Mapping[str, str] | None = None, **context: object
) -> str:
    """Any words may answer it. `offers` are answers with their labels, for one click."""
    _unless_held(ctx)
    schema: dict[str, Any] = {"type": ["string", "integer"], "pattern": r"\S"}
    if offers:
        schema["anyOf"] = [*_titled({**offers, CANCEL: "Cancel the order"}), {}]
    return await _answer(ctx, f"{question} Or answer {CANCEL}.", schema, context)


async def pick(ctx: Context, question: str, offers: Mapping[str, str], **context: object) -> str:
    """One of `offers`, and nothing else."""
    _unless_held(ctx)
    schema = {"enum": list(offers), "anyOf": _titled(offers)}
    return await _answer(ctx, f"{question} Answer {spelled_out(offers)}.", schema, context)


async def choose(
    ctx: Context,
    problem: str,
    options: Sequence[OptionT],
    words: Mapping[str, str],
    **context: object,
) -> OptionT | str:
    """One of the ranked `options`, by its number, or one of `words`, which say what they do."""
    numbers = range(1, len(options) + 1)
    choices = [f"{number}) {option}" for number, option in enumerate(options, 1)]
    choices += [f"{word}) {meaning}" for word, meaning in words.items()]
    answer = await _answer(
        ctx,
        f"{problem[:1].upper()}{problem[1:]}. Answer {'; '.join(choices)}",
        {"enum": [*map(str, numbers), *numbers, *words]},
        {"alternatives": [option.model_dump(exclude={"order", "later"}) for option in options]}
        | context,
    )
    return answer if answer in words else options[int(answer) - 1]


def spelled_out(offers: Mapping[str, str]) -> str:
    return "; ".join(f"{answer}) {label}" for answer, label in offers.items())


def complaint_about(answer: str) -> str:
    return f'"{answer[:100]}" did not answer it. '


def _titled(offers: Mapping[str, str]) -> list[dict[str, str]]:
    return [{"const": k, "title": label[:1].upper() + label[1:]} for k, label in offers.items()]


def _unless_held(ctx: Context) -> None:
    if ctx.task.state == "received" and ticket_of(ctx.task).holds.keys() - {"cash_on_delivery"}:
        raise OnHold


async def _answer(
    ctx: Context, question: str, schema: dict[str, Any], context: dict[str, Any]
) -> str:
    number = ctx.task.data.get("number") if ctx.task.parent_id else ctx.task.key
    is_named = number and not ctx.task.data.get("mail") and await ctx.patched("order-named")
    asked = f"Order {number}: {question}" if is_named else question
    try:
        answer = str(await ctx.ask(asked, schema, context=context)).strip()
    except ToolError as error:
        if error.code != "rejected":
            raise
        answer = CANCEL
    if answer.lower() == CANCEL:
        raise CalledOff(f"a person called it off when asked: {question.partition(' Answer ')[0]}")
    return answer
