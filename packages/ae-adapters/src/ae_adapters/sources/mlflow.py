"""MLflow 2 and 3: traces as `Trace.to_json()` writes them, and the data frame of `mlflow.search_traces()`."""

import re
from base64 import b64decode
from collections.abc import Iterator
from functools import partial
from typing import Any

import msgspec
from msgspec import Raw, Struct

from ae_adapters.families.spans import nodes
from ae_adapters.families.spans.dialects import AGENT, CONTAINER, EMBEDDING, MODEL, TOOL
from ae_adapters.families.spans.format import Format
from ae_adapters.families.spans.nodes import Node, Page, Record, Score
from ae_adapters.families.spans.notes import ABSENT_SPAN, STREAM_FIX
from ae_adapters.families.spans.spans import fields_of, usage_in
from ae_adapters.reading import values
from ae_adapters.reading.export_file import ExportFile, Table
from ae_adapters.reading.meter.usage import metered, response_among
from ae_adapters.reading.notes import Fate, Kind
from ae_adapters.reading.tasks import Request
from ae_adapters.reading.values import amount, count, first_text, member, object_in, text_of

_SCORER_TRACE = Kind(
    code="mlflow-scorer-trace",
    fate=Fate.HARMLESS,
    noun="trace of a scorer",
    plural="traces of a scorer",
    meaning="judging is no work of the agent, so such a trace is no task and its spend is not counted",
)

_KINDS = {
    "LLM": MODEL,
    "CHAT_MODEL": MODEL,
    "EMBEDDING": EMBEDDING,
    "TOOL": TOOL,
    "AGENT": AGENT,
}
_INPUTS, _OUTPUTS = "mlflow.spanInputs", "mlflow.spanOutputs"
_LONG_ATTRIBUTES = frozenset({_INPUTS, _OUTPUTS, "mlflow.chat.messages", "mlflow.chat.tools", "tools"})
_SESSION = "mlflow.trace.session"
_MODEL_FIELDS = ("response_model", "model", "other_model", "request_model")
_STRUCTURED_COLUMNS = ("trace_metadata", "request_metadata", "tags", "assessments")
_BASE64_ID = re.compile(r"[A-Za-z0-9+/]{11}=")
_COLUMNS = ("trace_id", "request_id", "trace", "spans", "state", "status", *_STRUCTURED_COLUMNS)
_ID_COLUMN = re.compile(r"(?i)\b(trace|request)[ _-]?id\b")
_OBJECT = msgspec.json.Decoder(dict[str, Any])


class _Event(Struct):
    attributes: dict[str, Any] | None = None


class _Span(Struct):
    """Where there are two names for one thing, the second is that of MLflow 2. Attributes hold JSON as text."""

    name: Any = None
    span_id: Any = None
    context: Any = None
    parent_span_id: Any = None
    parent_id: Any = None
    start_time_unix_nano: Any = None
    start_time: Any = None
    end_time_unix_nano: Any = None
    end_time: Any = None
    status: Any = None
    status_code: Any = None
    status_message: Any = None
    attributes: dict[str, Any] | None = None
    events: list[_Event] | None = None


class _Assessment(Struct):
    assessment_name: Any = None
    name: Any = None
    span_id: Any = None
    source: Any = None
    metadata: Any = None
    feedback: dict[str, Any] | None = None
    valid: bool | None = None


class _Info(Struct):
    """What a trace says of itself. A frame has these as columns. Of two names, the second is that of MLflow 2."""

    trace_id: Any = None
    request_id: Any = None
    state: Any = None
    status: Any = None
    request_time: Any = None
    timestamp_ms: Any = None
    trace_metadata: dict[str, Any] | None = None
    request_metadata: dict[str, Any] | None = None
    trace_location: Any = None
    experiment_id: Any = None
    client_request_id: Any = None
    tags: dict[str, Any] | None = None
    assessments: list[_Assessment] | None = None

    @property
    def metadata(self) -> dict[str, Any]:
        return self.trace_metadata or self.request_metadata or {}


