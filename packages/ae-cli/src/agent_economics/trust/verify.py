"""`verify`: recompute a stored report from its evidence."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Unpack

from msgspec.structs import replace

from ae_adapters.catalog import KINDS
from ae_adapters.io.formats.json_text import decode_any
from ae_adapters.io.progress import Progress, no_progress
from ae_frontier import FrontierCase
from ae_kernel import AssuranceCase, EvidenceBundle, EvidenceError, Problem
from ae_kernel.evidence.records import DOUBT_CODES
from ae_render.renderers import Subject
from agent_economics import pins
from agent_economics.decide import evaluate
from agent_economics.decide.question import PreviousReport, Question, ReportGiven, report_file
from agent_economics.errors import UsageError, within_means
from agent_economics.inputs.breakdown import By, Since, Timezone, Until, breakdown_of
from agent_economics.inputs.evidence import Checks, EvidenceArguments, EvidenceInput, Whole, checks_of
from agent_economics.inputs.files import PathName, Table, optional_path
from agent_economics.inputs.reading import kind_option
from agent_economics.inputs.stored_report import DIGESTS, Json, StoredReport, manifests_of, text_in, texts_in
from agent_economics.inputs.where import Scheduler, Scratch, Where
from agent_economics.options import Option, command, path_option, stated
from agent_economics.pins import ExpectContract, ExpectEvidence, ExpectPlan
from agent_economics.results import renderer
from agent_economics.study.arms import Pairs
from agent_economics.study.options import (
    ConfidenceLevel,
    HumanHourlyCost,
    MaxNetLossRate,
    PairBy,
    PairedOnly,
)
from agent_economics.trust import studies_again
from agent_economics.trust.earlier_releases import as_then_decided, move_gaps_back
from agent_economics.trust.report_diff import Diff, Difference, same_problems
from agent_economics.trust.signature import SignatureCheck
from agent_economics.trust.verdict import Unverifiable, Verification

_NEXT = {
    "evidence": "Give the evidence that the report was made from, with the same flags.",
    "check code": "Verify with the release that made the report, and a team's own checks with the script that runs them.",
}
_PINNED = "The report is INCOMPLETE because a pin was not met, which the evidence cannot show. Make a new one."
_DISTRUST = "Do not rely on this report. Make a new one from the evidence."
_OTHER_RELEASE = "The report was edited, or its release computed something otherwise. Verify with that release to tell."
_UNCHECKED_PIN = (
    "The report says that its plan was pinned. To check that, pass the digest that you hold as --expect-plan."
)
_SEVERAL = Path("the results")
_AS_COMPARE = (
    "Give the results that the report was made from, with the same --rates, --assume and other flags of compare."
)


@command(from_=kind_option(KINDS))
def verify(
    report: Annotated[ReportGiven, path_option("REPORT", "a JSON report, or what sign made of one")],
    path: Annotated[
        Whole | Table | None, path_option("INPUT", "an evidence folder or a bundle", repeats=True, group="evidence")
    ] = None,
    *,
    public_key: Annotated[PathName | None, path_option("KEY.pub", "the key that must have signed the report")] = None,
    by: By = None,
    since: Since = None,
    until: Until = None,
    timezone: Timezone = None,
    previous: PreviousReport = None,
    expect_contract: ExpectContract = None,
    expect_evidence: ExpectEvidence = None,
    expect_plan: ExpectPlan = None,
    reference: Annotated[str | None, Option("ARM", "for a comparison: the reference (default: the report's)")] = None,
    pair_by: PairBy = None,
    paired_only: PairedOnly = False,
    max_net_loss_rate: MaxNetLossRate = None,
    confidence_level: ConfidenceLevel = None,
    human_hourly_cost_usd: HumanHourlyCost = None,
    scheduler: Scheduler = None,
    scratch: Scratch = None,
    progress: Progress = no_progress,
    checks: Checks = None,
    **evidence: Unpack[EvidenceArguments],
) -> Verification | Unverifiable:
    """Recompute a JSON report: of `evaluate` from its evidence, of `frontier` from its plan, or of `compare` from results.

    With `public_key`, the report must be in an envelope that this key has signed. A plan is held against its study.
    The result's `verified` says whether all agrees, and its report says exactly what does not. Raises `UsageError`.
    """
    one_path = _only_one(path)
    given = EvidenceInput(one_path, evidence)
    asked = Question(breakdown=breakdown_of(by, timezone, since, until), previous=previous)
    terms = stated(
        max_net_loss_rate=max_net_loss_rate,
        confidence_level=confidence_level,
        human_hourly_cost_usd=human_hourly_cost_usd,
    )
    try:
        with within_means():
            file = report_file(report, "the report")
            signature = SignatureCheck(optional_path(public_key), file.name)
            stored = StoredReport(file, given.options, signature.unwrap)
            _check_inputs(stored, one_path is _SEVERAL, expect_evidence)
            if stored.is_plan:
                return _plan_verdict(*studies_again.plan_again(stored, given), expect_plan, signature)
            case: AssuranceCase | FrontierCase
            of_release: list[str] = []
            if stored.is_comparison:
                pairs = Pairs(by=pair_by, only=paired_only)
                case = studies_again.comparison_again(stored, path, given, reference, pairs, terms)
                fresh = _report_again(stored, "study", case, is_read=bool(case.arms))
            elif stored.is_study:
                case = studies_again.study_again(stored, given, checks_of(checks))
                is_read = bool(case.arms) and all(arm.case for arm in case.arms)
                fresh = _report_again(stored, "study", case, is_read)
            else:
                question = _as_the_report_asked(stored, asked)
                given = EvidenceInput(one_path, evidence, question.breakdown.attributes, question.breakdown.period)
                where = Where(scheduler=scheduler, scratch=scratch, progress=progress)
                case = evaluate.decide(given, checks_of(checks), question, where)
                case, of_release = as_then_decided(stored, case, checks_of(checks), question, given.options)
                fresh = _report_again(stored, "decision", case, is_read=case.evidence_digest is not None)
            diff = _compared(stored, fresh, case, of_release)
    except EvidenceError as error:
        return Unverifiable(error.problems)
    unmet = _unmet_pins(stored.content, fresh, plan=expect_plan, contract=expect_contract, evidence=expect_evidence)
    differences = [*unmet, *diff.differences]
    notices = [*diff.notices, _UNCHECKED_PIN] if fresh.get("plan_pinned") and expect_plan is None else diff.notices
    next_steps = _next_steps(stored, fresh, differences, diff.checks_differ) if differences else []
    return Verification(fresh, differences, notices, next_steps, signature.signer, stored.has_todays_wording)


def _only_one(path: Whole | Table | None) -> Whole | None:
    """The input as one decision's evidence or a plan, or `_SEVERAL` for what only a comparison takes."""
    if isinstance(path, list) and len(path) < 2 and not any(isinstance(item, Mapping) for item in path):
        path = path[0] if path else None
    return path if isinstance(path, str | os.PathLike | EvidenceBundle | None) else _SEVERAL


