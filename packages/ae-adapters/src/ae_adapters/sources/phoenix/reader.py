"""From Phoenix's rows to spans and scores. The spans are counted by the rules for OpenTelemetry."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from ae_adapters.families.spans.intake import Job
from ae_adapters.families.spans.nodes import Event, Page, Record, Recording, Score
from ae_adapters.families.spans.notes import DEFAULT_LIMIT
from ae_adapters.families.spans.spans import Span
from ae_adapters.reading.export_file import ExportFile
from ae_adapters.reading.tasks import Request
from ae_adapters.reading.values import member, microseconds, structure_in, text_of
from ae_adapters.sources.phoenix.attributes import attributes_of, plain_mapping
from ae_adapters.sources.phoenix.rows import Row, rows_in
from ae_kernel import EvidenceError

_EVALUATION_COLUMN = re.compile(r"eval\.(.+)\.(?:score|label)")
_SPAN_KEYS = ("span_kind", "start_time", "start_time_unix_nano")
_FAILED = ("ERROR", "STATUS_CODE_ERROR", "2")
_DEFAULT_LIMITS = (100, 1000)
"""Those of `get_spans` and `get_spans_dataframe`."""


def records_in(file: ExportFile, request: Request) -> Iterator[Record | Job]:
    """Raises `EvidenceError`."""
    spans, is_page = 0, False
    for row in rows_in(file):
        if isinstance(row, Page):
            is_page = True
            yield row
            continue
        yield from _scores_in(row)
        if any(key in row for key in _SPAN_KEYS) and (kept := _span_in(row, file.name)):
            spans += 1
            yield kept
    if spans in _DEFAULT_LIMITS and not is_page:
        file.notes.append(DEFAULT_LIMIT.at(file.name, detail=f"{spans:,} spans"))


def _span_in(row: Row, file: str) -> Job | None:
    trace, span_id = _id_of(row, "trace_id"), _id_of(row, "span_id")
    if not trace or not span_id:
        if not any(key.startswith("attributes") for key in row):
            return None  # a summary of a trace, or of one of its spans
        problem = "has a span without its trace ID or span ID"
        fix = "Export it with the columns that begin with context."
        raise EvidenceError(code="missing-column", where=file, problem=problem, fix=fix)
    status = row.get("status_code", member(row, ("status", "code")))
    span = Span(
        trace=trace,
        id=span_id,
        parent=text_of(row.get("parent_id") or row.get("parent_span_id")),
        start=_time_of(row, "start_time"),
        end=_time_of(row, "end_time"),
        failed=text_of(status).upper() in _FAILED,
        scope="",  # Phoenix does not store it
        name=text_of(row.get("name")),
        dropped=False,
    )
    attributes = attributes_of(row, with_content=False)
    return lambda intake: intake.add_kept(span, attributes, partial(_recording_of, row))


def _recording_of(row: Row) -> Recording:
    attributes = attributes_of(row, with_content=True)
    if message := row.get("status_message") or member(row, ("status", "message")):
        attributes["otel.status_description"] = message
    listed = structure_in(row.get("events"))
    events = [event for event in listed if isinstance(event, dict)] if isinstance(listed, list) else []
    return Recording(attributes, [Event(str(one.get("name")), plain_mapping(one.get("attributes"))) for one in events])


def _scores_in(row: Row) -> Iterator[Score]:
    """An annotation, alone or joined to its span, and the evaluations that a trace data set has as columns."""
    score = partial(Score, trace=_id_of(row, "trace_id"), node=_id_of(row, "span_id"))
    if "annotator_kind" in row or "annotation_name" in row:
        yield score(
            name=text_of(row.get("annotation_name") or row.get("name")),
            value=_part_of(row, "result", "score"),
            label=_part_of(row, "result", "label"),
            session=text_of(row.get("session_id")),
            given_by=text_of(row.get("annotator_kind")),
        )
    names = (found[1] for key in row if key.startswith("eval.") and (found := _EVALUATION_COLUMN.fullmatch(key)))
    for name in dict.fromkeys(names):
        yield score(name=name, value=row.get(f"eval.{name}.score"), label=row.get(f"eval.{name}.label"))


def _id_of(row: Row, name: str) -> str:
    return text_of(_part_of(row, "context", name) or row.get(name))


def _part_of(row: Row, holder: str, name: str) -> Any:
    """The API nests what a frame has as dotted columns."""
    return row.get(f"{holder}.{name}", member(row, (holder, name)))


def _time_of(row: Row, name: str) -> int:
    return microseconds(row.get(name) or row.get(f"{name}_unix_nano"))
