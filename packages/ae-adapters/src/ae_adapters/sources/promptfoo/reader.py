"""`source.promptfoo@1`: an arm is a provider with one prompt. Tasks go by content, since its indexes pair with no other file."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from math import gcd
from typing import Any, NamedTuple

from msgspec.structs import replace

from ae_adapters.families.attempts.attempts import Attempt
from ae_adapters.families.attempts.parts import (
    ASSUME_COST,
    GRADER_CALL,
    UNVERSIONED,
    Cause,
    Part,
    distinct_digests,
    groups_of,
    trial_id,
    undecided_notes,
    value_digest,
)
from ae_adapters.io.options import ReadOptions
from ae_adapters.reading.meter.accounting import INSIDE
from ae_adapters.reading.meter.metered import Metered
from ae_adapters.reading.meter.steps import further_steps, metered_event
from ae_adapters.reading.meter.usage import best_of, metered, of_response, response_in
from ae_adapters.reading.notes import Fate, Kind, Note
from ae_adapters.reading.scales import refuse_other_scale, sure_verdict
from ae_adapters.reading.tasks import Step
from ae_adapters.sources.promptfoo.rows import Case, Output, Response, Row, Tokens
from ae_kernel import EvidenceError, Outcome, TaskIdentity, TraceEvent
from ae_kernel.errors import Gather
from ae_kernel.evidence.validation import normal_id
from ae_kernel.phrases import SHOWN, listed, quoted

REPLAYED = Cause(
    "the response was replayed from promptfoo's cache",
    "A replay is neither free nor a new trial. Run `promptfoo eval --no-cache`.",
)
NO_COST = Cause("the provider reported no cost or tokens", f"Have it return cost or tokenUsage, {ASSUME_COST}")
LOST = Cause(
    "promptfoo drops a response, paid or not, when a transform, an assertion or the provider throws an error",
    f"Fix the error and run the eval again, {ASSUME_COST}",
)
_NAMED = Kind(code="named-column", fate=Fate.HARMLESS, noun="arm", meaning="its provider has several columns")
_ROWS_ALONE = Kind(
    code="rows-alone",
    fate=Fate.HARMLESS,
    noun="file of rows alone",
    meaning="it does not show whether the run finished",
    fix="The .json output has its totals.",
)
_NOT_RUN = Kind(
    code="test-not-run",
    fate=Fate.DOUBT,
    noun="test that is listed and has no result",
    plural="tests that are listed and have no result",
    meaning="the run was filtered or stopped, and may lack the hard ones",
    fix="Run every test, or list only those that you run.",
)
_NO_ASSERTION = Kind(
    code="no-assertion",
    fate=Fate.DOUBT,
    doubt="unsound-scores",
    noun="attempt that passed a test without an assertion",
    plural="attempts that passed a test without an assertion",
    meaning="any answer passes there, so the arms look more alike than they may be",
    fix="Give each test an assertion.",
)
_ID_KEYS = ("task_id", "case_id", "test_id", "id")
_SET_AT_RUN_TIME = ("__", "_conversation", "_promptfoo", "sessionId")

Test = tuple[str, ...]
"""The digests of a test's variables and of its further details."""


class _Column(NamedTuple):
    """One configuration of a file, as promptfoo's own table has it."""

    position: int
    label: str
    template: str


def parts_of(outputs: Sequence[Output], options: ReadOptions) -> list[Part]:
    """The arms of all files, whose prompts are numbered together. Raises `EvidenceError`."""
    files = [_columns(output) for output in outputs]
    prompts: dict[str, dict[str, int]] = {}
    for column in (column for columns in files for column in columns):
        known = prompts.setdefault(column.label, {})
        known.setdefault(column.template, len(known) + 1)
    gather, parts = Gather(), []
    for output, columns in zip(outputs, files, strict=True):
        alike = Counter(column[1:] for column in columns)
        identities = identities_of([[row for _, row in rows] for rows in columns.values()])
        for (column, rows), found in zip(columns.items(), identities, strict=True):
            known = prompts[column.label]
            arm = column.label + f"-prompt-{known[column.template]}" * (len(known) > 1)
            arm += f"-column-{column.position + 1}" * (alike[column[1:]] > 1)
            named = [_NAMED.at(f"{output.name}, column {column.position + 1}", detail=arm)] * (arm != column.label)
            if part := gather(_part, arm, output, rows, found, options):
                parts.append(part.with_notes(named))
    if gather.problems:
        raise EvidenceError(gather.problems)
    return parts


