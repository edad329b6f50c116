"""What a study's decision means, in the words that every report and screen uses."""

from ae_frontier.case import UNPRICED_MINUTES, Comparison, FrontierCase, FrontierDecision
from ae_frontier.stats.net import NetFinding
from ae_kernel.costing.notes import Assumption
from ae_kernel.numeric.figures import percent, usd
from ae_kernel.phrases import counted, listed
from ae_render.frontier import candidate_wording
from ae_render.frontier.candidate_wording import points, rate
from ae_render.primitives.markdown import assumption_sentence

_COMPONENTS = ("people", "remediation", "incidents")
_MENDS = {
    "decision": "Run evaluate on the evidence of {}, and mend the gates that it fails.",
    "breakage": "Read the harmful tasks of {}, and mend what they have in common.",
    "net": "Read the harmful tasks of {}, and mend what they have in common.",
    "subgroup": "Keep the vetoing subgroup's tasks away from {}, and study that route as a new arm.",
    "cost": "Run evaluate on the evidence of {} to see where its cost goes.",
}


def title(case: FrontierCase) -> str:
    """The decision, with the selected arm."""
    return f"{case.decision} {case.selected_arm or ''}".strip() + (", confirmed" if case.confirmed else "")


def summary(case: FrontierCase) -> str:
    """The decision in a sentence or two."""
    if case.decision is FrontierDecision.INCOMPLETE:
        return f"No arm can be chosen yet. This is not a pass. {counted(len(case.problems), 'problem')} to mend:"
    tasks, candidates = counted(case.comparisons[0].paired_tasks, "paired task"), len(case.comparisons)
    if case.trials > 1:
        tasks += f" of {case.trials} trials each"
    if case.decision is FrontierDecision.EXPLORATORY:
        return _exploratory_summary(case, tasks)
    if case.decision is FrontierDecision.HOLD:
        which = "The candidate is not" if candidates == 1 else f"None of {candidates} candidates is"
        return f"Keep '{case.reference_arm}'. {which} shown to be both safe and cheap enough on {tasks}."
    eligible = sum(comparison.eligible for comparison in case.comparisons)
    rank = (
        "It is eligible"
        if candidates == 1
        else f"It is the cheapest eligible arm ({eligible} of {candidates} eligible)"
    )
    again = " that played no part in selecting it" if case.confirmed else ""
    return f"Switch from '{case.reference_arm}' to '{case.selected_arm}'. {rank} on {tasks}{again}."


def reasons(case: FrontierCase) -> list[str]:
    """Why: what the selected arm is shown to do, or what stands against the nearest candidates. Then any cautions."""
    return [*_candidate_reasons(case), *case.cautions] if case.comparisons else []


def _candidate_reasons(case: FrontierCase) -> list[str]:
    chosen, plan = selected(case), case.plan
    if plan is None:
        return [f"'{row.candidate_arm}' {candidate_wording.sentence(case, row)}" for row in by_promise(case)]
    if chosen is None:
        return [f"'{row.candidate_arm}': {' '.join(row.reasons)}" for row in by_promise(case)]
    before, after = (usd(case.arm(arm).mean_effective_cost_usd or 0) for arm in (case.reference_arm, case.selected_arm))
    most, margin = plan.max_breakage_rate, plan.max_net_loss_rate
    breakage = "it does not govern" if most is None else f"the tolerance is {percent(most)}"
    net = "it does not govern" if margin is None else f"the margin is {points(-margin)}"
    return [
        f"It costs {after} a task against {before}: a saving of {percent(chosen.mean_cost_reduction_rate)}, and at "
        f"least {rate(chosen.cost_reduction_rate_lower)}; the target is {percent(plan.min_cost_reduction_rate)}.",
        f"It breaks {counted(chosen.harmful_regressions, 'task')} and fixes {chosen.beneficial_changes:,}. Breakage is at "
        f"most {percent(chosen.breakage_rate_upper)}; {breakage}.",
        f"Its net change is {points(chosen.acceptable_rate_delta)} points, and at worst {points(chosen.net_change_lower)}; {net}.",
        "Its own decision is SCALE, and no subgroup vetoes it." if chosen.subgroups else "Its own decision is SCALE.",
    ]


def next_steps(case: FrontierCase) -> list[str]:
    """What to do about the decision."""
    if case.decision is FrontierDecision.INCOMPLETE:
        return list(dict.fromkeys(problem.fix for problem in case.problems))
    if case.decision is FrontierDecision.EXPLORATORY:
        return [
            "For a decision on these results, add a policy and a baseline: see agent-economics plan --help.",
            "For one that others can trust, freeze a plan first and run new tasks: agent-economics power sizes it.",
        ]
    if (chosen := selected(case)) is None:
        return _after_a_hold(case, by_promise(case)[0])
    confirm = "Confirm the selected arm on new tasks (plan --confirms), then roll it out in steps."
    steps = ["Roll it out in steps." if case.confirmed else confirm]
    if chosen.harmful_task_ids:
        steps.append("Read its harmful tasks before you switch.")
    risk = candidate_wording.unseen_incident(chosen)
    return steps + ([f"Judge this risk. {risk}"] if risk else [])


