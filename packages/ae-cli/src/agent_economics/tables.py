"""The lists of a JSON report as flat rows, which pandas and Polars take."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

Row = dict[str, Any]

_WITHOUT_PREFIX = ("key", "metrics")
_KEYED_BY = {"models": "model"}
"""Objects that hold a record under each name, and the column that takes the name."""


def tables_in(report: Mapping[str, Any], prefix: str = "") -> dict[str, list[Row]]:
    """Each list under its path, such as `tasks` or `change.segments`."""
    tables: dict[str, list[Row]] = {}
    for name, value in report.items():
        if name in _KEYED_BY and not prefix:
            value = [{_KEYED_BY[name]: key, **record} for key, record in value.items()]
        if isinstance(value, list):
            tables |= _tables_of(prefix + name, [({}, item) for item in value])
        elif isinstance(value, dict):
            tables |= tables_in(value, f"{prefix}{name}.")
    return tables


def _tables_of(path: str, items: Sequence[tuple[Row, Any]]) -> dict[str, list[Row]]:
    """A list inside the rows is a table of its own. Each item comes with the columns that name its owner."""
    rows = []
    inner: dict[str, list[tuple[Row, Any]]] = {}
    objects = set()
    for owner, item in items:
        record = item if isinstance(item, dict) else {"value": item}
        objects |= {name for name, value in record.items() if isinstance(value, dict)}
        cells = _flat(record)
        row = _beside(owner, {name: value for name, value in cells.items() if not isinstance(value, list)})
        rows.append(row)
        for name, value in cells.items():
            if isinstance(value, list):
                names = _beside(owner, record.get("key") or _identity(cells))
                inner.setdefault(name, []).extend((names, member) for member in value)
    columns = dict.fromkeys(chain.from_iterable(rows))
    for name in objects.intersection(columns):  # an object that is null in some rows leaves its columns blank there
        if all(row.get(name) is None for row in rows):
            del columns[name]
    tables = {path: [{name: row.get(name) for name in columns} for row in rows]}
    for name, members in inner.items():
        tables |= _tables_of(f"{path}.{name}", members)
    return tables


def _flat(record: Row) -> Row:
    """The members of `key` and `metrics` keep their names, unless the row has such a column already."""
    cells: Row = {}
    taken = set(record).difference(_WITHOUT_PREFIX)
    for name, value in record.items():
        if name in _WITHOUT_PREFIX and isinstance(value, dict):
            others = taken.union(record.get("metrics") or ()) if name == "key" else taken
            cells |= {f"{name}_{member}" if member in others else member: cell for member, cell in _flat(value).items()}
        else:
            cells |= _prefixed(name, value)
    return cells


def _prefixed(name: str, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict):
        for member, cell in value.items():
            yield from _prefixed(f"{name}_{member}", cell)
    else:
        yield name, value


def _identity(cells: Row) -> Row:
    """The column that names a row: its ID, or else its first."""
    name = next((name for name in ("arm_id", "id") if name in cells), next(iter(cells)))
    return {name: cells[name]}


def _beside(owner: Row, own: Row) -> Row:
    return {f"owner_{name}" if name in own else name: value for name, value in owner.items()} | own
