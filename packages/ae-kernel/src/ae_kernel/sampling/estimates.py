"""The metrics of all tasks, as a sample estimates them."""

from math import fsum

from msgspec.structs import replace

from ae_kernel.costing.metrics import Metrics, p95_rank
from ae_kernel.numeric.rounding import difference, rounded
from ae_kernel.sampling.sample import Sample

_OUTCOME_PARTS = ("human_cost_usd", "remediation_cost_usd", "incident_loss_usd")


def estimated(known: Metrics, sample: Sample) -> Metrics:
    """Trace costs stay exact, and the rest is the sample's mean. `known` measures all tasks as they stand.

    Without a label, those means are 0, and stand for nothing.
    """
    drawn, attempts = sample.drawn, known.attempts
    labelled = len(drawn) or 1
    scale = attempts / labelled
    rate = sum(1 for task in drawn if task.acceptable) / labelled
    parts = {part: rounded(fsum([getattr(task, part) for task in drawn]) * scale) for part in _OUTCOME_PARTS}
    cost_usd = fsum((known.model_cost_usd, known.tool_cost_usd, *parts.values()))
    value_usd = fsum([task.value_usd for task in drawn]) * scale
    net_usd = rounded(difference(value_usd, cost_usd) / attempts)
    ranked = sorted(task.effective_cost_usd for task in drawn) or [0.0]
    return replace(
        known,
        acceptable=round(rate * attempts),
        acceptable_rate=rounded(rate),
        acceptable_inputs=round(rate * known.distinct_inputs),
        total_effective_cost_usd=rounded(cost_usd),
        mean_effective_cost_usd=rounded(cost_usd / attempts),
        cost_per_acceptable_outcome_usd=rounded(cost_usd / (rate * attempts)) if rate else None,
        p95_task_cost_usd=max(ranked[p95_rank(len(ranked)) - 1], known.p95_task_cost_usd),  # no label lowers a cost
        total_value_usd=rounded(value_usd),
        expected_net_value_per_attempt_usd=net_usd,
        incremental_net_value_vs_baseline_usd=difference(net_usd, known.baseline_net_value_per_attempt_usd),
        **parts,
    )
