"""From one file's bytes to its spans: frames, lines and documents."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import msgspec

from ae_adapters.families.spans.spans import Intake, Job
from ae_adapters.io.files import GZIP, ZSTD, decompressed, too_large
from ae_adapters.io.formats.json_text import as_utf8, json_errors, whole_characters
from ae_adapters.sources.otel import otlp, signatures
from ae_adapters.sources.otel.copilot import read_copilot
from ae_adapters.sources.otel.other_forms import ConsoleRecord, JaegerTrace, read_console, read_jaeger
from ae_kernel import EvidenceError

_HEAD = 1 << 20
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


def _decoder(kind: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(kind | list[kind], strict=False)


_EXPORTS, _CONSOLE = _decoder(_document_type()), _decoder(ConsoleRecord)
_LINES = msgspec.json.Decoder(msgspec.Raw)


def jobs_of(data: bytes, encoding: str | None, limit: int, intake: Intake) -> list[Job]:
    """The work of reading `intake.file`, in pieces. Raises `EvidenceError`, and so may a job."""
    if encoding or not signatures.is_framed(data[:8]):
        return _message_jobs(data, encoding, intake)
    jobs: list[Job] = []
    start = size = 0
    while start < len(data):
        end = start + 4 + int.from_bytes(data[start : start + 4], "big")
        if end > len(data):
            _cut_off(intake)
            break
        message = _unpacked(memoryview(data)[start + 4 : end], limit, intake.file)
        if (size := size + len(message)) > limit:
            raise too_large(intake.file, limit)
        if message:
            jobs.append(partial(_read_frame, message))
        start = end
    return jobs


def _unpacked(frame: memoryview, limit: int, file: str) -> bytes | memoryview:
    """A frame that is not compressed stays where it is, so that the file is not held twice."""
    is_compressed = bytes(frame[:4]).startswith((GZIP, ZSTD))
    return decompressed(bytes(frame), limit, file) if is_compressed else frame


def _read_frame(message: bytes | memoryview, intake: Intake) -> None:
    for job in _message_jobs(bytes(message), None, intake):
        job(intake)


def _cut_off(intake: Intake) -> None:
    intake.warnings.append(f"{intake.file} ends in the middle of a record, so the spend of its last spans is missing.")


def _message_jobs(data: bytes, encoding: str | None, intake: Intake) -> list[Job]:
    if not encoding and signatures.is_protobuf(data[:4096]):
        return otlp.protobuf_jobs(data, intake.file)
    text = as_utf8(data, encoding, intake.file)
    head = bytes(text[:_HEAD])
    console = signatures.is_console(head)
    if not console and signatures.is_copilot(head):
        text = memoryview(whole_characters(text))
        lines = _all_but_a_cut_line(text, intake, _LINES)
        return [partial(_with_json_errors, partial(read_copilot, line), text) for line in lines]
    try:
        values = (_CONSOLE if console else _EXPORTS).decode_lines(text)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        text = memoryview(whole_characters(text))
        values = _printed(text, intake) if console else _all_but_a_cut_line(text, intake, _EXPORTS)
    documents = [document for value in values for document in (value if isinstance(value, list) else [value])]
    if console:
        return [partial(read_console, record) for record in documents]
    if any(document.status == "PARTIAL" or document.errors for document in documents):
        intake.warnings.append(
            f"{intake.file} is the answer to a query, and says that it is partial, so spans and their spend may be "
            "missing. Query again, with a higher limit if a trace was too large."
        )
    return [partial(_with_json_errors, job, text) for document in documents for job in _document_jobs(document)]


def _with_json_errors(job: Job, text: memoryview, intake: Intake) -> None:
    with json_errors(text, intake.file):
        job(intake)


def _document_jobs(document: Any) -> Iterator[Job]:
    wrapper = document.trace or document.result or document
    yield from otlp.json_jobs(wrapper.resourceSpans or document.batches, document.resourceLogs, True)
    if document.resource_spans or document.resource_logs:
        yield from otlp.json_jobs(document.resource_spans, document.resource_logs, False)
    yield from (partial(read_jaeger, trace) for trace in document.data or [document] if trace.spans)


def _all_but_a_cut_line(text: memoryview, intake: Intake, decoder: msgspec.json.Decoder[Any]) -> list[Any]:
    """An exporter may still be writing its last line. Damage anywhere else would hide spend, and is refused."""
    data = bytes(text).rstrip()
    with json_errors(data, intake.file):
        try:
            return decoder.decode_lines(data)
        except msgspec.DecodeError as error:
            start = data.rfind(b"\n") + 1
            if isinstance(error, msgspec.ValidationError) or not start or not data.startswith(b"{", start):
                raise
        values = decoder.decode_lines(data[:start])
    _cut_off(intake)
    return values


def _printed(text: memoryview, intake: Intake) -> list[Any]:
    """The records among a program's other output."""
    values = []
    for record in _PRINTED.finditer(text):
        try:
            values.append(_CONSOLE.decode(record[0]))
        except (msgspec.DecodeError, RecursionError, UnicodeError):
            if record.end() == len(text):
                _cut_off(intake)
            elif b'"span_id"' in bytes(record[0]):
                line = bytes(text[: record.start()]).count(b"\n") + 1
                fix = "Send the console exporter to a file of its own, or use an OTLP file exporter."
                raise EvidenceError(
                    code="damaged-input", where=f"{intake.file}, line {line}", problem="a span is damaged", fix=fix
                ) from None
    return values
