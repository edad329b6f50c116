"""What is known of all tasks, and of those whose labels count. Users pin a digest of this source."""

from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile
from math import fsum

from ae_kernel.costing.costs import TaskCost
from ae_kernel.evidence.frozen import ReadOnly
from ae_kernel.evidence.records import Sampling
from ae_kernel.numeric.rounding import rounded
from ae_kernel.sampling.coverage import is_lopsided
from ae_kernel.sampling.order import in_sample_order


class Sample(ReadOnly):
    """All tasks in sample order. The labelled ones at its start are a random sample, and are `drawn`."""

    terms: Sampling
    tasks: tuple[TaskCost, ...]
    drawn: tuple[TaskCost, ...]

    def __init__(self, terms: Sampling, tasks: Sequence[TaskCost]) -> None:
        drawn = takewhile(lambda task: task.acceptable is not None, tasks)
        vars(self).update(terms=terms, tasks=tuple(tasks), drawn=tuple(drawn))

    @property
    def is_census(self) -> bool:
        """Whether every task is labelled."""
        return len(self.drawn) == len(self.tasks)

    @property
    def alpha(self) -> float:
        """The chance of a wrong decision that the user allows."""
        return rounded(1 - self.terms.confidence)

    @cached_property
    def trace_cost_usd(self) -> float:
        """Of all tasks."""
        return fsum([task.trace_cost_usd for task in self.tasks])

    @cached_property
    def outcome_costs_usd(self) -> list[float]:
        """Of the drawn tasks."""
        return list(map(outcome_cost_usd, self.drawn))

    @cached_property
    def verdicts(self) -> list[float]:
        """The judge's verdicts on the drawn tasks, as numbers. A blank one lies between the two."""
        return [0.5 if task.judge_acceptable is None else float(task.judge_acceptable) for task in self.drawn]

    @cached_property
    def verdict_total(self) -> float | None:
        """The sum of all tasks' verdicts, or `None` if the judge gave none that can be used."""
        verdicts = [task.judge_acceptable for task in self.tasks]
        blank = verdicts.count(None)
        if blank == len(verdicts) or is_lopsided([verdict is not None for verdict in verdicts]):
            return None
        return verdicts.count(True) + blank / 2

    def could_exceed(self, task: TaskCost, limit_usd: float) -> bool:
        """Whether the task would cost more than the limit, if its outcome cost as much as any may."""
        return task.trace_cost_usd + self.terms.max_outcome_cost_usd > limit_usd


def sample_of(tasks: Sequence[TaskCost], terms: Sampling, earlier: Sample | None = None) -> Sample:
    """The sample that these tasks' labels make. An `earlier` one of the same tasks saves ordering them again."""
    by_id = {task.task_id: task for task in tasks}
    order = [task.task_id for task in earlier.tasks] if earlier else in_sample_order(by_id, terms.seed)
    return Sample(terms, [by_id[task_id] for task_id in order])


def outcome_cost_usd(task: TaskCost) -> float:
    """What the task cost in people, remediation and incidents."""
    return rounded(fsum((task.human_cost_usd, task.remediation_cost_usd, task.incident_loss_usd)))
