"""How a report looks as a page. The templates escape all that they are given."""

from collections.abc import Iterator, Sequence
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ae_kernel.phrases import SHOWN
from ae_render.outline import Block, Depth, LongTable, Plot, Report, Table, Text, Trend
from ae_render.primitives.escaping import visible
from ae_render.primitives.svg import PALETTE

_COLOURS = PALETTE | {"warn": ("#8a5a00", "#f2c14e"), "desk": ("#f3f5f8", "#0c0f14"), "column": ("#5b8fdc", "#4775bd")}
_PLOT_SIZES = {"wide": (840, 420), "narrow": (340, 400)}
_LONGEST_TEXT = 1000
_LONGEST_NAME = 80
_SIDE_BY_SIDE = ("why", "next")


def page_of(report: Report, renderer: str) -> str:
    """The whole document, with the answer in sight and all else folded."""
    sections = [(section, parts) for section in report.sections if (parts := _shown(section.blocks))]
    answer = [(section, parts) for section, parts in sections if section.depth is Depth.ANSWER]
    return (
        _templates()
        .get_template("page.html")
        .render(
            report=report,
            pair=[(section, parts) for section, parts in answer if section.id in _SIDE_BY_SIDE],
            answer=[(section, parts) for section, parts in answer if section.id not in _SIDE_BY_SIDE],
            folded=[(section, parts) for section, parts in sections if section.depth is not Depth.ANSWER],
            renderer=renderer,
        )
    )


def _shown(blocks: Sequence[Block]) -> list[tuple[str, object]]:
    """Each block that shows something, after the name of its macro. Remarks alone make no section."""
    parts = [part for block in blocks for part in _parts(block)]
    return parts if any(macro != "text" for macro, _ in parts) else []


def _parts(block: Block) -> Iterator[tuple[str, object]]:
    if isinstance(block, Trend):
        if made := block.make():
            notes, series, figures = made
            yield from (*_parts(Text(notes)), ("series", series), *_parts(figures))
    elif isinstance(block, LongTable):
        yield from (part for shown in block.first(block.total) for part in _parts(shown))
    elif isinstance(block, Plot):  # each shape has escaped its own text
        pictures = [(size, *lengths, Markup(block.draw(*lengths))) for size, lengths in _PLOT_SIZES.items()]
        yield "plot", (block, [(Markup(mark), words) for mark, words in block.key], pictures)
    elif block.rows if isinstance(block, Table) else block[0]:
        yield type(block).__name__.lower(), block


def _clipped(text: str, most: int = _LONGEST_NAME) -> str:
    return text if len(text) <= most else f"{text[: most // 2]}\u2026{text[1 - most // 2 :]}"


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("ae_render.html"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.globals.update(COLOURS=_COLOURS, SHOWN=SHOWN)
    templates.filters.update(count="{:,}".format, clipped=_clipped)
    return templates


def _as_text(value: object) -> object:
    """Every value passes here, before it is escaped."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return _clipped(visible(value), _LONGEST_TEXT)
    return value
