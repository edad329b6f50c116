"""Check and normalise events and outcomes.

Work goes a column at a time over batches of rows. Each step is then one call into C, and a batch stays in the
processor's cache, which is what makes a million events quick.
"""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import groupby, islice
from operator import attrgetter
from typing import Any, Generic, TypeVar

import msgspec

from ae_kernel.errors import Problem
from ae_kernel.evidence.arguments import NO_ARGUMENTS, ArgumentFilter, Arguments
from ae_kernel.evidence.records import DISPOSITIONS, OUTCOME_NUMBERS, Amount, Count, Outcome, TraceEvent
from ae_kernel.evidence.units import UNITS, units_in, units_text
from ae_kernel.evidence.validation import expectation, normal_id, unknown_key
from ae_kernel.phrases import counted, printable, quoted

R = TypeVar("R", TraceEvent, Outcome)
Column = Sequence[Any]
Columns = Mapping[str, Column]

BATCH_ROWS = 1024
_MOST_PROBLEMS = 1000  # for one column; the rest are counted
_KEEP_ROWS = "Delete the row only if it is a note or a sum, since its cost or its failure would go with it."
_LAST_EVENT_FIELDS: Mapping[str, tuple[Any, object]] = {
    "cache_read_tokens": (Count, 0),
    "cache_write_tokens": (Count, 0),
    "cache_write_1h_tokens": (Count, 0),
    "calls": (Count, 1),
    "partial_usage": (bool, False),
    "unknown_calls": (bool, False),
    "stated_cost_usd": (Amount, None),
    "other_units": (str, ""),
    "stated_as_billed": (bool, False),
}
"""In the record's order, each with its kind and what a blank means. Most files lack the last ones, which then cost no time."""
LABEL_OF_DISPOSITION = {"handed_over": False, "pending": None}
WRITE_A_DISPOSITION = "Write handed_over or pending, or leave it blank."
_TIME = "a time such as 2026-07-14T10:00:00Z"


class Origin(msgspec.Struct, frozen=True):
    """Where rows came from, for messages. `numbers` holds each row's number in its file; else rows count from 1."""

    name: str
    unit: str = "item"
    numbers: Sequence[int] | None = None

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "name", printable(self.name))

    def at(self, position: int) -> str:
        """The place of the row at this position among those read."""
        return f"{self.name}, {self.unit} {position + 1 if self.numbers is None else self.numbers[position]}"


class Coded(Sequence[Any]):
    """A column of text as its distinct values and each row's index among them, so that each is normalised once."""

    def __init__(self, values: Column, codes: Sequence[int]) -> None:
        self.values, self.codes = values, codes

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, index: Any) -> Any:
        return self.values[self.codes[index]]


class Memo(dict[Any, Any]):
    """Applies a function to a column once for each distinct value, and lets equal results share memory."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function

    def __missing__(self, key: Any) -> Any:
        self[key] = value = self._function(key)
        return value

    def over(self, column: Iterable[Any]) -> list[Any]:
        """The function's result for every value."""
        if isinstance(column, Coded):
            results = self.over(column.values)
            return [results[code] for code in column.codes]
        if len(self) > 100_000:
            self.clear()
        return list(map(self.__getitem__, column))


