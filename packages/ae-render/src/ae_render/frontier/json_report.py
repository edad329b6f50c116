"""`renderer.frontier-json@1`: a study, complete, for programs. The structs are the report's schema."""

from msgspec import Struct
from msgspec.structs import asdict

from ae_frontier.case import Arm, ArmAssumption, Comparison, FrontierCase, FrontierDecision, Method
from ae_frontier.planning.plan import Plan
from ae_kernel import AssuranceCase, Decision, Problem
from ae_kernel.costing.metrics import Metrics
from ae_render.decision.json_report import Manifest, copied, manifest_of
from ae_render.frontier import wording
from ae_render.primitives.escaping import json_text
from ae_render.revision import WORDING_REVISION


class ArmRow(Manifest, kw_only=True):
    """One arm: its manifest, its figures and its own decision."""

    arm_id: str
    assurance_decision: Decision | None
    paired_tasks: int | None
    tasks_run: int | None
    judged_tasks: int | None
    acceptable_rate: float | None
    mean_effective_cost_usd: float | None
    dominated: bool | None
    metrics: Metrics | None
    breaches: tuple[str, ...]


class FrontierReport(Struct, kw_only=True):
    """The report of `frontier`."""

    schema_version: int
    renderer: str
    wording_revision: int
    decision: FrontierDecision
    selected_arm: str | None
    reference_arm: str | None
    reasons: list[str]
    next_steps: list[str]
    problems: tuple[Problem, ...]
    assumptions: tuple[ArmAssumption, ...]
    accepted: tuple[str, ...]
    warnings: tuple[str, ...]
    predeclared: bool
    plan_pinned: bool
    dropped_arms: tuple[str, ...]
    confirmed: bool
    paired_by: str | None
    unpaired_tasks: int
    unpaired_task_ids: tuple[str, ...]
    unpaired: bool
    arm_by: str | None
    by: tuple[str, ...]
    trials: int
    noise_floor: float | None
    cost_components: tuple[str, ...]
    method: Method | None
    comparisons: tuple[Comparison, ...]
    arms: list[ArmRow]
    plan: Plan | None
    plan_digest: str | None
    task_manifest_digest: str | None
    limits: list[str]


def render_frontier_json(case: FrontierCase) -> str:
    """The whole study. A number that is undefined is `null`."""
    report = copied(
        FrontierReport,
        case,
        schema_version=1,
        renderer="renderer.frontier-json@1",
        wording_revision=WORDING_REVISION,
        reasons=wording.reasons(case),
        next_steps=wording.next_steps(case),
        unpaired_tasks=len(case.unpaired_task_ids),
        arms=[_arm_row(arm) for arm in case.arms],
        limits=wording.limits(case),
    )
    return json_text(report)


def _arm_row(arm: Arm) -> ArmRow:
    own = arm.case or AssuranceCase(source=arm.source)
    return copied(
        ArmRow,
        arm,
        **asdict(manifest_of(own)),
        assurance_decision=own.decision if arm.case or not arm.source else None,
        metrics=own.metrics,
        breaches=own.breaches,
    )
