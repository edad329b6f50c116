"""Each limit of a decision, with the agent's figure drawn against it."""

from math import inf, isfinite

from ae_kernel import AssuranceCase, CheckStatus, Decision
from ae_kernel.answers import NO_CAP_ON_CALLS
from ae_kernel.numeric.figures import usd
from ae_render import outline
from ae_render.decision import sample_gauges
from ae_render.decision.gauges import CALLS, Gauge, gauges_by_limit
from ae_render.decision.sample_gauges import Span
from ae_render.outline import Status
from ae_render.primitives import charts
from ae_render.primitives.money import alike

_NEEDS = {"above": "must be at least", "below": "must be at most", None: "the limit is"}


def limit_rows(case: AssuranceCase) -> list[outline.Gauge]:
    """In the contract's order. A limit that is none has no row."""
    sampled = sample_gauges.spans(case)
    spans = sampled or [Span(gauge, gauge.result.status) for gauge in gauges_by_limit(case)]
    spans = _with_money_alike([span for span in spans if not _is_none(span)])
    return [_row(case, span, span.known() if sampled else span.gauge.figures()[0]) for span in spans]


def _with_money_alike(spans: list[Span]) -> list[Span]:
    """A figure gets more digits only where it would look equal to its limit."""
    results = [span.gauge.result for span in spans if span.gauge.measure.show is usd]
    written = alike(result.observed for result in results)

    def show(amount_usd: float, extra_digits: int) -> str:
        return usd(amount_usd, extra_digits) if extra_digits else written(amount_usd)

    def shown_so(gauge: Gauge) -> Gauge:
        return gauge._replace(measure=gauge.measure._replace(show=show)) if gauge.measure.show is usd else gauge

    return [span._replace(gauge=shown_so(span.gauge)) for span in spans]


def _is_none(span: Span) -> bool:
    return span.gauge.measure is CALLS and not span.gauge.failures and (span.gauge.result.limit or 0) >= NO_CAP_ON_CALLS


def _row(case: AssuranceCase, span: Span, figure: str) -> outline.Gauge:
    gauge, result, status = span.gauge, span.gauge.result, _status(case, span)
    is_drawn = result.limit is not None and (result.observed is not None or span.bounds is not None)
    is_drawn = is_drawn and isfinite(result.limit or 0) and isfinite(result.observed or 0)
    words = gauge.measure.words.removeprefix("The ").rstrip(",")
    return outline.Gauge(
        label=words if gauge.measure.code == "own" else words.capitalize(),
        status=status,
        figure="" if figure == "N/A" else figure,
        needed="" if result.limit is None else f"{_NEEDS[gauge.passing_side]} {gauge.figures()[1]}",
        track=_track(span, status) if is_drawn else None,
    )


def _status(case: AssuranceCase, span: Span) -> Status:
    if span.status == sample_gauges.UNDECIDED:
        return Status("Undecided", "open")
    if span.status == CheckStatus.FAIL:
        return Status("Fails", "bad")
    if span.status != CheckStatus.PASS:
        return Status("Warning", "warn")
    return Status("Met so far", "plain") if case.decision is Decision.INCOMPLETE else Status("Passes", "good")


def _track(span: Span, status: Status) -> charts.Track:
    result, bounds = span.gauge.result, span.bounds
    values = [result.observed, result.limit]
    stretch = None
    if bounds is not None:
        stretch = (bounds.lower, inf if bounds.upper is None else bounds.upper)
        farthest = (result.limit or 0) + 2 * span.reach
        values += [bounds.lower, min(stretch[1], farthest)]
    scale = charts.RATES if span.gauge.measure.code == "rate" else charts.scale_for(values)
    return charts.track(scale, status.tone, result.observed, stretch, result.limit, span.gauge.passing_side)
