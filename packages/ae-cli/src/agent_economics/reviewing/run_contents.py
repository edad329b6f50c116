"""What the runs of a comparison said and did, looked up in each arm's own export."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ae_adapters import ReadOptions
from ae_adapters.families.attempts.parts import stem_of
from ae_adapters.reading.content import TaskContent
from ae_adapters.store.exports import read_export
from ae_kernel import EvidenceError
from ae_kernel.costing.costs import TaskCost
from ae_kernel.phrases import listed, quoted
from agent_economics.reviewing.task_contents import TaskContents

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
