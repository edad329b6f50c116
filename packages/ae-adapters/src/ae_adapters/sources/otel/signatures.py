"""Tell the encodings of an export apart by their first bytes."""

import re
from codecs import BOM_UTF8

from ae_adapters.io.files import ZSTD, opening_text
from ae_adapters.io.formats.json_keys import key_paths

_SPAN_IDS = re.compile(rb"(?s)\x0a\x10.{16}\x12\x08")
_LOG_RECORDS = re.compile(rb"gen_ai\.(?:evaluation\.|choice|\w+\.message)")
_CONTROL = re.compile(rb"[\x00-\x08\x10-\x1a]")
_CONSOLE = re.compile(rb'\{\s*"name": ".*",\s*"context": \{\s*"trace_id": "0x')
_PRINTED = re.compile(rb"(?m)^" + _CONSOLE.pattern)
_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?[\s\[]*\{")
_SPAN_TYPE = re.compile(rb'"type":\s*"span"')
_COPILOT_KEYS = {("type",), ("traceId",), ("spanId",), ("startTime",)}
_KEY_PATHS = {
    ("resourceSpans",),
    ("resource_spans",),
    ("resourceLogs",),
    ("resource_logs",),
    ("resourceMetrics",),
    ("trace", "resourceSpans"),
    ("result", "resourceSpans"),
    ("batches", "scopeSpans"),
    ("batches", "instrumentationLibrarySpans"),
    ("data", "spans", "spanID"),
    ("spans", "spanID"),
}
_LONGEST_PATH = max(len(path) for path in _KEY_PATHS)
_LAST_KEYS = {f'"{path[-1]}"'.encode() for path in _KEY_PATHS}


def recognises(head: bytes) -> bool:
    """Whether a file that starts so, once decompressed, is an OpenTelemetry export."""
    if is_framed(head):
        return head.startswith(ZSTD, 4) or recognises(head[4:]) or b"service.name" in head
    if is_protobuf(head):
        return bool(_SPAN_IDS.search(head) or _LOG_RECORDS.search(head))
    text = opening_text(head).encode()
    return is_console(text) or is_copilot(text) or _has_key_path(text)


def is_framed(head: bytes) -> bool:
    """Whether a length comes first, as the Collector's file exporter writes. No text starts with such a byte."""
    return head[:1] < b"\t" and head.startswith((b"\n", b'{"', ZSTD), 4)


def is_protobuf(head: bytes) -> bool:
    """Its first byte is also a line feed, but JSON holds no control character."""
    return head.startswith(b"\n") and bool(_CONTROL.search(head, 0, 4096))


def is_console(head: bytes) -> bool:
    """Whether the Python console exporter wrote it, perhaps among the program's own output."""
    if b'"trace_id": "0x' not in head:
        return False
    opening = _OPENING.match(head)
    return bool((opening and _CONSOLE.match(head, opening.end() - 1)) or _PRINTED.search(head))


def is_copilot(head: bytes) -> bool:
    """Whether the first line of the type `span` is as GitHub Copilot CLI writes it. Metrics may come before it."""
    found = _OPENING.match(head) and _SPAN_TYPE.search(head)
    if not found:
        return False
    start = head.rfind(b"\n", 0, found.start()) + 1
    line = head[start:].partition(b"\n")[0].removeprefix(BOM_UTF8)
    return line.startswith(b"{") and _COPILOT_KEYS.issubset(key_paths(line, 1))


def _has_key_path(head: bytes) -> bool:
    """Looks at where a key stands in the first object, since any other file may mention it."""
    if not _OPENING.match(head) or not any(key in head for key in _LAST_KEYS):
        return False
    return any(path in _KEY_PATHS for path in key_paths(head, _LONGEST_PATH))
