"""From one file to the jobs that decode its spans: frames, protobuf, console output and JSON records."""

import io
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import msgspec

from ae_adapters.families.spans.intake import Intake, Job
from ae_adapters.families.spans.notes import DEFAULT_LIMIT
from ae_adapters.io.files import ZSTD, decompressed, too_large
from ae_adapters.io.folders import File
from ae_adapters.io.formats.logs import cleaned
from ae_adapters.reading.defects import CUT_RECORD, DAMAGED_RECORD
from ae_adapters.reading.export_file import ExportFile, decoded
from ae_adapters.reading.notes import Fate, Kind
from ae_adapters.reading.tasks import Request
from ae_adapters.sources.otel import otlp
from ae_adapters.sources.otel.other_forms import ConsoleRecord, JaegerTrace, read_console, read_copilot, read_jaeger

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
_PART_BYTES = 1 << 18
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
    # The Collector's file exporter writes a length first. No text starts with such a byte.
    is_framed = file.head[:1] < b"\t" and file.head.startswith((b"\n", b'{"', ZSTD), 4)
    return _frame_jobs(file, request.options.max_input_bytes) if is_framed else _message_jobs(file)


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
            yield partial(_read_part, partial(_frame_of, file.file, message), _message_jobs)


def _frame_of(file: File, message: bytes) -> ExportFile:
    return ExportFile(file, io.BytesIO(message))


def _read_part(
    opened: Callable[[], ExportFile], jobs_of: Callable[[ExportFile], Iterator[Job]], intake: Intake
) -> None:
    part = opened()
    for job in jobs_of(part):
        job(intake)
    intake.piece.notes += part.notes


def _message_jobs(file: ExportFile) -> Iterator[Job]:
    if file.head.startswith(b"\n") and _CONTROL.search(file.head, 0, 4096):  # JSON holds no control character
        return otlp.protobuf_jobs(file.whole())
    file.stream.seek(0)
    head = file.stream.read(_HEAD_BYTES)
    if b'"trace_id": "0x' in head and _CONSOLE_SPAN.search(head):
        return (partial(read_console, record) for record in _printed(file))
    if _COPILOT_LINE.search(head) and b'"resourceSpans"' not in head:
        return (partial(read_copilot, line) for line in file.whole_records(msgspec.Raw))
    if file.position == "line" and len(head) == _HEAD_BYTES and b"\n" in head:
        return (partial(_read_part, part, _document_jobs) for part in file.parts(_PART_BYTES))
    return _document_jobs(file)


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
