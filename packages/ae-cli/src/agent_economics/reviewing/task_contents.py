"""The content of an evidence folder's tasks, looked up in the export that it was made from."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from threading import Lock

from msgspec.structs import replace

from ae_adapters.io.options import ReadOptions
from ae_adapters.reading.content import Contents, TaskContent
from ae_adapters.reading.driver import holds_export, read_content
from ae_kernel import EvidenceError

_OTHER_UNITS = ("request", "session")
_KEPT = 8
_ABSENT = (
    "The export given as --source has no task with this ID. Give the export that init read. If init had "
    "--task-unit attribute:KEY, pass that too."
)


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
