"""What a plot of a study shows, whatever it is drawn with."""

from typing import NamedTuple

from ae_frontier.case import Comparison, FrontierCase
from ae_frontier.stats.net import NetFinding
from ae_kernel.numeric.figures import percent, usd
from ae_render.frontier import candidate_wording, wording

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
    """An observed figure, the bound that is tested, and whether that passes."""

    observed: float
    bound: float | None
    passes: bool


class Panel(NamedTuple):
    """One test over all candidates, in the order of `by_promise`."""

    test: str
    """`breakage`, `net` or `cost`."""
    title: str
    limit: float | None
    limit_label: str
    ranges: list[Range]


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
    tests = (
        (
            "breakage",
            "Breakage, upper bound",
            "at most",
            most,
            [(r.breakage_rate, r.breakage_rate_upper) for r in rows],
        ),
        (
            "net",
            "Net change, lower bound",
            "at least",
            margin,
            [(r.acceptable_rate_delta, r.net_change_lower) for r in rows],
        ),
        (
            "cost",
            "Saving, lower bound",
            "at least",
            target,
            [(r.mean_cost_reduction_rate, r.cost_reduction_rate_lower) for r in rows],
        ),
    )
    found = []
    for test, title, side, limit, figures in tests:
        with_rows = zip(figures, rows, strict=True)
        ranges = [Range(seen, bound, _passes(test, row)) for (seen, bound), row in with_rows if seen is not None]
        if len(ranges) == len(rows):
            label = "does not govern" if limit is None else f"{side} {percent(limit)}"
            found.append(Panel(test, title, limit, label, ranges))
    return found


def _passes(test: str, row: Comparison) -> bool:
    if test == "net":
        return row.net_finding is NetFinding.WITHIN_MARGIN
    return test not in (*row.failed, *(row.sampling.undecided if row.sampling else ()))
