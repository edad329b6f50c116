"""A labelling pass over an `outcomes.csv`. Every change is on disk before it counts."""

from collections.abc import Mapping
from itertools import chain

from ae_adapters.workspace.outcome_sheet import OutcomeSheet, Value
from ae_kernel import EvidenceError
from ae_kernel.evidence.records import OUTCOME_NUMBERS


class Labelling:
    """The sheet, the changes to undo, and the prompts to show. The prompts are never written."""

    def __init__(self, sheet: OutcomeSheet, prompts: Mapping[str, str], prompt_note: str) -> None:
        self.sheet, self.prompts, self.prompt_note = sheet, prompts, prompt_note
        self.task_ids = list(sheet.values)
        self.unlabelled = sum(row.get("acceptable") is None for row in sheet.values.values())
        self.carrying = False
        self._carried: dict[str, Value] = {}
        self._done: list[tuple[str, dict[str, Value], dict[str, Value]]] = []

    def value(self, task_id: str, field: str) -> Value:
        """A task's label, or one of its numbers."""
        value: Value = self.sheet.values[task_id].get(field)
        return value

    def next_unlabelled(self, start: int) -> int | None:
        """The position of the first unlabelled task from `start` on, going round."""
        positions = chain(range(start, len(self.task_ids)), range(start)) if self.unlabelled else ()
        return next((n for n in positions if self.value(self.task_ids[n], "acceptable") is None), None)

    def carried(self, task_id: str) -> dict[str, Value]:
        """The numbers that a label would fill this task's blanks with."""
        return {field: v for field, v in self._carried.items() if self.carrying and self.value(task_id, field) is None}

    def label(self, task_id: str, acceptable: bool) -> None:
        """Set the label, and the carried numbers. Raises `EvidenceError` if it cannot be saved."""
        self.change(task_id, {"acceptable": acceptable} | self.carried(task_id))

    def change(self, task_id: str, values: Mapping[str, Value]) -> None:
        """Set these fields. Raises `EvidenceError`, and changes nothing, if they cannot be saved."""
        self._done.append((task_id, self._write(task_id, values), self._carried))
        if numbers := {field: v for field in OUTCOME_NUMBERS if (v := self.value(task_id, field)) is not None}:
            self._carried = dict(numbers)

    def undo(self) -> str | None:
        """Take back the last change, and return its task. Raises `EvidenceError` if that cannot be saved."""
        if not self._done:
            return None
        self._write(*self._done[-1][:2])
        task_id, _, self._carried = self._done.pop()
        return task_id

    def _write(self, task_id: str, values: Mapping[str, Value]) -> dict[str, Value]:
        before = {field: self.value(task_id, field) for field in values}
        self.sheet.set(task_id, values)
        try:
            self.sheet.save()
        except EvidenceError:
            self.sheet.set(task_id, before)
            raise
        if "acceptable" in values:
            self.unlabelled += (values["acceptable"] is None) - (before["acceptable"] is None)
        return before
