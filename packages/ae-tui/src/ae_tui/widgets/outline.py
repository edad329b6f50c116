"""How the sections of a report look on the screen."""

from collections.abc import Iterable, Sequence
from functools import partial

from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import Static

from ae_render.outline import Bars, Block, Facts, Gauge, Gauges, Section, Table, Text
from ae_render.primitives.charts import Bar
from ae_tui.widgets import charts
from ae_tui.widgets.styled_text import TONES, Drawing, bullet, fitted, heading, line, lines

_LEAST_DRAWN = 6
_LONGEST_LABEL = 38
_INDENT = " " * 10


def sections(shown: Iterable[Section]) -> ComposeResult:
    """Each section that has something to show, under its title. Problems and plots have screens of their own."""
    for section in shown:
        widgets = [(block, widget) for block in section.blocks for widget in _widgets(block)]
        if any(not isinstance(block, Text) for block, _ in widgets):
            yield heading(section.title)
            yield from (widget for _, widget in widgets)


def _widgets(block: Block) -> ComposeResult:
    match block:
        case Text(text) if text:
            yield Static(line((text, "soft")))
        case Facts(facts):
            yield from map(bullet, facts)
        case Table(_, rows) if rows:
            yield Drawing(partial(_table, block))
        case Bars(bars) if bars:
            yield Drawing(partial(_bars, bars))
        case Gauges(gauges) if gauges:
            yield Drawing(lambda width, _: gauge_lines(gauges, width))


def _widths(rows: Iterable[Sequence[str]]) -> list[int]:
    return [min(max(line(cell).cell_length for cell in column), _LONGEST_LABEL) for column in zip(*rows, strict=True)]


def _table(table: Table, width: int, _: int) -> Content:
    first, *others = _widths([table.header, *table.rows])
    sizes = [max(min(first, width - sum(others) - 2 * len(others)), _LEAST_DRAWN), *others]

    def row(cells: Sequence[str]) -> str:
        return "  ".join(
            fitted(cell, size, side == "r") for cell, size, side in zip(cells, sizes, table.align, strict=True)
        )

    return lines([line((row(table.header), "soft")), *(line(row(cells)) for cells in table.rows)])


def _bars(bars: Sequence[Bar], width: int, _: int) -> Content:
    label, figure, note = _widths((bar.label, bar.figure, bar.note) for bar in bars)
    room = max(width - label - figure - note - 5, _LEAST_DRAWN)
    return lines(
        line(
            fitted(bar.label, label + 1),
            *charts.bar((bar.end - bar.start) / 100, room, TONES[bar.tone]),
            fitted(bar.figure, figure + 2, True),
            (fitted(bar.note, note + 2, True), "soft"),
        )
        for bar in bars
    )


def gauge_lines(gauges: Sequence[Gauge], width: int) -> Content:
    """For each the status, the name, the picture, the figure and the limit, in one line."""
    if not gauges:
        return line()
    cells = [(gauge.status.word, gauge.label, gauge.figure, gauge.needed.removeprefix("must be ")) for gauge in gauges]
    status, label, figure, needed = _widths(cells)
    label = max(min(label, width - status - figure - needed - 4), _LEAST_DRAWN)
    room = width - status - label - figure - needed - 5
    return lines(
        line(
            (fitted(own[0], status + 1), f"{TONES[gauge.status.tone]} bold"),
            fitted(own[1], label + 1),
            *(charts.track(gauge.track, room, TONES[gauge.status.tone]) if room >= _LEAST_DRAWN else ()),
            fitted(own[2], figure + 1, True),
            (fitted(f" {own[3]}", needed + 1), "soft"),
        )
        for gauge, own in zip(gauges, cells, strict=True)
    )


def stacked_gauges(gauges: Sequence[Gauge], width: int) -> Content:
    """The same in a narrow column, where the figures and the picture stand below the name."""
    drawn = []
    for label, status, figure, needed, track in gauges:
        tone, room = TONES[status.tone], width - len(_INDENT)
        drawn.append(line((fitted(status.word, len(_INDENT)), f"{tone} bold"), fitted(label, room)))
        drawn.append(line(_INDENT, fitted(figure, room - len(needed)), (needed, "soft")))
        if track:
            drawn.append(line(_INDENT, *charts.track(track, room, tone)))
    return lines(drawn)
