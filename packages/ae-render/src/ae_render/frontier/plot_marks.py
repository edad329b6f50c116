"""What a plot of a study shows, whatever it is drawn with."""

from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

from ae_frontier.case import Comparison, FrontierCase
from ae_frontier.stats.net import NetFinding
from ae_kernel.numeric.figures import percent, usd
from ae_render.frontier import candidate_wording, wording
from ae_render.outline import Gauge, Status
from ae_render.primitives import axes, charts

_FINDINGS = {
    NetFinding.WITHIN_MARGIN: ("dot", "good"),
    NetFinding.UNDECIDED: ("square", "soft"),
    NetFinding.WORSE: ("ring", "bad"),
}
_NO_CHEAPER = ("dot", "soft")
_MEANINGS = {
    ("diamond", "reference"): "in use now",
    ("target", "good"): "chosen",
    _NO_CHEAPER: "about as good, not shown cheaper",
    ("square", "soft"): "undecided",
}
_LEADING = 3


class Point(NamedTuple):
    """An arm on the plane of cost and quality. Its bounds are the worst that the evidence allows."""

    arm_id: str
    cost_usd: float
    rate: float
    cost_bound_usd: float
    rate_bound: float
    dominated: bool
    shape: str
    colour: str
    leads: bool = True
    """Whether a plot must name it: the reference, the most promising candidates and the best one."""


class Threshold(NamedTuple):
    """A cost or a rate that an arm is held to."""

    value: float
    label: str


class Range(NamedTuple):
    """An observed figure, the bound that is tested, and a colour that says whether that passes."""

    observed: float
    bound: float | None
    colour: str


class Panel(NamedTuple):
    """One test over all candidates, in the order of `by_promise` and on one scale."""

    title: str
    limit: float | None
    limit_label: str
    scale: axes.Scale
    ranges: list[Range]
    gauges: list[Gauge]


class _Test(NamedTuple):
    title: str
    plain_title: str
    claim: str
    side: charts.Side
    observed: str
    bound: str
    show: Callable[[float], str] = percent


_TESTS = {
    "breakage": _Test(
        "Breakage, upper bound", "Tasks it breaks", "at most", "below", "breakage_rate", "breakage_rate_upper"
    ),
    "net": _Test(
        "Net change, lower bound",
        "Quality, in points",
        "at worst",
        "above",
        "acceptable_rate_delta",
        "net_change_lower",
        candidate_wording.points,
    ),
    "cost": _Test(
        "Saving, lower bound", "Saving", "at least", "above", "mean_cost_reduction_rate", "cost_reduction_rate_lower"
    ),
}
_STATUSES = {"good": Status("Met", "plain"), "bad": Status("Not met", "bad"), "soft": Status("No limit", "plain")}


def can_plot(case: FrontierCase) -> bool:
    """Whether every arm has a rate. Under the breakage rule, a sample has few of the reference's labels."""
    return all(arm.acceptable_rate is not None for arm in case.arms)


def points(case: FrontierCase) -> list[Point]:
    """The reference, then the candidates in order of promise."""
    reference = case.arm(case.reference_arm)
    cost, rate = reference.mean_effective_cost_usd or 0, reference.acceptable_rate or 0
    marks = [Point(reference.arm_id, cost, rate, cost, rate, bool(reference.dominated), "diamond", "reference")]
    best = max(case.comparisons, key=lambda row: row.acceptable_rate_delta or 0)
    for place, row in enumerate(wording.by_promise(case)):
        arm, saving = case.arm(row.candidate_arm), row.cost_reduction_rate_lower
        own_cost, own_rate = arm.mean_effective_cost_usd or 0, arm.acceptable_rate or 0
        worst = own_cost if saving is None else max(own_cost, cost * (1 - saving))
        least = max(rate + row.net_change_lower, 0)
        leads = place < _LEADING or row is best
        marks.append(Point(arm.arm_id, own_cost, own_rate, worst, least, bool(arm.dominated), *look(case, row), leads))
    return marks


