"""Another tool's file of outcomes as columns of text, whatever its format.

In JSON, a nested value's column is its dotted path. A list is also one cell, so that a condition can look for a word in
`tags`, or in `labels.name`.
"""

import json
import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from msgspec import Struct

from ae_adapters.io.formats.cells import bare
from ae_adapters.io.formats.header import missing_foreign_columns
from ae_adapters.io.formats.json_text import json_errors, repeated_key, whole_characters
from ae_kernel import EvidenceError
from ae_kernel.evidence.tables import Origin

_NEXT_VALUE = re.compile(r"\S")
_WORDS = {None: "", True: "true", False: "false"}


class Wanted(Struct, frozen=True):
    """The columns to read, as the user named them. The first holds the IDs."""

    names: tuple[str, ...]
    aliases: Mapping[str, str]
    """Other names of a column, which count only when its own is absent."""


class LabelTable(Struct, frozen=True, kw_only=True):
    """The wanted columns, each with one cell for each row."""

    origin: Origin
    columns: Mapping[str, Sequence[str]]
    titles: Sequence[str]
    """Those of all columns, as the file spells them."""
    cells_of: Callable[[str], Sequence[str]]
    """Gives the column of any title, with one cell for each row."""
    delimiter: str = ","
    not_run: frozenset[int] = frozenset()
    """The rows that have no outcome, whatever their cells say."""
    warnings: Sequence[str] = ()


def table_of_records(records: Sequence[Mapping[str, str]], wanted: Wanted, origin: Origin) -> LabelTable:
    """A key that a record lacks is a blank cell. Raises `EvidenceError` if no record has a wanted key."""
    keys = list(dict.fromkeys(key for record in records for key in record))
    found = {name: _key_for(name, keys, wanted.aliases) for name in wanted.names}
    missing = [name for name, key in found.items() if key is None]
    if missing:
        raise EvidenceError([missing_foreign_columns(missing, keys, origin.name)])

    def cells(key: str) -> list[str]:
        return [record.get(key, "") for record in records]

    columns = {name: cells(key) for name, key in found.items() if key is not None}
    return LabelTable(origin=origin, columns=columns, titles=keys, cells_of=cells)


def _key_for(name: str, keys: Sequence[str], aliases: Mapping[str, str]) -> str | None:
    for spelling in (name, *(alias for alias, meant in aliases.items() if meant == name)):
        if spelling in keys:
            return spelling
        alike = [key for key in keys if bare(key) == bare(spelling)]
        if len(alike) == 1:
            return alike[0]
    return None


def read_json_lines(data: bytes, name: str, wanted: Wanted) -> LabelTable:
    """Raises `EvidenceError` if the file is not JSON, or holds anything but objects."""
    with json_errors(data, name):
        by_line = list(_values(whole_characters(data).decode(), name))
    lone_list = _lone_list(by_line[0][1], wanted) if len(by_line) == 1 else None
    numbered = by_line if lone_list is None else list(enumerate(lone_list, 1))
    origin = Origin(name, "line" if lone_list is None else "item", array("q", (number for number, _ in numbered)))
    records = []
    for position, (_, value) in enumerate(numbered):
        if not isinstance(value, dict):
            fix = "Write one object for each task."
            raise EvidenceError(code="bad-row", where=origin.at(position), problem="is not an object", fix=fix)
        record: dict[str, str] = {}
        _flatten(value, "", record)
        for column in wanted.names:
            if column not in record and (items := _listed_at(value, column.split("."))) is not None:
                record[column] = ", ".join(items)
        records.append(record)
    return table_of_records(records, wanted, origin)


def _values(text: str, name: str) -> Iterator[tuple[int, Any]]:
    """Each value with its line. Numbers stay as they were written, so that a long ID keeps its digits."""
    line = 1
    counted_to = end = 0

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members = dict(pairs)
        if len(members) < len(pairs):
            key, _ = Counter(key for key, _ in pairs).most_common(1)[0]
            raise EvidenceError([repeated_key(key, f"{name}, line {line}")])
        return members

    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=_constant, object_pairs_hook=unique)
    while found := _NEXT_VALUE.search(text, end):
        line += text.count("\n", counted_to, found.start())
        counted_to = found.start()
        try:
            value, end = decoder.raw_decode(text, found.start())
        except json.JSONDecodeError as error:
            where = f"{name}, line {error.lineno}, column {error.colno}"
            fix = "Keep only JSON, without comments, backticks or trailing commas. If it is cut off, export it again."
            raise EvidenceError(code="bad-json", where=where, problem=f"is not JSON ({error.msg})", fix=fix) from None
        yield line, value


def _constant(word: str) -> str:
    """Python writes NaN for a blank."""
    return "" if word == "NaN" else word


def _lone_list(value: Any, wanted: Wanted) -> list[Any] | None:
    """The rows of a file that is one list, or an API's answer around one list of objects."""
    if isinstance(value, list):
        return value
    if not isinstance(value, dict) or wanted.names[0].partition(".")[0] in value:
        return None
    lists = [item for item in value.values() if isinstance(item, list) and item and isinstance(item[0], dict)]
    return lists[0] if len(lists) == 1 else None


def _listed_at(value: Any, path: list[str]) -> list[str] | None:
    """The values at a path that goes through every item of a list, or `None` if there is no such path."""
    if isinstance(value, list):
        found = [items for item in value if (items := _listed_at(item, path)) is not None]
        return [text for items in found for text in items] if found or not value else None
    if isinstance(value, dict):
        return _listed_at(value[path[0]], path[1:]) if path and path[0] in value else None
    return None if path else [value if isinstance(value, str) else _WORDS[value]]


def _flatten(value: dict[str, Any] | list[Any], prefix: str, into: dict[str, str]) -> None:
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(item, str):
            into[f"{prefix}{key}"] = item
        elif isinstance(item, dict | list):
            _flatten(item, f"{prefix}{key}.", into)
        else:
            into[f"{prefix}{key}"] = _WORDS[item]
