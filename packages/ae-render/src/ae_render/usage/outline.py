"""What the report of `usage` says: the cost, what it lacks and where it lies, and then the figures."""

from collections.abc import Iterator
from itertools import islice
from math import fsum

from ae_adapters.reading.spend.usage import Usage
from ae_kernel.numeric.figures import percent
from ae_kernel.phrases import SHOWN, counted
from ae_render.outline import Bars, Depth, Report, Section, Table, Text, Tile, facts, the_rest
from ae_render.primitives import charts
from ae_render.primitives.money import alike
from ae_render.usage import wording
from ae_render.usage.group_table import FIGURES, group_table

_MOST_BARS = 7


def outline_of(usage: Usage) -> Report:
    """The tasks are listed only if no groups were asked for."""
    totals, cost = usage.totals, wording.total_cost(usage)
    tasks = counted(totals.tasks, "task")
    sections = [
        facts("why", "Why the true cost may be higher", wording.lacking(usage), Depth.ANSWER),
        facts("next", "What to do next", wording.next_steps(usage), Depth.ANSWER),
        *(_bars(number, *split, totals.known_cost_usd) for number, split in enumerate(wording.splits(usage).items())),
        *_tables(usage),
        facts("left-out", "Not in the cost", wording.left_out(usage)),
        facts("warnings", "Warnings", usage.warnings),
        facts("prices", "Source and prices", wording.prices(usage), Depth.RECORD),
    ]
    return Report(
        title=f"Usage: {cost if cost != 'unknown' else 'cost unknown'} for {tasks}",
        question="What does this agent cost?",
        status=None,
        headline=f"The calls of {tasks} cost {'an unknown amount' if cost == 'unknown' else cost}.",
        summary=wording.summary(usage),
        sections=sections,
        tiles=[
            Tile("Tasks", f"{totals.tasks:,}"),
            Tile("Model calls", f"{totals.model_calls + totals.failed_model_calls:,}"),
            Tile("Tool calls", f"{totals.tool_calls:,}"),
        ],
    )


def _bars(number: int, name: str, parts: list[wording.Part], total_usd: float) -> Section:
    if rest := parts[_MOST_BARS:] if len(parts) > _MOST_BARS + 1 else []:
        others = wording.Part(
            f"{len(rest):,} cheaper", fsum(part.cost_usd for part in rest), all(part.is_whole for part in rest)
        )
        parts = [*parts[:_MOST_BARS], others]
    show = alike(part.cost_usd for part in parts)
    rows = [
        (label, cost_usd, wording.cost(cost_usd, not is_whole, show), percent(cost_usd / total_usd) if cost_usd else "")
        for label, cost_usd, is_whole in parts
    ]
    return Section(f"bars-{number}", f"By {name}", [Bars(charts.bars(rows))], Depth.ANSWER)


def _tables(usage: Usage) -> Iterator[Section]:
    if usage.groups and usage.breakdown:
        title, names, rows, _, notes = group_table(usage.groups, usage.breakdown, usage.totals.tasks)
        yield Section(
            "groups", title, [Table((*names, *FIGURES), rows, "l" * len(names) + "r" * len(FIGURES)), Text(notes)]
        )
    models = Table(wording.MODEL_HEADER, wording.model_rows(dict(islice(usage.models.items(), SHOWN))), "lrrrrrr")
    yield Section("models", "Tokens by model", [models, the_rest(len(usage.models) - SHOWN, "model")])
    if usage.groups is None:
        tasks = Table(wording.TASK_HEADER, wording.task_rows(usage.tasks[:SHOWN]), "llrrr")
        yield Section("tasks", "The most expensive tasks", [tasks, the_rest(len(usage.tasks) - SHOWN, "task")])
