"""Which labels of a sampled folder count."""

from collections.abc import Collection, Iterable, Sequence
from itertools import takewhile

from ae_adapters.workspace.outcome_sheet import OutcomeSheet
from ae_adapters.workspace.settings_templates import Draft
from ae_kernel import EvidenceError
from ae_kernel.evidence.records import Count
from ae_kernel.evidence.validation import conform
from ae_kernel.phrases import counted
from ae_kernel.sampling.order import in_sample_order

_MOST_DEVIATIONS = 4  # chance goes beyond this about once in 16,000 times


def seed_of(policy: Draft) -> int | None:
    """The seed of the policy's sample, if it has one. Raises `EvidenceError` if it is no whole number."""
    seed = policy.section("sampling").get("seed")
    return None if seed is None else conform(seed, Count, f"{policy.path.name}, sampling.seed")


def counting(order: Iterable[str], sheet: OutcomeSheet) -> list[str]:
    """The tasks before the first one without a label."""
    return list(takewhile(lambda task: sheet.values[task].get("acceptable") is not None, order))


def put_in_order(sheet: OutcomeSheet, traced: Collection[str], seed: int) -> list[str]:
    """Sort the rows, and return the sample order. A row without events is no task, and goes last."""
    order = in_sample_order(traced, seed)
    sheet.reorder([*order, *(task for task in sheet.values if task not in traced)])
    return order


def overtaken(order: Sequence[str], new_tasks: Collection[str], sheet: OutcomeSheet) -> list[str]:
    """A warning if new tasks stand before labels that counted."""
    counted_before = counting((task for task in order if task not in new_tasks), sheet)
    if not counted_before:
        return []
    ahead = order[: order.index(counted_before[-1])]
    unlabelled = sum(sheet.values[task].get("acceptable") is None for task in ahead)
    if not unlabelled:
        return []
    return [
        f"New tasks joined the sample ahead of labelled ones. Label {counted(unlabelled, 'new task')}, which review "
        f"shows first, and the {counted(len(counted_before), 'older label')} will all count again."
    ]


def refuse_lopsided_verdicts(order: Sequence[str], sheet: OutcomeSheet, where: str) -> None:
    """Raises `EvidenceError` if the tasks with a verdict crowd towards one end of the order, by a rank-sum test.

    Verdicts cannot bias a sample as long as they owe nothing to its order. Those on its first tasks alone would.
    """
    ranks = [rank for rank, task in enumerate(order) if sheet.values[task].get("judge_acceptable") is not None]
    judged, tasks = len(ranks), len(order)
    excess = sum(ranks) - judged * (tasks - 1) / 2
    variance = judged * (tasks - judged) * (tasks + 1) / 12
    if excess * excess > _MOST_DEVIATIONS**2 * variance:
        problem = f"only {judged:,} of {tasks:,} tasks would have a verdict, mostly at one end of the sample order, which would bias it"
        fix = "Let the judge see every task, or go on without its verdicts."
        raise EvidenceError(code="lopsided-verdicts", where=where, problem=problem, fix=fix)
