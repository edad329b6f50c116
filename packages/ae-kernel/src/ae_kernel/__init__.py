"""The kernel of Agent Economics: evidence, costs, checks and the reducer.

The names in `__all__` are the public interface. The modules serve the sibling packages and may change.
"""

from ae_kernel.builtin.defaults import default_checks
from ae_kernel.case import AssuranceCase
from ae_kernel.contracts.checks import (
    CheckMode,
    CheckOutput,
    CheckResult,
    CheckSpec,
    CheckStatus,
    Coverage,
    Decision,
    EvaluationView,
    Finding,
)
from ae_kernel.contracts.fingerprint import implementation_fingerprint
from ae_kernel.engine import AssuranceEngine, evaluate_bundle
from ae_kernel.errors import ContractError, EvidenceError, Problem
from ae_kernel.evidence.bundle import EvidenceBundle, make_evidence_bundle
from ae_kernel.evidence.records import (
    Assumptions,
    Baseline,
    LongContextRate,
    ModelRate,
    Outcome,
    Policy,
    Sampling,
    TaskIdentity,
    ToolRate,
    TraceEvent,
)

__all__ = [
    "Assumptions",
    "AssuranceCase",
    "AssuranceEngine",
    "Baseline",
    "CheckMode",
    "CheckOutput",
    "CheckResult",
    "CheckSpec",
    "CheckStatus",
    "ContractError",
    "Coverage",
    "Decision",
    "EvaluationView",
    "EvidenceBundle",
    "EvidenceError",
    "Finding",
    "LongContextRate",
    "ModelRate",
    "Outcome",
    "Policy",
    "Problem",
    "Sampling",
    "TaskIdentity",
    "ToolRate",
    "TraceEvent",
    "default_checks",
    "evaluate_bundle",
    "implementation_fingerprint",
    "make_evidence_bundle",
]
