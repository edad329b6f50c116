"""The unit that a column's name states."""

import re

from ae_adapters.reading.name_hints import words_of
from ae_adapters.store.labels.outcomes import Imported
from ae_adapters.store.labels.rules import COPIED_FIELDS, comparable, filled
from ae_kernel.phrases import listed, quoted

_TIME_WORDS = {
    "human_seconds": {"s", "sec", "secs", "seconds"},
    "human_minutes": {"min", "mins", "minutes"},
    "human_hours": {"h", "hr", "hrs", "hours"},
}
_OTHER_TIMES = {"ms", "msec", "millis", "milliseconds", "days"}
_CENTS = {"cent", "cents", "ct", "minor"}
_DOLLARS = {"usd", "$", "us$", "us dollar", "us dollars", "dollar", "dollars"}
_OTHER_MONEY = re.compile(
    r"eur|euros?|gbp|pounds?|pence|jpy|yen|cny|rmb|yuan|inr|rupees?|krw|chf|francs?|cad|aud|nzd|sgd|hkd|twd|brl|mxn|"
    r"pesos?|sek|nok|dkk|kr|pln|czk|huf|zar|ils|aed|idr|thb|vnd|micros|thousands|millions"
)
# Codes that are also words count in capitals only.
_OTHER_SIGN = re.compile(
    r"[¢-¥\u20a0-\u20c0円元]|\b(?:A|AU|C|CA|HK|MX|NT|NZ|R|S)\$|\b(?:TRY|RUB|PHP|COP|ARS|RON|SAR)\b"
)
_PLAIN_NUMBER = re.compile(r"[\d.,' ]*[1-9][\d.,' ]*")


def time_units(column: str) -> list[str]:
    """Those of `COPIED_FIELDS` whose unit of time the name states."""
    return [name for name, words in _TIME_WORDS.items() if words & words_of(column)]


def is_in_cents(column: str) -> bool:
    """Whether the name says so. `Per cent` does not."""
    words = words_of(column)
    return bool(words & _CENTS) and "per" not in words


def wrong_unit(imported: Imported, name: str, column: str) -> tuple[str, str] | None:
    """The problem and the fix, if the file states another unit for the column than that of `name`."""
    cells = imported.table.columns[column]
    rows = [row for row in imported.tasks if _PLAIN_NUMBER.fullmatch(cells[row].strip().lstrip("$"))]
    field, _ = COPIED_FIELDS[name]
    if not rows:  # a zero needs no unit, and a duration states its own
        return None
    if field == "human_minutes":
        return _wrong_time(name, column)
    in_dollars = "Convert it to US dollars in a column of its own, and copy that."
    if _OTHER_SIGN.search(column) or any(map(_OTHER_MONEY.fullmatch, words_of(column))):
        return "is read as US dollars, but its name suggests another unit", in_dollars
    if "usd" not in words_of(column) and (currencies := _other_currencies(imported, rows)):
        return f"is read as US dollars, but the file gives its currency as {listed(currencies)}", in_dollars
    if is_in_cents(column) and name == field:
        return _other_unit(name, field.replace("_usd", "_cents"), column)
    if not is_in_cents(column) and name != field and ("$" in column or words_of(column) & _DOLLARS):
        return _other_unit(name, field, column)
    return None


def _wrong_time(name: str, column: str) -> tuple[str, str] | None:
    units = time_units(column)
    if units and name not in units:
        return _other_unit(name, units[0], column)
    if not units and words_of(column) & _OTHER_TIMES:
        return f"is read as {name}, but its name suggests another unit", "Convert it to seconds, minutes or hours."
    return None


def _other_unit(name: str, meant: str, column: str) -> tuple[str, str]:
    return f"is read as {name}, but its name suggests another unit", f"Pass --column {quoted(f'{meant}={column}')}."


def _other_currencies(imported: Imported, rows: list[int]) -> list[str]:
    table = imported.table
    columns = [table.cells_of(title) for title in table.titles if words_of(title) & {"currency", "ccy"}]
    stated = filled(cells[row] for cells in columns for row in rows)
    return [cell for cell in stated if comparable(cell) not in _DOLLARS and not re.search(r"\d", cell)]
