"""Gates and costs as figures to draw, whatever they are drawn with."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ae_kernel import AssuranceCase, CheckResult, CheckStatus
from ae_kernel.analysis.drivers import distance_of
from ae_kernel.costing.costs import TaskCost
from ae_kernel.numeric.figures import percent, usd
from ae_render.decision import wording
from ae_render.primitives import axes

Show = Callable[[float], str]
_MOST_OF_ONE_GATE = 8  # the Checks pane lists every result


def _plain(value: float) -> str:
    return f"{value:,.0f}" if 1e6 <= abs(value) < 1e12 else f"{value:,.6g}"


# A built-in gate's results, by how their messages start.
_KINDS: tuple[tuple[str, tuple[str, ...], str, Show], ...] = (
    ("gate.acceptable-rate", ("The acceptable",), "Acceptable rate", percent),
    ("gate.acceptable-rate", ("The",), "Acceptable, bound", percent),
    ("gate.unit-economics", ("",), "Cost per acceptable", usd),
    ("gate.tail-cost", ("The p95",), "p95 task cost", usd),
    ("gate.tail-cost", ("The",), "Highest task cost", usd),
    ("gate.net-value", ("",), "Net value", usd),
    ("gate.counterfactual", ("",), "Gain over baseline", usd),
    ("gate.runtime-caps", ("The call", "The highest call"), "Most calls", _plain),
    ("gate.runtime-caps", ("The share",), "Tasks over a cap", percent),
    ("gate.runtime-caps", ("The",), "Highest trace cost", usd),
)


class Gauge(NamedTuple):
    """One limit of a gate, by its worst result."""

    label: str
    result: CheckResult
    show: Show

    @property
    def slack(self) -> float | None:
        """The distance to the limit: negative if the gate fails."""
        if (distance := distance_of(self.result)) is None:
            return None
        return -distance if self.result.status is CheckStatus.FAIL else distance

    def figures(self) -> tuple[str, str, str]:
        """The observed value, the limit and the slack, in words."""
        values = (self.result.observed, self.result.limit, self.slack)
        observed, limit, slack = ("N/A" if value is None else self.show(value) for value in values)
        slack = slack.replace("%", " pt")
        return observed, limit, slack if slack.startswith(("-", "N")) else f"+{slack}"


def gauges(case: AssuranceCase) -> list[Gauge]:
    """A gauge for each label, in the contract's order. All results of a user's own gate have one label."""
    return [_worst(group) for group in _by_label(case)]


def gauges_by_limit(case: AssuranceCase) -> list[Gauge]:
    """As `gauges`, but a user's own gate has a gauge for each of its limits, numbered as in `1/2 latency`."""
    found: list[Gauge] = []
    for group in _by_label(case):
        limits = _by_limit(group)
        if len(limits) == 1:
            found += limits
            continue
        numbered = [gauge._replace(label=f"{n}/{len(limits)} {gauge.label}") for n, gauge in enumerate(limits, 1)]
        if len(numbered) > _MOST_OF_ONE_GATE:
            numbered.sort(key=_passes)
        found += numbered[:_MOST_OF_ONE_GATE]
    return found


def _by_label(case: AssuranceCase) -> list[list[Gauge]]:
    groups: dict[tuple[str, str], list[Gauge]] = defaultdict(list)
    for verdict in wording.verdicts(case):
        if verdict.gate:
            for gauge in map(_gauge, verdict.results):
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
    return min(group, key=_passes)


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


def _gauge(result: CheckResult) -> Gauge:
    for check, starts, label, show in _KINDS:
        if check == result.check_id and result.message.startswith(starts):
            return Gauge(label, result, show)
    return Gauge(result.check_id.removeprefix("gate."), result, _plain)
