"""One candidate's figures, in the words that every report and screen uses."""

from ae_frontier.case import Comparison, FrontierCase
from ae_frontier.stats.net import NetFinding
from ae_kernel.numeric.figures import percent, usd
from ae_kernel.phrases import SHOWN, counted, listed, quoted

_FAILED = {
    "decision": "own decision",
    "breakage": "breakage",
    "net": "net change",
    "subgroup": "subgroup",
    "cost": "saving",
}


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
    return f"{points(row.net_change_lower)} to {points(row.net_change_upper)}"


def finding(row: Comparison) -> str:
    """The net finding."""
    return row.net_finding.replace("_", " ")


def verdict(case: FrontierCase, row: Comparison) -> str:
    """A candidate's standing in a few words."""
    if case.plan is None:
        return finding(row)
    if row.eligible:
        return "selected" if row.candidate_arm == case.selected_arm else "eligible"
    return "fails " + ", ".join(_FAILED[test] for test in row.failed)


def sentence(case: FrontierCase, row: Comparison) -> str:
    """The candidate's quality and cost, to follow its name."""
    saving, least = row.mean_cost_reduction_rate, row.cost_reduction_rate_lower
    cost = f"costs {percent(abs(saving))} {'less' if saving >= 0 else 'more'}"
    if saving > 0:
        cost += f" (at least {percent(least)})" if least is not None and least > 0 else " (which may be chance)"
    loss = f"{-100 * row.net_change_upper:.1f}"
    if row.net_finding is NetFinding.WITHIN_MARGIN:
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
    lines = [
        *row.reasons,
        f"It {sentence(case, row)}",
        f"Breaks {row.harmful_regressions:,} and fixes {row.beneficial_changes:,} of {counted(row.paired_tasks, 'task')}. "
        f"Breakage is {percent(row.breakage_rate)} of all tasks, and {rate(row.conditional_breakage_rate)} of those "
        "that the reference gets acceptable.",
        f"The net change is {points(row.acceptable_rate_delta)} points, bounded by {net_range(row)}.",
    ]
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
    return f"An incident too rare to show in {row.paired_tasks:,} tasks would erase the saving's margin at {loss} each."


def open_question(case: FrontierCase, row: Comparison, name: str) -> str:
    """An undecided net finding, and the study that would settle it."""
    question = f"Whether {name} stays within {margin(case)} points is undecided"
    if row.tasks_to_decide is None or case.method is None:
        return f"{question}: no practical number of tasks would tell"
    does = "does" if row.acceptable_rate_delta > -case.method.net_margin else "does not"
    return f"{question}: at these rates, about {counted(row.tasks_to_decide, 'task')} would show that it {does}"
