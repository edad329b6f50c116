"""What a column's name says of its amounts: their unit, and whether they are refunds or work that an import leaves out."""

import re
from collections.abc import Iterator, Mapping
from functools import cache, partial
from math import fsum, inf, isclose

from ae_adapters.io.formats.cells import CellError, bare
from ae_adapters.io.formats.ignored_losses import is_amount, speaks_of_losses
from ae_adapters.io.formats.numbers import Numbers
from ae_adapters.reading.name_hints import words_of
from ae_adapters.store.bundles.import_record import Unsettled
from ae_adapters.store.labels.outcomes import Cells, Imported, amount_as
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
_MONEY_FIELDS = ("incident_loss_usd", "remediation_cost_usd")
_PAID_OUT = {"compensation", "goodwill", "reimbursed", "reimbursement", "writeoff"}
_WORK = {"spent", "handle", "handling", "work", "worked", "effort", "labor", "labour", "logged", "human", "rework"}
_WAITING = {"wait", "waiting", "hold", "reply", "response", "respond", "resolution", "resolve", "sla", "due", "age"}
_WAITING |= {"queue", "elapsed", "latency", "since", "until", "to", "business", "calendar", "open", "pending", "lead"}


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


def losses_left_behind(imported: Imported, held: Mapping[str, Cells], handover_minutes: float) -> Iterator[Unsettled]:
    """A doubt for each such column, with the tasks whose row in the folder, after the import, lacks its amount.

    `handover_minutes` is what a handover without minutes is taken to cost.
    """
    table, rules = imported.table, imported.rules
    dealt_with = set(map(bare, (rules.id_column, *rules.copied.values(), *rules.ignored)))
    for title in table.titles:
        name = None if bare(title) in dealt_with else _copied_as(title)
        if name is None:
            continue
        cells = table.cells_of(title)
        read = cache(partial(_amount, name, Numbers(table.delimiter, partial(iter, cells))))
        amounts = [(task, amount) for row, task in imported.tasks.items() if (amount := read(cells[row]))]
        if name.startswith("human"):
            lacking = _lacking_time(amounts, held, handover_minutes)
        elif all(amount == 1 for _, amount in amounts):  # a mark, such as Refunded, and no amount
            is_tested = bare(title) in map(bare, rules.tested)
            lacking = [task for task, _ in amounts if not is_tested and not any(map(held[task].get, _MONEY_FIELDS))]
        else:
            lacking = [task for task, amount in amounts if not _holds(held[task], _MONEY_FIELDS, amount)]
        if lacking:
            yield Unsettled("ignored-losses", table.origin.name, title, tuple(dict.fromkeys(lacking)), name)


def _copied_as(title: str) -> str | None:
    """The field that a column of this name belongs in, if any. The time that a ticket waits costs nobody's work."""
    words, units = words_of(title), time_units(title)
    if units or "time" in words:
        is_work = bool(words & _WORK) and "wait" not in words
        return [*units, "human_minutes"][0] if is_work or (speaks_of_losses(title) and not words & _WAITING) else None
    if speaks_of_losses(title) or (words & _PAID_OUT and "id" not in words):
        return "incident_loss_cents" if is_in_cents(title) else "incident_loss_usd"
    return None


def _amount(name: str, numbers: Numbers, cell: str) -> float:
    """An amount that cannot be read as it stands, such as `-40` or `€40`, equals none that the folder holds."""
    try:
        return amount_as(name, numbers, cell) or 0
    except CellError:
        return inf if is_amount(cell) else 0


def _lacking_time(amounts: list[tuple[str, float]], held: Mapping[str, Cells], handover_minutes: float) -> list[str]:
    """Handovers without minutes lack nothing, if what is assumed for them is no less than the file's total."""
    lacking = {task: minutes for task, minutes in amounts if not _holds(held[task], ("human_minutes",), minutes)}
    assumed = {
        task
        for task in lacking
        if held[task].get("disposition") == "handed_over" and not held[task].get("human_minutes")
    }
    if assumed and fsum(lacking[task] for task in assumed) <= len(assumed) * handover_minutes:
        return [task for task in lacking if task not in assumed]
    return list(lacking)


def _holds(row: Cells, fields: tuple[str, ...], amount: float) -> bool:
    return any(isinstance(held := row.get(field), float) and isclose(held, amount, rel_tol=0.01) for field in fields)