class Table(Generic[R]):
    """Normalised rows in the order given, and the problems met on the way."""

    def __init__(self, record: type[R], origin: Origin) -> None:
        self.record: type[R] = record
        self.origin = origin
        self.rows: list[R] = []
        self.refused_cells: set[tuple[int, str]] = set()
        """The position and field of each value that was refused. It is not blank, though the row holds a blank."""
        self.lacks_rows = False
        """Whether whole rows were refused, so that an absent task may be in the file after all."""
        self._problems: list[Problem] = []
        self._refused: Counter[str] = Counter()
        self._names = Memo(_name)
        self._batch: Columns = {}
        self._size = 0

    @property
    def problems(self) -> list[Problem]:
        """Everything refused so far."""
        return self._problems + [
            Problem(
                code="bad-value",
                where=self.origin.name,
                problem=f"{counted(extra, 'more row')} with a bad {field}",
                fix="See above.",
            )
            for field, count in self._refused.items()
            if (extra := count - _MOST_PROBLEMS) > 0
        ]

    def add_columns(self, columns: Columns) -> None:
        """Add a batch: field names to equally long columns. An absent column is blank."""
        self._batch, self._size = columns, len(next(iter(columns.values()), ()))
        self.add_normal(self._normalise())
        self._batch = {}

    def add_normal(self, columns: Columns) -> None:
        """Add a batch that a table of this kind has normalised. The record's last fields may be left to their defaults."""
        fields = self.record.__struct_fields__[: len(columns)]
        self.rows += list(map(self.record, *(columns[field] for field in fields)))

    def add_rows(self, rows: Iterable[R | Mapping[str, Any]]) -> None:
        """Add records, or mappings with their keys."""
        fields, remaining = self.record.__struct_fields__, iter(rows)
        while batch := list(islice(remaining, BATCH_ROWS)):
            values = [
                msgspec.structs.astuple(row) if isinstance(row, self.record) else self._values(row, index)
                for index, row in enumerate(batch)
            ]
            self.add_columns(dict(zip(fields, zip(*values, strict=True), strict=True)))

    def refuse(self, index: int, field: str, problem: str, fix: str) -> None:
        """Record a problem with one row of the batch being added."""
        where = f"{self.origin.at(len(self.rows) + index)}{', ' if field else ''}{field}"
        self.refused_cells.add((len(self.rows) + index, field))
        self._refused[field] += 1
        if self._refused[field] <= _MOST_PROBLEMS:
            self._problems.append(Problem(code="bad-value", where=where, problem=problem, fix=fix))

    def take_over(self, problems: Iterable[Problem], cells: Iterable[tuple[int, str]], lacks_rows: bool) -> None:
        """Record what a reader refused before the rows came here."""
        self._problems[:0] = problems
        self.refused_cells.update(cells)
        self.lacks_rows = lacks_rows

    def _values(self, row: object, index: int) -> tuple[Any, ...]:
        fields = self.record.__struct_fields__
        if not isinstance(row, Mapping):
            self.refuse(index, "", f"is {quoted(row)}", f"Write an object with the keys {', '.join(fields[:3])}.")
            row = {}
        for key in row.keys() - fields:
            unknown = unknown_key(str(key), fields, "")
            self.refuse(index, "", unknown.problem, unknown.fix)
        return tuple(map(row.get, fields))

    def _normalise(self) -> Columns:
        raise NotImplementedError

    def _is_blank(self, field: str) -> bool:
        values = self._batch.get(field)
        return values is None or (values[0] is None and values.count(None) == self._size)

    def _typed(self, field: str, kind: Any, blank: object = None) -> Column:
        """The column as values of `kind`, with `blank` for each that is absent or refused."""
        if self._is_blank(field):
            return (blank,) * self._size
        values = self._batch[field]
        typed = converted(values, kind | None)
        if typed is None:
            typed = [self._cell(index, field, value, kind) for index, value in enumerate(values)]
        return typed if blank is None else [blank if value is None else value for value in typed]

    def _words(self, field: str, normal: Memo) -> Column:
        """A text column with few distinct values."""
        try:
            return normal.over(self._batch[field])
        except (KeyError, TypeError):  # the column is absent, or holds something other than text
            return normal.over(self._typed(field, str, ""))

    def _cell(self, index: int, field: str, value: Any, kind: Any) -> Any:
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if kind is str and type(value) is int:  # exports often number their tasks
            return str(value)
        try:
            return msgspec.convert(value, kind | None)
        except (msgspec.ValidationError, UnicodeError):
            wanted = _TIME if kind is datetime else expectation(kind)
            unquoted = ", without quotes" if isinstance(value, str) and kind not in (str, datetime) else ""
            self.refuse(index, field, f"is {quoted(value)}", f"Write {wanted}{unquoted}.")
            return "?" if kind is str else False if kind is bool else None

    def _amounts(self, field: str) -> Column:
        values = self._typed(field, Amount)
        return [value if value is None else value + 0.0 for value in values]  # minus zero becomes zero

    def _required(self, field: str, values: Column) -> Column:
        if not all(values):
            for index in (index for index, value in enumerate(values) if not value):
                self.refuse(index, field, "is blank", f"Fill in {field}. {_KEEP_ROWS}")
        return values

    def _task_ids(self) -> Column:
        ids = self._ids("task_id")
        return list(map({}.setdefault, ids, ids))  # equal IDs share one string

    def _ids(self, field: str) -> Column:
        ids = converted(self._batch.get(field), str) or self._typed(field, str, "")
        return self._required(field, list(map(str.strip if "".join(ids).isascii() else _name, ids)))


