"""Arrow's columns as the values that the kernel checks. Text in place of a number or a time is read as in a CSV file."""

from array import array
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cache
from itertools import accumulate
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from ae_adapters.io.formats.cells import CellError, json_or_blank, read_flag
from ae_adapters.io.formats.header import Kind
from ae_adapters.io.formats.numbers import NUMBER_KINDS, Numbers
from ae_adapters.io.formats.times import EPOCH, Times, all_standard
from ae_kernel.evidence.tables import Coded

Refuse = Callable[[int, str, str], None]
"""Is told the index of a cell, what is wrong with it, and the fix."""

_EXACT_UNTIL = 2**32 * 10**6  # until the year 2106, a float of seconds rounds to the right microsecond
_DECIMALS_OF_UNIT = {"s": 0, "ms": 3, "us": 6, "ns": 9}
_STORED_AS = {"flag": ("b", pa.int8()), "count": ("q", pa.int64())}
_STORED_AS |= dict.fromkeys(("amount", "minutes"), ("d", pa.float64()))
_TEXT_READERS: dict[Kind, Callable[[str], Any]] = {
    "flag": read_flag,
    **Numbers(",", tuple).readers(),
    "time": Times(tuple).read,
}


def values_of(column: pa.Array, kind: Kind, refuse: Refuse, stays_coded: bool = False) -> Sequence[Any]:
    """The column's values. A null or a NaN is a blank."""
    column = plain(column)
    if column.null_count == len(column):
        return [""] * len(column) if kind == "text" else [None] * len(column)
    if kind == "json" and pa.types.is_nested(column.type):
        return _nested(column)
    if _is_typed_as(column.type, kind):
        return _times(column) if kind == "time" else column.to_pylist()
    texts = as_text(column)
    if kind == "time" and (times := all_standard(texts.to_pylist())):
        return times
    coded = texts.dictionary_encode()
    values, errors = _read(coded.dictionary.to_pylist(), kind, is_number=_is_number(column.type))
    codes = coded.indices.to_pylist()
    for index, code in enumerate(codes if errors else ()):
        if code in errors:
            refuse(index, errors[code].problem, errors[code].fix)
    return Coded(values, codes) if stays_coded else [values[code] for code in codes]


def array_of(values: Sequence[Any], kind: Kind) -> pa.Array:
    """A time becomes text. `pa.array` would first load pandas, if it is installed, and that delays every worker."""
    if kind not in _STORED_AS:
        texts = [value if type(value) is bytes else str(value or "").encode(errors="replace") for value in values]
        offsets = array("i", accumulate(map(len, texts), initial=0))
        return pa.StringArray.from_buffers(len(texts), pa.py_buffer(offsets), pa.py_buffer(b"".join(texts)))
    code, stored = _STORED_AS[kind]
    known = array_of([value is not None for value in values], "flag").buffers()[1] if None in values else None
    numbers = pa.py_buffer(array(code, [value or 0 for value in values]))
    column = pa.Array.from_buffers(stored, len(values), [known, numbers])
    return column.cast(pa.bool_()) if kind == "flag" else column


def as_text(column: pa.Array) -> pa.Array:
    """The column as text, in which a null is empty. A number is spelt as briefly as it can be."""
    column = plain(column)
    if pa.types.is_nested(column.type) or isinstance(column.type, pa.BaseExtensionType):
        return pa.array(["" if value is None else str(value) for value in column.to_pylist()], pa.string())
    if pa.types.is_duration(column.type):
        return _durations(column)
    texts = column.cast(pa.string())
    return pc.fill_null(texts, _constant("", "text")) if texts.null_count else texts


