"""What a report says, whatever it is shown with. Markdown, the page and the terminal app say how it looks."""

from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple, TypeVar

from ae_kernel import Problem
from ae_kernel.phrases import SHOWN, counted
from ae_render.primitives.charts import Bar, Series, Tone, Track

T = TypeVar("T")


class Status(NamedTuple):
    """A word, and its look."""

    word: str
    tone: Tone


class Text(NamedTuple):
    """A remark on the block beside it."""

    text: str


class Facts(NamedTuple):
    """Sentences in a list, of which the first are shown."""

    lines: Sequence[str]


class Problems(NamedTuple):
    """Each with its place and its fix."""

    problems: Sequence[Problem]


class Table(NamedTuple):
    """`align` has an `l` or an `r` for each column."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str


class LongTable(NamedTuple):
    """The first rows of so many. A page has room for all that are given, and other media for fewer."""

    table: Table
    total: int
    noun: str

    def first(self, most: int) -> tuple[Table, Text]:
        """So many rows, and what they hide."""
        rows = self.table.rows[:most]
        return self.table._replace(rows=rows), the_rest(self.total - len(rows), self.noun)


class Bars(NamedTuple):
    """Parts of a whole. A medium without pictures has their label, figure and note under `header`, if there is one."""

    bars: Sequence[Bar]
    header: Sequence[str] = ()


class Gauge(NamedTuple):
    """A figure against its limit."""

    label: str
    status: Status
    figure: str
    needed: str
    track: Track | None


class Gauges(NamedTuple):
    """As `Bars`, with columns for the label, the status, the figure and the limit. The legend explains the picture."""

    gauges: Sequence[Gauge]
    header: Sequence[str] = ()
    legend: str = ""


class Plot(NamedTuple):
    """A picture, which is made only where it can be shown. `draw` takes a width and a height, and gives SVG."""

    title: str
    draw: Callable[[int, int], str]
    key: Sequence[tuple[str, str]]
    """Each mark as SVG, with its meaning."""
    legend: str


class Trend(NamedTuple):
    """Figures over time, which are worked out only where they can be drawn."""

    make: Callable[[], tuple[str, Sequence[Series], Table] | None]


Block = Text | Facts | Problems | Table | LongTable | Bars | Gauges | Plot | Trend


class Depth(IntEnum):
    """How far into a report a section lies."""

    ANSWER = 0
    """For any reader. It has no flag, no field's name and no term of ours."""
    GROUNDS = 1
    """What an engineer needs to act on the answer. A page folds it."""
    RECORD = 2
    """What an auditor needs. A page folds it, and a study leaves it to its files."""


class Section(NamedTuple):
    """It is left out if none of its blocks shows anything."""

    id: str
    title: str
    blocks: Sequence[Block]
    depth: Depth = Depth.GROUNDS


class Tile(NamedTuple):
    """One leading figure. It repeats the summary, for the eye."""

    label: str
    figure: str
    note: str = ""


class Report(NamedTuple):
    """The answer, and then the sections in their order."""

    title: str
    """The first line of a text, such as `Decision: SCALE`."""
    question: str
    status: Status | None
    headline: str
    summary: str
    sections: Sequence[Section]
    tiles: Sequence[Tile] = ()


_TONES: dict[Tone, tuple[str, ...]] = {
    "good": ("SCALE", "ADOPT", "PASS"),
    "warn": ("ASSIST", "HOLD", "WARN"),
    "bad": ("STOP", "FAIL"),
    "open": ("INCOMPLETE", "UNDECIDED"),
    "plain": ("EXPLORATORY",),
}
_PROBLEM_KINDS = {
    "Some tasks have not been judged yet.": ("unlabelled-task", "more-labels-needed", "stale-label"),
    "Some costs are not known.": ("unknown-cost", "missing-spend", "blank-outcome"),
    "Some tasks are still open, and the answer depends on them.": ("pending-tasks", "handover-unknown"),
    "Some of the records may be missing.": ("missing-records", "unread-file", "absent-part", "unrecorded-spend"),
}


def status_of(word: str) -> Status:
    """A decision or a gate's result, with its look."""
    return Status(str(word), next(tone for tone, words in _TONES.items() if word in words))


def facts(id: str, title: str, lines: Sequence[str], depth: Depth = Depth.GROUNDS) -> Section:
    """A section of one list."""
    return Section(id, title, [Facts(lines)], depth)


def record(entries: Mapping[str, object]) -> Facts:
    """The entries that have a value, as `Label: value`."""
    return Facts([f"{label}: {value}" for label, value in entries.items() if value not in (None, "")])


def to_fix(problems: Sequence[Problem]) -> Section:
    """The section that a report without an answer opens with."""
    return Section("problems", "What to fix", [Problems(problems)])


def why_there_is_no_answer(problems: Sequence[Problem]) -> str:
    """For a reader who will not fix the problems."""
    codes = {problem.code for problem in problems}
    kinds = [sentence for sentence, own in _PROBLEM_KINDS.items() if codes.intersection(own)]
    return " ".join(
        [*kinds, f"There {'is' if len(problems) == 1 else 'are'} {counted(len(problems), 'problem')} to fix first."]
    )


def refusal(problems: Sequence[Problem]) -> Report:
    """The report of a command that could not do its work."""
    status, summary = status_of("INCOMPLETE"), why_there_is_no_answer(problems)
    return Report("INCOMPLETE", "Agent Economics", status, "There are no figures yet.", summary, [to_fix(problems)])


def within(lines: Sequence[str], most_words: int) -> tuple[Sequence[str], Sequence[str]]:
    """The first lines, as far as they stay within so many words, and the rest."""
    words = 0
    for number, line in enumerate(lines):
        words += len(line.split())
        if number and words > most_words:
            return lines[:number], lines[number:]
    return lines, ()


def leading(items: Sequence[T], size: Callable[[T], float], most: int = SHOWN) -> list[T]:
    """The first items in their order, among which the largest always is."""
    if len(items) <= most:
        return list(items)
    largest = max(range(len(items)), key=lambda number: size(items[number]))
    return [*items[: most - 1], items[max(largest, most - 1)]]


def the_rest(hidden: int, noun: str, where: str = "listed in the JSON report") -> Text:
    """What a list hides, if anything."""
    return Text(f"... and {counted(hidden, f'more {noun}')}, {where}." if hidden > 0 else "")
