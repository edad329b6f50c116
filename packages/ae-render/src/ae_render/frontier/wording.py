"""What a study's decision means, in the words that every report and screen uses."""

from collections import Counter
from collections.abc import Iterator

from ae_frontier.case import Comparison, FrontierCase, FrontierDecision
from ae_frontier.stats.net import NetFinding
from ae_kernel.costing.notes import Assumption
from ae_kernel.numeric.figures import apart, percent
from ae_kernel.phrases import counted, listed, quoted
from ae_render.decision.saving_wording import dollars
from ae_render.decision.wording import assumption_sentence
from ae_render.frontier import candidate_wording
from ae_render.frontier.candidate_wording import rate
from ae_render.outline import why_there_is_no_answer

_COMPONENTS = {"people": "human_minutes", "remediation": "remediation_cost_usd", "incidents": "incident_loss_usd"}
_NAMED_TASKS = 3
_IF_RANDOM = "This is no decision to switch, and it shows a cause only if the tasks were assigned at random."


def title(case: FrontierCase) -> str:
    """The decision, with the selected arm."""
    return f"{case.decision} {case.selected_arm or ''}".strip() + (", confirmed" if case.confirmed else "")


def summary(case: FrontierCase) -> str:
    """The decision in a few sentences."""
    return f"{headline(case)} {grounds(case)}"


def headline(case: FrontierCase) -> str:
    """The answer in one sentence."""
    reference = quoted(case.reference_arm)
    if case.decision is FrontierDecision.INCOMPLETE:
        return (
            f"{'More answers must be judged' if case.comparisons else 'Nothing can be chosen yet'}. This is not a pass."
        )
    if case.decision is FrontierDecision.ADOPT:
        return f"Switch from {reference} to {quoted(case.selected_arm)}."
    if case.decision is FrontierDecision.HOLD:
        return f"Keep {reference}."
    promising = [row.candidate_arm for row in by_promise(case) if candidate_wording.is_promising(row)]
    if not promising:
        return f"Nothing is shown to be cheaper than {reference} and about as good."
    return f"{listed(promising, 2)} look{'s' * (not promising[1:])} cheaper than {reference} and about as good."


def grounds(case: FrontierCase) -> str:
    """What was tried, and what a switch is worth."""
    if not case.comparisons:
        return why_there_is_no_answer(case.problems)
    lead, others = by_promise(case)[0], len(case.comparisons)
    tasks = f"the same {counted(lead.paired_tasks, 'task')}" + f", {case.trials} times each" * (case.trials > 1)
    tried = f"{quoted(case.reference_arm)} and {counted(others, 'alternative')} ran {tasks}."
    worth = f"On those tasks, {quoted(lead.candidate_arm)} would have saved {dollars(saving_usd(case, lead))}"
    if case.unpaired:
        tried, worth = _of_a_split(case, lead)
    if case.decision is FrontierDecision.INCOMPLETE:
        return f"{tried} {worth}, if it proves safe." if saving_usd(case, lead) > 0 else tried
    if case.decision is FrontierDecision.HOLD:
        return (
            f"{tried} {'None is' if others > 1 else 'The alternative is not'} shown to be both safe and cheap enough."
        )
    if case.decision is FrontierDecision.ADOPT:
        rank = "It is the cheapest that meets the plan" if others > 1 else "It meets the plan"
        return f"{tried} {worth}. {rank}{', on tasks that played no part in choosing it' * case.confirmed}."
    caveat = ", leaving out the people's time that the results record" * case.has_unpriced_minutes
    money = (
        f" {worth}{caveat}."
        if candidate_wording.is_promising(lead)
        else " The costs leave out people's time." * case.has_unpriced_minutes
    )
    claim = _IF_RANDOM if case.unpaired else "This is a first look without a plan, so it is no decision to switch."
    return f"{tried}{money} {claim}"


def _of_a_split(case: FrontierCase, lead: Comparison) -> tuple[str, str]:
    reference, own = (case.arm(arm) for arm in (case.reference_arm, lead.candidate_arm))
    tasks = counted(reference.tasks_run or 0, "task")
    tried = (
        f"{quoted(reference.arm_id)} had {tasks}, and {quoted(own.arm_id)} had {counted(own.tasks_run or 0, 'other')}."
    )
    return tried, f"On the former, {quoted(own.arm_id)} would have saved about {dollars(saving_usd(case, lead))}"


def saving_usd(case: FrontierCase, row: Comparison) -> float:
    """What the candidate would have saved on one run of the study's tasks."""
    before_usd, after_usd = (
        case.arm(arm).mean_effective_cost_usd or 0 for arm in (case.reference_arm, row.candidate_arm)
    )
    return (before_usd - after_usd) * (case.arms[0].tasks_run or row.paired_tasks)


