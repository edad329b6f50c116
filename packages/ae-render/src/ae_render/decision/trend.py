"""A decision's figures over time."""

from collections.abc import Callable
from typing import NamedTuple

from ae_adapters.reading.spend.trend import Period, trend_of
from ae_kernel import AssuranceCase
from ae_kernel.numeric.figures import percent
from ae_kernel.phrases import counted
from ae_render.outline import Table
from ae_render.primitives import charts
from ae_render.primitives.money import alike


class _Figure(NamedTuple):
    title: str
    of: Callable[[Period], float | None]
    show: Callable[[float], str]
    limit: charts.Limit | None = None

    def cell(self, period: Period) -> str:
        value = self.of(period)
        return "none" if value is None else self.show(value)


def over_time(case: AssuranceCase) -> tuple[str, list[charts.Series], Table] | None:
    """Notes, pictures and their figures. There are none unless the tasks start on several days."""
    trend = trend_of(case)
    if trend is None or case.policy is None:
        return None
    notes = [f"By the {trend.unit} in which a task starts ({trend.timezone})."]
    figures = [
        _Figure("Tasks", lambda period: period.tasks or None, "{:,.0f}".format),
        _Figure(
            "Cost of a task's calls",
            lambda period: period.mean_trace_cost_usd,
            alike(own.mean_trace_cost_usd for own in trend.periods),
        ),
    ]
    if any(period.metrics for period in trend.periods):
        least = charts.Limit(case.policy.min_acceptable_rate, "above")
        most = charts.Limit(case.policy.max_cost_per_acceptable_outcome_usd, "below")
        figures[:0] = [
            _Figure("Results that are acceptable", _acceptable_rate, percent, least),
            _Figure("Cost of an acceptable result", _unit_cost_usd, alike(map(_unit_cost_usd, trend.periods)), most),
        ]
        notes.append(f"A hollow column misses the limit. In a {trend.unit} with few tasks, that may be chance.")
    else:
        notes.append("Only what comes from the traces is drawn, since not every task has a label.")
    if trend.left_out:
        notes.append(f"Left out: {counted(trend.left_out, 'task')} with no start time, or one over five years earlier.")
    series = [
        charts.series(title, [(period.name, of(period)) for period in trend.periods], show, limit)
        for title, of, show, limit in figures
    ]
    header = [trend.unit.capitalize(), *(figure.title for figure in figures)]
    rows = [[period.name, *(figure.cell(period) for figure in figures)] for period in trend.periods if period.tasks]
    return " ".join(notes), series, Table(header, rows, "l" + "r" * len(figures))


def _acceptable_rate(period: Period) -> float | None:
    return period.metrics.acceptable_rate if period.metrics else None


def _unit_cost_usd(period: Period) -> float | None:
    return period.metrics.cost_per_acceptable_outcome_usd if period.metrics else None
