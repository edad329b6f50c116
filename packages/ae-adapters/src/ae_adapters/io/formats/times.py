"""Times as exports and spreadsheets write them. Every form ends in the one parser, msgspec's."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cached_property

import msgspec

from ae_adapters.io.formats.cells import BLANKS, CellError

_FIX = "Write times as 2026-07-14T10:00:00Z (in a spreadsheet, the format yyyy-mm-dd hh:mm:ss)."
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = (
    r"(?:(?:t|,?\s+(?:at\s+)?)(?P<h>\d\d?):(?P<min>\d\d)(?::(?P<s>\d\d)(?:[.,](?P<f>\d+))?)?\s*(?P<half>[ap]m)?"
    r"\s*(?:z|utc|gmt)?\s*(?:(?P<zh>[+-]\d\d):?(?P<zm>\d\d)?)?(?:\s+utc)?)?"
)
_DATES = (
    r"(?P<y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)",
    r"(?P<d>\d\d?)\.(?P<m>\d\d?)\.(?P<y>\d{4})",
    r"(?P<a>\d\d?)[-/](?P<b>\d\d?)[-/](?P<y>\d{4})",
    r"(?:[a-z]{3,9},?\s+)?(?P<d>\d\d?)[- ](?P<name>[a-z]{3,9})\.?,?[- ](?P<y>\d{4})",
    r"(?:[a-z]{3,9},?\s+)?(?P<name>[a-z]{3,9})\.?\s+(?P<d>\d\d?),?\s+(?P<y>\d{4})",
)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def _from_nanoseconds(nanoseconds: int) -> datetime:
    """A Unix time, rounded to the microsecond as the parser rounds text."""
    return EPOCH + timedelta(microseconds=(nanoseconds + 500) // 1000)


def all_standard(cells: Sequence[object]) -> list[datetime | None] | None:
    """The whole column at once if every cell is RFC 3339, empty or `None`."""
    try:
        return msgspec.convert(
            [None if cell == "" else cell for cell in cells] if "" in cells else cells, list[datetime | None]
        )
    except (msgspec.ValidationError, UnicodeError):
        return None


class Times:
    """Reads the times of one column. Whether `03/04/2026` is in March is settled by the column's other dates."""

    def __init__(self, all_cells: Callable[[], Iterable[object]]) -> None:
        self._all_cells = all_cells

    def read(self, cell: object) -> datetime | None:
        """The time, or `None` for a blank."""
        text = str(cell).strip().lower()
        if text in BLANKS:
            return None
        if number := re.fullmatch(r"(1\d{9}(?:\d{3}){0,3})(?:[.,](\d+))?", text):  # s, ms, us or ns, 2001 to 2033
            return _from_nanoseconds(int((number[1] + (number[2] or "")).ljust(19, "0")[:19]))
        if parts := _parts(text):
            with suppress(msgspec.ValidationError):
                return msgspec.convert(self._standard(cell, parts), datetime)
        if re.match(r"\d\d?[-/.]\d\d?[-/.]\d\d(?!\d)", text):
            raise CellError(cell, "is ambiguous: any of its numbers may be the year", _FIX)
        raise CellError(cell, "is not a time", _FIX)

    def _standard(self, cell: object, parts: dict[str, str]) -> str:
        if "name" in parts:
            parts["m"] = str(_MONTHS.index(parts["name"][:3]) + 1) if parts["name"][:3] in _MONTHS else "0"
        if "a" in parts:
            day_first = parts["a"] == parts["b"] or self._day_first
            if day_first is None:
                raise CellError(cell, "is ambiguous: the day or the month may come first", _FIX)
            parts["d"], parts["m"] = (parts["a"], parts["b"]) if day_first else (parts["b"], parts["a"])
        hour = int(parts.get("h", 0))
        if "half" in parts and hour <= 12:
            hour = hour % 12 + 12 * (parts["half"] == "pm")
        clock = f"{hour:02}:{parts.get('min', '00')}:{parts.get('s', '00')}.{parts.get('f', '0')}"
        return f"{parts['y']}-{parts['m']:0>2}-{parts['d']:0>2}T{clock}{parts.get('zh', '+00')}:{parts.get('zm', '00')}"

    @cached_property
    def _day_first(self) -> bool | None:
        dates = {
            match.groups() for cell in self._all_cells() if (match := re.match(r"\s*(\d\d?)[-/](\d\d?)[-/]", str(cell)))
        }
        orders = {int(first) > 12 for first, second in dates if max(int(first), int(second)) > 12}
        return orders.pop() if len(orders) == 1 else None


def _parts(text: str) -> dict[str, str]:
    match = next(filter(None, (re.fullmatch(date + _CLOCK, text) for date in _DATES)), None)
    return {name: part for name, part in match.groupdict().items() if part} if match else {}
