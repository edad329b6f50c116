"""A table of any length, to sort and to filter."""

from collections.abc import Callable
from typing import ClassVar, Generic, TypeVar

from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Input, Static

from ae_tui.widgets.table import Table

T = TypeVar("T")


class Listing(Vertical, Generic[T]):
    """A subclass places `count`, `table` and `filter`, and says which rows match what is typed."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("slash", "filter", "Filter"),
        Binding("s", "sort", "Sort"),
        Binding("S", "reverse", "Reverse", show=False),
        Binding("escape", "clear", "All"),
    ]

    def __init__(self, table: Table[T], placeholder: str) -> None:
        super().__init__()
        self.table, self.count = table, Static(classes="count")
        self.filter = Input(placeholder=placeholder, compact=True, select_on_focus=False)
        self.filter.display = False

    def matcher(self, words: str) -> Callable[[T], bool]:
        """Tells whether a row matches these words, which are in lower case."""
        raise NotImplementedError

    def title(self, shown: int) -> Content:
        """The line above the table, when so many rows match."""
        raise NotImplementedError

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "clear" or self.filter.display

    def action_filter(self) -> None:
        self.filter.display = True
        self.filter.focus()

    def action_clear(self) -> None:
        self.filter.value, self.filter.display = "", False
        self.table.filter(None)
        self.table.focus()

    def action_sort(self) -> None:
        self.table.sort_by_next()

    def action_reverse(self) -> None:
        self.table.reverse()

    def on_input_changed(self) -> None:
        words = self.filter.value.strip().lower()
        self.table.filter(self.matcher(words) if words else None)

    def on_input_submitted(self) -> None:
        self.table.focus()

    def on_table_moved(self) -> None:
        title = self.title(len(self.table.rows))
        if title != self.count.content:  # a mere move must not lay out the screen and rebuild the footer
            self.count.update(title)
            self.refresh_bindings()
