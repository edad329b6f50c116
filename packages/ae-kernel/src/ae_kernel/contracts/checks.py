"""What a check is, what it sees and what it returns."""

from collections.abc import Callable
from enum import StrEnum

from msgspec import Struct

from ae_kernel.costing.costs import TaskCost
from ae_kernel.costing.metrics import Metrics
from ae_kernel.evidence.records import Baseline, Policy, RateCard, TraceEvent
from ae_kernel.sampling.sample import Sample


class Decision(StrEnum):
    """Whether an agent should get more work."""

    SCALE = "SCALE"
    ASSIST = "ASSIST"
    STOP = "STOP"
    INCOMPLETE = "INCOMPLETE"


class Coverage(StrEnum):
    """The six dimensions that every decision must cover with a gate."""

    OUTCOME_QUALITY = "outcome_quality"
    UNIT_ECONOMICS = "unit_economics"
    TAIL_RISK = "tail_risk"
    BUSINESS_VALUE = "business_value"
    COUNTERFACTUAL = "counterfactual"
    RUNTIME_CAPS = "runtime_caps"


class CheckMode(StrEnum):
    """A gate can restrict the decision. A diagnostic only informs."""

    GATE = "gate"
    DIAGNOSTIC = "diagnostic"


class CheckStatus(StrEnum):
    """The verdict of one result."""

    PASS = "PASS"
    WARN = "WARN"
    FAIL = "FAIL"


class CheckResult(Struct, frozen=True, gc=False):
    """One verdict. A FAIL carries its gate's route in `on_failure`."""

    check_id: str
    status: CheckStatus
    message: str
    on_failure: Decision | None = None
    task_id: str | None = None
    observed: float | None = None
    limit: float | None = None


class Finding(Struct, frozen=True, gc=False):
    """Something worth a look. It never changes the decision."""

    check_id: str
    message: str
    task_id: str | None = None


class CheckOutput(Struct, frozen=True):
    """What a check returns."""

    results: tuple[CheckResult, ...] = ()
    findings: tuple[Finding, ...] = ()


class EvaluationView(Struct, frozen=True, kw_only=True):
    """The immutable evidence and figures that a check judges. Every cost in it is known."""

    events: tuple[TraceEvent, ...]
    tasks: tuple[TaskCost, ...]
    rates: RateCard
    policy: Policy
    baseline: Baseline
    metrics: Metrics
    sample: Sample | None = None
    """It is there while some tasks lack a label. The metrics are then estimates."""


class CheckSpec(Struct, frozen=True):
    """A check and its declared powers. A gate's `failure_route` is ASSIST or STOP; a diagnostic has none."""

    id: str
    version: str
    mode: CheckMode
    covers: frozenset[Coverage]
    run: Callable[[EvaluationView], CheckOutput]
    failure_route: Decision | None = None
    on_samples: bool = False
    """Whether its verdict holds although most tasks lack a label, as that of a check on traces alone does."""