def _check_inputs(stored: StoredReport, are_several: bool, expect_evidence: str | None) -> None:
    if are_several and not stored.is_comparison:
        raise UsageError("only a report of compare is verified against several inputs, or against a table.")
    if stored.is_study and expect_evidence is not None:
        raise UsageError("a frontier report is verified against its plan alone: verify REPORT PLAN.")


def _plan_verdict(stored: Json, fresh: Json, expect_plan: str | None, signature: SignatureCheck) -> Verification:
    differences = list(_unmet_pins(stored, fresh, plan=expect_plan))
    for key, digest in stored.items():
        if digest != fresh[key]:
            differences.append(Difference("evidence", key, f"it is {digest}, and the study's is {fresh[key]}"))
    next_steps = ["Restore the study's plan and tasks as they were frozen."] if differences else []
    return Verification(fresh, differences, [], next_steps, signature.signer)


def _as_the_report_asked(stored: StoredReport, asked: Question) -> Question:
    """A report says which days it covers and how it was explained and segmented, so those flags need not be repeated."""
    breakdown, period = asked.breakdown, asked.breakdown.period
    segmented = stored.part("segmented_by")
    names = breakdown.names or texts_in(segmented.get("names"))
    of_period = {key: text_in(value) for key, value in (segmented | stored.part("period")).items()}
    with suppress(UsageError):  # an edited day or zone is then named as a difference
        since, until = period.since or of_period.get("since"), period.until or of_period.get("until")
        zone = of_period.get("timezone") if breakdown.timezone == "UTC" else breakdown.timezone
        period = breakdown_of(names, zone, since, until).period
    breakdown = replace(breakdown_of(names, None), period=period)
    asked = replace(asked, keeps_events=stored.is_of_first_release)  # its gaps are counted again
    is_explained = "sensitivity" in stored.content or "shortfalls" in stored.content
    return replace(asked, breakdown=breakdown, explain=is_explained, gate_segments="worst_decision" in segmented)


