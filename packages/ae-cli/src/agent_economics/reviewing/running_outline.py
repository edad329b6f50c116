"""What `evaluate` would say of a sample that is too large to hold, kept up to date while its labels are saved."""

from ae_adapters.store.bundles.csv_source import stale_label_doubts
from ae_adapters.store.workspace.labelling import Edits, Labelling
from ae_kernel import AssuranceCase, Decision, EvidenceError, TraceEvent
from ae_kernel.engine import refused
from ae_kernel.evidence.bundle import relabelled
from ae_kernel.evidence.records import TaskEvidence
from ae_kernel.running_case import RunningCase
from agent_economics.errors import within_means
from agent_economics.reviewing.opened import Opened

_FETCHED_AHEAD = 500
"""Tasks come up in the sample order, so one pass over the files serves many labels."""


class RunningOutline:
    """Costs only the edited tasks again, from their own events. A green, or a problem, is settled from the files."""

    def __init__(self, opened: Opened, labelling: Labelling) -> None:
        self._labelling = labelling
        self._events: dict[str, tuple[TraceEvent, ...]] = {}
        self._start_from(opened)
        labels = ((task, labelling.value(task.task_id, "acceptable")) for task in opened.case.tasks)
        self._meanwhile = {
            task.task_id: labelling.outcome(task.task_id) for task, label in labels if label is not task.acceptable
        }
        self.is_behind = bool(self._meanwhile)
        """Whether the labels had changed by the time that their sheet was read."""

    def after(self, edits: Edits) -> AssuranceCase:
        """The case with these edits, which are saved already. Call it from one thread at a time."""
        try:
            with within_means():
                case = self._from_changes(edits) if self._opened.case.tasks and self._opened.stored else None
        except EvidenceError as error:
            return refused(error, None)
        if case is None or case.decision is Decision.SCALE or not case.tasks:
            self._start_from(Opened(self._opened.path, self._opened.terms, self._opened.by))
            return self._opened.case
        return case

    def _start_from(self, opened: Opened) -> None:
        self._opened = opened
        self._running = RunningCase(opened.bundle, opened.case, None) if opened.bundle else None
        self._positions = {task.task_id: position for position, task in enumerate(opened.case.tasks)}

    def _from_changes(self, edits: Edits) -> AssuranceCase | None:
        bundle, outcomes = self._opened.bundle, self._meanwhile | edits.outcomes
        if bundle is None or self._running is None or not outcomes.keys() <= self._positions.keys():
            return None
        self._fetch(outcomes.keys() - self._events.keys())
        changed = {
            self._positions[task_id]: TaskEvidence(task_id, self._events[task_id], outcome)
            for task_id, outcome in outcomes.items()
        }
        doubts = [doubt for doubt in bundle.provenance.doubts if doubt.code != "stale-label"]
        doubts += stale_label_doubts(edits.stale, self._labelling.sheet.path.name)
        return self._running.with_tasks(relabelled(bundle, outcomes, doubts), changed)

    def _fetch(self, task_ids: set[str]) -> None:
        if task_ids and (stored := self._opened.stored):
            last = max(self._labelling.positions[task_id] for task_id in task_ids)
            self._events |= stored.of([*task_ids, *self._labelling.task_ids[last + 1 : last + _FETCHED_AHEAD]])
