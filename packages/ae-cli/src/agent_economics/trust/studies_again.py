"""Compute the report of a study or of a comparison again, with the flags that the stored one shows."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ae_adapters.store.studies.study_files import plan_file
from ae_adapters.store.studies.task_manifest import document_digest
from ae_frontier import FrontierCase
from ae_frontier.deciding.pairing import read_pairing
from ae_frontier.from_results.compare import Question
from ae_frontier.planning.plan import read_plan
from ae_kernel import CheckSpec, EvidenceError
from agent_economics.errors import UsageError
from agent_economics.inputs.evidence import EvidenceInput
from agent_economics.inputs.files import Table, settings_of, tables_of
from agent_economics.inputs.stored_report import Json, StoredReport
from agent_economics.options import declared_by, stated
from agent_economics.study import compare, frontier
from agent_economics.study.arms import Pairs, Split


class ComparisonFlags(Struct, frozen=True, kw_only=True):
    """Those of `compare` that `verify` takes. What is left out is taken from the report, where it shows there."""

    reference: str | None
    pairs: Pairs
    terms: Mapping[str, Any]


def study_again(stored: StoredReport, given: EvidenceInput, checks: Sequence[CheckSpec] | None) -> FrontierCase:
    """The case of `frontier`. Raises `UsageError` unless just a plan is given."""
    keep_tasks = stored.is_of_first_release  # for the cost of their gaps
    case = frontier.decide(_plan_path(given), checks, given.options, given.accept, stored.dropped_arms, keep_tasks)
    return replace(case, plan_pinned=stored.content.get("plan_pinned") is True)


def plan_again(stored: StoredReport, given: EvidenceInput) -> tuple[Json, Json]:
    """The digests of a stored plan, and those of the study's own files. Raises `EvidenceError`."""
    file = plan_file(_plan_path(given))
    plan, digest = read_plan(file, given.options)
    _, tasks_digest = read_pairing(plan, file, given.options)
    stored_tasks = str(stored.content.get("task_manifest_digest")).lower()
    return (
        {"plan_digest": document_digest(stored.content), "task_manifest_digest": stored_tasks},
        {"plan_digest": digest, "task_manifest_digest": tasks_digest},
    )


def comparison_again(
    stored: StoredReport, results: Table, given: EvidenceInput, flags: ComparisonFlags
) -> FrontierCase:
    """The case of `compare`. Raises `UsageError` if more than results and a rate card is given."""
    if given.parts.keys() - {"rates"}:
        raise UsageError(
            "a comparison is verified against its results: verify REPORT RESULTS, with the flags of compare."
        )
    reference = flags.reference or str(stored.content["reference_arm"])
    paired_by = stored.content.get("paired_by")
    pairs = Pairs(
        by=flags.pairs.by or (paired_by if isinstance(paired_by, str) else None),
        only=flags.pairs.only or bool(stored.content.get("unpaired_tasks")),
    )
    split = None
    if stored.content.get("unpaired") is True:
        arm_by, by = stored.content.get("arm_by"), stored.content.get("by")
        split = Split(
            arm_by=arm_by if isinstance(arm_by, str) else None, by=tuple(map(str, by)) if isinstance(by, list) else ()
        )
    question = Question(reference=reference, assume=given.assume, **{**_stored_terms(stored), **flags.terms})
    try:
        card = settings_of(given.parts.get("rates"), "rates")
        return compare.answer(question, tables_of(results, "results"), card, given.options, split or pairs)
    except EvidenceError as error:
        return FrontierCase(reference_arm=reference, paired_by=pairs.by, problems=error.problems)


def _stored_terms(stored: StoredReport) -> Mapping[str, Any]:
    method = stored.content.get("method")
    if not isinstance(method, dict):
        return {}
    terms = stated(confidence_level=method.get("confidence_level"), max_net_loss_rate=method.get("net_margin"))
    options = declared_by(compare.compare)
    try:
        return {name: options[name].option.value_of(value, name) for name, value in terms.items()}
    except UsageError:  # an edited value is then named as a difference
        return {}


def _plan_path(given: EvidenceInput) -> Path:
    if not isinstance(given.whole, Path) or given.parts or given.assume:
        raise UsageError("a frontier report is verified against its plan alone: verify REPORT PLAN.")
    return given.whole
