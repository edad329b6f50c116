"""A column that is not read, although it seems to hold what the agent cost people."""

import re
from collections.abc import Callable, Iterable

from ae_adapters.io.formats.cells import FAULTS
from ae_kernel import Problem
from ae_kernel.phrases import quoted

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_LOSS = re.compile(r"loss|incident|refund|rework|remediat|penalt|chargeback|minute|mins$|hours$")
_NO_AMOUNT = {"id", "ids", "no", "nr", "number", "code", "date", "at"}
_NOT_ZERO = re.compile(r"\W*[\d.,' :]*[1-9][\d.,' :]*\W*[A-Za-z]{0,7}")


def loss_doubts(file: str, unread: Iterable[str], cells_of: Callable[[str], Iterable[object]]) -> list[Problem]:
    """A doubt for each unread column whose name speaks of losses, and which holds a number other than 0."""
    return [
        Problem(
            code="ignored-losses",
            where=file,
            problem=f"the column {quoted(column)} is not counted, but holds numbers other than 0",
            fix="Add what it stands for to the outcomes' incident_loss_usd or remediation_cost_usd (in dollars) or "
            f"human_minutes, unless they hold it already. Then read this file with --ignore-column {quoted(column)}.",
        )
        for column in holding_losses(unread, cells_of)
    ]


def holding_losses(columns: Iterable[str], cells_of: Callable[[str], Iterable[object]]) -> list[str]:
    """The columns whose name speaks of losses, and which hold a number other than 0."""
    return [column for column in columns if speaks_of_losses(column) and any(map(is_amount, cells_of(column)))]


def speaks_of_losses(column: str) -> bool:
    """Whether a column of this name may hold what the agent cost people."""
    words = [word.lower() for word in _WORD.findall(column)]
    return any(map(_LOSS.match, words)) and words[-1] not in _NO_AMOUNT


def is_amount(cell: object) -> bool:
    """Whether it may be a number other than 0. A ledger writes a refund as a negative one, and a formula can fail."""
    if isinstance(cell, str):
        return len(cell) < 40 and (cell in FAULTS or _NOT_ZERO.fullmatch(cell.strip()) is not None)
    return isinstance(cell, int | float) and not isinstance(cell, bool) and abs(cell) > 0
