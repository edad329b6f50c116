"""Spans as Jaeger, the Python console exporter and GitHub Copilot CLI write them."""

from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct, field

from ae_adapters.families.spans.attributes import is_sample
from ae_adapters.families.spans.intake import Intake
from ae_adapters.families.spans.spans import Span
from ae_adapters.reading.export_file import UNREADABLE
from ae_adapters.reading.values import decoded, since_epoch
from ae_adapters.sources.otel.otlp import ERROR_CODES, hex_id


class _Tag(Struct, gc=False):
    key: str
    value: Any = None


class _Reference(Struct):
    kind: str = field(name="refType", default="CHILD_OF")
    trace: str = field(name="traceID", default="")
    span: str = field(name="spanID", default="")


class _Log(Struct):
    fields: list[_Tag] | None = None


class JaegerProcess(Struct):
    """Jaeger's word for a resource."""

    service: str | None = field(name="serviceName", default=None)
    tags: list[_Tag] | None = None

    def attributes(self) -> dict[str, Any]:
        """Those of the resource. Jaeger takes the service out of them."""
        return _mapping(self.tags) | ({"service.name": self.service} if self.service else {})


class JaegerSpan(Struct, rename="camel"):
    """Times are in microseconds."""

    trace: str = field(name="traceID", default="")
    id: str = field(name="spanID", default="")
    parent: str = field(name="parentSpanID", default="")
    process_id: str = field(name="processID", default="")
    process: JaegerProcess | None = None
    operation_name: str = ""
    references: list[_Reference] | None = None
    start_time: int = 0
    duration: int = 0
    tags: list[_Tag] | None = None
    logs: list[_Log] | None = None


class JaegerTrace(Struct):
    """One trace of Jaeger's query API."""

    spans: list[JaegerSpan] | None = None
    processes: dict[str, JaegerProcess] | None = None


class SpanEvent(Struct):
    """An event of a span, with plain attributes."""

    name: str = ""
    attributes: dict[str, Any] | None = None


class ConsoleRecord(Struct):
    """A span, or, without a context, a log record or whatever else the program printed."""

    name: Any = None
    context: dict[str, str] | None = None
    kind: Any = None
    parent_id: str | None = None
    start_time: datetime | None = None
    end_time: datetime | None = None
    status: Any = None
    attributes: dict[str, Any] | None = None
    events: list[SpanEvent] | None = None
    resource: dict[str, Any] | None = None
    trace_id: str | None = None
    span_id: str | None = None
    event_name: Any = None
    body: Any = None


def read_jaeger(trace: JaegerTrace, intake: Intake) -> None:
    """Jaeger keeps a span's scope, status and events among its tags and logs."""
    resources = {name: process.attributes() for name, process in (trace.processes or {}).items()}
    for raw in trace.spans or ():
        tags = _mapping(raw.tags)
        scope = (tags.get(f"otel.scope.{part}", tags.get(f"otel.library.{part}", "")) for part in ("name", "version"))
        parents = sorted((to.kind, to.span) for to in raw.references or () if to.trace in ("", raw.trace))
        span = Span(
            trace=hex_id(raw.trace, 32),
            id=hex_id(raw.id, 16),
            parent=hex_id(parents[0][1] if parents else raw.parent, 16),
            start=raw.start_time,
            end=raw.start_time + raw.duration,
            failed=tags.get("error") in (True, "true") or tags.get("otel.status_code") == "ERROR",
            scope=" ".join(map(str, scope)).strip(),
            name=raw.operation_name,
            dropped=bool(tags.get("otel.dropped_attributes_count")),
            entered=tags.get("span.kind") in ("server", "consumer"),
        )
        intake.set_resource(raw.process.attributes() if raw.process else resources.get(raw.process_id, {}))
        logs = (_mapping(log.fields) for log in raw.logs or ())
        add_decoded(span, tags, [SpanEvent(str(log.get("event")), log) for log in logs], intake)


