"""Bounds on the figures that rest on a sample: the limits at which their gates would just pass and just fail."""

from bisect import bisect_left
from collections.abc import Callable
from functools import partial
from math import sqrt

from msgspec import Struct

from ae_kernel.costing.metrics import Metrics
from ae_kernel.numeric.rounding import difference, rounded
from ae_kernel.sampling import claims
from ae_kernel.sampling.sample import Sample

_HALVINGS = 24
_LEAST_UNIT_USD, _MOST_UNIT_USD = 1e-9, 1e9


class Interval(Struct, frozen=True):
    """Where a figure lies."""

    lower: float
    upper: float | None
    """`None` if the labels set no upper bound."""


class Bounds(Struct, frozen=True, kw_only=True):
    """By the name of each metric."""

    acceptable_rate: Interval
    cost_per_acceptable_outcome_usd: Interval
    expected_net_value_per_attempt_usd: Interval
    incremental_net_value_vs_baseline_usd: Interval


def bounds_of(sample: Sample, metrics: Metrics) -> Bounds:
    """The bounds. Those of a census are its figures."""
    if sample.is_census:
        rate = Interval(metrics.acceptable_rate, metrics.acceptable_rate)
        unit = Interval(metrics.cost_per_acceptable_outcome_usd or 0.0, metrics.cost_per_acceptable_outcome_usd)
        least_usd = most_usd = metrics.expected_net_value_per_attempt_usd
    else:
        rate, unit = _rate(sample), _unit_cost(sample)
        least_usd, most_usd = _net_value(sample)
    baseline_usd = metrics.baseline_net_value_per_attempt_usd
    gain = Interval(difference(least_usd, baseline_usd), difference(most_usd, baseline_usd))
    return Bounds(
        acceptable_rate=rate,
        cost_per_acceptable_outcome_usd=unit,
        expected_net_value_per_attempt_usd=Interval(least_usd, most_usd),
        incremental_net_value_vs_baseline_usd=gain,
    )


def _rate(sample: Sample) -> Interval:
    tasks = len(sample.tasks)
    counts = range(tasks + 1)
    first_unproven = bisect_left(counts, True, key=lambda count: not claims.acceptable_at_least(sample, count).holds())
    first_refuted = bisect_left(counts, True, key=lambda count: claims.acceptable_at_least(sample, count).fails())
    return Interval(rounded((first_unproven - 1) / tasks), rounded((first_refuted - 1) / tasks))


def _net_value(sample: Sample) -> tuple[float, float]:
    claim = partial(claims.net_value_at_least, sample)
    trace_usd = sample.trace_cost_usd / len(sample.tasks)
    worst_usd = -trace_usd - sample.terms.max_outcome_cost_usd
    best_usd = sample.terms.max_business_value_usd - trace_usd
    lower_usd = _edge(lambda least_usd: claim(least_usd).holds() is True, worst_usd, best_usd, _midway)
    upper_usd = _edge(lambda least_usd: claim(least_usd).fails(), best_usd, worst_usd, _midway)
    return lower_usd, upper_usd


def _unit_cost(sample: Sample) -> Interval:
    claim = partial(claims.unit_cost_at_most, sample)
    lower_usd, upper_usd = 0.0, None
    if claim(_LEAST_UNIT_USD).fails():
        lower_usd = _edge(lambda limit_usd: claim(limit_usd).fails(), _LEAST_UNIT_USD, _MOST_UNIT_USD, _geometric)
    if claim(_MOST_UNIT_USD).holds():
        upper_usd = _edge(
            lambda limit_usd: claim(limit_usd).holds() is True, _MOST_UNIT_USD, _LEAST_UNIT_USD, _geometric
        )
    return Interval(lower_usd, upper_usd)


def _edge(
    is_so: Callable[[float], bool], inside: float, outside: float, between: Callable[[float, float], float]
) -> float:
    """The last value, on the way from `inside` to `outside`, of which it is so."""
    for _ in range(_HALVINGS):
        middle = rounded(between(inside, outside))
        inside, outside = (middle, outside) if is_so(middle) else (inside, middle)
    return rounded(inside)


def _midway(first: float, second: float) -> float:
    return (first + second) / 2


def _geometric(first: float, second: float) -> float:
    return sqrt(first * second)
