"""Markdown building blocks. They escape all that they are given, apart from titles."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from ae_kernel import Problem
from ae_kernel.costing.notes import HANDOVER_MINUTES, Assumption
from ae_kernel.phrases import SHOWN, counted
from ae_render.primitives.escaping import markdown_text

T = TypeVar("T")


def document(*blocks: str) -> str:
    """The blocks that are not empty, a blank line apart."""
    return "\n\n".join(filter(None, blocks)) + "\n"


def section(title: str, *blocks: str, level: int = 2) -> str:
    """A heading and its blocks, or nothing if they are all empty."""
    return document(f"{'#' * level} {title}", *blocks).rstrip("\n") if any(blocks) else ""


def bullets(items: Sequence[T], say: Callable[[T], str] = str, most: int = SHOWN, rest: str = "") -> str:
    """The first items as a list, and a count of the rest."""
    lines = [f"- {markdown_text(say(item))}" for item in items[:most]]
    if len(items) > most:
        lines.append(f"- ... and {len(items) - most:,} more{rest or ', listed in the JSON report'}.")
    return "\n".join(lines)


def table(header: Sequence[str], rows: Iterable[Sequence[str]], align: str) -> str:
    """A table whose columns line up in plain text too. `align` has an `l` or an `r` for each column."""
    cells = [list(header), *([markdown_text(cell) for cell in row] for row in rows)]
    if len(cells) == 1:
        return ""
    widths = [min(max(3, *map(len, column)), 80) for column in zip(*cells, strict=True)]
    rule = ["-" * width if side == "l" else "-" * (width - 1) + ":" for width, side in zip(widths, align, strict=True)]
    pads = [str.ljust if side == "l" else str.rjust for side in align]

    def line(row: Sequence[str]) -> str:
        padded = (pad(cell, width) for pad, cell, width in zip(pads, row, widths, strict=True))
        return f"| {' | '.join(padded)} |"

    return "\n".join(map(line, (cells[0], rule, *cells[1:])))


def the_rest(total: int, noun: str) -> str:
    """The line under a table that shows only the first rows."""
    return f"... and {counted(total - SHOWN, 'more ' + noun)}, listed in the JSON report." if total > SHOWN else ""


def problem_list(problems: Sequence[Problem]) -> str:
    """Each problem with its place, and its fix below it."""
    lines = [
        f"{number}. **{markdown_text(problem.where)}**: {markdown_text(problem.problem)}.\n"
        f"{' ' * len(f'{number}. ')}Next: {markdown_text(problem.fix)}"
        for number, problem in enumerate(problems[:SHOWN], 1)
    ]
    return "\n\n".join(filter(None, ("\n".join(lines), the_rest(len(problems), "problem"))))


def assumption_sentence(assumption: Assumption) -> str:
    """What was assumed, and how much it filled."""
    tasks = counted(assumption.filled, "task")
    if assumption.field == HANDOVER_MINUTES:
        return (
            f"Assumed {assumption.value:g} minutes, a review and the work by hand, for {tasks} handed over without any."
        )
    if assumption.field == "handed_over":
        who = "a person" if assumption.value else "nobody"
        return f"Assumed that {who} finished {tasks} that failed and took longer than a review (handed_over)."
    return f"Assumed {assumption.field} = {assumption.value:.12g}, which filled {counted(assumption.filled, 'value')}."