def _columns(output: Output) -> dict[_Column, list[tuple[str, Row]]]:
    columns: dict[_Column, list[tuple[str, Row]]] = {}
    for at, row in sorted(enumerate(output.rows), key=lambda placed: (placed[1].prompt_idx, placed[1].test_idx or 0)):
        column = _Column(row.prompt_idx, normal_id(row.label) or "provider", row.template)
        columns.setdefault(column, []).append((output.origin.at(at), row))
    return columns


def _part(
    arm: str, output: Output, placed: Sequence[tuple[str, Row]], identities: list[TaskIdentity], options: ReadOptions
) -> Part:
    rows = [row for _, row in placed]
    indexes = Counter((row.test_idx, row.repeat_index) for row in rows if row.test_idx is not None)
    if len(indexes) < indexes.total() and len({identity.input_digest for identity in identities}) <= len(indexes):
        fix = "Keep one run in a file: delete an older .jsonl before promptfoo writes to it again."
        raise EvidenceError(
            code="ambiguous-input", where=output.name, problem=f"holds a test of {quoted(arm)} from two runs", fix=fix
        )
    verdicts = _verdicts(rows, options, output.name)
    if metric := normal_id(options.evaluation or ""):
        identities = [replace(identity, rubric_version=metric) for identity in identities]
    attempts = [
        Attempt(identity, Outcome(identity.task_id, bool(verdict)), _spend(row, identity.task_id), where, output.ran_at)
        for (where, row), identity, verdict in zip(placed, identities, verdicts, strict=True)
    ]
    place = f"{output.name}, {quoted(arm)}"
    notes = list(_remarks(output, place, rows, sum(not identity.trial for identity in identities)))
    if not options.spend_only:
        notes += [*undecided_notes(place, attempts, verdicts, [row.errored for row in rows]), *_unchecked(place, rows)]
    return Part(
        arm=arm,
        file=output.name,
        source_id="source.promptfoo",
        cost_rank="stated",
        attempts=attempts,
        causes=(REPLAYED, NO_COST, LOST),
        rename="give the providers different labels.",
    ).with_notes(notes)


def _verdicts(rows: Sequence[Row], options: ReadOptions, name: str) -> list[bool | None]:
    """promptfoo's own verdict, unless the user names a metric or a threshold. `None` is an error or no score."""
    metric, threshold = options.evaluation, options.threshold
    if metric is None and threshold is None:
        return [None if row.errored else row.success for row in rows]
    found = sorted({key for row in rows for key in row.named_scores or ()})
    if metric is not None and metric not in found and not all(row.errored for row in rows):
        fix = f"Give --scorer one of {listed(found, SHOWN)}, or leave it out." if found else "Leave --scorer out."
        raise EvidenceError(
            code="unknown-evaluation", where=name, problem=f"has no metric named {quoted(metric)}", fix=fix
        )
    scores = [row.score if metric is None else (row.named_scores or {}).get(metric) for row in rows]
    refuse_other_scale(scores, threshold, name)
    where = f"{name}, metric {quoted(metric)}"
    return [
        sure_verdict(score, threshold, where) if isinstance(score, int | float) and not row.errored else None
        for row, score in zip(rows, scores, strict=True)
    ]


def _spend(row: Row, task_id: str) -> tuple[TraceEvent, ...]:
    response = row.response or Response()
    tokens = response.token_usage or row.token_usage or Tokens()
    calls = tokens.num_requests or (row.token_usage and row.token_usage.num_requests) or None
    if response.cached or (tokens.cached and tokens.cached == tokens.total and not tokens.completion):
        return (REPLAYED.event(task_id, task_id, calls),)
    event = TraceEvent(task_id, task_id, "model", model=normal_id(row.provider_id), calls=calls or 1)
    event = replace(event, unknown_calls=calls is None)
    if row.errored:
        event = replace(event, status="error")
    # A row's 0 also stands for a cost that the provider did not give.
    event = replace(event, direct_cost_usd=row.cost or response.cost)
    if tokens.prompt and tokens.completion is not None:
        usage = _usage_of(tokens, response, event.model)
        call = Step(metered_event(event, usage))
        return call.event, *(step.event for step in further_steps(call, usage, event.model, ""))
    if event.direct_cost_usd is not None:
        return (event,)
    if row.errored and row.response is None:
        return (LOST.event(task_id, task_id, calls),)
    if row.errored and not (tokens.total or tokens.completion):  # the provider refused the request
        return (replace(event, direct_cost_usd=0.0),)
    return (NO_COST.event(task_id, task_id, calls),)


