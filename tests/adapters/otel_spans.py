"""Synthetic spans, and the encodings that exporters write them in."""

import base64
import json
from datetime import UTC, datetime, timedelta

from google.protobuf import json_format
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

import reading

START = datetime(2026, 7, 14, tzinfo=UTC)
USAGE = "gen_ai.usage."


def span(number, attributes=None, parent=None, trace=1, at=None, scope="app", name="step", failed=False, **members):
    """`at` is the start and end in seconds. By default, spans follow each other in the order of their numbers."""
    return {
        "trace": f"ab{trace:030x}",
        "id": f"cd{number:014x}",
        "parent": f"cd{parent:014x}" if parent else "",
        "at": at or (number, number + 0.5),
        "scope": scope,
        "name": name,
        "failed": failed,
        "attributes": attributes or {},
        "members": members,
    }


def chat(number, tokens=(100, 10), more=None, **given):
    usage = {USAGE + "input_tokens": tokens[0], USAGE + "output_tokens": tokens[1]} if tokens else {}
    return span(number, {"gen_ai.operation.name": "chat", "gen_ai.request.model": "m"} | usage | (more or {}), **given)


def agent(number, tokens=None, more=None, **given):
    return chat(number, tokens, {"gen_ai.operation.name": "invoke_agent"} | (more or {}), **{"at": (0, 99)} | given)


def tool(number, more=None, **given):
    return span(number, {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "find"} | (more or {}), **given)


def task(trace):
    return f"ab000000-{trace:08x}"


def key_values(attributes):
    return [{"key": key, "value": _any_value(value)} for key, value in attributes.items()]


def _any_value(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": key_values(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": [_any_value(item) for item in value]}}
    kind = {str: "stringValue", int: "intValue", float: "doubleValue", bool: "boolValue"}[type(value)]
    return {kind: str(value) if kind == "intValue" else value}


def _microseconds(seconds):
    return int(START.timestamp()) * 10**6 + round(seconds * 10**6)


def as_base64(text):
    return base64.b64encode(bytes.fromhex(text)).decode()


def document(spans, ids=str, resource=None):
    scopes = {}
    for one in spans:
        written = {
            "traceId": ids(one["trace"]),
            "spanId": ids(one["id"]),
            "parentSpanId": ids(one["parent"]),
            "name": one["name"],
            "startTimeUnixNano": f"{_microseconds(one['at'][0])}000",
            "endTimeUnixNano": f"{_microseconds(one['at'][1])}000",
            "attributes": key_values(one["attributes"]),
            "status": {"code": 2} if one["failed"] else {},
        }
        scopes.setdefault(one["scope"], []).append(written | one["members"])
    scope_spans = [{"scope": {"name": name}, "spans": members} for name, members in scopes.items()]
    return {"resourceSpans": [{"resource": {"attributes": key_values(resource or {})}, "scopeSpans": scope_spans}]}


def as_json(spans, **given):
    return json.dumps(document(spans, **given)).encode()


def message(spans):
    return json_format.ParseDict(document(spans, as_base64), TracesData())


def log_document(attributes, about=None, ids=str):
    context = {"traceId": ids(about["trace"]), "spanId": ids(about["id"])} if about else {}
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": [{"attributes": key_values(attributes)} | context]}]}]}


def log_protobuf(attributes, about=None):
    return json_format.ParseDict(log_document(attributes, about, as_base64), LogsData()).SerializeToString()


def as_jaeger(spans):
    written = [
        {
            "traceID": one["trace"],
            "spanID": one["id"],
            "operationName": one["name"],
            "references": [{"refType": "CHILD_OF", "spanID": one["parent"]}] if one["parent"] else None,
            "startTime": _microseconds(one["at"][0]),
            "duration": _microseconds(one["at"][1]) - _microseconds(one["at"][0]),
            "tags": [
                {"key": key, "value": value}
                for key, value in (
                    one["attributes"] | {"otel.scope.name": one["scope"], "error": one["failed"]}
                ).items()
            ],
        }
        for one in spans
    ]
    return json.dumps({"data": [{"processes": {}, "spans": written}], "errors": None}).encode()


def as_console(spans, between=""):
    written = [
        {
            "name": one["name"],
            "context": {"trace_id": "0x" + one["trace"], "span_id": "0x" + one["id"]},
            "parent_id": "0x" + one["parent"] if one["parent"] else None,
            "start_time": (START + timedelta(seconds=one["at"][0])).isoformat(),
            "end_time": (START + timedelta(seconds=one["at"][1])).isoformat(),
            "status": {"status_code": "ERROR" if one["failed"] else "UNSET"},
            "attributes": one["attributes"],
        }
        for one in spans
    ]
    return "".join(between + json.dumps(one, indent=4) + "\n" for one in written).encode()


def read(folder, content, **options):
    """`content` is spans, or a file's bytes."""
    path = folder / "export"
    path.write_bytes(content if isinstance(content, bytes) else as_json(content))
    return reading.read(path, source="otel", **options)


def counts(traces):
    """Uncached input, output, cache read and cache write of each model call."""
    calls = [event for event in traces.events if event.event_type == "model"]
    return [(e.input_tokens, e.output_tokens, e.cache_read_tokens, e.cache_write_tokens) for e in calls]


def warned(traces, words):
    return any(words in warning for warning in traces.warnings)


def doubted(traces, words):
    return any(words in f"{doubt.where}: {doubt.problem}" for doubt in traces.doubts)