def read_console(raw: ConsoleRecord, intake: Intake) -> None:
    """The console exporter writes no scope."""
    if raw.context is None or "span_id" not in raw.context:
        trace, span_id = hex_id(raw.trace_id, 32), hex_id(raw.span_id, 16)
        intake.add_log(trace, span_id, str(raw.event_name or ""), raw.attributes or {}, lambda: raw.body)
        return
    span = Span(
        trace=hex_id(raw.context.get("trace_id"), 32),
        id=hex_id(raw.context["span_id"], 16),
        parent=hex_id(raw.parent_id, 16),
        start=since_epoch(raw.start_time),
        end=since_epoch(raw.end_time),
        failed=isinstance(raw.status, dict) and raw.status.get("status_code") == "ERROR",
        scope="",
        name=str(raw.name),
        dropped=False,
        sampled=is_sample(raw.context.get("trace_state")),
        entered=raw.kind in ("SpanKind.SERVER", "SpanKind.CONSUMER"),
    )
    resource = (raw.resource or {}).get("attributes")
    intake.set_resource(resource if isinstance(resource, dict) else {})
    add_decoded(span, raw.attributes or {}, raw.events or [], intake)


def add_decoded(span: Span, attributes: dict[str, Any], events: list[SpanEvent], intake: Intake) -> None:
    """Take a span and its events. One without IDs cannot be told from others."""
    if not span.trace or not span.id:
        intake.note_damage()
        return
    intake.add_mapping(span, attributes)
    for event in events:
        intake.add_event(span.trace, span.id, event.name, event.attributes or {})


def _mapping(tags: list[_Tag] | None) -> dict[str, Any]:
    return {tag.key: tag.value for tag in tags or ()}


class _CopilotRecord(Struct):
    type: Any = None


class _Status(Struct):
    code: int | str = 0


class _Resource(Struct):
    attributes: dict[str, Any] | None = None


class _Scope(Struct):
    name: str | None = None
    version: str | None = None


class _CopilotSpan(Struct, rename="camel"):
    """Times are seconds and nanoseconds."""

    trace_id: str | None = None
    span_id: str | None = None
    parent_span_id: str | None = None
    trace_state: str | None = None
    name: str = ""
    start_time: tuple[int, int] | None = None
    end_time: tuple[int, int] | None = None
    status: _Status | None = None
    attributes: dict[str, Any] | None = None
    dropped_attributes_count: int | None = None
    events: list[SpanEvent] | None = None
    resource: _Resource | None = None
    instrumentation_scope: _Scope | None = None


_RECORD = msgspec.json.Decoder(_CopilotRecord)
_SPAN = msgspec.json.Decoder(_CopilotSpan, strict=False)


def read_copilot(line: msgspec.Raw, intake: Intake) -> None:
    """Copilot CLI's file exporter writes one record a line. Take it if it is a span, and no metric or log."""
    try:
        if decoded(line, _RECORD).type != "span":
            return
        raw = decoded(line, _SPAN)
    except UNREADABLE:
        intake.note_damage()
        return
    scope = raw.instrumentation_scope or _Scope()
    span = Span(
        trace=hex_id(raw.trace_id, 32),
        id=hex_id(raw.span_id, 16),
        parent=hex_id(raw.parent_span_id, 16),
        start=_microseconds(raw.start_time),
        end=_microseconds(raw.end_time),
        failed=raw.status is not None and raw.status.code in ERROR_CODES,
        scope=f"{scope.name or ''} {scope.version or ''}".strip(),
        name=raw.name,
        dropped=bool(raw.dropped_attributes_count),
        sampled=is_sample(raw.trace_state),
    )
    intake.set_resource((raw.resource or _Resource()).attributes or {})
    add_decoded(span, raw.attributes or {}, raw.events or [], intake)


def _microseconds(time: tuple[int, int] | None) -> int:
    seconds, nanoseconds = time or (0, 0)
    return seconds * 10**6 + (nanoseconds + 500) // 1000
