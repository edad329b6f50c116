"""Hand each file to its source, and join what they hold into arms."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ae_adapters.catalog import RESULT_KINDS
from ae_adapters.families.attempts.attempts import ArmResults, Attempt
from ae_adapters.families.attempts.decoding import HEAD_BYTES, first_keys
from ae_adapters.families.attempts.parts import AT_LEAST, Cause, Part
from ae_adapters.families.attempts.spellings import spelt_alike, with_trials
from ae_adapters.io.files import ZIP, os_errors, read_bytes
from ae_adapters.io.folders import given_file
from ae_adapters.io.memory import MemoryFile, Readable
from ae_adapters.io.options import ReadOptions
from ae_adapters.reading.finding import files_at
from ae_adapters.reading.notes import Fate, Kind, Note
from ae_adapters.reading.unread import notes_of_failed
from ae_adapters.store.bundles.loading import looks_like_json
from ae_adapters.store.results import table
from ae_adapters.store.results.recognition import (
    entries_of,
    folder_kind,
    kind_of_file,
    kind_of_head,
    module_of,
    recognises,
)
from ae_kernel import EvidenceError, Problem
from ae_kernel.errors import Gather
from ae_kernel.phrases import counted, listed, quoted

_TABLE = "results-table"
_DATA_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".eval", ".gz", ".zst", ".xlsx")
_EXPECTED = (
    "Give a table with the columns task_id, acceptable and cost_usd (CSV, .xlsx, JSON lines or a JSON list), "
    "an Inspect AI log, promptfoo output or a Harbor job; --from names the kind."
)
_PASSED_OVER = Kind(
    code="passed-over",
    fate=Fate.HARMLESS,
    noun="file or subfolder that is skipped",
    plural="files or subfolders that are skipped",
    meaning="it shows no results",
    fix="Name it to have it read.",
)
_UNREAD_RESULTS = Kind(
    code="unread-results",
    fate=Fate.DOUBT,
    doubt="unread-file",
    noun="file or subfolder of results that is skipped",
    plural="files or subfolders of results that are skipped",
    meaning="its attempts are missing from the comparison",
    fix="Name it to have it read, or move it away.",
)


class _Found(Struct):
    """What each source has to go on. Its arms are named once all of its files are read."""

    files: dict[str, list[Any]] = {}
    folders: dict[str, list[Path]] = {}
    notes: list[Note] = []

    def add(self, kind: str, data: bytes, path: Readable, options: ReadOptions) -> None:
        self.files.setdefault(kind, []).extend(module_of(kind).read_file(data, path, options))

    def parts(self, options: ReadOptions, gather: Gather) -> Iterator[Part]:
        for kind, held in self.files.items():
            parts_of = getattr(module_of(kind), "parts_of", None)
            yield from (gather(parts_of, held, options) or ()) if parts_of else held
        for kind, paths in self.folders.items():
            yield from gather(module_of(kind).parts_at, paths, options) or ()


def read_results(paths: Sequence[Readable], options: ReadOptions) -> dict[str, ArmResults]:
    """The arms that these files and folders hold, in order of name. Raises `EvidenceError` with all problems."""
    if options.kind not in (None, *RESULT_KINDS):
        problem = f"{options.kind} is not a source of results"
        raise EvidenceError(
            code="flag-does-not-apply",
            where="--from",
            problem=problem,
            fix=f"Use {', '.join(RESULT_KINDS)}, or leave it out.",
        )
    gather, found = Gather(), _Found()
    files: dict[Path, Path] = {}
    for path in paths:
        if isinstance(path, MemoryFile):
            gather(found.add, _TABLE, path.data, path, options)
        elif kind := Gather()(folder_kind, path, options.kind):
            found.folders.setdefault(kind, []).append(path)
        else:
            files |= {file.absolute(): file for file in gather(_files, path, options, found.notes) or ()}
    for file in sorted(files.values(), key=lambda path: (path.name, path)):
        gather(_read, file, options, found)
    by_arm: dict[str, list[Part]] = {}
    for part in spelt_alike(list(found.parts(options, gather))):
        by_arm.setdefault(part.arm, []).append(part)
    arms = {arm: joined for arm in sorted(by_arm) if (joined := gather(_joined, arm, by_arm[arm]))}
    if gather.problems:
        raise EvidenceError(gather.problems)
    if not arms and not found.folders:
        raise EvidenceError(code="empty-input", where="results", problem="no file is given", fix=_EXPECTED)
    arms = {arm: results.with_notes(found.notes) for arm, results in arms.items()}
    for results in arms.values():
        if options.threshold is not None:
            results.attempts = [_judged_at(attempt, options.threshold) for attempt in results.attempts]
    return arms


def _judged_at(attempt: Attempt, threshold: float) -> Attempt:
    """The threshold is part of the rubric, so that a study cannot be confirmed under a lower one."""
    rubric = f"{attempt.identity.rubric_version}{AT_LEAST}{threshold:.12g}"
    return replace(attempt, identity=replace(attempt.identity, rubric_version=rubric))


def _files(path: Path, options: ReadOptions, notes: list[Note]) -> list[Path]:
    name = path.absolute().name
    with os_errors(name):
        if not path.is_dir():
            return [path]
        entries = entries_of(path)
    wanted = (options.kind,) if options.kind else RESULT_KINDS
    files = [entry for entry in entries if kind_of_file(entry, options.encoding_of(entry, False)) in wanted]
    others = [e.name for e in entries if e not in files and (e.is_dir() or e.suffix.lower() in _DATA_SUFFIXES)]
    if not files:
        among = f" among {listed(others)}" if others else ""
        raise EvidenceError(
            code="nothing-to-read", where=name, problem=f"the folder holds no results{among}", fix=_EXPECTED
        )
    notes += [
        (_UNREAD_RESULTS if _holds_results(path / other) else _PASSED_OVER).at(name, detail=other) for other in others
    ]
    notes += notes_of_failed([given_file(entry) for entry in entries if entry.name in others and entry.is_file()])
    return files


def _holds_results(path: Path) -> bool:
    """At any depth."""
    files = [file.path for file in files_at(path)] if path.is_dir() else [path]
    return any(map(recognises, files))


def _read(path: Path, options: ReadOptions, found: _Found) -> None:
    data = read_bytes(path, options.max_input_bytes)
    kind = options.kind or kind_of_head(data[:HEAD_BYTES], path.name, options.encoding_of(path, False))
    if kind is None and _is_foreign(data[:HEAD_BYTES]):
        raise EvidenceError(code="wrong-kind", where=path.name, problem="is not a file of results", fix=_EXPECTED)
    # Of a table that is not recognised, its reader can say which column is missing.
    found.add(kind or _TABLE, data, path, options)


def _is_foreign(head: bytes) -> bool:
    if head.startswith(ZIP):
        return True
    keys = first_keys(head) if looks_like_json(head) else set()
    return bool(keys) and len(table.fields_among(keys)) < 2


def _joined(arm: str, parts: Sequence[Part]) -> ArmResults:
    if len(parts) > 1 and (rename := next((part.rename for part in parts if part.rename), None)):
        where = " and ".join(part.file for part in parts[:3])
        problem = f"{counted(len(parts), 'file')} hold an arm named {quoted(arm)}"
        raise EvidenceError(
            code="ambiguous-input",
            where=where,
            problem=problem,
            fix=f"If they hold one run, give just one. If not, {rename}",
        )
    results = ArmResults(source_id=parts[0].source_id, cost_rank=parts[0].cost_rank, attempts=[])
    for part in parts:
        results.attempts += part.attempts
        results.warnings += part.warnings
        results.doubts += part.doubts
        results.estimates += part.estimates
    in_table = results.source_id == table.SOURCE_ID
    if in_table:
        results = with_trials(results)
    if len({attempt.outcome.task_id for attempt in results.attempts}) < len(results.attempts):
        raise EvidenceError(_repeats(arm, results.attempts, in_table))
    results.gaps = _gaps(arm, results.attempts, parts[0].causes)
    return results


def _gaps(arm: str, attempts: Sequence[Attempt], causes: Sequence[Cause]) -> list[Problem]:
    """One problem for each cause that any of the attempts has."""
    found: dict[str, dict[str, str]] = {}
    for attempt in attempts:
        for event in attempt.events:
            if event.event_type == "gap":
                found.setdefault(event.name, {})[event.task_id] = attempt.where
    return [
        Problem(
            code="missing-spend",
            where=next(iter(places.values())),
            problem=f"the cost of {counted(len(places), 'attempt')} of {listed([arm])} is unknown ({cause.name})",
            fix=cause.fix,
            task_ids=tuple(sorted(places)),
        )
        for cause in causes
        if (places := found.get(cause.name))
    ]


def _repeats(arm: str, attempts: Sequence[Attempt], in_table: bool) -> list[Problem]:
    first: dict[str, Attempt] = {}
    problems = []
    for attempt in attempts:
        earlier = first.setdefault(attempt.outcome.task_id, attempt)
        if earlier is attempt:
            continue
        if not in_table:
            fix = "Give each task an ID of its own, and export one run once."
        elif attempt.identity.trial is None:
            fix = "Number reruns in a trial column, call the column of configurations arm, or delete the copy."
        else:
            fix = "Give each rerun its own trial number, name configurations in an arm column, or delete the copy."
        problem = f"{quoted(arm)} has task {quoted(attempt.outcome.task_id)} again, first at {earlier.where}"
        problems.append(Problem(code="repeated-id", where=attempt.where, problem=problem, fix=fix))
        if len(problems) > 1000:
            break
    return problems