def reasons(case: FrontierCase) -> list[str]:
    """Why: what the selected candidate is shown to do, or how each one fares. Any cautions follow the first."""
    if not case.comparisons:
        return []
    chosen, plan = selected(case), case.plan
    first, *others = (candidate_wording.story(case, row) for row in by_promise(case))
    cautions = [*case.cautions, *_what_is_sampled(by_promise(case)[0])]
    if chosen is None or plan is None:
        return [first, *cautions, *others]
    least, target = rate(chosen.cost_reduction_rate_lower), percent(plan.min_cost_reduction_rate)
    shown = [f"Allowing for chance, it saves at least {least}, and the plan asks for {target}."]
    if plan.max_breakage_rate is not None and chosen.breakage_rate_upper is not None:
        at_most, allowed = apart(100 * chosen.breakage_rate_upper, 100 * plan.max_breakage_rate, _in_100)
        shown.append(f"It newly fails at most {at_most} tasks in 100, and the plan allows {allowed}.")
    if plan.max_net_loss_rate is not None:
        shown.append(
            f"On balance it loses no more than the {candidate_wording.margin(case)} tasks in 100 that the plan allows."
        )
    return [first, *cautions, " ".join(shown)]


def _what_is_sampled(row: Comparison) -> list[str]:
    if row.sampling is None:
        return []
    tasks, labels = counted(row.paired_tasks, "task"), counted(row.sampling.labels, "judged answer")
    known = f"The cost of the calls is known for all {tasks}."
    if row.sampling.costs_of_all_pairs:
        return [f"{known} People's time is as assumed, and quality comes from {labels} on a random sample."]
    return [f"{known} Quality, people's time, rework and incidents come from {labels} on a random sample."]


def _in_100(count: float, extra_digits: int) -> str:
    return f"{round(count, 1 + extra_digits):g}"


def next_steps(case: FrontierCase) -> list[str]:
    """All steps, in plain words first."""
    if case.decision is FrontierDecision.INCOMPLETE:
        return list(dict.fromkeys(problem.fix for problem in case.problems))
    return [*plain_steps(case), *commands(case)]


def plain_steps(case: FrontierCase) -> list[str]:
    """What to do about the leading candidate, for any reader."""
    lead = by_promise(case)[0]
    name = quoted(lead.candidate_arm)
    read = [f"Read the tasks that {name} newly failed: {listed(lead.harmful_task_ids, _NAMED_TASKS)}."] * bool(
        lead.harmful_task_ids
    )
    if case.decision is FrontierDecision.INCOMPLETE:
        return [
            f"Judge about {counted(case.more_labels, 'more answer')}, in the order of the sample. You may stop and look at any time.",
            *read,
        ]
    if case.decision is FrontierDecision.HOLD:
        return [*read, *_after_a_hold(case, lead)]
    if case.decision is FrontierDecision.ADOPT:
        move = (
            f"Move work to {name} in steps."
            if case.confirmed
            else f"Confirm {name} on new tasks, and then move work to it in steps."
        )
        return [move, *read, *filter(None, [candidate_wording.unseen_incident(lead)])]
    if case.unpaired and candidate_wording.is_promising(lead):
        return [f"To see which tasks {name} newly fails, run both on the same ones. If you switch now, do so in steps."]
    if candidate_wording.is_promising(lead):
        return [*read, f"To decide, agree on how many new failures are tolerable, and then run {name} on new tasks."]
    if lead.net_finding is NetFinding.UNDECIDED and lead.mean_cost_reduction_rate > 0:
        if any(arm.judged_tasks != arm.tasks_run for arm in case.arms):
            return ["Judge more tasks of each group, in the order of its sample, to rule out chance."]
        more = lead.sampling.more_labels if lead.sampling else 0
        return [
            *read,
            f"Judge about {counted(more, 'more answer')}, to rule out chance." if more else _more_tasks(lead),
        ]
    return [f"Keep {quoted(case.reference_arm)}, or try other alternatives."]


def commands(case: FrontierCase) -> list[str]:
    """For whoever runs the study: the commands for those steps."""
    if case.decision is FrontierDecision.INCOMPLETE or case.unpaired:
        return []
    if case.decision is FrontierDecision.EXPLORATORY:
        return [
            "For a decision on these results, add a policy and a baseline: see agent-economics plan --help.",
            "For one that others can trust, freeze a plan first and run new tasks: agent-economics power sizes it.",
        ]
    if case.decision is FrontierDecision.ADOPT:
        return [] if case.confirmed else ["To confirm the selected arm, write a plan with plan --confirms."]
    lead = by_promise(case)[0]
    needs_a_look = {"decision", "cost"}.intersection(lead.failed)
    return (
        [f"Run evaluate on the evidence of {quoted(lead.candidate_arm)} to see its gates and costs."]
        if needs_a_look
        else []
    )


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
        lines.append(_costs_counted(case))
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
        "Two groups show a cause only if each task's group was chosen at random."
        if case.unpaired
        else "Pairing shows association, not cause, unless the order of routes was randomised.",
        "Nothing here validates the rubric, or predicts a provider's future behaviour.",
        *_of_the_bounds(case),
        "The saving's bound holds only while no task of a candidate can cost more than the cap."
        if capped
        else "The bootstrap cannot see an incident that the sample lacks.",
    ]


