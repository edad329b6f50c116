"""Gather the numbers of a usage object by their meanings, however deep they lie."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from math import ceil
from operator import itemgetter
from typing import Any

from ae_adapters.reading.meter.accounting import USUAL
from ae_adapters.reading.meter.spellings import HARMLESS, UNKNOWN, Spelling, spelling_of
from ae_adapters.reading.meter.terms import REGION_KEYS, TIER_KEYS
from ae_adapters.reading.values import amount, count, parsed, structure_in, text_of

NOT_COUNTS = frozenset({*TIER_KEYS, *REGION_KEYS, "iterations", "cost", "cost_details", "cost_in_usd_ticks"})
LONGEST_KEY = 80
_ADDED_UP = frozenset({"other input", "other output", "other read"})
_TOLD_FROM_ZERO = frozenset({"input", "output", "uncached", "read", "write", "reasoning"})
"""For these, a 0 says more than an absent key."""
_ITEM_NAMES = ("modality", "ttl", "type")
"""What tells the entries of a list of counts apart."""
_NESTED = (dict, list)
_DEEPEST = 5


class Counts:
    """Of several keys for one meaning, the shortest with a count above 0 gives it."""

    __slots__ = ("by_meaning", "tier", "unknown")

    def __init__(self, usage: Mapping[str, Any]) -> None:
        self.by_meaning: dict[str, int] = {}
        self.unknown: tuple[str, ...] = ()
        """The keys of counts that have no meaning, or no readable value."""
        self.tier: str | None = None
        """The one that a key names."""
        self._take(usage, "", _DEEPEST)

    def _take(self, usage: Mapping[str, Any], path: str, depth: int) -> None:
        counts = self.by_meaning
        nested = []
        for key, meaning, tier in _plan(path, tuple(usage)):
            value = usage[key]
            if type(value) is not int or not 0 <= value <= 10**14:
                if isinstance(value := structure_in(value), _NESTED):
                    nested.append((key, value))
                    continue
                if value is None or (value := self._number(f"{path}{key}", meaning, value)) is None:
                    continue
            if tier:
                self.tier = tier
            if not value:
                if meaning in _TOLD_FROM_ZERO:
                    counts.setdefault(meaning, 0)
            elif meaning is UNKNOWN:
                self.unknown += (f"{path}{key}"[:LONGEST_KEY],)
            elif meaning in _ADDED_UP:
                counts[meaning] = counts.get(meaning, 0) + value
            elif meaning is not HARMLESS and not counts.get(meaning):
                counts[meaning] = value
        for key, value in nested if depth else ():
            self._take_nested(value, f"{path}{key}.", depth - 1)

    def _take_nested(self, value: dict[str, Any] | list[Any], path: str, depth: int) -> None:
        """An entry of a list of counts is named by its kind, such as `AUDIO`, `MediaModality.AUDIO` or a number."""
        if isinstance(value, dict):
            self._take(value, path, depth)
            return
        for entry in value:
            if isinstance(entry, dict):
                kind = next((entry[each] for each in _ITEM_NAMES if each in entry), "")
                name = f"modality_{kind}" if type(kind) is int else text_of(kind).rpartition(".")[2]
                numbers = {key: number for key, number in entry.items() if key not in _ITEM_NAMES}
                self._take(numbers, f"{path}{name}.", depth)
            elif _is_above_zero(entry) and spelling_of(path[:-1]).meaning is not HARMLESS:
                self.unknown = (*dict.fromkeys((*self.unknown, path[:-1][:LONGEST_KEY])),)

    def _number(self, key: str, meaning: str, value: Any) -> int | None:
        """Of a value that is no plain count. A blank cell of a data frame is NaN."""
        number = ceil(amount(value)) if meaning == "audio_seconds" else count(value)
        is_blank = value == "" or value != value
        is_count = _is_above_zero(value) if meaning is UNKNOWN else meaning is not HARMLESS and not is_blank
        if number is None and is_count:
            self.unknown += (key[:LONGEST_KEY],)
        return number


def _is_above_zero(value: Any) -> bool:
    number = parsed(value)
    return type(number) in (int, float) and number > 0


@lru_cache(maxsize=4096)
def _plan(path: str, keys: tuple[str, ...]) -> tuple[tuple[str, str, str], ...]:
    """Each key that may be a count, with its meaning and its tier. Calls repeat their keys, so this is done once."""
    spellings: dict[str, Spelling] = {key: spelling_of(f"{path}{key}") for key in keys if key not in NOT_COUNTS}
    shortest_first = sorted(spellings, key=lambda key: spellings[key].size)
    return tuple((key, spellings[key].meaning, spellings[key].tier) for key in shortest_first)


def usual_counts(usage: Mapping[str, Any]) -> tuple[int | None, ...] | None:
    """The `USUAL` counts, if the object holds nothing else."""
    pick = _picker(tuple(usage))
    if pick is None:
        return None
    values = (*usage.values(), None)
    for value in values[:-1]:
        if type(value) is not int or not 0 <= value <= 10**14:
            return None
    return pick(values)


@lru_cache(maxsize=4096)
def _picker(keys: tuple[str, ...]) -> Callable[[tuple[Any, ...]], tuple[Any, ...]] | None:
    at = {meaning: keys.index(key) for key, meaning, tier in _plan("", keys) if meaning in USUAL and not tier}
    return itemgetter(*(at.get(meaning, -1) for meaning in USUAL)) if len(at) == len(keys) else None
