"""Galileo: the sessions, traces and spans of `export_records`, nested or flat, as JSON lines or CSV."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Raw

from ae_adapters.families.spans import nodes
from ae_adapters.families.spans.dialects import AGENT, CONTAINER, EMBEDDING, MODEL, TOOL
from ae_adapters.families.spans.format import Format, needs_content, wants_scores
from ae_adapters.families.spans.nodes import Node, Page, Record, Score
from ae_adapters.families.spans.notes import ABSENT_SPAN, STREAM_FIX
from ae_adapters.families.spans.spans import fields_of
from ae_adapters.io.formats.cells import bare
from ae_adapters.reading import values
from ae_adapters.reading.export_file import ExportFile, Table
from ae_adapters.reading.meter.usage import metered
from ae_adapters.reading.notes import Fate, Kind
from ae_adapters.reading.tasks import Request
from ae_adapters.reading.values import amount, count, member, parsed, structure_in, text_of

Row = dict[str, Any]

_ABSENT_TRACE = Kind(
    code="galileo-absent-trace",
    fate=Fate.DOUBT,
    noun="session that lacks some of its traces",
    plural="sessions that lack some of their traces",
    meaning="their spend is missing",
    fix="Export whole sessions, without a filter on their traces.",
)

_KINDS = {"llm": MODEL, "tool": TOOL, "agent": AGENT}
_COUNTS = tuple(f"num_{name}_tokens" for name in ("input", "output", "total", "cached_input", "reasoning"))
_BILLED_EVENTS = ("web_search_call", "image_generation")
_OF_THE_SYSTEM = re.compile(r"num_.*|.*_(?:ns|cost|tokens|num_judges)|cost|latency|status_code")
"""Metrics that judge nothing."""
_NO_VERDICTS = ("text", "tags")
_OBJECTS = ("metrics", "metric_info", "user_metadata", "dataset_metadata", "feedback_rating_info", "annotations")
_COLUMN = re.compile(rf"({'|'.join(_OBJECTS)})[/.](.+)")
_ENUM = re.compile(r"<\w+\.\w+: ('[^']*')>")
"""As Python prints a message's role."""
_FIRST_ERROR_STATUS = 400
_TABLE = Table(
    {
        **dict.fromkeys(("id", "type", "trace_id", "session_id", "parent_id", "name", "model"), "text"),
        **dict.fromkeys((f"metrics/{name}" for name in _COUNTS), "count"),
        "metrics/cost": "amount",
        "created_at": "time",
    },
    required=("id", "type"),
)
_OBJECT = msgspec.json.Decoder(Row)


class _Reader:
    """Walks the records of one file. A nested record may leave out the IDs of those around it."""

    def __init__(self, file: ExportFile, request: Request) -> None:
        self._file = file
        self._with_scores, self._with_content = wants_scores(request), needs_content(request)
        self._incomplete: set[str] = set()

    def records(self) -> Iterator[Record]:
        """Raises `EvidenceError`."""
        return nodes.records_in(self._file, _TABLE, self._of_document)

    def _of_document(self, text: Raw) -> Iterator[Record]:
        """A record, or a page of the search API."""
        document = values.decoded(text, _OBJECT)
        if "records" not in document:
            yield from self._of_record(document, {})
            return
        rows = _rows_in(document["records"])
        for row in rows:
            yield from self._of_record(row, {})
        ids = tuple(text_of(row.get("id")) for row in rows)
        listing = "spans" if rows and rows[0].get("parent_id") else "traces"
        yield Page(listing=listing, ids=ids, has_next=document.get("next_starting_token") is not None)

    def _of_record(self, written: Row, around: Row) -> Iterator[Record]:
        row = around | _nested(written)
        own_id, kind = text_of(row.get("id")), bare(text_of(row.get("type")))
        if not own_id or not kind:
            raise msgspec.ValidationError("a record has an ID and a type")
        if kind == "session":
            yield from self._of_session(row, own_id)
            return
        node = _trace(row, own_id) if kind == "trace" else _span(row, own_id, kind)
        if self._with_content or node.kind == TOOL:
            node.input, node.output = _content(row, "input"), _content(row, "output")
            node.error = node.output if node.failed else None
        if str(row.get("is_complete")).lower() == "false" and node.trace not in self._incomplete:
            self._incomplete.add(node.trace)
            self._file.notes.append(ABSENT_SPAN.at(f"{self._file.name}, trace {node.trace}"))
        yield node
        yield from self._scores(row, trace=node.trace, node=node.id)
        for span in _rows_in(row.get("spans")):
            yield from self._of_record(span, {"trace_id": node.trace, "parent_id": own_id})

    def _of_session(self, row: Row, session: str) -> Iterator[Record]:
        """It is no step. Its traces take its metadata, and the ID that the user gave it."""
        traces = _rows_in(row.get("traces"))
        stated = count(row.get("num_traces")) or count(_metric(row, "num_traces")) or 0
        if "traces" in row and len(traces) < stated:
            self._file.notes.append(_ABSENT_TRACE.at(f"{self._file.name}, session {session}"))
        shared = _object(row, "user_metadata") | {"session_external_id": row.get("external_id")}
        yield from self._scores(row, session=session)
        for trace in traces:
            yield from self._of_record(trace, {"session_id": session, "session_metadata": shared})

    def _scores(self, row: Row, **subject: str) -> Iterator[Score]:
        if not self._with_scores:
            return
        for given_by, results in (("human", _ratings(row)), ("model", _judgements(row))):
            for name, value in results:
                label = value if isinstance(value, str) else None
                yield Score(name=text_of(name), value=value, label=label, given_by=given_by, **subject)


