"""A sample's gates as bounds to draw against their limits, and what they tell whoever is labelling."""

from math import inf
from typing import NamedTuple

from ae_kernel import AssuranceCase, CheckStatus, Decision, Problem
from ae_kernel.doubting.doubts import settle
from ae_kernel.phrases import counted
from ae_kernel.sampling.bounds import Interval
from ae_kernel.sampling.standing import MORE_LABELS
from ae_kernel.verdict import HANDOVER_UNKNOWN
from ae_render import outline
from ae_render.decision import sample_wording, wording
from ae_render.decision.gauges import P95, Gauge, gauges_by_limit
from ae_render.primitives.charts import Track

UNDECIDED = "UNDECIDED"
_RATE_REACH = 0.3
_FIXED_BY_LABELLING = (MORE_LABELS, "unlabelled-task", "stale-label")


class Span(NamedTuple):
    """One limit of a gate. A figure that the traces give, and the p95, have no bounds."""

    gauge: Gauge
    status: str
    """PASS, FAIL, WARN or UNDECIDED."""
    bounds: Interval | None = None
    reach: float = 0.0
    """How far to draw on each side of the limit. The labels do not change it, so the bounds are seen to close."""

    def known(self) -> str:
        """The bounds in words, or else the figure."""
        observed, show = self.gauge.result.observed, self.gauge.measure.show
        if self.bounds is None:
            about = "about " * (self.gauge.measure.code == P95.code)
            return "not known yet" if observed is None else about + self.gauge.figures()[0]
        if self.bounds.upper is None:
            return f"{show(self.bounds.lower, 0)} or more"
        return f"{show(self.bounds.lower, 0)} to {show(self.bounds.upper, 0)}"

    def closing(self) -> outline.Gauge:
        """For a narrow screen, with the limit in the middle of a scale that stays as it is."""
        observed, limit = self.gauge.result.observed, self.gauge.result.limit
        status = outline.status_of(self.status)
        if limit is None:
            return outline.Gauge(self.gauge.label, status, self.known(), "", None)

        def place(value: float) -> float:
            return 50 + 50 * (value - limit) / (self.reach or 1)

        track = None
        if self.bounds:
            stretch = place(self.bounds.lower), inf if self.bounds.upper is None else place(self.bounds.upper)
            track = Track(status.tone, None if observed is None else place(observed), stretch, 50, None)
        side = "max" if self.gauge.measure.passing_side == "below" else "min" if self.bounds else "limit"
        return outline.Gauge(self.gauge.label, status, self.known(), f"{side} {self.gauge.figures()[1]}", track)


class Advice(NamedTuple):
    """Whether to go on labelling."""

    title: str
    decision: Decision
    sentence: str


def spans(case: AssuranceCase) -> list[Span]:
    """A span for each limit, in the contract's order. There are none unless the case is a sample's."""
    standing, policy = sample_wording.partial_sample(case), case.policy
    if standing is None or policy is None or policy.sampling is None:
        return []
    money_usd = (policy.sampling.max_business_value_usd + policy.sampling.max_outcome_cost_usd) / 2
    bounds = standing.bounds
    bounded = {
        "gate.acceptable-rate": (bounds.acceptable_rate, _RATE_REACH),
        "gate.unit-economics": (bounds.cost_per_acceptable_outcome_usd, policy.max_cost_per_acceptable_outcome_usd),
        "gate.net-value": (bounds.expected_net_value_per_attempt_usd, money_usd),
        "gate.counterfactual": (bounds.incremental_net_value_vs_baseline_usd, money_usd),
    }
    undecided = case.undecided
    return [
        Span(
            gauge,
            UNDECIDED if gauge.result in undecided else gauge.result.status.value,
            *bounded.get(gauge.result.check_id, (None, 0.0)),
        )
        for gauge in gauges_by_limit(case)
    ]


def obstacles(case: AssuranceCase) -> list[Problem]:
    """What more labels will not fix: the problems, and the doubts that would withhold a SCALE once it is reached."""
    found = list(case.problems)
    if case.decision is Decision.INCOMPLETE:
        doubts = settle(case.doubts, case.accepted, is_green=True).problems
        found += [doubt for doubt in doubts if doubt not in found]
    return [problem for problem in found if problem.code not in _FIXED_BY_LABELLING]


def advice(case: AssuranceCase) -> Advice:
    """What to do now, given the case of a policy with `sampling`."""
    standing, codes = case.sampling, {problem.code for problem in case.problems}
    if standing and standing.more_labels:  # more labels may yet show that handovers make no difference
        codes.discard(HANDOVER_UNKNOWN)
    if standing is None or codes.difference(_FIXED_BY_LABELLING):
        return Advice("FIX FIRST", case.decision, "No number of labels gives a decision until this is fixed.")
    labels = counted(standing.labelled, "label")
    if standing.more_labels:
        so_far = f"{labels} so far" if standing.labelled else "No label yet"
        at_best = "" if standing.labelled else ", if all are acceptable"
        return Advice("KEEP LABELLING", case.decision, f"{so_far}. About {standing.more_labels:,} to go{at_best}.")
    if codes:
        return Advice("KEEP LABELLING", case.decision, "The labels would give SCALE, but some are stale.")
    title = f"DECIDED: {case.decision}"
    if sample_wording.open_stop(case):
        choice = "STOP is still open: label on only to learn whether the agent pays for itself."
        return Advice(title, case.decision, f"{labels} rule out SCALE, so you can stop. {choice}")
    if standing.settled_gates:
        labels = counted(standing.labelled + standing.unused_labels, "label")
    elif any(result.status is CheckStatus.FAIL for result in case.results) and not standing.labelled:
        return Advice(title, case.decision, f"The traces alone decide. {wording.MEANING[case.decision]}")
    return Advice(title, case.decision, f"Stop labelling: {labels} decide. {wording.MEANING[case.decision]}")
