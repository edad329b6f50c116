"""What is known of an arm whose tasks are not all labelled."""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from math import fsum
from statistics import fmean

from msgspec import Struct

from ae_frontier.deciding.sample_rules import Label
from ae_kernel import Policy
from ae_kernel.costing.costs import TaskCost

OWN_ID = "own task ID"
"""The attribute that holds a task's ID in its run, if the study knows the task by another."""


class ArmSample(Struct, frozen=True, kw_only=True):
    """Its calls are known for every task, and its labels for some."""

    labels: dict[str, Label]
    calls_usd: dict[str, float]
    outcomes_usd: dict[str, float]
    """People, remediation and incidents so far, for the tasks that have any."""
    assumed_usd: float
    """What is assumed of those for every task."""
    has_entered_costs: bool
    """Whether some outcome costs something else, so that the unlabelled ones may too."""
    own_ids: Mapping[str, str]

    def drawn(self, order: Sequence[str]) -> list[str]:
        """The tasks before the first that lacks a label."""
        return list(takewhile(self.labels.__contains__, order))

    def rate(self, tasks: Sequence[str]) -> float | None:
        """The share of these labelled tasks that is acceptable."""
        return fmean(self.labels[task] is True for task in tasks) if tasks else None

    def assumed_costs_usd(self, tasks: Sequence[str]) -> list[float]:
        """With the assumed outcome for each."""
        return [self.calls_usd[task] + self.assumed_usd for task in tasks]

    def known_costs_usd(self, tasks: Sequence[str]) -> list[float]:
        """With an outcome cost that is not known as 0."""
        return [self.calls_usd[task] + self.outcomes_usd.get(task, 0.0) for task in tasks]

    def cost_parts_usd(self, sample: Sequence[str]) -> list[list[float]]:
        """The calls of all tasks, and the outcomes of this sample. An outcome that is not known costs what is assumed."""
        outcomes_usd = [self.outcomes_usd.get(task, self.assumed_usd) for task in sample]
        return [list(self.calls_usd.values()), outcomes_usd or [self.assumed_usd]]

    def mean_cost_usd(self, sample: Sequence[str]) -> float:
        """Of those two parts together."""
        return fsum(map(fmean, self.cost_parts_usd(sample)))


def arm_sample(tasks: Sequence[TaskCost], policy: Policy, own_ids: Mapping[str, str]) -> ArmSample:
    """Without an assumption for a cost, every label comes with one."""
    assume = policy.assume
    people_usd = None if assume.human_minutes is None else assume.human_minutes * policy.human_hourly_cost_usd / 60
    assumed_usd = (people_usd, assume.remediation_cost_usd, assume.incident_loss_usd)
    judged = [task for task in tasks if task.acceptable is not None or task.effective_cost_usd != task.trace_cost_usd]
    return ArmSample(
        labels={
            task.task_id: "pending" if task.disposition == "pending" else task.acceptable
            for task in judged
            if task.acceptable is not None
        },
        calls_usd={task.task_id: task.model_cost_usd + task.tool_cost_usd for task in tasks},
        outcomes_usd={task.task_id: fsum(_outcome_usd(task)) for task in judged},
        assumed_usd=fsum(filter(None, assumed_usd)),
        has_entered_costs=None in assumed_usd or any(_departs(task, assumed_usd) for task in judged),
        own_ids=own_ids,
    )


def _outcome_usd(task: TaskCost) -> tuple[float, float, float]:
    return task.human_cost_usd, task.remediation_cost_usd, task.incident_loss_usd


def _departs(task: TaskCost, assumed_usd: Sequence[float | None]) -> bool:
    """Before a task has its label, a blank cost stands as 0."""
    parts = zip(_outcome_usd(task), assumed_usd, strict=True)
    return any(own != assumed and (own or task.acceptable is not None) for own, assumed in parts)
