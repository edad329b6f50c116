"""Read an export for an evidence folder, and join it with the traces that the folder holds."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ae_adapters import ReadOptions
from ae_adapters.io.executor import Executor
from ae_adapters.io.folders import exists
from ae_adapters.io.memory import Readable
from ae_adapters.reading.parts.adding import total_of
from ae_adapters.reading.parts.finishing import Finish
from ae_adapters.reading.task_ids import respelt
from ae_adapters.reading.traces import Traces, identities_for, read_in_parts
from ae_adapters.store.bundles.parts import provenance_from
from ae_adapters.store.exports import raw_paths, read_export
from ae_adapters.store.workspace.merge_traces import follow_growth, grown, grown_provenance, older_traces
from ae_adapters.store.workspace.outcome_sheet import OutcomeSheet
from ae_kernel import EvidenceError, TaskIdentity
from ae_kernel.evidence.records import Provenance, by_call
from agent_economics.traces.list_prices import list_name
from agent_economics.traces.workspace.drafting import Drafted, Terms, drafted, drafted_alone, prepared

_PARQUET_PART_SIZE = 24
"""Each part becomes a file, of some 15,000 events."""


class Read(Struct):
    """The total of all parts, and what is stored beside their events."""

    drafted: Drafted
    provenance: Provenance
    identities: Sequence[TaskIdentity]
    notes: list[str]
    """What the user should know of the traces that the folder held."""


def read_for_folder(
    exports: Sequence[Readable],
    options: ReadOptions,
    executor: Executor,
    terms: Terms,
    traces_file: Path | None,
    sheet: OutcomeSheet,
) -> Read:
    """Without a `traces_file`, the export is the folder's own. Raises `EvidenceError`.

    A raw export is read in parts, unless it has to be joined with a `traces.json`.
    """
    held = traces_file if traces_file and exists(traces_file) else None
    paths = raw_paths(exports, options) if traces_file and (terms.scratch or not held) else []
    if paths:
        whole, older = _in_parts(paths, options, executor, terms, held, sheet)
    else:
        whole, older = _at_once(exports, options, executor, terms, held, sheet)
    follow_growth(sheet, whole.growth)
    export = replace(whole.export, excess=sorted(whole.export.excess or (), key=by_call))
    provenance, notes = grown_provenance(
        provenance_from(export, terms.retain_arguments), older, whole.growth, sheet.path.name
    )
    task_ids = [task.task_id for task in whole.spend.tasks]
    kept = set(task_ids) if older.identities else set()
    identities = [*(own for own in older.identities if own.task_id in kept), *export.identities]
    return Read(whole, provenance, identities_for(task_ids, identities), notes)


def _in_parts(
    paths: Sequence[Path],
    options: ReadOptions,
    executor: Executor,
    terms: Terms,
    held: Path | None,
    sheet: OutcomeSheet,
) -> tuple[Drafted, Traces]:
    part_size = _PARQUET_PART_SIZE if terms.scratch else 1
    finish = Finish(partial(drafted_alone, terms), part_size=part_size, prepare=list_name)
    heading, (whole, *others) = read_in_parts(paths, options, executor, True, finish)
    whole = total_of(whole, others)
    whole.export = total_of(heading, [whole.export])
    if held is None:
        return whole, Traces(source_id="", events=[])
    from agent_economics.traces.workspace.growing import grown_in_ranges

    return grown_in_ranges(whole, held, options, executor, terms, sheet)


def _at_once(
    exports: Sequence[Readable],
    options: ReadOptions,
    executor: Executor,
    terms: Terms,
    held: Path | None,
    sheet: OutcomeSheet,
) -> tuple[Drafted, Traces]:
    export = read_export(exports, options, True, executor)
    if not export.events:
        fix = "Export a finished run."
        raise EvidenceError(code="empty-input", where=exports[0].name, problem="holds no call", fix=fix)
    export, hosts, new = prepared(terms, export)
    older = older_traces(held, options) if held else Traces(source_id="", events=[])
    if held:  # a spreadsheet may have changed some IDs
        sheet.rename(respelt(sheet.values, {event.task_id for event in (*new.events, *older.events)}))
    return drafted(terms, export, hosts, *grown(new, older, sheet.values)), older
