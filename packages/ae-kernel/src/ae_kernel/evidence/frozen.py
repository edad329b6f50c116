"""Immutable forms of JSON values."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NoReturn, TypeVar

V = TypeVar("V", covariant=True)


class ReadOnly:
    """Refuses attribute changes. A constructor sets its fields through `object.__setattr__`."""

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"{type(self).__name__} is immutable")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"{type(self).__name__} is immutable")


class FrozenMap(ReadOnly, Mapping[str, V]):
    """A read-only mapping in key order."""

    _items: dict[str, V]

    def __init__(self, items: Iterable[tuple[str, V]] = ()) -> None:
        object.__setattr__(self, "_items", dict(sorted(items, key=lambda item: item[0])))

    def __getitem__(self, key: str) -> V:
        return self._items[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __hash__(self) -> int:
        return hash(tuple(self._items))

    def __repr__(self) -> str:
        return repr(self._items)


def canonical_number(value: int | float) -> int | float:
    """A whole number below 2**63 as an integer and any other as a float, so that `1` equals `1.0`."""
    return int(value) if abs(value) < 2**63 and value == int(value) else float(value)


def freeze(value: Any) -> Any:
    """A JSON value with read-only objects in key order, tuples for lists, and canonical numbers."""
    if isinstance(value, Mapping):
        return FrozenMap((key, freeze(item)) for key, item in value.items())
    if isinstance(value, list | tuple):
        return tuple(map(freeze, value))
    return canonical_number(value) if type(value) in (int, float) else value
