"""What a decision means and what to do about it, in the words that every report and screen uses."""

from collections.abc import Callable

from ae_kernel import AssuranceCase, Baseline, CheckResult, CheckStatus, Decision
from ae_kernel.costing.costs import TaskCost
from ae_kernel.costing.metrics import Metrics
from ae_kernel.costing.notes import HANDOVER_MINUTES, Assumption
from ae_kernel.evidence.records import LabelSource
from ae_kernel.numeric.figures import apart, percent, usd
from ae_kernel.phrases import counted
from ae_kernel.sampling.standing import MORE_LABELS
from ae_render.decision import answer_wording, change_wording, sample_wording, saving_wording, segment_wording
from ae_render.decision.gauges import Gauge, gauges_by_limit, verdicts
from ae_render.outline import why_there_is_no_answer
from ae_render.primitives.money import alike

MEANING = {
    Decision.SCALE: "Give this agent more work.",
    Decision.ASSIST: "Keep a person in the loop.",
    Decision.STOP: "Do not give this agent more work.",
    Decision.INCOMPLETE: "No decision can be made yet. This is not a pass.",
}
COST_LABELS = {
    "model_cost_usd": "Model calls",
    "tool_cost_usd": "Tools",
    "human_cost_usd": "People",
    "remediation_cost_usd": "Rework",
    "incident_loss_usd": "Incidents",
}
RETAINED = "Argument values were retained in this evidence, so it may hold private data."
LIMITS = (
    "The decision holds for these tasks, labels, prices and limits. It does not predict other work or later models.",
    "Labels, values and the baseline are taken as given. Spend that the export lacks is not counted.",
    "A rare incident that this sample lacks is not in the figures.",
)
_REPETITION = "diagnostic.repeated-tool-shape"
_FEW_TASKS = 3
_ASSUMED = {
    "business_value_usd": "an acceptable result is worth {usd}",
    "human_minutes": "a person spends {number} on a task",
    "remediation_cost_usd": "a task causes {usd} of rework",
    "incident_loss_usd": "a task causes {usd} of losses",
    "unknown_event_cost_usd": "an event of unknown cost costs {usd}",
    "missing_output_tokens": "a call with a partial count has {number} more output tokens",
    "calls": "a total stands for {number} calls",
}


def summary(case: AssuranceCase) -> str:
    """The decision and the saving, in a few sentences."""
    return f"{MEANING[case.decision]} {grounds(case)}"


def grounds(case: AssuranceCase) -> str:
    """What the agent saved, and how many of its results are acceptable."""
    return f"{saving_wording.headline(case)} {_results(case)}".strip()


def _results(case: AssuranceCase) -> str:
    standing, metrics = sample_wording.partial_sample(case), case.metrics
    if standing and all(problem.code == MORE_LABELS for problem in case.problems):
        return sample_wording.headline(case, standing)
    if metrics is None or case.decision is Decision.INCOMPLETE:
        return why_there_is_no_answer(case.problems)
    unit = metrics.cost_per_acceptable_outcome_usd
    each = "" if unit is None else f", at {task_money(metrics)(unit)} each with all costs counted"
    results = f"{metrics.acceptable:,} of {counted(metrics.attempts, 'result')} ({rate_of(case, metrics)})"
    return f"{results} {'is' if metrics.acceptable == 1 else 'are'} acceptable{each}."


def task_money(metrics: Metrics) -> Callable[[float], str]:
    """Writes the amounts of one task that the answer gives side by side."""
    return alike([metrics.cost_per_acceptable_outcome_usd, metrics.incremental_net_value_vs_baseline_usd])


def rate_of(case: AssuranceCase, metrics: Metrics) -> str:
    """The acceptable rate, with as many digits as tell it from the minimum."""
    return apart(metrics.acceptable_rate, case.policy.min_acceptable_rate if case.policy else 0, percent)[0]


def reasons(case: AssuranceCase) -> list[str]:
    """One line for each limit that is missed, those that stop first. Then cautions, segments, change and the saving."""
    beside = [*segment_wording.opening_lines(case), *change_wording.opening_lines(case), *saving_wording.details(case)]
    if case.decision is Decision.INCOMPLETE:
        return [*_labels_to_go(case), *beside]
    return [*_of_limits(case), *sample_wording.open_stop(case), *sample_wording.trusted(case), *case.cautions, *beside]


def missed(case: AssuranceCase) -> list[Gauge]:
    """The limits that are missed, those that stop first."""
    failed = (gauge for gauge in gauges_by_limit(case) if gauge.failures)
    return sorted(failed, key=lambda gauge: gauge.result.on_failure is not Decision.STOP)


def _labels_to_go(case: AssuranceCase) -> list[str]:
    standing = sample_wording.partial_sample(case)
    more = standing.more_labels if standing else 0
    return [f"About {counted(more, 'more task needs', 'more tasks need')} to be judged."] if more else []


def _of_limits(case: AssuranceCase) -> list[str]:
    about = "about " if sample_wording.partial_sample(case) else ""
    if case.decision is not Decision.SCALE or case.metrics is None:
        return [_miss(gauge, about) for gauge in missed(case)]
    amounts_usd = case.metrics.expected_net_value_per_attempt_usd, case.metrics.baseline_net_value_per_attempt_usd
    net, other = map(alike(amounts_usd), amounts_usd)
    return [f"It meets every limit. A task yields {about}{net} after all costs, against {other} without the agent."]