def _usage_of(tokens: Tokens, response: Response, model: str) -> Metered:
    """promptfoo keeps the cache among the details of the completion, and whatever else the total holds is reasoning."""
    counts = {"prompt": tokens.prompt, "completion": tokens.completion, "total": tokens.total}
    details = tokens.completion_details or {}
    read = details.get("cacheReadInputTokens") or min(tokens.cached or 0, tokens.prompt or 0)
    own = metered(counts | details | {"cacheReadInputTokens": read}, model, INSIDE)
    own.output, own.surplus = (own.output or 0) + own.surplus, 0
    is_one_call = (tokens.num_requests or 1) == 1
    return best_of(of_response(response_in(response.raw), model) if is_one_call else None, own) or own


def _remarks(output: Output, place: str, rows: Sequence[Row], tasks: int) -> Iterator[Note]:
    if output.listed_tests is None:
        yield _ROWS_ALONE.at(output.name)
        indexes = {row.test_idx for row in output.rows if row.test_idx is not None}
        if skipped := max(indexes, default=-1) + 1 - len(indexes):  # promptfoo numbers all tests from 0
            yield _NOT_RUN.at(output.name, count=skipped)
    elif tasks < output.listed_tests:
        yield _NOT_RUN.at(place, count=output.listed_tests - tasks)
    for row in rows:
        grader = (row.token_usage and row.token_usage.assertions) or (
            row.grading_result and row.grading_result.tokens_used
        )
        if grader and grader.total:
            yield GRADER_CALL.at(place, count=grader.num_requests or 1)


def _unchecked(place: str, rows: Sequence[Row]) -> list[Note]:
    return [_NO_ASSERTION.at(place) for row in rows if row.success and row.test_case and not row.test_case.assertions]


def identities_of(columns: Sequence[Sequence[Row]]) -> list[list[TaskIdentity]]:
    """The identity of every row of one file, where a column is one arm's rows in the order of the tests."""
    # Hooks and providers may write to a test while it runs, so one row speaks for all repeats of a group.
    first = {row.repeat_group_id: row for rows in reversed(columns) for row in reversed(rows)}
    tests = [[_test(first[row.repeat_group_id] if row.repeat_group_id else row) for row in rows] for rows in columns]
    metadata = {
        test: (row.test_case and row.test_case.metadata) or {}
        for rows, found in zip(columns, tests, strict=True)
        for row, test in zip(rows, found, strict=True)
    }
    digests = distinct_digests({test: test for test in metadata})
    names = _own_names(metadata) or {test: f"test-{digest[:12]}" for test, digest in digests.items()}
    return [
        [
            TaskIdentity(
                task_id=trial_id(names[test] + f"-copy-{copy}" * bool(copy), trial),
                input_digest=digests[test],
                rubric_version=UNVERSIONED,
                trial=trial,
                groups=groups_of(metadata[test], names[test]),
            )
            for test, (copy, trial) in zip(found, _numbered(rows, found), strict=True)
        ]
        for rows, found in zip(columns, tests, strict=True)
    ]


def _test(row: Row) -> Test:
    case = row.test_case or Case()
    variables = _given(row.vars if case.vars is None else case.vars)
    text = next(iter(variables.values())) if len(variables) == 1 else variables
    return tuple(map(value_digest, (text, [variables, case.assertions], [_given(case.metadata), case.description])))


def _given(values: Mapping[str, Any] | None) -> dict[str, Any]:
    return {key: value for key, value in (values or {}).items() if not key.startswith(_SET_AT_RUN_TIME)}


def _own_names(metadata: Mapping[Test, Mapping[str, Any]]) -> dict[Test, str] | None:
    """The IDs in the tests' metadata, if one key gives each test its own."""
    for key in _ID_KEYS:
        values = {test: found.get(key) for test, found in metadata.items()}
        names = {test: normal_id(str(value)) for test, value in values.items() if isinstance(value, str | int)}
        if len(set(names.values()) - {""}) == len(metadata):
            return names
    return None


def _numbered(rows: Sequence[Row], tests: Sequence[Test]) -> list[tuple[int, int | None]]:
    """For each row, which copy of its test it is, and which trial.

    Without `repeatIndex`, `--repeat N` shows only in that every test appears N times in a row.
    """
    indexed = any(row.repeat_index for row in rows)
    repeats = 1 if indexed else gcd(*Counter(tests).values())
    seen: Counter[tuple[Test, int]] = Counter()
    numbered: list[tuple[int, int | None]] = []
    for row, test in zip(rows, tests, strict=True):
        index = row.repeat_index or 0
        copy, trial = divmod(seen[test, index], repeats)
        seen[test, index] += 1
        numbered.append((copy, index if indexed else trial if repeats > 1 else None))
    return numbered
