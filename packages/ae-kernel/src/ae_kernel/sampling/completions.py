"""A sample's tasks with every blank label filled in, to see what the labels beyond the sample leave open."""

from itertools import cycle
from math import inf

from msgspec.structs import replace

from ae_kernel.costing.costs import TaskCost, retotalled
from ae_kernel.costing.metrics import Metrics
from ae_kernel.sampling.bounds import Bounds, Interval
from ae_kernel.sampling.sample import Sample, outcome_cost_usd

_UNIT_COST = "cost_per_acceptable_outcome_usd"


def unused_labels(sample: Sample) -> int:
    """How many labels stand after the first task without one."""
    return sum(task.has_ended for task in sample.tasks[len(sample.drawn) :] if task.acceptable is not None)


def at_best(sample: Sample) -> tuple[TaskCost, ...]:
    """Each unlabelled task is acceptable, is worth the most that any is, and costs only what is known."""
    most_usd = sample.terms.max_business_value_usd
    return tuple(replace(t, acceptable=True, value_usd=most_usd) if t.acceptable is None else t for t in sample.tasks)


def at_worst(sample: Sample) -> tuple[TaskCost, ...]:
    """Each unlabelled task fails, and costs the most that any does."""

    def failed(task: TaskCost) -> TaskCost:
        more_usd = max(sample.terms.max_outcome_cost_usd - outcome_cost_usd(task), 0)
        return retotalled(replace(task, acceptable=False, incident_loss_usd=task.incident_loss_usd + more_usd))

    return tuple(failed(task) if task.acceptable is None else task for task in sample.tasks)


def as_sampled(sample: Sample) -> tuple[TaskCost, ...]:
    """The unlabelled tasks end as those of the sample do, in turn. Without any, they end as the labelled ones do."""
    examples = cycle(sample.drawn or [task for task in sample.tasks if task.acceptable is not None])

    def like(example: TaskCost, task: TaskCost) -> TaskCost:
        return retotalled(
            replace(
                example,
                task_id=task.task_id,
                trace_cost_usd=task.trace_cost_usd,
                model_cost_usd=task.model_cost_usd,
                tool_cost_usd=task.tool_cost_usd,
            )
        )

    return tuple(like(next(examples), task) if task.acceptable is None else task for task in sample.tasks)


def within(bounds: Bounds, worst: Metrics, best: Metrics) -> Bounds:
    """Each interval cut to what is certain. One that lies wholly outside that was wrong, and gives way to it."""
    intervals = {}
    for name in Bounds.__struct_fields__:
        sampled: Interval = getattr(bounds, name)
        low, high = (best, worst) if name == _UNIT_COST else (worst, best)
        certain = Interval(getattr(low, name) or 0.0, getattr(high, name))
        lower = max(sampled.lower, certain.lower)
        upper = min(sampled.upper, certain.upper, key=_or_infinity)
        intervals[name] = Interval(lower, upper) if lower <= _or_infinity(upper) else certain
    return Bounds(**intervals)


def spanning(worse: Bounds, better: Bounds) -> Bounds:
    """The intervals that hold under both readings of the tasks."""
    pairs = {name: (getattr(worse, name), getattr(better, name)) for name in Bounds.__struct_fields__}
    return Bounds(
        **{
            name: Interval(min(one.lower, other.lower), max(one.upper, other.upper, key=_or_infinity))
            for name, (one, other) in pairs.items()
        }
    )


def _or_infinity(upper: float | None) -> float:
    return inf if upper is None else upper
