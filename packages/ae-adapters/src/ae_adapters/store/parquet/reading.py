"""From Arrow's batches to the kernel's tables: of a whole Parquet table, or of one range of its tasks."""

import re
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import get_args

import pyarrow as pa
from msgspec import Struct, field
from msgspec.structs import replace

from ae_adapters.io.formats.header import Layout
from ae_adapters.io.formats.parquet_rows import damage
from ae_adapters.io.options import ReadOptions
from ae_adapters.io.parquet_files import IDENTITIES_NAME, SOURCE_ID
from ae_adapters.reading.attribute_names import Attributes
from ae_adapters.store.bundles.csv_source import OUTCOMES, STALE_LABEL, TRACES, stale_label_doubts
from ae_adapters.store.bundles.parts import OutcomesFile, Parts
from ae_adapters.store.parquet.columns import as_text, values_of
from ae_adapters.store.parquet.table import ATTRIBUTE, EXCESS, FOLLOWS, ROW, ParquetTable, RowPlaces
from ae_adapters.store.studies.task_manifest import read_task_manifest
from ae_kernel import TaskIdentity, TraceEvent
from ae_kernel.evidence.arguments import NO_ARGUMENTS
from ae_kernel.evidence.records import Cause, Excess, Provenance, by_call
from ae_kernel.evidence.tables import BATCH_ROWS, Columns, EventTable, Origin, OutcomeTable
from ae_kernel.evidence.validation import normal_id

_CAUSE_AND_TOKENS = re.compile(rf"({'|'.join(get_args(Cause))})=([0-9]{{1,15}})")
_WORDS = ("event_type", "name", "model", "status", "arguments")


class PartRows(Origin, frozen=True):
    """Rows of any parts."""

    places: RowPlaces | None = None
    rows: list[int] = field(default_factory=list)
    ids: list[str] = field(default_factory=list)

    def at(self, position: int) -> str:
        assert self.places is not None
        return self.places.at(self.rows[position], self.ids[position])


class Events(Struct):
    """The table holds any problems."""

    table: EventTable
    edges: list[tuple[str, str]] = []
    excess: list[Excess] = []


class Outcomes(Struct):
    """The table holds any problems."""

    table: OutcomeTable
    attributes: Attributes = field(default_factory=dict)
    stale_task_ids: list[str] = []


def events_of(
    batches: Iterable[pa.RecordBatch], places: RowPlaces, retain_arguments: bool, is_range: bool = False
) -> Events:
    """The events in these batches. Raises `EvidenceError` for a column that cannot be read at all."""
    origin = PartRows(places.name, places=places)
    found = Events(EventTable(origin, retain_arguments))
    if is_range:  # an ID may repeat in another range, so all are compared elsewhere
        found.table.event_ids = None
    for batch in batches:
        columns = _add(batch, TRACES, "event_id", found.table, origin)
        if FOLLOWS in batch.schema.names:
            earlier = zip(batch.column(FOLLOWS).to_pylist(), columns["event_id"], strict=True)
            found.edges += [(start, end) for starts, end in earlier for start in starts or ()]
        if EXCESS in batch.schema.names and not found.table.problems:
            calls = zip(found.table.rows[-len(batch) :], as_text(batch.column(EXCESS)).to_pylist(), strict=False)
            found.excess += [each for call, cell in calls if cell for each in _excess_of(call, cell)]
    return found


def outcomes_of(batches: Iterable[pa.RecordBatch], places: RowPlaces) -> Outcomes:
    """The outcomes in these batches. Raises `EvidenceError` for a column that cannot be read at all."""
    origin = PartRows(places.name, places=places)
    found = Outcomes(OutcomeTable(origin))
    for batch in batches:
        columns = _add(batch, OUTCOMES, "task_id", found.table, origin)
        rows = found.table.rows[-len(batch) :] if len(batch) else []
        for title in batch.schema.names:
            if title.startswith(ATTRIBUTE):
                values = zip(rows, map(normal_id, as_text(batch.column(title)).to_pylist()), strict=True)
                own = found.attributes.setdefault(title.removeprefix(ATTRIBUTE), {})
                own |= {row.task_id: value for row, value in values if value}
        if STALE_LABEL in columns:
            marks = zip(rows, columns[STALE_LABEL], strict=True)
            found.stale_task_ids += [row.task_id for row, stale in marks if stale is row.acceptable is not None]
    return found


def provenance_of(traces: ParquetTable, options: ReadOptions) -> Provenance:
    """That which `convert` stored, or else the table's own."""
    stored = traces.provenance or Provenance(source_id=SOURCE_ID)
    return replace(
        stored,
        warnings=(*stored.warnings, *traces.warnings),
        doubts=(*stored.doubts, *traces.doubts),
        arguments_retained=stored.arguments_retained or options.retain_arguments,
    )


def with_excess(provenance: Provenance, excess: Sequence[Excess]) -> Provenance:
    """With that of the table's rows, if whoever wrote them has sought any."""
    return provenance if provenance.excess is None else replace(provenance, excess=(*provenance.excess, *excess))


def identities_beside(traces: Path, options: ReadOptions) -> tuple[TaskIdentity, ...]:
    """Those in the evidence folder, if it has any. Raises `EvidenceError`."""
    file = traces.with_name(IDENTITIES_NAME)
    return read_task_manifest(file, options, file.name)[0] if file.is_file() else ()


def read_events(path: Path, options: ReadOptions) -> Parts:
    """A whole table of events, in memory. Raises `EvidenceError`."""
    traces = ParquetTable(path, TRACES, options)
    provenance = provenance_of(traces, options)
    events = events_of(traces.batches(BATCH_ROWS), traces.places, provenance.arguments_retained)
    documents = {"dependency_edges": events.edges, "task_manifest": identities_beside(path, options)}
    return Parts(
        events=events.table, provenance=with_excess(provenance, sorted(events.excess, key=by_call)), documents=documents
    )


def read_outcomes(table: ParquetTable) -> OutcomesFile:
    """A whole table of outcomes, in memory. Raises `EvidenceError`."""
    outcomes = outcomes_of(table.batches(BATCH_ROWS), table.places)
    return replace(about_outcomes(table, outcomes.attributes, outcomes.stale_task_ids), table=outcomes.table)


def about_outcomes(table: ParquetTable, attributes: Attributes, stale_task_ids: list[str]) -> OutcomesFile:
    """What a table tells beside its outcomes."""
    return OutcomesFile(
        warnings=table.warnings,
        doubts=[*table.doubts, *stale_label_doubts(sorted(stale_task_ids), table.name)],
        attributes=attributes,
        attribute_names=list(table.own_columns),
    )


def _excess_of(call: TraceEvent, cell: str) -> list[Excess]:
    plain = replace(call, arguments=NO_ARGUMENTS)
    return [Excess(cause, plain, int(tokens)) for cause, tokens in _CAUSE_AND_TOKENS.findall(cell)]


def _add(
    batch: pa.RecordBatch, layout: Layout, key: str, table: EventTable | OutcomeTable, origin: PartRows
) -> Columns:
    def refuse(field: str, index: int, problem: str, fix: str) -> None:
        table.refuse(index, field, problem, fix)

    with damage(origin.name):
        ids = as_text(batch.column(key)).to_pylist()
        origin.rows.extend(batch.column(ROW).to_pylist())
        origin.ids.extend(ids)
        fields = [field for field in batch.schema.names if field in layout.fields and field != key]
        columns = {
            field: values_of(batch.column(field), layout.fields[field], partial(refuse, field), field in _WORDS)
            for field in fields
        }
    columns[key] = ids
    table.add_columns(columns)
    return columns
