"""From files to a bundle: one bundle, five files, or a folder, with any part replaced by another file.

The readers of CSV and Parquet load only when such a file is met, so that a run starts sooner.
"""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from operator import attrgetter
from os import PathLike
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ae_adapters.io.files import opening_text, read_bytes, read_head
from ae_adapters.io.folders import exists
from ae_adapters.io.formats.json_text import as_utf8, read_json
from ae_adapters.io.memory import Readable
from ae_adapters.io.options import ReadOptions
from ae_adapters.io.parquet_files import is_parquet, part_files, require_pyarrow, table_in
from ae_adapters.io.writing import write_atomic
from ae_adapters.reading.attribute_names import Attributes, spelt_as, unknown_attribute
from ae_adapters.reading.recognition import is_own_format, kind_of_head
from ae_adapters.store.bundles import json_source
from ae_adapters.store.bundles.import_record import read_record
from ae_adapters.store.bundles.parts import OutcomesFile, Parts, parts_of
from ae_kernel import EvidenceBundle, EvidenceError, Problem
from ae_kernel.costing.foresight import unknown_values
from ae_kernel.errors import Gather
from ae_kernel.evidence.bundle import Places, bundle_from_tables, normal_settings
from ae_kernel.evidence.join import asks_for_sampling, join_problems, repeats, unlabelled_problems
from ae_kernel.evidence.records import Provenance
from ae_kernel.evidence.tables import OutcomeTable
from ae_kernel.evidence.validation import conform

PathName = str | PathLike[str]

FILE_NAMES = {"outcomes": "outcomes.csv", "rates": "rates.json", "baseline": "baseline.json", "policy": "policy.json"}
TRACE_NAMES = ("traces.csv", "traces.json", "traces.csv.gz", "traces.json.gz")
SETTINGS = ("rates", "baseline", "policy")
_ADD_AN_ATTRIBUTE = "To add one, give outcomes.csv a column of that name, or run init again with --attribute."


class EvidenceFiles(Struct, frozen=True, kw_only=True):
    """Where each part is. A part without a file of its own must be in `traces`, which is then a bundle."""

    traces: Readable
    outcomes: Readable | None = None
    rates: Readable | None = None
    baseline: Readable | None = None
    policy: Readable | None = None
    folder: Path | None = None
    """The evidence folder, whose other files may be parts that were left out."""


def locate(path: Readable | None, given: Mapping[str, Readable] = {}) -> EvidenceFiles:
    """The files of a folder or a bundle, with the `given` ones in their place. Raises `EvidenceError`."""
    found: dict[str, Readable] = {}
    folder = None
    if isinstance(path, Path) and path.is_dir():
        folder = path
        found = {part: path / name for part, name in FILE_NAMES.items() if exists(path / name)}
        if "outcomes" not in found and "outcomes" not in given and (outcomes := table_in(path, "outcomes")):
            found["outcomes"] = outcomes
        found["traces"] = given.get("traces") or traces_in(path)
    elif path is not None:
        found["traces"] = path
    return EvidenceFiles(**{**found, **given}, folder=folder)


def load_evidence(
    files: EvidenceFiles,
    options: ReadOptions,
    name: str | None = None,
    assume: Mapping[str, float | None] | None = None,
) -> EvidenceBundle:
    """Read and check the files. Messages call the traces `name`. Raises `EvidenceError` with all problems found.

    Given `assume`, a refusal also lists the values that stay unknown under those assumptions and the policy's.
    """
    name = name or files.traces.name
    gather = Gather()
    parts = gather(read_parts, files, options, name)
    outcomes = parts.outcomes if parts else None
    given = {part: file.name for part in FILE_NAMES if (file := getattr(files, part)) is not None}
    documents = {key: value for key, value in parts.documents.items() if key not in given} if parts else {}
    places = Places(**{key: given.get(key, f"{name}, {key}") for key in Places.__struct_fields__})
    labels = OutcomesFile()

    # A part that has a file of its own replaces that of the bundle.
    if files.outcomes is not None:
        from ae_adapters.store.bundles.outcomes_file import read_outcomes_file, under_task_ids

        labels = gather(read_outcomes_file, files.outcomes, options) or labels
        labels = under_task_ids(labels, parts.events.by_task) if parts else labels
        outcomes = labels.table
    documents |= read_settings(files, options, gather)

    warnings = list(labels.warnings)
    if parts is not None:
        held = {*parts.documents, "outcomes"} if parts.outcomes else set(parts.documents)
        warnings += [f"{file} replaces the {part} in {name}." for part, file in given.items() if part in held]
        gather.problems += [absent_part(part, name) for part in FILE_NAMES if part not in held and part not in given]
    if parts is not None and outcomes is not None:
        documents["attributes"] = gather(
            attributes_of, documents.get("attributes", {}), parts.attribute_names, labels, options, name
        )
    try:
        if gather.problems or parts is None or outcomes is None:
            raise EvidenceError(gather.problems + _remaining_problems(parts, outcomes, documents, places))
        provenance = replace(parts.provenance, warnings=(*parts.provenance.warnings, *warnings))
        provenance = with_folder_notes(provenance, labels.doubts, files, partial(ids_of_events, parts), options)
        return bundle_from_tables(
            parts.events,
            outcomes,
            **documents,
            provenance=provenance,
            places=places,
            period=options.period,
        )
    except EvidenceError as error:
        if assume is None:
            raise
        unknown = unknown_values(
            parts.events if parts else None,
            outcomes,
            rates=documents.get("rates"),
            policy=documents.get("policy"),
            assume=assume,
            card_name=places.rates,
        )
        raise EvidenceError([*error.problems, *unknown]) from None


