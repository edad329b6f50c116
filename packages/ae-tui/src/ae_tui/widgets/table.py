"""A table that draws only its visible rows, so that its size costs nothing."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from rich.segment import Segment
from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.geometry import Size
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from ae_tui.widgets.styled_text import Detail, Drawing, Part, Rows, fitted, lines

T = TypeVar("T")


@dataclass(frozen=True)
class Column(Generic[T]):
    """`cell` gives a row's words, and `draw` instead fills a given width. A column that `grows` shares what is left."""

    title: str
    width: int
    cell: Callable[[T], Part] = str
    key: Callable[[T], Any] | None = None
    right: bool = False
    grows: int = 0
    from_width: int = 0
    """The least width of the table at which the column is shown."""
    draw: Callable[[T, int], list[tuple[str, str]]] | None = None


def width_for(title: str, cells: Iterable[str]) -> int:
    """The width of a column that cuts none of these, with room for the arrow that marks the order."""
    return max(len(title) + 1, max(map(len, cells), default=0))


class Table(Rows, Generic[T]):
    """Rows under a fixed header, with a cursor. A click on a title sorts, and one on the cursor's row opens it."""

    COMPONENT_CLASSES: ClassVar[set[str]] = {"table--header", "table--cursor"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", show=False),
        Binding("down,j", "move(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home,g", "move(-1000000000)", show=False),
        Binding("end,G", "move(1000000000)", show=False),
        Binding("enter", "open", "Open"),
    ]

    class Moved(Message):
        """The cursor is on another row."""

    def __init__(
        self,
        columns: Sequence[Column[T]],
        rows: Sequence[T],
        empty: str = "",
        opens: Callable[[T], Message | None] | None = None,
        **settings: Any,
    ) -> None:
        """`opens` is called with a row that the user asks for, and any message that it returns is posted."""
        super().__init__(**settings)
        self.columns, self.rows, self.cursor, self._empty, self._opens = columns, rows, 0, empty, opens
        self.sorted_by: Column[T] | None = None
        self._descending, self._ordered = False, rows
        self._keep: Callable[[T], bool] | None = None
        self._revealed_in = Size(0, 0)
        self._detail: Detail | None = None

    @property
    def current(self) -> T | None:
        """The row under the cursor."""
        return self.rows[self.cursor] if self.rows else None

    def detail(self, about: Callable[[T], Iterable[Content]], *below: Widget, classes: str = "detail") -> Detail:
        """The widget that tells of the cursor's row, for the pane to place."""
        told = Drawing(lambda *_: lines(() if self.current is None else about(self.current)))
        self._detail = Detail(told, *below, classes=classes)
        return self._detail

    def on_mount(self) -> None:
        self.filter(self._keep, self.cursor)

    def fit(self) -> None:
        if self.outer_size != self._revealed_in or not self.size:
            self._reveal()

    def show(self, rows: Sequence[T], cursor: int = 0) -> None:
        """Replace the rows. The order and the filter that the user chose stay."""
        key = self.sorted_by.key if self.sorted_by else None
        self._ordered = sorted(rows, key=key, reverse=self._descending) if key else rows
        self.filter(self._keep, cursor)

    def filter(self, keep: Callable[[T], bool] | None, cursor: int = 0) -> None:
        """Show only the rows to keep, or all."""
        self._keep, self.rows = keep, list(filter(keep, self._ordered)) if keep else self._ordered
        self.virtual_size = Size(0, len(self.rows) + 1)
        self.move_to(cursor)

    def sort(self, column: Column[T]) -> None:
        """By this column, numbers from the top; the other way round if it is sorted so already."""
        self._descending = not self._descending if column is self.sorted_by else column.right
        self.sorted_by = column
        self.show(self._ordered)

    def sort_by_next(self) -> None:
        """By the next column that is shown."""
        sortable = [column for column, _ in self._placed() if column.key]
        self.sort(sortable[(sortable.index(self.sorted_by) + 1) % len(sortable) if self.sorted_by in sortable else 0])

    def reverse(self) -> None:
        """Turn the order round, whatever it is."""
        if self.sorted_by:
            self.sort(self.sorted_by)
        else:
            self.show(self._ordered[::-1])

    def move_to(self, position: int) -> None:
        """Put the cursor on a row, and bring that into view."""
        self.cursor = max(min(position, len(self.rows) - 1), 0)
        self._reveal()
        self.refresh()
        if self._detail is not None and self._detail.is_mounted:
            self._detail.query(Drawing).first().redraw()
            self._detail.scroll_home(animate=False)
        self.post_message(self.Moved())

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "open" or self._opens is not None

    def action_move(self, rows: int) -> None:
        self.move_to(self.cursor + rows)

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(self.size.height - 2, 1))

    def action_open(self) -> None:
        if self.rows and self._opens and (request := self._opens(self.rows[self.cursor])):
            self.post_message(request)

    def on_click(self, event: events.Click) -> None:
        if (at := event.get_content_offset(self)) is None:
            return
        if at.y == 0:
            end = 1
            for column, width in self._placed():
                if end <= at.x < (end := end + width + 1) and column.key:
                    self.sort(column)
        elif (position := self.scroll_offset.y + at.y - 1) == self.cursor:
            self.action_open()
        elif position < len(self.rows):
            self.move_to(position)

    def render_line(self, y: int) -> Strip:
        position, style = self.scroll_offset.y + y - 1, self.rich_style
        if y == 0:
            style, parts = self.get_component_rich_style("table--header"), list(self._header())
        elif position < len(self.rows):
            parts = [("\u25b8" if position == self.cursor else " ", ""), *self._cells(self.rows[position])]
            style = self.get_component_rich_style("table--cursor") if position == self.cursor else style
        else:
            parts = [(f" {self._empty}", "soft")] if position == 0 else []
        return Strip([Segment(words, style + self.ink(tone)) for words, tone in parts]).adjust_cell_length(
            self.size.width, style
        )

    def _reveal(self) -> None:
        top = min(max(self.scroll_offset.y, self.cursor - self.size.height + 2), self.cursor)
        self._revealed_in = self.outer_size if self.size else Size(0, 0)
        if self.size.height:
            self.scroll_to(y=top, animate=False, force=True)

    def _placed(self) -> list[tuple[Column[T], int]]:
        shown = [column for column in self.columns if self.outer_size.width >= column.from_width]
        spare = max(self.scrollable_content_region.width - 1 - sum(column.width + 1 for column in shown), 0)
        shares = sum(column.grows for column in shown) or 1
        return [(column, column.width + spare * column.grows // shares) for column in shown]

    def _header(self) -> Iterator[tuple[str, str]]:
        yield " ", ""
        for column, width in self._placed():
            arrow = ("\u25bc" if self._descending else "\u25b2") * (column is self.sorted_by)
            yield fitted(arrow + column.title, width, column.right) + " ", ""

    def _cells(self, row: T) -> Iterator[tuple[str, str]]:
        for column, width in self._placed():
            if column.draw:
                yield from (*column.draw(row, width), (" ", ""))
            else:
                words, tone = (cell, "") if isinstance(cell := column.cell(row), str) else cell
                yield fitted(words, width, column.right) + " ", tone
