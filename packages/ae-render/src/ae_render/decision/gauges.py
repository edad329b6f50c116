"""Gates and costs as figures to draw, whatever they are drawn with."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec import Struct

from ae_kernel import AssuranceCase, CheckMode, CheckResult, CheckStatus
from ae_kernel.analysis.drivers import distance_of
from ae_kernel.checking import worst_status
from ae_kernel.costing.costs import TaskCost
from ae_kernel.numeric.figures import apart, percent, usd
from ae_render.primitives import axes
from ae_render.primitives.charts import Side

Show = Callable[[float, int], str]
_MOST_OF_ONE_GATE = 8  # the Checks pane lists every result


def _plain(value: float, extra_digits: int = 0) -> str:
    return f"{value:,.0f}" if 1e6 <= abs(value) < 1e12 else f"{value:,.{6 + extra_digits}g}"


class Measure(NamedTuple):
    """What a limit is on, in a few words for a narrow screen and in plain ones for any reader."""

    code: str
    label: str
    words: str
    show: Show = usd
    passing_side: Side | None = "below"


RATE = Measure("rate", "Acceptable rate", "The share of acceptable results", percent, "above")
P95 = Measure("p95", "p95 task cost", "The cost that 19 in 20 tasks stay within")
CALLS = Measure("calls", "Most calls", "The most calls in one task", _plain)
_RATE_BOUND = Measure("rate", "Acceptable, bound", "The share of acceptable results, at worst,", percent, "above")
_TASK_COST = Measure("task-cost", "Highest task cost", "The cost of the most expensive task")
_TRACE_COST = Measure("trace-cost", "Highest trace cost", "The most spent on one task's calls")
_OVER_A_CAP = Measure("over-a-cap", "Tasks over a cap", "The share of tasks over a cap", percent)
_OF_GATES = {
    "gate.unit-economics": Measure("unit-cost", "Cost per acceptable", "The cost of an acceptable result"),
    "gate.net-value": Measure("net-value", "Net value", "The value of a task after all costs", usd, "above"),
    "gate.counterfactual": Measure(
        "gain", "Gain over baseline", "The gain per task from using the agent", usd, "above"
    ),
}


class Gauge(NamedTuple):
    """One limit of a gate, by its worst result."""

    measure: Measure
    result: CheckResult
    failures: int = 0
    """How many of the results under this limit fail."""

    @property
    def label(self) -> str:
        """Its name on a narrow screen."""
        return self.measure.label

    @property
    def passing_side(self) -> Side | None:
        """That of a user's own gate shows only in its result."""
        observed, limit, status = self.result.observed, self.result.limit, self.result.status
        if (
            self.measure.passing_side
            or observed is None
            or limit is None
            or observed == limit
            or status is CheckStatus.WARN
        ):
            return self.measure.passing_side
        return "below" if (observed < limit) == (status is CheckStatus.PASS) else "above"

    @property
    def slack(self) -> float | None:
        """The distance to the limit: negative if the gate fails."""
        if (distance := distance_of(self.result)) is None:
            return None
        return -distance if self.result.status is CheckStatus.FAIL else distance

    def figures(self) -> tuple[str, str, str]:
        """The observed value, the limit and the slack, in words. Unequal figures look unequal."""
        show, result = self.measure.show, self.result
        observed, limit, slack = (
            "N/A" if value is None else show(value, 0) for value in (result.observed, result.limit, self.slack)
        )
        if result.observed is not None and result.limit is not None:
            observed, limit = apart(result.observed, result.limit, show)
        slack = slack.replace("%", " pt")
        return observed, limit, slack if slack.startswith(("-", "N")) else f"+{slack}"


class Verdict(Struct, frozen=True):
    """All the results of one check, and the worst status among them."""

    check_id: str
    gate: bool
    status: CheckStatus
    results: list[CheckResult]

    @property
    def failures(self) -> list[CheckResult]:
        """The failed results."""
        return [result for result in self.results if result.status is CheckStatus.FAIL]


