"""What tasks and runs said and did, looked up in the exports that `--source` names."""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from threading import Lock

from msgspec.structs import replace

from ae_adapters.families.attempts.parts import stem_of
from ae_adapters.io.options import ReadOptions
from ae_adapters.reading.content import Contents, TaskContent
from ae_adapters.reading.driver import holds_export, read_content
from ae_adapters.store.exports import read_export
from ae_kernel import EvidenceError
from ae_kernel.costing.costs import TaskCost
from ae_kernel.phrases import listed, quoted

_OTHER_UNITS = ("request", "session")
_KEPT = 8
_ABSENT = (
    "The export given as --source has no task with this ID. Give the export that init read. If init had "
    "--task-unit attribute:KEY, pass that too."
)
_OTHER_RUN = (
    "The export given as --source does not have this run's calls as one task. Give the export that init read for this "
    "arm. If init had --task-unit, pass that too."
)

Source = tuple[str | None, Path]
"""An export, and the arm that the user gave it for."""


def source_of(given: Path) -> Source:
    """From `PATH` or `ARM=PATH`. A file that exists is itself, whatever its name."""
    arm, equals, rest = str(given).partition("=")
    is_for_an_arm = equals and not os.path.exists(given)  # noqa: PTH110 (the method raises for a name that is too long)
    return (arm, Path(rest).expanduser()) if is_for_an_arm else (None, given)


def exports_by_arm(sources: Sequence[Source], arms: Sequence[str]) -> dict[str, list[Path]]:
    """An export without an arm belongs to the one that it is named for. Raises `EvidenceError` if there is none."""
    exports = defaultdict(list)
    for given_arm, path in sources:
        arm = given_arm or (path.resolve().name if path.is_dir() else stem_of(path))
        if arm not in arms:
            fix = f"Write --source ARM=EXPORT, where ARM is one of {listed(arms)}."
            raise EvidenceError(code="bad-option", where="--source", problem=f"{quoted(arm)} is not an arm", fix=fix)
        exports[arm].append(path)
    return exports


class TaskContents:
    """Reads an index of the export. Raises `EvidenceError` if it is none, or cannot be read."""

    def __init__(self, sources: Sequence[Path], options: ReadOptions, task_ids: Collection[str]) -> None:
        self._contents = _best_fit(sources, options, set(task_ids))
        self._recent = lru_cache(_KEPT)(self._read)
        self._lock = Lock()

    def of(self, task_id: str) -> TaskContent:
        """The task's content, or a note on why there is none. Any thread may ask."""
        with self._lock:
            try:
                return self._recent(task_id)
            except EvidenceError as error:
                return TaskContent(note=str(error))

    def _read(self, task_id: str) -> TaskContent:
        return self._contents[task_id] if task_id in self._contents else TaskContent(note=_ABSENT)


class RunContents:
    """One arm's export. Raises `EvidenceError` if it cannot be read.

    A run is found by its calls. Pairing may have renamed its task, and another arm's export has the same task IDs.
    """

    def __init__(self, exports: Sequence[Path], options: ReadOptions) -> None:
        traces = read_export(exports, options, detail=True)
        self._task_of = {event.event_id: event.task_id for event in traces.events}
        self._contents = TaskContents(exports, options, set(self._task_of.values()))

    def of(self, task: TaskCost) -> TaskContent:
        """The run's content, or a note on why there is none."""
        task_id, *others = {self._task_of.get(event.event_id) for event in task.events} or {None}
        return TaskContent(note=_OTHER_RUN) if task_id is None or others else self._contents.of(task_id)


def _best_fit(sources: Sequence[Path], options: ReadOptions, wanted: set[str]) -> Contents:
    """Without a stated task unit, take the one that gives most of these tasks, and then the fewest others.

    The second test matters: a task with its follow-ups has the ID of its first prompt.
    """
    if not holds_export(sources, options):
        fix = "Give the export that init read."
        raise EvidenceError(code="nothing-to-read", where="--source", problem="holds no trace export", fix=fix)
    best = read_content(sources, options)
    for unit in _OTHER_UNITS if options.task_unit is None else ():
        if set(best) == wanted:
            break
        with suppress(EvidenceError):  # the export need not have this unit
            other = read_content(sources, replace(options, task_unit=unit))
            best = max(best, other, key=lambda contents: (len(wanted.intersection(contents)), -len(contents)))
    return best
