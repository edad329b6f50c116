"""Join new events with those of a Parquet folder, a range of tasks at a time."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from msgspec.structs import replace

from ae_adapters import ReadOptions
from ae_adapters.io.executor import Executor, scratch_errors
from ae_adapters.reading.parts.adding import total_of
from ae_adapters.reading.task_ids import respelt
from ae_adapters.reading.traces import Traces
from ae_adapters.store.bundles.csv_source import TRACES
from ae_adapters.store.exports import heading_of
from ae_adapters.store.parquet.ranges import checked_events, ids_between, repeated_events, sorted_rows, task_ranges
from ae_adapters.store.parquet.reading import identities_beside, provenance_of
from ae_adapters.store.parquet.scatter import Window, runs_by, windows
from ae_adapters.store.parquet.table import ParquetTable, RowPlaces, batches_of
from ae_adapters.store.workspace.merge_traces import grown, own_traces, refuse_foreign
from ae_adapters.store.workspace.outcome_sheet import OutcomeSheet
from agent_economics.traces.list_card import Hosts
from agent_economics.traces.workspace.drafting import Drafted, Terms, drafted


class _Rows(NamedTuple):
    windows: Sequence[Window]
    places: RowPlaces


def grown_in_ranges(
    new: Drafted, held: Path, options: ReadOptions, executor: Executor, terms: Terms, sheet: OutcomeSheet
) -> tuple[Drafted, Traces]:
    """Both together, and what is said of the older. Raises `EvidenceError`."""
    with own_traces(held):
        old_table = ParquetTable(held, TRACES, ReadOptions())
        older = heading_of(provenance_of(old_table, options), ())
        older.identities = list(identities_beside(held, options))
        old_runs = runs_by("task_id", sorted_rows(old_table, executor, 1))
    refuse_foreign(held, older)
    sheet.rename(respelt(sheet.values, _task_ids(old_table).union(task.task_id for task in new.spend.tasks)))
    starts = {task.task_id: task.begins_at for task in new.spend.tasks}
    new.spend.tasks = []

    new_table = _table_of(new, executor)
    new_runs = runs_by("task_id", sorted_rows(new_table, executor, 1))
    with_row = sorted(sheet.values)

    def joined(ranges: Sequence[tuple[str, str | None]]) -> Drafted:
        jobs = [
            (
                _Rows(windows(new_runs, low, high), new_table.places),
                _Rows(windows(old_runs, low, high), old_table.places),
                ids_between(with_row, low, high),
            )
            for low, high in ranges
        ]
        first, *others = executor.map(partial(_grown_range, terms, new.hosts), jobs, 2)
        return total_of(first, others)

    both = joined([(rows.low, rows.high) for rows in task_ranges([*new_runs, *old_runs], ())])
    table = _table_of(both, executor)
    if repeated_events(sorted_rows(table, executor, 1), table.places, executor):
        both = joined([("", None)])  # an event has moved to a task in another range

    for task in both.spend.tasks:
        task.begins_at = starts.get(task.task_id)
    both.spend.stated = new.spend.stated
    of_the_export = {name: getattr(new, name) for name in ("export", "shows_values", "prompts", "slight_prompts")}
    return replace(both, **of_the_export), older


def _task_ids(table: ParquetTable) -> set[str]:
    batches = (
        own for part in table.parts for own in batches_of(part, range(len(part.group_rows)), 1 << 16, ["task_id"])
    )
    return {task_id for batch in batches for task_id in batch.column("task_id").unique().to_pylist()}


def _table_of(found: Drafted, executor: Executor) -> ParquetTable:
    """Its files move to a folder of their own, since a job that ran twice has left others."""
    with scratch_errors():
        folder = Path(mkdtemp(dir=executor.scratch))
        found.files = [str(Path(file).rename(folder / f"{n:06}.parquet")) for n, file in enumerate(found.files)]
    return ParquetTable(folder, TRACES, ReadOptions())


def _grown_range(terms: Terms, hosts: Hosts, job: tuple[_Rows, _Rows, Sequence[str]]) -> Drafted:
    new, older, with_row = job
    traces, growth = grown(_traces_of(new, terms), _traces_of(older, terms), set(with_row))
    return drafted(terms, Traces(source_id="", events=[]), hosts, traces, growth)


def _traces_of(rows: _Rows, terms: Terms) -> Traces:
    found = checked_events(rows.windows, rows.places, terms.retain_arguments)
    return Traces(source_id="", events=found.table.rows, edges=found.edges, excess=found.excess)
