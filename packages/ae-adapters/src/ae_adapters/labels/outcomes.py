"""What a file says of each task: its label, and the numbers to copy."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache
from typing import TypeVar

from ae_adapters.formats import totals
from ae_adapters.formats.cells import CellError, read_flag
from ae_adapters.formats.numbers import Numbers
from ae_adapters.labels.rules import COPIED_FIELDS, Rules, all_hold, doubtful_values
from ae_adapters.labels.table import LabelTable
from ae_adapters.labels.task_ids import tasks_named
from ae_kernel import EvidenceError, Problem
from ae_kernel.phrases import counted, listed, quoted

T = TypeVar("T")
Cells = dict[str, bool | float]
"""The cells to set in one task's row, by field."""


class Imported:
    """Raises `EvidenceError` if no row names a task, a cell cannot be read, or two rows disagree on a task."""

    def __init__(self, table: LabelTable, rules: Rules, task_ids: Collection[str]) -> None:
        self._table, self._rules = table, rules
        self._problems: list[Problem] = []
        ids = table.columns[rules.id_column]
        self._tasks = tasks_named(ids, task_ids)
        strangers = (text.strip() for text, task in zip(ids, self._tasks, strict=True) if task is None)
        self.unmatched = [text for text in strangers if not totals.is_label(text)]
        """The ID of each row that names no task."""
        if not any(self._tasks):
            raise self._no_match(task_ids)

        # Only rows that will be used are read, so that an odd cell elsewhere in the export is no obstacle.
        self._skip_answers = [condition.over(table) for condition in rules.skip_if]
        matched = [row for row, task in enumerate(self._tasks) if task is not None]
        self._ruled_out = {row for answers in self._skip_answers for row in matched if answers[row]} | table.not_run
        labels = self._labels([row for row in matched if row not in self._ruled_out])
        self._blank = [row for row, label in labels.items() if label is None]
        self._cells: dict[int, Cells] = {
            row: {rules.target: label} for row, label in labels.items() if label is not None
        }
        self._add_numbers()

        self.outcomes: dict[str, Cells] = {}
        self._repeated: dict[str, None] = {}
        self._join_rows()
        if self._problems:
            raise EvidenceError(self._problems)
        self.skipped = [task for task in self._tasks_of(matched) if task not in self.outcomes]
        """The tasks that the file names and gives no label."""

    def warnings(self) -> Iterator[str]:
        """What may have been read in another way than the user means."""
        table, rules = self._table, self._rules
        yield from table.warnings
        yield from doubtful_values(table, rules)
        yield from self._blank_warnings()
        if self._repeated and rules.copied:
            yield (
                f"The file has several rows for {_some_tasks(self._repeated)}. Their numbers count once. "
                "If each row is a part, add them up in one row."
            )
        if table.unread_losses and rules.target == "acceptable":
            yield (
                f"{table.origin.name} has numbers other than 0 under {listed(table.unread_losses)}, which are not copied. "
                "If the agent caused them, pass --column FIELD=COLUMN, with incident_loss_usd, remediation_cost_usd "
                "or human_minutes."
            )

    def _labels(self, rows: Sequence[int]) -> dict[int, bool | None]:
        if not self._rules.acceptable_if:
            advice = "Or say which values are acceptable, with --acceptable-if COLUMN=A,B."
            return self._read(self._rules.target, rows, read_flag, advice)
        answers = list(zip(*(condition.over(self._table) for condition in self._rules.acceptable_if), strict=True))
        return {row: all_hold(answers[row]) for row in rows}

    def _add_numbers(self) -> None:
        columns = [self._table.columns[column] for column in self._rules.copied.values()]
        numbers = Numbers(self._table.delimiter, lambda: (cell for cells in columns for cell in cells))
        for name, column in self._rules.copied.items():
            field, factor = COPIED_FIELDS[name]
            for row, amount in self._read(column, list(self._cells), numbers.amount).items():
                if amount is not None:
                    self._cells[row][field] = round(amount * factor, 6)

    def _read(self, column: str, rows: Sequence[int], read: Callable[[str], T], advice: str = "") -> dict[int, T]:
        cells, read_once = self._table.columns[column], cache(read)
        values = {}
        for row in rows:
            try:
                values[row] = read_once(cells[row])
            except CellError as error:
                where = f"{self._table.origin.at(row)}, column {column}"
                fix = f"{error.fix} {advice}".strip()
                self._problems.append(Problem(code="bad-value", where=where, problem=error.problem, fix=fix))
        return values

    def _join_rows(self) -> None:
        """A row that is skipped disagrees with one that gives a label, as when a solved ticket was opened again."""
        first_rows: dict[str, int] = {}
        for row, task in enumerate(self._tasks):
            if task is None or not (row in self._cells or row in self._ruled_out):
                continue
            first = first_rows.setdefault(task, row)
            if self._cells.get(row) != self._cells.get(first):
                self._problems.append(self._disagreement(task, first, row))
            elif row in self._cells:
                self.outcomes[task] = self._cells[row]
                if row != first:
                    self._repeated[task] = None

    def _disagreement(self, task: str, first: int, row: int) -> Problem:
        origin = self._table.origin
        return Problem(
            code="rows-disagree",
            where=origin.at(row),
            problem=f"gives task {quoted(task)} {self._says(row)}, but {origin.at(first)} gives it {self._says(first)}",
            fix="Keep one row for each task, with its final outcome and its total numbers.",
            task_ids=(task,),
        )

    def _says(self, row: int) -> str:
        cells = self._cells.get(row, {})
        return " and ".join(f"{field} {quoted(value)}" for field, value in cells.items()) or "no label yet"

    def _no_match(self, task_ids: Collection[str]) -> EvidenceError:
        name = self._table.origin.name
        if not self.unmatched:
            return EvidenceError(code="empty-input", where=name, problem="has no row", fix="Export it again.")
        return EvidenceError(
            code="no-matching-task",
            where=f"{name}, column {self._rules.id_column}",
            problem=f"no ID names a task. The file has {listed(self.unmatched, 3)}, and the evidence has {listed(task_ids, 3)}",
            fix="Name the column of task IDs with --id. If the traces hold this file's IDs in an attribute, run init "
            "with --task-unit attribute:KEY.",
        )

    def _blank_warnings(self) -> Iterator[str]:
        rules = self._rules
        undecided = [task for task in self._tasks_of(self._blank) if task not in self.outcomes]
        if undecided and rules.acceptable_if:
            yield (
                f"A tested cell is blank for {_some_tasks(undecided)}, so they get no label. If a blank is acceptable, "
                "end the values with a comma, as in --acceptable-if Reopens=0,"
            )
        for condition, answers in zip(rules.skip_if, self._skip_answers, strict=True):
            unsure = self._tasks_of([row for row in self._cells if answers[row] is None])
            if unsure:
                yield f"The column {quoted(condition.column)} is blank for {_some_tasks(unsure)}, so --skip-if does not skip them."
        for name, column in rules.copied.items():
            field, _ = COPIED_FIELDS[name]
            lacking = [task for task, cells in self.outcomes.items() if field not in cells]
            if lacking:
                yield f"The column {quoted(column)} is blank for {_some_tasks(lacking)}, so their {field} stays as it was."

    def _tasks_of(self, rows: Sequence[int]) -> list[str]:
        return list(dict.fromkeys(filter(None, (self._tasks[row] for row in rows))))


def _some_tasks(tasks: Collection[str]) -> str:
    return f"{counted(len(tasks), 'task')} ({listed(tasks)})"
