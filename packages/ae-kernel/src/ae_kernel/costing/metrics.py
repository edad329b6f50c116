"""The figures that gates judge, from costed tasks."""

from collections.abc import Sequence
from itertools import chain
from math import fsum
from operator import attrgetter

from msgspec import Struct

from ae_kernel.costing.costs import COST_PARTS, TaskCost
from ae_kernel.evidence.records import Baseline, TaskIdentity
from ae_kernel.numeric.rounding import difference, rounded


class Metrics(Struct, frozen=True, kw_only=True):
    """Totals and rates over all attempts, at 12 significant digits."""

    attempts: int
    acceptable: int
    acceptable_rate: float
    total_effective_cost_usd: float
    mean_effective_cost_usd: float
    cost_per_acceptable_outcome_usd: float | None
    """`None` when no outcome is acceptable."""
    p95_task_cost_usd: float
    max_task_cost_usd: float
    total_value_usd: float
    expected_net_value_per_attempt_usd: float
    baseline_net_value_per_attempt_usd: float
    incremental_net_value_vs_baseline_usd: float
    model_cost_usd: float
    tool_cost_usd: float
    human_cost_usd: float
    remediation_cost_usd: float
    incident_loss_usd: float
    distinct_inputs: int
    """Attempts, counting each input once."""
    acceptable_inputs: int
    """Inputs whose lowest trial is acceptable."""


def measure(tasks: Sequence[TaskCost], baseline: Baseline, identities: Sequence[TaskIdentity] = ()) -> Metrics:
    """The metrics of one or more tasks. Their order does not matter."""
    attempts, acceptable = len(tasks), [task.acceptable for task in tasks].count(True)
    parts = {part: list(map(attrgetter(part), tasks)) for part in COST_PARTS}
    cost, value = fsum(chain.from_iterable(parts.values())), fsum([task.value_usd for task in tasks])
    ranked = sorted([task.effective_cost_usd for task in tasks])
    net = rounded(difference(value, cost) / attempts)
    baseline_value = baseline.acceptable_rate * baseline.value_per_acceptable_outcome_usd
    baseline_net = difference(baseline_value, baseline.cost_per_attempt_usd)
    firsts = lowest_trials(identities)
    return Metrics(
        attempts=attempts,
        acceptable=acceptable,
        acceptable_rate=rounded(acceptable / attempts),
        total_effective_cost_usd=rounded(cost),
        mean_effective_cost_usd=rounded(cost / attempts),
        cost_per_acceptable_outcome_usd=rounded(cost / acceptable) if acceptable else None,
        p95_task_cost_usd=ranked[p95_rank(attempts) - 1],
        max_task_cost_usd=ranked[-1],
        total_value_usd=rounded(value),
        expected_net_value_per_attempt_usd=net,
        baseline_net_value_per_attempt_usd=baseline_net,
        incremental_net_value_vs_baseline_usd=difference(net, baseline_net),
        distinct_inputs=len(firsts) if identities else attempts,
        acceptable_inputs=sum(1 for task in tasks if task.acceptable and task.task_id in firsts)
        if identities
        else acceptable,
        **{part: rounded(fsum(costs)) for part, costs in parts.items()},
    )


def p95_rank(count: int) -> int:
    """The nearest rank of the 95th percentile, from 1."""
    return -(-95 * count // 100)


def lowest_trials(identities: Sequence[TaskIdentity]) -> set[str]:
    """For each input, the ID of the task that is its lowest trial."""
    latest_first = sorted(identities, key=lambda identity: (identity.trial or 0, identity.task_id), reverse=True)
    return set({identity.input_digest: identity.task_id for identity in latest_first}.values())
