"""Compute the report of a study or of a comparison again, with the flags that the stored one shows."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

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
from agent_economics.inputs.stored_report import Json, StoredReport, text_in, texts_in
from agent_economics.options import declared_by, stated
from agent_economics.study import compare, frontier
from agent_economics.study.arms import Pairs, Split


def study_again(stored: StoredReport, given: EvidenceInput, checks: Sequence[CheckSpec] | None) -> FrontierCase:
    """The case of `frontier`. Raises `UsageError` unless just a plan is given."""
    keep_tasks = stored.is_of_first_release  # for the cost of their gaps
    dropped = texts_in(stored.content.get("dropped_arms"))
    case = frontier.decide(_plan_path(given), checks, given.options, given.accept, dropped, keep_tasks)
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
    stored: StoredReport, results: Table, given: EvidenceInput, reference: str | None, pairs: Pairs, terms: Json
) -> FrontierCase:
    """The case of `compare`, with the report's flags for those that are left out. Raises `UsageError`."""
    if given.parts.keys() - {"rates"}:
        raise UsageError(
            "a comparison is verified against its results: verify REPORT RESULTS, with the flags of compare."
        )
    content = stored.content
    reference = reference or str(content["reference_arm"])
    pairs = Pairs(
        by=pairs.by or text_in(content.get("paired_by")), only=pairs.only or bool(content.get("unpaired_tasks"))
    )
    split = None
    if content.get("unpaired") is True:
        split = Split(arm_by=text_in(content.get("arm_by")), by=texts_in(content.get("by")))
    question = Question(reference=reference, assume=given.assume, **{**_stored_terms(stored), **terms})
    try:
        card = settings_of(given.parts.get("rates"), "rates")
        return compare.answer(question, tables_of(results, "results"), card, given.options, split or pairs)
    except EvidenceError as error:
        return FrontierCase(reference_arm=reference, paired_by=pairs.by, problems=error.problems)


def _stored_terms(stored: StoredReport) -> Mapping[str, Any]:
    method = stored.part("method")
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
