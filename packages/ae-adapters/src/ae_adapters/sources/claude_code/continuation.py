"""A resumed or forked run reports totals that begin with those of the run before it. Find that run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec import Struct

from ae_adapters.sources.claude_code.transcript import (
    NO_COUNTS,
    Call,
    Counts,
    Result,
    Totals,
    Transcript,
    counts_of,
    listed_as,
    summed,
)

_Input = tuple[int, int, int]


class Share(Struct, frozen=True):
    """The part of a result that is its own run's."""

    totals: Totals
    cost_usd: float | None
    may_hold_earlier: bool = False
    """Whether spend of a run that is not in the input may be part of it."""
    is_guess: bool = False
    """Whether totals were taken off although the run may have started from zero."""


class Continuations:
    """All results and cost states of a read, since any of them may be where a run began."""

    def __init__(self, files: Sequence[Transcript]) -> None:
        self._before: dict[int, Result] = {}
        self._by_session: dict[str, list[Result]] = defaultdict(list)
        self._by_input: dict[tuple[str, _Input], list[Result]] = defaultdict(list)
        self._rank: dict[str, int] = {}
        results: list[Result] = []
        for file in sorted(files, key=lambda file: file.below):
            with_totals = [result for result in file.results if result.totals]
            results += with_totals
            for earlier, later in pairwise(with_totals):
                if earlier.session == later.session:
                    self._before[id(later)] = earlier
        for result in sorted(results, key=size):
            if result.id not in self._rank:
                self._rank[result.id] = len(self._rank)
                self._by_session[result.session].append(result)
                for model, counts in (result.totals or {}).items():
                    self._by_input[model, _input(counts)].append(result)

    def share(self, result: Result, rows: Sequence[Call]) -> Share:
        """The result less what it carries over. `rows` are the calls that its run shows."""
        whole = Share(result.totals or {}, result.cost_usd, may_hold_earlier=result.carries_totals is not False)
        if not result.totals:
            return whole
        origins = [self._before.get(id(result))]  # one process reports running totals, in every version
        if whole.may_hold_earlier:
            origins += self._exact(result, rows)
        if fitting := [earlier for earlier in origins if earlier and self._fits(result, earlier)]:
            return less(result, max(fitting, key=size))
        if not whole.may_hold_earlier:
            return whole
        for earlier in reversed(self._by_session[result.session]):
            if self._fits(result, earlier):
                rest = less(result, earlier)
                return Share(rest.totals, rest.cost_usd, may_hold_earlier=True, is_guess=not result.carries_totals)
        return whole

    def _fits(self, result: Result, earlier: Result) -> bool:
        is_earlier = self._rank[earlier.id] < self._rank[result.id]
        return is_earlier and continues(result, earlier, counts_of(result.main_loop))

    def _exact(self, result: Result, rows: Sequence[Call]) -> Iterator[Result]:
        """Results whose input on their main model is, to the token, what this run did not use itself.

        A fork names no origin, and any small run fits into a larger one. So nothing less shows a fork.
        """
        totals = result.totals or {}
        for model, counts in totals.items():
            shown = summed(call for call in rows if listed_as(call.model, totals) == model)
            for used in (shown, counts_of(result.main_loop)):
                carried = _input(_minus(counts, used))
                for earlier in self._by_input.get((model, carried), ()) if any(carried) else ():
                    if main_model(earlier.totals or {}) == model:
                        yield earlier


def continues(later: Result, earlier: Result, own: Counts) -> bool:
    """Whether the later totals hold the earlier ones, and have room for `own` besides."""
    totals = later.totals or {}
    if not (earlier.totals or {}).keys() <= totals.keys():
        return False
    added = less(later, earlier).totals.values()
    if any(min(counts) < 0 for counts in added):
        return False
    return all(sum(counts[bucket] for counts in added) >= own[bucket] for bucket in range(4))


def less(later: Result, earlier: Result) -> Share:
    """What was spent between two running totals."""
    before = earlier.totals or {}
    totals = {model: _minus(counts, before.get(model, NO_COUNTS)) for model, counts in (later.totals or {}).items()}
    if later.cost_usd is None or earlier.cost_usd is None:
        return Share(totals, None)
    return Share(totals, max(later.cost_usd - earlier.cost_usd, 0.0))


def size(result: Result) -> int:
    """All its tokens. A running total never shrinks, so this puts results in order of time."""
    return sum(sum(counts[:4]) for counts in (result.totals or {}).values())


def main_model(totals: Totals) -> str:
    """The model with the most tokens."""
    return max(totals, key=lambda model: sum(totals[model][:4]), default="")


def _minus(counts: Counts, part: Counts) -> Counts:
    return tuple(whole - taken for whole, taken in zip(counts, part, strict=True))


def _input(counts: Counts) -> _Input:
    return counts[0], counts[2], counts[3]
