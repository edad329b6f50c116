"""`renderer.usage-html@1`: what traces cost, as a page to send."""

from collections.abc import Sequence
from typing import NamedTuple

from ae_adapters.reading.spend.usage import Usage
from ae_kernel import Problem
from ae_kernel.phrases import SHOWN, counted
from ae_render.html import charts
from ae_render.html.page import Opening, Status, Tile, clipped, page
from ae_render.usage import wording
from ae_render.usage.group_table import FIGURES, group_table

_SUBJECT = "What does this agent cost?"
_MOST_TASKS = 10


class _Split(NamedTuple):
    """One way to divide the cost, as bars and as a table."""

    title: str
    note: str
    bars: list[charts.Bar]
    header: Sequence[str]
    rows: list[list[str]]
    left_out: int = 0


def render_usage_page(usage: Usage) -> str:
    """The cost in a sentence and what it lacks; then the cost by group, by model and by task."""
    totals = usage.totals
    days = f"{wording.days(usage.selection)} " if usage.selection else ""
    splits = [*_groups(usage), _models(usage), _tasks(usage)]
    return page(
        "usage",
        Opening(_SUBJECT, None, _headline(usage), days + wording.summary(usage)),
        alerts=[f"Not in the cost: {line}" for line in wording.left_out(usage)],
        tiles=[
            Tile("Cost", wording.total_cost(usage)),
            Tile("Tasks", f"{totals.tasks:,}"),
            Tile("Model calls", f"{totals.model_calls + totals.failed_model_calls:,}"),
            Tile("Tool calls", f"{totals.tool_calls:,}"),
        ],
        splits=[split for split in splits if split.rows],
        warnings=usage.warnings,
        matches=wording.matches(usage),
        manifest=[("Source", usage.source), ("Prices", usage.prices), ("Renderer", "renderer.usage-html@1")],
    )


def render_refusal_page(problems: Sequence[Problem]) -> str:
    """Why there are no figures."""
    summary = f"{counted(len(problems), 'problem')} to mend:"
    opening = Opening("Agent Economics", Status("INCOMPLETE", "open"), "There are no figures yet.", summary, problems)
    return page("page", opening, alerts=[], manifest=[])


def _headline(usage: Usage) -> str:
    cost, tasks = wording.total_cost(usage), counted(usage.totals.tasks, "task")
    return f"The calls of {tasks} cost {'an unknown amount' if cost == 'unknown' else cost}."


def _groups(usage: Usage) -> list[_Split]:
    if not usage.groups or usage.breakdown is None:
        return []
    title, names, rows, costs_usd, notes = group_table(usage.groups, usage.breakdown, usage.totals.tasks)
    labelled = [[", ".join(map(clipped, filter(None, row[: len(names)]))), *row[len(names) :]] for row in rows]
    parts = [
        (label, cost_usd, cost, share)
        for (label, _, _, cost, share, _), cost_usd in zip(labelled[:-1], costs_usd, strict=True)
    ]
    return [_Split(title, notes, charts.bars(parts), (", ".join(names), *FIGURES), labelled)]


def _models(usage: Usage) -> _Split:
    models = list(usage.models.items())[:SHOWN]
    rows = [wording.model_row(name, model) for name, model in models]
    parts = [
        (row[0], model.known_cost_usd or 0, row[-1], counted(model.calls, "call"))
        for row, (_, model) in zip(rows, models, strict=True)
    ]
    note = "Input, output and cache are counts of tokens."
    return _Split("By model", note, charts.bars(parts), wording.MODEL_HEADER, rows, len(usage.models) - len(rows))


def _tasks(usage: Usage) -> _Split:
    rows = list(map(wording.task_row, usage.tasks[:_MOST_TASKS]))
    return _Split("The dearest tasks", "", [], wording.TASK_HEADER, rows, len(usage.tasks) - len(rows))