def look(case: FrontierCase, row: Comparison) -> tuple[str, str]:
    """A candidate's shape and colour. The shape alone tells its standing."""
    if case.plan is None:
        is_no_cheaper = row.net_finding is NetFinding.WITHIN_MARGIN and not candidate_wording.is_promising(row)
        return _NO_CHEAPER if is_no_cheaper else _FINDINGS[row.net_finding]
    if row.eligible:
        return "target" if row.candidate_arm == case.selected_arm else "dot", "good"
    return ("ring", "bad") if row.failed else _FINDINGS[NetFinding.UNDECIDED]


def legend(case: FrontierCase) -> list[tuple[str, str, str]]:
    """Each shape that the plot has, with its colour and its meaning."""
    words = ("meets the plan", "misses the plan") if case.plan else ("cheaper and about as good", "worse")
    meanings = _MEANINGS | dict(zip((("dot", "good"), ("ring", "bad")), words, strict=True))
    used = dict.fromkeys([("diamond", "reference"), *(look(case, row) for row in wording.by_promise(case))])
    return [(*mark, meanings[mark]) for mark in used]


def cost_target(case: FrontierCase) -> Threshold:
    """The cost that a candidate's bound must not pass."""
    cost = case.arm(case.reference_arm).mean_effective_cost_usd or 0
    if case.plan is None:
        return Threshold(cost, f"cost now {usd(cost)}")
    cost *= 1 - case.plan.min_cost_reduction_rate
    return Threshold(cost, f"cost target {usd(cost)}")


def quality_floor(case: FrontierCase) -> Threshold:
    """The reference's rate less the net margin, where that governs; else the policy's minimum."""
    reference = case.arm(case.reference_arm)
    if case.method and (case.plan is None or case.plan.max_net_loss_rate is not None):
        least = (reference.acceptable_rate or 0) - case.method.net_margin
        return Threshold(least, f"lowest tolerable {percent(least)}")
    least = reference.case.policy.min_acceptable_rate if reference.case and reference.case.policy else 0
    return Threshold(least, f"minimum {percent(least)}")


def panels(case: FrontierCase) -> list[Panel]:
    """Each test's figures and its limit, if all candidates have them."""
    rows, plan = wording.by_promise(case), case.plan
    assert case.method is not None
    most, target = (plan.max_breakage_rate, plan.min_cost_reduction_rate) if plan else (None, None)
    margin = -case.method.net_margin if plan is None or plan.max_net_loss_rate is not None else None
    limits = {"breakage": most, "net": margin, "cost": target}
    known = (name for name, test in _TESTS.items() if None not in map(attrgetter(test.observed), rows))
    return [_panel(name, limits[name], rows) for name in known]


def _panel(name: str, limit: float | None, rows: list[Comparison]) -> Panel:
    test = _TESTS[name]
    ranges = []
    for row in rows:
        colour = "soft" if limit is None else "good" if _passes(name, row) else "bad"
        ranges.append(Range(getattr(row, test.observed), getattr(row, test.bound), colour))
    values = [max(value, -1) for own in ranges for value in (own.observed, own.bound) if value is not None]
    scale = axes.linear([*values, 0, limit or 0], 0, 100)
    label = (
        "does not govern" if limit is None else f"{'at most' if test.side == 'below' else 'at least'} {percent(limit)}"
    )
    return Panel(test.title, limit, label, scale, ranges, [_gauge(test, own, limit, scale) for own in ranges])


def _gauge(test: _Test, own: Range, limit: float | None, scale: axes.Scale) -> Gauge:
    status = _STATUSES[own.colour]
    figure = test.show(own.observed) + ("" if own.bound is None else f", {test.claim} {test.show(own.bound)}")
    needed = "" if limit is None else f"the limit is {test.show(limit)}"
    stretch = (own.observed, scale.low if own.bound is None else own.bound)
    return Gauge(
        test.plain_title,
        status,
        figure,
        needed,
        charts.track(scale, status.tone, own.observed, stretch, limit, test.side),
    )


def _passes(test: str, row: Comparison) -> bool:
    if test == "net":
        return row.net_finding is NetFinding.WITHIN_MARGIN
    return test not in (*row.failed, *(row.sampling.undecided if row.sampling else ()))
