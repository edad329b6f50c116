"""From costed tasks to a decision, when it is not known how some of them ended.

The gates are run with such tasks at their worst and at their best. What holds both ways is decided, and the rest is open.
"""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from math import fsum

from msgspec.structs import replace

from ae_kernel.case import AssuranceCase, Pending
from ae_kernel.checking import Reading, view_of, worst_status
from ae_kernel.contracts.checks import CheckMode, CheckResult, CheckSpec, CheckStatus, Decision, EvaluationView
from ae_kernel.costing.costs import TaskCost
from ae_kernel.errors import Problem
from ae_kernel.evidence.join import about_tasks
from ae_kernel.numeric.rounding import rounded
from ae_kernel.phrases import listed
from ae_kernel.sampling.completions import spanning
from ae_kernel.sampling.projection import more_labels
from ae_kernel.sampling.sample import sample_of
from ae_kernel.sampling.standing import MORE_LABELS, Standing, more_labels_needed, standing_of
from ae_kernel.saving import Saving, saving_of

PENDING_TASKS, HANDOVER_UNKNOWN = "pending-tasks", "handover-unknown"
OPEN_CODES = (MORE_LABELS, PENDING_TASKS, HANDOVER_UNKNOWN)
"""The problems of evidence that is sound, and does not say enough yet."""


class Verdict:
    """Decides the tasks of a view, under the case's settings. Raises `ContractError` if a check oversteps."""

    def __init__(self, case: AssuranceCase, view: EvaluationView, checks: Sequence[CheckSpec]) -> None:
        self._case, self._view = case, view
        self._unable = [check for check in checks if view.sample is not None and not check.on_samples]
        self._worst = Reading(case, view, [check for check in checks if check not in self._unable])
        ended_otherwise = [task for task in view.tasks if task.disposition]
        self._pending = [task for task in ended_otherwise if task.disposition == "pending"]
        self._unknown = [task for task in ended_otherwise if task.disposition == "unknown"]
        self._closed = self._with_well_ended(self._pending)
        self._handed_over = self._with_well_ended(self._unknown)
        self._best = self._closed if self._pending else self._handed_over
        if self._pending and self._unknown:
            self._best = self._with_well_ended([*self._pending, *self._unknown])
        self._answers = _joint(self._worst, self._closed), _joint(self._handed_over, self._best)
        """What follows if the unknown tasks were only reviewed, and if they were handed over."""

    @property
    def decision(self) -> Decision:
        """A problem, such as missing coverage, outranks any result."""
        reviewed, handed_over = self._answers
        is_blocked = self._case.problems or any(check.mode is CheckMode.GATE for check in self._unable)
        is_agreed = isinstance(reviewed, Decision) and reviewed is handed_over
        return Decision(reviewed) if is_agreed and not is_blocked else Decision.INCOMPLETE

    def case(self, where: str) -> AssuranceCase:
        """The case with its results, its figures and whatever keeps it open. `where` names the outcomes."""
        worst = self._worst
        results, undecided = self._results()
        standing = self._standing()
        problems = [*self._case.problems, *_unrun_gates(self._unable)]
        if standing and MORE_LABELS in self._answers:
            problems.append(more_labels_needed(standing, undecided, where))
        if PENDING_TASKS in self._answers:
            problems.append(self._pending_problem(where))
        if self._answers[0] != self._answers[1]:
            problems.append(self._handover_problem(where))
        return replace(
            self._case,
            decision=self.decision,
            problems=tuple(problems),
            warnings=(*self._case.warnings, *_unrun_diagnostics(self._unable)),
            metrics=worst.metrics if worst.counted else None,
            tasks=self._view.tasks,
            results=tuple(results),
            undecided=tuple(undecided),
            findings=tuple(finding for output in worst.outputs.values() for finding in output.findings),
            sampling=standing,
            pending=Pending(len(self._pending), self._best.decision) if self._pending else None,
            saving=self._saving(standing) if worst.counted else None,
            handed_over_value_usd=_handed_over_value_usd(worst),
        )

    def _with_well_ended(self, tasks: Collection[TaskCost]) -> Reading:
        if not tasks:
            return self._worst
        better = {task.task_id: _well_ended(task) for task in tasks}
        all_tasks = tuple([better.get(task.task_id, task) for task in self._view.tasks])
        return Reading(
            self._case, view_of(self._case, self._view.events, all_tasks, self._view.sample), self._worst.gates
        )

    def _results(self) -> tuple[list[CheckResult], list[CheckResult]]:
        """Those of the worst reading, and the undecided ones among them. A gate fails only if it does so at best."""
        results, undecided = list[CheckResult](), self._worst.undecided
        for check_id, output in self._worst.outputs.items():
            own, at_best = output.results, self._best.outputs.get(check_id, output).results
            fails, fails_at_best = (worst_status(each) is CheckStatus.FAIL for each in (own, at_best))
            if fails and not fails_at_best:
                undecided += [_opened(result) for result in own if result.status is CheckStatus.FAIL]
                own = tuple(_opened(result) if result.status is CheckStatus.FAIL else result for result in own)
            results += at_best if fails_at_best and not fails else own
        return results, undecided

    def _standing(self) -> Standing | None:
        terms = self._view.policy.sampling
        if terms is None:
            return None
        sample = self._view.sample or sample_of(self._view.tasks, terms)
        bounds = self._worst.bounds(sample)
        if self._best is not self._worst:
            bounds = spanning(bounds, self._best.bounds(self._best.view.sample or sample))
        readings = dict.fromkeys((self._worst, self._closed, self._handed_over, self._best))
        open_views = [reading.view for reading in readings if reading.decision is Decision.INCOMPLETE]
        needed = [more_labels(view.sample, view.policy, view.metrics) for view in open_views if view.sample]
        return standing_of(sample, self._view.policy, bounds, max(needed, default=0), self._worst.settled)

    def _saving(self, standing: Standing | None) -> Saving:
        worst, best = self._worst, self._best
        gain_usd = (
            worst.metrics.incremental_net_value_vs_baseline_usd,
            best.metrics.incremental_net_value_vs_baseline_usd,
        )
        if standing is not None:
            gain = standing.bounds.incremental_net_value_vs_baseline_usd
            gain_usd = gain.lower, gain.upper or 0.0
        return saving_of(self._view, worst.metrics, worst.counted, gain_usd, self._case.period.zone)

    def _pending_problem(self, where: str) -> Problem:
        """A sample's tasks close in its order. Otherwise the least valuable go first, so that any so many will do."""
        sample = self._view.sample
        order = sorted(self._pending, key=lambda task: task.open_value_usd)
        if sample is not None:
            order = [task for task in sample.tasks if task.disposition == "pending"]
        also = [] if self._answers[0] == PENDING_TASKS else self._unknown

        def is_enough(count: int) -> bool:
            return self._with_well_ended([*order[:count], *also]).decision is Decision.SCALE

        needed = bisect_left(range(len(order)), True, lo=1, key=is_enough)
        which = f"the first {needed:,} of them in the sample order" if sample else f"{needed:,} of them"
        problem = f"the decision depends on {{tasks}} that are still open: {which} must close as acceptable for a SCALE"
        fix = "Import the outcomes again once they have closed, or label them and clear their disposition."
        return about_tasks([task.task_id for task in order], where, problem, fix, code="pending-tasks")

    def _handover_problem(self, where: str) -> Problem:
        reviewed, handed_over = (answer if isinstance(answer, Decision) else "still open" for answer in self._answers)
        problem = (
            "people spent longer than a review on {tasks} that were not acceptable. The decision is "
            f"{handed_over} if they finished that work, and {reviewed} if they did not"
        )
        fix = (
            "Say which with --assume handed_over=yes or --assume handed_over=no, or mark each handover with "
            "label --handed-over-if."
        )
        return about_tasks([task.task_id for task in self._unknown], where, problem, fix, code="handover-unknown")


