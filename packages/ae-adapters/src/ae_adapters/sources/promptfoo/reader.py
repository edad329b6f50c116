"""`source.promptfoo@1`: an arm is a provider with one prompt."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ae_adapters.families.attempts.attempts import ArmResults, Attempt
from ae_adapters.families.attempts.parts import ASSUME_COST, GRADER_CALL, Cause, Part, gap_problems, undecided_notes
from ae_adapters.io.options import ReadOptions
from ae_adapters.reading.meter.accounting import INSIDE
from ae_adapters.reading.meter.metered import Metered
from ae_adapters.reading.meter.steps import further_steps, metered_event
from ae_adapters.reading.meter.usage import best_of, metered, of_response, response_in
from ae_adapters.reading.notes import Fate, Kind, Note
from ae_adapters.reading.scales import refuse_other_scale, sure_verdict
from ae_adapters.reading.tasks import Step
from ae_adapters.sources.promptfoo.rows import Output, Response, Row, Tokens, read_output
from ae_adapters.sources.promptfoo.tasks import identities_of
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
_RENAME = "give the providers different labels."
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


class _Column(NamedTuple):
    """One configuration of a file, as promptfoo's own table has it."""

    position: int
    label: str
    template: str


read_file = read_output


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
            if results := gather(_results, arm, output, rows, found, options):
                if arm != column.label:
                    results = results.with_notes(
                        [_NAMED.at(f"{output.name}, column {column.position + 1}", detail=arm)]
                    )
                parts.append(Part(arm=arm, file=output.name, results=results, rename=_RENAME))
    if gather.problems:
        raise EvidenceError(gather.problems)
    return parts


def _columns(output: Output) -> dict[_Column, list[tuple[str, Row]]]:
    columns: dict[_Column, list[tuple[str, Row]]] = {}
    for where, row in sorted(output.rows, key=lambda placed: (placed[1].prompt_idx, placed[1].test_idx or 0)):
        column = _Column(row.prompt_idx, normal_id(row.label) or "provider", row.template)
        columns.setdefault(column, []).append((where, row))
    return columns


def _results(
    arm: str, output: Output, placed: Sequence[tuple[str, Row]], identities: list[TaskIdentity], options: ReadOptions
) -> ArmResults:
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
    gaps = gap_problems(arm, attempts, (REPLAYED, NO_COST, LOST))
    return ArmResults(source_id="source.promptfoo", cost_rank="stated", attempts=attempts, gaps=gaps).with_notes(notes)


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
