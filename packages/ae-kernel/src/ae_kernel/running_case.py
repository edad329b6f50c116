"""The decision on a sample while it is being labelled, without costing every task again for each label."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from ae_kernel.builtin.defaults import chosen_gates
from ae_kernel.case import AssuranceCase
from ae_kernel.checking import view_of
from ae_kernel.contracts.checks import CheckSpec, Decision
from ae_kernel.costing.costs import Ledger
from ae_kernel.engine import judged
from ae_kernel.errors import varied_first
from ae_kernel.evidence.bundle import EvidenceBundle
from ae_kernel.evidence.records import TaskEvidence
from ae_kernel.sampling.sample import Sample
from ae_kernel.sampling.standing import ceiling_problems
from ae_kernel.verdict import Verdict

_WHATEVER_THE_LABELS = ("uncovered-dimension", "too-few-tasks")


class RunningCase:
    """Starts from a bundle with `sampling`, and from what `judged` made of it."""

    def __init__(self, bundle: EvidenceBundle, case: AssuranceCase, checks: Sequence[CheckSpec] | None) -> None:
        self._bundle, self._case, self._checks = bundle, case, checks
        self._gates = chosen_gates(checks, bundle.policy)
        self._events = bundle.events
        self._sample: Sample | None = None

    def of(self, bundle: EvidenceBundle) -> AssuranceCase:
        """The case of the same evidence with other outcomes. Raises `ContractError` as `judged` does.

        Its decision, problems, gates and sampling are those of `judged`. Its warnings and findings may be out of date.
        """
        case = self._from_changes(bundle) if self._case.tasks else None
        if case is None or case.decision is Decision.SCALE:  # only a whole run weighs the doubts against a green
            case = judged(bundle, self._checks)
            self._bundle, self._case = bundle, case
        return case

    def _from_changes(self, bundle: EvidenceBundle) -> AssuranceCase | None:
        versions = enumerate(zip(bundle.tasks, self._bundle.tasks, strict=True))
        return self.with_tasks(bundle, {position: task for position, (task, before) in versions if task is not before})

    def with_tasks(self, bundle: EvidenceBundle, tasks_at: Mapping[int, TaskEvidence]) -> AssuranceCase | None:
        """The case with other tasks at these positions, or `None` once every task is labelled. No doubt is weighed."""
        assert bundle.policy.sampling is not None
        ledger = Ledger(bundle.rates, bundle.policy, bundle.places.rates)
        changed = {position: ledger.cost(task) for position, task in tasks_at.items()}
        tasks = tuple([changed.get(position, cost) for position, cost in enumerate(self._case.tasks)])
        of_prices = [doubt for doubt in self._case.doubts if doubt not in self._bundle.provenance.doubts]
        lasting = [problem for problem in self._case.problems if problem.code in _WHATEVER_THE_LABELS]
        case = replace(self._case, problems=tuple(lasting), doubts=(*bundle.provenance.doubts, *of_prices))
        unknown = [
            *ledger.notes(bundle).problems(),
            *ceiling_problems(bundle, list(changed.values()), bundle.policy.sampling),
        ]
        if unknown:
            problems = varied_first(unknown + lasting)
            return AssuranceCase(problems=problems, doubts=case.doubts, contract=case.contract, policy=case.policy)
        view = view_of(case, self._events, tasks, self._sample)
        self._sample = view.sample
        if view.sample is None:
            return None
        return Verdict(case, view, self._gates).case(bundle.outcome_rows.origin.name)
