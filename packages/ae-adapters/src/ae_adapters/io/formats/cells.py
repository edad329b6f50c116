"""Blanks, text and yes/no values as people and spreadsheets write them."""

import codecs
import re

from ae_adapters.io.formats.control_codes import visible
from ae_kernel.phrases import quoted

BLANKS = frozenset({"", "null", "none", "na", "n/a", "#n/a", "\\n", "<na>", "nat", "nan", "-nan"})
UNCOMPUTED = "#NOT COMPUTED"
"""What stands for a workbook's formula that has no value."""
FAULTS = frozenset(
    {UNCOMPUTED, "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#CALC!", "#GETTING_DATA"}
    | {"#BLOCKED!", "#UNKNOWN!", "#FIELD!", "#CONNECT!", "#BUSY!", "#PYTHON!", "#ERROR!"}
)
"""A spreadsheet's errors. `#N/A` is none of them: it says that there is no value, as a blank does."""

_LARGEST_WHOLE_FLOAT = 2**53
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

_BEFORE_FORMULA = re.compile(r"""(?:^|(?<=;))(?=['\s"]*[=+\-@])""")
_GUARD = re.compile(r"""(?:^|(?<=;))'(?=['\s"]*[=+\-@])""")
_SPELT_OUT = re.compile(r"\\(?:[\\tnr]|x[0-9a-f]{2}|u[0-9a-f]{4})")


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


def json_or_blank(cell: str) -> str:
    """The cell, or nothing if it is a word for a blank."""
    return "" if len(cell) < 8 and cell.strip().lower() in BLANKS else cell


def cell_text(text: str) -> str:
    """Text that steers no terminal, and is no formula even to a spreadsheet that splits at semicolons or tabs.

    An apostrophe stands before each possible formula, and before text whose control codes are spelt out.
    """
    if visible(text) != text or _is_spelt_out(text):
        text = "'" + visible(text.replace("\\", "\\\\"))
    return _BEFORE_FORMULA.sub("'", text)


def read_text(cell: str) -> str:
    """The text that `cell_text` was given."""
    if "'" not in cell:
        return cell
    text = _GUARD.sub("", cell)
    if _is_spelt_out(text):
        return _SPELT_OUT.sub(lambda code: codecs.decode(code[0], "unicode_escape"), text[1:])
    return text


def _is_spelt_out(text: str) -> bool:
    return text.startswith("'") and _SPELT_OUT.search(text) is not None


def number_text(value: float) -> str:
    """Spreadsheets hold whole numbers as floats, and so does pandas as soon as one is blank, so 7.0 is written as 7."""
    if value.is_integer() and abs(value) < _LARGEST_WHOLE_FLOAT:
        return str(int(value))
    return repr(value)


def fault_error(cell: str) -> CellError:
    """The refusal of one of the `FAULTS`."""
    if cell == UNCOMPUTED:
        fix = "Open the workbook in a spreadsheet program, have it recalculate all formulas, and save it."
        return CellError(cell, "stands for a formula that has no saved value", fix)
    return CellError(cell, "is the error of a formula", "Correct the formula, or type the value.")


def bare(header: str) -> str:
    """A header without case, spaces or punctuation: `Task ID`, `taskId` and `task_id` are one."""
    return re.sub(r"[\W_]+", "", header.lower())
