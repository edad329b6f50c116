"""From one file to the jobs that decode its spans: frames, protobuf, console output and JSON records."""

import io
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from functools import partial
from typing import Any

import msgspec

from ae_adapters.families.spans.intake import Job
from ae_adapters.families.spans.notes import DEFAULT_LIMIT
from ae_adapters.io.files import ZSTD, decompressed, too_large
from ae_adapters.io.formats.logs import cleaned
from ae_adapters.reading.defects import CUT_RECORD, DAMAGED_RECORD
from ae_adapters.reading.export_file import Cut, ExportFile, decoded
from ae_adapters.reading.notes import Fate, Kind
from ae_adapters.reading.tasks import Request
from ae_adapters.sources.otel import otlp
from ae_adapters.sources.otel.other_forms import ConsoleRecord, JaegerTrace, read_console, read_copilot, read_jaeger
from ae_adapters.sources.otel.protobuf_cuts import cuts_of

_PARTIAL_ANSWER = Kind(
    code="partial-answer",
    fate=Fate.DOUBT,
    noun="answer to a query that says that it is partial",
    plural="answers to queries that say that they are partial",
    meaning="spans and their spend may be missing",
    fix="Query again, with a higher limit if a trace was too large.",
)
_JAEGER_LIMITS = (20, 100)
"""The traces that a search gives by default, on the web page and in the API."""

_HEAD_BYTES = 1 << 20
PROTOBUF_BYTES = 1 << 18
_CONTROL = re.compile(rb"[\x00-\x08\x10-\x1a]")
_CONSOLE_SPAN = re.compile(rb'(?:\A(?:\xef\xbb\xbf)?[\s\[]*|\n)\{\s*"name": ".*",\s*"context": \{\s*"trace_id": "0x')
_COPILOT_LINE = re.compile(rb'(?:\A(?:\xef\xbb\xbf)?|\n)\{[^\n{]*"type":\s*"(?:span|metric|log)"')
_PRINTED = re.compile(rb'(?ms)^\{\r?\n {4}"(?:name|body)": .*?(?:^\}|\Z)|^\{"name": [^\n]*')


def _document_type() -> Any:
    (spans, logs), (snake_spans, snake_logs) = otlp.json_types(True), otlp.json_types(False)
    wrapper = msgspec.defstruct("Wrapper", [("resourceSpans", list[spans] | None, None)])  # type: ignore[valid-type]
    lists = {"resourceSpans": spans, "batches": spans, "resourceLogs": logs, "data": JaegerTrace}
    lists |= {"resource_spans": snake_spans, "resource_logs": snake_logs}
    fields: list[Any] = [(key, list[kind] | None, None) for key, kind in lists.items()]  # type: ignore[valid-type]
    fields += [(key, wrapper | None, None) for key in ("trace", "result")]  # the APIs of Tempo and Jaeger
    fields += [(key, Any, None) for key in ("status", "errors")]  # how each of them says that an answer is partial
    return msgspec.defstruct("Document", fields, bases=(JaegerTrace,))


_DOCUMENT = _document_type()
_console_record = msgspec.json.Decoder(ConsoleRecord, strict=False).decode
_console_records = msgspec.json.Decoder(ConsoleRecord | list[ConsoleRecord], strict=False).decode_lines


def jobs_in(file: ExportFile, request: Request) -> Iterator[Job]:
    """The work of reading the file, in parts. Raises `EvidenceError`."""
    return _frame_jobs(file, request.options.max_input_bytes) if _is_framed(file) else _message_jobs(file)


def cuts_in(file: ExportFile, least_bytes: int) -> Iterator[Cut]:
    """Frames, protobuf and OTLP as JSON lines can be cut."""
    if _is_framed(file):
        return _frame_cuts(file, least_bytes)
    if _is_protobuf(file):
        return cuts_of(file.stream, file.size(), least_bytes)
    return file.line_cuts(least_bytes) if _other_form(file) is None else iter(())


