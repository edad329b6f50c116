"""What the report of a study says: the answer, then each candidate's bounds, and then the plan and the record."""

from collections.abc import Iterator, Sequence

from ae_frontier.case import Comparison, FrontierCase
from ae_frontier.planning.plan import Plan, SettingDigests, Tolerances
from ae_kernel.numeric.figures import percent, usd
from ae_kernel.phrases import SHOWN, listed
from ae_render.decision.saving_wording import dollars
from ae_render.frontier import candidate_wording, wording
from ae_render.frontier.candidate_wording import net_range, points, rate, verdict
from ae_render.frontier.plot_marks import can_plot, legend, panels
from ae_render.frontier.scatter_plot import scatter
from ae_render.outline import (
    Depth,
    Facts,
    Gauge,
    Gauges,
    Plot,
    Report,
    Section,
    Table,
    Tile,
    facts,
    record,
    status_of,
    the_rest,
    to_fix,
    within,
)
from ae_render.primitives import svg
from ae_render.primitives.markdown import markdown_of
from ae_render.primitives.money import alike

_KEY = (
    "The dot is what was observed, the bar reaches to the worst that chance allows, and the upright line is the limit."
)
_WORDS_OF_REASONS = 140


def render_frontier_markdown(case: FrontierCase) -> str:
    """The decision and why, each candidate's bounds beside their limits, the plan, and the claim's limits."""
    return markdown_of(outline_of(case))


def opening(case: FrontierCase) -> str:
    """The first part of the report, which is what the commands print."""
    return markdown_of(outline_of(case), Depth.GROUNDS)


def outline_of(case: FrontierCase) -> Report:
    """A study that is incomplete has only its problems and what may have caused them, since it claims nothing."""
    has_bounds = bool(case.comparisons)
    rests_on = [
        facts("assumptions", "Assumptions", wording.assumptions(case)),
        facts("warnings", "Warnings", case.warnings),
    ]
    return Report(
        title=f"Decision: {wording.title(case)}",
        question="Can we switch to something cheaper?",
        status=status_of(case.decision),
        headline=wording.headline(case),
        summary=wording.grounds(case),
        sections=list(_sections(case, rests_on)) if has_bounds else [to_fix(case.problems), *rests_on],
        tiles=_tiles(case, wording.by_promise(case)[0]) if has_bounds else [],
    )


def _sections(case: FrontierCase, rests_on: list[Section]) -> Iterator[Section]:
    rows = wording.by_promise(case)
    reasons, more = within(wording.reasons(case), _WORDS_OF_REASONS)
    others = the_rest(len(more), "reason" if case.cautions else "alternative", "in the detail below")
    yield Section("why", "Why", [Facts(reasons), others], Depth.ANSWER)
    yield facts("next", "What to do next", wording.plain_steps(case), Depth.ANSWER)
    tests = list(zip(*(panel.gauges for panel in panels(case)), strict=True))
    if can_plot(case):
        yield Section("plot", "Cost against quality", [_plot(case)], Depth.ANSWER)
    else:
        yield Section(
            "tests", f"{rows[0].candidate_arm} against the limits", [Gauges(tests[0], legend=_KEY)], Depth.ANSWER
        )
    yield to_fix(case.problems)
    yield facts("commands", "The commands for that", wording.commands(case))
    yield Section(
        "bounds",
        "Bounds",
        [_bounds(case, rows[:SHOWN]), the_rest(len(rows) - SHOWN, "candidate"), Facts(wording.notes(case))],
    )
    yield from rests_on
    yield Section(
        "arms", "Cost and quality of each", [_arms(case), the_rest(len(case.arms) - SHOWN, "arm")], Depth.RECORD
    )
    for number, row in enumerate(rows[:SHOWN]):
        yield _candidate(case, number, row, tests[number])
    if case.plan:
        yield Section("plan", "The plan", [_plan(case.plan, case.plan_pinned)], Depth.RECORD)
    yield _record(case)
    yield facts("claim", "Limits of this claim", [] if case.problems else wording.limits(case), Depth.RECORD)


def _tiles(case: FrontierCase, lead: Comparison) -> list[Tile]:
    """Of the leading candidate."""
    saving_usd, name = wording.saving_usd(case, lead), lead.candidate_arm
    tiles = [Tile("Would save" if saving_usd >= 0 else "Would cost more", dollars(abs(saving_usd)), f"with {name}")]
    if lead.judged_pairs:
        solved = "judged tasks" if lead.beneficial_changes is None else f"and {lead.beneficial_changes:,} newly solved"
        tiles.append(Tile("Newly failed", f"{lead.harmful_regressions:,} of {lead.judged_pairs:,}", solved))
    own_rate, other_rate = (case.arm(arm).acceptable_rate for arm in (name, case.reference_arm))
    if own_rate is not None:
        tiles.append(
            Tile("Acceptable", rate(own_rate), "" if other_rate is None else f"against {rate(other_rate)} now")
        )
    return tiles


