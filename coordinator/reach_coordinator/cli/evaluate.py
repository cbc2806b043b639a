"""`reach eval`."""

from pathlib import Path
from typing import Annotated

import typer

from reach_agents import Client
from reach_agents.evaluation import VARIANTS, Evaluation, Suite, Summary, summarize
from reach_agents.loop import Loop
from reach_agents.runtime.process import find
from reach_contracts.errors import suggest
from reach_coordinator.cli.options import AsJson, blocking, misuse
from reach_coordinator.cli.tables import show_table
from reach_coordinator.cli.terminal import paint, show_json, tell


@blocking
async def evaluate(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Cases, as TOML.")],
    model: Annotated[str | None, typer.Option(help="Another name in [models].")] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="VARIANT", help=f"Of: {', '.join(VARIANTS)}.")
    ] = None,
    concurrency: Annotated[int, typer.Option(min=1, max=64, help="Cases at once.")] = 4,
    as_json: AsJson = False,
) -> None:
    """Run cases against your model, with and without routing and compression.

    Reads and model calls are real, and are paid for. No write is sent.
    """
    variants = list(dict.fromkeys(name.lower() for name in only or VARIANTS))
    for variant in variants:
        if variant not in VARIANTS:
            raise misuse(f"--only: no variant {variant!r}; {suggest(variant, VARIANTS)}")
    suite = Suite.read(file)
    loop = find(suite.loop, Loop, "loop")
    rows = []
    async with Client() as reach:
        chosen = loop.but(model=model) if model else loop
        evaluation = Evaluation(reach, await reach.config(), suite, chosen)
        for variant in variants:
            tell(f"{variant}: {len(suite.cases)} cases")
            results = await evaluation.run(variant, concurrency=concurrency)
            summary = summarize(results)
            if as_json:
                show_json(summary.model_dump() | {"results": results})
                continue
            rows.append(_row(summary))
            for failed in (result for result in results if not result.success):
                tell(f"  {paint(failed.name, 'red')}: {paint('; '.join(failed.faults))}")
    if rows:
        show_table(rows)


def _row(summary: Summary) -> dict[str, str]:
    arguments = summary.argument_accuracy
    return {
        "with": summary.variant,
        "tools": f"{summary.tool_choice:.0%}",
        "arguments": "-" if arguments is None else f"{arguments:.0%}",
        "success": f"{summary.success:.0%}",
        "rounds": f"{summary.rounds:.1f}",
        "tokens in": f"{summary.prompt_tokens:,.0f}",
        "out": f"{summary.output_tokens:,.0f}",
        "seconds": f"{summary.seconds:.2f}",
        "total cost": f"{summary.cost:.4f}",
    }
