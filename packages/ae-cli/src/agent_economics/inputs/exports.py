"""Trace exports that a Python caller holds in memory, as frames, lists of records or one JSON document."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from ae_adapters import ReadOptions
from ae_adapters.catalog import TRACE_SOURCES
from ae_adapters.io.files import os_errors
from ae_adapters.io.formats.frames import settings_file
from ae_adapters.io.memory import MemoryFile, Readable
from ae_adapters.reading.recognition import kind_of_head
from ae_kernel.errors import Gather
from agent_economics.inputs.files import Table, named_tables, table_of

_HEAD_BYTES = 1 << 16


def exports_of(given: Table, options: ReadOptions) -> list[Readable]:
    """One export or a list of them. Raises `EvidenceError` if any is none."""
    return [export_of(item, name, options) for name, item in named_tables(given, "traces")]


def export_of(given: Table, name: str, options: ReadOptions) -> Readable:
    """An export's records stay JSON, since a table would flatten them. Raises `EvidenceError` if it is no table."""
    given = list(given) if isinstance(given, Iterator) else given
    if isinstance(given, Mapping | list | tuple):
        return _as_json(given, name, options) or table_of(given, name)
    table = table_of(given, name)
    if isinstance(table, MemoryFile) and _are_payloads(table):
        return _as_json(_records_of(given), name, options) or table
    return table


def _as_json(records: object, name: str, options: ReadOptions) -> MemoryFile | None:
    document = Gather()(settings_file, records, f"the {name} table")
    return document if document is not None and _is_export(document, options) else None


def _are_payloads(table: MemoryFile) -> bool:
    """LiteLLM's reader takes only spend logs as a table, and those name each row by `request_id`."""
    header = table.data[:_HEAD_BYTES].partition(b"\n")[0]
    return kind_of_head(header) == "litellm" and b'"request_id"' not in header


def _records_of(frame: Table) -> object:
    if hasattr(frame, "to_pylist"):  # Arrow
        return frame.to_pylist()
    if hasattr(frame, "lazy"):  # Polars
        return frame.lazy().collect().to_dicts()
    return frame.to_dict("records") if hasattr(frame, "reset_index") else list(frame)


@contextmanager
def as_files(inputs: Sequence[Readable], options: ReadOptions) -> Iterator[tuple[list[Readable], ReadOptions]]:
    """The readers of exports take files. So each export in memory is a private file for as long as the block lasts."""
    held = [item for item in inputs if isinstance(item, MemoryFile) and _is_export(item, options)]
    if not held:
        yield list(inputs), options
        return
    from tempfile import TemporaryDirectory

    with os_errors(held[0].name), TemporaryDirectory() as folder:
        for item in held:
            Path(folder, item.name).write_bytes(item.data)
        files = [Path(folder, item.name) if item in held else item for item in inputs]
        yield files, replace(options, encodings=(*options.encodings, *(f"{item.name}=utf-8-sig" for item in held)))


def _is_export(file: MemoryFile, options: ReadOptions) -> bool:
    return options.kind in TRACE_SOURCES or kind_of_head(file.data[:_HEAD_BYTES]) is not None
