"""What `evaluate` would say of a sample, kept up to date while its labels are saved."""

from collections.abc import Sequence

from ae_adapters.store.bundles.csv_source import stale_label_doubts
from ae_adapters.store.workspace.labelling import Edits, Labelling
from ae_kernel import AssuranceCase, CheckSpec, ContractError, EvidenceBundle
from ae_kernel.engine import refused
from ae_kernel.evidence.bundle import relabelled
from ae_kernel.running_case import RunningCase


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
