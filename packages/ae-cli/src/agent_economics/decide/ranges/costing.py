"""Cost large evidence range by range, and put the results together. Only a few figures of each task stay in memory."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict, replace

from ae_adapters import ReadOptions
from ae_adapters.io.formats.sheet import Sheet
from ae_adapters.io.parquet_files import IDENTITIES_NAME, is_parquet
from ae_adapters.store.bundles.csv_source import TRACES, open_sheet, read_outcomes, sheet_provenance
from ae_adapters.store.bundles.loading import (
    SETTINGS,
    EvidenceFiles,
    absent_part,
    attributes_of,
    read_settings,
    with_folder_notes,
)
from ae_adapters.store.bundles.outcomes_file import about_sheet, open_outcomes, under_task_ids
from ae_adapters.store.parquet.ranges import repeated_events, sorted_rows, task_ranges
from ae_adapters.store.parquet.reading import about_outcomes, identities_beside, provenance_of, with_excess
from ae_adapters.store.parquet.table import ParquetTable, RowPlaces
from ae_kernel import EvidenceBundle, EvidenceError
from ae_kernel.costed import Costed
from ae_kernel.errors import Gather
from ae_kernel.evidence.bundle import Places, normal_settings, outline_bundle, with_accepted, with_assumptions
from ae_kernel.evidence.digest import root_digest
from ae_kernel.evidence.join import identity_problems, merged_by_code
from ae_kernel.evidence.validation import normal_id
from ae_kernel.phrases import printable
from agent_economics.decide.ranges.one_range import RangeResult, Terms, cost_range
from agent_economics.inputs.where import Where


class Outlined(Struct, frozen=True):
    """Evidence without its events. The bundle holds the settings, the attributes and the digest of the whole."""

    bundle: EvidenceBundle
    costed: Costed
    events: int


def outlined(
    files: EvidenceFiles,
    options: ReadOptions,
    assume: Mapping[str, float | None],
    accept: Sequence[str],
    where: Where,
    is_trial: bool = False,
) -> Outlined:
    """Check, hash and cost the evidence. Raises `EvidenceError` with the problems of all ranges, or a trial's first."""
    assert isinstance(files.traces, Path)

    # 1. Read the headers and the settings.
    gather = Gather(
        absent_part(part, files.traces.name) for part in ("outcomes", *SETTINGS) if getattr(files, part) is None
    )
    traces = gather(open_events, files.traces, options)
    outcomes = gather(open_outcomes, files.outcomes, options) if files.outcomes else None
    places = Places(**{part: file.name for part in SETTINGS if (file := getattr(files, part))})
    settings = normal_settings(read_settings(files, options, gather), places, gather)
    identities = (gather(identities_beside, files.traces, options) if is_parquet(files.traces) else None) or ()
    if gather.problems or traces is None or outcomes is None:
        of_rows = read_outcomes(outcomes).problems if isinstance(outcomes, Sheet) and not is_trial else []
        raise EvidenceError(gather.problems + of_rows)
    policy = with_accepted(settings["policy"], accept, "--accept") if accept else settings["policy"]
    settings["policy"] = with_assumptions(policy, assume, "--assume") if assume else policy
    if isinstance(traces, Sheet):
        provenance, ids_of = sheet_provenance(traces, options.retain_arguments), cache(partial(_ids_in, traces))
    else:
        provenance, ids_of = provenance_of(traces, options), None
    terms = Terms(**settings, places=places, provenance=provenance, period=options.period)
    event_places, outcome_places = _places(traces), _places(outcomes)

    # 2. Sort the rows, cost each range, and look for event IDs that repeat across ranges.
    whole = RangeResult()
    with where.executor(options.processes) as executor:
        label_runs, event_runs = (
            sorted_rows(outcomes, executor, 1, is_trial),
            sorted_rows(traces, executor, 16, is_trial),
        )
        repeated = repeated_events(event_runs, event_places, executor)
        ranges = task_ranges(event_runs, label_runs)
        for result in executor.map(partial(cost_range, terms, event_places, outcome_places), ranges, 80):
            whole.extend(result)
            if is_trial and (whole.problems or repeated):
                break
    problems = merged_by_code(repeated + whole.problems)
    if identities and terms.period.is_bounded:
        in_period = whole.ids()
        identities = tuple(identity for identity in identities if identity.task_id in in_period)
    if identities and not problems:
        problems += identity_problems(identities, whole.ids(), IDENTITIES_NAME)
    if problems:
        raise EvidenceError(problems)

    # 3. Put together what the decision needs of the whole.
    if isinstance(outcomes, ParquetTable):
        labels = about_outcomes(outcomes, whole.attributes, whole.stale_task_ids)
    else:
        labels = about_sheet(outcomes, options)
        labels = under_task_ids(labels, whole.ids()) if labels.attributes else labels
    provenance = replace(provenance, warnings=tuple(map(printable, (*provenance.warnings, *labels.warnings))))
    provenance = with_excess(provenance, whole.excess)
    provenance = with_folder_notes(provenance, labels.doubts, files, ids_of or whole.ids, options)
    hashes = (bytes(whole.hashes[start : start + 32]) for start in range(0, len(whole.hashes), 32))
    bundle = outline_bundle(
        traces.name,
        outcomes.name,
        **asdict(replace(terms, provenance=provenance)),
        task_manifest=identities,
        attributes=attributes_of({}, [], labels, options, traces.name),
        outcomes=tuple(whole.valued),
        digest=root_digest(terms.rates, terms.baseline, terms.policy, identities, hashes),
    )
    return Outlined(bundle, whole.costed, whole.events)


def open_events(path: Path, options: ReadOptions) -> ParquetTable | Sheet:
    """The table, without reading its rows. Raises `EvidenceError`."""
    return ParquetTable(path, TRACES, options) if is_parquet(path) else open_sheet(path, TRACES, options)


def _places(table: ParquetTable | Sheet) -> RowPlaces:
    return RowPlaces(table.origin.name) if isinstance(table, Sheet) else table.places


def _ids_in(sheet: Sheet, field: str) -> set[str]:
    return {normal_id(cell) for batch in sheet.again().typed_batches() for cell in batch[field]}
