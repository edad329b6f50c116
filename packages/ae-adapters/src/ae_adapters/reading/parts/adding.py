"""Add up what the parts of an export give. The sum is the same however the export was cut."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from math import fsum, isfinite
from operator import neg
from typing import Any, TypeVar

from msgspec import Struct

T = TypeVar("T")

_FEW_TERMS = 4


class Sums(Struct, array_like=True):
    """Counts and amounts by name. An amount is a list of terms, and is rounded only once all parts are added."""

    counts: dict[str, int] = {}
    terms: dict[str, list[float]] = {}

    def count(self, name: str) -> int:
        """It is 0 if no part has any."""
        return self.counts.get(name, 0)

    def amount(self, name: str) -> float:
        """The sum of its terms."""
        return fsum(self.terms.get(name, ()))


def terms_of(amounts: Sequence[float]) -> list[float]:
    """A few numbers with exactly the same sum: the rounded sum, then what the rounding lost, and so on."""
    if len(amounts) <= _FEW_TERMS:
        return list(amounts)
    terms = [fsum(amounts)]
    while isfinite(terms[-1]) and (lost := fsum(chain(amounts, map(neg, terms)))):
        terms.append(lost)
    return terms


def sums_of(counts: dict[str, int], amounts: Mapping[str, Sequence[float]]) -> Sums:
    """These counts, and the sum of each list of amounts."""
    return Sums(counts, {name: terms_of(own) for name, own in amounts.items()})


def total_of(first: T, others: Iterable[T]) -> T:
    """Add the others to the first, which takes them over.

    Numbers add up, lists and sets are joined, and dicts and records are added member by member. Of anything else, such
    as a name or a frozen record, the first stays.
    """
    for other in others:
        first = _added(first, other)
    return first


def _added(own: Any, other: Any) -> Any:
    kind = type(own)
    if kind is int or kind is list:
        own += other or kind()
    elif kind is set or kind is bool:
        own |= other
    elif kind is dict:
        for key, value in (other or {}).items():
            own[key] = _added(own[key], value) if key in own else value
    elif own is None:
        return other
    elif other and isinstance(own, Struct) and not own.__struct_config__.frozen:
        for name in own.__struct_fields__:
            if (value := getattr(other, name)) or getattr(own, name) is None:
                setattr(own, name, _added(getattr(own, name), value))
    return own