def _is_framed(file: ExportFile) -> bool:
    """The Collector's file exporter writes a length first. No text starts with such a byte."""
    return file.head[:1] < b"\t" and file.head.startswith((b"\n", b'{"', ZSTD), 4)


def _is_protobuf(file: ExportFile) -> bool:
    """JSON holds no control character."""
    return file.head.startswith(b"\n") and _CONTROL.search(file.head, 0, 4096) is not None


def _frame_cuts(file: ExportFile, least_bytes: int) -> Iterator[Cut]:
    size, start, end = file.size(), 0, 0
    while end < size:
        file.stream.seek(end)
        end = min(end + 4 + int.from_bytes(file.stream.read(4), "big"), size)
        if end - start >= least_bytes or end == size:
            yield Cut(start, end)
            start = end


def _frame_jobs(file: ExportFile, limit: int) -> Iterator[Job]:
    file.stream.seek(0)
    size = 0
    while prefix := file.stream.read(4):
        length = int.from_bytes(prefix, "big")
        frame = file.stream.read(length)
        if len(prefix) < 4 or len(frame) < length:
            file.notes.append(CUT_RECORD.at(file.name))
            return
        message = decompressed(frame, limit, file.name)
        if (size := size + len(message)) > limit:
            raise too_large(file.name, limit)
        if message:
            part = ExportFile(file.file, io.BytesIO(message))
            yield from _message_jobs(part)
            file.notes += part.notes


def _message_jobs(file: ExportFile) -> Iterator[Job]:
    if _is_protobuf(file):
        cuts = list(cuts_of(file.stream, file.size(), PROTOBUF_BYTES))  # a compressed file is slow to step back in
        return (partial(otlp.read_protobuf, file.bytes_of(cut)) for cut in cuts)
    return _other_form(file) or _document_jobs(file)


def _other_form(file: ExportFile) -> Iterator[Job] | None:
    file.stream.seek(0)
    head = file.stream.read(_HEAD_BYTES)
    if b'"trace_id": "0x' in head and _CONSOLE_SPAN.search(head):
        return (partial(read_console, record) for record in _printed(file))
    if b'"resourceSpans"' not in head and _COPILOT_LINE.search(head):
        return (partial(read_copilot, line) for line in file.whole_records(msgspec.Raw))
    return None


def _document_jobs(file: ExportFile) -> Iterator[Job]:
    document: Any
    for document in file.whole_records(_DOCUMENT):
        if document.status == "PARTIAL" or document.errors:
            file.notes.append(_PARTIAL_ANSWER.at(file.name))
        if document.data and len(document.data) in _JAEGER_LIMITS:
            file.notes.append(DEFAULT_LIMIT.at(file.name, detail=f"{len(document.data)} traces"))
        wrapper = document.trace or document.result or document
        yield from otlp.json_jobs(wrapper.resourceSpans or document.batches, document.resourceLogs, True)
        if document.resource_spans or document.resource_logs:
            yield from otlp.json_jobs(document.resource_spans, document.resource_logs, False)
        yield from (partial(read_jaeger, trace) for trace in document.data or [document] if trace.spans)


def _printed(file: ExportFile) -> Iterator[ConsoleRecord]:
    """The console exporter's records, alone or among a program's other output."""
    text = file.whole().removeprefix(BOM_UTF8)
    if values := decoded(text, _console_records):
        yield from (record for value in values for record in (value if isinstance(value, list) else [value]))
        return
    if text.lstrip().startswith(b"[") and not _PRINTED.search(text):
        yield from file.whole_records(ConsoleRecord)
        return
    line, counted_to = 1, 0
    for found in _PRINTED.finditer(text):
        if record := decoded(found[0], _console_record) or decoded(cleaned(found[0]), _console_record):
            yield record
        elif found.end() == len(text) or b'"span_id"' in found[0]:
            line, counted_to = line + text.count(b"\n", counted_to, found.start()), found.start()
            kind = CUT_RECORD if found.end() == len(text) else DAMAGED_RECORD
            file.notes.append(kind.at(f"{file.name}, line {line}"))
