"""One candidate's figures, in the words that every report and screen uses."""

from collections.abc import Iterator
from math import ceil, floor

from ae_frontier.case import Comparison, FrontierCase
from ae_frontier.stats.net import NetFinding
from ae_kernel.numeric.figures import percent, usd
from ae_kernel.numeric.rounding import rounded
from ae_kernel.phrases import SHOWN, counted, listed, quoted
from ae_render.primitives.money import alike

_FAILED = {
    "decision": "own decision",
    "breakage": "breakage",
    "net": "net change",
    "subgroup": "subgroup",
    "cost": "saving",
}
_ON_BALANCE = {
    NetFinding.WITHIN_MARGIN: "On balance it loses no more than {} tasks in 100.",
    NetFinding.UNDECIDED: "On balance it may lose more than {} tasks in 100.",
    NetFinding.WORSE: "On balance it loses more than {} tasks in 100.",
}
_NOTABLE_SHARE = 0.05


def rate(value: float | None) -> str:
    """A percentage, or N/A."""
    return "N/A" if value is None else percent(value)


def points(change: float) -> str:
    """A change in a rate, in percentage points with its sign."""
    return f"{100 * change:+.1f}"


def margin(case: FrontierCase) -> str:
    """The net margin, in points."""
    return f"{100 * case.method.net_margin:.6g}" if case.method else ""


def net_range(row: Comparison) -> str:
    """Both bounds on the net change."""
    if row.acceptable_rate_delta is None:
        return "N/A"
    return f"{points(row.net_change_lower)} to {points(row.net_change_upper)}"


def finding(row: Comparison) -> str:
    """The net finding."""
    return row.net_finding.replace("_", " ")


def verdict(case: FrontierCase, row: Comparison) -> str:
    """A candidate's standing in a few words."""
    if case.plan is None:
        return finding(row) if is_promising(row) or row.net_finding is not NetFinding.WITHIN_MARGIN else "not cheaper"
    if row.eligible:
        return "selected" if row.candidate_arm == case.selected_arm else "eligible"
    if not row.failed:
        return "undecided"
    return "fails " + ", ".join(_FAILED[test] for test in row.failed)


def is_promising(row: Comparison) -> bool:
    """Whether the candidate is shown to be both cheaper and within the margin."""
    return row.net_finding is NetFinding.WITHIN_MARGIN and (row.cost_reduction_rate_lower or 0) > 0


def story(case: FrontierCase, row: Comparison) -> str:
    """For any reader: what the candidate costs, what it gets wrong, and what stands against it."""
    return " ".join([f"{quoted(row.candidate_arm)} {_cost(case, row)}", _risk(case, row), *_objections(case, row)])


def _risk(case: FrontierCase, row: Comparison) -> str:
    reference = quoted(case.reference_arm)
    if case.unpaired:
        own, other = (case.arm(arm) for arm in (row.candidate_arm, case.reference_arm))
        judged = f"Of {counted(own.judged_tasks or 0, 'judged task')}, {rate(own.acceptable_rate)} are acceptable"
        chance = f"Allowing for chance, the difference is {net_range(row)} tasks in 100."
        return f"{judged}, against {rate(other.acceptable_rate)} of {other.judged_tasks:,} for {reference}. {chance}"
    if not row.judged_pairs:
        return "None of its tasks is judged yet."
    tasks = counted(row.judged_pairs, "judged task" if row.sampling else "task")
    failed = f"It failed {row.harmful_regressions:,} of {tasks} where {reference} succeeded"
    if row.beneficial_changes is None:
        return f"{failed}."
    return f"{failed}, and succeeded on {f'{row.beneficial_changes:,}' if row.beneficial_changes else 'none'} where that failed."


def _cost(case: FrontierCase, row: Comparison) -> str:
    arms, saving = (case.arm(row.candidate_arm), case.arm(case.reference_arm)), row.mean_cost_reduction_rate
    whole_usd = [arm.mean_effective_cost_usd or 0.0 for arm in arms]
    own, other = map(alike(whole_usd), whole_usd)
    text = f"costs {_more_or_less(saving)}, at {own} a task against {other}."
    own_calls_usd, other_calls_usd = (arm.mean_trace_cost_usd for arm in arms)
    if own_calls_usd is None or not other_calls_usd:
        return text
    saving_on_calls = 1 - own_calls_usd / other_calls_usd
    if abs(saving_on_calls - saving) < _NOTABLE_SHARE:
        return text
    rest_usd = [max(whole_usd[0] - own_calls_usd, 0), max(whole_usd[1] - other_calls_usd, 0)]
    own, other = map(alike(rest_usd), rest_usd)
    rest = f"people, rework and incidents cost {own} against {other}"
    return f"{text} Its calls cost {_more_or_less(saving_on_calls)}, and {rest}."


def _more_or_less(saving: float) -> str:
    return f"{percent(abs(saving))} {'less' if saving >= 0 else 'more'}"


