"""The tasks behind a result or a finding."""

from collections.abc import Callable
from math import isfinite

from ae_kernel.case import AssuranceCase
from ae_kernel.contracts.checks import CheckResult, CheckStatus, Finding
from ae_kernel.costing.costs import TaskCost
from ae_kernel.numeric.rounding import difference

_BY_TRACES = ("gate.tail-cost", "gate.runtime-caps")  # a task without a label can be behind these


def tasks_behind(case: AssuranceCase, item: CheckResult | Finding) -> list[TaskCost]:
    """The tasks that a check names alike or, for a figure over all tasks, those that pull it the wrong way, worst first."""
    if item.task_id is not None:
        alike: list[CheckResult | Finding] = [*case.findings]
        if isinstance(item, CheckResult):
            alike = [
                other for other in case.results if other.status is item.status and limit_of(other) == limit_of(item)
            ]
        by_id = {task.task_id: task for task in case.tasks}
        named = dict.fromkeys(other.task_id for other in alike if other.check_id == item.check_id)
        return [by_id[task_id] for task_id in named if task_id in by_id]
    if not isinstance(item, CheckResult) or item.status is not CheckStatus.FAIL or not (pull := _pull(case, item)):
        return []
    labelled = (task for task in case.tasks if task.has_ended or item.check_id in _BY_TRACES)
    return sorted((task for task in labelled if pull(task) > 0), key=lambda task: -pull(task))


def limit_of(result: CheckResult) -> tuple[str, float | None, type]:
    """Which limit a result is about. The type tells a cap of 10 calls from a cap of $10 in one gate."""
    return result.check_id, result.limit, type(result.limit)


def distance_of(result: CheckResult) -> float | None:
    """How far a result is from its limit; `None` unless both are finite numbers, which a team's gate need not give."""
    if result.observed is None or result.limit is None or not isfinite(result.observed - result.limit):
        return None
    return abs(difference(result.observed, result.limit))


def _pull(case: AssuranceCase, result: CheckResult) -> Callable[[TaskCost], float] | None:
    """How far a task alone is on the wrong side of a built-in gate's limit."""
    limit, baseline = result.limit or 0, case.metrics.baseline_net_value_per_attempt_usd if case.metrics else 0
    over_a_cap = {finding.task_id for finding in case.findings if finding.check_id == "gate.runtime-caps"}
    pulls: dict[str, Callable[[TaskCost], float]] = {
        "gate.acceptable-rate": lambda task: 0 if task.acceptable else 1 + task.effective_cost_usd,
        "gate.unit-economics": lambda task: task.effective_cost_usd - limit * bool(task.acceptable),
        "gate.tail-cost": lambda task: task.effective_cost_usd - limit,
        "gate.runtime-caps": lambda task: task.trace_cost_usd if task.task_id in over_a_cap else 0,
        "gate.net-value": lambda task: limit - (task.value_usd - task.effective_cost_usd),
        "gate.counterfactual": lambda task: limit + baseline - (task.value_usd - task.effective_cost_usd),
    }
    return pulls.get(result.check_id)
