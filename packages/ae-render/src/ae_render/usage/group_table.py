"""The groups of a `usage` report as a table of a readable length, whose rows add up to its last."""

from collections.abc import Callable, Sequence
from heapq import nlargest
from math import fsum
from typing import NamedTuple

from ae_adapters.reading.attribute_names import ANY_KEY, OFFERED
from ae_adapters.reading.spend.groups import Breakdown, Group
from ae_adapters.reading.spend.periods import PERIODS
from ae_kernel.numeric.figures import percent
from ae_kernel.phrases import SHOWN, counted
from ae_render.primitives.money import alike

FIGURES = ("Tasks", "Calls", "Cost", "Share", "Cache reads", "Cache writes")
NO_TIME = "(no time)"
_MOST_PERIODS = 62
_DIGEST_SHOWN = 12


class CacheCost(NamedTuple):
    """What rates charge for the cache in some calls."""

    read_usd: float
    write_usd: float


_Row = tuple[Group, CacheCost]
"""A group, and what the cache costs in it."""


class GroupTable(NamedTuple):
    """A column for each name, then `FIGURES`. The last row is the total."""

    title: str
    names: list[str]
    rows: list[list[str]]
    costs_usd: list[float]
    """The known cost of each row but the total."""
    notes: str


def group_table(groups: Sequence[Group], breakdown: Breakdown, tasks: int, whole: bool = False) -> GroupTable:
    """The most expensive groups, with one row for all the others. A `whole` table has every group."""
    names = breakdown.by
    caches = map(CacheCost, breakdown.cache_read_costs_usd, breakdown.cache_write_costs_usd)
    rows = list(zip(groups, caches, strict=True))
    total_usd = fsum(group.known_cost_usd for group in groups)

    def summed(label: str, members: Sequence[_Row], task_count: str = "") -> list[str]:
        return [label, *[""] * (len(names) - 1), task_count, *_figures(members, total_usd, show)]

    show = alike(group.known_cost_usd for group in groups)
    shown, hidden = (rows, []) if whole else _parted(rows, _MOST_PERIODS if names[0] in PERIODS else SHOWN)
    cells = [[*_labels(row[0]), f"{row[0].tasks:,}", *_figures([row], total_usd, show)] for row in shown]
    costs_usd = [group.known_cost_usd for group, _ in shown]
    if hidden:
        cells.append(summed(f"{len(hidden):,} cheaper", hidden))
        costs_usd.append(fsum(group.known_cost_usd for group, _ in hidden))
    cells.append(summed("Total", rows, f"{tasks:,}"))

    notes = ["Calls are model calls. Cache reads and cache writes are parts of the row's cost."]
    if any(map(is_lower_bound, groups)):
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


def _parted(rows: list[_Row], most: int) -> tuple[list[_Row], list[_Row]]:
    """The most expensive rows in their order, and the others. A row of nothing but free tools is neither."""
    rows = [row for row in rows if row[0].known_cost_usd or not _has_only_tools(row[0])] or rows
    if len(rows) <= most + 1:
        return rows, []
    kept = set(nlargest(most, range(len(rows)), key=lambda number: rows[number][0].known_cost_usd))
    return [row for at, row in enumerate(rows) if at in kept], [row for at, row in enumerate(rows) if at not in kept]


def _labels(group: Group) -> list[str]:
    return [label_of(name, group) for name in group.key]


def label_of(name: str, group: Group) -> str:
    """The group's value under this name, in words."""
    if (value := group.key[name]) is not None:
        return value[:_DIGEST_SHOWN] if name == "prompt" and len(value) == 64 else value
    if name == "model" and _has_only_tools(group):
        return "(tools)"
    return NO_TIME if name in PERIODS else "(none)"


def _has_only_tools(group: Group) -> bool:
    return not (group.model_calls or group.failed_model_calls or group.unknown_cost_events)


def is_lower_bound(group: Group) -> bool:
    """Whether some of its cost is not known."""
    return bool(group.unknown_cost_events or group.partial_calls)


def _figures(rows: Sequence[_Row], total_usd: float, show: Callable[[float], str]) -> list[str]:
    calls = sum(group.model_calls + group.failed_model_calls for group, _ in rows)
    cost_usd = fsum(group.known_cost_usd for group, _ in rows)
    is_partial = any(is_lower_bound(group) for group, _ in rows)
    if not cost_usd:
        return [f"{calls:,}", "unknown" if is_partial else show(0), "", "", ""]
    return [
        f"{calls:,}",
        show(cost_usd) + "+" * is_partial,
        percent(cost_usd / total_usd),
        show(fsum(cache.read_usd for _, cache in rows)),
        show(fsum(cache.write_usd for _, cache in rows)),
    ]
