"""How a row of another tool's file becomes a label. A blank cell is unknown, and never decides one."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from msgspec import Struct

from ae_adapters.formats.cells import BLANKS
from ae_adapters.labels.table import LabelTable, Wanted
from ae_kernel.evidence.records import OUTCOME_NUMBERS
from ae_kernel.phrases import listed, quoted

COPIED_FIELDS: Mapping[str, tuple[str, float]] = {
    **{field: (field, 1) for field in OUTCOME_NUMBERS},
    "human_seconds": ("human_minutes", 1 / 60),
    "human_hours": ("human_minutes", 60),
}
"""What `--column` takes: the outcome's field, and the factor to its unit."""

_WHOLE_NUMBER = re.compile(r"(\d+)[.,]00?")


class Condition(Struct, frozen=True):
    """That a column holds one of these values."""

    column: str
    values: tuple[str, ...]

    def over(self, table: LabelTable) -> list[bool | None]:
        """Whether it holds in each row, or `None` where the cell is blank and no value asks for that."""
        cells = table.columns[self.column]
        named = set(map(comparable, self.values))
        answers = {cell: _holds(comparable(cell), named) for cell in set(cells)}
        return [answers[cell] for cell in cells]


class Rules(Struct, frozen=True, kw_only=True):
    """The flags of `label` that say how to read a row."""

    id_column: str
    acceptable_if: tuple[Condition, ...]
    skip_if: tuple[Condition, ...]
    copied: Mapping[str, str]
    """The column for each of `COPIED_FIELDS` that is asked for."""
    target: str
    """`acceptable` or `judge_acceptable`. Without `acceptable_if`, it is also the column to read."""

    @property
    def tested(self) -> list[str]:
        """The columns that decide a row."""
        deciding = [condition.column for condition in self.acceptable_if] or [self.target]
        return list(dict.fromkeys([*deciding, *(condition.column for condition in self.skip_if)]))

    def wanted(self) -> Wanted:
        """A judge's file may call its verdicts acceptable, but a judge's column is never taken for labels."""
        names = tuple(dict.fromkeys([self.id_column, *self.tested, *self.copied.values()]))
        reads_verdicts = self.target != "acceptable" and not self.acceptable_if
        return Wanted(names, {"acceptable": self.target} if reads_verdicts else {})


@lru_cache(maxsize=4096)
def comparable(text: str) -> str:
    """A value without its case, its outer spaces, a full stop, or the decimals that a spreadsheet gives a whole number."""
    plain = unicodedata.normalize("NFKC", text).strip().removesuffix(".").casefold()
    whole = _WHOLE_NUMBER.fullmatch(plain)
    return whole[1] if whole else plain


def all_hold(answers: Sequence[bool | None]) -> bool | None:
    """One condition that fails settles it, whatever the blank cells would say."""
    if False in answers:
        return False
    return None if None in answers else True


def values_seen(table: LabelTable, column: str) -> dict[str, int]:
    """How often each value occurs, the most frequent first."""
    return dict(Counter(map(str.strip, table.columns[column])).most_common())


def doubtful_values(table: LabelTable, rules: Rules) -> Iterator[str]:
    """Warnings of conditions that may not mean what the user thinks."""
    for flag, conditions in (("--acceptable-if", rules.acceptable_if), ("--skip-if", rules.skip_if)):
        for condition in conditions:
            seen = values_seen(table, condition.column)
            present = set(map(comparable, seen))
            absent = [value for value in condition.values if comparable(value) not in present]
            if absent:
                yield f"{flag}: the column {quoted(condition.column)} never holds {listed(absent)}. It holds {listed(seen, 20)}."
    for condition in rules.skip_if:
        named = set(map(comparable, condition.values))
        others = [cell for cell in values_seen(table, condition.column) if comparable(cell) not in named]
        near = [cell for cell in others if named.intersection(re.findall(r"[^\W\d]+", comparable(cell)))]
        if near:
            yield f"--skip-if compares whole cells, so it does not skip {listed(near)} in the column {quoted(condition.column)}."


def _holds(cell: str, named: set[str]) -> bool | None:
    if cell in named:
        return True
    return None if cell in BLANKS else False
