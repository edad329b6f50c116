"""The keywords of `label` that say how to read a row."""

import csv
from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations

from ae_adapters.io.formats.cells import bare
from ae_adapters.store.labels.rules import COPIED_FIELDS, Condition, Operator, Rules, comparable
from agent_economics.errors import UsageError
from agent_economics.options import names

Conditions = str | Iterable[str] | Mapping[str, object] | None
"""Each as `COLUMN=A,B`, `COLUMN!=A,B` or `COLUMN~A,B`, or a dictionary from a column to its value or to a list of them."""
Copies = str | Iterable[str] | Mapping[str, str] | None
"""Each as `FIELD=COLUMN`, or a dictionary from a field to its column."""


def rules_of(
    id_column: str,
    *,
    acceptable_if: Conditions,
    skip_if: Conditions,
    handed_over_if: Conditions,
    column: Copies,
    attributes: Iterable[str],
    ignored: tuple[str, ...],
    as_judge: bool,
) -> Rules:
    """Raises `UsageError` if one is malformed, or if they contradict each other."""
    required = tuple(_conditions(acceptable_if, "--acceptable-if"))
    for first, second in combinations([condition for condition in required if condition.operator == "="], 2):
        shared = set(map(comparable, first.values)).intersection(map(comparable, second.values))
        if bare(first.column) == bare(second.column) and not shared:
            both = ",".join((*first.values, *second.values))
            raise UsageError(f"every --acceptable-if must hold, and no row can meet both. Write {first.column}={both}.")
    return Rules(
        id_column=id_column,
        acceptable_if=required,
        skip_if=tuple(_conditions(skip_if, "--skip-if")),
        handed_over_if=tuple(_conditions(handed_over_if, "--handed-over-if")),
        copied=_copied(column),
        attributes=tuple(dict.fromkeys(map(str.strip, attributes))),
        ignored=ignored,
        target="judge_acceptable" if as_judge else "acceptable",
    )


def _conditions(given: Conditions, flag: str) -> Iterator[Condition]:
    if isinstance(given, Mapping):
        for column, value in given.items():
            values = value if isinstance(value, list | tuple | set | frozenset) else [value]
            yield Condition(column, tuple("" if item is None else str(item) for item in values))
        return
    for text in names(given):
        before, equals, _ = text.partition("=")
        operator: Operator = "~" if not equals else "!=" if before.endswith("!") else "="
        advice = f"{flag}: write {text!r} as COLUMN=A,B, COLUMN!=A,B or COLUMN~A,B, such as Status=Solved,Closed."
        column, listing = _pair(text, advice, operator)
        quoted_values = next(csv.reader([" ".join(listing.splitlines())], skipinitialspace=True))
        yield Condition(column, tuple(quoted_values or [""]), operator)


def _copied(given: Copies) -> dict[str, str]:
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        pairs = [_pair(text, f"--column: write {text!r} as FIELD=COLUMN.") for text in names(given)]
    for name, _ in pairs:
        if name not in COPIED_FIELDS:
            raise UsageError(f"--column takes FIELD=COLUMN, and {name!r} is not one of {', '.join(COPIED_FIELDS)}.")
    for (first, _), (second, _) in combinations(pairs, 2):
        field, _ = COPIED_FIELDS[first]
        if field == COPIED_FIELDS[second][0]:
            raise UsageError(f"--column fills {field} twice. Add the two columns up in one.")
    return dict(pairs)


def _pair(text: str, advice: str, operator: str = "=") -> tuple[str, str]:
    left, found, right = text.partition(operator)
    if not found or not left.strip() or left.endswith(("!", "<", ">", "~")) or right.startswith(("=", "~")):
        raise UsageError(advice)
    return left.strip(), right.strip()