def read_settings(files: EvidenceFiles, options: ReadOptions, gather: Gather) -> dict[str, Any]:
    """The content of each file of settings that can be read."""
    documents = {}
    for part in filter(partial(getattr, files), SETTINGS):
        try:
            documents[part] = read_json(getattr(files, part), options)
        except EvidenceError as error:
            gather.problems += error.problems
    return documents


def load_csv_bundle(
    *,
    traces: PathName,
    outcomes: PathName,
    rates: PathName,
    baseline: PathName,
    policy: PathName,
    options: ReadOptions | None = None,
) -> EvidenceBundle:
    """Read evidence from its five files. Raises `EvidenceError` with every problem found."""
    files = EvidenceFiles(
        traces=Path(traces), outcomes=Path(outcomes), rates=Path(rates), baseline=Path(baseline), policy=Path(policy)
    )
    return load_evidence(files, options or ReadOptions())


def load_normalized_json_bundle(path: PathName, *, options: ReadOptions | None = None) -> EvidenceBundle:
    """Read a bundle from one JSON file. Raises `EvidenceError` with every problem found."""
    return load_evidence(EvidenceFiles(traces=Path(path)), options or ReadOptions())


def save_bundle(bundle: EvidenceBundle, path: PathName) -> None:
    """Write a bundle as one JSON file, whole or not at all. Raises `EvidenceError` if it cannot be written."""
    write_atomic(Path(path), json_source.bundle_json(bundle))


def read_parts(files: EvidenceFiles, options: ReadOptions, name: str) -> Parts:
    """What the traces file holds, whatever its source. Raises `EvidenceError`."""
    path = files.traces
    if isinstance(path, Path) and is_parquet_of_events(path, options):
        require_pyarrow(path)
        from ae_adapters.store.parquet.reading import read_events

        return read_events(path, options)
    if isinstance(path, Path) and is_export(path, options):
        from ae_adapters.reading.traces import read_traces

        return parts_of(read_traces([path], options), name, options.retain_arguments)
    if has_export_flags(options):
        fix = "Leave out --task-unit, --evaluation and --threshold, or give the raw export."
        raise EvidenceError(
            code="flag-does-not-apply", where=name, problem="is no trace export: its tasks are set already", fix=fix
        )
    data = read_bytes(path, options.max_input_bytes, name)
    if not data:
        raise EvidenceError(
            code="empty-input", where=name, problem="is empty", fix="Export the traces again, once the agent has run."
        )
    if options.kind is None and isinstance(path, Path):
        _refuse_piped_export(path, data, name)
    if options.kind == "csv" or not (options.kind or looks_like_json(data) or path.suffix.lower() == ".json"):
        from ae_adapters.store.bundles import csv_source

        sheet = csv_source.open_sheet(path, csv_source.TRACES, options, data)
        return csv_source.read_events(sheet, options.retain_arguments, options.processes)
    text = as_utf8(data, options.encoding_of(path, files.outcomes is None), name)
    return json_source.read_bundle(text, name, options.retain_arguments, options.processes)


def has_export_flags(options: ReadOptions) -> bool:
    """Whether a flag is given that only a raw export can follow."""
    return bool(options.task_unit or options.evaluation or options.threshold is not None)


def is_export(path: Path, options: ReadOptions) -> bool:
    """Whether a trace source reads this. Our own format is told without loading the readers. Raises `EvidenceError`."""
    if options.kind is None and os.path.isfile(path) and is_own_format(read_head(path, 1 << 12)):  # noqa: PTH113
        return False
    from ae_adapters.reading.driver import holds_export

    return holds_export([path], options)


def _refuse_piped_export(path: Path, data: bytes, name: str) -> None:
    """What comes through a pipe cannot be looked into before it is read."""
    if not path.is_file() and (kind := kind_of_head(data[: 1 << 20])):
        problem = f"is a pipe that holds a trace export ({kind}), whose kind must be known before it is read"
        fix = f"Pass --from {kind}, or save the export to a file and give its path."
        raise EvidenceError(code="wrong-kind", where=name, problem=problem, fix=fix)


def is_parquet_of_events(path: Path, options: ReadOptions) -> bool:
    """Whether this is our own table as Parquet, and not a platform's export. Raises `EvidenceError`."""
    return is_parquet(path) and not any(is_export(part, options) for part in part_files(path)[:1])


