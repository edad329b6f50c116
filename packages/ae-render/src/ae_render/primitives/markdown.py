"""How a report looks in Markdown. The building blocks escape all that they are given, apart from titles."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from ae_kernel import Problem
from ae_kernel.phrases import SHOWN
from ae_render.outline import Bars, Block, Depth, Facts, Gauges, LongTable, Problems, Report, Table, Text, the_rest
from ae_render.primitives.escaping import markdown_text

T = TypeVar("T")


def markdown_of(report: Report, deepest: Depth = Depth.RECORD) -> str:
    """The report as far as this depth."""
    sections = (own for own in report.sections if own.depth <= deepest)
    return document(
        f"# {markdown_text(report.title)}",
        markdown_text(f"{report.headline} {report.summary}"),
        *(section(markdown_text(own.title), *_blocks(own.blocks)) for own in sections),
    )


def _blocks(blocks: Sequence[Block]) -> list[str]:
    """Remarks stay only if the section has something that they can be about."""
    written = list(map(_block, blocks))
    return (
        written if any(text for block, text in zip(blocks, written, strict=True) if not isinstance(block, Text)) else []
    )


def _block(block: Block) -> str:
    match block:
        case Text(text):
            return markdown_text(text)
        case Facts(lines):
            return bullets(lines)
        case Problems(problems):
            return problem_list(problems)
        case Table(header, rows, align):
            return table(list(map(markdown_text, header)), rows, align)
        case LongTable():
            shown, rest = block.first(SHOWN)
            return document(_block(shown), _block(rest)).strip()
        case Bars(bars, header) if header:
            return table(header, [(bar.label, bar.figure, bar.note) for bar in bars], "lrr")
        case Gauges(gauges, header) if header:
            return table(header, [(own.label, own.status.word, own.figure, own.needed) for own in gauges], "llrl")
    return ""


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


def problem_list(problems: Sequence[Problem]) -> str:
    """Each problem with its place, and its fix below it."""
    lines = [
        f"{number}. **{markdown_text(problem.where)}**: {markdown_text(problem.problem)}.\n"
        f"{' ' * len(f'{number}. ')}Next: {markdown_text(problem.fix)}"
        for number, problem in enumerate(problems[:SHOWN], 1)
    ]
    return "\n\n".join(filter(None, ("\n".join(lines), the_rest(len(problems) - SHOWN, "problem").text)))