def _plot(case: FrontierCase) -> Plot:
    def draw(width: int, height: int) -> str:
        return "".join(scatter(case, svg.Box(76, 24, width - 20, height - 46)))

    key = [(svg.marker(10, 10, shape, colour), words) for shape, colour, words in legend(case)]
    words = "Higher and further left is better. The lines from a mark reach to the worst that chance allows. Dashed lines are the limits."
    return Plot("Cost against quality", draw, key, words)


def _bounds(case: FrontierCase, rows: Sequence[Comparison]) -> Table:
    plan, arms = case.plan, [case.arm(row.candidate_arm) for row in rows]
    columns = {"Candidate": [row.candidate_arm for row in rows]}
    breakage = net = target = ""
    if plan is None:
        show = alike(arm.mean_effective_cost_usd for arm in arms)
        columns["Acceptable"] = [rate(arm.acceptable_rate) for arm in arms]
        columns["Cost"] = [show(arm.mean_effective_cost_usd or 0) for arm in arms]
    else:
        breakage = "" if plan.max_breakage_rate is None else f" (limit {percent(plan.max_breakage_rate)})"
        net = "" if plan.max_net_loss_rate is None else f" (limit {points(-plan.max_net_loss_rate)})"
        target = f" (target {percent(plan.min_cost_reduction_rate)})"
    if case.sample_seed is not None:
        columns["Pairs"] = [f"{row.judged_pairs:,}" for row in rows]
    if not case.unpaired:
        columns[f"Breakage at most{breakage}"] = [rate(row.breakage_rate_upper) for row in rows]
    columns[f"Net change, points{net}"] = list(map(net_range, rows))
    columns[f"Saving at least{target}"] = [rate(row.cost_reduction_rate_lower) for row in rows]
    columns["Verdict"] = [verdict(case, row) for row in rows]
    return Table(list(columns), list(zip(*columns.values(), strict=True)), f"l{'r' * (len(columns) - 2)}l")


def _arms(case: FrontierCase) -> Table:
    arms = sorted(case.arms, key=lambda arm: (arm.arm_id != case.reference_arm, arm.mean_effective_cost_usd or 0))
    show = alike(arm.mean_effective_cost_usd for arm in arms)
    rows = [
        (
            f"{arm.arm_id} (reference)" if arm.arm_id == case.reference_arm else arm.arm_id,
            rate(arm.acceptable_rate),
            show(arm.mean_effective_cost_usd),
            arm.case.decision if arm.case else "N/A",
            {True: "dominated", False: "on the frontier", None: "N/A"}[arm.dominated],
        )
        for arm in arms
        if arm.mean_effective_cost_usd is not None
    ]
    return Table(("Arm", "Acceptable", "Mean cost", "Own decision", "Pareto"), rows[:SHOWN], "lrrll")


def _candidate(case: FrontierCase, number: int, row: Comparison, tests: Sequence[Gauge]) -> Section:
    harmful = [f"Harmful tasks: {listed(row.harmful_task_ids, SHOWN)}."] if row.harmful_task_ids else []
    lines = Facts([candidate_wording.story(case, row), *candidate_wording.facts(case, row), *harmful])
    drawn = Gauges(tests, legend=_KEY)
    return Section(f"candidate-{number}", f"About {row.candidate_arm}", [drawn, lines], Depth.RECORD)


def _tolerances(own: Tolerances) -> str:
    limits = {"breakage": own.max_breakage_rate, "net loss": own.max_net_loss_rate}
    return ", ".join(f"{name} {percent(limit, 4)}" for name, limit in limits.items() if limit is not None)


def _plan(plan: Plan, is_pinned: bool) -> Table:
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
        **({} if plan.sample_seed is None else {"Seed of the sample": plan.sample_seed}),
        "Fewest tasks": f"{plan.min_paired_tasks:,}",
        **({"Confirms the plan": plan.confirms.plan_digest} if plan.confirms else {}),
    }
    return Table(("Setting", "Value"), [(name, str(value)) for name, value in settings.items()], "ll")


def _record(case: FrontierCase) -> Section:
    own = {arm.arm_id: arm.case for arm in case.arms if arm.case}
    entries = {
        "Plan digest": case.plan_digest,
        "Task manifest digest": case.task_manifest_digest,
        "Contract digest": next((arm.decision_contract_digest for arm in own.values()), None),
    }
    rows = [(a.arm_id, a.source, a.case.evidence_digest or "" if a.case else "N/A") for a in case.arms if a.source]
    sources = Table(("Arm", "Source", "Evidence digest"), rows[:SHOWN], "lll")
    return Section("record", "Record", [record(entries), sources, the_rest(len(rows) - SHOWN, "arm")], Depth.RECORD)
