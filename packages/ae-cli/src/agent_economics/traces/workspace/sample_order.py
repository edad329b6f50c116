"""Which labels of a sampled folder count."""

from collections.abc import Collection, Iterable, Sequence
from itertools import takewhile

from ae_adapters.store.workspace.outcome_sheet import OutcomeSheet
from ae_adapters.store.workspace.settings_templates import Draft
from ae_kernel import EvidenceError
from ae_kernel.evidence.records import Count
from ae_kernel.evidence.validation import conform
from ae_kernel.phrases import counted
from ae_kernel.sampling.coverage import is_lopsided
from ae_kernel.sampling.order import in_sample_order


def seed_of(policy: Draft) -> int | None:
    """The seed of the policy's sample, if it has one. Raises `EvidenceError` if it is no whole number."""
    seed = policy.section("sampling").get("seed")
    return None if seed is None else conform(seed, Count, f"{policy.path.name}, sampling.seed")


def counting(order: Iterable[str], sheet: OutcomeSheet) -> list[str]:
    """The tasks before the first one that lacks a label."""
    return list(takewhile(lambda task: not sheet.lacks_label(task), order))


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
    unlabelled = sum(map(sheet.lacks_label, ahead))
    if not unlabelled:
        return []
    return [
        f"New tasks joined the sample ahead of labelled ones. Label {counted(unlabelled, 'new task')}, which review "
        f"shows first, and the {counted(len(counted_before), 'older label')} will all count again."
    ]


def refuse_lopsided_verdicts(order: Sequence[str], sheet: OutcomeSheet, where: str) -> None:
    """Raises `EvidenceError` if a decision could not use the verdicts, since they cover mostly one end of the order."""
    judged = [sheet.values[task].get("judge_acceptable") is not None for task in order]
    if is_lopsided(judged):
        problem = (
            f"only {sum(judged):,} of {len(order):,} tasks would have a verdict, mostly at one end of the sample order"
        )
        fix = "That would bias the sample. Let the judge see every task, or go on without its verdicts."
        raise EvidenceError(code="lopsided-verdicts", where=where, problem=problem, fix=fix)
