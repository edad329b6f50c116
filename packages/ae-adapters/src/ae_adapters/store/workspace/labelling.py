"""A labelling pass over an `outcomes.csv`. Every change is on disk before it counts."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from typing import NamedTuple

from ae_adapters.store.bundles.csv_source import DISPOSITION, GUESSED_MINUTES, STALE_LABEL
from ae_adapters.store.workspace.outcome_sheet import OutcomeSheet, Value
from ae_kernel import EvidenceError, Outcome
from ae_kernel.answers import Guess
from ae_kernel.evidence.records import OUTCOME_NUMBERS


class Edits(NamedTuple):
    """What a pass has saved so far. It is a copy, which another thread may read."""

    outcomes: dict[str, Outcome]
    stale: tuple[str, ...]


class _Before(NamedTuple):
    """All that it takes to undo one change."""

    task_id: str
    values: dict[str, Value]
    had_row: bool
    was_stale: bool
    lacked_label: bool
    carried: dict[str, Value]


class Labelling:
    """The sheet, the order in which its tasks come up, and the changes to undo. Each save takes the `lock`."""

    def __init__(self, sheet: OutcomeSheet, lock: Callable[[], AbstractContextManager[None]] = nullcontext) -> None:
        self.sheet, self._lock = sheet, lock
        self.stale = set(sheet.stale)
        self.carrying = False
        self._carried: dict[str, Value] = {}
        self._done: list[_Before] = []
        self._edited: dict[str, Outcome] = {}
        self.follow(None)
        sheet.content()  # so that the first save is as quick as the others

    def follow(self, sample_order: Sequence[str] | None) -> None:
        """Take the tasks in this order, whether they have a row or not. Without one, take them as the file has them."""
        self.is_sample = sample_order is not None
        self.task_ids = list(self.sheet.values) if sample_order is None else sample_order
        self.positions = {task_id: position for position, task_id in enumerate(self.task_ids)}
        self.unlabelled = sum(map(self.sheet.lacks_label, self.task_ids))
        self.pending = {task_id for task_id in self.task_ids if self.value(task_id, DISPOSITION) == "pending"}

    def value(self, task_id: str, field: str) -> Value:
        """A task's label, or one of its numbers."""
        value: Value = self.sheet.values.get(task_id, {}).get(field)
        return value

    def outcome(self, task_id: str) -> Outcome:
        """The task's row as a record."""
        row = self.sheet.values.get(task_id, {})
        return Outcome(task_id, *map(row.get, Outcome.__struct_fields__[1:]))

    def judge_verdict(self, task_id: str) -> bool | None:
        """The judge's verdict. It is withheld while the task is due, since it would sway the label."""
        return None if self.is_due(task_id) else self.outcome(task_id).judge_acceptable

    def is_due(self, task_id: str) -> bool:
        """Whether the task lacks a label, or has a stale one."""
        return task_id in self.stale or self.sheet.lacks_label(task_id)

    def next_due(self, after: str | None = None) -> int | None:
        """The position of the task to label once `after` is done with.

        In a sample, stale labels come first, since they withhold a green wherever they stand. Then comes the first task
        without a label, since no later label counts. Any other pass goes on from `after`, and round.
        """
        others = [self.positions[task_id] for task_id in self.stale - {after} if task_id in self.positions]
        if self.is_sample and others:
            return min(others)
        start = 0 if self.is_sample or after is None else self.positions[after] + 1
        positions = chain(range(start, len(self.task_ids)), range(start)) if self.unlabelled or others else ()
        return next((n for n in positions if self.task_ids[n] != after and self.is_due(self.task_ids[n])), None)

    def edits(self) -> Edits:
        """The outcome of every task that was changed, and the labels that are still stale."""
        return Edits(dict(self._edited), tuple(task_id for task_id in self.sheet.stale if task_id in self.stale))

    def carried(self, task_id: str) -> dict[str, Value]:
        """The numbers that a label would fill this task's blanks with."""
        return {field: v for field, v in self._carried.items() if self.carrying and self.value(task_id, field) is None}

    def label(self, task_id: str, acceptable: bool | None) -> None:
        """Set the label, and the carried numbers. Raises `EvidenceError` if it cannot be saved.

        With `None` nobody can tell. The task is then pending, and so keeps its place in a sample.
        """
        ending: dict[str, Value] = {DISPOSITION: "pending"} if acceptable is None else {}
        self.change(task_id, {"acceptable": acceptable} | ending | self.carried(task_id))

    def guess(self, task_id: str, guess: Guess) -> None:
        """Set the task's value from its time by hand. Raises `EvidenceError` if it cannot be saved."""
        self.change(task_id, {"business_value_usd": guess.value_usd, GUESSED_MINUTES: guess.minutes})

    def change(self, task_id: str, values: Mapping[str, Value]) -> None:
        """Set these fields. Raises `EvidenceError`, and changes nothing, if they cannot be saved."""
        before = self._state(task_id, values)
        self.sheet.set(task_id, values)
        self._save(before)
        self._done.append(before)
        if "acceptable" in values:
            self.stale.discard(task_id)
        if numbers := {field: v for field in OUTCOME_NUMBERS if (v := self.value(task_id, field)) is not None}:
            self._carried = dict(numbers)

    def undo(self) -> str | None:
        """Take back the last change, and return its task. Raises `EvidenceError` if that cannot be saved."""
        if not self._done:
            return None
        before = self._done[-1]
        now = self._state(before.task_id, before.values)
        self._restore(before)
        self._save(now)
        self._done.pop()
        self._carried = before.carried
        if before.was_stale:
            self.stale.add(before.task_id)
        return before.task_id

    def _state(self, task_id: str, changing: Mapping[str, Value]) -> _Before:
        values = {field: self.value(task_id, field) for field in changing if field != STALE_LABEL}
        was_stale = task_id in self.stale
        if "acceptable" in values:
            values[DISPOSITION] = self.value(task_id, DISPOSITION)
        if "business_value_usd" in values:
            values[GUESSED_MINUTES] = self.value(task_id, GUESSED_MINUTES)
        if was_stale and "acceptable" in values:
            values[STALE_LABEL] = values["acceptable"]
        had_row = task_id in self.sheet.values
        return _Before(task_id, values, had_row, was_stale, self.sheet.lacks_label(task_id), self._carried)

    def _restore(self, before: _Before) -> None:
        if before.had_row:
            self.sheet.set(before.task_id, before.values)
        else:
            self.sheet.remove(frozenset({before.task_id}))

    def _save(self, before: _Before) -> None:
        try:
            with self._lock():
                self.sheet.save()
        except EvidenceError:
            self._restore(before)
            raise
        self._edited[before.task_id] = self.outcome(before.task_id)
        self.unlabelled += self.sheet.lacks_label(before.task_id) - before.lacked_label
        self.pending.discard(before.task_id)
        if self.value(before.task_id, DISPOSITION) == "pending":
            self.pending.add(before.task_id)
