"""From costed tasks to a decision: run the checks on one immutable view, and reduce their results."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from ae_kernel.case import AssuranceCase
from ae_kernel.contracts.checks import CheckMode, CheckOutput, CheckSpec, CheckStatus, Decision, EvaluationView
from ae_kernel.contracts.contract import check_output
from ae_kernel.costing.costs import TaskCost
from ae_kernel.costing.metrics import measure
from ae_kernel.errors import ContractError, Problem
from ae_kernel.evidence.records import TraceEvent
from ae_kernel.phrases import listed
from ae_kernel.sampling.estimates import estimated
from ae_kernel.sampling.sample import Sample, sample_of


def view_of(
    case: AssuranceCase, events: tuple[TraceEvent, ...], tasks: tuple[TaskCost, ...], earlier: Sample | None = None
) -> EvaluationView:
    """What checks see of these tasks, under the case's settings. An `earlier` sample of them gives their order."""
    assert case.basis and case.policy and case.baseline
    metrics = measure(tasks, case.baseline, case.identities)
    sample = None
    if case.policy.sampling is not None and any(task.acceptable is None for task in tasks):
        sample = sample_of(tasks, case.policy.sampling, earlier)
        metrics = estimated(metrics, sample)
    return EvaluationView(
        events=events,
        tasks=tasks,
        rates=case.basis.rates,
        policy=case.policy,
        baseline=case.baseline,
        metrics=metrics,
        sample=sample,
    )


def checked(case: AssuranceCase, view: EvaluationView, checks: Sequence[CheckSpec]) -> AssuranceCase:
    """The case with the results of these checks, and their decision. Raises `ContractError` if one oversteps."""
    able = [check for check in checks if view.sample is None or check.on_samples]
    unable = [check for check in checks if view.sample is not None and not check.on_samples]
    outputs = [run_check(check, view) for check in able]
    case = replace(
        case,
        problems=(*case.problems, *_unrun_gates(unable)),
        warnings=(*case.warnings, *_unrun_diagnostics(unable)),
        metrics=view.metrics if view.sample is None or view.sample.drawn else None,
        tasks=view.tasks,
        results=tuple(result for output in outputs for result in output.results),
        findings=tuple(finding for output in outputs for finding in output.findings),
    )
    routes = {result.on_failure for result in case.results if result.status is CheckStatus.FAIL}
    decision = decide(case.problems, routes)
    if decision is Decision.SCALE and view.sample is not None and case.undecided:
        decision = Decision.INCOMPLETE
    return replace(case, decision=decision)


def decide(problems: Collection[Problem], routes: Collection[Decision | None]) -> Decision:
    """Reduce the routes of failed gates to one decision. A problem, such as missing coverage, outranks any result."""
    if problems:
        return Decision.INCOMPLETE
    if Decision.STOP in routes:
        return Decision.STOP
    return Decision.ASSIST if routes else Decision.SCALE


def run_check(check: CheckSpec, view: EvaluationView) -> CheckOutput:
    """The check's output. Raises `ContractError` if it raises or oversteps."""
    try:
        output = check.run(view)
    except (Exception, SystemExit) as error:  # foreign code: an exit with status 0 would read as a pass
        raise ContractError(f"Check {check.id} raised {type(error).__name__}: {error}") from error
    return check_output(check, output, on_sample=view.sample is not None)


def _unrun_gates(unable: Sequence[CheckSpec]) -> list[Problem]:
    gates = [check.id for check in unable if check.mode is CheckMode.GATE]
    if not gates:
        return []
    problem = f"{listed(gates, 8)} can judge only a census, and some tasks have no label"
    fix = (
        "Label every task. Or take the built-in checks from default_checks(policy), and give on_samples=True to each "
        "gate of your own that reads no label."
    )
    return [Problem(code="gate-needs-census", where="checks", problem=problem, fix=fix)]


def _unrun_diagnostics(unable: Sequence[CheckSpec]) -> list[str]:
    diagnostics = [check.id for check in unable if check.mode is CheckMode.DIAGNOSTIC]
    return [f"{listed(diagnostics)} did not run, because some tasks have no label."] if diagnostics else []
