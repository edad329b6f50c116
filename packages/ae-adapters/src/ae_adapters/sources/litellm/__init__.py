"""LiteLLM: its standard logging payloads, and the rows of its spend logs as CSV, JSON or pages of the API."""

from collections import Counter
from functools import partial

from msgspec.structs import replace

from ae_adapters.families.spans.format import Format, Pieces, in_order
from ae_adapters.families.spans.intake import Piece
from ae_adapters.families.spans.nodes import WHOLE_TRACE
from ae_adapters.reading.attributes import Collector
from ae_adapters.reading.export_file import ExportFile
from ae_adapters.reading.notes import Fate, Kind
from ae_adapters.reading.parts.rest import Rest
from ae_adapters.reading.tasks import CACHE_HIT, Assembled, Request, Step
from ae_adapters.sources.litellm.reader import CACHE_HIT_MARK, records_in
from ae_adapters.sources.litellm.retries import MAYBE_RETRIED, with_retries_judged

_UNGROUPED = Kind(
    code="litellm-ungrouped",
    fate=Fate.HARMLESS,
    noun="task of one request",
    plural="tasks of one request each",
    meaning="no task has a second answered call",
    fix=(
        "If your agent makes several for one task, send them with the same x-litellm-trace-id header, or group them "
        "with --task-unit attribute:KEY."
    ),
)
_FORMAT = Format(
    kind="litellm",
    records=records_in,
    cuts=ExportFile.line_cuts,
    links=lambda piece: None if MAYBE_RETRIED.code in piece.kinds else _request_ids(piece),
    chosen_ids=True,
    calls_fix="Export the table LiteLLM_SpendLogs, /spend/logs/v2 or the logging payloads, and no daily sums.",
    usage_fix="Let the provider return its usage, or give LiteLLM a price for the model.",
    scores_fix="LiteLLM records no scores: label the tasks in outcomes.csv, and leave the flag out.",
    content_fix="Export the logging payloads, or set store_prompts_in_spend_logs and export the whole table.",
)


def _assemble(pieces: Pieces, request: Request, collector: Collector) -> Assembled:
    """As for any tree, with what holds only for a proxy."""
    homes: dict[tuple[str, int], str] = {}
    for _, piece in in_order(pieces):
        _bring_home(piece, homes)
    assembled = _FORMAT.assemble(pieces, request, collector)
    assembled.notes = with_retries_judged(
        assembled.notes, [file for file, _ in in_order(pieces)], partial(_FORMAT.records_again, request)
    )
    calls = [step for task in assembled.tasks for step in task.steps if step.event.event_type == "model"]
    for step in calls:
        _mark_cache_hit(step)
    answered = Counter(step.event.task_id for step in calls if step.event.status == "ok")
    if request.options.task_unit is None and _are_all_single(answered, request.rest):
        assembled.notes.append(_UNGROUPED.at(count=len(answered)))
    return assembled


def _are_all_single(answered: Counter[str], rest: Rest) -> bool:
    """Whether the export has several tasks with an answer, and none with two."""
    if not answered or rest.holds("a LiteLLM task with two answers", here=len(answered) < answered.total()):
        return False
    rest.tell("answered LiteLLM tasks", sorted(answered)[:2])
    return len(answered) > 1 or len(rest.values("answered LiteLLM tasks")) > 1


def _request_ids(piece: Piece) -> list[str]:
    return [span.id for spans in piece.traces.values() for span in spans.values() if not span.parent]


def _bring_home(piece: Piece, homes: dict[tuple[str, int], str]) -> None:
    """A request's row may lack the trace ID that its payload has. `homes` has the first trace of each ID and start."""
    for trace, spans in list(piece.traces.items()):
        strays = {}
        for span in spans.values():
            milliseconds = (span.start + 500) // 1000  # as the database rounds
            is_request = not span.parent and span.id != WHOLE_TRACE
            if is_request and (home := homes.setdefault((span.id, milliseconds), trace)) != trace:
                strays[span.id] = home
        for span in list(spans.values()) if strays else ():
            if new_trace := strays.get(span.parent or span.id):
                piece.move(span, new_trace)
        if spans.keys() == {WHOLE_TRACE}:
            del piece.traces[trace]


def _mark_cache_hit(step: Step) -> None:
    """A hit is free under any rate card, and the application saw it under the ID of the response that it repeats."""
    original, is_hit, _ = step.response_id.partition(CACHE_HIT_MARK)
    if is_hit:
        step.response_id = original
        step.event = replace(step.event, name=CACHE_HIT, direct_cost_usd=0.0)


SOURCE = replace(_FORMAT.source(), assemble=_assemble)
