"""`source.inspect-ai@1`: one log is one arm."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from math import fsum
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ae_adapters.families.attempts.attempts import Attempt
from ae_adapters.families.attempts.parts import (
    GRADER_CALL,
    UNVERSIONED,
    Part,
    attempt_of,
    distinct_digests,
    groups_of,
    stem_of,
    trial_id,
    undecided_notes,
    value_digest,
)
from ae_adapters.families.sessions.threads import time_of
from ae_adapters.io.formats.cells import CellError
from ae_adapters.io.formats.json_text import json_errors
from ae_adapters.io.options import ReadOptions
from ae_adapters.reading.name_hints import names_a_judge
from ae_adapters.reading.notes import Fate, Kind, Note
from ae_adapters.reading.scales import refuse_other_scale, score_of, sure_verdict
from ae_adapters.sources.inspect_ai.log import Log, Sample, Spec, open_log
from ae_adapters.sources.inspect_ai.spend import CAUSES, spend_of
from ae_kernel import EvidenceError, TaskIdentity, TraceEvent
from ae_kernel.evidence.validation import normal_id
from ae_kernel.phrases import SHOWN, counted, listed, quoted

_FINISH = "Let the run finish, or complete it with `inspect eval-retry`, and give the finished log."
_DEAR_TOKEN_USD = 25e-6
_UNPRICED_TOOL = Kind(
    code="unpriced-tool",
    fate=Fate.HARMLESS,
    noun="tool call",
    meaning="the log has no cost for a tool, so each counts as a call only, unless a comparison has a rate for it",
)
_INVALIDATED = Kind(
    code="invalidated-attempt",
    fate=Fate.DOUBT,
    doubt="unsound-scores",
    noun="attempt that is marked as invalidated",
    plural="attempts that are marked as invalidated",
    meaning="each still counts as it was scored",
    fix="Run them again with `inspect eval-retry`.",
)
_ENDED_IN_ERROR = Kind(
    code="ended-in-error", fate=Fate.HARMLESS, noun="run whose status is error", meaning="it holds every attempt"
)
_GRADER_IN_TOTAL = Kind(
    code="grader-in-total",
    fate=Fate.AT_MOST,
    noun="attempt with usage that is only a total",
    plural="attempts with usage that is only a total",
    meaning="what a grader used is counted too",
    fix="Keep the samples' transcripts in the log.",
)


class _Run(Struct, kw_only=True):
    """A sample without its text."""

    task: str
    epoch: int
    layers: tuple[str, ...]
    groups: tuple[str, ...]
    scores: dict[str, Any]
    errored: bool
    cancelled: bool
    events: list[TraceEvent]
    tool_calls: Counter[str]
    ran_at: datetime | None


def read_file(data: bytes, path: Path, options: ReadOptions) -> list[Part]:
    """The one arm of a log. Raises `EvidenceError`."""
    with json_errors(data, path.name):  # an input can be too deep to walk, though it decodes
        return [_part(data, path, options)]


def _part(data: bytes, path: Path, options: ReadOptions) -> Part:
    name, tally = path.name, Counter[str]()
    log, samples = open_log(data, name, options.encoding_of(path, False), options.max_input_bytes)
    if log.status not in ("success", "error") and not options.under_way:
        raise _unfinished(name, "was cancelled" if log.status == "cancelled" else "has not finished")
    runs = sorted((_run(sample, log.eval, tally) for sample in samples), key=lambda run: (run.task, run.epoch))
    if options.under_way:
        runs = [run for run in runs if not run.cancelled]
    else:
        _refuse_missing(log, runs, name)
    scorer = "" if options.spend_only else _scorer(log, runs, options.evaluation, name)
    verdicts = [None if run.errored else _verdict(run, scorer, options.threshold, name) for run in runs]
    refuse_other_scale((score_of(run.scores.get(scorer)) for run in runs if not run.errored), options.threshold, name)
    attempts = _attempts(runs, verdicts, scorer, name)
    notes = [*_remarks(log, tally, name), *_totals(runs, name)]
    if not options.spend_only:
        notes += undecided_notes(name, attempts, verdicts, [run.errored for run in runs])
    return Part(
        arm=stem_of(path),
        file=name,
        source_id="source.inspect-ai",
        cost_rank="stated",
        attempts=attempts,
        causes=CAUSES,
        rename="rename a file: its stem names the arm.",
    ).with_notes(notes)


def _run(sample: Sample, spec: Spec, tally: Counter[str]) -> _Run:
    # Solvers may write to a sample's metadata; the transcript's first entry has it as the dataset gave it.
    given = next((event.sample for event in sample.events if event.event == "sample_init" and event.sample), None)
    metadata = sample.metadata if given is None else given.get("metadata")
    text = sample.input if isinstance(sample.input, str) else [[m.get("role"), m.get("content")] for m in sample.input]
    details = [sample.choices, sample.target, sample.files, sample.setup]
    layers = (text, details, metadata or {}, [(given or {}).get("files"), sample.sandbox])
    scores = {}
    for scorer, score in (sample.scores or ({"score": sample.score} if sample.score else {})).items():
        parts = score.value if isinstance(score.value, dict) else {"": score.value}
        scores.update({normal_id(f"{scorer}.{key}" if key else scorer): value for key, value in parts.items()})
    tally["invalidated"] += bool(sample.invalidation)
    first_call = next((event.timestamp for event in sample.events if event.event == "model"), None)
    events, tool_calls = spend_of(sample, spec, tally)
    return _Run(
        task=normal_id(str(sample.id)),
        epoch=sample.epoch,
        layers=tuple(value_digest(_resolved(layer, sample.attachments)) for layer in layers),
        groups=groups_of(sample.metadata or {}, str(sample.id)),
        scores={scorer: value for scorer, value in scores.items() if value is not None},
        errored=sample.error is not None,
        cancelled=sample.error is not None and sample.error.message.startswith("CancelledError"),
        events=events,
        tool_calls=tool_calls,
        ran_at=time_of(first_call or sample.started_at or spec.created),
    )


def _resolved(value: Any, attachments: Mapping[str, str]) -> Any:
    """The value with the long texts and images that the log keeps apart, and without the nulls that it may omit."""
    if isinstance(value, str) and value.startswith("attachment://"):
        return attachments.get(value.removeprefix("attachment://"), value)
    if isinstance(value, list):
        return [_resolved(item, attachments) for item in value]
    if isinstance(value, dict):
        return {key: _resolved(item, attachments) for key, item in value.items() if item is not None}
    return value


def _refuse_missing(log: Log, runs: Sequence[_Run], name: str) -> None:
    planned, finished = log.planned_attempts(), sum(not run.cancelled for run in runs)
    if not runs and log.status == "success":
        fix = "Give the whole log, not its header, and run the eval without --no-log-samples."
        raise EvidenceError(code="empty-input", where=name, problem="holds no samples", fix=fix)
    if planned is None and log.status == "error":
        raise _unfinished(name, "stopped on an error")
    if finished < (planned or len(runs)):
        problem = f"holds {finished:,} of the run's {counted(planned or len(runs), 'attempt')}"
        raise EvidenceError(
            code="unfinished-run", where=name, problem=problem, fix=f"{_FINISH} --no-fail-on-error keeps a run going."
        )
    if not all(run.task for run in runs):
        raise EvidenceError(
            code="bad-value", where=name, problem="a sample's id is blank", fix="Give each sample an id."
        )


def _unfinished(name: str, state: str) -> EvidenceError:
    problem = f"the run {state}, so attempts may be missing"
    return EvidenceError(code="unfinished-run", where=name, problem=problem, fix=_FINISH)


def _scorer(log: Log, runs: Sequence[_Run], chosen: str | None, name: str) -> str:
    found = sorted({scorer for run in runs for scorer in run.scores})
    if not found and all(run.errored for run in runs):
        return normal_id(chosen or next((scorer.name for scorer in log.eval.scorers or ()), ""))
    if not found:
        raise EvidenceError(
            code="unknown-evaluation", where=name, problem="holds no scores", fix="Score it with `inspect score`."
        )
    if chosen is None and len(found) == 1:
        return found[0]
    if chosen is not None and normal_id(chosen) in found:
        return normal_id(chosen)
    problem = f"has {len(found)} scores for a sample" if chosen is None else f"has no scorer named {quoted(chosen)}"
    raise EvidenceError(
        code="unknown-evaluation", where=name, problem=problem, fix=f"Give --scorer one of {listed(found, SHOWN)}."
    )


def _verdict(run: _Run, scorer: str, threshold: float | None, name: str) -> bool | None:
    """`None` if the scorer gave no score."""
    where = f"{name}, scorer {quoted(scorer)}"
    try:
        score = score_of(run.scores.get(scorer))
    except CellError:  # its message would quote the value, which may be the model's answer
        problem = f"the score of sample {quoted(run.task)} is not a grade (C, P, I, N), a yes/no or a number"
        fix = "Name another scorer with --scorer, or add one with `inspect score`."
        raise EvidenceError(code="bad-value", where=where, problem=problem, fix=fix) from None
    return None if score is None else sure_verdict(score, threshold, where)


def _attempts(runs: Sequence[_Run], verdicts: Sequence[bool | None], scorer: str, name: str) -> list[Attempt]:
    first = {run.task: run for run in reversed(runs)}
    digests = distinct_digests({task: run.layers for task, run in first.items()})
    repeated = len({run.epoch for run in runs}) > 1
    attempts = []
    for run, verdict in zip(runs, verdicts, strict=True):
        trial = run.epoch if repeated else None
        identity = TaskIdentity(
            task_id=trial_id(run.task, trial),
            input_digest=digests[run.task],
            rubric_version=scorer or UNVERSIONED,
            trial=trial,
            groups=first[run.task].groups,
        )
        where = f"{name}, sample {quoted(run.task)}" + f", epoch {run.epoch}" * repeated
        attempt = attempt_of(identity, verdict, run.events, where, run.ran_at)
        attempts.append(replace(attempt, tool_calls=run.tool_calls))
    return attempts


def _remarks(log: Log, tally: Counter[str], name: str) -> list[Note]:
    counts = {
        GRADER_CALL: tally["grader"],
        _UNPRICED_TOOL: tally["tool"],
        _INVALIDATED: tally["invalidated"],
        _ENDED_IN_ERROR: int(log.status == "error"),
    }
    return [kind.at(name, count=count) for kind, count in counts.items() if count]


def _totals(runs: Sequence[_Run], name: str) -> Iterator[Note]:
    """A total may include what a grader used, if a scorer's name says that it asks a model."""
    for run in runs:
        totals = [event for event in run.events if event.unknown_calls and event.event_type == "model"]
        if totals and any(map(names_a_judge, run.scores)):
            yield _GRADER_IN_TOTAL.at(name, usd=fsum(map(_most_usd, totals)))


def _most_usd(event: TraceEvent) -> float:
    tokens = (event.input_tokens or 0) + (event.output_tokens or 0)
    return tokens * _DEAR_TOKEN_USD if event.direct_cost_usd is None else event.direct_cost_usd
