"""What a file says of each task: how it ended, and the numbers and attributes to copy."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import TypeVar

from ae_adapters.io.formats import totals
from ae_adapters.io.formats.cells import CellError, read_flag
from ae_adapters.io.formats.numbers import Numbers, duration_minutes
from ae_adapters.reading.task_ids import tasks_named
from ae_adapters.store.bundles.csv_source import DISPOSITION
from ae_adapters.store.labels.rules import COPIED_FIELDS, Condition, Rules, all_hold, comparable, filled, values_seen
from ae_adapters.store.labels.table import LabelTable
from ae_kernel import EvidenceError, Problem
from ae_kernel.evidence.validation import normal_id
from ae_kernel.phrases import counted, listed, quoted

T = TypeVar("T")
Cells = dict[str, bool | float | str | None]
"""The cells to set in one task's row, by field. A field that the file says nothing of is left out."""

PENDING: Cells = {"acceptable": None, DISPOSITION: "pending"}
_HANDED_OVER: Cells = {"acceptable": False, DISPOSITION: "handed_over"}


class Imported:
    """The rows of a table, read by the rules. `held` is what the folder holds of each task.

    Raises `EvidenceError` if no row names a task, a cell cannot be read, or two rows disagree on a task.
    """

    def __init__(self, table: LabelTable, rules: Rules, held: Mapping[str, Cells]) -> None:
        self.table, self.rules = table, rules
        self._problems: list[Problem] = []
        ids = table.columns[rules.id_column]
        named = tasks_named(ids, held)
        self.tasks = {row: task for row, task in enumerate(named) if task is not None}
        """The task of each row that names one. Only these are read, so that an odd cell elsewhere is no obstacle."""
        strangers = (text.strip() for row, text in enumerate(ids) if row not in self.tasks)
        self.unmatched = [text for text in strangers if not totals.is_label(text)]
        """The ID of each row that names no task."""
        if not self.tasks:
            raise self._no_match(held)

        self._skips, self._handovers = self._marked(rules.skip_if), self._marked(rules.handed_over_if)
        self._cells = self._endings(held)
        self._add_numbers()

        self.outcomes: dict[str, Cells] = {}
        self.repeated: dict[str, None] = {}
        """The tasks that have several rows, which agree."""
        self._join_rows()
        self.attributes = {column: self._attribute(column) for column in rules.attributes}
        if self._problems:
            raise EvidenceError(self._problems)
        self.labels = {task: bool(cells[rules.target]) for task, cells in self.outcomes.items() if self._labels(cells)}
        """The label or the verdict of each task that gets one."""
        self.skipped = [task for task in dict.fromkeys(self.tasks.values()) if task not in self.labels]

    def warnings(self) -> Iterator[str]:
        """What can make no task acceptable, and may still be a surprise."""
        yield from self.table.warnings
        for condition in self.rules.acceptable_if:
            seen = values_seen(self.table, condition.column)
            present = set(map(comparable, seen))
            absent = [value for value in condition.values if comparable(value) not in present]
            if absent and condition.operator == "=":
                yield f"--acceptable-if: the column {quoted(condition.column)} never holds {listed(absent)}. It holds {listed(seen, 20)}."
        yield from self._blank_warnings()

    def _labels(self, cells: Cells) -> bool:
        return cells.get(self.rules.target) is not None

    def _marked(self, conditions: Sequence[Condition]) -> dict[int, bool | None]:
        """The rows for which a condition holds, and with `None` those for which a blank cell leaves that open."""
        marked: dict[int, bool | None] = {}
        for condition in conditions:
            answers = condition.marks(self.table)
            marked |= {row: answers[row] for row in self.tasks if answers[row] is not False and not marked.get(row)}
        return marked

    def _endings(self, held: Mapping[str, Cells]) -> dict[int, Cells]:
        """How each row's task ended. A ticket that is open is pending, even if a person has taken it over."""
        is_label = self.rules.target == "acceptable"
        endings: dict[int, Cells] = {}
        for row, task in self.tasks.items():
            if row in self.table.not_run:  # it says nothing against the result of another run of the tests
                endings[row] = dict(PENDING) if is_label and held[task].get("acceptable") is None else {}
            elif self._skips.get(row):
                endings[row] = dict(PENDING) if is_label else {}
            elif self._handovers.get(row):
                endings[row] = dict(_HANDED_OVER) if is_label else {self.rules.target: False}
        not_handed_over: Cells = {DISPOSITION: None} if is_label and self.rules.handed_over_if else {}
        for row, label in self._tested([row for row in self.tasks if row not in endings]).items():
            is_unknown = label is None or (label and (row in self._skips or row in self._handovers))
            endings[row] = {} if is_unknown else {self.rules.target: label, **not_handed_over}
        return {row: endings.get(row, {}) for row in self.tasks}

    def _tested(self, rows: Sequence[int]) -> dict[int, bool | None]:
        if not self.rules.acceptable_if:
            advice = "Or say which values are acceptable, with --acceptable-if COLUMN=A,B."
            return self._read(self.rules.target, rows, read_flag, advice)
        answers = list(zip(*(condition.over(self.table) for condition in self.rules.acceptable_if), strict=True))
        return {row: all_hold(answers[row]) for row in rows}

    def _add_numbers(self) -> None:
        columns = [self.table.columns[column] for column in self.rules.copied.values()]
        numbers = Numbers(self.table.delimiter, lambda: (cell for cells in columns for cell in cells))
        for name, column in self.rules.copied.items():
            field, _ = COPIED_FIELDS[name]
            for row, amount in self._read(column, list(self.tasks), partial(amount_as, name, numbers)).items():
                if amount is not None:
                    self._cells[row][field] = amount

    def _read(self, column: str, rows: Sequence[int], read: Callable[[str], T], advice: str = "") -> dict[int, T]:
        cells, read_once = self.table.columns[column], cache(read)
        values = {}
        for row in rows:
            try:
                values[row] = read_once(cells[row])
            except CellError as error:
                where = f"{self.table.origin.at(row)}, column {column}"
                fix = f"{error.fix} {advice}".strip()
                self._problems.append(Problem(code="bad-value", where=where, problem=error.problem, fix=fix))
        return values

    def _join_rows(self) -> None:
        """A row that is skipped disagrees with one that gives a label, as when a solved ticket was opened again."""
        first_rows: dict[str, int] = {}
        for row, task in self.tasks.items():
            if not self._cells[row] and not self._skips.get(row):
                continue
            first = first_rows.setdefault(task, row)
            if self._cells[row] != self._cells[first]:
                self._disagree(first, row, _says(self._cells[first]), _says(self._cells[row]))
            elif row != first:
                self.repeated[task] = None
            self.outcomes[task] = self._cells[first]

    def _attribute(self, column: str) -> dict[str, str]:
        cells = self.table.columns[column]
        known = set(filled(cells))
        first_rows: dict[str, int] = {}
        for row, task in self.tasks.items():
            first = first_rows.setdefault(task, row) if cells[row].strip() in known else row
            if normal_id(cells[row]) != normal_id(cells[first]):
                self._disagree(first, row, f"{column} {quoted(cells[first])}", f"{column} {quoted(cells[row])}")
        return {task: normal_id(cells[row]) for task, row in first_rows.items()}

    def _disagree(self, first: int, row: int, first_says: str, row_says: str) -> None:
        origin, task = self.table.origin, self.tasks[row]
        problem = f"gives task {quoted(task)} {row_says}, but {origin.at(first)} gives it {first_says}"
        fix = "Keep one row for each task, with its final outcome and its total numbers."
        self._problems.append(
            Problem(code="rows-disagree", where=origin.at(row), problem=problem, fix=fix, task_ids=(task,))
        )

    def _no_match(self, task_ids: Collection[str]) -> EvidenceError:
        name = self.table.origin.name
        if not self.unmatched:
            return EvidenceError(code="empty-input", where=name, problem="has no row", fix="Export it again.")
        return EvidenceError(
            code="no-matching-task",
            where=f"{name}, column {self.rules.id_column}",
            problem=f"no ID names a task. The file has {listed(self.unmatched, 3)}, and the evidence has {listed(task_ids, 3)}",
            fix="Name the column of task IDs with --id. If the traces hold this file's IDs in an attribute, run init "
            "with --task-unit attribute:KEY and a new --out.",
        )

    def _blank_warnings(self) -> Iterator[str]:
        skipped = set(self.skipped)
        ruled_out = {task for row, task in self.tasks.items() if self._skips.get(row) or row in self.table.not_run}
        undecided = [task for task in self.skipped if task not in ruled_out]
        if undecided and self.rules.acceptable_if:
            yield (
                f"A tested cell is blank for {some_tasks(undecided)}, so they get no label. If a blank is acceptable, "
                "end the values with a comma, as in --acceptable-if Reopens=0,"
            )
        for flag, marked in (("--skip-if", self._skips), ("--handed-over-if", self._handovers)):
            unsure = {self.tasks[row]: None for row in marked if self.tasks[row] in skipped and not marked[row]}
            if unsure:
                yield (
                    f"The cell that {flag} tests is blank for {some_tasks(unsure)}, so they get no label. "
                    f"If a blank means no, write {flag} 'COLUMN~A,B'."
                )
        for name, column in self.rules.copied.items():
            field, _ = COPIED_FIELDS[name]
            lacking = [task for task in self.labels if field not in self.outcomes[task]]
            if lacking:
                yield f"The column {quoted(column)} is blank for {some_tasks(lacking)}, so their {field} stays as it was."


def amount_as(name: str, numbers: Numbers, cell: str) -> float | None:
    """The cell as one of `COPIED_FIELDS`, in the outcome's unit. A duration states its own. Raises `CellError`."""
    field, factor = COPIED_FIELDS[name]
    if field == "human_minutes" and (minutes := duration_minutes(cell)) is not None:
        return round(minutes, 6)
    amount = numbers.amount(cell)
    return None if amount is None else round(amount * factor, 6)


def suspect(where: str, problem: str, fix: str) -> Problem:
    """A refusal that the user can overrule."""
    return Problem(
        code="suspect-rule", where=where, problem=problem, fix=f"{fix} If it is right as it is, pass --as-written."
    )


def some_tasks(tasks: Collection[str]) -> str:
    """Such as `2 tasks ('a', 'b')`."""
    return f"{counted(len(tasks), 'task')} ({listed(tasks)})"


def _says(cells: Cells) -> str:
    said = [f"{field} {quoted(value)}" for field, value in cells.items() if value is not None]
    return " and ".join(said) or "no label yet"
