"""How a row of another tool's file becomes a label. A blank cell is unknown, and never makes a task acceptable."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from ae_adapters.io.formats.cells import BLANKS, YES_OR_NO
from ae_adapters.store.labels.table import LabelTable, Wanted
from ae_kernel.evidence.records import OUTCOME_NUMBERS

COPIED_FIELDS: Mapping[str, tuple[str, float]] = {
    **{field: (field, 1) for field in OUTCOME_NUMBERS},
    "human_seconds": ("human_minutes", 1 / 60),
    "human_hours": ("human_minutes", 60),
    **{field.replace("_usd", "_cents"): (field, 1 / 100) for field in OUTCOME_NUMBERS if field.endswith("_usd")},
}
"""What `--column` takes: the outcome's field, and the factor to its unit."""

Operator = Literal["=", "!=", "~"]

_VERBS: Mapping[Operator, str] = {"=": "is", "!=": "is not", "~": "holds"}
_WHOLE_NUMBER = re.compile(r"(\d+)[.,]00?")


class Condition(Struct, frozen=True):
    """That a column is one of these values, is none of them, or holds one as a word."""

    column: str
    values: tuple[str, ...]
    operator: Operator = "="

    def __str__(self) -> str:
        values = " or ".join(value or "blank" for value in self.values)
        return f"{self.column} {_VERBS[self.operator]} {values}"

    def names(self, cell: str) -> bool:
        """Whether the cell has one of the values. A tag is one word, so `not_escalated` does not hold `escalated`."""
        text, named = comparable(cell), list(map(comparable, self.values))
        if text in named or self.operator != "~":
            return text in named
        return any(re.search(rf"(?<![\w-]){re.escape(value)}(?![\w-])", text) for value in named if value)

    def holds(self, cell: str) -> bool | None:
        """It is `None` if the cell is blank, and no value asks for that."""
        if self.names(cell):
            return self.operator != "!="
        return None if comparable(cell) in BLANKS else self.operator == "!="

    def over(self, table: LabelTable) -> list[bool | None]:
        """Whether it holds in each row."""
        cells = table.columns[self.column]
        answers = {cell: self.holds(cell) for cell in set(cells)}
        return [answers[cell] for cell in cells]

    def marks(self, table: LabelTable) -> list[bool | None]:
        """Whether it marks each row as pending or handed over. An empty list of tags and an unticked box mark none."""
        is_box = self.operator == "=" and all(YES_OR_NO.get(comparable(value)) for value in self.values)
        answers = self.over(table)
        return list(map(bool, answers)) if is_box or self.operator == "~" else answers

    def occurs_in(self, table: LabelTable) -> bool:
        """Whether any row has one of the values."""
        return any(map(self.names, set(table.columns[self.column])))


class Rules(Struct, frozen=True, kw_only=True):
    """The flags of `label` that say how to read a row."""

    id_column: str
    acceptable_if: tuple[Condition, ...]
    skip_if: tuple[Condition, ...]
    handed_over_if: tuple[Condition, ...]
    copied: Mapping[str, str]
    """The column for each of `COPIED_FIELDS` that is asked for."""
    attributes: tuple[str, ...]
    ignored: tuple[str, ...]
    """The columns that hold no loss, whatever their names say."""
    target: str
    """`acceptable` or `judge_acceptable`. Without `acceptable_if`, it is also the column to read."""

    @property
    def conditions(self) -> list[tuple[str, Condition]]:
        """Each condition, after its flag."""
        flags = {"--acceptable-if": self.acceptable_if, "--skip-if": self.skip_if}
        flags["--handed-over-if"] = self.handed_over_if
        return [(flag, condition) for flag, conditions in flags.items() for condition in conditions]

    @property
    def tested(self) -> list[str]:
        """The columns that decide a row."""
        read_as_flag = [] if self.acceptable_if else [self.target]
        return list(dict.fromkeys([*read_as_flag, *(condition.column for _, condition in self.conditions)]))

    def wanted(self) -> Wanted:
        """A judge's file may call its verdicts acceptable, but a judge's column is never taken for labels."""
        names = tuple(dict.fromkeys([self.id_column, *self.tested, *self.copied.values(), *self.attributes]))
        reads_verdicts = self.target != "acceptable" and not self.acceptable_if
        return Wanted(names, {"acceptable": self.target} if reads_verdicts else {})

    def in_words(self) -> str:
        """Such as `acceptable if Status is Solved; pending if Status is Open`."""
        return "; ".join(self._clauses())

    def _clauses(self) -> Iterator[str]:
        is_label = self.target == "acceptable"
        test = " and ".join(map(str, self.acceptable_if)) or "the column acceptable says so"
        yield f"acceptable if {test}" if is_label else f"a judge accepts if {test}"
        if self.handed_over_if:
            yield f"handed over if {' or '.join(map(str, self.handed_over_if))}"
        if self.skip_if:
            yield f"{'pending' if is_label else 'no verdict'} if {' or '.join(map(str, self.skip_if))}"
        for name, column in self.copied.items():
            yield f"{name.removesuffix('_usd').replace('_', ' ')} from {column}"
        if self.ignored:
            yield f"{' and '.join(self.ignored)} ignored"


@lru_cache(maxsize=4096)
def comparable(text: str) -> str:
    """A value without its case, its outer spaces, a full stop, or the decimals that a spreadsheet gives a whole number."""
    plain = unicodedata.normalize("NFKC", text).strip().removesuffix(".").casefold()
    whole = _WHOLE_NUMBER.fullmatch(plain)
    return whole[1] if whole else plain


def filled(cells: Iterable[str]) -> list[str]:
    """The distinct cells that are not blank."""
    return [cell.strip() for cell in dict.fromkeys(cells) if comparable(cell) not in BLANKS]


def all_hold(answers: Sequence[bool | None]) -> bool | None:
    """One condition that fails settles it, whatever the blank cells would say."""
    if False in answers:
        return False
    return None if None in answers else True


def values_seen(table: LabelTable, column: str) -> dict[str, int]:
    """How often each value occurs, the most frequent first."""
    return dict(Counter(map(str.strip, table.columns[column])).most_common())
