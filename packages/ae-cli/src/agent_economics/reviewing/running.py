"""What `evaluate` would say of a sample, kept up to date while its labels are saved."""

from collections.abc import Sequence

from ae_adapters.store.bundles.csv_source import stale_label_doubts
from ae_adapters.store.workspace.labelling import Edits, Labelling
from ae_kernel import AssuranceCase, CheckSpec, ContractError, Decision, EvidenceBundle, EvidenceError, TraceEvent
from ae_kernel.engine import refused
from ae_kernel.evidence.bundle import relabelled
from ae_kernel.evidence.records import TaskEvidence
from ae_kernel.running_case import RunningCase
from agent_economics.errors import within_means
from agent_economics.reviewing.opened import Opened

_FETCHED_AHEAD = 500
"""Tasks come up in the sample order, so one pass over the files serves many labels."""


class RunningOutline:
    """For a sample that is too large to hold. It costs only the edited tasks again, from their own events.

    A green, or a problem, is settled from the files.
    """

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


class RunningDecision:
    """`case` is that of `bundle`, which may have been read before the sheet of `labelling` was."""

    def __init__(
        self, bundle: EvidenceBundle, case: AssuranceCase, checks: Sequence[CheckSpec] | None, labelling: Labelling
    ) -> None:
        self._bundle, self._checks = bundle, checks
        self._running = RunningCase(bundle, case, checks)
        self._file_name = labelling.sheet.path.name
        rows = ((outcome, labelling.outcome(outcome.task_id)) for outcome in bundle.outcomes)
        self._meanwhile = {now.task_id: now for read, now in rows if now != read}
        self.is_behind = bool(self._meanwhile)
        """Whether the file had changed by the time that its sheet was read."""

    def after(self, edits: Edits) -> AssuranceCase:
        """The case with these edits. Call it from one thread at a time."""
        doubts = [doubt for doubt in self._bundle.provenance.doubts if doubt.code != "stale-label"]
        doubts += stale_label_doubts(edits.stale, self._file_name)
        try:
            return self._running.of(relabelled(self._bundle, self._meanwhile | edits.outcomes, doubts))
        except ContractError as error:
            return refused(error, self._checks)
