"""The rows of a file, in whichever way pandas or the API arranged them."""

from collections.abc import Iterator
from typing import Any

import msgspec

from ae_adapters.families.spans.dialects import DIALECTS
from ae_adapters.families.spans.nodes import SCORES, Page, records_in
from ae_adapters.io.formats.header import Kind
from ae_adapters.reading.export_file import ExportFile, Table
from ae_adapters.reading.values import decoded, shaped, text_of

Row = dict[str, Any]
"""A span or an annotation, without its blank cells."""

ATTRIBUTE = "attributes."
"""How the column of each attribute begins."""

_OBJECT = msgspec.json.Decoder(dict[str, Any])
_HOLDERS = ("data", "spans")
_ROW_KEYS = ("name", "annotation_name", "span_kind", "context.span_id", "context", "span_id")
_COUNTS = (
    *("prompt", "completion", "total", "completion_details.reasoning", "completion_details.audio"),
    *(f"prompt_details.{part}" for part in ("cache_read", "cache_input", "cache_write", "audio")),
)
_OPENINFERENCE = next(dialect for dialect in DIALECTS if dialect.name == "OpenInference")
_COLUMNS: dict[str, Kind] = {
    **dict.fromkeys(("context.trace_id", "context.span_id", "parent_id", "name", "span_kind", "events"), "text"),
    **dict.fromkeys(("status_code", "status_message", "span_id", "trace_id", "session_id"), "text"),
    **dict.fromkeys(("annotation_name", "annotator_kind", "result.label", "result.score"), "text"),
    **dict.fromkeys(("start_time", "end_time"), "time"),
    **{ATTRIBUTE + key: "text" for key in ("output.value", "session.id", "metadata", "llm.invocation_parameters")},
    **{
        ATTRIBUTE + key: "amount" if field == "cost" else "text"
        for field, keys in _OPENINFERENCE.fields
        for key in keys.split()
    },
    **{f"{ATTRIBUTE}llm.token_count.{name}": "count" for name in _COUNTS},
}


def rows_in(file: ExportFile) -> Iterator[Row | Page]:
    """The rows, and a `Page` after those of each answer of the API. Raises `EvidenceError`."""
    if not file.is_json:
        is_of_spans = "spankind" in file.opening.lower().replace("_", "").replace(" ", "")
        table = Table(_COLUMNS, ("context.trace_id", "span_kind") if is_of_spans else ("annotation_name",))
        rows = (row for _, row in file.rows(table))
        yield from map(_in_lower_case, rows) if is_of_spans and "span_kind" not in file.opening else rows
        return
    yield from records_in(file, None, lambda text: _rows_of(decoded(text, _OBJECT)))


def _in_lower_case(row: Row) -> Row:
    """The names of attributes as they were, before someone changed the case of the header."""
    return {column.lower(): cell for column, cell in row.items()}


def _rows_of(document: dict[str, Any]) -> Iterator[Row | Page]:
    held = next((document[key] for key in _HOLDERS if isinstance(document.get(key), list)), None)
    if held is None:
        yield from _frame_rows(document)
    elif "columns" in document:
        yield from _split_rows(document, held)
    else:
        rows = [_filled(row) for row in held if isinstance(row, dict)]
        yield from rows
        if "next_cursor" in document:
            yield _page_of(rows, text_of(document["next_cursor"]))


def _page_of(rows: list[Row], cursor: str) -> Page:
    """The cursor is the ID of the next page's first row. Spans in the form of OTLP have no such ID."""
    ids = tuple(text_of(row.get("id")) for row in rows)
    listing = SCORES if rows and "annotator_kind" in rows[0] else "spans"
    return Page(listing=listing, ids=ids, has_next=bool(cursor), next_id=cursor if all(ids) else "")


def _frame_rows(document: dict[str, Any]) -> Iterator[Row]:
    """One row, or a frame as `to_json` writes it by column or by index. The index holds the span's ID."""
    if not all(isinstance(part, dict) for part in document.values()):
        yield _filled(document)
        return
    by_index = document
    if any(key in document for key in _ROW_KEYS):
        indexes = dict.fromkeys(index for cells in document.values() for index in cells)
        by_index = {index: {column: cells.get(index) for column, cells in document.items()} for index in indexes}
    for index, cells in by_index.items():
        yield {"span_id": index} | _filled(cells)


def _split_rows(document: dict[str, Any], data: list[Any]) -> Iterator[Row]:
    """A frame as `to_json(orient="split")` writes it."""
    columns = shaped(document["columns"], list[str]) or []
    indexes = iter(shaped(document.get("index"), list[object]) or ())
    for cells in shaped(data, list[list[object]]) or ():
        yield {"span_id": next(indexes, "")} | _filled(dict(zip(columns, cells, strict=False)))


def _filled(cells: dict[str, Any]) -> Row:
    return {key: cell for key, cell in cells.items() if cell is not None}
