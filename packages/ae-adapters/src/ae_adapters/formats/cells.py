"""Blanks, text and yes/no values as people and spreadsheets write them."""

import re

from ae_kernel.phrases import quoted

BLANKS = frozenset({"", "null", "none", "na", "n/a", "#n/a", "\\n", "<na>", "nat", "nan", "-nan"})

_YES_AND_NO = (
    ("true", "false"),
    ("t", "f"),
    ("yes", "no"),
    ("y", "n"),
    ("pass", "fail"),
    ("passed", "failed"),
    ("success", "failure"),
    ("acceptable", "unacceptable"),
    ("correct", "incorrect"),
    ("c", "i"),  # Inspect AI's grades for correct and incorrect
    # How spreadsheets write true and false: as numbers, and in German, French and Spanish.
    ("1", "0"),
    ("1.0", "0.0"),
    ("1,0", "0,0"),
    ("1.00", "0.00"),
    ("1,00", "0,00"),
    ("wahr", "falsch"),
    ("vrai", "faux"),
    ("verdadero", "falso"),
)
YES_OR_NO = {yes: True for yes, _ in _YES_AND_NO} | {no: False for _, no in _YES_AND_NO}
"""Every word, in lower case, that any reader takes for yes or for no."""


class CellError(ValueError):
    """A cell that cannot be read. Whoever knows its place turns it into a problem."""

    def __init__(self, cell: object, problem: str, fix: str) -> None:
        super().__init__(problem)
        self.problem, self.fix = f"{quoted(cell)} {problem}", fix


def read_flag(cell: str) -> bool | None:
    """A yes/no value, or `None` for a blank."""
    word = cell.strip().lower()
    if word in YES_OR_NO or word in BLANKS:
        return YES_OR_NO.get(word)
    raise CellError(cell, "is not a yes/no value", "Write true or false.")


def read_text(cell: str) -> str:
    """Text, without the apostrophe that keeps a spreadsheet from taking it for a formula."""
    return cell[1:] if cell.startswith(("'=", "'+", "'-", "'@")) else cell


def bare(header: str) -> str:
    """A header without case, spaces or punctuation: `Task ID`, `taskId` and `task_id` are one."""
    return re.sub(r"[\W_]+", "", header.lower())