def _records_in(file: ExportFile, request: Request) -> Iterator[Record]:
    first_id = _ID_COLUMN.search(file.opening)
    table = Table(dict.fromkeys(_COLUMNS, "text"), required=[f"{first_id[1].lower()}_id" if first_id else "trace_id"])
    return nodes.records_in(file, table, partial(_records_of, file))


def _records_of(file: ExportFile, text: Raw) -> Iterator[Record]:
    """Of a trace, a row, a page of the command line, or a frame that was saved column by column."""
    document = values.decoded(text, _OBJECT)
    ids = document.get("trace_id") or document.get("request_id")
    if "traces" in document:
        rows = msgspec.convert(document["traces"], list[dict[str, Any]])
    elif isinstance(ids, dict):
        rows = [{name: member(column, (index,)) for name, column in document.items()} for index in ids]
    else:
        rows = [document]
    traces = list(map(_trace_in, rows))
    for info, spans in traces:
        yield from _trace_records(info, spans, file)
    if "traces" in document:
        listed = tuple(text_of(info.trace_id) for info, _ in traces)
        yield Page(listing="traces", ids=listed, has_next=bool(document.get("next_page_token")))


def _trace_in(row: dict[str, Any]) -> tuple[_Info, list[_Span]]:
    """Raises `msgspec.ValidationError`. Only in later releases does a row repeat its whole trace as JSON."""
    whole = object_in(row["trace"]) if isinstance(row.get("trace"), str) else row
    if "info" in whole:
        described, spans = whole["info"], member(whole, ("data", "spans"))
    else:
        described = row | {name: values.structure_in(row.get(name)) for name in _STRUCTURED_COLUMNS}
        spans = values.structure_in(row.get("spans"))
    info = msgspec.convert(described, _Info)
    info.trace_id = text_of(info.trace_id or info.request_id)
    if not info.trace_id or not (spans or info.state or info.status):
        raise msgspec.ValidationError("a trace has an ID, and spans or a state")
    return info, msgspec.convert(spans or [], list[_Span])


def _trace_records(info: _Info, spans: list[_Span], file: ExportFile) -> Iterator[Record]:
    if "mlflow.trace.sourceScorer" in (info.tags or {}):
        file.notes.append(_SCORER_TRACE.at(file.name))
        return
    state = text_of(info.state or info.status).upper()
    stated_spans = count(object_in(info.metadata.get("mlflow.trace.sizeStats")).get("num_spans")) or 0
    if spans and (len(spans) < stated_spans or state.endswith("IN_PROGRESS")):
        file.notes.append(ABSENT_SPAN.at(f"{file.name}, trace {info.trace_id}"))
    steps = [_step(span, info.trace_id) for span in spans]
    trace = _whole_trace(info)
    trace.failed = state.endswith("ERROR")
    trace.error = next((step.error for step in steps if not step.parent), None)
    yield trace
    yield from steps
    yield from _scores(info)


def _whole_trace(info: _Info) -> Node:
    """Its usage is MLflow's sum of the spans, which shows calls that the export lacks."""
    metadata = info.metadata
    own = {"client_request_id": info.client_request_id, "vcs.ref.head.name": metadata.get("mlflow.source.git.branch")}
    experiment = info.experiment_id or member(info.trace_location, ("mlflow_experiment", "experiment_id"))
    return Node(
        trace=info.trace_id,
        id=nodes.WHOLE_TRACE,
        start=values.microseconds(info.request_time or info.timestamp_ms),
        usage=metered(object_in(metadata.get("mlflow.trace.tokenUsage")), "", None),
        cost_usd=_cost_usd(metadata.get("mlflow.trace.cost")),
        session=text_of(metadata.get(_SESSION)),
        project=text_of(experiment),
        attributes=metadata | (info.tags or {}) | {key: value for key, value in own.items() if value},
    )