def _miss(gauge: Gauge, about: str) -> str:
    result, (observed, limit, _) = gauge.result, gauge.figures()
    if gauge.measure.code == "own":
        return result.message
    if result.observed is None:
        return f"{gauge.measure.words} misses its limit of {limit}." if about else "No result is acceptable."
    if result.task_id is not None:
        over = counted(gauge.failures, "task is", "tasks are")
        return f"{gauge.measure.words} is {observed}, and {over} over the limit of {limit}."
    side = "below the minimum" if gauge.passing_side == "above" else "above the limit"
    return f"{gauge.measure.words} is {about}{observed}, {side} of {limit}."


def assumption_sentence(assumption: Assumption) -> str:
    """What was assumed, and how much it filled."""
    field, value, tasks = assumption.field, assumption.value, counted(assumption.filled, "task")
    if field == HANDOVER_MINUTES:
        return f"Assumed {value:g} minutes, a review and the work by hand, for {tasks} handed over without any."
    if field == "handed_over":
        return f"Assumed that {'a person' if value else 'nobody'} finished {tasks} that failed and took longer than a review (handed_over)."
    number = f"{value:,.6g}" + (" minute" if value == 1 else " minutes") * (field == "human_minutes")
    what = _ASSUMED[field].format(usd=usd(value), number=number)
    return f"Assumed that {what} ({field}), which filled {counted(assumption.filled, 'value')}."


def assumptions(case: AssuranceCase) -> list[str]:
    """Each value that was assumed, and the ceilings of a sample."""
    return [
        *answer_wording.assumptions(case),
        *map(assumption_sentence, case.assumptions),
        *sample_wording.ceilings(case),
    ]


def label_sources(case: AssuranceCase) -> list[str]:
    """Where the labels came from, and by which rule. Imports of one name and rule are told together."""
    alike: dict[tuple[str, str], list[LabelSource]] = {}
    for source in case.label_sources:
        alike.setdefault((source.file, source.rule), []).append(source)
    lines = []
    for (file, rule), sources in alike.items():
        which = f"SHA-256 {sources[0].sha256[:12]}" if len(sources) == 1 else f"{len(sources):,} imports"
        lines.append(
            f"{counted(sum(source.labels for source in sources), 'label')} came from {file} ({which}): {rule}."
        )
    return lines


def label_of(task: TaskCost) -> str:
    """How a task ended, under the heading Acceptable."""
    if task.disposition in ("pending", "handed_over"):
        return task.disposition.replace("_", " ")
    return {True: "yes", False: "no", None: "unlabelled"}[task.acceptable]


def period(case: AssuranceCase) -> str | None:
    """The days that `--since` and `--until` chose, if any."""
    chosen = case.period
    ends = [f"{word} {day}" for word, day in (("since", chosen.since), ("until", chosen.until)) if day]
    return f"tasks that began {' and '.join(ends)} ({chosen.zone})" if ends else None


def limits(case: AssuranceCase) -> tuple[str, ...]:
    """What the decision does not claim."""
    return (*LIMITS[:2], *sample_wording.LIMITS) if sample_wording.partial_sample(case) else LIMITS


def status_of(case: AssuranceCase, result: CheckResult) -> str:
    """A result's status, as reports spell it."""
    if result.status is CheckStatus.WARN and result in case.undecided:
        return "UNDECIDED"
    return f"FAIL: {result.on_failure}" if result.status is CheckStatus.FAIL else result.status


def findings_by_check(case: AssuranceCase) -> dict[str, list[str]]:
    """What each check found, or else warns of. A repetition that many tasks share is told once."""
    messages: dict[str, list[str]] = {}
    for finding in case.findings:
        messages.setdefault(finding.check_id, []).append(finding.message)
    repeating = messages.get(_REPETITION, [])
    if case.policy and len(repeating) > _FEW_TASKS and 4 * len(repeating) >= len(case.tasks):
        habit = (
            f"{len(repeating):,} of {counted(len(case.tasks), 'task')} make {case.policy.repetition_warning_threshold:,} "
            "or more like tool calls running, so this may be how the agent works. If the longest runs, below, are no "
            "loops, raise repetition_warning_threshold in the policy."
        )
        messages[_REPETITION] = [habit, *repeating[:_FEW_TASKS]]
    for verdict in verdicts(case):
        if not verdict.gate and verdict.status is CheckStatus.WARN and verdict.check_id not in messages:
            messages[verdict.check_id] = [result.message for result in verdict.results]
    return messages


def all_warnings(case: AssuranceCase) -> list[str]:
    """The case's warnings, with the one on retained arguments."""
    return [*case.warnings, RETAINED] if case.arguments_retained else list(case.warnings)


def against_baseline(case: AssuranceCase, metrics: Metrics, baseline: Baseline) -> list[tuple[str, str, str]]:
    """Each figure of one task: its label, the agent's and the baseline's."""
    amounts_usd = {
        "Value": (
            metrics.total_value_usd / metrics.attempts,
            baseline.acceptable_rate * baseline.value_per_acceptable_outcome_usd,
        ),
        "Full cost": (metrics.mean_effective_cost_usd, baseline.cost_per_attempt_usd),
        "Net value": (metrics.expected_net_value_per_attempt_usd, metrics.baseline_net_value_per_attempt_usd),
    }
    show = alike(amount for pair in amounts_usd.values() for amount in pair)
    rows = [(label, show(own), show(other)) for label, (own, other) in amounts_usd.items()]
    return [("Acceptable", rate_of(case, metrics), percent(baseline.acceptable_rate)), *rows]
