"""The bounds on one candidate against the reference."""

from collections.abc import Iterator, Mapping, Sequence
from heapq import nlargest
from math import fsum

from msgspec.structs import replace

from ae_frontier.case import Arm, Comparison, FrontierCase, Method
from ae_frontier.deciding.pairing import Pairing, Results
from ae_frontier.deciding.quality import harm_of
from ae_frontier.stats.net import NetFinding
from ae_kernel.numeric.binomial import upper_bound
from ae_kernel.numeric.figures import percent
from ae_kernel.numeric.rounding import difference, rounded
from ae_kernel.phrases import quoted

_SKEWED_FROM = 10  # times the mean cost, for the most expensive 1% of tasks


def with_bounds(
    case: FrontierCase, pairing: Pairing, results: Mapping[str, Results], method: Method, processes: int
) -> FrontierCase:
    """The case with each arm's figures and each candidate's bounds, from a label on every task. No verdict is given."""
    reference = results[case.arms[0].arm_id]
    costs_usd = {arm.arm_id: results[arm.arm_id].costs_usd for arm in case.arms[1:]}
    bounds = saving_bounds(reference.costs_usd, list(costs_usd.values()), method, processes)
    rows = [
        _compare(pairing, reference, arm, results[arm], method, bound)
        for arm, bound in zip(costs_usd, bounds, strict=True)
    ]
    arms = [with_figures(arm, results[arm.arm_id]) for arm in case.arms]
    case = with_comparisons(case, arms, rows, method, costs_usd)
    return replace(case, trials=pairing.trials, noise_floor=reference.noise_floor)


def with_figures(arm: Arm, own: Results) -> Arm:
    """The arm with its rate and cost."""
    rate, cost_usd = rounded(own.acceptable_rate), rounded(own.mean_cost_usd)
    return replace(arm, paired_tasks=len(own.first), acceptable_rate=rate, mean_effective_cost_usd=cost_usd)


def with_comparisons(
    case: FrontierCase,
    arms: Sequence[Arm],
    rows: Sequence[Comparison],
    method: Method,
    costs_usd: Mapping[str, Sequence[float]],
) -> FrontierCase:
    """The case with these figures and bounds, however they were found. `costs_usd` are those that were resampled."""
    warnings = (*case.warnings, *_skew_warnings(costs_usd, method))
    return replace(case, arms=with_dominance(arms), comparisons=tuple(rows), method=method, warnings=warnings)


def with_dominance(arms: Sequence[Arm]) -> tuple[Arm, ...]:
    """The arms, and for each whose rate is known whether another is as good and as cheap, and better at one."""
    rated = {
        arm.arm_id: (rate, arm.mean_effective_cost_usd or 0)
        for arm in arms
        if (rate := arm.acceptable_rate) is not None
    }
    dominated = {
        arm: any(other[0] >= own[0] and other[1] <= own[1] and other != own for other in rated.values())
        for arm, own in rated.items()
    }
    return tuple(replace(arm, dominated=dominated.get(arm.arm_id)) for arm in arms)


def _skew_warnings(candidates: Mapping[str, Sequence[float]], method: Method) -> Iterator[str]:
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
