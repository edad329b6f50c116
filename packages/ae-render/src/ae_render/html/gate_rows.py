"""Each gate of a decision, drawn against its limit."""

from math import inf
from typing import NamedTuple

from ae_kernel import AssuranceCase, CheckResult, CheckStatus, Decision
from ae_kernel.numeric.figures import percent
from ae_render.decision import sample_gauges
from ae_render.decision.gauges import gauges_by_limit
from ae_render.decision.sample_gauges import Span
from ae_render.html import charts
from ae_render.html.page import Status
from ae_render.primitives import axes

RATES = axes.Scale(0, 1, 0, 100)
_SIDES: dict[str, charts.Side] = {
    "gate.acceptable-rate": "above",
    "gate.net-value": "above",
    "gate.counterfactual": "above",
    "gate.unit-economics": "below",
    "gate.tail-cost": "below",
    "gate.runtime-caps": "below",
}
_NEEDS = {"above": "must be at least", "below": "must be at most", None: "the limit is"}
_PLAIN_LABELS = {
    "Acceptable rate": "Results that are acceptable",
    "Acceptable, bound": "Results that are acceptable, at worst",
    "Cost per acceptable": "Cost of an acceptable result",
    "p95 task cost": "Cost that 95% of tasks stay within",
    "Highest task cost": "Cost of the dearest task",
    "Net value": "Value of a task, after all costs",
    "Gain over baseline": "Gain over the baseline, per task",
    "Most calls": "Most calls in one task",
    "Highest trace cost": "Most spent on one task's calls",
}


class GateRow(NamedTuple):
    """One limit, and how the agent stands to it."""

    label: str
    status: Status
    figure: str
    needed: str
    track: charts.Track | None
    detail: str


def gate_rows(case: AssuranceCase) -> list[GateRow]:
    """A row for each limit, in the contract's order."""
    spans = sample_gauges.spans(case)
    if spans:
        return [_row(case, span, span.known()) for span in spans]
    return [_row(case, Span(gauge, gauge.result.status), gauge.figures()[0]) for gauge in gauges_by_limit(case)]


def _row(case: AssuranceCase, span: Span, figure: str) -> GateRow:
    gauge, result = span.gauge, span.gauge.result
    status, side = _status(case, span), _side(result)
    is_drawn = result.limit is not None and (result.observed is not None or span.bounds is not None)
    speaks_for_itself = span.status == sample_gauges.UNDECIDED or (is_drawn and result.status is CheckStatus.PASS)
    return GateRow(
        label=_PLAIN_LABELS.get(gauge.label, gauge.label),
        status=status,
        figure="" if figure == "N/A" else figure,
        needed="" if result.limit is None else f"{_NEEDS[side]} {gauge.show(result.limit)}",
        track=_track(span, status, side) if is_drawn else None,
        detail="" if speaks_for_itself else result.message,
    )


def _status(case: AssuranceCase, span: Span) -> Status:
    if span.status == sample_gauges.UNDECIDED:
        return Status("Undecided", "open")
    if span.status == CheckStatus.FAIL:
        return Status("Fails", "bad")
    if span.status != CheckStatus.PASS:
        return Status("Warning", "warn")
    return Status("Met so far", "plain") if case.decision is Decision.INCOMPLETE else Status("Passes", "good")


def _side(result: CheckResult) -> charts.Side | None:
    """The side of the limit that passes. That of a user's own gate shows only in its result."""
    if result.check_id in _SIDES:
        return _SIDES[result.check_id]
    if result.observed is None or result.limit in (None, result.observed) or result.status is CheckStatus.WARN:
        return None
    assert result.limit is not None
    return "below" if (result.observed < result.limit) == (result.status is CheckStatus.PASS) else "above"


def _track(span: Span, status: Status, side: charts.Side | None) -> charts.Track:
    result, bounds = span.gauge.result, span.bounds
    values = [result.observed, result.limit]
    stretch = None
    if bounds is not None:
        stretch = (bounds.lower, inf if bounds.upper is None else bounds.upper)
        farthest = (result.limit or 0) + 2 * span.reach
        values += [bounds.lower, min(stretch[1], farthest)]
    is_rate = span.gauge.show is percent and side == "above"
    scale = RATES if is_rate else charts.scale_for(values)
    return charts.track(scale, status.tone, result.observed, stretch, result.limit, side)