def _nested(row: Row) -> Row:
    """Without blanks, and with columns such as `metrics/cost` back in their objects."""
    filled = {key: value for key, value in row.items() if value is not None and value != ""}
    objects = {name: _object(filled, name) for name in _OBJECTS}
    for key, value in filled.items():
        if column := _COLUMN.fullmatch(key):
            objects[column[1]][column[2]] = value
    return filled | objects


def _described(row: Row, trace: str, node_id: str) -> Node:
    """A node with what traces and spans have in common."""
    start = values.microseconds(row.get("created_at"))
    own = {key: structure_in(row[key]) for key in ("tags", "external_id", "run_id") if key in row}
    metadata = row.get("session_metadata", {}) | row["dataset_metadata"] | row["user_metadata"]
    node = Node(
        trace=trace,
        id=node_id,
        start=start,
        end=start + int(amount(_metric(row, "duration_ns"))) // 1000,
        failed=(count(row.get("status_code")) or 0) >= _FIRST_ERROR_STATUS,
        model=text_of(row.get("model")),
        cost_usd=amount(_metric(row, "cost")),
        session=text_of(row.get("session_id")),
        project=text_of(row.get("project_id")),
        attributes=metadata | own,
    )
    _add_usage(node, row)
    return node


def _trace(row: Row, trace: str) -> Node:
    node = _described(row, trace, nodes.WHOLE_TRACE)
    node.attributes = {**node.attributes, "trace_name": row.get("name")}
    if str(row.get("has_children")).lower() == "false":
        node.members = ()
    return node


def _span(row: Row, span_id: str, kind: str) -> Node:
    trace = text_of(row.get("trace_id"))
    if not trace:
        raise msgspec.ValidationError("a span names its trace")
    node = _described(row, trace, span_id)
    parent = text_of(row.get("parent_id"))
    node.parent = "" if parent == trace else parent
    node.kind, node.name = _KINDS.get(kind, CONTAINER), text_of(row.get("name"))
    if node.kind == MODEL and "embed" in node.model:
        node.kind = EMBEDDING
    return node


def _add_usage(node: Node, row: Row) -> None:
    """Spans that came as OpenTelemetry keep its attributes as metadata, and may have their cache counts only there."""
    fields = fields_of({key: value for key, value in row["user_metadata"].items() if key.startswith("gen_ai.")})
    names = [*_COUNTS, *(name for name in row["metrics"] if name.startswith("num_") and name.endswith("_tokens"))]
    counts = {name: count(_metric(row, name)) for name in names}
    # The SDK writes 0 for a cache count that it did not look for.
    usage: dict[str, Any] = {name: number for name, number in counts.items() if number or name == "num_output_tokens"}
    events = _content(row, "events")
    held = [member(event, ("type",)) for event in events] if isinstance(events, list) else []
    usage |= {event: held.count(event) for event in _BILLED_EVENTS}
    usage["service_tier"] = row["user_metadata"].get("service_tier") or fields.get("tier")
    node.usage = metered(usage | fields.get("counts", {}), node.model, None)
    node.host, node.response_id = text_of(fields.get("host")), text_of(fields.get("response_id"))


def _ratings(row: Row) -> Iterator[tuple[str, object]]:
    """What people said: feedback by its name, and each annotator's answer by the ID of its template."""
    given = list(row["feedback_rating_info"].items())
    for template in row["annotations"]:
        given += [(template, rating) for rating in _object(row["annotations"], template).values()]
    for name, written in given:
        rating = _structure(written)
        if not isinstance(rating, dict):
            yield name, rating
        elif rating.get("feedback_type", rating.get("annotation_type")) not in _NO_VERDICTS:
            yield name, rating.get("value")


def _judgements(row: Row) -> Iterator[tuple[str, object]]:
    """Each metric under its readable name, if it has one. One that failed or is still running has no answer."""
    for key in dict.fromkeys([*row["metrics"], *row["metric_info"]]):
        info = _object(row["metric_info"], key)
        if _OF_THE_SYSTEM.fullmatch(key) or info.get("status_type") == "not_applicable":
            continue
        value = info.get("value") if info else _truth_or_number(row["metrics"].get(key))
        if info or value is not None:
            yield info.get("metric_key_alias") or key, value if isinstance(value, str | int | float) else None


def _truth_or_number(value: object) -> object:
    """Text among the metrics is a judge's status or its reasons."""
    value = parsed(value.lower()) if isinstance(value, str) else value
    return value if isinstance(value, int | float) else None


def _metric(row: Row, name: str) -> object:
    value = row["metrics"].get(name)
    return _object(row["metric_info"], name).get("value") if value is None else value


def _content(row: Row, name: str) -> object:
    """What the user has redacted is not shown."""
    return _structure(row.get(f"redacted_{name}") or row.get(name))


def _object(row: Row, name: str) -> Row:
    value = _structure(row.get(name))
    return value if isinstance(value, dict) else {}


def _rows_in(value: object) -> list[Row]:
    """Raises `msgspec.ValidationError`."""
    return msgspec.convert(_structure(value) or [], list[Row])


def _structure(cell: object) -> object:
    is_printed = isinstance(cell, str) and cell.startswith(("{'", "[{'"))
    return structure_in(_ENUM.sub(r"\1", str(cell)) if is_printed else cell)


SOURCE = Format(
    kind="galileo",
    records=lambda file, request: _Reader(file, request).records(),
    parents_sum=True,
    calls_fix="Export the spans too: call export_records with root_type=RootType.SPAN, and give both files.",
    usage_fix=f"Log num_input_tokens and num_output_tokens with each LLM span, and export all columns. {STREAM_FIX}",
    scores_fix="The export has no metric or rating: export the traces with all columns, or leave the flag out.",
    content_fix="Log input and output in Galileo, and export those columns.",
).source()
