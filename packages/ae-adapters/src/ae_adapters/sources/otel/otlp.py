"""OTLP, by the message definitions of opentelemetry-proto.

Protobuf is parsed by that package's classes. For JSON, msgspec types are derived from the same definitions:
`json_format` reads hex IDs as base64, and takes many times longer.
"""

import binascii
import re
from base64 import b64decode
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass
from opentelemetry.proto.common.v1 import common_pb2
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData, ResourceLogs
from opentelemetry.proto.resource.v1 import resource_pb2
from opentelemetry.proto.trace.v1 import trace_pb2

from ae_adapters.families.spans.attributes import is_sample
from ae_adapters.families.spans.intake import Intake, Job
from ae_adapters.families.spans.spans import Span
from ae_adapters.io.formats.logs import cleaned
from ae_adapters.reading.export_file import UNREADABLE
from ae_adapters.reading.values import decoded

ERROR_CODES = (trace_pb2.Status.STATUS_CODE_ERROR, "STATUS_CODE_ERROR", "ERROR", "2")
_PARENT_IS_REMOTE = trace_pb2.SPAN_FLAGS_CONTEXT_IS_REMOTE_MASK
_ENTRY_KINDS = frozenset(
    spelling
    for name in ("SPAN_KIND_SERVER", "SPAN_KIND_CONSUMER")
    for spelling in (name, trace_pb2.Span.SpanKind.Value(name))
)
_HEX = re.compile(r"[0-9a-f]+")
_key = attrgetter("key")

_SPANS_IN_A_JOB = 1000
_DAMAGE = (DecodeError, *UNREADABLE)

# IDs and names that recur share one object, which is then hashed, stored and sent between processes once.
_remembering = cache(lru_cache(maxsize=1024))
_shared_name = lru_cache(maxsize=1024)(str)

Value = Callable[[Any], Any]


class _Form(NamedTuple):
    """How protobuf and JSON differ: in their spans, in an attribute's value, in IDs, and in a log record's body."""

    decode: Callable[[Any], Any]
    value: Value
    to_id: Callable[[Any, int], str]
    body: Value


def read_protobuf(message: bytes, intake: Intake) -> None:
    """Take one message of spans or of logs. Nothing but its content says which."""
    jobs = _protobuf_span_jobs(message)
    if jobs is not None:
        for job in jobs:
            job(intake)
    elif (logs := _message(LogsData, message)) is not None:
        _add_logs(logs.resource_logs, _PROTOBUF, intake)
    else:
        intake.note_damage()


def json_jobs(resource_spans: Any, resource_logs: Any, camel: bool) -> Iterator[Job]:
    """The resources of one JSON document, as `json_types` decodes them."""
    form = _Form(_span_decoder(camel), _json_value, hex_id, _json_body)
    for resource in resource_spans or ():
        for scope in resource.scope_spans or resource.instrumentation_library_spans or ():
            yield from _span_jobs(
                resource.resource, scope.scope or scope.instrumentation_library, scope.spans or (), form
            )
    if resource_logs:
        yield partial(_add_logs, resource_logs, form)


def json_types(camel: bool) -> tuple[Any, Any]:
    """The types of a resource's spans and of its logs, with keys in lowerCamelCase or as the definitions have them."""
    return _struct(trace_pb2.ResourceSpans.DESCRIPTOR, camel), _struct(ResourceLogs.DESCRIPTOR, camel)


def hex_id(text: str | None, digits: int) -> str:
    """An ID in lower-case hex, from hex or base64; empty if there is none. Base64 IDs end in `=`."""
    if not text:
        return ""
    if len(text) == digits and text.isalnum() and text[0] != "0":
        return text.lower()
    if text[-1] == "=":
        try:
            text = b64decode(text, altchars=b"-_").hex()
        except (binascii.Error, ValueError):
            return text
    lower = text.lower().removeprefix("0x")
    if not _HEX.fullmatch(lower):
        return "".join(text.split())
    return lower.zfill(digits) if lower.strip("0") else ""


