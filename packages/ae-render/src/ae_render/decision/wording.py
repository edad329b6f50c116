"""What a decision means and what to do about it, in the words that every report and screen uses."""

from msgspec import Struct

from ae_kernel import AssuranceCase, Baseline, CheckMode, CheckResult, CheckStatus, Decision
from ae_kernel.checking import worst_status
from ae_kernel.costing.costs import TaskCost
from ae_kernel.costing.metrics import Metrics
from ae_kernel.evidence.records import LabelSource
from ae_kernel.numeric.figures import percent, usd
from ae_kernel.phrases import counted
from ae_kernel.sampling.standing import MORE_LABELS
from ae_render.decision import answer_wording, change_wording, sample_wording, saving_wording, segment_wording
from ae_render.primitives.markdown import assumption_sentence

MEANING = {
    Decision.SCALE: "Give this agent more work.",
    Decision.ASSIST: "Keep a person in the loop.",
    Decision.STOP: "Do not give this agent more work.",
    Decision.INCOMPLETE: "No decision can be made yet. This is not a pass.",
}
COST_LABELS = {
    "model_cost_usd": "Model calls",
    "tool_cost_usd": "Tools and other events",
    "human_cost_usd": "People",
    "remediation_cost_usd": "Remediation",
    "incident_loss_usd": "Incidents",
}
CHECK_WARNINGS = "Check the assumptions and warnings that this rests on."
ALLOW_BREACHES = (
    "If a few tasks over the caps are tolerable, set max_cap_breach_rate in the policy, such as 0.01 for 1%."
)
RETAINED = "Argument values were retained in this evidence, so it may hold private data."
LIMITS = (
    "The decision holds for these tasks, labels, prices and limits. It does not predict other work or later models.",
    "Labels, values and the baseline are taken as given. Spend that the export lacks is not counted.",
    "A rare incident that this sample lacks is not in the figures.",
)
_REPETITION = "diagnostic.repeated-tool-shape"
_FEW_TASKS = 3
_RARE = 0.01
_ADVICE = {
    "gate.acceptable-rate": "Read the unacceptable outcomes, and fix their causes or send such tasks to people.",
    "gate.unit-economics": "Cut the largest cost ({largest}), or make more outcomes acceptable.",
    "gate.tail-cost": "Look into the dearest tasks, and add a review or a budget where they went wrong.",
    "gate.net-value": "Pause the rollout until value covers cost. The largest cost is {largest}.",
    "gate.counterfactual": "Keep the work with the baseline until the agent yields more per attempt.",
    "gate.runtime-caps": "Enforce the caps while the agent runs, and read the traces of the tasks over them.",
}


class Verdict(Struct, frozen=True):
    """All the results of one check, and the worst status among them."""

    check_id: str
    gate: bool
    status: CheckStatus
    results: list[CheckResult]

    @property
    def failures(self) -> list[CheckResult]:
        """The failed results."""
        return [result for result in self.results if result.status is CheckStatus.FAIL]


def verdicts(case: AssuranceCase) -> list[Verdict]:
    """One verdict for each check that gave a result, in the contract's order."""
    results: dict[str, list[CheckResult]] = {}
    for result in case.results:
        results.setdefault(result.check_id, []).append(result)
    return [
        Verdict(check.id, check.mode is CheckMode.GATE, worst_status(own), own)
        for check in (case.contract.checks if case.contract else ())
        if (own := results.get(check.id))
    ]


def summary(case: AssuranceCase) -> str:
    """The decision and the saving, in a few sentences."""
    return " ".join(filter(None, (MEANING[case.decision], saving_wording.headline(case), _grounds(case))))


def _grounds(case: AssuranceCase) -> str:
    gates = [verdict for verdict in verdicts(case) if verdict.gate]
    standing = sample_wording.partial_sample(case)
    if standing and [problem.code for problem in case.problems] == [MORE_LABELS]:
        return sample_wording.headline(case, standing)
    if case.decision is Decision.INCOMPLETE:
        return f"{counted(len(case.problems), 'problem')} to mend:"
    failed, metrics = sum(gate.status is CheckStatus.FAIL for gate in gates), case.metrics
    tally = (
        f"{failed} of {len(gates)} gates {'fails' if failed == 1 else 'fail'}"
        if failed
        else f"All {len(gates)} gates pass"
    )
    if standing:
        return f"{tally}. {sample_wording.headline(case, standing)}"
    assert metrics is not None
    unit = metrics.cost_per_acceptable_outcome_usd
    each = "" if unit is None else f", at {usd(unit)} each with all costs counted"
    outcome = f"{metrics.acceptable:,} of {counted(metrics.attempts, 'outcome')} ({percent(metrics.acceptable_rate)})"
    return f"{tally}. {outcome} {'is' if metrics.acceptable == 1 else 'are'} acceptable{each}."