def reopened(case: AssuranceCase) -> AssuranceCase:
    """The case without the problems that follow from its decision, so that its tasks can be decided again."""
    following = {*OPEN_CODES, *(doubt.code for doubt in case.doubts)}
    return replace(case, problems=tuple(problem for problem in case.problems if problem.code not in following))


def _well_ended(task: TaskCost) -> TaskCost:
    return replace(task, acceptable=task.disposition == "pending", value_usd=task.open_value_usd)


def _handed_over_value_usd(reading: Reading) -> float:
    """In a sample, it is the same share of the estimated value as of the counted tasks' own."""
    earned_usd = fsum([task.value_usd for task in reading.counted if task.disposition == "handed_over"])
    if not earned_usd:
        return 0.0
    return rounded(reading.metrics.total_value_usd * earned_usd / fsum([task.value_usd for task in reading.counted]))


def _joint(worse: Reading, better: Reading) -> Decision | str:
    """The decision whichever way the pending tasks close, or the code of the problem that keeps it open."""
    decisions = {worse.decision, better.decision}
    if Decision.INCOMPLETE in decisions:
        return MORE_LABELS
    if len(decisions) == 1:
        return worse.decision
    return PENDING_TASKS if Decision.SCALE in decisions else Decision.ASSIST


def _opened(result: CheckResult) -> CheckResult:
    message = f"{result.message} That is at worst, since it is not known how some tasks ended."
    return replace(result, status=CheckStatus.WARN, on_failure=None, message=message)


def _unrun_gates(unable: Sequence[CheckSpec]) -> Iterator[Problem]:
    gates = [check.id for check in unable if check.mode is CheckMode.GATE]
    if gates:
        problem = f"{listed(gates, 8)} can judge only a census, and some tasks have no label"
        fix = (
            "Label every task. Or take the built-in checks from default_checks(policy), and give on_samples=True to each "
            "gate of your own that reads no label."
        )
        yield Problem(code="gate-needs-census", where="checks", problem=problem, fix=fix)


def _unrun_diagnostics(unable: Sequence[CheckSpec]) -> list[str]:
    diagnostics = [check.id for check in unable if check.mode is CheckMode.DIAGNOSTIC]
    return [f"{listed(diagnostics)} did not run, because some tasks have no label."] if diagnostics else []
