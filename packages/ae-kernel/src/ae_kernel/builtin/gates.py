"""The six built-in gates. Users pin a digest of this source, so any edit changes their contract."""

from collections.abc import Callable

from ae_kernel.contracts.checks import CheckOutput, CheckResult, CheckStatus, Decision, EvaluationView
from ae_kernel.numeric.binomial import lower_bound
from ae_kernel.numeric.figures import apart, percent, usd
from ae_kernel.numeric.rounding import rounded


def acceptable_rate(view: EvaluationView) -> CheckOutput:
    """Enough outcomes are acceptable; with a confidence level, by the exact lower bound too."""
    metrics, confidence = view.metrics, view.policy.confidence_level
    what, rate = "The acceptable rate", metrics.acceptable_rate
    if confidence is not None:
        bound = lower_bound(metrics.acceptable_inputs, metrics.distinct_inputs, rounded(1 - confidence))
        if bound <= rate:
            what, rate = f"The {100 * confidence:g}% lower bound on the acceptable rate of {percent(rate)}", bound
    limit = view.policy.min_acceptable_rate
    return CheckOutput((_at_least("gate.acceptable-rate", Decision.ASSIST, what, rate, limit, percent),))


def unit_economics(view: EvaluationView) -> CheckOutput:
    """All spend, divided by the acceptable outcomes, is within its limit."""
    cost, limit = view.metrics.cost_per_acceptable_outcome_usd, view.policy.max_cost_per_acceptable_outcome_usd
    if cost is None:
        message = "No outcome is acceptable, so all spend bought nothing."
        return CheckOutput(
            (CheckResult("gate.unit-economics", CheckStatus.FAIL, message, Decision.ASSIST, limit=limit),)
        )
    return CheckOutput((_at_most("gate.unit-economics", "The cost per acceptable outcome", cost, limit, usd),))


def tail_cost(view: EvaluationView) -> CheckOutput:
    """The 95th percentile of task cost is within its limit, and so is every task if the policy caps them."""
    gate, policy = "gate.tail-cost", view.policy
    results = [_at_most(gate, "The p95 task cost", view.metrics.p95_task_cost_usd, policy.max_p95_task_cost_usd, usd)]
    if policy.max_task_cost_usd is not None:
        costs = [task.effective_cost_usd for task in view.tasks]
        results += _every_task(view, gate, "effective cost", costs, policy.max_task_cost_usd, usd)
    return CheckOutput(tuple(results))


def net_value(view: EvaluationView) -> CheckOutput:
    """An attempt yields enough after all costs."""
    value, limit = view.metrics.expected_net_value_per_attempt_usd, view.policy.min_expected_net_value_per_attempt_usd
    return CheckOutput((_at_least("gate.net-value", Decision.STOP, "Net value per attempt", value, limit, usd),))


def counterfactual(view: EvaluationView) -> CheckOutput:
    """An attempt yields enough more than the baseline's does."""
    gain, limit = (
        view.metrics.incremental_net_value_vs_baseline_usd,
        view.policy.min_incremental_net_value_vs_baseline_usd,
    )
    what = "The gain per attempt over the baseline"
    return CheckOutput((_at_least("gate.counterfactual", Decision.STOP, what, gain, limit, usd),))


def runtime_caps(view: EvaluationView) -> CheckOutput:
    """Every task stays within the caps on calls and trace cost."""
    gate, policy = "gate.runtime-caps", view.policy
    calls: list[float] = [task.calls for task in view.tasks]
    costs = [task.trace_cost_usd for task in view.tasks]
    results = _every_task(view, gate, "call count", calls, policy.max_calls_per_task, lambda count, _: f"{count:,}")
    results += _every_task(view, gate, "trace cost", costs, policy.max_trace_cost_per_task_usd, usd)
    return CheckOutput(tuple(results))


Show = Callable[[float, int], str]


def _at_least(gate: str, route: Decision, what: str, observed: float, limit: float, show: Show) -> CheckResult:
    seen, least = apart(observed, limit, show)
    if observed >= limit:
        message = f"{what} is {seen}; the minimum is {least}."
        return CheckResult(gate, CheckStatus.PASS, message, None, None, observed, limit)
    message = f"{what} is {seen}, below the minimum of {least}."
    return CheckResult(gate, CheckStatus.FAIL, message, route, None, observed, limit)


def _at_most(gate: str, what: str, observed: float, limit: float, show: Show, task: str | None = None) -> CheckResult:
    seen, most = apart(observed, limit, show)
    if observed <= limit:
        return CheckResult(
            gate, CheckStatus.PASS, f"{what} is {seen}; the limit is {most}.", None, task, observed, limit
        )
    message = f"{what} is {seen}, above the limit of {most}."
    return CheckResult(gate, CheckStatus.FAIL, message, Decision.ASSIST, task, observed, limit)


def _every_task(
    view: EvaluationView, gate: str, what: str, values: list[float], limit: float, show: Show
) -> list[CheckResult]:
    """A failure for each task above the limit, worst first, or else one pass."""
    if max(values) <= limit:
        return [_at_most(gate, f"The highest {what} of a task", max(values), limit, show)]
    over = sorted((-value, task.task_id) for value, task in zip(values, view.tasks, strict=True) if value > limit)
    return [_at_most(gate, f"The {what} of task '{task}'", -value, limit, show, task) for value, task in over]
