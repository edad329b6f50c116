"""Where a sample stands, and what keeps it from a decision."""

from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec import Struct

from ae_kernel.contracts.checks import CheckResult
from ae_kernel.costing.costs import TaskCost
from ae_kernel.errors import Problem
from ae_kernel.evidence.bundle import EvidenceBundle
from ae_kernel.evidence.join import about_tasks
from ae_kernel.evidence.records import Policy, Sampling
from ae_kernel.numeric.binomial import upper_bound
from ae_kernel.numeric.figures import usd
from ae_kernel.numeric.rounding import rounded
from ae_kernel.phrases import counted, listed
from ae_kernel.sampling.bounds import Bounds
from ae_kernel.sampling.completions import unused_labels
from ae_kernel.sampling.sample import Sample, outcome_cost_usd

MORE_LABELS = "more-labels-needed"
_FEWEST_NAMED, _MOST_NAMED = 20, 200


class JudgeAgreement(Struct, frozen=True, kw_only=True):
    """How the judge's verdicts compare with the labels that count."""

    verdicts: int
    """Of all tasks, those that have one."""
    used: bool
    """They are not, if they cover mostly one end of the order."""
    compared: int
    agreed: int
    flattered: int
    """The judge says acceptable, and the label does not."""


class Standing(Struct, frozen=True, kw_only=True):
    """The labels that count, what they show, and which to give next."""

    tasks: int
    labelled: int
    pending: int
    """The open tasks among the labelled ones. They have their place in the sample, and no label."""
    unused_labels: int
    """Those after the first unlabelled task of the order. Someone chose them, so they do not count yet."""
    confidence: float
    more_labels: int
    """A rough estimate of how many more must be given to decide. It is 0 once they have."""
    next_task_ids: tuple[str, ...]
    bounds: Bounds
    judge: JudgeAgreement | None
    settled_gates: tuple[str, ...]
    """Those that the unused labels decide, since no label of the other tasks could change them."""
    unseen_incident_loss_usd: float | None
    """The loss that would erase the margin, if it struck as often as an event can without being seen."""

    @property
    def drawn(self) -> int:
        """How many tasks of the order the sample has reached."""
        return self.labelled + self.pending


def standing_of(sample: Sample, policy: Policy, bounds: Bounds, more_labels: int, settled: Sequence[str]) -> Standing:
    """The sample as a report tells it."""
    unlabelled = (task.task_id for task in sample.tasks if task.acceptable is None)
    labelled = sum(task.has_ended for task in sample.drawn)
    return Standing(
        tasks=len(sample.tasks),
        labelled=labelled,
        pending=len(sample.drawn) - labelled,
        unused_labels=unused_labels(sample),
        confidence=sample.terms.confidence,
        more_labels=more_labels,
        next_task_ids=tuple(islice(unlabelled, min(max(more_labels, _FEWEST_NAMED), _MOST_NAMED))),
        bounds=bounds,
        judge=_agreement(sample),
        settled_gates=tuple(settled),
        unseen_incident_loss_usd=_unseen_incident_loss_usd(sample, policy, bounds),
    )


def _unseen_incident_loss_usd(sample: Sample, policy: Policy, bounds: Bounds) -> float | None:
    margin_usd = min(
        bounds.expected_net_value_per_attempt_usd.lower - policy.min_expected_net_value_per_attempt_usd,
        bounds.incremental_net_value_vs_baseline_usd.lower - policy.min_incremental_net_value_vs_baseline_usd,
    )
    if margin_usd <= 0 or sample.is_census:
        return None
    unlabelled_share = sum(task.acceptable is None for task in sample.tasks) / len(sample.tasks)
    unseen_rate = upper_bound(0, len(sample.drawn), sample.alpha) if sample.drawn else 1.0
    return rounded(margin_usd / min(unseen_rate, unlabelled_share))


def more_labels_needed(standing: Standing, undecided: Sequence[CheckResult], where: str) -> Problem:
    """The problem of a sample that has failed no gate, and has not passed them all."""
    gates = counted(len({result.check_id for result in undecided}), "gate")
    left = f"{counted(standing.labelled, 'label')} of {counted(standing.tasks, 'task')} leave{'s' * (standing.labelled == 1)}"
    fix = (
        f"Label about {standing.more_labels:,} more, in the sample order: agent-economics review shows them one by "
        f"one. The next are {listed(standing.next_task_ids[:3])}."
    )
    return Problem(code="more-labels-needed", where=where, problem=f"{left} {gates} undecided", fix=fix)


def ceiling_problems(bundle: EvidenceBundle, tasks: Sequence[TaskCost], terms: Sampling) -> Iterator[Problem]:
    """An outcome above a ceiling voids the guarantee, and is never clipped."""
    costs_usd = {
        task.task_id: outcome_cost_usd(task) for task in tasks if task.effective_cost_usd > task.trace_cost_usd
    }
    values_usd = {task.task_id: worth_usd for task in tasks if (worth_usd := task.value_usd or task.open_value_usd)}
    values_usd |= {row.task_id: row.business_value_usd for row in bundle.outcomes if row.business_value_usd}
    for key, what, amounts_usd in (
        ("max_outcome_cost_usd", "cost of people, remediation and incidents", costs_usd),
        ("max_business_value_usd", "value", values_usd),
    ):
        ceiling_usd = getattr(terms, key)
        above = sorted(task_id for task_id, amount_usd in amounts_usd.items() if amount_usd > ceiling_usd)
        if above:
            highest = usd(max(amounts_usd.values()))
            problem = f"the {what} is up to {highest} for {{tasks}}, and {key} promises at most {usd(ceiling_usd)}"
            fix = f"Raise it to the most that any task could come to, labelled or not: init --out FOLDER --limit {key}=NUMBER."
            yield about_tasks(above, bundle.places.policy, problem, fix, code="above-ceiling")


def _agreement(sample: Sample) -> JudgeAgreement | None:
    verdicts = sum(task.judge_acceptable is not None for task in sample.tasks)
    if not verdicts:
        return None
    pairs = [(task.judge_acceptable, task.acceptable) for task in sample.drawn if task.judge_acceptable is not None]
    return JudgeAgreement(
        verdicts=verdicts,
        used=sample.verdict_total is not None,
        compared=len(pairs),
        agreed=sum(verdict is label for verdict, label in pairs),
        flattered=pairs.count((True, False)),
    )
