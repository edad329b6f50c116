"""Spans as the file exporter of GitHub Copilot CLI writes them: one record a line, among metrics and logs."""

from typing import Any

import msgspec
from msgspec import Struct

from ae_adapters.families.spans.attributes import is_sample
from ae_adapters.families.spans.intake import Intake
from ae_adapters.families.spans.spans import Span
from ae_adapters.families.spans.values import decoded
from ae_adapters.reading.export_file import UNREADABLE
from ae_adapters.sources.otel.other_forms import SpanEvent, add_decoded
from ae_adapters.sources.otel.otlp import ERROR_CODES, hex_id


class _Record(Struct):
    type: Any = None


class _Status(Struct):
    code: int | str = 0


class _Resource(Struct):
    attributes: dict[str, Any] | None = None


class _Scope(Struct):
    name: str | None = None
    version: str | None = None


class _Span(Struct, rename="camel"):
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


_RECORD = msgspec.json.Decoder(_Record)
_SPAN = msgspec.json.Decoder(_Span, strict=False)


def read_copilot(line: msgspec.Raw, intake: Intake) -> None:
    """Take the record if it is a span."""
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
