"""What has changed since an earlier report, in the words that every report and screen uses."""

from ae_kernel import AssuranceCase
from ae_kernel.comparisons import Change, Mover
from ae_kernel.numeric.figures import apart, percent, usd
from ae_render.decision.sample_wording import partial_sample
from ae_render.decision.segment_wording import described
from ae_render.outline import Bars, Block, Facts, Section
from ae_render.primitives import charts

_MOVERS = {
    "acceptable_rate": "the acceptable rate",
    "value_per_acceptable_outcome_usd": "the value of an acceptable result",
    "handed_over_value_usd": "the value of work that people finished per task",
    "model_cost_usd": "the cost of model calls per task",
    "tool_cost_usd": "the cost of tools per task",
    "human_cost_usd": "the cost of people per task",
    "remediation_cost_usd": "the cost of rework per task",
    "incident_loss_usd": "the loss from incidents per task",
}
_MOST_KEYS = 5


def opening_lines(case: AssuranceCase) -> list[str]:
    """What moved most, and whether the rules moved too."""
    if case.change is None:
        return []
    previous = case.change.previous_decision
    was = f"The previous decision was {'also ' * (previous is case.decision)}{previous}."
    moved = f"{was} {_what_moved(case.change)}{_open_tasks(case, case.change)}"
    unlike = ["The rules changed too, so the two decisions are not alike."] if _changed(case.change) else []
    return [moved, *_segment_that_moved(case, case.change), *unlike]


def section(case: AssuranceCase) -> Section:
    """Each thing that moved, and what a reader needs to weigh that."""
    parts = [
        (
            _MOVERS[mover.name].removeprefix("the ").capitalize(),
            mover.effect_usd,
            _signed(mover.effect_usd),
            " to ".join(_figures(mover)),
        )
        for mover in (case.change.movers if case.change else ())
    ]
    bars = [bar._replace(tone="bad") if bar.figure.startswith("-") else bar for bar in charts.bars(parts)]
    note = "Figures from a sample are estimates, so a move within their bounds may be chance."
    header = ("What moved", "Effect on net value per task", "From and to")
    blocks: list[Block] = [Bars(bars, header), Facts([note] if bars and partial_sample(case) else [])]
    return Section("change", "Since the previous report", blocks)


def _what_moved(change: Change) -> str:
    net_usd = change.metrics["expected_net_value_per_attempt_usd"]
    if change.labels_set_aside:
        return "Outcomes are not compared, because one of the two samples has labels that wait for those of new tasks."
    if net_usd is None:
        return "One of the two reports has no figures to compare."
    if not change.movers:
        return "The rate, the value and the costs of a task are the same."
    before, now = _figures(change.movers[0])
    net = f"{'rose' if net_usd > 0 else 'fell'} by {usd(abs(net_usd))}" if net_usd else "is the same"
    return f"Net value per task {net}. What moved most is {_MOVERS[change.movers[0].name]}, from {before} to {now}."


def _open_tasks(case: AssuranceCase, change: Change) -> str:
    """The newest tasks are the most often open, which would otherwise read as a drop."""
    if change.previous_pending_rate is None or partial_sample(case) or not change.movers:
        return ""
    rate = case.pending.tasks / len(case.tasks) if case.pending else 0.0
    before, now = percent(change.previous_pending_rate), percent(rate)
    if before == now:
        return ""
    return (
        f" Open tasks count as not acceptable, and their share went from {before} to {now}, which moves these figures "
        "whatever the agent did."
    )


def _segment_that_moved(case: AssuranceCase, change: Change) -> list[str]:
    if not change.segments:
        return []
    if all(segment.previous_decision is None for segment in change.segments):
        return ["The previous report was not split into the same groups, so they are not compared."]
    moved = change.segments[0]
    net_usd, rate_change = (moved.metrics[name] for name in ("expected_net_value_per_attempt_usd", "acceptable_rate"))
    now = next((segment.metrics for segment in case.segments if segment.key == moved.key), None)
    if not net_usd or rate_change is None or now is None:
        return []
    before, after = apart(now.acceptable_rate - rate_change, now.acceptable_rate, percent)
    rate = f"went from {before} to {after}" if rate_change else f"is still {after}"
    decision = f"is still {moved.decision}"
    if moved.previous_decision is not moved.decision:
        decision = f"went from {moved.previous_decision} to {moved.decision}"
    return [
        f"The group that moved most is that with {described(moved.key)}. Its acceptable rate {rate}, its net value "
        f"per task moved by {_signed(net_usd)}, and its decision {decision}."
    ]


def _changed(change: Change) -> list[str]:
    changed = list(change.changed_keys[:_MOST_KEYS])
    if rest := len(change.changed_keys[_MOST_KEYS:]):
        changed.append(f"{rest:,} more")
    return [*changed, "the checks"] if "checks" in change.settings_changed else changed


def rules(case: AssuranceCase) -> list[str]:
    """Which of the rules changed, by their keys."""
    changed = _changed(case.change) if case.change else []
    return [f"These rules changed since the previous report: {', '.join(changed)}."] if changed else []


def _figures(mover: Mover) -> tuple[str, str]:
    return apart(mover.before, mover.now, percent if mover.name == "acceptable_rate" else usd)


def _signed(amount_usd: float) -> str:
    return f"{'+' * (amount_usd > 0)}{usd(amount_usd)}"