def _protobuf_span_jobs(part: bytes) -> list[Job] | None:
    """`None` unless it is a message of spans."""
    traces = _message(_traces_of_unparsed_spans(), part)
    if traces is None:
        return None
    jobs: list[Job] = []
    for resource in traces.resource_spans:
        for scope in resource.scope_spans:
            if scope.spans and not _is_span(scope.spans[0]):
                return None
            jobs += _span_jobs(resource.resource, scope.scope, scope.spans, _PROTOBUF)
    return jobs


def _is_span(record: bytes) -> bool:
    span = _message(trace_pb2.Span, record)
    return span is not None and len(span.span_id) == 8


@cache
def _traces_of_unparsed_spans() -> Any:
    """`TracesData` with each span left as bytes. A span that is damaged then costs no other."""
    pool = DescriptorPool()
    for file in (common_pb2.DESCRIPTOR, resource_pb2.DESCRIPTOR, trace_pb2.DESCRIPTOR):
        definition = FileDescriptorProto.FromString(file.serialized_pb)
        for field in (field for kind in definition.message_type for field in kind.field if field.name == "spans"):
            field.type = field.TYPE_BYTES
            field.ClearField("type_name")
        pool.Add(definition)
    return GetMessageClass(pool.FindMessageTypeByName(trace_pb2.TracesData.DESCRIPTOR.full_name))


def _message(kind: Any, data: bytes) -> Any:
    try:
        return kind.FromString(data)
    except DecodeError:
        return None


def _span_jobs(resource: Any, scope: Any, spans: Sequence[Any], form: _Form) -> Iterator[Job]:
    name = f"{scope.name or ''} {scope.version or ''}".strip() if scope is not None else ""
    for start in range(0, len(spans), _SPANS_IN_A_JOB):
        yield partial(_add_spans, resource, name, spans, start, form)


def _add_spans(resource: Any, scope: str, spans: Sequence[Any], start: int, form: _Form, intake: Intake) -> None:
    decode, value, to_id, _ = form
    try:
        intake.set_resource(_mapping(resource and resource.attributes, value))
    except _DAMAGE:
        intake.note_damage()
        return
    shared_id = _remembering(to_id)
    for data in spans[start : start + _SPANS_IN_A_JOB]:
        try:
            raw = decode(data)
            status, items = raw.status, (raw.attributes or ())[:]
            span = Span(
                shared_id(raw.trace_id, 32),
                to_id(raw.span_id, 16),
                shared_id(raw.parent_span_id, 16),
                ((raw.start_time_unix_nano or 0) + 500) // 1000,
                ((raw.end_time_unix_nano or 0) + 500) // 1000,
                status is not None and status.code in ERROR_CODES,
                scope,
                _shared_name(raw.name or ""),
                bool(raw.dropped_attributes_count),
            )
            if raw.kind in _ENTRY_KINDS or (raw.flags or 0) & _PARENT_IS_REMOTE:
                span.entered = True
            if raw.trace_state:
                span.sampled = is_sample(raw.trace_state)
            if not span.trace or not span.id:
                intake.note_damage()
                continue
            intake.add(span, tuple(map(_key, items)), items, value)
            for event in raw.events or ():
                if intake.wants_event(event.name or ""):
                    intake.add_event(span.trace, span.id, event.name, _mapping(event.attributes, value))
        except _DAMAGE:
            intake.note_damage()


def _add_logs(resources: Iterable[Any], form: _Form, intake: Intake) -> None:
    _, value, to_id, _ = form
    scopes = (scope for resource in resources for scope in resource.scope_logs or ())
    for record in (record for scope in scopes for record in scope.log_records or ()):
        trace, span = to_id(record.trace_id, 32), to_id(record.span_id, 16)
        try:
            attributes = _mapping(record.attributes, value)
            intake.add_log(trace, span, record.event_name or "", attributes, partial(form.body, record.body))
        except _DAMAGE:
            intake.note_damage()


