"""Long text that folds, scrolls and is searched. It draws only its visible rows."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import ClassVar, NamedTuple

from rich.cells import cell_len, chop_cells
from rich.segment import Segment
from rich.style import Style
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.strip import Strip

from ae_render.primitives.escaping import visible
from ae_tui.widgets.styled_text import Rows

_ROWS_ABOVE_MATCH = 2


class Passage(NamedTuple):
    """Some lines of text. A heading is drawn with a rule, and is not searched."""

    text: str
    tone: str = ""
    indent: int = 1
    most_rows: int | None = None
    """How many rows it takes while the document is folded."""
    keeps_end: bool = False
    """Whether folding hides its start rather than its end, as suits a command's output."""
    is_heading: bool = False


class _Row(NamedTuple):
    text: str
    passage: Passage
    start: int = 0
    """Where it starts in the text that is searched."""


Passages = Callable[[int, int], Sequence[Passage]]
"""What to show at a width and a height."""


class Document(Rows):
    """It opens folded. A search unfolds it, so that nothing is missed."""

    COMPONENT_CLASSES: ClassVar[set[str]] = {"ink--match", "ink--found"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "scroll_down", show=False),
        Binding("k", "scroll_up", show=False),
        Binding("g", "scroll_home", show=False),
        Binding("G", "scroll_end", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.is_folded = True
        self.matches: list[tuple[int, int]] = []
        self.match = 0
        self._passages: Passages = lambda width, height: ()
        self._rows: list[_Row] = []
        self._searched = ""
        self._laid_out_for = Size(0, 0)

    def show(self, passages: Passages) -> None:
        """Show another text from its top, folded."""
        self._passages, self.is_folded, self.matches = passages, True, []
        self._lay_out()
        self._go_to(0)

    def fold(self, is_folded: bool) -> None:
        """Fold or unfold, and keep the passage at the top in sight. Folding ends a search."""
        if is_folded == self.is_folded:
            return
        top = self._rows[min(self.scroll_offset.y, len(self._rows) - 1)].passage if self._rows else Passage("")
        self.is_folded, self.matches = is_folded, []
        self._lay_out()
        self._go_to(next((y for y, row in enumerate(self._rows) if row.passage[:3] == top[:3]), 0))

    def search(self, words: str) -> None:
        """Mark every match, whatever its case, and go to the first. Without words, mark nothing."""
        self.matches, self.match = [], 0
        if words:
            self.fold(False)
            self.matches = [found.span() for found in re.finditer(re.escape(words), self._searched, re.IGNORECASE)]
        self.step(0)

    def step(self, matches: int) -> None:
        """Go so many matches on, and round."""
        if self.matches:
            self.match = (self.match + matches) % len(self.matches)
            y = bisect_right(self._rows, self.matches[self.match][0], key=lambda row: row.start) - 1
            self._go_to(y - _ROWS_ABOVE_MATCH)
        self.refresh()

    def jump(self, direction: int) -> None:
        """Unfold, and go to the next heading or the one before."""
        self.fold(False)
        top = self.scroll_offset.y
        rows = range(top + 1, len(self._rows)) if direction > 0 else range(top - 1, -1, -1)
        self._go_to(next((y for y in rows if self._rows[y].passage.is_heading), top))

    def action_scroll_home(self) -> None:
        """Textual's own action ends a moment later, and would undo a key that came meanwhile."""
        self._go_to(0)

    def action_scroll_end(self) -> None:
        """As `action_scroll_home`."""
        self._go_to(self.max_scroll_y)

    def fit(self) -> None:
        if self.size.width != self._laid_out_for.width or (self.is_folded and self.size != self._laid_out_for):
            self._lay_out()

    def render_line(self, y: int) -> Strip:
        position, plain = self.scroll_offset.y + y, self.rich_style
        if position >= len(self._rows):
            return Strip.blank(self.size.width, plain)
        row = self._rows[position]
        style = plain + self.ink(row.passage.tone)
        segments = [Segment(" " * row.passage.indent, plain)]
        if row.passage.is_heading:
            rule = " " + "\u2500" * (self.size.width - cell_len(row.text) - 3)
            segments += [Segment(row.text, style + Style(bold=True)), Segment(rule, plain + self.ink("faint"))]
        else:
            segments += self._marked(row, style)
        return Strip(segments).adjust_cell_length(self.size.width, plain)

    def _marked(self, row: _Row, style: Style) -> Iterator[Segment]:
        done = 0
        for number in range(bisect_left(self.matches, row.start + 1, key=lambda span: span[1]), len(self.matches)):
            start, end = (max(offset - row.start, 0) for offset in self.matches[number])
            if start >= len(row.text):
                break
            mark = self.get_component_rich_style("ink--found" if number == self.match else "ink--match")
            yield from (Segment(row.text[done:start], style), Segment(row.text[start:end], mark))
            done = end
        yield Segment(row.text[done:], style)

    def _go_to(self, y: int) -> None:
        self.scroll_to(y=max(y, 0), animate=False, force=True, immediate=True)

    def _lay_out(self) -> None:
        self._laid_out_for = self.size
        if not self.size.width:
            return
        width = max(self.size.width - 2, 12)
        passages = self._passages(width, self.size.height)
        if self.is_folded:
            self._rows = [row for passage in passages for row in _folded(passage, width - passage.indent)]
        else:
            self._rows, self._searched = _unfolded(passages, width)
        self.virtual_size = Size(0, len(self._rows))
        self.refresh()


def rows_needed(text: str, width: int, most: int) -> int:
    """The rows that the text takes in a folded document, counted no further than `most`."""
    return len(list(islice(_compact(text[: _characters_for(most, width)], width), most)))


def _unfolded(passages: Sequence[Passage], width: int) -> tuple[list[_Row], str]:
    rows, searched, start = [], [], 0
    for passage in passages:
        if passage.is_heading:
            rows.append(_Row(passage.text, passage, start))
            continue
        for text in _lines(passage.text):
            searched.append(text)
            for piece in _wrapped(text, width - passage.indent):
                rows.append(_Row(piece, passage, start))
                start += len(piece)
            start += 1
    return rows, "\n".join(searched)


def _folded(passage: Passage, width: int) -> list[_Row]:
    """A last row tells of what is hidden. No more of a long text is read than can be shown."""
    text, most = passage.text, passage.most_rows
    if most is None:
        return [_Row(piece, passage) for words in _lines(text) for piece in _wrapped(words, width)]
    enough = _characters_for(most, width)
    part = text[-enough:] if passage.keeps_end else text[:enough]
    rows = [_Row(piece, passage) for piece in _compact(part, width)]
    if len(rows) <= most and len(part) == len(text):
        return rows
    unread = max(text.count("\n") - part.count("\n"), (len(text) - len(part)) // width)
    hidden = max(len(rows) - most + 1 + unread, 2)
    note = f"\u2026 {hidden:,} {'earlier' if passage.keeps_end else 'more'} lines: Enter unfolds"
    mark = _Row(note, passage._replace(tone="limit"))
    return [mark, *rows[1 - most :]] if passage.keeps_end else [*rows[: most - 1], mark]


def _characters_for(rows: int, width: int) -> int:
    return 2 * (rows + 1) * width


def _compact(text: str, width: int) -> Iterator[str]:
    return (piece for words in _lines(text) if words.strip() for piece in _wrapped(words, width))


def _lines(text: str) -> list[str]:
    return [visible(words.rstrip("\r").expandtabs(4)) for words in text.strip("\r\n").split("\n")]


def _wrapped(text: str, width: int) -> Iterator[str]:
    """Rows that break after a space where there is one. Together they are the text."""
    start = 0
    while True:
        piece = text[start : start + width]
        if not piece.isascii() and cell_len(piece) > width:
            piece = chop_cells(piece, width)[0]
        if start + len(piece) >= len(text):
            yield piece
            return
        piece = piece[: piece.rfind(" ", width // 3) + 1] or piece
        yield piece
        start += len(piece)