def holds_evidence(folder: Path) -> bool:
    """Whether this is an evidence folder."""
    has_text = any((folder / name).is_file() for name in (*TRACE_NAMES, "bundle.json"))
    return has_text or exists(folder / "traces.parquet") or is_parquet(folder / "traces")


def looks_like_json(data: bytes | memoryview, encoding: str | None = None) -> bool:
    """Whether the text opens a JSON object, or a list of them."""
    return re.match(r"\s*(\{|\[\s*[{\]])", opening_text(data[: 1 << 16], encoding)) is not None


def traces_in(folder: Path) -> Path:
    """The file with an evidence folder's events. Raises `EvidenceError` if it has none, or two."""
    present = [name for name in TRACE_NAMES if exists(folder / name)]
    where = folder.resolve().name
    if len(present) > 1:
        raise EvidenceError(
            code="ambiguous-input", where=where, problem=f"holds {' and '.join(present)}", fix="Name one with --traces."
        )
    if not holds_evidence(folder):
        fix = "Give a folder with the five evidence files. To make one from a raw export, run init on it."
        raise EvidenceError(
            code="nothing-to-read", where=where, problem="holds no traces.csv, traces.json or bundle.json", fix=fix
        )
    if present or (folder / "bundle.json").is_file():
        return folder / (present[0] if present else "bundle.json")
    return table_in(folder, "traces") or folder / "traces.parquet"


def attributes_of(
    stored: object, offered: list[str], labels: OutcomesFile, options: ReadOptions, name: str
) -> Attributes:
    """Those that a bundle has `stored`, and those that the user names. Raises `EvidenceError` for a name that no file has."""
    held = conform(stored, Attributes, f"{name}, attributes")
    found = held | labels.attributes
    problems = []
    for wanted in options.attributes:
        own = spelt_as(wanted, found)
        if own is not None:
            found[wanted] = found[own]
        elif not (labels.table and labels.table.problems):
            known = [*held, *offered, *labels.attribute_names]
            problems.append(unknown_attribute(wanted, known, name, _ADD_AN_ATTRIBUTE))
    if problems:
        raise EvidenceError(problems)
    return found


def ids_of_events(parts: Parts, field: str) -> set[str]:
    """The IDs of the tasks or of the events."""
    return set(map(attrgetter(field), parts.events.rows))


def with_folder_notes(
    provenance: Provenance,
    label_doubts: Iterable[Problem],
    files: EvidenceFiles,
    ids_of: Callable[[str], set[str]],
    options: ReadOptions,
) -> Provenance:
    """With the doubts about the labels and the folder's other files, and the labels' sources. Raises `EvidenceError`."""
    doubts = [*provenance.doubts, *label_doubts, *unread_files(files, ids_of, options)]
    sources = provenance.label_sources
    if isinstance(files.outcomes, Path) and files.outcomes.stem.lower() == "outcomes":
        record = read_record(files.outcomes.parent, options)
        doubts += [found.doubt() for found in record.unsettled]
        sources = tuple(record.label_sources()) if record.imports else sources
    return replace(provenance, doubts=tuple(dict.fromkeys(doubts)), label_sources=sources)


def unread_files(files: EvidenceFiles, ids_of: Callable[[str], set[str]], options: ReadOptions) -> list[Problem]:
    """The doubts about other files in the evidence folder, given the evidence's IDs by field."""
    if files.folder is None:
        return []
    from ae_adapters.store.bundles.siblings import sibling_doubts

    given = [file.name for file in (files.traces, files.outcomes) if file is not None]
    return list(sibling_doubts(files.folder, {*given, *TRACE_NAMES, *FILE_NAMES.values()}, ids_of, options))


def absent_part(part: str, name: str) -> Problem:
    """The problem of evidence that lacks one of its five parts."""
    fix = f"Pass --{part} FILE, put {FILE_NAMES[part]} in the evidence folder, or let init write one."
    return Problem(code="missing-part", where=name, problem=f"comes with no {part}", fix=fix)


def _remaining_problems(
    parts: Parts | None, outcomes: OutcomeTable | None, documents: dict[str, Any], places: Places
) -> list[Problem]:
    """What is wrong with the files that could be read, so that one run lists it all."""
    gather = Gather()
    is_sample = asks_for_sampling(documents.get("policy"))
    if parts is not None and outcomes is not None:
        gather.problems += join_problems(parts.events, outcomes, is_sample)
    elif parts is not None:
        gather.problems += parts.events.problems
        gather.problems += repeats([row.event_id for row in parts.events.rows], parts.events.origin, "event")
    elif outcomes is not None:
        gather.problems += outcomes.problems + unlabelled_problems(outcomes, is_sample)
        gather.problems += repeats([row.task_id for row in outcomes.rows], outcomes.origin, "task")
    normal_settings(documents, places, gather)
    return gather.problems