def plain(column: pa.Array) -> pa.Array:
    """The column without its dictionary and with NaN as null."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_float64(column.type) or pa.types.is_float32(column.type):
        return pc.if_else(pc.is_nan(column), pa.nulls(len(column), column.type), column)
    return column


def without_views(column: pa.Array) -> pa.Array:
    """Arrow cannot sort or filter views of text or bytes, at any depth. It can do so with any view of a list."""
    if isinstance(column.type, pa.JsonType):
        column = column.storage
    kind = _without_views(column.type)
    return column if kind == column.type else column.cast(kind)


def _without_views(kind: pa.DataType) -> pa.DataType:
    if isinstance(kind, pa.JsonType):
        return _without_views(kind.storage_type)
    if pa.types.is_string_view(kind):
        return pa.large_string()
    if pa.types.is_binary_view(kind):
        return pa.large_binary()
    if pa.types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, _without_views(kind.value_type), kind.ordered)
    if pa.types.is_struct(kind):
        return pa.struct(field.with_type(_without_views(field.type)) for field in kind)
    if pa.types.is_map(kind):
        return pa.map_(_without_views(kind.key_type), _without_views(kind.item_type))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        items = _without_views(kind.value_type)
        return kind if items == kind.value_type else pa.large_list(items)
    return kind


def _durations(column: pa.Array) -> pa.Array:
    """As ISO 8601 writes them. A cast would drop the unit, and leave a number that passes for dollars or minutes."""
    decimals = _DECIMALS_OF_UNIT[column.type.unit]
    ticks = column.cast(pa.int64()).to_pylist()
    return pa.array(["" if tick is None else f"PT{Decimal(tick).scaleb(-decimals):f}S" for tick in ticks], pa.string())


def _is_typed_as(kind_in_file: pa.DataType, kind: Kind) -> bool:
    """A float32 or a decimal goes by way of its text, so that 0.1 is the 0.1 of a CSV file."""
    if kind in NUMBER_KINDS:
        return bool(pa.types.is_integer(kind_in_file) or pa.types.is_float64(kind_in_file))
    if kind == "time":
        return bool(pa.types.is_timestamp(kind_in_file))
    return kind == "flag" and pa.types.is_boolean(kind_in_file)


def _is_number(kind_in_file: pa.DataType) -> bool:
    return bool(pa.types.is_floating(kind_in_file) or pa.types.is_decimal(kind_in_file))


def _times(column: pa.Array) -> list[Any]:
    """A time without a zone is in UTC. Going by seconds is several times as quick as pyarrow's own conversion."""
    column = column.cast(pa.timestamp(column.type.unit))
    if column.type.unit == "ns":
        column = pc.round_temporal(column, unit="microsecond")
    microseconds = column.cast(pa.timestamp("us")).cast(pa.int64())
    if 0 <= pc.min(microseconds).as_py() <= pc.max(microseconds).as_py() < _EXACT_UNTIL:
        seconds = pc.divide(microseconds.cast(pa.float64()), _constant(1e6, "amount"))
        return msgspec.convert(seconds.to_pylist(), list[datetime | None], strict=False)
    return list(map(_time, microseconds.to_pylist()))


def _time(microseconds: int | None) -> object:
    try:
        return None if microseconds is None else EPOCH + timedelta(microseconds=microseconds)
    except OverflowError:  # it is beyond the calendar, which the kernel then refuses
        return microseconds


def _nested(column: pa.Array) -> list[Any]:
    rows = column.to_pylist(maps_as_pydicts="lossy")
    if not pa.types.is_struct(column.type):
        return list(rows)
    return [
        row and {key: value for key, value in row.items() if value is not None} for row in rows
    ]  # one row lacks another's keys


def _read(texts: list[str], kind: Kind, is_number: bool) -> tuple[list[Any], dict[int, CellError]]:
    """The value of each text, and the errors by position."""
    if kind == "text":
        return texts, {}
    if kind == "json":
        return list(map(json_or_blank, texts)), {}
    if is_number and kind in NUMBER_KINDS:
        return [float(text) if text else None for text in texts], {}
    values, errors = list[Any](), {}
    for position, text in enumerate(texts):
        try:
            values.append(_TEXT_READERS[kind](text))
        except CellError as error:
            errors[position] = error
            values.append(None)
    return values, errors


@cache
def _constant(value: object, kind: Kind) -> pa.Scalar:
    return array_of([value], kind)[0]
