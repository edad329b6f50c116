"""A decision, and all that it rests on."""

from math import fsum

from msgspec import Struct

from ae_kernel.comparisons import Change, Segment, Segmentation
from ae_kernel.contracts.checks import CheckResult, CheckStatus, Coverage, Decision, Finding
from ae_kernel.contracts.contract import Contract
from ae_kernel.costing.costs import CostBasis, TaskCost
from ae_kernel.costing.metrics import Metrics
from ae_kernel.costing.notes import Assumption
from ae_kernel.errors import Problem
from ae_kernel.evidence.period import Period
from ae_kernel.evidence.records import Baseline, Excess, LabelSource, Policy, TaskIdentity
from ae_kernel.explanation import Explanation
from ae_kernel.numeric.rounding import rounded
from ae_kernel.phrases import counted
from ae_kernel.sampling.standing import Standing
from ae_kernel.saving import Saving


class Pending(Struct, frozen=True):
    """The tasks that are still open, and the decision if all of them close as acceptable."""

    tasks: int
    best_decision: Decision


class AssuranceCase(Struct, frozen=True, kw_only=True):
    """A decision and all that it rests on. With an unknown cost there are `problems`, and no metrics or tasks."""

    decision: Decision = Decision.INCOMPLETE
    problems: tuple[Problem, ...] = ()
    assumptions: tuple[Assumption, ...] = ()
    warnings: tuple[str, ...] = ()
    metrics: Metrics | None = None
    tasks: tuple[TaskCost, ...] = ()
    results: tuple[CheckResult, ...] = ()
    findings: tuple[Finding, ...] = ()
    source: str | None = None
    evidence_digest: str | None = None
    contract: Contract | None = None
    policy: Policy | None = None
    baseline: Baseline | None = None
    basis: CostBasis | None = None
    identities: tuple[TaskIdentity, ...] = ()
    arguments_retained: bool = False
    explanation: Explanation | None = None
    doubts: tuple[Problem, ...] = ()
    """All of them, accepted or not. Each is also told among the `problems` or the `warnings`."""
    cautions: tuple[str, ...] = ()
    """The warnings that belong in a report's opening lines."""
    sampling: Standing | None = None
    """Under a policy with `sampling`. The metrics are estimates while some tasks lack a label, and absent while all do."""
    segmentation: Segmentation | None = None
    change: Change | None = None
    undecided: tuple[CheckResult, ...] = ()
    """The results of gates that a sample has not decided yet, or that depend on how open tasks end."""
    pending: Pending | None = None
    saving: Saving | None = None
    handed_over_value_usd: float = 0.0
    """The part of the total value that tasks which a person finished have earned."""
    counts_later_labels: bool = True
    """Whether labels beyond a sample may settle a gate. They did not in the release that first had samples."""
    period: Period = Period()
    label_sources: tuple[LabelSource, ...] = ()
    assumed_trace_cost_usd: float = 0.0
    excess: tuple[Excess, ...] = ()

    def __repr__(self) -> str:
        return f"<AssuranceCase {self.decision} of {counted(len(self.tasks), 'task')}>"

    @property
    def breaches(self) -> tuple[str, ...]:
        """The message of every failed result."""
        return tuple(result.message for result in self.results if result.status is CheckStatus.FAIL)

    @property
    def figures_without_labels(self) -> dict[str, float | None]:
        """Stands in for absent metrics. If the tasks are costed, those that need no label are known."""
        figures: dict[str, float | None] = dict.fromkeys(Metrics.__struct_fields__)
        if self.tasks:
            figures["attempts"] = len(self.tasks)
            figures["model_cost_usd"] = rounded(fsum([task.model_cost_usd for task in self.tasks]))
            figures["tool_cost_usd"] = rounded(fsum([task.tool_cost_usd for task in self.tasks]))
        return figures

    @property
    def segments(self) -> tuple[Segment, ...]:
        """The segments that were asked for, the worst first."""
        return self.segmentation.segments if self.segmentation else ()

    @property
    def accepted(self) -> tuple[str, ...]:
        """The codes of the doubts that the user accepts."""
        return self.policy.accept if self.policy else ()

    @property
    def missing_coverage(self) -> tuple[Coverage, ...]:
        """Required dimensions that no gate covers."""
        return self.contract.missing_coverage if self.contract else tuple(Coverage)

    @property
    def decision_contract_digest(self) -> str | None:
        """The digest of the checks that decided."""
        return self.contract.digest if self.contract else None
