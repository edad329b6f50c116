"""The one way by which `label` and `init --evaluation` put outcomes into a folder, without losing what it holds."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ae_adapters.io.formats.cells import bare
from ae_adapters.io.options import ReadOptions
from ae_adapters.reading.attribute_names import ANY_KEY, OFFERED, spelt_as
from ae_adapters.reading.task_ids import tasks_named
from ae_adapters.store.bundles.csv_source import DISPOSITION
from ae_adapters.store.bundles.import_record import RECORD_NAME, Entry, ImportRecord, Unsettled, read_record
from ae_adapters.store.labels.outcomes import PENDING, Cells, some_tasks, suspect
from ae_adapters.store.workspace.outcome_sheet import OutcomeSheet
from ae_kernel import EvidenceError, Problem
from ae_kernel.phrases import printable, quoted

_ENDING = ("acceptable", DISPOSITION)
_LEAST_COPIED_VERDICTS = 20


class Import(Struct, frozen=True, kw_only=True):
    """What one file says of a folder's tasks, and by which rule."""

    file: str
    sha256: str
    rule: str
    outcomes: Mapping[str, Cells]
    attributes: Mapping[str, Mapping[str, str]] = {}
    conditions_met: tuple[str, ...] = ()


class Conflict(Struct, frozen=True):
    """A value of the folder that an import contradicts."""

    task_id: str
    field: str
    held: object
    given: object

    def problem(self, file: str) -> Problem:
        """The refusal of an import that may not replace it."""
        said = "is open again" if self.field == "acceptable" and self.given is None else f"says {quoted(self.given)}"
        return Problem(
            code="label-conflict",
            where=f"{file}, task {quoted(self.task_id)}",
            problem=f"{self.field} is {quoted(self.held)}, and in the import it {said}, so nothing was written",
            fix="Pass --overwrite to take the import's values, or remove that task from the import.",
            task_ids=(self.task_id,),
        )