def _step(span: _Span, trace: str) -> Node:
    written = {key: text for key, text in (span.attributes or {}).items() if text != "null"}
    attributes = {key: values.parsed(text) for key, text in written.items() if key not in _LONG_ATTRIBUTES}
    node = Node(
        trace=trace,
        id=_in_hex(span.span_id or member(span.context, ("span_id",))),
        parent=_in_hex(span.parent_span_id or span.parent_id),
        kind=_KINDS.get(text_of(attributes.get("mlflow.spanType")).upper(), CONTAINER),
        name=text_of(span.name),
        start=values.microseconds(span.start_time_unix_nano or span.start_time),
        end=values.microseconds(span.end_time_unix_nano or span.end_time),
        failed=text_of(span.status_code or member(span.status, ("code",))).upper().endswith("ERROR"),
        cost_usd=_cost_usd(attributes.get("mlflow.llm.cost")),
        session=text_of(attributes.get("session.id")),
        attributes=attributes,
        input=written.get(_INPUTS),
        output=written.get(_OUTPUTS),
    )
    if not node.id:
        raise msgspec.ValidationError("a span has an ID")
    if node.failed:
        node.error = span.status_message or member(span.status, ("message",)) or _exception_in(span)
    _add_usage(node, _response_of(node, span))
    return node


def _response_of(node: Node, span: _Span) -> dict[str, Any]:
    """Of a call. Early releases keep only the text of a stream as its output, and its usage in the last chunk."""
    if node.kind not in (MODEL, EMBEDDING):
        return {}
    last_chunk = member(span.events[-1].attributes, ("mlflow.chunk.value",)) if span.events else None
    return object_in(node.output) or object_in(last_chunk)


def _add_usage(node: Node, response: dict[str, Any]) -> None:
    """The provider's own response has what MLflow leaves out, and in MLflow 2 it has the only counts."""
    fields = fields_of({**node.attributes, _OUTPUTS: response})
    node.model = first_text(*map(fields.get, _MODEL_FIELDS))
    if not node.model and node.kind in (MODEL, EMBEDDING):
        node.model = text_of(object_in(node.input).get("model"))
    node.usage = usage_in(fields | {"response": response_among(response)}, node.kind, node.model)
    if node.kind == CONTAINER and node.model and node.usage and node.usage.has_counts:  # users seldom type their spans
        node.kind = MODEL
    node.host = text_of(node.attributes.get("mlflow.llm.provider") or fields.get("host"))
    node.response_id = text_of(response.get("id") if response.get("usage") else fields.get("response_id"))


def _scores(info: _Info) -> Iterator[Score]:
    """An expectation is no score, and neither is feedback that a later one overrides."""
    for given in info.assessments or ():
        if given.feedback is None or given.valid is False:
            continue
        value = given.feedback.get("value")
        session = text_of(member(given.metadata, (_SESSION,)))  # that of a whole session is stored on its first trace
        yield Score(
            name=text_of(given.assessment_name or given.name),
            value=value,
            label=value if isinstance(value, str) else None,
            trace="" if session else info.trace_id,
            node="" if session else _in_hex(given.span_id),
            session=session,
            given_by=text_of(member(given.source, ("source_type",))),
        )


def _in_hex(span_id: object) -> str:
    """MLflow 3 writes Base64 in a span, and hex everywhere else."""
    text = text_of(span_id)
    return b64decode(text).hex() if _BASE64_ID.fullmatch(text) else text.removeprefix("0x")


def _cost_usd(cost: object) -> float:
    parts = object_in(cost)
    return amount(parts.get("total_cost")) or amount(parts.get("input_cost")) + amount(parts.get("output_cost"))


def _exception_in(span: _Span) -> object:
    raised = (member(event.attributes, ("exception.message",)) for event in span.events or ())
    return next(filter(None, raised), None)


SOURCE = Format(
    kind="mlflow",
    records=_records_in,
    parents_sum=True,
    chosen_ids=True,  # labels come with MLflow's own `tr-` IDs
    calls_fix="Turn on autolog for the model's client, and export the traces with their spans (include_spans=True).",
    usage_fix=f"Upgrade MLflow, or set mlflow.chat.tokenUsage on your own spans. {STREAM_FIX}",
    scores_fix="The export has no feedback: log some with mlflow.log_feedback and export again, or leave the flag out.",
    content_fix="Record the inputs and outputs of the spans, as autolog and mlflow.trace do.",
).source()
