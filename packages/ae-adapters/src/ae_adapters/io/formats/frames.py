"""Tables and settings from Python, written as the CSV and JSON that the readers take.

So a data frame meets the same rules as a file, and gives the same digest. pandas, Polars and Arrow are known by their
methods, and never imported.
"""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import msgspec

from ae_adapters.io.formats.cells import bare, number_text
from ae_adapters.io.memory import MemoryFile
from ae_kernel import EvidenceError

_Column = tuple[object, Sequence[object]]


def table_file(table: object, name: str) -> MemoryFile:
    """A list of dictionaries, or a pandas, Polars or Arrow table, as CSV. Raises `EvidenceError` for anything else."""
    columns = _columns(table, name)
    header = [str(title) for title, _ in columns]
    cells = [_cells(str(title), values, name) for title, values in columns]
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)  # so that a cell keeps its leading spaces
    writer.writerow(header)
    writer.writerows(zip(*cells, strict=True))
    return MemoryFile(name, text.getvalue().encode(errors="backslashreplace"), ".csv")


def settings_file(settings: object, name: str) -> MemoryFile:
    """A dictionary or a record, such as a `Policy`, as JSON. Raises `EvidenceError` if JSON cannot hold it."""
    return MemoryFile(name, _json(settings, name), ".json")


def plain_value(value: Any) -> Any:
    """A NumPy scalar or array as Python's own value, and any blank as `None`."""
    if type(value).__name__ == "datetime64":  # at nanoseconds, `tolist` would give a bare number
        value = value.astype("datetime64[us]")
    if type(value).__name__ == "timedelta64":
        value = value.astype("timedelta64[us]")
    if hasattr(value, "tolist"):
        value = value.tolist()
    if type(value).__name__ == "NAType":  # pandas.NA cannot be compared, even with itself
        return None
    return None if value != value else value  # NaN and NaT


def _columns(table: Any, name: str) -> list[_Column]:
    if hasattr(table, "collect"):  # a Polars query
        table = table.collect()
    if hasattr(table, "reset_index") and hasattr(table, "columns"):
        return _pandas_columns(table)
    if hasattr(table, "get_columns"):  # Polars
        return [(series.name, series.to_list()) for series in table.get_columns()]
    if hasattr(table, "column_names"):  # Arrow
        return [(title, table.column(index).to_pylist()) for index, title in enumerate(table.column_names)]
    if isinstance(table, Iterable) and not isinstance(table, Mapping):
        return _row_columns(list(table), name)
    raise _no_table(table, name)


def _pandas_columns(frame: Any) -> list[_Column]:
    """An index that has a name, such as `task_id`, is a column too."""
    levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
    from_index = [(level, frame.index.get_level_values(level).tolist()) for level in levels]
    return from_index + [(title, series.tolist()) for title, series in frame.items()]


def _row_columns(rows: list[Any], name: str) -> list[_Column]:
    rows = [msgspec.structs.asdict(row) if isinstance(row, msgspec.Struct) else row for row in rows]
    for row in rows:
        if not isinstance(row, Mapping):
            raise _no_table(row, name)
    titles = dict.fromkeys(chain.from_iterable(rows))
    return [(title, [row.get(title) for row in rows]) for title in titles]


def _cells(title: str, values: Sequence[object], name: str) -> Sequence[object]:
    if set(map(type, values)) <= {str, int, bool, type(None)}:  # the CSV writer spells these as the reader wants
        return values
    where = f"{name}, column {title}"
    return [_cell(value, where, are_groups=bare(title) in ("group", "groups")) for value in values]


def _cell(value: object, where: str, are_groups: bool) -> str:
    value = plain_value(value)
    if value is None:
        return ""
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return number_text(value)
    if are_groups and isinstance(value, list | tuple):
        return ";".join(_cell(name, where, are_groups) for name in value)
    if isinstance(value, Mapping | list | tuple):
        return _json(value, where).decode()
    return str(value)


def _json(value: object, where: str) -> bytes:
    try:
        return msgspec.json.encode(value, enc_hook=_encodable)
    except (TypeError, UnicodeError) as error:
        problem = f"cannot be written as JSON ({error})"
        fix = "Use only text, numbers, lists and dictionaries in it."
        raise EvidenceError(code="bad-value", where=where, problem=problem, fix=fix) from None


def _encodable(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    plain = plain_value(value)
    if plain is value:
        raise TypeError(f"it holds a {type(value).__name__}")
    return plain


def _no_table(value: object, name: str) -> EvidenceError:
    problem = f"is given as {type(value).__name__}, which is no table or row"
    fix = "Give a path, a list of dictionaries, or a pandas, Polars or Arrow table."
    return EvidenceError(code="wrong-kind", where=name, problem=problem, fix=fix)
