"""How near a decision is to another, in the words that every report and screen uses."""

from ae_kernel import AssuranceCase
from ae_kernel.explanation import Sensitivity, Shortfall
from ae_kernel.numeric.figures import usd
from ae_kernel.phrases import counted, listed, quoted
from ae_render.decision.gauges import gauges_by_limit


def title(case: AssuranceCase) -> str:
    """The heading of the explanation."""
    return "What would lose this SCALE" if case.explanation and case.explanation.sensitivity else "How far off it is"


def sentences(case: AssuranceCase) -> list[str]:
    """One for each kind of change, or for each failed limit; none if no explanation was asked for."""
    if case.explanation is None:
        return []
    if case.explanation.sensitivity:
        return _changes(case.explanation.sensitivity)
    return [_shortfall(case, shortfall) for shortfall in case.explanation.shortfalls]


def _changes(least: Sensitivity) -> list[str]:
    labels, loss, factor = least.labels_to_flip, least.extra_loss_usd, least.price_multiple
    return [
        f"Turning {counted(labels, 'acceptable label')}, the most valuable first." if labels else "No turn of labels.",
        f"One more incident of {usd(loss)}, on task {quoted(least.extra_loss_task_id)}."
        if loss
        else "No one incident.",
        f"Trace spend of {factor:,.6g} times today's." if factor else "No rise in prices.",
    ]


def _shortfall(case: AssuranceCase, shortfall: Shortfall) -> str:
    of_gate = (gauge for gauge in gauges_by_limit(case) if gauge.result.check_id == shortfall.id and gauge.failures)
    gauge = next(
        (own for own in of_gate if (own.result.observed, own.result.limit) == (shortfall.observed, shortfall.limit)),
        None,
    )
    text = f"{shortfall.id}: {shortfall.message}"
    if gauge and shortfall.distance is not None:
        observed, limit, slack = gauge.figures()
        text = f"{gauge.label} is {observed}, which misses the limit of {limit} by {slack.lstrip('+-')}."
    tasks = shortfall.task_ids
    return f"{text} It is driven by {counted(len(tasks), 'task')}: {listed(tasks)}." if tasks else text
