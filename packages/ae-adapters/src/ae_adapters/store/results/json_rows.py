"""A table as JSON lines or a JSON list, read as the same typed columns as a CSV file."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any

from ae_adapters.families.attempts.decoding import decode_rows, is_list
from ae_adapters.io.formats.cells import CellError
from ae_adapters.io.formats.groups import groups_cell
from ae_adapters.io.formats.header import Layout, match_columns
from ae_adapters.io.formats.ignored_losses import loss_doubts
from ae_adapters.io.formats.json_text import json_errors, refuse_repeated_keys, whole_characters
from ae_adapters.io.formats.numbers import Numbers
from ae_kernel import EvidenceError, Problem
from ae_kernel.evidence.tables import Columns
from ae_kernel.phrases import counted, listed

Row = dict[str, Any]
_KEY_ENDS = (b'":', b" :", b"\t:", b"\n:", b"\r:")


class JsonRows:
    """The constructor decodes the rows, and raises `EvidenceError` if their keys do not fit the layout."""

    def __init__(self, data: bytes, name: str, layout: Layout, ignored: Sequence[str]) -> None:
        self._layout, self._problems = layout, list[Problem]()
        self._rows, self.origin = decode_rows(data, Row, name)
        if sum(map(data.count, _KEY_ENDS)) != sum(map(len, self._rows)):  # else no key can be there twice
            rows = data if is_list(data) else b"[%b]" % b",".join(line for line in data.splitlines() if line.strip())
            with json_errors(rows, name):
                refuse_repeated_keys(whole_characters(rows), name)
        self.header = list(dict.fromkeys(chain.from_iterable(self._rows)))
        self.columns, extra = match_columns(self.header, layout, ignored, name) if self._rows else ({}, [])
        self._unread = sorted(extra)
        self._keys = {field: self.header[index] for field, index in self.columns.items()}
        self.warnings = [f"{name}: ignored {counted(len(extra), 'key')}: {listed(self._unread, 20)}."] if extra else []

    def doubts(self) -> list[Problem]:
        """Those that the unread keys raise."""
        return loss_doubts(self.origin.name, self._unread, lambda key: (row.get(key) for row in self._rows))

    def cells_at(self, indexes: Sequence[int]) -> Iterator[str]:
        """The text under these keys, row after row."""
        values = (row.get(self.header[index]) for row in self._rows for index in indexes)
        return ("" if value is None else str(value) for value in values)

    def typed_batches(self) -> Iterator[Columns]:
        """The rows as columns of values. Raises `EvidenceError` if any value is refused."""
        columns = {field: self._typed(field, [row.get(key) for row in self._rows]) for field, key in self._keys.items()}
        if self._problems:
            raise EvidenceError(self._problems)
        if columns:
            yield columns

    def _typed(self, field: str, values: list[Any]) -> list[Any]:
        kind, types = self._layout.fields[field], set(map(type, values))
        if kind == "text" and types in ({bool}, {int}):
            return list(map(str, values))
        if kind == "text":
            return values if types == {str} else self._each(field, values, _groups if field == "group" else _text)
        if types <= ({int} if kind == "count" else {int, float}) and min(values) >= 0 and max(values) <= 1e15:
            return values if kind == "count" else list(map(float, values))
        numbers = Numbers(",", lambda: (value for value in values if isinstance(value, str)))
        read = numbers.readers()[kind]
        return self._each(field, values, lambda value: read(_text(value)))

    def _each(self, field: str, values: list[Any], read: Callable[[Any], Any]) -> list[Any]:
        typed = []
        for position, value in enumerate(values):
            try:
                typed.append(read(value))
            except CellError as error:
                where = f"{self.origin.at(position)}, {self._keys[field]}"
                self._problems.append(Problem(code="bad-value", where=where, problem=error.problem, fix=error.fix))
        return typed


def _text(value: object) -> str:
    if isinstance(value, list | dict):
        raise CellError(value, "is not a single value", "Write one text or number.")
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return "" if value is None else str(value)


def _groups(value: object) -> str:
    return groups_cell(value) if isinstance(value, list) else _text(value)
