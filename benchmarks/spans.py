"""Synthetic OpenTelemetry exports by the GenAI conventions, written a batch at a time."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from random import Random
from typing import NamedTuple

import msgspec
from workload import Row

_BATCH = 512  # as the SDKs' batch processor sends them
_SECOND = 10**9
_FIRST_START = 1_772_000_000 * _SECOND
_MESSAGES = '[{"role": "user", "parts": [{"type": "text", "content": "' + "Where is my order? " * 10 + '"}]}]'
_COPY = "@@@@"
"""It begins each ID that must differ between copies."""
_SCOPE = {"name": "benchmark", "version": "1"}


class _Span(NamedTuple):
    trace: bytes
    id: bytes
    parent: bytes
    name: str
    start: int
    end: int
    attributes: dict[str, str | int]


def write_protobuf(path: Path, traces: int, length: int) -> Path:
    """`traces` traces of `length` spans as one message, which is what messages written end to end are."""
    from opentelemetry.proto.trace.v1.trace_pb2 import TracesData  # late, since a child starts at its parent's size

    with path.open("wb") as file:
        for batch in _batches(traces, length):
            message = TracesData()
            message.resource_spans.add().scope_spans.add(scope=_SCOPE, spans=map(_as_protobuf, batch))
            file.write(message.SerializeToString())
    return path


def write_copies(folder: Path, original: Path, copies: int) -> Path:
    """A folder of such files, each with traces, sessions, tickets and calls of its own. It is quicker than making them anew."""
    folder.mkdir()
    data = original.read_bytes()
    for number in range(copies):
        (folder / f"spans-{number:03}.pb").write_bytes(data.replace(_COPY.encode(), b"%04d" % number))
    return folder


def write_json_lines(path: Path, traces: int, length: int) -> Path:
    """The same spans, a batch on each line."""
    with path.open("wb") as file:
        for batch in _batches(traces, length):
            scope = {"scope": _SCOPE, "spans": [_as_json(span) for span in batch]}
            file.write(msgspec.json.encode({"resourceSpans": [{"scopeSpans": [scope]}]}) + b"\n")
    return path


def _batches(traces: int, length: int) -> Iterator[list[_Span]]:
    random = Random(1)
    spans = (span for number in range(traces) for span in _trace(_FIRST_START + number * _SECOND, length, random))
    while batch := list(islice(spans, _BATCH)):
        yield batch


def _trace(start: int, length: int, random: Random) -> Iterator[_Span]:
    """An agent that calls its model and a tool in turns. A tool lies below the call that asked for it."""
    trace, root = _COPY.encode() + random.randbytes(12), random.randbytes(8)
    own = root
    for step in range(1, length):
        name, attributes = _tool(random) if step % 2 == 0 else _chat(random)
        begin = start + step * _SECOND
        parent, own = own if step % 2 == 0 else root, random.randbytes(8)
        yield _Span(trace, own, parent, name, begin, begin + _SECOND // 2, attributes)
    ticket = f"{_COPY}-{start // _SECOND % 10**7 // 2}"  # two runs work on each
    attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.conversation.id": _id(random), "ticket": ticket}
    yield _Span(trace, root, b"", "invoke_agent support", start, start + length * _SECOND, attributes)


def _id(random: Random) -> str:
    return _COPY + random.randbytes(10).hex()


def _chat(random: Random) -> tuple[str, dict[str, str | int]]:
    return "chat large", {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "synthetic",
        "gen_ai.request.model": "large",
        "gen_ai.response.model": "large",
        "gen_ai.response.id": _id(random),
        "gen_ai.input.messages": _MESSAGES,
        "gen_ai.usage.input_tokens": 4000 + random.getrandbits(14),
        "gen_ai.usage.cache_read.input_tokens": random.getrandbits(11),
        "gen_ai.usage.output_tokens": 50 + random.getrandbits(10),
    }


def _tool(random: Random) -> tuple[str, dict[str, str | int]]:
    name = random.choice(("search", "read", "edit", "reply"))
    return f"execute_tool {name}", {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.id": _id(random),
        "gen_ai.tool.call.arguments": f'{{"order": "A-{random.getrandbits(24)}", "fields": ["status"]}}',
    }


def _as_protobuf(span: _Span) -> Row:
    return {
        "trace_id": span.trace,
        "span_id": span.id,
        "parent_span_id": span.parent,
        "name": span.name,
        "start_time_unix_nano": span.start,
        "end_time_unix_nano": span.end,
        "attributes": [
            {"key": key, "value": {"int_value": value} if isinstance(value, int) else {"string_value": value}}
            for key, value in span.attributes.items()
        ],
    }


def _as_json(span: _Span) -> Row:
    return {
        "traceId": span.trace.hex(),
        "spanId": span.id.hex(),
        "parentSpanId": span.parent.hex(),
        "name": span.name,
        "startTimeUnixNano": str(span.start),
        "endTimeUnixNano": str(span.end),
        "attributes": [
            {"key": key, "value": {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}}
            for key, value in span.attributes.items()
        ],
    }
