"""A candidate's harm on a set of tasks, and whether that is within tolerance."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ae_frontier.deciding.pairing import Pairing, Results
from ae_frontier.deciding.sample_rules import NO_CHANGE
from ae_frontier.planning.plan import Plan, Tolerances
from ae_frontier.stats.net import Changes, NetFinding
from ae_frontier.stats.sequential import draws_to_win
from ae_kernel import Problem
from ae_kernel.numeric.binomial import upper_bound
from ae_kernel.numeric.figures import apart, percent
from ae_kernel.phrases import counted, listed, quoted

_MOST_TASKS = 10**12


class Harm(NamedTuple):
    """Breakage counts lowest trials only, which keeps its bound exact. The net change takes each task's mean."""

    broken: int
    changes: Changes

    def objections(self, tolerances: Tolerances, alpha: float) -> Iterator[tuple[str, str]]:
        """Each rule that is not met, and why."""
        tasks = self.changes.tasks
        if tolerances.max_breakage_rate is not None:
            breakage = upper_bound(self.broken, tasks, alpha)
            if breakage > tolerances.max_breakage_rate:
                bound, limit = apart(breakage, tolerances.max_breakage_rate, percent)
                seen = f"{self.broken:,} of {tasks:,} tasks"
                yield "breakage", f"It breaks {seen}, so breakage may be {bound}, above the tolerance of {limit}."
        if tolerances.max_net_loss_rate is not None:
            finding = self.changes.finding(tolerances.max_net_loss_rate, alpha)
            if finding is not NetFinding.WITHIN_MARGIN:
                yield "net", self._net_objection(finding, tolerances.max_net_loss_rate, alpha)

    def _net_objection(self, finding: NetFinding, margin: float, alpha: float) -> str:
        if finding is NetFinding.WORSE:
            bound, limit = apart(-self.changes.upper(alpha), margin, percent)
            return f"It is worse: its net loss is at least {bound} of tasks, above the margin of {limit}."
        loss = -self.changes.lower(alpha)
        if loss <= margin:
            return f"It is undecided: {self.changes.tasks:,} tasks are too few for a margin of {percent(margin)}."
        bound, limit = apart(loss, margin, percent)
        return f"It is undecided: its net loss may be {bound} of tasks, above the margin of {limit}."


def harm_of(reference: Results, candidate: Results, positions: Sequence[int]) -> Harm:
    """The harm on the tasks at these positions."""
    differences = [candidate.successes[n] - reference.successes[n] for n in positions]
    lost = -sum(change for change in differences if change < 0)
    gained = sum(change for change in differences if change > 0)
    broken = sum([reference.first[n] and not candidate.first[n] for n in positions])
    return Harm(broken, Changes(lost / reference.trials, gained / reference.trials, len(positions)))


def least_tasks(tolerances: Tolerances, alpha: float) -> int | None:
    """The fewest tasks on which a candidate that changes no outcome passes; `None` if no number will do."""

    def passes(tasks: int) -> bool:
        return not any(Harm(0, Changes(0, 0, tasks)).objections(tolerances, alpha))

    sizes = range(1, _MOST_TASKS)
    index = bisect_left(sizes, True, key=passes)
    return sizes[index] if index < len(sizes) else None


def least_pairs(tolerances: Tolerances, alpha: float) -> int | None:
    """The same for a sample."""
    strictest = min(rate for rate in (tolerances.max_breakage_rate, tolerances.max_net_loss_rate) if rate is not None)
    return draws_to_win(NO_CHANGE, 1 - strictest, alpha, _MOST_TASKS)


def shortfall(tasks: int, tolerances: Tolerances, alpha: float, is_sampled: bool = False) -> str | None:
    """Why so few tasks cannot pass even without harm, if so."""
    least = (least_pairs if is_sampled else least_tasks)(tolerances, alpha)
    if least is None:
        return "no number of tasks can show a tolerance of 0"
    return f"{counted(tasks, 'task')} cannot pass even without harm, which takes {least:,}" if tasks < least else None


def task_problems(plan: Plan, pairing: Pairing, manifest: str, where: str) -> Iterator[Problem]:
    """Why the plan cannot be decided on these tasks. `manifest` names their file, and `where` the plan."""
    yield from pairing.problems(manifest)
    yield from pairing.repeats_in_a_sample(manifest) if plan.sample_seed is not None else ()
    if len(pairing.tasks) < plan.min_paired_tasks:
        problem = (
            f"the study has {counted(len(pairing.tasks), 'task')}, and min_paired_tasks is {plan.min_paired_tasks}"
        )
        yield Problem(code="too-few-tasks", where=where, problem=problem, fix="Plan a study with enough tasks.")
    yield from subgroup_problems(plan, pairing, where)


def subgroup_problems(plan: Plan, pairing: Pairing, where: str) -> Iterator[Problem]:
    """Subgroups that would veto every candidate."""
    alpha, is_sampled = float(plan.alpha), plan.sample_seed is not None
    for name, tolerances in plan.subgroups.items():
        place = f"{where}, subgroup {quoted(name)}"
        if not (members := pairing.members(name)):
            known = sorted({group for task in pairing.tasks for group in task.groups})
            fix = (
                f"Name one of {listed(known, 20)}."
                if known
                else "Give the tasks groups, in a results table or in the file for --tasks, and plan again."
            )
            yield Problem(code="empty-subgroup", where=place, problem="no task is in it", fix=fix)
        elif tolerances.rule and (problem := shortfall(len(members), tolerances, alpha, is_sampled)):
            yield Problem(
                code="too-few-tasks", where=place, problem=problem, fix="Plan more tasks in it, or a wider tolerance."
            )
