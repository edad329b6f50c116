"""A decision's tasks, added up by the day, week or month in which they start."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, date, timedelta
from math import fsum
from zoneinfo import ZoneInfo

from msgspec import Struct

from ae_adapters.reading.spend.periods import period_of
from ae_kernel import AssuranceCase
from ae_kernel.costing.costs import TaskCost
from ae_kernel.costing.metrics import Metrics, measure
from ae_kernel.evidence.period import day_of

_MOST_DAYS = {"day": 45, "week": 366, "month": 5 * 365}


class Period(Struct, frozen=True, kw_only=True):
    """The tasks that start in one period. It may have none."""

    name: str
    tasks: int
    mean_trace_cost_usd: float | None
    metrics: Metrics | None
    """Only if every task of the case has a label: a sample says too little of each period."""


class Trend(Struct, frozen=True, kw_only=True):
    """Periods in a row, the earliest first."""

    unit: str
    timezone: str
    periods: list[Period]
    left_out: int
    """Tasks without a start, or that start more than five years before the last one."""


def trend_of(case: AssuranceCase) -> Trend | None:
    """The trend in the shortest unit that gives few enough periods. There is none unless tasks start on several days."""
    timezone = case.segmentation.timezone if case.segmentation else "UTC"
    by_day = _by_day(case.tasks, timezone)
    last = max(by_day, default=date.min)
    first = min((day for day in by_day if (last - day).days < _MOST_DAYS["month"]), default=last)
    if first == last:
        return None
    span = (last - first).days
    unit = next(unit for unit, most in _MOST_DAYS.items() if span < most)
    groups: dict[str, list[TaskCost]] = defaultdict(list)
    for offset in range(span + 1):
        day = first + timedelta(offset)
        groups[str(period_of(day, unit))] += by_day.get(day, [])
    baseline = case.baseline if all(task.acceptable is not None for task in case.tasks) else None
    periods = [
        Period(
            name=name,
            tasks=len(tasks),
            mean_trace_cost_usd=fsum([task.trace_cost_usd for task in tasks]) / len(tasks) if tasks else None,
            metrics=measure(tasks, baseline) if tasks and baseline else None,
        )
        for name, tasks in groups.items()
    ]
    left_out = len(case.tasks) - sum(period.tasks for period in periods)
    return Trend(unit=unit, timezone=timezone, periods=periods, left_out=left_out)


def _by_day(tasks: Sequence[TaskCost], timezone: str) -> dict[date, list[TaskCost]]:
    zone = UTC if timezone == "UTC" else ZoneInfo(timezone)
    by_day = defaultdict(list)
    for task in tasks:
        start = next(filter(None, (event.timestamp for event in task.events)), None)
        if day := day_of(start, zone):
            by_day[day].append(task)
    return by_day
