"""Whether a candidate is lost before its study ends. Stopping it can only lose an adoption, so it spends no alpha."""

from collections.abc import Iterator, Mapping
from itertools import takewhile

from ae_adapters.reading.task_ids import base_id
from ae_frontier.deciding.pairing import Pairing
from ae_frontier.planning.plan import Plan
from ae_kernel.numeric.binomial import upper_bound
from ae_kernel.numeric.figures import percent
from ae_kernel.phrases import counted, quoted
from ae_kernel.sampling.betting import wealth
from ae_kernel.sampling.order import in_sample_order

_ENOUGH_WEALTH = 100  # so an arm that is within the margin is stopped at most 1% of the time

Outcomes = Mapping[str, bool]
"""Whether each finished attempt was acceptable, by its ID in the plan."""


class Schedule:
    """A plan's tasks, in the order in which to run them."""

    def __init__(self, plan: Plan, pairing: Pairing) -> None:
        self.plan = plan
        trials = {base_id(rows[0]): [row.task_id for row in rows] for rows in pairing.inputs.values()}
        self.attempts = {task: trials[task] for task in in_sample_order(trials, plan.seed)}
        """Each task's attempts, the lowest trial first."""
        self._subgroups = {name: {base_id(pairing.tasks[n]) for n in pairing.members(name)} for name in plan.subgroups}

    def done(self, *arms: Outcomes) -> list[str]:
        """The tasks of which all these arms have every trial, in order."""
        return [task for task, ids in self.attempts.items() if all(attempt in arm for attempt in ids for arm in arms)]

    def why_futile(self, reference: Outcomes, candidate: Outcomes) -> list[str]:
        """Each governing rule that the candidate has lost."""
        done = self.done(reference, candidate)
        return [*self._broken_too_many(done, reference, candidate), *self._clearly_worse(done, reference, candidate)]

    def _broken_too_many(self, done: list[str], reference: Outcomes, candidate: Outcomes) -> Iterator[str]:
        lowest = {task: self.attempts[task][0] for task in done}
        broken = {task for task, attempt in lowest.items() if reference[attempt] and not candidate[attempt]}
        rules = [("", self.plan.max_breakage_rate, set(self.attempts))]
        for name, members in self._subgroups.items():
            rules.append((f" of the subgroup {quoted(name)}", self.plan.subgroups[name].max_breakage_rate, members))
        for which, tolerance, tasks in rules:
            count = len(broken & tasks)
            if tolerance is not None and upper_bound(count, len(tasks), float(self.plan.alpha)) > tolerance:
                yield (
                    f"It has broken {counted(count, 'task')}{which}. Even if it breaks no other of the {len(tasks):,} "
                    f"planned, it misses the tolerance of {percent(tolerance)}."
                )

    def _clearly_worse(self, done: list[str], reference: Outcomes, candidate: Outcomes) -> Iterator[str]:
        margin, tasks = self.plan.max_net_loss_rate, len(self.attempts)
        if margin is None:
            return
        drawn = [self.attempts[task] for task in takewhile(set(done).__contains__, self.attempts)]
        losses = [sum(reference[attempt] - candidate[attempt] for attempt in ids) / len(ids) for ids in drawn]
        if wealth([1 + loss for loss in losses], tasks, tasks * (1 + margin)) >= _ENOUGH_WEALTH:
            yield f"The first {len(drawn):,} tasks of the order show that its net loss is above the margin of {percent(margin)}."
