"""`evaluate`: one decision."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Unpack

from msgspec.structs import replace

from ae_adapters.io.progress import Progress, no_progress
from ae_adapters.io.workers import meanwhile
from ae_adapters.io.writing import write_atomic
from ae_adapters.store.bundles.loading import EvidenceFiles
from ae_kernel import AssuranceCase, CheckSpec, ContractError, Decision, EvidenceBundle, EvidenceError
from ae_kernel.analysis.segments import worst_decision
from ae_kernel.costing.metrics import Metrics
from ae_kernel.engine import judged, refused
from ae_kernel.phrases import counted
from agent_economics import pins
from agent_economics.decide.question import PreviousReport, Question, ReportGiven, with_change, with_segments
from agent_economics.errors import UsageError, within_means
from agent_economics.inputs.breakdown import By, Since, Timezone, Until, breakdown_of
from agent_economics.inputs.evidence import Checks, EvidenceArguments, EvidenceInput, Input, checks_of
from agent_economics.inputs.files import Output, optional_path, protect_output
from agent_economics.inputs.where import Scheduler, Scratch, Where
from agent_economics.options import command, switch
from agent_economics.pins import ExpectContract, ExpectEvidence
from agent_economics.results import Result, format_option, incomplete_summary, renderer, writer_for

_SHARE_FROM_EVENTS = 50_000  # fewer are hashed sooner than a process starts


class Evaluation(Result):
    """A decision on one agent. `case` holds all that it rests on."""

    def __init__(self, case: AssuranceCase) -> None:
        self.case = case
        self.decision = case.decision
        self.problems = case.problems
        self.metrics: Metrics | None = case.metrics
        self.worst_decision = worst_decision(case)
        """The worst of the whole and its segments, which `--gate-segments` makes the exit code."""

    def render(self, format: str) -> str:
        return renderer("decision", format).render(self.case)

    def _pieces(self, format: str) -> Iterable[str]:
        return renderer("decision", format).pieces(self.case)

    def _summary(self) -> str:
        if self.problems:
            return incomplete_summary(self.problems)
        return f"{self.decision}, on {counted(len(self.case.tasks), 'task')}"


@command()
def evaluate(
    path: Input = None,
    *,
    explain: Annotated[bool, switch("also say how much would have to change for another decision")] = False,
    by: By = None,
    gate_segments: Annotated[bool, switch("with --ci, exit with the worst segment's code", "breakdowns")] = False,
    since: Since = None,
    until: Until = None,
    timezone: Timezone = None,
    previous: PreviousReport = None,
    expect_contract: ExpectContract = None,
    expect_evidence: ExpectEvidence = None,
    output: Output = None,
    format: Annotated[str | None, format_option("decision")] = None,
    scheduler: Scheduler = None,
    scratch: Scratch = None,
    progress: Progress = no_progress,
    checks: Checks = None,
    **evidence: Unpack[EvidenceArguments],
) -> Evaluation:
    """Decide whether an agent should get more work: SCALE, ASSIST, STOP or INCOMPLETE.

    Give an evidence folder or a bundle, or `traces`, `outcomes`, `rates`, `baseline` and `policy`. Evidence that cannot
    be used gives INCOMPLETE, with `problems`. `output` is written then too, so that an older green report never stays.
    `since` and `until` keep the tasks that began on those days.
    Its `format` follows from its name unless one is given. Raises `UsageError`, and `EvidenceError` if it cannot write.
    """
    breakdown = breakdown_of(by, timezone, since, until)
    if gate_segments and not breakdown.names:
        raise UsageError("--gate-segments needs --by to name the segments.")
    question = Question(breakdown=breakdown, explain=explain, gate_segments=gate_segments, previous=previous)
    given = EvidenceInput(path, evidence, breakdown.attributes, breakdown.period)
    target = optional_path(output)
    writer = writer_for("decision", format, target)
    protect_output([*given.paths, *_path_of(previous)], [target])
    case = decide(given, checks_of(checks), question, Where(scheduler=scheduler, scratch=scratch, progress=progress))
    case = _held_to_pins(case, expect_contract, expect_evidence)
    if target is not None:
        write_atomic(target, map(str.encode, writer.pieces(case)))
    return Evaluation(case)


def _path_of(report: ReportGiven | None) -> list[Path]:
    return [Path(report)] if isinstance(report, str | os.PathLike) else []


def decide(
    evidence: EvidenceInput, checks: Sequence[CheckSpec] | None, question: Question, where: Where
) -> AssuranceCase:
    """The case for the evidence, which is INCOMPLETE if the evidence or the checks cannot be used."""
    try:
        with within_means():
            case, bundle = _judged(evidence, checks, where, question.keeps_events)
            if case.problems and case.doubts:
                from ae_kernel.analysis.explain import with_margins

                case = with_margins(case, checks)
            case = with_segments(case, bundle, question, checks)
            case = with_change(case, question.previous, evidence.options)
            if question.explain:
                from ae_kernel.analysis.explain import explained

                return explained(case, checks)
            return case
    except (EvidenceError, ContractError) as error:
        return refused(error, checks)


def _judged(
    evidence: EvidenceInput, checks: Sequence[CheckSpec] | None, where: Where, keeps_events: bool
) -> tuple[AssuranceCase, EvidenceBundle]:
    """Parquet and large CSV are costed in ranges, unless a team's own checks need every event at hand."""
    if checks is None and (files := evidence.parquet_files()):
        return _in_ranges(evidence, files, where, is_trial=False)
    if where.scheduler is not None:
        problem = "is only for Parquet evidence under the built-in checks"
        fix = "Leave it out, or write the evidence with convert --format parquet."
        raise EvidenceError(code="flag-does-not-apply", where="--scheduler", problem=problem, fix=fix)
    with suppress(EvidenceError):  # a CSV file can be held, so the whole read says what is wrong with it
        if checks is None and not keeps_events and (files := evidence.large_csv_files()):
            return _in_ranges(evidence, files, where, is_trial=True)
    bundle = evidence.load()
    is_large = len(bundle.event_rows.rows) >= _SHARE_FROM_EVENTS
    with meanwhile(lambda: bundle.digest, evidence.options.processes if is_large else 1) as digest:
        return replace(judged(bundle, checks), evidence_digest=digest()), bundle


def _in_ranges(
    evidence: EvidenceInput, files: EvidenceFiles, where: Where, is_trial: bool
) -> tuple[AssuranceCase, EvidenceBundle]:
    from agent_economics.decide.ranges.costing import outlined

    found = outlined(files, evidence.options, evidence.assume, evidence.accept, where, is_trial)
    return replace(judged(found.bundle, None, costed=found.costed), evidence_digest=found.bundle.digest), found.bundle


def _held_to_pins(case: AssuranceCase, contract: str | None, evidence: str | None) -> AssuranceCase:
    unmet = (
        *pins.unmet("contract", contract, case.decision_contract_digest),
        *pins.unmet("evidence", evidence, case.evidence_digest),
    )
    if not unmet:
        return case
    return replace(
        case,
        decision=Decision.INCOMPLETE,
        problems=(*unmet, *case.problems),
        explanation=None,
        segmentation=None,
        change=None,
    )
