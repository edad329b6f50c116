"""What is noted while tasks are costed, and what a report says of it. Notes on separate tasks can be merged."""

from collections import Counter
from collections.abc import Iterator
from math import fsum
from typing import TypeVar

from msgspec import Struct, field
from msgspec.structs import asdict

from ae_kernel.answers import handover_minutes
from ae_kernel.costing.pricing import Unknown, warnings_about
from ae_kernel.costing.stated import StatedSums
from ae_kernel.errors import Problem
from ae_kernel.evidence.records import Policy, RateCard
from ae_kernel.numeric.rounding import rounded
from ae_kernel.phrases import SHOWN, counted, listed

K = TypeVar("K")

HANDOVER_MINUTES = "handover_minutes"
"""What is assumed of a handover without minutes. It follows from the answers, and is no field of `assume`."""


class Assumption(Struct, frozen=True, kw_only=True):
    """A value that the user stated, and how many unknown ones it filled."""

    field: str
    value: float | bool
    filled: int


class HowToAssume(Struct, frozen=True, kw_only=True):
    """Where the user can state an assumption, which differs between commands. Next steps are worded from it."""

    by_flag: str = "with --assume"
    in_policy: bool = True

    def advice(self, field: str) -> str:
        """The end of a next step, for an unknown value that the assumption `field` can fill."""
        hint = " (0 takes the counts as they are)" if field == "missing_output_tokens" else ""
        policy = " or in the policy's assume object" if self.in_policy else ""
        return f"or state an assumption {self.by_flag} {field}=NUMBER{hint}{policy}."


BY_FLAG_OR_POLICY = HowToAssume()


class Occurrences(Struct, kw_only=True):
    """Events or outcomes that have one thing in common. Only the first events are named, so that it stays small."""

    where: str = ""
    """The place of the first."""
    count: int
    first_ids: list[str] = []
    task_ids: list[str] = []

    def events(self, most: int = 5) -> str:
        """Such as `2 events ('a', 'b')`."""
        return f"{counted(self.count, 'event')} ({listed(self.first_ids, most, self.count)})"


class Notes(Struct, kw_only=True):
    """Each value that was unknown, whether an assumption filled it or not, and what looks too low."""

    filled: Counter[str] = field(default_factory=Counter)
    blank: dict[str, Occurrences] = {}
    unknown: dict[Unknown, Occurrences] = {}
    suspect: dict[str, Occurrences] = {}
    stated: StatedSums = StatedSums()
    priced_tools: set[str] = set()
    assumed_entries: set[str] = set()
    """The entries of a rate card that would have priced the events whose cost was assumed."""
    assumed_despite_usage: set[str] = set()
    """The models whose calls have counts and no price, and whose cost was assumed."""
    assumed_costs_usd: Counter[float] = field(default_factory=Counter)
    """How often an assumption added each amount to the traces. Counts add up alike in any order, as floats do not."""

    def extend(self, later: "Notes") -> None:
        """Take in the notes on tasks that come after these."""
        self.filled += later.filled
        _extend(self.blank, later.blank)
        _extend(self.unknown, later.unknown)
        _extend(self.suspect, later.suspect)
        self.stated += later.stated
        self.priced_tools |= later.priced_tools
        self.assumed_entries |= later.assumed_entries
        self.assumed_despite_usage |= later.assumed_despite_usage
        self.assumed_costs_usd += later.assumed_costs_usd

    @property
    def has_unknowns(self) -> bool:
        """Whether any value was unknown, and no assumption filled it."""
        return bool(self.blank or self.unknown)

    @property
    def assumed_trace_cost_usd(self) -> float:
        """The part of the traces' cost that rests on an assumption."""
        return rounded(fsum(cost_usd * count for cost_usd, count in self.assumed_costs_usd.items()))

    def assumptions(self, policy: Policy) -> tuple[Assumption, ...]:
        """Every stated assumption, used or not, and the minutes of a handover if they were needed."""
        stated = asdict(policy.assume)
        if self.filled[HANDOVER_MINUTES]:
            stated[HANDOVER_MINUTES] = handover_minutes(policy)
        return tuple(Assumption(field=k, value=v, filled=self.filled[k]) for k, v in stated.items() if v is not None)

    def warnings(self, rates: RateCard) -> tuple[str, ...]:
        """Stated costs, counts and prices that look too low."""
        of_events = (f"{sign}: {found.events()}." for sign, found in self.suspect.items())
        return (*of_events, *warnings_about(rates, self.priced_tools), *self.stated.warnings())

    def problems(self, how: HowToAssume = BY_FLAG_OR_POLICY, *, with_gaps: bool = True) -> list[Problem]:
        """One problem for each cause of an unknown value, placed at its first row.

        A caller that reports the source's gaps in its own words turns `with_gaps` off.
        """
        return [*self._blank_outcomes(how), *self._unknown_costs(how, with_gaps)]

    def _blank_outcomes(self, how: HowToAssume) -> Iterator[Problem]:
        for name, found in self.blank.items():
            tasks = f"{counted(found.count, 'task')} ({listed(found.task_ids)})"
            problem, fix = f"{name} is blank for {tasks}", f"Fill it in (0 for none), {how.advice(name)}"
            if name == HANDOVER_MINUTES:
                problem = f"human_minutes is blank or 0 for {tasks} that a person finished"
                fix = "Fill in that person's time, or give init the four answers, which assume it."
            yield Problem(
                code="blank-outcome", where=found.where, problem=problem, fix=fix, task_ids=tuple(found.task_ids)
            )

    def _unknown_costs(self, how: HowToAssume, with_gaps: bool) -> Iterator[Problem]:
        for unknown, found in self.unknown.items():
            if with_gaps or not unknown.is_gap:
                problem = f"{unknown.cause}: {found.events(3)}"
                fix = f"{unknown.fix}, {how.advice(unknown.assumption)}"
                yield Problem(
                    code="unknown-cost", where=found.where, problem=problem, fix=fix, task_ids=tuple(found.task_ids)
                )


def _extend(earlier: dict[K, Occurrences], later: dict[K, Occurrences]) -> None:
    for key, more in later.items():
        found = earlier.setdefault(key, Occurrences(where=more.where, count=0))
        found.count += more.count
        found.first_ids = (found.first_ids + more.first_ids)[:SHOWN]
        found.task_ids += more.task_ids
