"""Explain a decision by running its gates again on changed tasks. The searches take worse to stay worse."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from decimal import ROUND_CEILING, Context
from functools import partial
from math import sqrt

from msgspec.structs import replace

from ae_kernel.analysis.drivers import distance_of, limit_of, tasks_behind
from ae_kernel.builtin.defaults import chosen_gates
from ae_kernel.case import AssuranceCase
from ae_kernel.checking import view_again, view_of
from ae_kernel.contracts.checks import CheckResult, CheckSpec, CheckStatus, Decision
from ae_kernel.costing.costs import TaskCost, retotalled
from ae_kernel.costing.metrics import lowest_trials
from ae_kernel.errors import ContractError
from ae_kernel.explanation import Explanation, Sensitivity, Shortfall
from ae_kernel.numeric.figures import usd
from ae_kernel.numeric.rounding import rounded
from ae_kernel.verdict import Verdict

_OF_MISSING_SPEND = ("missing-records", "absent-part", "unread-file")
_LEAST, _MOST = 1e-9, 1e15
_UP = Context(prec=6, rounding=ROUND_CEILING)


def explained(case: AssuranceCase, checks: Iterable[CheckSpec] | None) -> AssuranceCase:
    """The case, decided by these checks, with its explanation."""
    if case.decision is not Decision.SCALE:
        return replace(case, explanation=Explanation(shortfalls=_shortfalls(case)))
    trial = _Trial(case, chosen_gates(checks, case.policy))
    loss_usd, task_id = trial.extra_loss()
    sensitivity = Sensitivity(
        labels_to_flip=trial.labels_to_flip(),
        extra_loss_usd=loss_usd,
        extra_loss_task_id=task_id,
        price_multiple=trial.price_multiple(),
    )
    return replace(case, explanation=Explanation(sensitivity))


def with_margins(case: AssuranceCase, checks: Iterable[CheckSpec] | None) -> AssuranceCase:
    """If only doubts withhold a SCALE, those about missing spend say how much more of it would lose that."""
    doubted = {doubt.code for doubt in case.doubts}
    codes = {problem.code for problem in case.problems}
    if case.metrics is None or not codes <= doubted or codes.isdisjoint(_OF_MISSING_SPEND):
        return case
    gates = chosen_gates(checks, case.policy)
    multiple = _Trial(replace(case, problems=()), gates).price_multiple()
    if multiple is None:
        return case
    counted_usd = case.metrics.model_cost_usd + case.metrics.tool_cost_usd
    margin = f"The calls that are counted cost {usd(counted_usd)}, and {usd((multiple - 1) * counted_usd)} more would lose the SCALE"
    problems = (
        replace(problem, problem=f"{problem.problem}. {margin}") if problem.code in _OF_MISSING_SPEND else problem
        for problem in case.problems
    )
    return replace(case, problems=tuple(problems))


class _Trial:
    def __init__(self, case: AssuranceCase, gates: Sequence[CheckSpec]) -> None:
        self._case, self._gates, self._tasks = case, gates, case.tasks
        self._view = view_again(case, case.tasks)
        self._counted = self._view.sample.drawn if self._view.sample else case.tasks
        if case.sampling and case.sampling.settled_gates:
            self._counted = tuple(task for task in case.tasks if task.acceptable is not None)

    def labels_to_flip(self) -> int | None:
        firsts = lowest_trials(self._case.identities)  # among equals these hurt most, since exact bounds count them
        order = sorted(
            (task for task in self._counted if task.acceptable), key=lambda t: (-t.value_usd, t.task_id not in firsts)
        )
        turned = [replace(task, acceptable=False, value_usd=0.0) for task in order]
        count = bisect_left(range(len(order) + 1), True, lo=1, key=lambda count: self._fails_with(turned[:count]))
        return count if count <= len(order) else None

    def extra_loss(self) -> tuple[float | None, str | None]:
        """Totals rise alike on any task. A cap is nearest on the dearest, and the p95 on the dearest within it."""
        within = [task for task in self._counted if task.effective_cost_usd <= self._view.policy.max_p95_task_cost_usd]
        best: tuple[float | None, str | None] = None, None
        for tasks in filter(None, (self._counted, within)):
            task = max(tasks, key=lambda task: task.effective_cost_usd)
            if task.task_id == best[1]:
                continue
            least = _least(partial(self._fails_after_incident, task), best[0] or _MOST)
            if least and least != best[0]:
                best = least, task.task_id
        return best

    def price_multiple(self) -> float | None:
        rise = _least(
            lambda rise: self._fails(tuple([_repriced(task, rounded(1 + rise)) for task in self._tasks])), _MOST
        )
        return None if rise is None else rounded(1 + rise)

    def _fails_after_incident(self, task: TaskCost, loss_usd: float) -> bool:
        return self._fails_with([retotalled(replace(task, incident_loss_usd=task.incident_loss_usd + loss_usd))])

    def _fails_with(self, changed: Sequence[TaskCost]) -> bool:
        by_id = {task.task_id: task for task in changed}
        return self._fails(tuple([by_id.get(task.task_id, task) for task in self._tasks]))

    def _fails(self, tasks: tuple[TaskCost, ...]) -> bool:
        view = view_of(self._case, self._view.events, tasks, self._view.sample)
        if view.sample and max(view.sample.outcome_costs_usd, default=0) > view.sample.terms.max_outcome_cost_usd:
            return True
        try:
            return Verdict(self._case, view, self._gates).decision is not Decision.SCALE
        except ContractError:  # a gate that cannot judge these tasks would give INCOMPLETE, which loses the SCALE too
            return True


def _least(fails: Callable[[float], bool], most: float) -> float | None:
    """The least amount of six significant digits, up to `most`, that fails."""
    low, high = _LEAST, min(1.0, most)
    while not fails(high):  # from below, since a large amount breaches on every task, which is slow to word
        if high >= most:
            return None
        low, high = high, min(high * 32, most)
    while low < (middle := float(_UP.create_decimal_from_float(sqrt(low * high)))) < high:
        low, high = (low, middle) if fails(middle) else (middle, high)
    return high


def _repriced(task: TaskCost, factor: float) -> TaskCost:
    model, tools = task.model_cost_usd * factor, task.tool_cost_usd * factor
    return retotalled(replace(task, model_cost_usd=model, tool_cost_usd=tools, trace_cost_usd=rounded(model + tools)))


def _shortfalls(case: AssuranceCase) -> tuple[Shortfall, ...]:
    worst: dict[object, CheckResult] = {}
    for result in (result for result in case.results if result.status is CheckStatus.FAIL):
        worst.setdefault((limit_of(result), result.task_id is None), result)
    return tuple(
        Shortfall(
            id=result.check_id,
            message=result.message,
            observed=result.observed,
            limit=result.limit,
            distance=distance_of(result),
            task_ids=tuple(task.task_id for task in tasks_behind(case, result)),
        )
        for result in worst.values()
    )
