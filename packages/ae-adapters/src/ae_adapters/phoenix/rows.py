"""The rows of a file, in whichever way pandas or the API arranged them."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Raw

from ae_adapters.formats.header import Kind
from ae_adapters.otel.attributes import TOKENS
from ae_adapters.otel.dialects import DIALECTS
from ae_adapters.tracing.platforms.files import ExportFile, objects_in
from ae_adapters.tracing.platforms.nodes import NOTHING, Page, decoded, shaped, text_of, value_of

Row = dict[str, Any]
"""A span or an annotation, without its blank cells."""

ATTRIBUTE = "attributes."
"""How the column of each attribute begins."""

_OBJECT = msgspec.json.Decoder(dict[str, Raw])
_HOLDERS = ("data", "spans")
_ROW_KEYS = ("name", "annotation_name", "span_kind", "context.span_id", "context", "span_id")
_OPENINFERENCE = next(dialect for dialect in DIALECTS if dialect.name == "OpenInference")
_COLUMNS: dict[str, Kind] = {
    **dict.fromkeys(("context.trace_id", "context.span_id", "parent_id", "name", "span_kind", "events"), "text"),
    **dict.fromkeys(("status_code", "status_message", "span_id", "trace_id", "session_id"), "text"),
    **dict.fromkeys(("annotation_name", "result.label", "result.score"), "text"),
    **dict.fromkeys(("start_time", "end_time"), "time"),
    **{ATTRIBUTE + key: "text" for key in ("output.value", "session.id", "metadata", "llm.invocation_parameters")},
    **{
        ATTRIBUTE + key: "count" if field in TOKENS else "amount" if field == "cost" else "text"
        for field, keys in _OPENINFERENCE.fields
        for key in keys.split()
    },
}


def rows_in(file: ExportFile) -> Iterator[Row | Page]:
    """The rows, and a `Page` after those of each answer of the API. Raises `EvidenceError`."""
    if not file.is_json:
        is_of_spans = "spankind" in file.opening.lower().replace("_", "").replace(" ", "")
        yield from file.rows(_COLUMNS, ("context.trace_id", "span_kind") if is_of_spans else ("annotation_name",))
        return
    with file.decoding():
        for document in file.documents():
            for text in objects_in(document):
                yield from _rows_of(decoded(text, _OBJECT))


def _rows_of(fields: dict[str, Raw]) -> Iterator[Row | Page]:
    holder = next((fields[key] for key in _HOLDERS if key in fields), None)
    if holder is None:
        yield from _frame_rows(fields)
    elif "columns" in fields:
        yield from _split_rows(fields, holder)
    else:
        ids, listing = [], ""
        for text in objects_in(holder):
            row = _filled(decoded(text, _OBJECT))
            ids.append(text_of(row.get("id")))
            listing = "annotations" if "annotator_kind" in row else "spans"
            yield row
        if "next_cursor" in fields:
            cursor = text_of(value_of(fields["next_cursor"]))
            yield Page(listing=listing or "spans", ids=tuple(ids), has_next=bool(cursor), next_id=cursor * all(ids))


def _frame_rows(fields: dict[str, Raw]) -> Iterator[Row]:
    """One row, or a frame as `to_json` writes it by column or by index. The index holds the span's ID."""
    if not all(memoryview(field)[0] == ord("{") for field in fields.values()):
        yield _filled(fields)
        return
    parts = {key: decoded(field, _OBJECT) for key, field in fields.items()}
    if any(key in parts for key in _ROW_KEYS):
        indexes = dict.fromkeys(index for cells in parts.values() for index in cells)
        parts = {index: {column: cells.get(index, NOTHING) for column, cells in parts.items()} for index in indexes}
    for index, cells in parts.items():
        yield {"span_id": index} | _filled(cells)


def _split_rows(fields: dict[str, Raw], data: Raw) -> Iterator[Row]:
    """A frame as `to_json(orient="split")` writes it."""
    columns = shaped(fields["columns"], list[str]) or []
    indexes = iter(shaped(fields.get("index", NOTHING), list[object]) or ())
    for cells in shaped(data, list[list[Raw]]) or ():
        yield {"span_id": next(indexes, "")} | _filled(dict(zip(columns, cells, strict=False)))


def _filled(cells: dict[str, Raw]) -> Row:
    return {key: value for key, cell in cells.items() if (value := value_of(cell)) is not None}