class EventTable(Table[TraceEvent]):
    """Events. The `arguments` column holds mappings or JSON text."""

    def __init__(self, origin: Origin, retain_arguments: bool = False) -> None:
        super().__init__(TraceEvent, origin)
        self.retain_arguments = retain_arguments
        self.event_ids: set[str] | None = set()
        """`None` if the reader looks for repeated ones itself."""
        self.by_task: dict[str, list[TraceEvent]] = {}
        """Like the IDs, it is gathered batch by batch, which is quicker than going through all rows afterwards."""
        self._types = Memo(lambda text: _name(str.lower(text)))
        self._statuses = Memo(lambda text: _name(str.lower(text)) or "ok")
        self._arguments = Memo(ArgumentFilter(retain_arguments))

    def add_normal(self, columns: Columns) -> None:
        first_new = len(self.rows)
        super().add_normal(columns)
        if self.event_ids is not None:
            self.event_ids.update(columns["event_id"])
        add_to_tasks(self.rows[first_new:], self.by_task)

    def clear(self) -> None:
        """Forget the rows that were added."""
        self.rows, self.event_ids, self.by_task = [], set(), {}

    def _normalise(self) -> Columns:
        types = self._required("event_type", self._words("event_type", self._types))
        costs = self._amounts("direct_cost_usd")
        columns = {
            "task_id": self._task_ids(),
            "event_id": self._ids("event_id"),
            "event_type": types,
            "timestamp": self._times(),
            "name": self._words("name", self._names),
            "model": self._words("model", self._names),
            "input_tokens": self._counts("input_tokens", types, costs),
            "output_tokens": self._counts("output_tokens", types, costs),
            "direct_cost_usd": costs,
            "status": self._words("status", self._statuses),
            "arguments": self._filtered_arguments(types),
        }
        last_fields = list(_LAST_EVENT_FIELDS)
        while last_fields and self._is_blank(last_fields[-1]):
            last_fields.pop()
        for field in last_fields:
            kind, blank = _LAST_EVENT_FIELDS[field]
            columns[field] = self._amounts(field) if kind is Amount else self._typed(field, kind, blank)
        if "other_units" in columns:
            columns["other_units"] = [self._units(*row) if row[1] else "" for row in enumerate(columns["other_units"])]
        return columns

    def _units(self, index: int, text: str) -> str:
        try:
            return units_text(units_in(text))
        except ValueError:
            fix = f"Write NAME=COUNT for each unit, with spaces between them. The names are {', '.join(UNITS)}."
            self.refuse(index, "other_units", f"is {quoted(text)}", fix)
            return ""

    def _times(self) -> Column:
        times = self._typed("timestamp", datetime)
        return [t if t is None or t.tzinfo is UTC else self._in_utc(index, t) for index, t in enumerate(times)]

    def _in_utc(self, index: int, time: datetime) -> datetime | None:
        try:
            return time.replace(tzinfo=UTC) if time.tzinfo is None else time.astimezone(UTC)
        except OverflowError:
            self.refuse(index, "timestamp", "is outside the years 1 to 9999", f"Write {_TIME}.")
            return None

    def _counts(self, field: str, types: Column, costs: Column) -> Column:
        """A blank count is 0, unless the call is priced from it."""
        if counts := converted(self._batch.get(field), Count):
            return counts
        rows = zip(self._typed(field, Count), types, costs, strict=True)
        return [count if kind == "model" and cost is None else count or 0 for count, kind, cost in rows]

    def _filtered_arguments(self, types: Column) -> Column:
        values = self._batch.get("arguments")
        if values is None:
            return (NO_ARGUMENTS,) * self._size
        try:
            is_text = isinstance(values, Coded) or set(map(type, values)) <= {bytes, str}
            pairs = self._arguments.over(values if is_text else map(_as_json, values))
        except _BAD_ARGUMENTS:
            pairs = [self._checked_arguments(index, value) for index, value in enumerate(values)]
        return [pair[kind != "tool"] for pair, kind in zip(pairs, types, strict=True)]

    def _checked_arguments(self, index: int, value: object) -> tuple[Arguments, Arguments]:
        try:
            pair: tuple[Arguments, Arguments] = self._arguments[_as_json(value)]
        except _BAD_ARGUMENTS:
            # The value is not quoted: it may be private.
            self.refuse(
                index, "arguments", "is not a JSON object", 'Write one such as {"query": "x"}, or leave it out.'
            )
            return NO_ARGUMENTS, NO_ARGUMENTS
        return pair


