"""The rules of quality on a sample: which pairs are settled, what they show, and which labels come next."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Literal, NamedTuple

from ae_frontier.planning.plan import Tolerances
from ae_frontier.stats.sequential import Draws, draws_to_win, lower_bound, shows_above
from ae_kernel.numeric.figures import apart, percent
from ae_kernel.numeric.rounding import difference
from ae_kernel.phrases import counted

Label = bool | Literal["pending"]
Labels = Mapping[str, Label]
"""Of the tasks that have one. A pending task takes its worst value in each test."""
State = Literal["passed", "lost", "open"]
Wanted = tuple[str, bool]
"""A task, and whether it is the reference's label that is wanted."""

NO_CHANGE: Draws = (0, 1, 0)
_FEW_PAIRS = 20
"""Before so many, the rates seen say too little to plan by."""


class Objection(NamedTuple):
    """A test that a candidate has not passed. While it is open, the wanted labels may yet pass it."""

    test: str
    reason: str
    is_open: bool = False
    wanted: Sequence[Wanted] = ()


class Pairs(NamedTuple):
    """The labels of both arms, and the tasks of the study or of a subgroup in the order of the sample."""

    order: Sequence[str]
    reference: Labels
    candidate: Labels

    def settled(self, needs_both: bool) -> list[str]:
        """The sample, which ends before the first pair that lacks a label."""
        return list(takewhile(lambda task: not any(self.lacking([task], needs_both)), self.order))

    def lacking(self, tasks: Sequence[str], needs_both: bool) -> Iterator[Wanted]:
        """Breakage needs the reference's label only where the candidate fails."""
        for task in tasks:
            label = self.candidate.get(task)
            if label is None:
                yield task, False
            if task not in self.reference and (needs_both or label in (False, "pending")):
                yield task, True

    def changed(self, tasks: Sequence[str], before: bool) -> list[str]:
        """Those that the reference surely got right and the candidate wrong, or with `False` the other way round."""
        return [task for task in tasks if (self.reference.get(task), self.candidate[task]) == (before, not before)]


class Rule(NamedTuple):
    """One rule's two bets: that the loss is within a tolerance, and that it is beyond it."""

    name: Literal["breakage", "net"]
    pairs: Pairs
    settled: Sequence[str]
    within: Draws
    beyond: Draws
    alpha: float
    needs_both: bool

    @property
    def most_loss(self) -> float:
        """The tolerance at which it would just pass."""
        return difference(1, lower_bound(self.within, self.alpha))

    @property
    def least_loss(self) -> float:
        """The tolerance at which it would just be lost."""
        return difference(lower_bound(self.beyond, self.alpha), self._no_loss)

    @property
    def _no_loss(self) -> int:
        return int(self.name == "net")

    def is_within(self, tolerance: float) -> bool:
        """Whether the loss is shown to be no larger."""
        return shows_above(self.within, 1 - tolerance, self.alpha)

    def is_beyond(self, tolerance: float) -> bool:
        """Whether the loss is shown to be larger."""
        return shows_above(self.beyond, self._no_loss + tolerance, self.alpha)

    def state(self, tolerance: float) -> State:
        """A rule that has not passed when no label is left to give is lost too."""
        if self.is_within(tolerance):
            return "passed"
        return "lost" if self.is_beyond(tolerance) or not self.wanted(tolerance) else "open"

    def objection(self, tolerance: float) -> str:
        """Why it has not passed."""
        what = "Breakage" if self.name == "breakage" else "The net loss"
        is_beyond = self.is_beyond(tolerance)
        bound, limit = apart(self.least_loss if is_beyond else self.most_loss, tolerance, percent)
        claim = f"is at least {bound}" if is_beyond else f"may be {bound}"
        return f"{what} {claim} by {counted(len(self.settled), 'pair')}, above the tolerance of {limit}."

    def pairs_to_decide(self, tolerance: float) -> int | None:
        """About how many in all, at the rates seen, if the study has so many."""
        most = len(self.pairs.order)
        if len(self.settled) < _FEW_PAIRS:
            return draws_to_win(NO_CHANGE, 1 - tolerance, self.alpha, most)
        to_pass = draws_to_win(self.within, 1 - tolerance, self.alpha, most)
        return to_pass or draws_to_win(self.beyond, self._no_loss + tolerance, self.alpha, most)

    def wanted(self, tolerance: float) -> list[Wanted]:
        """The labels that would probably decide it. Once no other is left, those of the pending tasks."""
        order, reference, candidate = self.pairs
        end = max(self.pairs_to_decide(tolerance) or len(order), len(self.settled) + 1)
        if lacking := list(self.pairs.lacking(order[len(self.settled) : end], self.needs_both)):
            return lacking
        sides = ((False, candidate), (True, reference))
        return [(task, side) for task in self.settled for side, labels in sides if labels.get(task) == "pending"]


def breakage_rule(pairs: Pairs, alpha: float, needs_both: bool = False) -> Rule:
    """A draw is 1 for a pair without harm in the first bet, and for one with harm in the second."""
    settled = pairs.settled(needs_both)
    may_harm = sum(pairs.candidate[task] is not True and pairs.reference[task] is not False for task in settled)
    harm, size = len(pairs.changed(settled, True)), len(settled)
    return Rule("breakage", pairs, settled, (may_harm, size - may_harm, 0), (size - harm, harm, 0), alpha, needs_both)


def net_rule(pairs: Pairs, alpha: float) -> Rule:
    """A draw is 1 plus the candidate's gain in the first bet, and 1 plus the reference's in the second."""
    settled = pairs.settled(needs_both=True)
    within, beyond = (
        _gains(settled, pairs.candidate, pairs.reference),
        _gains(settled, pairs.reference, pairs.candidate),
    )
    return Rule("net", pairs, settled, within, beyond, alpha, True)


def governing(pairs: Pairs, tolerances: Tolerances, alpha: float) -> list[tuple[Rule, float]]:
    """Each rule that has a tolerance, with it. Under both, they share the sample of the net rule."""
    breakage, net = tolerances.max_breakage_rate, tolerances.max_net_loss_rate
    rules = [] if net is None else [(net_rule(pairs, alpha), net)]
    return rules if breakage is None else [(breakage_rule(pairs, alpha, net is not None), breakage), *rules]


def to_its_quality(pairs: Pairs, tolerances: Tolerances, alpha: float) -> list[Objection]:
    """Each governing rule that has not passed."""
    return [
        Objection(rule.name, rule.objection(limit), rule.state(limit) == "open", rule.wanted(limit))
        for rule, limit in governing(pairs, tolerances, alpha)
        if not rule.is_within(limit)
    ]


def _gains(tasks: Sequence[str], own: Labels, other: Labels) -> Draws:
    draws = [1 + (own[task] is True) - (other[task] is not False) for task in tasks]
    return draws.count(0), draws.count(1), draws.count(2)