def _mapping(attributes: Iterable[Any] | None, value: Value) -> dict[str, Any]:
    return {item.key: value(item) for item in attributes or ()}


def _proto_id(raw: bytes, digits: int) -> str:
    return raw.hex() if raw.strip(b"\0") else ""


def _proto_value(item: Any) -> Any:
    value = item.value
    return value.string_value or value.int_value or _proto_any(value)


def _proto_any(value: Any) -> Any:
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return [_proto_any(item) for item in value.array_value.values]
    if kind == "kvlist_value":
        return _mapping(value.kvlist_value.values, _proto_value)
    return None if kind in (None, "bytes_value") else getattr(value, kind)


_PROTOBUF = _Form(trace_pb2.Span.FromString, _proto_value, _proto_id, _proto_any)


def _json_body(text: msgspec.Raw) -> Any:
    body = msgspec.json.decode(cleaned(bytes(text)))
    return _json_any(_any_value(body)) if isinstance(body, dict) else body


def _json_value(item: Any) -> Any:
    value = item.value
    if value is None:
        return None
    return value.string_value or value.int_value or _json_any(value)


def _json_any(value: Any) -> Any:
    for scalar in (value.string_value, value.int_value, value.double_value, value.bool_value):
        if scalar is not None:
            return scalar
    if value.array_value is not None:
        return [_json_any(_any_value(item)) for item in value.array_value.get("values") or ()]
    if value.kvlist_value is not None:
        pairs = value.kvlist_value.get("values") or ()
        return {str(pair.get("key")): _json_any(_any_value(pair.get("value") or {})) for pair in pairs}
    return None


def _any_value(members: Any) -> Any:
    camel = "_" not in "".join(members) if isinstance(members, dict) else True
    return msgspec.convert(members, _struct(common_pb2.AnyValue.DESCRIPTOR, camel), strict=False)


@cache
def _span_decoder(camel: bool) -> Callable[[Any], Any]:
    decoder = msgspec.json.Decoder(_struct(trace_pb2.Span.DESCRIPTOR, camel), strict=False)
    return lambda text: decoded(text, decoder)


@cache
def _struct(message: Any, camel: bool) -> Any:
    fields: list[Any] = [
        (name, kind | None, None) if name != "key" else (name, str, "") for name, kind in _fields(message, camel)
    ]
    if "body" in message.fields_by_name:
        fields.append(("body", msgspec.Raw, msgspec.Raw(b"null")))  # decoded only for a task's content
    return msgspec.defstruct(message.name, fields, rename="camel" if camel else None, gc=False)


def _fields(message: Any, camel: bool) -> Iterator[tuple[str, Any]]:
    former = {"scope_spans": "instrumentation_library_spans", "scope": "instrumentation_library"}  # Tempo keeps them
    for field in message.fields:
        if field.name not in ("links", "body", "message", "entity_refs"):
            kind = _field_type(field, camel)
            yield field.name, kind
            if field.name in former:
                yield former[field.name], kind


def _field_type(field: Any, camel: bool) -> Any:
    kind: Any
    if field.name == "spans":
        kind = msgspec.Raw  # decoded one by one, so that a large document's content is never held
    elif field.name in ("array_value", "kvlist_value"):
        kind = dict[str, list[dict[str, Any]] | None]  # where the definitions loop
    elif field.message_type is not None:
        kind = _struct(field.message_type, camel)
    else:
        scalars = {field.CPPTYPE_STRING: str, field.CPPTYPE_BOOL: bool, field.CPPTYPE_DOUBLE: float}
        kind = int | str if field.enum_type is not None else scalars.get(field.cpp_type, int)
    repeated = field.is_repeated if hasattr(field, "is_repeated") else field.label == field.LABEL_REPEATED
    return list[kind] if repeated else kind