def notes(case: FrontierCase) -> list[str]:
    """What a reader needs to weigh the bounds."""
    if case.method is None:
        return []
    governing = "the net change and the saving" if case.plan is None else "the governing rule and the saving"
    lines = [
        f"Each bound is one-sided at alpha = {case.method.alpha}, for {100 * case.method.confidence_level:g}% confidence "
        f"in {governing} of all candidates together. The other bounds are not simultaneous with those."
    ]
    if case.dropped_arms:
        lines.append(f"Stopped early and left out: {listed(case.dropped_arms, 20)}. The bounds stay adjusted for them.")
    if case.predeclared:
        lines.append(plan_claim(case))
    if case.noise_floor is not None:
        lines.append(
            f"Noise floor: rerun against itself, the reference breaks {percent(case.noise_floor)} of tasks. Breakage "
            "counts each task's lowest trial, and the net change all its trials."
        )
    if case.cost_components:
        absent = ", ".join(part for part in _COMPONENTS if part not in case.cost_components)
        lines.append(
            f"Costs counted: {', '.join(case.cost_components)}." + (f" Not counted: {absent}." if absent else "")
        )
    return lines


def plan_claim(case: FrontierCase) -> str:
    """What is known of when the plan was fixed. A file cannot prove its own age."""
    if not case.predeclared:
        return "The plan was written after the results were known."
    if case.plan_pinned:
        return "The plan matches the digest that was pinned, so it has not changed since that pin was set."
    return "The plan declares that it was frozen before the runs. Only a digest kept from then can show it (--expect-plan)."


def limits(case: FrontierCase) -> list[str]:
    """What the result does not claim."""
    capped = case.method is not None and case.method.candidate_cost_cap_usd is not None
    exploratory = "A winner's cost and rank are exploratory until confirmed on new tasks: the best of several looks better than it is."
    return [
        *([] if case.confirmed else [exploratory]),
        "Pairing shows association, not cause, unless the order of routes was randomised.",
        "Nothing here validates the rubric, or predicts a provider's future behaviour.",
        "The bounds assume independent tasks from the real workload, and one look at a study of fixed size.",
        "The net bound is approximate, and lets a gain on one task offset a loss on another.",
        "The saving's bound holds only while no task of a candidate can cost more than the cap."
        if capped
        else "The bootstrap cannot see an incident that the sample lacks.",
    ]


def selected(case: FrontierCase) -> Comparison | None:
    """The selected arm's comparison."""
    return next((row for row in case.comparisons if row.candidate_arm == case.selected_arm), None)


def by_promise(case: FrontierCase) -> list[Comparison]:
    """The selected candidate first, then those with the fewest objections and the least harm."""

    def rank(row: Comparison) -> tuple[bool, int, float]:
        dearer = not row.eligible and row.mean_cost_reduction_rate <= 0  # more tasks would not mend that
        standing = len(row.failed) + dearer if case.plan else list(NetFinding).index(row.net_finding)
        if row.eligible or (not case.plan and not standing):
            return row.candidate_arm != case.selected_arm, standing, -(row.cost_reduction_rate_lower or 0)
        by_breakage = case.plan and case.plan.quality_rule != "net"
        return True, standing, row.breakage_rate if by_breakage else -row.acceptable_rate_delta

    return sorted(case.comparisons, key=rank)


def assumptions(case: FrontierCase) -> list[str]:
    """Each assumption once, with the values that it filled in all arms."""
    filled: dict[tuple[str, float], int] = {}
    for row in case.assumptions:
        filled[row.field, row.value] = filled.get((row.field, row.value), 0) + row.filled
    return [assumption_sentence(Assumption(field=field, value=value, filled=n)) for (field, value), n in filled.items()]


def _after_a_hold(case: FrontierCase, nearest: Comparison) -> list[str]:
    name = f"'{nearest.candidate_arm}'"
    failed = [test for test in nearest.failed if test not in ("breakage", "net") or nearest.harmful_task_ids]
    steps = list(dict.fromkeys(_MENDS[test].format(name) for test in failed))
    if "net" in nearest.failed and nearest.net_finding is NetFinding.UNDECIDED:
        steps.append(f"{candidate_wording.open_question(case, nearest, name)}.")
    return [
        *steps,
        "Where only a bound fails and the observed figure passes, plan a larger study on new tasks. "
        "Do not add tasks to this one, or loosen its limits now.",
    ]


def _exploratory_summary(case: FrontierCase, tasks: str) -> str:
    reference, margin = case.arm(case.reference_arm), candidate_wording.margin(case)
    close = [row for row in case.comparisons if row.net_finding is NetFinding.WITHIN_MARGIN]
    cheaper = sum((row.cost_reduction_rate_lower or 0) > 0 for row in close)
    many = f"{cheaper or 'none'} of {len(case.comparisons):,} candidates {'are' if cheaper > 1 else 'is'}"
    one = "the candidate is" if cheaper else "the candidate is not"
    which = many if case.comparisons[1:] else one
    caveat = ", leaving out the people's time that the results record" if UNPRICED_MINUTES in case.warnings else ""
    return (
        f"Against '{reference.arm_id}' ({rate(reference.acceptable_rate)} acceptable, "
        f"{usd(reference.mean_effective_cost_usd or 0)} a task) on {tasks}, {which} shown to be both cheaper and "
        f"within {margin} points{caveat}. This was not predeclared, and permits no switch."
    )