class OutcomeTable(Table[Outcome]):
    """Outcomes. No assumption stands in for a label, so it notes the rows without one."""

    def __init__(self, origin: Origin) -> None:
        super().__init__(Outcome, origin)
        self.unlabelled: list[int] = []
        self._words_of_dispositions = Memo(disposition_word)

    def _normalise(self) -> Columns:
        labels = self._typed("acceptable", bool)
        dispositions = self._dispositions()
        if any(dispositions):
            labels = list(map(LABEL_OF_DISPOSITION.get, dispositions, labels))
        if None in labels:
            rows = enumerate(zip(labels, dispositions, strict=True), len(self.rows))
            self.unlabelled += [position for position, cells in rows if cells == (None, None)]
        numbers = {field: self._amounts(field) for field in OUTCOME_NUMBERS}
        verdicts = self._typed("judge_acceptable", bool)
        last_fields = {"judge_acceptable": verdicts, "disposition": dispositions}
        return {"task_id": self._task_ids(), "acceptable": labels, **numbers, **last_fields}

    def _dispositions(self) -> Column:
        if self._is_blank("disposition"):
            return (None,) * self._size
        words = self._words("disposition", self._words_of_dispositions)
        for index, word in enumerate(words):
            if word is not None and word not in DISPOSITIONS:
                self.refuse(index, "disposition", f"is {quoted(word)}", WRITE_A_DISPOSITION)
        return words


def disposition_word(text: str) -> str | None:
    """Such as `handed_over` for `Handed over`."""
    return "_".join(str.lower(text).replace("-", " ").split()) or None


def add_to_tasks(events: Iterable[TraceEvent], tasks: dict[str, list[TraceEvent]]) -> None:
    """Put each event last in the list of its task."""
    for task_id, run in groupby(events, attrgetter("task_id")):
        if task_id in tasks:
            tasks[task_id] += run
        else:
            tasks[task_id] = list(run)


def converted(values: Column | None, kind: Any) -> list[Any] | None:
    """The column if every value is a `kind`."""
    try:
        return msgspec.convert(values, list[kind])
    except (msgspec.ValidationError, UnicodeError):
        return None


def _name(text: str) -> str:
    """A normalised name. It is interned to save memory, and because the digest is quicker with the interned `ok`."""
    return sys.intern(normal_id(str.encode(text, errors="replace").decode()))


_BAD_ARGUMENTS = (msgspec.MsgspecError, TypeError, ValueError, OverflowError, RecursionError)
_encode = msgspec.json.Encoder(enc_hook=dict).encode


def _as_json(arguments: object) -> str | bytes:
    if arguments is None or arguments is NO_ARGUMENTS:
        return b""
    return arguments if isinstance(arguments, str | bytes) else _encode(arguments)
