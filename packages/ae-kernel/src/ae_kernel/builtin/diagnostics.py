"""The three built-in diagnostics. Users pin a digest of this source, so any edit changes their contract."""

from collections.abc import Iterable

from ae_kernel.contracts.checks import CheckOutput, CheckResult, CheckStatus, EvaluationView, Finding
from ae_kernel.evidence.records import TraceEvent
from ae_kernel.numeric.binomial import lower_bound
from ae_kernel.numeric.figures import apart, percent


def repeated_tool_shape(view: EvaluationView) -> CheckOutput:
    """Finds tasks that call one tool with one argument shape many times running. Model calls between do not count."""
    check, threshold = "diagnostic.repeated-tool-shape", view.policy.repetition_warning_threshold
    runs = [(*_longest_run(task.events), task.task_id) for task in view.tasks if task.calls >= threshold]
    findings = [
        Finding(check, f"Task '{task}' calls '{tool}' {length:,} times running with one argument shape.", task)
        for length, tool, task in sorted((run for run in runs if run[0] >= threshold), key=lambda run: -run[0])
    ]
    return _output(check, findings, f"Tasks that repeat a tool call {threshold:,} or more times running")


def directed_cycle(view: EvaluationView) -> CheckOutput:
    """Finds tasks whose dependency edges form a cycle."""
    check = "diagnostic.directed-cycle"
    cycles = [(_cycle(task.edges), task.task_id) for task in view.tasks if task.edges]
    findings = [
        Finding(check, f"Task '{task}' has a dependency cycle of length {len(cycle):,} through '{min(cycle)}'.", task)
        for cycle, task in cycles
        if cycle
    ]
    return _output(check, findings, "Tasks with a dependency cycle")


def small_sample(view: EvaluationView) -> CheckOutput:
    """Finds figures that rest on too few tasks."""
    check, metrics, least = "diagnostic.small-sample", view.metrics, view.policy.min_acceptable_rate
    bound = lower_bound(metrics.acceptable_inputs, metrics.distinct_inputs, 0.05)
    messages = []
    if bound < least <= metrics.acceptable_rate:
        seen, limit = apart(bound, least, percent)
        messages.append(f"The acceptable rate passes, but its 95% lower bound of {seen} is below {limit}.")
    if metrics.attempts < 20:
        messages.append("With fewer than 20 tasks, the p95 cost is just the cost of the dearest one.")
    return _output(check, [Finding(check, message) for message in messages], "Figures that rest on too few tasks")


def _output(check: str, findings: list[Finding], what: str) -> CheckOutput:
    status = CheckStatus.WARN if findings else CheckStatus.PASS
    return CheckOutput((CheckResult(check, status, f"{what}: {len(findings):,}."),), tuple(findings))


def _longest_run(events: Iterable[TraceEvent]) -> tuple[int, str]:
    longest, longest_tool, length, tool, shape = 0, "", 0, None, None
    for event in events:
        if event.event_type == "tool":
            this_shape = event.arguments.shape  # type: ignore[attr-defined]
            length = length + event.calls if event.name == tool and this_shape == shape else event.calls
            tool, shape = event.name, this_shape
            if length > longest:
                longest, longest_tool = length, tool
    return longest, longest_tool


def _cycle(edges: Iterable[tuple[str, str]]) -> list[str]:
    """The events on one cycle, or none. A depth-first walk without recursion, so a long chain is no risk."""
    unvisited: dict[str, list[str]] = {}
    for start, end in edges:
        unvisited.setdefault(start, []).append(end)
    for root in unvisited:
        path = {root: 0}
        while path:
            node = next(reversed(path))
            if not unvisited.get(node):
                path.popitem()
            elif (following := unvisited[node].pop()) in path:
                return list(path)[path[following] :]
            else:
                path[following] = len(path)
    return []