def _report_again(stored: StoredReport, subject: Subject, case: AssuranceCase | FrontierCase, is_read: bool) -> Json:
    fresh: Json = decode_any(renderer(subject, "json").render(case))
    if not is_read:
        _check_same_refusal(stored, fresh, case.problems)
    return fresh


def _check_same_refusal(stored: StoredReport, fresh: Json, problems: Sequence[Problem]) -> None:
    """Unusable evidence has no digest, so only the same problems show that it is the report's."""
    if stored.has_todays_wording:
        are_same = stored.content.get("problems") == fresh["problems"]
    else:
        places = [problem.where for problem in problems]
        are_known = all("code" in row or row.get("where") in places for row in stored.rows("problems"))
        are_same = are_known and same_problems(stored, fresh["problems"])
    if problems and not are_same:
        raise EvidenceError(problems)


def _compared(stored: StoredReport, fresh: Json, case: AssuranceCase | FrontierCase, of_release: list[str]) -> Diff:
    notices = [*of_release, *move_gaps_back(stored, fresh, case)]
    try:
        return Diff(stored, fresh, notices)
    except RecursionError:
        problem = "is nested more deeply than any report"
        raise EvidenceError(code="too-deep", where=stored.name, problem=problem, fix=_DISTRUST) from None


def _unmet_pins(stored: Json, fresh: Json, **expected: str | None) -> Iterator[Difference]:
    for kind, pin in expected.items():
        for whose, report in (("the report's", stored), ("the recomputed", fresh)):
            holders = [report] if kind == "plan" else manifests_of(report) or [{}]
            for digest in dict.fromkeys(str(holder.get(DIGESTS.get(kind, "plan_digest")) or "") for holder in holders):
                for problem in pins.unmet(kind, pin, digest or None, whose):
                    yield Difference("check code" if kind == "contract" else "evidence", problem.where, problem.problem)


def _next_steps(stored: StoredReport, fresh: Json, differences: list[Difference], checks_differ: bool) -> list[str]:
    if any(problem.get("where") in pins.FLAGS for problem in stored.rows("problems")):
        return [_PINNED]
    if stored.is_comparison:
        return [_AS_COMPARE, "If you did, do not rely on this report."]
    kinds = {difference.kind for difference in differences}
    if checks_differ:
        kinds.add("check code")
    steps = [step for kind, step in _NEXT.items() if kind in kinds]
    assumed = stored.rows("assumptions")
    if "evidence" in kinds and not stored.is_study and assumed and assumed != fresh["assumptions"]:
        flags = " ".join(f"--assume {row.get('field')}={row.get('value')}" for row in assumed)
        steps.append(f"The report rests on {flags}. Pass that if you accept it.")
    accepted = texts_in(stored.content.get("accepted"))
    if unaccepted := [code for code in DOUBT_CODES if code in accepted and code not in fresh["accepted"]]:
        flags = " ".join(f"--accept {code}" for code in unaccepted)
        steps.append(f"The report rests on {flags}. Pass that if you accept it too.")
    if "change" in stored.content and "change" not in fresh:
        steps.append("The report tells of a change since an earlier one. Pass that one as --previous.")
    return steps or ([_DISTRUST] if stored.has_todays_wording else [_OTHER_RELEASE, _DISTRUST])