class Importer:
    """A folder's outcomes, with the record of its imports. Raises `EvidenceError` if the record cannot be read."""

    def __init__(self, sheet: OutcomeSheet, options: ReadOptions) -> None:
        self.sheet, self._options = sheet, options
        self.record = self._saved = read_record(sheet.path.parent, options)
        self.warnings: list[str] = []

    def take(self, given: Import, *, overwrite: bool, as_written: bool) -> list[Conflict]:
        """Set the cells, record the import, and return the conflicts. Without `overwrite`, their tasks stay as they are.

        Raises `EvidenceError` if the labels are a judge's verdicts, unless they are to be taken `as_written`.
        """
        if not as_written:
            self._refuse_verdicts_as_labels(given)
        self.record = self._of_present_tasks()
        earlier = [entry for entry in self.record.imports if entry.sha256 == given.sha256 and not entry.only_verdicts]
        outcomes = dict(given.outcomes)
        stale = [task for task, cells in outcomes.items() if "acceptable" in cells and self.sheet.is_stale(task)]
        if stale and earlier and not as_written:
            outcomes = {task: cells for task, cells in outcomes.items() if not self.sheet.is_stale(task)}
            self.warnings.append(
                f"The label of {some_tasks(stale)} stays stale, since this very file was imported before their calls "
                "changed. If it is right for the new calls too, pass --as-written."
            )
        elif stale:
            self.warnings.append(
                f"The label of {some_tasks(stale)} is no longer stale. Make sure that this file is newer than their last calls."
            )

        # Any import may close a pending task, except an old one that a later import has overtaken.
        pending = {task for task, row in self.sheet.values.items() if row.get(DISPOSITION) == PENDING[DISPOSITION]}
        if earlier:
            pending -= {task for entry in self.record.imports if entry not in earlier for task in entry.task_ids}
        conflicts = [found for task, cells in outcomes.items() for found in self._conflicts(task, cells, pending)]
        conflicts += self._fill_attributes(given, self.sheet.values if overwrite else pending, pending)
        kept = set() if overwrite else {conflict.task_id for conflict in conflicts}
        taken = {task: cells for task, cells in outcomes.items() if task not in kept}
        for task, cells in taken.items():
            self._set(task, cells)
        self._add_entry(given, [task for task, cells in taken.items() if "acceptable" in cells])
        return conflicts

    def note(self, unsettled: Iterable[Unsettled]) -> None:
        """Keep these doubts in the folder, and warn of them."""
        for found in unsettled:
            self._settle(found.code, found.task_ids, [found.name])
            found = replace(found, file=printable(found.file))
            self.record = replace(self.record, unsettled=(*self.record.unsettled, found))
            self.warnings.append(f"{found.doubt()} Until then, the decision cannot be SCALE.")

    def reconsider(self, columns: Collection[str], task_ids: Collection[str]) -> None:
        """Drop the doubts about losses in these columns, since a new import has read them for these tasks."""
        self._settle("ignored-losses", task_ids, columns)

    def changes(self) -> list[tuple[Path, bytes]]:
        """The files to write, in order. Raises `EvidenceError` if someone else changed one meanwhile.

        New doubts are stored before the labels, and settled ones go after them, so that a kill can lose none.
        """
        path = self.sheet.path.with_name(RECORD_NAME)
        sheet = list(self.sheet.changes().items())
        if read_record(path.parent, self._options) != self._saved:
            problem = "was changed by someone else meanwhile, and is not overwritten"
            raise EvidenceError(code="not-overwritten", where=path.name, problem=problem, fix="Run the command again.")
        record = self._of_present_tasks()
        if record == self._saved:
            return sheet
        interim = replace(record, unsettled=tuple(dict.fromkeys((*self._saved.unsettled, *record.unsettled))))
        return [(path, interim.content()), *sheet, *([(path, record.content())] if interim != record else [])]

    def _refuse_verdicts_as_labels(self, given: Import) -> None:
        """People hardly ever label just the tasks that the judge saw, and agree with it on every one."""
        verdicts, labels = _known(self.sheet.values, "judge_acceptable"), _known(given.outcomes, "acceptable")
        is_new = labels != _known(self.sheet.values, "acceptable")
        if len(verdicts) >= _LEAST_COPIED_VERDICTS and labels == verdicts and is_new:
            problem = f"its {len(labels):,} labels are the very verdicts that the folder holds from a judge"
            raise EvidenceError([suspect(given.file, problem, "Give labels that people or tests gave.")])

    def _conflicts(self, task: str, cells: Cells, pending: Collection[str]) -> Iterator[Conflict]:
        held = self.sheet.values[task]
        if task in pending:
            return
        if cells.get("acceptable") is not None and held.get(DISPOSITION) == PENDING[DISPOSITION]:
            yield Conflict(task, "acceptable", held[DISPOSITION], cells["acceptable"])
        for field, value in cells.items():
            is_due = field in _ENDING and self.sheet.is_stale(task)
            if held.get(field) not in (None, value) and not is_due:
                yield Conflict(task, field, held[field], value)

    def _fill_attributes(self, given: Import, replacing: Collection[str], pending: Collection[str]) -> list[Conflict]:
        conflicts = []
        for name, values in given.attributes.items():
            # Under its bare name, a reader would take the column for one that it ignores.
            header = name if name in OFFERED or name.startswith(ANY_KEY) else ANY_KEY + name
            differing = self.sheet.fill_attribute(spelt_as(name, self.sheet.own_headers) or header, values, replacing)
            conflicts += [
                Conflict(task, name, held, values[task]) for task, held in differing.items() if task not in pending
            ]
        return conflicts

    def _set(self, task: str, cells: Cells) -> None:
        held = self.sheet.values[task]
        changed = {field: value for field, value in cells.items() if held.get(field) != value}
        if "acceptable" in cells and (DISPOSITION in changed or self.sheet.is_stale(task)):
            changed["acceptable"] = cells["acceptable"]  # setting it again confirms it
        if changed:
            self.sheet.set(task, changed)

    def _add_entry(self, given: Import, task_ids: list[str]) -> None:
        new = Entry(
            file=printable(given.file),
            sha256=given.sha256,
            rule=printable(given.rule),
            labels=0,
            only_verdicts=not any("acceptable" in cells for cells in given.outcomes.values()),
            conditions_met=tuple(map(printable, given.conditions_met)),
        )
        entries = {(entry.sha256, entry.rule): entry for entry in self.record.imports}
        entries.setdefault((new.sha256, new.rule), new)
        taken = set(task_ids)
        for key, entry in entries.items():
            own = taken.union(entry.task_ids) if key == (new.sha256, new.rule) else set(entry.task_ids) - taken
            entries[key] = replace(entry, task_ids=tuple(sorted(own)))
        self.record = replace(self.record, imports=tuple(entries.values()))
        self._settle("label-conflict", taken, None)

    def _settle(self, code: str, task_ids: Collection[str], names: Collection[str] | None) -> None:
        settled, spellings = set(task_ids), set(map(bare, names or ()))

        def rest(found: Unsettled) -> Unsettled:
            if found.code != code or (names is not None and bare(found.name) not in spellings):
                return found
            return replace(found, task_ids=tuple(task for task in found.task_ids if task not in settled))

        self.record = replace(self.record, unsettled=tuple(map(rest, self.record.unsettled)))

    def _of_present_tasks(self) -> ImportRecord:
        """The record without the tasks whose rows were deleted. A spreadsheet may have respelt the others' IDs."""
        rows = self.sheet.values
        entries, unsettled = [], []
        for entry in self.record.imports:
            present = tuple(filter(None, tasks_named(entry.task_ids, rows)))
            labels = sum(rows[task].get("acceptable") is not None for task in present)
            entries.append(replace(entry, task_ids=present, labels=labels))
        for found in sorted(self.record.unsettled, key=lambda found: (found.code, found.file, found.name)):
            if present := tuple(filter(None, tasks_named(found.task_ids, rows))):
                unsettled.append(replace(found, task_ids=present))
        return replace(self.record, imports=tuple(entries), unsettled=tuple(unsettled))


def _known(rows: Mapping[str, Cells], field: str) -> dict[str, object]:
    return {task: row[field] for task, row in rows.items() if row.get(field) is not None}
