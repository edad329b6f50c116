"""The bounds on one candidate against the reference."""

from collections.abc import Iterator, Mapping, Sequence
from heapq import nlargest
from math import fsum

from ae_frontier.case import Comparison, Method
from ae_frontier.deciding.pairing import Pairing, Results
from ae_frontier.deciding.quality import harm_of
from ae_frontier.stats.net import NetFinding
from ae_kernel.numeric.binomial import upper_bound
from ae_kernel.numeric.figures import percent
from ae_kernel.numeric.rounding import difference, rounded
from ae_kernel.phrases import quoted

_SKEWED_FROM = 10  # times the mean cost, for the most expensive 1% of tasks


def compare_arms(
    pairing: Pairing, reference: Results, candidates: Mapping[str, Results], method: Method, processes: int = 1
) -> list[Comparison]:
    """Every candidate's figures and bounds, with no verdict yet."""
    bounds = saving_bounds(reference.costs_usd, [own.costs_usd for own in candidates.values()], method, processes)
    return [
        _compare(pairing, reference, arm, results, method, bound)
        for (arm, results), bound in zip(candidates.items(), bounds, strict=True)
    ]


def skew_warnings(candidates: Mapping[str, Sequence[float]], method: Method) -> Iterator[str]:
    """The bootstrap is too hopeful about a candidate whose most expensive tasks hold much of its cost."""
    if method.candidate_cost_cap_usd is not None:
        return
    for arm, costs_usd in candidates.items():
        tasks = len(costs_usd)
        highest_usd = nlargest(max(tasks // 100, 1), costs_usd)
        share = fsum(highest_usd) / (fsum(costs_usd) or 1)
        if share >= _SKEWED_FROM * len(highest_usd) / tasks:
            yield (
                f"Arm {quoted(arm)} has {percent(share)} of its cost in {len(highest_usd):,} of {tasks:,} tasks, so "
                "the bound on its saving may be too high. For a guaranteed bound, plan with --candidate-cost-cap-usd."
            )


def saving_bounds(before: list[float], after: list[list[float]], method: Method, processes: int) -> list[float | None]:
    """The lower bound on each candidate's saving. numpy loads only now."""
    if method.candidate_cost_cap_usd is not None:
        from ae_frontier.stats.betting import guaranteed_lower_bound

        return [guaranteed_lower_bound(before, own, method.candidate_cost_cap_usd, method.alpha) for own in after]
    from ae_frontier.stats.bootstrap import reduction_lower_bounds

    return reduction_lower_bounds(before, after, method.alpha, method.bootstrap_samples, method.seed, processes)


def break_even_value_usd(before_usd: float, after_usd: float, delta: float) -> float | None:
    """The value of an acceptable result at which a cheaper and worse candidate just pays."""
    saving_usd = difference(before_usd, after_usd)
    return rounded(saving_usd / -delta) if saving_usd > 0 > delta else None


def _compare(
    pairing: Pairing, reference: Results, arm: str, candidate: Results, method: Method, cost_bound: float | None
) -> Comparison:
    pairs = list(zip(pairing.tasks, reference.first, candidate.first, strict=True))
    harmful = sorted(task.task_id for task, before, after in pairs if before and not after)
    beneficial = sorted(task.task_id for task, before, after in pairs if after and not before)
    tasks, solved, alpha = len(pairs), sum(reference.first), float(method.alpha)
    changes = harm_of(reference, candidate, range(tasks)).changes
    finding = changes.finding(method.net_margin, alpha)
    delta = (sum(candidate.successes) - sum(reference.successes)) / len(pairing.attempts)
    always, worse = _over_trials(pairing, reference, candidate)
    return Comparison(
        candidate_arm=arm,
        paired_tasks=tasks,
        adjusted_alpha=rounded(alpha),
        harmful_regressions=len(harmful),
        beneficial_changes=len(beneficial),
        breakage_rate=rounded(len(harmful) / tasks),
        breakage_rate_upper=upper_bound(len(harmful), tasks, alpha),
        conditional_breakage_rate=rounded(len(harmful) / solved) if solved else None,
        acceptable_rate_delta=rounded(delta),
        net_change_lower=changes.lower(alpha),
        net_change_upper=changes.upper(alpha),
        net_finding=finding,
        tasks_to_decide=changes.tasks_to_decide(method.net_margin, alpha) if finding is NetFinding.UNDECIDED else None,
        break_even_value_usd=break_even_value_usd(reference.mean_cost_usd, candidate.mean_cost_usd, delta),
        mean_cost_reduction_rate=rounded(1 - candidate.total_cost_usd / reference.total_cost_usd),
        cost_reduction_rate_lower=cost_bound,
        harmful_task_ids=tuple(harmful),
        beneficial_task_ids=tuple(beneficial),
        always_broken_task_ids=tuple(sorted(always)),
        flaky_task_ids=tuple(sorted(worse - always)),
    )


def _over_trials(pairing: Pairing, reference: Results, candidate: Results) -> tuple[set[str], set[str]]:
    """The tasks that are broken in every trial, and all that are worse in the lowest trial or on average."""
    always, worse = set(), set()
    for n, task in enumerate(pairing.tasks if pairing.trials > 1 else ()):
        lost = reference.successes[n] - candidate.successes[n]
        if lost == pairing.trials:
            always.add(task.task_id)
        if lost > 0 or reference.first[n] > candidate.first[n]:
            worse.add(task.task_id)
    return always, worse
