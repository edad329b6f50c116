"""The gates of a policy with `sampling`. Users pin a digest of this source, so any edit changes their contract.

A gate that the labels have not decided yet gives WARN. Once every task is labelled, the gates of a census decide.
"""

from msgspec import Struct

from ae_kernel.builtin import diagnostics, gates
from ae_kernel.contracts.checks import CheckOutput, CheckResult, CheckStatus, Decision, EvaluationView
from ae_kernel.numeric.figures import apart, percent, usd
from ae_kernel.sampling import claims
from ae_kernel.sampling.sample import Sample


class _Limit(Struct, frozen=True):
    gate: str
    route: Decision
    what: str
    value: float
    is_minimum: bool
    show: gates.Show


def acceptable_rate(view: EvaluationView) -> CheckOutput:
    """Enough of all outcomes are acceptable."""
    sample = view.sample
    if sample is None:
        return gates.acceptable_rate(view)
    least = view.policy.min_acceptable_rate
    claim = claims.acceptable_at_least(sample, claims.least_passing_count(least, len(sample.tasks)))
    limit = _Limit("gate.acceptable-rate", Decision.ASSIST, "The acceptable rate", least, True, percent)
    return CheckOutput((_result(limit, claim.holds(), view.metrics.acceptable_rate, sample),))


def unit_economics(view: EvaluationView) -> CheckOutput:
    """All spend, divided by the acceptable outcomes, is within its limit."""
    sample = view.sample
    if sample is None:
        return gates.unit_economics(view)
    most_usd, estimate = view.policy.max_cost_per_acceptable_outcome_usd, view.metrics.cost_per_acceptable_outcome_usd
    holds = claims.unit_cost_at_most(sample, most_usd).holds()
    if holds and estimate is None:  # even an agent that costs nothing must have one acceptable outcome
        holds = None
    limit = _Limit("gate.unit-economics", Decision.ASSIST, "The cost per acceptable outcome", most_usd, False, usd)
    return CheckOutput((_result(limit, holds, estimate, sample),))


def tail_cost(view: EvaluationView) -> CheckOutput:
    """The 95th percentile of task cost is within its limit, and so is every task if the policy caps them."""
    sample = view.sample
    if sample is None:
        return gates.tail_cost(view)
    most_usd, cap_usd = view.policy.max_p95_task_cost_usd, view.policy.max_task_cost_usd
    limit = _Limit("gate.tail-cost", Decision.ASSIST, "The p95 task cost", most_usd, False, usd)
    p95 = _result(limit, claims.p95_at_most(sample, most_usd).holds(), view.metrics.p95_task_cost_usd, sample)
    return CheckOutput((p95,) if cap_usd is None else (p95, *_every_task(view, sample, cap_usd)))


def net_value(view: EvaluationView) -> CheckOutput:
    """An attempt yields enough after all costs."""
    sample = view.sample
    if sample is None:
        return gates.net_value(view)
    least_usd = view.policy.min_expected_net_value_per_attempt_usd
    holds = claims.net_value_at_least(sample, least_usd).holds()
    limit = _Limit("gate.net-value", Decision.STOP, "Net value per attempt", least_usd, True, usd)
    return CheckOutput((_result(limit, holds, view.metrics.expected_net_value_per_attempt_usd, sample),))


def counterfactual(view: EvaluationView) -> CheckOutput:
    """An attempt yields enough more than the baseline's does."""
    sample = view.sample
    if sample is None:
        return gates.counterfactual(view)
    least_usd = view.policy.min_incremental_net_value_vs_baseline_usd
    holds = claims.net_value_at_least(sample, least_usd + view.metrics.baseline_net_value_per_attempt_usd).holds()
    limit = _Limit("gate.counterfactual", Decision.STOP, "The gain per attempt over the baseline", least_usd, True, usd)
    return CheckOutput((_result(limit, holds, view.metrics.incremental_net_value_vs_baseline_usd, sample),))


def small_sample(view: EvaluationView) -> CheckOutput:
    """Finds figures of a census that rest on too few tasks. Those of a sample come with their bounds."""
    return diagnostics.small_sample(view) if view.sample is None else CheckOutput()


def _result(limit: _Limit, holds: bool | None, estimate: float | None, sample: Sample) -> CheckResult:
    subject, value = limit.what, limit.show(limit.value, 0)
    if not sample.drawn:
        estimate = None
    if estimate is not None:
        seen, value = apart(estimate, limit.value, limit.show)
        subject = f"{limit.what} is about {seen}, and"
    bound = f"the {'minimum' if limit.is_minimum else 'limit'} of {value}"
    if holds is None:
        status, route, message = CheckStatus.WARN, None, f"{subject} may or may not meet {bound}."
    elif holds:
        status, route, message = CheckStatus.PASS, None, f"{subject} is shown to meet {bound}."
    else:
        side = "below" if limit.is_minimum else "above"
        status, route, message = CheckStatus.FAIL, limit.route, f"{subject} is shown to be {side} {bound}."
    return CheckResult(limit.gate, status, message, route, None, estimate, limit.value)


def _every_task(view: EvaluationView, sample: Sample, cap_usd: float) -> list[CheckResult]:
    """A cost that is known fails the cap, whoever chose its task. No sample can show that no other task does."""
    gate, known_usd = "gate.tail-cost", [task.effective_cost_usd for task in view.tasks]
    if max(known_usd) > cap_usd:
        return gates._every_task(view, gate, "effective cost", known_usd, cap_usd, usd)
    at_risk = sum(task.acceptable is None and sample.could_exceed(task, cap_usd) for task in view.tasks)
    status = CheckStatus.WARN if at_risk else CheckStatus.PASS
    highest, cap = apart(max(known_usd), cap_usd, usd)
    others = f"{at_risk:,} of the unlabelled tasks" if at_risk else "no unlabelled task"
    message = f"The highest known cost of a task is {highest}, and {others} could exceed the limit of {cap}."
    return [CheckResult(gate, status, message, None, None, max(known_usd), cap_usd)]