def _objections(case: FrontierCase, row: Comparison) -> Iterator[str]:
    plan, tasks = case.plan, row.paired_tasks
    if (plan is None and row.acceptable_rate_delta is not None) or "net" in row.failed:
        yield _ON_BALANCE[row.net_finding].format(margin(case))
    if plan is None:
        return
    if row.sampling and row.judged_pairs and "breakage" in (*row.failed, *row.sampling.undecided):
        at_most, allowed = (
            f"{round(100 * (share or 0), 1):g}" for share in (row.breakage_rate_upper, plan.max_breakage_rate)
        )
        yield f"Allowing for chance, it could newly fail {at_most} tasks in 100, and the plan allows {allowed}."
    elif "breakage" in row.failed:
        most = floor(rounded((plan.max_breakage_rate or 0) * tasks))
        yield f"Allowing for chance, the failures could be {ceil((row.breakage_rate_upper or 0) * tasks):,}, and the plan allows {most:,}."
    if "cost" in row.failed:
        yield f"It is not shown to save the {percent(plan.min_cost_reduction_rate)} that the plan asks for."
    if "subgroup" in row.failed:
        yield f"It is not shown to be safe for {listed([group.name for group in row.subgroups if group.vetoes], 3)}."
    if "decision" in row.failed:
        own = case.arm(row.candidate_arm).case
        yield f"Taken by itself it gets {own.decision if own else 'no decision'}, and it needs SCALE."


def sentence(case: FrontierCase, row: Comparison) -> str:
    """The candidate's quality and cost, to follow its name."""
    saving, least = row.mean_cost_reduction_rate, row.cost_reduction_rate_lower
    cost = f"costs {_more_or_less(saving)}"
    if saving > 0:
        cost += f" (at least {percent(least)})" if least is not None and least > 0 else " (which may be chance)"
    loss = f"{-100 * row.net_change_upper:.1f}"
    if row.acceptable_rate_delta is None:
        text = cost
    elif row.net_finding is NetFinding.WITHIN_MARGIN:
        text = f"{cost} and stays within {margin(case)} points"
    elif row.net_finding is NetFinding.WORSE:
        text = f"{cost} {'but' if saving > 0 else 'and'} is worse, by at least {loss} points"
    else:
        lost = f" and loses at least {loss} points" if float(loss) > 0 else ""
        text = f"{cost}{lost}. {open_question(case, row, 'it')}"
    if row.break_even_value_usd is not None:
        text += f". It pays if an acceptable outcome is worth less than {usd(row.break_even_value_usd)}"
    return f"{text}."


def facts(case: FrontierCase, row: Comparison) -> list[str]:
    """All that is known of the candidate, apart from its harmful tasks."""
    lines = [*row.reasons, f"It {sentence(case, row)}"]
    if row.breakage_rate is not None and row.beneficial_changes is not None:
        lines.append(
            f"Breaks {row.harmful_regressions:,} and fixes {row.beneficial_changes:,} of {counted(row.judged_pairs, 'task')}. "
            f"Breakage is {percent(row.breakage_rate)} of all tasks, and {rate(row.conditional_breakage_rate)} of those "
            "that the reference gets acceptable."
        )
    if row.acceptable_rate_delta is not None:
        lines.append(f"The net change is {points(row.acceptable_rate_delta)} points, bounded by {net_range(row)}.")
    if case.trials > 1:
        always = f" ({listed(row.always_broken_task_ids, SHOWN)})" if row.always_broken_task_ids else ""
        broken = counted(len(row.always_broken_task_ids), "task")
        lines.append(f"It always breaks {broken}{always}, and is flaky on {len(row.flaky_task_ids):,} more.")
    lines += [
        f"Subgroup {quoted(group.name)}, {counted(group.paired_tasks, 'task')}: breakage at most "
        f"{percent(group.breakage_rate_upper)}, net change at worst {points(group.net_change_lower)} points; "
        f"{'a veto' if group.vetoes else 'no veto'}."
        for group in row.subgroups
    ]
    return [*lines, *filter(None, [unseen_incident(row)])]


def unseen_incident(row: Comparison) -> str:
    """The loss that would erase a saving's margin, if there is a margin."""
    if row.unseen_incident_loss_usd is None:
        return ""
    loss = usd(row.unseen_incident_loss_usd)
    return f"An incident too rare to show in {row.judged_pairs:,} tasks would erase the saving's margin at {loss} each."


def open_question(case: FrontierCase, row: Comparison, name: str) -> str:
    """An undecided net finding, and the study that would settle it."""
    question = f"Whether {name} stays within {margin(case)} points is undecided"
    if case.unpaired or (row.sampling and row.tasks_to_decide is None):
        return question
    if row.tasks_to_decide is None or case.method is None:
        return f"{question}: no practical number of tasks would tell"
    does = "does" if (row.acceptable_rate_delta or 0) > -case.method.net_margin else "does not"
    return f"{question}: at these rates, about {counted(row.tasks_to_decide, 'task')} would show that it {does}"
