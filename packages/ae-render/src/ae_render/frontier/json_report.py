"""`renderer.frontier-json@1`: a study, complete, for programs. The structs are the report's schema."""

from msgspec import Struct
from msgspec.structs import asdict

from ae_frontier.case import Arm, ArmAssumption, Comparison, FrontierCase, FrontierDecision, Method
from ae_frontier.planning.plan import Plan
from ae_kernel import AssuranceCase, Decision, Problem
from ae_kernel.costing.metrics import Metrics
from ae_render.decision.json_report import Manifest, manifest_of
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
    report = FrontierReport(
        schema_version=1,
        renderer="renderer.frontier-json@1",
        wording_revision=WORDING_REVISION,
        decision=case.decision,
        selected_arm=case.selected_arm,
        reference_arm=case.reference_arm,
        reasons=wording.reasons(case),
        next_steps=wording.next_steps(case),
        problems=case.problems,
        assumptions=case.assumptions,
        accepted=case.accepted,
        warnings=case.warnings,
        predeclared=case.predeclared,
        plan_pinned=case.plan_pinned,
        dropped_arms=case.dropped_arms,
        confirmed=case.confirmed,
        paired_by=case.paired_by,
        unpaired_tasks=len(case.unpaired_task_ids),
        unpaired_task_ids=case.unpaired_task_ids,
        unpaired=case.unpaired,
        arm_by=case.arm_by,
        by=case.by,
        trials=case.trials,
        noise_floor=case.noise_floor,
        cost_components=case.cost_components,
        method=case.method,
        comparisons=case.comparisons,
        arms=[_arm_row(arm) for arm in case.arms],
        plan=case.plan,
        plan_digest=case.plan_digest,
        task_manifest_digest=case.task_manifest_digest,
        limits=wording.limits(case),
    )
    return json_text(report)


def _arm_row(arm: Arm) -> ArmRow:
    own = arm.case or AssuranceCase(source=arm.source)
    return ArmRow(
        **asdict(manifest_of(own)),
        arm_id=arm.arm_id,
        assurance_decision=own.decision if arm.case or not arm.source else None,
        paired_tasks=arm.paired_tasks,
        tasks_run=arm.tasks_run,
        judged_tasks=arm.judged_tasks,
        acceptable_rate=arm.acceptable_rate,
        mean_effective_cost_usd=arm.mean_effective_cost_usd,
        dominated=arm.dominated,
        metrics=own.metrics,
        breaches=own.breaches,
    )
