"""What the report of `usage` says: the cost, what it lacks and where it lies, and then the figures."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from math import fsum

from ae_adapters.reading.spend.periods import PERIODS, periods_between
from ae_adapters.reading.spend.usage import Usage
from ae_kernel.numeric.figures import percent
from ae_kernel.phrases import SHOWN, counted
from ae_render.outline import Bars, Depth, Report, Section, Table, Text, Tile, Trend, facts, the_rest
from ae_render.primitives import charts
from ae_render.primitives.money import alike
from ae_render.usage import bill_wording, savings, wording
from ae_render.usage.group_table import FIGURES, NO_TIME, group_table

_MOST_BARS = 7
_MOST_COLUMNS, _MOST_NAMED_COLUMNS = 750, 31


def outline_of(usage: Usage) -> Report:
    """The tasks are listed only if no groups were asked for."""
    totals, cost = usage.totals, wording.total_cost(usage)
    tasks = counted(totals.tasks, "task")
    bill, repriced = usage.bill, usage.repriced
    worth_a_change, all_causes = savings.where_to_spend_less(usage)
    sections = [
        facts("why", "Why the true cost may be higher", wording.lacking(usage), Depth.ANSWER),
        facts("next", "What to do next", wording.next_steps(usage), Depth.ANSWER),
        facts("bill", "Beside the bill", bill_wording.findings(bill) if bill else [], Depth.ANSWER),
        worth_a_change,
        facts("repriced", "On another model", savings.on_other_models(repriced) if repriced else [], Depth.ANSWER),
        *(_chart(number, *split, usage) for number, split in enumerate(wording.splits(usage).items())),
        all_causes,
        *([savings.repriced_models(repriced)] if repriced else []),
        *([bill_wording.differences(bill)] if bill else []),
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


def _chart(number: int, name: str, parts: list[wording.Part], usage: Usage) -> Section:
    """Periods stand in order of time, and the empty ones keep their place."""
    is_period = name in PERIODS and usage.breakdown is not None and name in usage.breakdown.by
    timed = {part.name: part for part in parts if part.name != NO_TIME} if is_period else {}
    periods = periods_between(min(timed), max(timed), name) if timed else []
    if not 0 < len(periods) <= _MOST_COLUMNS:
        return _bars(number, name, parts, usage.totals.known_cost_usd)
    in_order = [timed.get(period) or wording.Part(period, 0.0, True) for period in periods]
    untimed = [part for part in parts if part.name == NO_TIME]
    if len(periods) <= _MOST_BARS:
        return _bars(number, name, [*in_order, *untimed], usage.totals.known_cost_usd)
    return Section(f"bars-{number}", f"By {name}", [Trend(partial(_columns, in_order, untimed))], Depth.ANSWER)


def _columns(periods: list[wording.Part], untimed: list[wording.Part]) -> tuple[str, list[charts.Series], Table]:
    """Their figures are in the table of groups."""
    title = "Cost" if all(part.is_whole for part in periods) else "Known cost"
    points = [(part.name, part.cost_usd or None) for part in periods]
    series = charts.series(title, points, alike(part.cost_usd for part in periods))
    if len(series.columns) > _MOST_NAMED_COLUMNS:
        series = series._replace(columns=[column._replace(title="") for column in series.columns])
    notes = [f"Calls without a time are not drawn: {wording.cost(own.cost_usd, not own.is_whole)}." for own in untimed]
    return "".join(notes), [series], Table((), [], "")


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
