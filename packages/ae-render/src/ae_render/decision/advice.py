"""What to do about a decision, from its own figures."""

from math import ceil
from operator import attrgetter

from ae_kernel import AssuranceCase, Decision
from ae_kernel.costing.metrics import Metrics
from ae_kernel.costing.pricing import PriceList
from ae_kernel.numeric.figures import percent, usd
from ae_kernel.numeric.rounding import rounded
from ae_kernel.phrases import counted, quoted
from ae_render.decision import answer_wording, sample_wording, saving_wording, segment_wording, wording
from ae_render.decision.gauges import Gauge

CHECK_WARNINGS = "Check the assumptions and warnings that this rests on."
ALLOW_BREACHES = (
    "If a few tasks over the caps are tolerable, set max_cap_breach_rate in the policy, such as 0.01 for 1%."
)
_RARE = 0.01
_WORTH_A_STEP = 0.03
_HOW_TO_CUT = {
    "model_cost_usd": "try a cheaper model",
    "tool_cost_usd": "make fewer paid tool calls",
    "human_cost_usd": "make reviews and handovers quicker",
    "remediation_cost_usd": "find what causes the rework",
    "incident_loss_usd": "keep the agent from the tasks that caused losses",
}


def next_steps(case: AssuranceCase) -> list[str]:
    """All steps, in plain words first."""
    return [*plain_steps(case), *settings_to_change(case)]


def plain_steps(case: AssuranceCase) -> list[str]:
    """For any reader: about a segment that does worse, and about each limit that is missed."""
    metrics = case.metrics
    if case.decision is Decision.INCOMPLETE:
        return []
    if metrics is not None and case.decision is Decision.SCALE:
        return [*segment_wording.next_steps(case), *_after_a_green(case, metrics), *_avoidable(case)]
    steps = (_for_a_miss(case, gauge) for gauge in wording.missed(case))
    return [*segment_wording.next_steps(case), *dict.fromkeys(steps), *_avoidable(case)]


def settings_to_change(case: AssuranceCase) -> list[str]:
    """For whoever runs the command: the steps that need a flag or a key."""
    over = {gauge.failures for gauge in wording.missed(case) if gauge.measure.code in ("calls", "trace-cost")}
    is_rare = 0 < sum(over) <= _RARE * len(case.tasks)
    may_be_handovers = saving_wording.shown(case) and any(task.disposition == "unknown" for task in case.tasks)
    return [
        *[ALLOW_BREACHES] * is_rare,
        *["If people finished the failed tasks that took long, say so with --assume handed_over=yes."]
        * bool(may_be_handovers),
        *answer_wording.next_steps(case),
    ]


def _after_a_green(case: AssuranceCase, metrics: Metrics) -> list[str]:
    gain = f"{'about ' * bool(sample_wording.partial_sample(case))}{usd(metrics.incremental_net_value_vs_baseline_usd)}"
    steps = [f"Give it more {segment_wording.best_work(case) or 'tasks like these'}. A task gains {gain} on average."]
    if metrics.total_effective_cost_usd:
        steps.append(f"To gain more, {_cut(metrics)}")
    if any(finding.check_id == "diagnostic.small-sample" for finding in case.findings):
        steps.append(f"Judge more tasks soon, since {metrics.attempts:,} are too few to rule out chance.")
    if any(segment.sampling and segment.sampling.more_labels for segment in case.segments):
        steps.append("Judge more tasks before you rely on any group that is undecided.")
    return [*steps, CHECK_WARNINGS] if case.assumptions or case.warnings else steps


def _avoidable(case: AssuranceCase) -> list[str]:
    """The largest cause of avoidable spend, if it is 3% of the full cost, or of the calls' cost when a cap on that is missed."""
    if not case.excess or case.basis is None or case.metrics is None:
        return []
    from ae_adapters.reading.spend.avoidable import (  # these would slow the start of every decision
        avoidable_of,
        by_cause,
        costs_of,
    )
    from ae_render.usage import savings

    task_ids = {task.task_id for task in case.tasks}
    excess = (own for own in case.excess if own.call.task_id in task_ids)
    causes = avoidable_of(by_cause(costs_of(excess, PriceList(case.basis.rates))))
    is_over_cap = any(gauge.measure.code == "trace-cost" for gauge in wording.missed(case))
    whole_usd = case.metrics.model_cost_usd if is_over_cap else case.metrics.total_effective_cost_usd
    return [
        f"{savings.NAMES[cause.code]} cost up to {usd(cause.cost_usd)}. {cause.advice}"
        for cause in causes[:1]
        if cause.cost_usd and cause.cost_usd >= _WORTH_A_STEP * whole_usd
    ]


def _for_a_miss(case: AssuranceCase, gauge: Gauge) -> str:
    code, metrics = gauge.measure.code, case.metrics
    if code == "own":
        return f"Fix what {gauge.result.check_id} reports."
    if code in ("calls", "trace-cost", "over-a-cap") or metrics is None:
        worst = f", starting with {quoted(gauge.result.task_id)}" if gauge.result.task_id else ""
        return f"Stop the agent when a task reaches the cap, and read the tasks that went over{worst}."
    if code == "rate":
        return _more_acceptable(case, metrics)
    if code in ("p95", "task-cost"):
        worst_task = max(case.tasks, key=attrgetter("effective_cost_usd"))
        example = f"{quoted(worst_task.task_id)} at {usd(worst_task.effective_cost_usd)}"
        return f"Read the most expensive tasks, starting with {example}, and add a review or a budget where they went wrong."
    if code == "gain" and case.baseline is not None:
        return f"Go on with {saving_wording.baseline_of(case.baseline)} until the agent gains {gauge.figures()[2][1:]} more on a task."
    return f"To lower the cost, {_cut(metrics)}"


def _more_acceptable(case: AssuranceCase, metrics: Metrics) -> str:
    fix = "Fix their common causes, or send such tasks to people."
    failed = sum(task.acceptable is False and task.disposition != "pending" for task in case.tasks)
    short = ceil(rounded(case.policy.min_acceptable_rate * metrics.attempts)) - metrics.acceptable if case.policy else 0
    enough = (
        f" Another {short:,} would have met the minimum."
        if short > 0 and not sample_wording.partial_sample(case)
        else ""
    )
    return (
        f"Read the {counted(failed, 'result that was', 'results that were')} not acceptable.{enough} {fix}"
        if failed
        else "Judge more tasks, since these are too few to show the minimum."
    )


def _cut(metrics: Metrics) -> str:
    part = max(wording.COST_LABELS, key=lambda name: getattr(metrics, name))
    share = getattr(metrics, part) / (metrics.total_effective_cost_usd or 1)
    return f"{_HOW_TO_CUT[part]}, since {percent(share)} of the cost is for {wording.COST_LABELS[part].lower()}."