def _of_the_bounds(case: FrontierCase) -> list[str]:
    if case.sample_seed is not None:
        return [
            "The bounds assume independent tasks from the real workload, and hold wherever the labelling stops.",
            "Whoever labels can tell the arms apart by their order, so the labels are not blind.",
        ]
    return [
        "The bounds assume independent tasks from the real workload, and one look at a study of fixed size.",
        "The net bound is approximate, and lets a gain on one task offset a loss on another.",
    ]


def selected(case: FrontierCase) -> Comparison | None:
    """The selected arm's comparison."""
    return next((row for row in case.comparisons if row.candidate_arm == case.selected_arm), None)


def by_promise(case: FrontierCase) -> list[Comparison]:
    """The selected candidate first, then those with the fewest objections and the least harm."""

    def rank(row: Comparison) -> tuple[bool, int, float]:
        is_no_cheaper = not row.eligible and row.mean_cost_reduction_rate <= 0  # more tasks would not change that
        standing = (
            len(row.failed) + is_no_cheaper
            if case.plan
            else list(NetFinding).index(row.net_finding) + 3 * is_no_cheaper
        )
        if row.eligible or (not case.plan and not standing):
            return row.candidate_arm != case.selected_arm, standing, -(row.cost_reduction_rate_lower or 0)
        by_breakage = case.plan and case.plan.quality_rule != "net"
        return True, standing, (row.breakage_rate or 0) if by_breakage else -(row.acceptable_rate_delta or 0)

    return sorted(case.comparisons, key=rank)


def assumptions(case: FrontierCase) -> list[str]:
    """Each assumption once, with the values that it filled in all arms."""
    filled: dict[tuple[str, float], int] = {}
    for row in case.assumptions:
        filled[row.field, row.value] = filled.get((row.field, row.value), 0) + row.filled
    return [assumption_sentence(Assumption(field=field, value=value, filled=n)) for (field, value), n in filled.items()]


def _after_a_hold(case: FrontierCase, nearest: Comparison) -> Iterator[str]:
    name, plan = quoted(nearest.candidate_arm), case.plan
    assert plan is not None
    if "subgroup" in nearest.failed:
        groups = listed([group.name for group in nearest.subgroups if group.vetoes], _NAMED_TASKS)
        yield f"Keep {groups} away from {name}, and try that split as a new alternative."
    if "decision" in nearest.failed:
        yield f"Fix what keeps {name} from being worth scaling by itself."
    is_too_expensive = nearest.mean_cost_reduction_rate < plan.min_cost_reduction_rate
    breaks_too_much = plan.max_breakage_rate is not None and (nearest.breakage_rate or 0) > plan.max_breakage_rate
    if is_too_expensive:
        yield f"Lower the cost of {name}, or try a cheaper alternative. More tasks are unlikely to show the saving."
    elif nearest.failed == ("cost",) and plan.candidate_cost_cap_usd is not None:
        yield "The cap on a task's cost is too wide to show the saving on so few tasks. Plan a tighter cap, or more tasks."
    elif breaks_too_much:
        yield f"Fix what makes {name} fail them, or try another alternative. More tasks are unlikely to bring it within the plan."
    elif nearest.net_finding is not NetFinding.WORSE and "decision" not in nearest.failed:
        yield f"{_more_tasks(nearest)} Do not add tasks to this study, or loosen its limits now."


def _more_tasks(row: Comparison) -> str:
    is_of_net = row.tasks_to_decide and row.failed in ((), ("net",))
    size = f"about {counted(row.tasks_to_decide or 0, 'new task')}" if is_of_net else "more tasks"
    return f"There are too few tasks to rule out chance for {quoted(row.candidate_arm)}. Run a new study of {size}."


def _costs_counted(case: FrontierCase) -> str:
    """A cost that no attempt records, and that was assumed to be 0, was not seen."""
    attempts = sum(arm.judged_tasks or (arm.paired_tasks or 0) * case.trials for arm in case.arms)
    if any(row.sampling and row.sampling.costs_of_all_pairs for row in case.comparisons):
        attempts = 1  # no outcome has a cost of its own
    zeros = Counter[str]()
    for row in case.assumptions:
        zeros[row.field] += 0 if row.value else row.filled
    assumed = [part for part in case.cost_components if zeros[_COMPONENTS.get(part, "")] >= attempts]
    kinds = {
        "Costs counted": [part for part in case.cost_components if part not in assumed],
        "Assumed to be 0": assumed,
        "Not counted": [part for part in _COMPONENTS if part not in case.cost_components],
    }
    return " ".join(f"{kind}: {', '.join(parts)}." for kind, parts in kinds.items() if parts)
