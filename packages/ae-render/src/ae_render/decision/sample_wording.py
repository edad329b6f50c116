"""What a sample shows, in the words that every report and screen uses."""

from math import fsum

from ae_kernel import AssuranceCase, Decision
from ae_kernel.numeric.figures import percent, usd
from ae_kernel.numeric.rounding import difference
from ae_kernel.phrases import counted
from ae_kernel.sampling.standing import JudgeAgreement, Standing
from ae_render.outline import Table

LIMITS = (
    "The labels must be people's own, given in the sample order, under a seed that was drawn once.",
    "The bounds rest on the two ceilings. A task that costs more than its ceiling can hide among the unlabelled ones.",
)

_BOUNDED = {
    "acceptable_rate": ("Acceptable rate", "min"),
    "cost_per_acceptable_outcome_usd": ("Cost per acceptable outcome", "max"),
    "expected_net_value_per_attempt_usd": ("Net value per attempt", "min"),
    "incremental_net_value_vs_baseline_usd": ("Gain over the baseline", "min"),
}
"""The metrics that have bounds of the same name. Their limit in the policy has `min_` or `max_` before that."""


def partial_sample(case: AssuranceCase) -> Standing | None:
    """The case's sample, unless it has none or every task is labelled."""
    standing = case.sampling
    return standing if standing and standing.drawn < standing.tasks else None


def confidence(standing: Standing) -> str:
    """Such as `95% confidence`."""
    return f"{100 * standing.confidence:g}% confidence"


def headline(case: AssuranceCase, standing: Standing) -> str:
    """The acceptable rate, and what it rests on."""
    if case.metrics is None:
        return f"None of the {counted(standing.tasks, 'task')} has a label that counts yet."
    rate = standing.bounds.acceptable_rate
    estimate = f"about {percent(case.metrics.acceptable_rate)} of {counted(standing.tasks, 'task')} are acceptable"
    bounds = f"no fewer than {percent(rate.lower)} and no more than {percent(rate.upper or 0)}"
    labels = standing.labelled + (standing.unused_labels if standing.settled_gates else 0)
    return f"From {counted(labels, 'judged task')}, {estimate}: {bounds}, each with {confidence(standing)}."


def open_stop(case: AssuranceCase) -> list[str]:
    """For an ASSIST that more labels could still turn into a STOP, a line that says so."""
    checks = case.contract.checks if case.contract else ()
    stopping = {check.id for check in checks if check.failure_route is Decision.STOP}
    if case.decision is Decision.ASSIST and any(result.check_id in stopping for result in case.undecided):
        if partial_sample(case):
            return ["STOP is still open: more labels are needed to show whether the agent pays for itself."]
        return ["STOP is still possible: whether the agent pays for itself depends on how the open tasks close."]
    return []


def trusted(case: AssuranceCase) -> list[str]:
    """For a SCALE from a sample, the ceiling that it rests on, and the unseen loss that would undo it."""
    standing, terms = partial_sample(case), case.policy.sampling if case.policy else None
    if case.decision is not Decision.SCALE or standing is None or terms is None:
        return []
    line = f"This trusts that no task cost more than {usd(terms.max_outcome_cost_usd)} in people, rework and incidents."
    if (loss_usd := standing.unseen_incident_loss_usd) is not None:
        line += f" Incidents too rare for the labels to have shown one would erase the margin at {usd(loss_usd)} each."
    return [line]


