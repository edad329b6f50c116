"""The labels of a study from a sample, given one by one. Each is saved in its arm's own folder."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from ae_adapters import ReadOptions
from ae_adapters.reading.content import TaskContent
from ae_adapters.store.bundles.loading import FILE_NAMES, load_evidence, locate
from ae_adapters.store.workspace.labelling import Labelling
from ae_adapters.store.workspace.outcome_sheet import OutcomeSheet
from ae_frontier.case import NextLabel
from ae_frontier.deciding.study import OpenStudy
from ae_kernel import CheckSpec
from ae_kernel.costing.costs import TaskCost
from ae_kernel.sampling.standing import MORE_LABELS
from agent_economics.reviewing.running import RunningDecision
from agent_economics.traces.workspace.lock import locked

_NO_SOURCE = (
    "Evidence holds no request and no answer. To read them here, quit and start review with --source ARM=EXPORT for "
    "each arm. Nothing from an export is stored."
)


class StudyLabels:
    """`folders` and `contents` are by arm. The constructor and each change raise `EvidenceError`."""

    def __init__(
        self,
        study: OpenStudy,
        folders: Mapping[str, Path],
        contents: Mapping[str, Callable[[TaskCost], TaskContent]],
        options: ReadOptions,
        checks: Sequence[CheckSpec] | None,
    ) -> None:
        self._study, self._contents, self.case = study, contents, study.case
        self._tasks = {arm.arm_id: {task.task_id: task for task in arm.tasks} for arm in study.case.arms}
        self._passes: dict[str, Labelling] = {}
        self._running: dict[str, RunningDecision] = {}
        self._labelled: list[str] = []
        for arm in study.case.arms:
            folder = folders[arm.arm_id]
            assert arm.case is not None
            labelling = Labelling(OutcomeSheet(folder / FILE_NAMES["outcomes"], options), partial(locked, folder))
            bundle = load_evidence(locate(folder), options).accepting(*study.case.accepted)
            self._passes[arm.arm_id] = labelling
            self._running[arm.arm_id] = RunningDecision(bundle, arm.case, checks, labelling)

    def next_answer(self) -> tuple[str, TaskContent] | None:
        """The task whose answer needs a label, and its content. There is none once the study is decided."""
        if (wanted := self._next()) is None:
            return None
        content = self._contents.get(wanted.arm_id, lambda task: TaskContent(note=_NO_SOURCE))
        return wanted.task_id, content(self._tasks[wanted.arm_id][wanted.task_id])

    def label(self, acceptable: bool) -> None:
        """Save the label of that answer."""
        if (wanted := self._next()) is not None:
            self._passes[wanted.arm_id].label(wanted.task_id, acceptable)
            self._labelled.append(wanted.arm_id)
            self._decide_again(wanted.arm_id)

    def undo(self) -> None:
        """Take back the last label, if there is one."""
        if self._labelled:
            self._passes[self._labelled[-1]].undo()
            self._decide_again(self._labelled.pop())

    def _next(self) -> NextLabel | None:
        """The cheapest open candidate comes first, since its adoption spares the labels of all others."""
        if [problem.code for problem in self.case.problems] != [MORE_LABELS]:
            return None
        by_cost = sorted(self.case.comparisons, key=lambda row: -row.mean_cost_reduction_rate)
        return next((label for row in by_cost if row.sampling for label in row.sampling.next_labels), None)

    def _decide_again(self, arm: str) -> None:
        self.case = self._study.with_arm(arm, self._running[arm].after(self._passes[arm].edits()))
