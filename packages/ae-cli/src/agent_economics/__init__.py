"""Decide, from exported traces and outcomes, whether an AI agent is worth scaling.

Each command is a function here, whose keyword arguments are named as its flags. The names in `__all__` are the public
interface, and the modules may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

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
    "FrontierCase",
    "FrontierDecision",
    "LongContextRate",
    "ModelRate",
    "Outcome",
    "Policy",
    "Problem",
    "ReadOptions",
    "Result",
    "Sampling",
    "TaskIdentity",
    "ToolRate",
    "TraceEvent",
    "UsageError",
    "capabilities",
    "compare",
    "content",
    "convert",
    "default_checks",
    "evaluate",
    "evaluate_bundle",
    "frontier",
    "implementation_fingerprint",
    "init",
    "label",
    "load",
    "load_csv_bundle",
    "load_normalized_json_bundle",
    "make_evidence_bundle",
    "plan",
    "power",
    "render_frontier_json",
    "render_frontier_markdown",
    "render_frontier_svg",
    "render_json",
    "render_junit",
    "render_markdown",
    "run_frontier",
    "save_bundle",
    "schema",
    "sign",
    "status",
    "usage",
    "verify",
]

if TYPE_CHECKING:
    from ae_adapters import ReadOptions, load_csv_bundle, load_normalized_json_bundle, save_bundle
    from ae_frontier import FrontierCase, FrontierDecision, run_frontier
    from ae_kernel import (
        Assumptions,
        AssuranceCase,
        AssuranceEngine,
        Baseline,
        CheckMode,
        CheckOutput,
        CheckResult,
        CheckSpec,
        CheckStatus,
        ContractError,
        Coverage,
        Decision,
        EvaluationView,
        EvidenceBundle,
        EvidenceError,
        Finding,
        LongContextRate,
        ModelRate,
        Outcome,
        Policy,
        Problem,
        Sampling,
        TaskIdentity,
        ToolRate,
        TraceEvent,
        default_checks,
        evaluate_bundle,
        implementation_fingerprint,
        make_evidence_bundle,
    )
    from ae_render import (
        render_frontier_json,
        render_frontier_markdown,
        render_frontier_svg,
        render_json,
        render_junit,
        render_markdown,
    )
    from agent_economics.decide.convert import convert, load
    from agent_economics.decide.evaluate import evaluate
    from agent_economics.errors import UsageError
    from agent_economics.results import Result
    from agent_economics.study.compare import compare
    from agent_economics.study.frontier import frontier
    from agent_economics.study.plan import plan
    from agent_economics.study.power import power
    from agent_economics.study.status import status
    from agent_economics.traces.content import content
    from agent_economics.traces.init import init
    from agent_economics.traces.label import label
    from agent_economics.traces.usage import usage
    from agent_economics.trust.capabilities import capabilities
    from agent_economics.trust.schema import schema
    from agent_economics.trust.sign import sign
    from agent_economics.trust.verify import verify
else:
    _JOBS = {
        "traces": ("usage", "content", "init", "label"),
        "decide": ("evaluate", "convert"),
        "study": ("compare", "power", "plan", "status", "frontier"),
        "trust": ("verify", "sign", "schema", "capabilities"),
    }
    _OWN_MODULES = {name: f"{job}.{name}" for job, names in _JOBS.items() for name in names}
    _OWN_MODULES |= {"Result": "results", "UsageError": "errors", "load": "decide.convert"}

    def __getattr__(name: str) -> object:
        """Names load on first use, so that `python -m agent_economics` starts at once and Ctrl-C is quiet."""
        if name not in __all__:
            raise AttributeError(f"module 'agent_economics' has no attribute {name!r}")
        if name in _OWN_MODULES:
            home = import_module(f"agent_economics.{_OWN_MODULES[name]}")
        else:
            packages = map(import_module, ("ae_kernel", "ae_adapters", "ae_render", "ae_frontier"))
            home = next(package for package in packages if name in package.__all__)
        globals()[name] = getattr(home, name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
