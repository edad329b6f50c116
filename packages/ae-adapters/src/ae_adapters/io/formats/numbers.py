"""Numbers and durations as people and spreadsheets write them."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from math import fsum
from operator import mul

import msgspec

from ae_adapters.io.formats.cells import BLANKS, CellError
from ae_adapters.io.formats.header import Kind
from ae_kernel.evidence.records import OUTCOME_NUMBERS, Count

NUMBER_KINDS: tuple[Kind, ...] = ("count", "amount", "minutes")
OUTCOME_KINDS: dict[str, Kind] = {**dict.fromkeys(OUTCOME_NUMBERS, "amount"), "human_minutes": "minutes"}
"""How each number of an outcome is read."""

_DOLLARS = re.compile(r"^(-?)\s*(?:US\$|\$|USD)\s*|\s*(?:US\$|\$|USD)$", re.IGNORECASE)
_SPACED_THOUSANDS = re.compile("(?<=[0-9])[ '\u2019\u00a0\u202f\u2009](?=[0-9]{3}(?![0-9]))")
_EITHER = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_WHOLE = r"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{0}][0-9]{{2,3}})*[{0}][0-9]{{3}})"
_FORM = r"[+-]?(?:" + _WHOLE + r"(?:[{1}][0-9]*)?|[{1}][0-9]+)(?:[eE][+-]?[0-9]+)?"
_WITH_MARK = {".": re.compile(_FORM.format(",", ".")), ",": re.compile(_FORM.format(".", ","))}
_decode_counts = msgspec.json.Decoder(list[Count | None]).decode

_FIGURE = r"([0-9]{1,18}(?:[.,][0-9]+)?)"
_CLOCK = re.compile(r"(?:([0-9]{1,9})(?: days?,? |\.))?([0-9]{1,9}):([0-5]?[0-9]):([0-5]?[0-9](?:[.,][0-9]+)?)")
_SHORT_CLOCK = re.compile(r"[0-9]+:[0-5][0-9](?:[.,][0-9]+)?")
_ISO_DURATION = re.compile(rf"p(?=t?[0-9])(?:{_FIGURE}d)?(?:t(?:{_FIGURE}h)?(?:{_FIGURE}m)?(?:{_FIGURE}s)?)?")
_UNITS = ("d|days?", "h|hrs?|hours?", "m|mins?|minutes?", "s|secs?|seconds?", "ms")
_WITH_UNITS = re.compile("(?=[0-9])" + "".join(rf"(?:{_FIGURE} ?(?:{unit})\.?,? ?(?:and )?)?" for unit in _UNITS))
_SECONDS_IN_UNIT = (86_400, 3600, 60, 1, 0.001)
_WRITE_DURATION = "Write a number of minutes, or hours, minutes and seconds, as in 00:12:30."


def plain_counts(cells: Sequence[str]) -> list[int | None] | None:
    """The whole column at once if every cell is plain digits or empty."""
    try:
        counts = _decode_counts(f"[{','.join([cell or 'null' for cell in cells])}]")
    except (msgspec.DecodeError, UnicodeError):
        return None
    return counts if len(counts) == len(cells) else None  # else a cell holds a comma


def has_decimal_comma(cell: str) -> bool:
    """Whether this is a number such as `2,5` or `1.250,75`."""
    return "," in cell and _decimal_mark(_bare(cell)) == ","


def unmistakable(number: str) -> str:
    """A number with a decimal point, with a fourth decimal where three could be taken for thousands."""
    return f"{number}0" if _EITHER.fullmatch(number) else number


def duration_minutes(cell: str) -> float | None:
    """The minutes in `00:12:30`, `0 days 00:12:30`, `PT12M30S` or `1h 30m`, or `None` if the cell is no duration.

    Raises `CellError` for a duration that can be read in two ways.
    """
    text = " ".join(cell.lower().split())
    if _SHORT_CLOCK.fullmatch(text):
        if not text.strip("0:.,"):
            return 0.0
        raise CellError(cell, "is ambiguous: it may be hours and minutes, or minutes and seconds", _WRITE_DURATION)
    parts = _CLOCK.fullmatch(text) or _ISO_DURATION.fullmatch(text) or _WITH_UNITS.fullmatch(text)
    if parts is None:
        return None
    figures = [float(part.replace(",", ".")) for part in parts.groups("0")]
    if parts.re is _WITH_UNITS and figures[0]:  # time trackers count a working day
        raise CellError(cell, "is ambiguous: a day of work may have 8 hours or 24", _WRITE_DURATION)
    if parts.re is _WITH_UNITS and _EITHER.fullmatch(next(filter(None, parts.groups()))):
        raise CellError(cell, "is ambiguous: its first number may have thousands or decimals", _WRITE_DURATION)
    return fsum(map(mul, figures, _SECONDS_IN_UNIT)) / 60


class Numbers:
    """Reads the numbers of one file. Whether `1,500` is 1500 or 1.5 is settled by the file's other numbers."""

    def __init__(self, delimiter: str, all_cells: Callable[[], Iterable[str]]) -> None:
        self._delimiter, self._all_cells = delimiter, all_cells

    def amount(self, cell: str) -> float | None:
        """A number that is 0 or more, or `None` for a blank."""
        return self._read(cell, whole=False)

    def minutes(self, cell: str) -> float | None:
        """A number of minutes or a duration, or `None` for a blank."""
        duration = duration_minutes(cell)
        return self.amount(cell) if duration is None else duration

    def count(self, cell: str) -> int | None:
        """A whole number that is 0 or more, or `None` for a blank."""
        value = self._read(cell, whole=True)
        if value is not None and not value.is_integer():
            raise CellError(cell, "is not a whole number", "Write the count, with no decimals.")
        return None if value is None else int(value)

    def readers(self) -> dict[Kind, Callable[[str], float | None]]:
        """The method that reads each kind of number."""
        return {"count": self.count, "amount": self.amount, "minutes": self.minutes}

    def mark(self) -> str:
        """The decimal mark of the file's numbers, or the usual one for its delimiter."""
        marks = self._marks
        return min(marks) if len(marks) == 1 else "," if self._delimiter == ";" else "."

    def _read(self, cell: str, whole: bool) -> float | None:
        plain = cell.isascii() and cell.replace(".", "", 1).isdigit()
        text = cell if plain else _bare(cell)
        if not plain and text.lower() in BLANKS:
            return None
        if _EITHER.fullmatch(text):
            mark = self._settle(cell, text[-4], whole)
        elif plain:
            mark = "."
        elif not (mark := _decimal_mark(text)):
            raise CellError(cell, "is not a number", "Write a plain number such as 1500.25; amounts are in US dollars.")
        value = float(text.replace(",", "") if mark == "." else text.replace(".", "").replace(",", "."))
        if not 0 <= value <= 1e15:
            raise CellError(cell, "is negative" if value < 0 else "is too large", "Write a number from 0 to 1e15.")
        return value

    def _settle(self, cell: str, separator: str, whole: bool) -> str:
        """The decimal mark of a number such as `1,500` or `1.500`."""
        other = "," if separator == "." else "."
        usual = "," if self._delimiter == ";" else "."
        if whole and other == usual and not cell.strip().endswith("000"):
            return other  # as a decimal it would be no count
        marks = self._marks
        if marks == {separator}:
            return separator
        # One hand-typed `2,5` must not turn every `1.125` into a thousand: that takes a number such as `1.250,75`.
        if marks == {other} and (whole or other == usual or separator in self._separators):
            return other
        if not marks and (other == usual if whole else separator == usual or ("$" in cell and usual == ".")):
            return usual
        fix = "Write it with no thousands separator, and with other than three decimals: 1500 or 1.50."
        raise CellError(cell, f"is ambiguous: {separator!r} may mark thousands or decimals", fix)

    @cached_property
    def _marks(self) -> set[str]:
        return set(map(_decimal_mark, self._clear))

    @cached_property
    def _separators(self) -> set[str]:
        return set("".join(self._clear))

    @cached_property
    def _clear(self) -> list[str]:
        """The file's numbers that show which mark is the decimal one."""
        texts = map(_bare, set(self._all_cells()))
        return [t for t in texts if ("." in t or "," in t) and not _EITHER.fullmatch(t) and _decimal_mark(t)]


def _bare(cell: str) -> str:
    """The number without its currency sign and grouping spaces."""
    text, signs = _DOLLARS.subn(lambda match: match[1] or "", cell.strip())
    if signs and text == "-":  # how the accounting format shows zero
        return "0"
    return _SPACED_THOUSANDS.sub("", text).replace("\u2212", "-")


def _decimal_mark(text: str) -> str:
    return next((mark for mark, form in _WITH_MARK.items() if form.fullmatch(text)), "")
