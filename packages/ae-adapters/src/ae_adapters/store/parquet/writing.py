"""Write evidence as a folder of Parquet and JSON files, a batch of events at a time."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from operator import attrgetter
from pathlib import Path

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq
from msgspec.structs import replace

from ae_adapters.io.drafts import in_use, remove_abandoned, temporary_folder
from ae_adapters.io.folders import exists
from ae_adapters.io.writing import write_errors
from ae_adapters.store.bundles.csv_source import DISPOSITION, OUTCOMES, TRACES
from ae_adapters.store.parquet.reading import events_of
from ae_adapters.store.parquet.table import EXCESS, FOLLOWS, PROVENANCE_KEY, ParquetTable
from ae_kernel import Outcome, TraceEvent
from ae_kernel.evidence.records import Excess, Provenance

_GROUP_ROWS = 100_000
_TYPES = {
    "text": pa.string(),
    "json": pa.string(),
    "time": pa.timestamp("us", "UTC"),
    "flag": pa.bool_(),
    "count": pa.int64(),
    "amount": pa.float64(),
    "minutes": pa.float64(),
}
_EVENTS = pa.schema({field: _TYPES[TRACES.fields[field]] for field in TraceEvent.__struct_fields__})
_OUTCOMES = pa.schema({field: _TYPES[OUTCOMES.fields[field]] for field in Outcome.__struct_fields__})
_BESIDE = {FOLLOWS: pa.list_(pa.string()), EXCESS: pa.string()}
_encode = msgspec.json.Encoder(enc_hook=dict).encode


def write_events(
    file: Path,
    events: Iterable[TraceEvent],
    edges: Sequence[tuple[str, str]],
    excess: Sequence[Excess],
    provenance: Provenance | None,
) -> None:
    """Raises `OSError`."""
    beside, remaining = _beside(edges, excess), iter(events)
    with _writer(file, [title for title, cells in beside.items() if cells], provenance) as writer:
        while batch := list(islice(remaining, _GROUP_ROWS)):
            _write_batch(writer, batch, beside)


@contextmanager
def replacing_parts(folder: Path, files: Sequence[str], provenance: Provenance) -> Iterator[None]:
    """Move these files of events beside the folder, and put them in its place if the block ends well.

    A last part without rows holds the provenance. Each name states the total, so that an absent part shows. Raises
    `EvidenceError`.
    """
    folder = Path(os.path.realpath(folder))  # it may be a link to a larger disk
    with write_errors(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        remove_abandoned(folder.parent, r"\.parts-\w{8}")
        with temporary_folder(".parts-", folder.parent) as drafts, in_use(drafts):
            draft, total = drafts / "new", len(files) + 1
            draft.mkdir()
            *targets, last = (draft / f"part-{number:05}-of-{total:05}.parquet" for number in range(total))
            for file, target in zip(files, targets, strict=True):
                shutil.move(file, target)
            write_events(last, (), (), (), provenance)
            yield
            if exists(folder):
                folder.replace(drafts / "old")
            draft.replace(folder)


def copy_events(table: ParquetTable, file: Path, provenance: Provenance) -> None:
    """Write a table that has been checked as one file, without what the privacy rule leaves out. Raises `OSError`."""
    titles = [title for title in _BESIDE if any(title in part.columns for part in table.parts)]
    with _writer(file, titles, provenance) as writer:
        for batch in table.batches(_GROUP_ROWS):
            events = events_of([batch], table.places, provenance.arguments_retained)
            _write_batch(writer, events.table.rows, _beside(events.edges, events.excess))


def write_outcomes(file: Path, outcomes: Sequence[Outcome], attributes: Mapping[str, Mapping[str, str]]) -> None:
    """Each attribute is a further column. Raises `OSError`."""
    table = pa.table({field: list(map(attrgetter(field), outcomes)) for field in _OUTCOMES.names}, _OUTCOMES)
    if not any(row.disposition for row in outcomes):  # an attribute may have that name
        table = table.drop_columns(DISPOSITION)
    for name, values in attributes.items():
        table = table.append_column(name, pa.array([values.get(row.task_id) for row in outcomes], pa.string()))
    pq.write_table(table, file, row_group_size=_GROUP_ROWS)


def _beside(edges: Iterable[tuple[str, str]], excess: Iterable[Excess]) -> dict[str, Mapping[str, object]]:
    """The cells of the columns that are no field, by event ID."""
    follows: dict[str, list[str]] = {}
    for start, end in edges:
        follows.setdefault(end, []).append(start)
    causes: dict[str, str] = {}
    for each in excess:
        causes[each.call.event_id] = f"{causes.get(each.call.event_id, '')} {each.cause}={each.tokens}".lstrip()
    return {FOLLOWS: follows, EXCESS: causes}


def _writer(file: Path, titles: Sequence[str], provenance: Provenance | None) -> pq.ParquetWriter:
    """Excess stands in the rows, since it can be too much for a footer. The provenance only says that it was sought."""
    schema = pa.schema([*_EVENTS, *(pa.field(title, _BESIDE[title]) for title in titles)])
    if provenance is not None:
        stored = replace(provenance, excess=provenance.excess and ())
        schema = schema.with_metadata({PROVENANCE_KEY: _encode(stored)})
    return pq.ParquetWriter(file, schema)


def _write_batch(
    writer: pq.ParquetWriter, events: Sequence[TraceEvent], beside: Mapping[str, Mapping[str, object]]
) -> None:
    columns = {field: list(map(attrgetter(field), events)) for field in _EVENTS.names}
    columns["arguments"] = list(map(_encode, columns["arguments"]))
    columns |= {title: list(map(cells.get, columns["event_id"])) for title, cells in beside.items()}
    writer.write_table(pa.table({field: columns[field] for field in writer.schema.names}, writer.schema))
