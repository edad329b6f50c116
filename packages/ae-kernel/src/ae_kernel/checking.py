"""Run the checks on one immutable view of costed tasks, and reduce their results."""

from collections.abc import Iterable, Sequence
from itertools import chain

from msgspec.structs import replace

from ae_kernel.builtin.defaults import reads_labels
from ae_kernel.case import AssuranceCase
from ae_kernel.contracts.checks import (
    CheckMode,
    CheckOutput,
    CheckResult,
    CheckSpec,
    CheckStatus,
    Decision,
    EvaluationView,
)
from ae_kernel.contracts.contract import check_output
from ae_kernel.costing.costs import TaskCost
from ae_kernel.costing.metrics import Metrics, measure
from ae_kernel.errors import ContractError
from ae_kernel.evidence.records import TraceEvent
from ae_kernel.sampling import completions
from ae_kernel.sampling.bounds import Bounds, bounds_of
from ae_kernel.sampling.estimates import estimated
from ae_kernel.sampling.sample import Sample, sample_of

_AT_BEST = "That is if every task without a label turns out as well as it can."
_AT_WORST = "That is if every task without a label turns out as badly as it can."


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


def view_again(case: AssuranceCase, tasks: tuple[TaskCost, ...]) -> EvaluationView:
    """The view of some tasks of a finished case, with their own events."""
    return view_of(case, tuple(chain.from_iterable([task.events for task in tasks])), tasks)


class Reading:
    """What the checks make of one view. Raises `ContractError` if one oversteps."""

    def __init__(self, case: AssuranceCase, view: EvaluationView, checks: Sequence[CheckSpec]) -> None:
        self.view = view
        self.gates = [check for check in checks if check.mode is CheckMode.GATE]
        self.outputs = {check.id: run_check(check, view) for check in checks}
        self.metrics = view.metrics
        self.counted = view.sample.drawn if view.sample else view.tasks
        """The tasks whose outcomes stand for all in the metrics."""
        self.settled: list[str] = []
        """The gates that labels beyond the sample leave no doubt about, although the sample alone says otherwise."""
        self._extremes: tuple[Metrics, Metrics] | None = None
        if view.sample is not None and case.counts_later_labels and completions.unused_labels(view.sample):
            self._settle(case, view.sample)

    @property
    def undecided(self) -> list[CheckResult]:
        """The results of gates that a sample has not decided yet."""
        results = self._gate_results() if self.view.sample else ()
        return [result for result in results if result.status is CheckStatus.WARN]

    @property
    def decision(self) -> Decision:
        """The routes of the failed gates, reduced. It is INCOMPLETE while none has failed and some are undecided."""
        routes = {result.on_failure for result in self._gate_results() if result.status is CheckStatus.FAIL}
        if Decision.STOP in routes:
            return Decision.STOP
        if routes:
            return Decision.ASSIST
        return Decision.INCOMPLETE if self.undecided else Decision.SCALE

    def bounds(self, sample: Sample) -> Bounds:
        """Those of the sample, within what the settling labels allow."""
        bounds = bounds_of(sample, self.view.metrics)
        return completions.within(bounds, *self._extremes) if self._extremes else bounds

    def _gate_results(self) -> Iterable[CheckResult]:
        return (result for gate in self.gates for result in self.outputs[gate.id].results)

    def _settle(self, case: AssuranceCase, sample: Sample) -> None:
        """A gate that fails at best, or passes at worst, is decided whoever chose the labels."""
        worst = view_of(case, self.view.events, completions.at_worst(sample))
        best = view_of(case, self.view.events, completions.at_best(sample))
        for gate in filter(reads_labels, self.gates):
            for view, status, remark in ((best, CheckStatus.FAIL, _AT_BEST), (worst, CheckStatus.PASS, _AT_WORST)):
                output = run_check(gate, view)
                if worst_status(output.results) is status is not worst_status(self.outputs[gate.id].results):
                    results = (replace(result, message=f"{result.message} {remark}") for result in output.results)
                    self.outputs[gate.id] = CheckOutput(tuple(results))
                    self.settled.append(gate.id)
        if self.settled:
            self._extremes = worst.metrics, best.metrics
            self.counted = completions.as_sampled(sample)
            self.metrics = measure(self.counted, self.view.baseline, case.identities)


def worst_status(results: Iterable[CheckResult]) -> CheckStatus:
    """The worst status among the results."""
    return max({result.status for result in results}, key=list(CheckStatus).index, default=CheckStatus.PASS)


def run_check(check: CheckSpec, view: EvaluationView) -> CheckOutput:
    """The check's output. Raises `ContractError` if it raises or oversteps."""
    try:
        output = check.run(view)
    except (Exception, SystemExit) as error:  # foreign code: an exit with status 0 would read as a pass
        raise ContractError(f"Check {check.id} raised {type(error).__name__}: {error}") from error
    return check_output(check, output, on_sample=view.sample is not None)
