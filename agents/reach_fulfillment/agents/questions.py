"""Questions whose answers are quick to click, or to type: `reach inbox resolve ID 1`.

A stored answer is found by its question's words, schema and context. If any of them changes while
a step is parked, the person is asked again.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from reach_agents import Context, ToolError
from reach_fulfillment.orders import Option
from reach_fulfillment.tickets import ticket_of

OptionT = TypeVar("OptionT", bound=Option)

CANCEL = "cancel"
_CANCELLING = "Cancel the order"
_TYPED = re.compile(r"(?:^|; )(?:or )?with (.+?)(?=; |\.?$)")


class CalledOff(Exception):
    """A person answered "cancel", or rejected the question."""


class OnHold(Exception):
    """The order may never ship, so nobody is troubled with it until it is released."""


async def ask(
    ctx: Context,
    question: str,
    *,
    offers: Mapping[str, str] | None = None,
    buttons: Mapping[str, str] | None = None,
    refused: str | None = None,
    **context: object,
) -> str:
    """Any words may answer it. `offers` and `buttons` are answers with their labels, for one click.

    `refused` is the last answer to this question, if it would not do.
    """
    _unless_held(ctx)
    schema: dict[str, Any] = {"type": ["string", "integer"], "pattern": r"\S"}
    if offers:
        schema["anyOf"] = [*_titled({**offers, CANCEL: _CANCELLING}), {}]
    complaint = "" if refused is None else f'"{refused[:100]}" did not answer it. '
    labels = {**(offers or {}), **(buttons or {})}
    card = _card(question, labels, _CANCELLING, complaint=complaint.strip(), hide=["candidates"])
    return await _answer(ctx, f"{complaint}{question} Or answer {CANCEL}.", schema, card, context)


async def pick(
    ctx: Context, question: str, offers: Mapping[str, str], *, rejected: str, **context: object
) -> str:
    """One of `offers`, and nothing else. Rejecting the question picks `rejected`."""
    _unless_held(ctx)
    schema = {"enum": list(offers), "anyOf": _titled(offers)}
    question = f"{question} Answer {spelled_out(offers)}."
    card = _card(question, offers, offers[rejected])
    try:
        return await _answer(ctx, question, schema, card, context)
    except CalledOff:
        return rejected


async def choose(
    ctx: Context,
    problem: str,
    options: Sequence[OptionT],
    words: Mapping[str, str],
    **context: object,
) -> OptionT | str:
    """One of the ranked `options`, by its number, or one of `words`, which say what they do.

    The last word is what rejecting the question comes to.
    """
    numbered = dict(enumerate(options, 1))
    spelled = spelled_out({**{str(n): str(option) for n, option in numbered.items()}, **words})
    question = f"{_capital(problem)}. Answer {spelled}"
    labels = {**{str(n): option.label for n, option in numbered.items()}, **words}
    answer = await _answer(
        ctx,
        question,
        {"enum": [*map(str, numbered), *numbered, *words]},
        _card(question, labels, [*words.values()][-1], hide=["alternatives"]),
        {"alternatives": [option.model_dump(exclude={"order", "later"}) for option in options]}
        | context,
    )
    return answer if answer in words else options[int(answer) - 1]


def spelled_out(offers: Mapping[str, str]) -> str:
    return "; ".join(f"{answer}) {label}" for answer, label in offers.items())


def _card(question: str, labels: Mapping[str, str], reject: str, **more: object) -> dict[str, Any]:
    """Additions to a schema, by which the console shows buttons in place of what to type."""
    plain, _, how = question.rpartition(" Answer ")
    typed = _TYPED.findall(how)
    hint = f"Type {', or '.join(typed)}." if typed else ""
    form = {"question": plain, "hint": hint, "reject": _capital(reject), **more}
    return {"anyOf": [*_titled(labels), {}], "x-form": form}


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def _titled(offers: Mapping[str, str]) -> list[dict[str, str]]:
    return [{"const": answer, "title": _capital(label)} for answer, label in offers.items()]


def _unless_held(ctx: Context) -> None:
    if ctx.task.state == "received" and ticket_of(ctx.task).holds.keys() - {"cash_on_delivery"}:
        raise OnHold


async def _answer(
    ctx: Context,
    question: str,
    schema: dict[str, Any],
    card: dict[str, Any],
    context: dict[str, Any],
) -> str:
    number = ctx.task.data.get("number") if ctx.task.parent_id else ctx.task.key
    is_named = number and not ctx.task.data.get("mail") and await ctx.patched("order-named")
    asked = f"Order {number}: {question}" if is_named else question
    if await ctx.patched("question-cards"):
        schema = schema | card
    try:
        answer = str(await ctx.ask(asked, schema, context=context)).strip()
    except ToolError as error:
        if error.code != "rejected":
            raise
        answer = CANCEL
    if answer.lower() == CANCEL:
        raise CalledOff(f"a person called it off when asked: {question.partition(' Answer ')[0]}")
    return answer
