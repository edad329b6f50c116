"""What has changed since an earlier report, in the words that every report and screen uses."""

from ae_kernel import AssuranceCase
from ae_kernel.comparing.records import Change, Mover
from ae_kernel.numeric.figures import apart, percent, usd

TITLE = "Since the previous report"
HEADER = ("What moved", "Before", "Now", "Effect on net value per attempt")
_MOVERS = {
    "acceptable_rate": "the acceptable rate",
    "value_per_acceptable_outcome_usd": "the value of an acceptable outcome",
    "model_cost_usd": "the cost of model calls per attempt",
    "tool_cost_usd": "the cost of tools per attempt",
    "human_cost_usd": "the cost of people per attempt",
    "remediation_cost_usd": "the cost of remediation per attempt",
    "incident_loss_usd": "the loss from incidents per attempt",
}
_MOST_KEYS = 5


def opening_lines(case: AssuranceCase) -> list[str]:
    """What moved most, and whether the rules moved too."""
    if case.change is None:
        return []
    previous = case.change.previous_decision
    was = f"The previous decision was {'also ' * (previous is case.decision)}{previous}."
    return [f"{was} {_what_moved(case.change)}", *_rules(case.change)]


def rows(change: Change) -> list[tuple[str, str, str, str]]:
    """Each thing that moved, under `HEADER`."""
    return [
        (_MOVERS[mover.name].removeprefix("the ").capitalize(), *_figures(mover), _signed(mover.effect_usd))
        for mover in change.movers
    ]


def notes(case: AssuranceCase) -> list[str]:
    """What a reader needs to weigh the change."""
    if case.sampling is None or case.sampling.labelled == case.sampling.tasks:
        return []
    return ["Figures from a sample are estimates, so a move within their bounds may be chance."]


def _what_moved(change: Change) -> str:
    net_usd = change.metrics["expected_net_value_per_attempt_usd"]
    if net_usd is None:
        return "One of the two reports has no figures to compare."
    if not change.movers:
        return "The rate, the value and the costs of an attempt are the same."
    before, now = _figures(change.movers[0])
    net = f"{'rose' if net_usd > 0 else 'fell'} by {usd(abs(net_usd))}" if net_usd else "is the same"
    return f"Net value per attempt {net}. What moved most is {_MOVERS[change.movers[0].name]}, from {before} to {now}."


def _rules(change: Change) -> list[str]:
    changed = list(change.changed_keys[:_MOST_KEYS])
    if rest := len(change.changed_keys[_MOST_KEYS:]):
        changed.append(f"{rest:,} more")
    if "checks" in change.settings_changed:
        changed.append("the checks")
    return [f"The rules changed too, so the two decisions are not alike: {', '.join(changed)}."] if changed else []


def _figures(mover: Mover) -> tuple[str, str]:
    return apart(mover.before, mover.now, percent if mover.name == "acceptable_rate" else usd)


def _signed(amount_usd: float) -> str:
    return f"{'+' * (amount_usd > 0)}{usd(amount_usd)}"
