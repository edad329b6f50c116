"""Tell the rows of sums and averages that spreadsheets add from the attempts in a results table."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from math import fsum, isclose
from typing import NamedTuple

_WORD = r"(?:grand |sub-?)?totals?|sums?|averages?|avg\.?|mean|overall"
_LABEL = re.compile(rf"(?im)^ *(?:{_WORD}) *:? *$")
_MENTION = re.compile(rf"(?i)\b(?:{_WORD})\b")


class Line(NamedTuple):
    """The cells of one row that say whether it sums others up."""

    number: int
    first_cell: str
    """The first that is not blank."""
    arm: str | None
    """`None` if the table has no such column."""
    task: str
    outcome: str
    cost_usd: float | None


def is_label(cell: str) -> bool:
    """Whether the cell is a word such as Total or Average."""
    return _LABEL.fullmatch(cell.strip()) is not None


def has_label(column: Sequence[str]) -> bool:
    """Whether any cell of a column is such a word."""
    return _LABEL.search("\n".join(map(str.strip, set(column)))) is not None


def cannot_be_attempt(line: Line) -> bool:
    """Whether the row is labelled as a total, and lacks the task or the arm that every attempt has."""
    if not line.task:
        return _MENTION.search(f"{line.first_cell} {line.arm or ''}") is not None
    return line.arm == "" and is_label(line.task)


def sums_of_others(lines: Iterable[Line]) -> list[Line]:
    """The rows that could be attempts, but are labelled as totals and close their arm with its sum or mean of costs.

    A task may well be called `sum` or `mean`, so the label alone is not enough.
    """
    rows = [line for line in lines if line.task and not cannot_be_attempt(line)]
    rows_of_arm = Counter(line.arm for line in rows)
    labelled, attempts = [], []
    by_arm: dict[str | None, list[Line]] = defaultdict(list)
    for line in rows:
        has_verdict = line.outcome.isalpha()
        names_total = is_label(line.task) or (rows_of_arm[line.arm] == 1 and is_label(line.arm or ""))
        if names_total and not has_verdict:
            labelled.append(line)
        else:
            attempts.append(line)
            by_arm[line.arm].append(line)
    return [line for line in labelled if _closes(line, by_arm.get(line.arm, attempts))]


def _closes(line: Line, attempts: Sequence[Line]) -> bool:
    costs = [attempt.cost_usd for attempt in attempts if attempt.cost_usd is not None]
    if len(costs) < 2 or line.cost_usd is None or line.number < attempts[-1].number:
        return False
    total = fsum(costs)
    shown = [round(figure, decimals) for figure in (total, total / len(costs)) for decimals in range(2, 12)]
    return line.cost_usd in shown or isclose(line.cost_usd, total, rel_tol=0.01)
