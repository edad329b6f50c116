"""`renderer.frontier-markdown@1`: a study's decision record."""

from ae_frontier.case import Comparison, FrontierCase, FrontierDecision
from ae_frontier.planning.plan import Plan, SettingDigests, Tolerances
from ae_kernel.numeric.figures import percent, usd
from ae_kernel.phrases import SHOWN, listed
from ae_render.frontier import wording
from ae_render.frontier.bounds_table import bounds_table
from ae_render.frontier.candidate_wording import facts, rate, verdict
from ae_render.primitives.escaping import markdown_text
from ae_render.primitives.markdown import bullets, document, problem_list, section, table, the_rest


def render_frontier_markdown(case: FrontierCase) -> str:
    """The decision and why, each candidate's bounds beside their limits, the plan, and the claim's limits."""
    rows = wording.by_promise(case)
    return document(
        opening(case),
        section("Arms", _arms(case)),
        section(
            "The candidates in detail",
            *(_candidate(case, row) for row in rows[:SHOWN]),
            the_rest(len(rows), "candidate"),
        ),
        section("The plan", _plan(case.plan, case.plan_pinned) if case.plan else ""),
        section("Manifest", _manifest(case)),
        section("Limits of this claim", bullets(wording.limits(case))),
    )


def opening(case: FrontierCase, width: int | None = None) -> str:
    """The first part of the record, which is also what the commands print, on a terminal of this `width`."""
    decided, explored = case.decision is not FrontierDecision.INCOMPLETE, case.decision is FrontierDecision.EXPLORATORY
    brief = 4 if case.selected_arm else 3  # all that speaks for a selected arm, or the three nearest candidates
    most = SHOWN if explored else brief
    return document(
        f"# Decision: {markdown_text(wording.title(case))}",
        markdown_text(wording.summary(case)),
        problem_list(case.problems),
        *(_bounds(case, width) if explored else ()),
        section(
            "Each candidate" if explored else "Why",
            bullets(wording.reasons(case), most=most, rest="" if explored else ", below"),
        ),
        section("What to do next", bullets(wording.next_steps(case))) if decided else "",
        section("Assumptions", bullets(wording.assumptions(case))),
        section("Warnings", bullets(case.warnings)),
        section("Bounds", *_bounds(case, width)) if decided and not explored else "",
    ).rstrip("\n")


def _bounds(case: FrontierCase, width: int | None) -> tuple[str, ...]:
    return bounds_table(case, width), the_rest(len(case.comparisons), "candidate"), bullets(wording.notes(case))


def _arms(case: FrontierCase) -> str:
    arms = sorted(case.arms, key=lambda arm: (arm.arm_id != case.reference_arm, arm.mean_effective_cost_usd or 0))
    rows = [
        (
            f"{arm.arm_id} (reference)" if arm.arm_id == case.reference_arm else arm.arm_id,
            rate(arm.acceptable_rate),
            usd(arm.mean_effective_cost_usd),
            arm.case.decision if arm.case else "N/A",
            "dominated" if arm.dominated else "on the frontier",
        )
        for arm in arms
        if arm.mean_effective_cost_usd is not None
    ]
    header = ("Arm", "Acceptable", "Mean cost", "Own decision", "Pareto")
    return document(table(header, rows[:SHOWN], "lrrll"), the_rest(len(rows), "arm")).rstrip("\n")


def _candidate(case: FrontierCase, row: Comparison) -> str:
    harmful = [f"Harmful tasks: {listed(row.harmful_task_ids, SHOWN)}."] if row.harmful_task_ids else []
    return section(
        markdown_text(f"{row.candidate_arm}: {verdict(case, row)}"), bullets(facts(case, row) + harmful), level=3
    )


def _tolerances(own: Tolerances) -> str:
    limits = {"breakage": own.max_breakage_rate, "net loss": own.max_net_loss_rate}
    return ", ".join(f"{name} {percent(limit, 4)}" for name, limit in limits.items() if limit is not None)


def _plan(plan: Plan, is_pinned: bool) -> str:
    frozen = [name for name in SettingDigests.__struct_fields__ if getattr(plan.setting_digests, name, None)]
    declared = "it declares so, and matches its pin" if is_pinned else "it declares so"
    settings = {
        "Experiment": plan.experiment_id,
        "Predeclared": declared if plan.predeclared else "no",
        "Frozen settings": ", ".join(frozen) or "none",
        "Reference": plan.reference_arm,
        "Candidates": len(plan.arms) - 1,
        "Quality rule": plan.quality_rule,
        "Tolerance": _tolerances(plan.tolerances),
        **{f"Subgroup {name}": _tolerances(own) for name, own in plan.subgroups.items()},
        "Saving target": percent(plan.min_cost_reduction_rate, 4),
        "Confidence": percent(plan.confidence_level, 4),
        "Cost bound": f"guaranteed, under a cap of {usd(cap)} a task"
        if (cap := plan.candidate_cost_cap_usd)
        else f"paired bootstrap, {plan.bootstrap_samples:,} resamples, seed {plan.seed}",
        "Fewest tasks": f"{plan.min_paired_tasks:,}",
        **({"Confirms the plan": plan.confirms.plan_digest} if plan.confirms else {}),
    }
    return table(("Setting", "Value"), [(name, str(value)) for name, value in settings.items()], "ll")


def _manifest(case: FrontierCase) -> str:
    own = {arm.arm_id: arm.case for arm in case.arms if arm.case}
    entries = {
        "Plan digest": case.plan_digest,
        "Task manifest digest": case.task_manifest_digest,
        "Contract digest": next((arm.decision_contract_digest for arm in own.values()), None),
        "Renderer": "renderer.frontier-markdown@1",
    }
    rows = [(a.arm_id, a.source, a.case.evidence_digest or "" if a.case else "N/A") for a in case.arms if a.source]
    return document(
        bullets([f"{label}: {value}" for label, value in entries.items() if value]),
        table(("Arm", "Source", "Evidence digest"), rows[:SHOWN], "lll"),
        the_rest(len(rows), "arm"),
    ).rstrip("\n")