def facts(case: AssuranceCase, standing: Standing) -> list[str]:
    """What is known exactly, what is estimated, and what the labels leave to do."""
    by_labels = "outcomes, their value, and the cost of people, remediation and incidents"
    source = f"Estimated from the first {standing.drawn:,} in a random order" if standing.drawn else "Not known yet"
    if standing.pending:
        source += f" ({standing.labelled:,} labelled and {standing.pending:,} open)"
    if standing.settled_gates:
        source = f"Estimated from all {standing.labelled + standing.unused_labels:,} labels"
    lines = [_known_exactly(case), f"{source}: {by_labels}."]
    if standing.settled_gates:
        lines.append(
            f"{counted(standing.unused_labels, 'label')} further down the order leave no doubt about "
            f"{counted(len(standing.settled_gates), 'gate')}, whatever the other tasks turn out to be."
        )
    elif standing.unused_labels:
        lines.append(
            f"Not used yet: {counted(standing.unused_labels, 'label')} further down the order. A label counts once "
            "every task before it has one, so give a task that nobody can judge the disposition pending."
        )
    if standing.judge:
        lines.append(_judge(standing.judge))
    return [*lines, *_labels_left(case, standing)]


def estimates(case: AssuranceCase, standing: Standing) -> Table:
    """The figures that have bounds, beside the policy's limits. There are none before the first label."""
    rows = []
    for name, (label, side) in _BOUNDED.items() if case.metrics else ():
        show, bounds = usd if name.endswith("_usd") else percent, getattr(standing.bounds, name)
        figures = (
            "none" if own is None else show(own) for own in (getattr(case.metrics, name), bounds.lower, bounds.upper)
        )
        limit = show(getattr(case.policy, f"{side}_{name}"))
        rows.append((label, *figures, f"at {'least' if side == 'min' else 'most'} {limit}"))
    return Table(("Figure", "Estimate", "At least", "At most", "Needed"), rows, "lrrrl")


def ceilings(case: AssuranceCase) -> list[str]:
    """The two promises that a sample rests on, worded as assumptions."""
    terms = case.policy.sampling if case.policy else None
    if terms is None:
        return []
    return [
        f"Assumed that no task costs more than {usd(terms.max_outcome_cost_usd)} in people, remediation and incidents "
        "(max_outcome_cost_usd).",
        f"Assumed that no task is worth more than {usd(terms.max_business_value_usd)} (max_business_value_usd).",
    ]


def _known_exactly(case: AssuranceCase) -> str:
    recorded_usd = difference(fsum([task.trace_cost_usd for task in case.tasks]), case.assumed_trace_cost_usd)
    known = (
        f"Known exactly: the recorded calls of all {counted(len(case.tasks), 'task')}, which cost {usd(recorded_usd)}."
    )
    if not case.assumed_trace_cost_usd:
        return known
    return f"{known} Another {usd(case.assumed_trace_cost_usd)} is assumed, for what the traces lack."


def _judge(judge: JudgeAgreement) -> str:
    if not judge.used:
        return (
            f"The judge's verdicts on {counted(judge.verdicts, 'task')} are not used: they cover mostly one end of the "
            "sample order, which would bias the result. Let the judge see every task."
        )
    role = f"A judge's verdicts on {counted(judge.verdicts, 'task')} can save labels, and never stand in for one."
    if not judge.compared:
        return role
    agreement = f"It agrees with {judge.agreed:,} of {counted(judge.compared, 'label')}"
    return f"{role} {agreement}, and accepts {counted(judge.flattered, 'task')} that the labels do not."


def _labels_left(case: AssuranceCase, standing: Standing) -> list[str]:
    if standing.more_labels:
        like = "are like those so far" if standing.labelled else "are all acceptable"
        return [f"Still needed: about {counted(standing.more_labels, 'label')}, if they {like}."]
    if case.decision is Decision.INCOMPLETE:
        return []
    if open_segments := [
        own.sampling.more_labels for own in case.segments if own.sampling and own.sampling.more_labels
    ]:
        undecided = counted(len(open_segments), "segment is undecided, and needs", "segments are undecided, and need")
        return [f"The whole needs no more labels. {undecided} about {sum(open_segments):,} more."]
    if open_stop(case):
        return [f"No more labels are needed to rule out SCALE, with {confidence(standing)}."]
    return [f"No more labels are needed. Labelling every task would give this decision, with {confidence(standing)}."]
