"""The refunds and the working time that a file holds, and that an import does not copy."""

from collections.abc import Iterator, Mapping
from functools import cache, partial
from math import fsum, inf, isclose

from ae_adapters.io.formats.cells import CellError, bare
from ae_adapters.io.formats.ignored_losses import is_amount, speaks_of_losses
from ae_adapters.io.formats.numbers import Numbers
from ae_adapters.reading.name_hints import words_of
from ae_adapters.store.bundles.import_record import Unsettled
from ae_adapters.store.labels.outcomes import Cells, Imported, amount_as
from ae_adapters.store.labels.units import is_in_cents, time_units

_MONEY_FIELDS = ("incident_loss_usd", "remediation_cost_usd")
_PAID_OUT = {"compensation", "goodwill", "reimbursed", "reimbursement", "writeoff"}
_WORK = {"spent", "handle", "handling", "work", "worked", "effort", "labor", "labour", "logged", "human", "rework"}
_WAITING = {"wait", "waiting", "hold", "reply", "response", "respond", "resolution", "resolve", "sla", "due", "age"}
_WAITING |= {"queue", "elapsed", "latency", "since", "until", "to", "business", "calendar", "open", "pending", "lead"}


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
