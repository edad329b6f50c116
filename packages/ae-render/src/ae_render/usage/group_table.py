"""The groups of a `usage` report as a table of a readable length, whose rows add up to its last."""

from collections.abc import Sequence
from math import fsum
from typing import NamedTuple

from ae_adapters.reading.attribute_names import ANY_KEY, OFFERED
from ae_adapters.reading.spend.groups import Breakdown, Group
from ae_adapters.reading.spend.periods import PERIODS
from ae_kernel.numeric.figures import percent, usd
from ae_kernel.phrases import SHOWN, counted
from ae_render.primitives.escaping import markdown_text
from ae_render.primitives.markdown import section, table

FIGURES = ("Tasks", "Calls", "Cost", "Share", "Cache")
_MOST_PERIODS = 62
_DIGEST_SHOWN = 12

_Row = tuple[Group, float]
"""A group, and what the cache costs in it."""


class GroupTable(NamedTuple):
    """A column for each name, then `FIGURES`. The last row is the total."""

    title: str
    names: list[str]
    rows: list[list[str]]
    costs_usd: list[float]
    """The known cost of each row but the total."""
    notes: str


def group_section(groups: Sequence[Group], breakdown: Breakdown, tasks: int) -> str:
    """The table in Markdown."""
    if not groups:
        return ""
    title, names, rows, _, notes = group_table(groups, breakdown, tasks)
    return section(
        markdown_text(title),
        table((*map(markdown_text, names), *FIGURES), rows, "l" * len(names) + "r" * len(FIGURES)),
        markdown_text(notes),
    )


def group_table(groups: Sequence[Group], breakdown: Breakdown, tasks: int, whole: bool = False) -> GroupTable:
    """The dearest groups, or the latest periods, with one row for all the others. A `whole` table has every group."""
    names = breakdown.by
    rows = list(zip(groups, breakdown.cache_costs_usd, strict=True))
    total_usd = fsum(group.known_cost_usd for group in groups)

    def summed(label: str, members: Sequence[_Row], task_count: str = "") -> list[str]:
        return [label, *[""] * (len(names) - 1), task_count, *_figures(members, total_usd)]

    in_time = names[0] in PERIODS
    most = _MOST_PERIODS if in_time else SHOWN
    hidden = len(rows) - most if len(rows) > most + 1 and not whole else 0
    shown = rows[hidden:] if in_time else rows[: len(rows) - hidden]
    cells = [[*_labels(row[0]), f"{row[0].tasks:,}", *_figures([row], total_usd)] for row in shown]
    costs_usd = [group.known_cost_usd for group, _ in shown]
    if hidden and in_time:
        cells.insert(0, summed(f"{hidden:,} earlier", rows[:hidden]))
        costs_usd.insert(0, fsum(group.known_cost_usd for group in groups[:hidden]))
    elif hidden:
        cells.append(summed(f"{hidden:,} others", rows[-hidden:]))
        costs_usd.append(fsum(group.known_cost_usd for group in groups[-hidden:]))
    cells.append(summed("Total", rows, f"{tasks:,}"))

    notes = ["Calls are model calls. Cache is the part of a row's cost that pays for reading and writing the cache."]
    if any(map(_is_lower_bound, groups)):
        notes.append("A cost with + is known only in part.")
    if sum(group.tasks for group in groups) > tasks:
        notes.append("A task counts in each row in which it has a call.")
    if hidden:
        notes.append(f"--format csv lists all {counted(len(rows), 'group')}.")
    words = [name.removeprefix(ANY_KEY) for name in names]
    zone = f" ({breakdown.timezone})" if set(names) & set(PERIODS) else ""
    return GroupTable(f"By {' and '.join(words)}{zone}", list(map(_title, names)), cells, costs_usd, " ".join(notes))


def _title(name: str) -> str:
    return name.capitalize() if name in (*PERIODS, *OFFERED, "model", "agent") else name.removeprefix(ANY_KEY)


def _labels(group: Group) -> list[str]:
    return [_label(name, value, group) for name, value in group.key.items()]


def _label(name: str, value: str | None, group: Group) -> str:
    if value is not None:
        return value[:_DIGEST_SHOWN] if name == "prompt" and len(value) == 64 else value
    if name == "model" and not (group.model_calls or group.failed_model_calls or group.unknown_cost_events):
        return "(tools)"
    return "(no time)" if name in PERIODS else "(none)"


def _is_lower_bound(group: Group) -> bool:
    return bool(group.unknown_cost_events or group.partial_calls)


def _dollars(cost_usd: float, total_usd: float) -> str:
    """Whole cents line up in a column, and beside a large total nothing finer matters."""
    return f"${cost_usd:,.2f}" if total_usd >= 10 and cost_usd >= 0.01 else usd(cost_usd)


def _figures(rows: Sequence[_Row], total_usd: float) -> list[str]:
    calls = sum(group.model_calls + group.failed_model_calls for group, _ in rows)
    cost_usd = fsum(group.known_cost_usd for group, _ in rows)
    is_partial = any(_is_lower_bound(group) for group, _ in rows)
    if not cost_usd:
        return [f"{calls:,}", "unknown" if is_partial else usd(0), "", ""]
    cache_usd = fsum(cache for _, cache in rows)
    return [
        f"{calls:,}",
        _dollars(cost_usd, total_usd) + "+" * is_partial,
        percent(cost_usd / total_usd),
        percent(cache_usd / cost_usd),
    ]
