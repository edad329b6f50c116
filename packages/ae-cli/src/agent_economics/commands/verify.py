"""`verify`: recompute a stored report from its evidence."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Unpack

from msgspec.structs import replace

from ae_adapters.formats.json_text import decode_any
from ae_adapters.tracing.traces import Progress, no_progress
from ae_kernel import AssuranceCase, CheckSpec, EvidenceError, Problem
from ae_kernel.phrases import counted
from ae_render.primitives.escaping import markdown_text
from ae_render.primitives.markdown import bullets, document, section
from agent_economics import pins
from agent_economics.commands import evaluate
from agent_economics.deciding.question import Question, ReportGiven, question_of, report_file
from agent_economics.errors import UsageError, within_means
from agent_economics.inputs.breakdown import breakdown_of
from agent_economics.inputs.checks import Checks, checks_of
from agent_economics.inputs.evidence import EvidenceArguments, EvidenceInput, Whole
from agent_economics.inputs.files import PathName
from agent_economics.ranges.where import Where
from agent_economics.results import PlainResult, Refusal, renderer
from agent_economics.verification.first_release import comparable, has_its_problems
from agent_economics.verification.report_diff import Diff, Difference, same_sentences
from agent_economics.verification.stored_report import DIGESTS, Json, StoredReport, manifests_of

_NEXT = {
    "evidence": "Give the evidence that the report was made from, with the same flags.",
    "check code": "Verify with the release that made the report, and a team's own checks with the script that runs them.",
}
_PINNED = "The report is INCOMPLETE because a pin was not met, which the evidence cannot show. Make a new one."
_DISTRUST = "Do not rely on this report. Make a new one from the evidence."
_UNCHECKED_PIN = (
    "The report says that its plan was pinned. To check that, pass the digest that you hold as --expect-plan."
)
_IN_JSON = ", listed by --format json"


class Verification(PlainResult):
    """Whether a report agrees with its evidence. It is true only if the report does."""

    def __init__(self, fresh: Json, differences: list[Difference], notices: list[str], next_steps: list[str]) -> None:
        self.verified = not differences
        self._decision = fresh["decision"]
        self._verdict = f"{fresh['decision']} {fresh.get('selected_arm') or ''}".rstrip()
        self._differences, self._notices, self._next_steps = differences, notices, next_steps

    def __bool__(self) -> bool:
        return self.verified

    def _data(self) -> object:
        return {
            "verified": self.verified,
            "decision": self._decision,
            "differences": [difference._asdict() for difference in self._differences],
            "notices": self._notices,
            "next_steps": self._next_steps,
        }

    def _markdown(self) -> str:
        verdict = markdown_text(self._verdict)
        if self.verified:
            opening = [f"# Verified: {verdict}", "The evidence gives the report's decision, figures and sentences."]
        else:
            opening = [
                "# Not verified",
                f"{counted(len(self._differences), 'difference')}. The evidence gives {verdict}.",
            ]
        return document(
            *opening,
            bullets(self._differences, lambda row: f"{row.kind.capitalize()}, {row.where}: {row.what}.", rest=_IN_JSON),
            section("Notices", bullets(self._notices, rest=_IN_JSON)),
            section("What to do next", bullets(self._next_steps)),
        )

    def _summary(self) -> str:
        if self.verified:
            return f"verified, {self._verdict}"
        return f"not verified, {counted(len(self._differences), 'difference')}"


class Unverifiable(Refusal):
    """The report or its evidence cannot be read, so nothing is verified."""

    verified = False

    def __bool__(self) -> bool:
        return False

    def _data(self) -> object:
        return {"verified": False, "decision": "INCOMPLETE", "problems": self.problems}


def verify(
    report: ReportGiven,
    path: Whole | None = None,
    *,
    by: str | Iterable[str] | None = None,
    timezone: str | None = None,
    previous: ReportGiven | None = None,
    expect_contract: str | None = None,
    expect_evidence: str | None = None,
    expect_plan: str | None = None,
    scheduler: str | None = None,
    scratch: PathName | None = None,
    progress: Progress = no_progress,
    checks: Checks = None,
    **evidence: Unpack[EvidenceArguments],
) -> Verification | Unverifiable:
    """Recompute a JSON report of `evaluate` from its evidence, or one of `frontier` from its plan.

    The result's `verified` says whether they agree, and its report says exactly what does not. Raises `UsageError`.
    """
    given = EvidenceInput(path, evidence)
    asked = question_of(by, timezone, previous=previous)
    try:
        with within_means():
            stored = StoredReport(report_file(report, "the report"), given.options)
            if stored.is_study:
                fresh = _study_again(stored, given, checks_of(checks), expect_evidence)
            else:
                question = _as_the_report_asked(stored, asked)
                given = EvidenceInput(path, evidence, question.breakdown.attributes)
                where = Where(scheduler=scheduler, scratch=scratch, progress=progress)
                fresh = _decision_again(stored, evaluate.decide(given, checks_of(checks), question, where))
            diff = _compared(stored, fresh)
    except EvidenceError as error:
        return Unverifiable(error.problems)
    expected = {"contract": expect_contract, "evidence": expect_evidence}
    differences = [*_unmet_pins(stored.content, fresh, expected), *diff.differences]
    differences[:0] = _unmet_plan_pin(stored.content, fresh, expect_plan)
    notices = [*diff.notices, _UNCHECKED_PIN] if fresh.get("plan_pinned") and expect_plan is None else diff.notices
    next_steps = _next_steps(stored, fresh, differences, diff.checks_differ) if differences else []
    return Verification(fresh, differences, notices, next_steps)


def _as_the_report_asked(stored: StoredReport, asked: Question) -> Question:
    """A report says how it was explained and segmented, so those flags need not be repeated."""
    names, timezone = stored.segmented_by
    breakdown = asked.breakdown
    if not breakdown.names:
        breakdown = breakdown_of(names, None)
    if breakdown.timezone == "UTC":
        with suppress(UsageError):  # an edited zone is then named as a difference
            breakdown = breakdown_of(breakdown.names, timezone)
    return replace(asked, breakdown=breakdown, explain=stored.is_explained)


def _decision_again(stored: StoredReport, case: AssuranceCase) -> Json:
    fresh: Json = decode_any(renderer("decision", "json").render(case))
    if case.evidence_digest is None:
        _check_same_refusal(stored, fresh, case.problems)
    return fresh


def _study_again(
    stored: StoredReport, given: EvidenceInput, checks: Sequence[CheckSpec] | None, expect_evidence: str | None
) -> Json:
    if not isinstance(given.whole, Path) or given.parts or given.assume or expect_evidence is not None:
        raise UsageError("a frontier report is verified against its plan alone: verify REPORT PLAN.")
    from agent_economics.commands import frontier

    case = frontier.decide(given.whole, checks, given.options, given.accept, stored.dropped_arms)
    case = replace(case, plan_pinned=stored.content.get("plan_pinned") is True)
    fresh: Json = decode_any(renderer("study", "json").render(case))
    arms_are_read = case.arms and all(arm.case for arm in case.arms)
    if not arms_are_read:
        _check_same_refusal(stored, fresh, case.problems)
    return fresh


def _check_same_refusal(stored: StoredReport, fresh: Json, problems: Sequence[Problem]) -> None:
    """Unusable evidence has no digest, so only the same problems show that it is the report's."""
    are_same = same_sentences(stored.content.get("problems"), fresh["problems"])
    if problems and not are_same and not has_its_problems(stored.content, fresh):
        raise EvidenceError(problems)