def reasons(case: AssuranceCase) -> list[str]:
    """One line for each failed gate, those that stop first. Then the saving, cautions, segments and change."""
    beside = [*segment_wording.opening_lines(case), *change_wording.opening_lines(case)]
    if case.decision is Decision.INCOMPLETE:
        return [*saving_wording.details(case), *beside]
    gates = [*_gate_reasons(case), *sample_wording.open_stop(case)]
    return [*gates, *saving_wording.details(case), *sample_wording.trusted(case), *case.cautions, *beside]


def _gate_reasons(case: AssuranceCase) -> list[str]:
    if case.decision is Decision.SCALE and case.metrics and case.baseline:
        net, other = case.metrics.expected_net_value_per_attempt_usd, case.metrics.baseline_net_value_per_attempt_usd
        about = "about " if sample_wording.partial_sample(case) else ""
        return [f"A task yields {about}{usd(net)} after all costs, against {usd(other)} without the agent."]
    return [
        failures[0].message
        + (f" This gate has {counted(len(failures) - 1, 'more breach', 'more breaches')}." if failures[1:] else "")
        for failures in _failures(case)
    ]


def next_steps(case: AssuranceCase) -> list[str]:
    """What to do about each failed gate, about a segment that does worse, and about a limit that nobody chose."""
    return [*segment_wording.next_steps(case), *_gate_steps(case), *answer_wording.next_steps(case)]


def _gate_steps(case: AssuranceCase) -> list[str]:
    if case.decision is Decision.SCALE:
        steps = ["Widen the rollout in steps, and evaluate again on the new work."]
        if any(finding.check_id == "diagnostic.small-sample" for finding in case.findings):
            steps.append("Label more tasks: the sample is small (see Findings).")
        if case.assumptions or case.warnings:
            steps.append(CHECK_WARNINGS)
        return steps
    largest = _largest_cost(case.metrics) if case.metrics else "the traces"
    steps = [
        _ADVICE[check].format(largest=largest)
        if (check := failures[0].check_id) in _ADVICE
        else f"Mend what {check} reports."
        for failures in _failures(case)
    ]
    return [*steps, ALLOW_BREACHES] if _has_rare_breaches(case) else steps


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
    """What each check found. A repetition that many tasks share is told once, since it singles out none of them."""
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
    return messages


def notable_by_check(case: AssuranceCase) -> dict[str, list[str]]:
    """The findings, and the warnings of diagnostics that have none."""
    messages = findings_by_check(case)
    for verdict in verdicts(case):
        if not verdict.gate and verdict.status is CheckStatus.WARN and verdict.check_id not in messages:
            messages[verdict.check_id] = [result.message for result in verdict.results]
    return messages


def all_warnings(case: AssuranceCase) -> list[str]:
    """The case's warnings, with the one on retained arguments."""
    return [*case.warnings, RETAINED] if case.arguments_retained else list(case.warnings)


def cost_shares(metrics: Metrics) -> list[tuple[str, float, float]]:
    """Each part of the cost: its label, its dollars and its share of the total."""
    total = metrics.total_effective_cost_usd
    return [
        (label, getattr(metrics, part), getattr(metrics, part) / total if total else 0.0)
        for part, label in COST_LABELS.items()
    ]


def against_baseline(metrics: Metrics, baseline: Baseline) -> list[tuple[str, str, str]]:
    """Each figure per attempt: its label, the agent's and the baseline's."""
    baseline_value = baseline.acceptable_rate * baseline.value_per_acceptable_outcome_usd
    return [
        ("Acceptable rate", percent(metrics.acceptable_rate), percent(baseline.acceptable_rate)),
        ("Value", usd(metrics.total_value_usd / metrics.attempts), usd(baseline_value)),
        ("Effective cost", usd(metrics.mean_effective_cost_usd), usd(baseline.cost_per_attempt_usd)),
        ("Net value", usd(metrics.expected_net_value_per_attempt_usd), usd(metrics.baseline_net_value_per_attempt_usd)),
    ]


def _failures(case: AssuranceCase) -> list[list[CheckResult]]:
    failed = [failures for verdict in verdicts(case) if (failures := verdict.failures)]
    return sorted(failed, key=lambda failures: failures[0].on_failure is not Decision.STOP)


def _has_rare_breaches(case: AssuranceCase) -> bool:
    failed = (result for result in case.results if result.status is CheckStatus.FAIL)
    over = {result.task_id for result in failed if result.check_id == "gate.runtime-caps" and result.task_id}
    return 0 < len(over) <= _RARE * len(case.tasks)


def _largest_cost(metrics: Metrics) -> str:
    label, _, share = max(cost_shares(metrics), key=lambda row: row[1])
    return f"{label.lower()}, {percent(share)} of the total"