def verdicts(case: AssuranceCase) -> list[Verdict]:
    """One verdict for each check that gave a result, in the contract's order."""
    results: dict[str, list[CheckResult]] = {}
    for result in case.results:
        results.setdefault(result.check_id, []).append(result)
    return [
        Verdict(check.id, check.mode is CheckMode.GATE, worst_status(own), own)
        for check in (case.contract.checks if case.contract else ())
        if (own := results.get(check.id))
    ]


def gauges_by_limit(case: AssuranceCase) -> list[Gauge]:
    """A gauge for each limit, in the contract's order. Those of a user's own gate are numbered, as in `1/2 latency`."""
    found: list[Gauge] = []
    for group in _by_label(case):
        limits = _by_limit(group)
        if len(limits) == 1:
            found += limits
            continue
        names = (f"{number}/{len(limits)} {gauge.label}" for number, gauge in enumerate(limits, 1))
        numbered = [
            gauge._replace(measure=gauge.measure._replace(label=name, words=name))
            for gauge, name in zip(limits, names, strict=True)
        ]
        if len(numbered) > _MOST_OF_ONE_GATE:
            numbered.sort(key=_passes)
        found += numbered[:_MOST_OF_ONE_GATE]
    return found


def _by_label(case: AssuranceCase) -> list[list[Gauge]]:
    groups: dict[tuple[str, str], list[Gauge]] = defaultdict(list)
    for verdict in verdicts(case):
        if verdict.gate:
            for gauge in map(Gauge, _measures(case, verdict.check_id, verdict.results), verdict.results):
                groups[gauge.result.check_id, gauge.label].append(gauge)
    return list(groups.values())


def _by_limit(group: list[Gauge]) -> list[Gauge]:
    """Results about single tasks share a gauge if they share a limit. Any other result with a limit has its own."""
    limits: dict[tuple[float | None, str], list[Gauge]] = defaultdict(list)
    for gauge in group:
        result = gauge.result
        stands_alone = result.task_id is None and result.limit is not None
        limits[result.limit, result.message if stands_alone else ""].append(gauge)
    return list(map(_worst, limits.values()))


def _worst(group: list[Gauge]) -> Gauge:
    """The first that fails, or else the first."""
    return min(group, key=_passes)._replace(failures=len(group) - sum(map(_passes, group)))


def _passes(gauge: Gauge) -> bool:
    return gauge.result.status is not CheckStatus.FAIL


class Distribution:
    """The effective costs of tasks, to count in any number of bins."""

    def __init__(self, tasks: Sequence[TaskCost]) -> None:
        self._costs = sorted([task.effective_cost_usd for task in tasks])

    def binned(self, bins: int) -> tuple[list[int], axes.Scale]:
        """The count in each bin, and the scale from a cost to its bin's number."""
        scale = axes.for_costs([self._costs[0], self._costs[-1]], 0, bins - 1)
        ends = [bisect_right(self._costs, number, key=lambda cost: round(scale(cost))) for number in range(bins)]
        return [end - start for start, end in zip([0, *ends], ends, strict=False)], scale


def _measures(case: AssuranceCase, gate: str, results: Sequence[CheckResult]) -> list[Measure]:
    """A built-in gate gives its results in a fixed order, and the policy says which it has."""
    policy, count = case.policy, len(results)
    assert policy is not None
    if gate == "gate.acceptable-rate":
        is_bound = (
            policy.confidence_level is not None and case.metrics and results[0].observed != case.metrics.acceptable_rate
        )
        return [_RATE_BOUND if is_bound else RATE] * count
    if gate == "gate.tail-cost":
        return [P95] + [_TASK_COST] * (count - 1)
    if gate == "gate.runtime-caps" and policy.max_cap_breach_rate is not None:
        return [_OVER_A_CAP] * count
    if gate == "gate.runtime-caps":
        on_calls = max(sum(task.calls > policy.max_calls_per_task for task in case.tasks), 1)
        return [CALLS] * on_calls + [_TRACE_COST] * count
    name = gate.removeprefix("gate.")
    return [_OF_GATES.get(gate) or Measure("own", name, name, _plain, None)] * count