def _compared(stored: StoredReport, fresh: Json) -> Diff:
    try:
        return Diff(*comparable(stored.content, fresh))
    except RecursionError:
        problem = "is nested more deeply than any report"
        raise EvidenceError(code="too-deep", where=stored.name, problem=problem, fix=_DISTRUST) from None


def _unmet_pins(stored: Json, fresh: Json, expected: Mapping[str, str | None]) -> Iterator[Difference]:
    for kind, key in DIGESTS.items():
        for whose, report in (("the report's", stored), ("the recomputed", fresh)):
            digests = [str(manifest[key]) for manifest in manifests_of(report)] or ["unknown"]
            for digest in dict.fromkeys(digests):
                for problem in pins.unmet(kind, expected[kind], digest, whose):
                    yield Difference("evidence" if kind == "evidence" else "check code", problem.where, problem.problem)


def _unmet_plan_pin(stored: Json, fresh: Json, expected: str | None) -> Iterator[Difference]:
    for whose, report in (("the report's", stored), ("the recomputed", fresh)):
        digest = report.get("plan_digest")
        for problem in pins.unmet("plan", expected, None if digest is None else str(digest), whose):
            yield Difference("evidence", problem.where, problem.problem)


def _next_steps(stored: StoredReport, fresh: Json, differences: list[Difference], checks_differ: bool) -> list[str]:
    if stored.missed_a_pin:
        return [_PINNED]
    kinds = {difference.kind for difference in differences}
    if checks_differ:
        kinds.add("check code")
    steps = [step for kind, step in _NEXT.items() if kind in kinds]
    assumed = stored.rows("assumptions")
    if "evidence" in kinds and not stored.is_study and assumed and assumed != fresh["assumptions"]:
        flags = " ".join(f"--assume {row.get('field')}={row.get('value')}" for row in assumed)
        steps.append(f"The report rests on {flags}. Pass that if you accept it.")
    if unaccepted := [code for code in stored.accepted if code not in fresh["accepted"]]:
        flags = " ".join(f"--accept {code}" for code in unaccepted)
        steps.append(f"The report rests on {flags}. Pass that if you accept it too.")
    if "change" in stored.content and "change" not in fresh:
        steps.append("The report tells of a change since an earlier one. Pass that one as --previous.")
    return steps or [_DISTRUST]
