"""A confirmation repeats the test of one selected arm, under the same terms, on tasks that did not select it."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from ae_adapters import ReadOptions
from ae_adapters.reading.task_ids import base_id, matched_by_id
from ae_adapters.store.studies.study_files import arm_size_bytes, plan_file
from ae_frontier.case import FrontierCase, FrontierDecision
from ae_frontier.deciding.pairing import Pairing, read_pairing
from ae_frontier.planning.plan import Plan, read_plan
from ae_kernel import EvidenceError, Policy, Problem
from ae_kernel.evidence.join import about_tasks
from ae_kernel.phrases import listed, quoted

TERMS = ("quality_rule", "max_breakage_rate", "max_net_loss_rate", "min_cost_reduction_rate", "subgroups")
_WHERE = "confirms"
_SAME = "A confirmation keeps the terms of the selecting study: give it the same."


def _unfit(problem: str, fix: str = _SAME) -> Problem:
    return Problem(code="bad-confirmation", where=_WHERE, problem=problem, fix=fix)


def selecting_file(plan: Plan, folder: Path, options: ReadOptions) -> Path:
    """The plan that `plan` confirms. Raises `EvidenceError` if it is not the one that was named."""
    assert plan.confirms is not None
    file = plan_file(folder / plan.confirms.plan.replace("\\", "/").replace("\0", ""))
    try:
        selecting, digest = read_plan(file, options)
    except EvidenceError as error:
        first = error.problems[0]
        raise EvidenceError(
            code=first.code, where=f"{_WHERE}, {first.where}", problem=first.problem, fix=first.fix
        ) from None
    if digest != plan.confirms.plan_digest.lower():
        problem = f"the selecting plan's digest is {digest}, not {plan.confirms.plan_digest}"
        raise EvidenceError(
            code="frozen-file-changed", where=_WHERE, problem=problem, fix="Restore that plan as it was frozen."
        )
    if selecting.confirms is not None:
        problem = "the plan that it names is itself a confirmation"
        raise EvidenceError([_unfit(problem, "Name the study that selected the arm.")])
    return file


def stopped_arms(file: Path, options: ReadOptions) -> list[str]:
    """The candidates of the selecting plan that have no evidence. It keeps its adjustment for them all the same."""
    selecting, _ = read_plan(file, options)
    absent = [arm for arm in selecting.order[1:] if not arm_size_bytes(file.parent / selecting.arms[arm])]
    return absent if len(absent) < len(selecting.arms) - 1 else []


def term_problems(plan: Plan, pairing: Pairing, file: Path, options: ReadOptions) -> Iterator[Problem]:
    """How the plan departs from the selecting one in `file`. It needs no results. Raises `EvidenceError`."""
    selecting, _ = read_plan(file, options)
    for key in ("reference_arm", *TERMS):
        if getattr(plan, key) != getattr(selecting, key):
            yield _unfit(f"{key} differs from the selecting plan's")
    if plan.confidence_level < selecting.confidence_level:
        yield _unfit("confidence_level is below the selecting plan's")
    if len(plan.arms) != 2:
        problem = f"a confirmation has one candidate, and this plan has {len(plan.arms) - 1}"
        yield _unfit(problem, "Keep the reference and the selected arm.")
    earlier, _ = read_pairing(selecting, file, options)
    mine, theirs = (sorted({task.rubric_version for task in side.attempts}) for side in (pairing, earlier))
    if mine != theirs:
        problem = f"the rubric is {listed(mine)}, and the selecting study's was {listed(theirs)}"
        yield _unfit(problem)
    yield from _reuse(pairing, earlier)


def _reuse(pairing: Pairing, earlier: Pairing) -> Iterator[Problem]:
    """Where either study lacks a task's input, only a new ID shows that the task is new."""
    ids = {base_id(task) for task in earlier.attempts}
    bare_ids = {base_id(task) for task in earlier.attempts if matched_by_id(task)}
    by_id = set()
    for task in pairing.tasks:
        used_ids = ids if matched_by_id(task) else bare_ids
        if base_id(task) in used_ids:
            by_id.add(task.task_id)
    by_input = {task.task_id for task in pairing.tasks if task.input_digest in earlier.inputs}
    reused = by_id | by_input
    if reused:
        fix = "Confirm on new tasks only"
        if by_id:
            fix += ", under new IDs: one of the studies has no inputs to go by"
        yield about_tasks(
            sorted(reused), _WHERE, "the selecting study already used {tasks}", f"{fix}.", code="bad-confirmation"
        )


def selection_problems(plan: Plan, selecting: FrontierCase) -> Iterator[Problem]:
    """Why the selecting study, decided again, is not what this plan can confirm."""
    if selecting.decision is not FrontierDecision.ADOPT:
        cause = f" ({selecting.problems[0].where}: {selecting.problems[0].problem})" if selecting.problems else ""
        problem = f"the selecting study is {selecting.decision}{cause}, so it selects no arm"
        yield _unfit(problem, "Restore its evidence, or plan this study without confirms.")
    elif selecting.selected_arm not in plan.order[1:]:
        problem = f"the selecting study selected {quoted(selecting.selected_arm)}, which is not the candidate"
        yield _unfit(problem, "Confirm that arm, under its name.")


def policy_problems(case: FrontierCase, selecting: FrontierCase) -> Iterator[Problem]:
    """The problem of another policy than the selecting study's, if so."""
    mine, theirs = (next((arm.case for arm in study.arms), None) for study in (case, selecting))
    if mine and theirs and _limits(mine.policy) != _limits(theirs.policy):
        yield _unfit("the policy differs from the selecting study's")


def _limits(policy: Policy | None) -> Policy | None:
    """The doubts that were accepted belong to one study's evidence."""
    return replace(policy, accept=()) if policy else None
