"""The parts that every decision opens with."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from ae_kernel import Problem
from ae_kernel.phrases import counted
from ae_tui.widgets.styled_text import Drawing, bullet, fitted, line, lines, tone_of
from ae_tui.widgets.table import Column, Table

_MARK = ("!", "warn bold")


def banner(decision: str, title: str, summary: str) -> Static:
    """The verdict as a word and a colour, and what it means."""
    tone = tone_of(decision)
    return Static(line((f" {title} ", f"{tone} reverse"), " ", summary), classes=f"banner -{tone}")


def doubts(assumptions: Sequence[str], warnings: Sequence[str], most: int = 6) -> ComposeResult:
    """What the decision rests on besides the evidence: the first few, and a count if there are more."""
    notes = _notes(assumptions, warnings)
    yield from (bullet(note, _MARK) for note in notes[:most])
    if notes[most:]:
        yield Static(tally(assumptions, warnings))


def tally(assumptions: Sequence[str], warnings: Sequence[str]) -> Content:
    """How many there are, and where to read them."""
    counts = [
        counted(len(notes), word) for word, notes in (("warning", warnings), ("assumption", assumptions)) if notes
    ]
    return line(_MARK, (f" {' and '.join(counts)} in all: press w to read.", "warn"))


def brief_doubts(assumptions: Sequence[str], warnings: Sequence[str]) -> ComposeResult:
    """The same for a screen that does not scroll: one line each, as many as it has room for."""
    notes = _notes(assumptions, warnings)

    def draw(width: int, _: int) -> Content:
        shown = notes[: 4 if width >= 100 else 1]
        drawn = [line(_MARK, " ", fitted(note, width - 2)) for note in shown]
        whole = shown == notes and all(line(note).cell_length <= width - 2 for note in shown)
        return lines(drawn if whole else [*drawn, tally(assumptions, warnings)])

    if notes:
        yield Drawing(draw)


def _notes(assumptions: Sequence[str], warnings: Sequence[str]) -> list[str]:
    return [*(f"Warning: {warning}" for warning in warnings), *assumptions]


def warnings_pane(assumptions: Sequence[str], warnings: Sequence[str]) -> Widget:
    """Every warning and assumption, and the whole text of the one under the cursor."""
    columns: list[Column[str]] = [Column("What the decision rests on besides the evidence", 20, grows=1)]
    table = Table(columns, _notes(assumptions, warnings))
    return Vertical(table, table.detail(lambda note: [line(note)]))


def problems_pane(summary: str, problems: Sequence[Problem], hint: str = "") -> Widget:
    """Why there is no decision: every problem, and the fix of the one under the cursor."""
    columns: list[Column[Problem]] = [
        Column("Where", 30, lambda problem: problem.where, grows=1),
        Column("Problem", 20, lambda problem: problem.problem, grows=2),
        Column("Fix", 20, lambda problem: (problem.fix, "good"), grows=2, from_width=110),
    ]
    table = Table(columns, problems)
    opening = banner("INCOMPLETE", "INCOMPLETE", f"{summary.removesuffix(':')}. {hint}Press r to reload.")
    return Vertical(opening, table, table.detail(_in_full))


def _in_full(problem: Problem) -> list[Content]:
    return [line((problem.where, "bold")), line(f"{problem.problem}."), line(("Next: ", "good bold"), problem.fix)]
