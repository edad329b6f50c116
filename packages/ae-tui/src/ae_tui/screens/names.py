"""The choice of what to break the evidence down by."""

from dataclasses import dataclass
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.message import Message
from textual.screen import ModalScreen
from textual.widgets import Static

from ae_adapters.reading.spend.periods import PERIODS
from ae_tui.subjects import Breakdowns, Names
from ae_tui.widgets.styled_text import line
from ae_tui.widgets.table import Column, Table

_TO_ADD_ONE = "To add a name, give the outcomes a column of your own, or run init again with --attribute."


@dataclass
class NamesChosen(Message):
    """Asks for the evidence by these names."""

    by: Names


class NamesPane(Vertical):
    """Enter takes the name under the cursor alone. Space adds it to those in use, or takes it away from them."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("space", "toggle_name", show=False)]

    def __init__(self, question: str, names: list[str], by: Names = ()) -> None:
        super().__init__()
        self._question, self._by = question, by
        columns: list[Column[str]] = [
            Column("Name", 20, grows=1),
            Column("Belongs to", 26, lambda name: (_kind(name), "soft")),
            Column("", 6, lambda name: ("in use" * (name in by), "good")),
        ]
        self._table = Table(columns, names, opens=lambda name: NamesChosen((name,)))
        self._table.cursor = next((position for position, name in enumerate(names) if name in by), 0)
        self._table.styles.max_height = len(names) + 1

    def compose(self) -> ComposeResult:
        yield Static(line((self._question, "bold")))
        yield self._table
        yield Static(line((_TO_ADD_ONE, "soft")), classes="block")

    def action_toggle_name(self) -> None:
        if name := self._table.current:
            others = tuple(other for other in self._by if other != name)
            self.post_message(NamesChosen(others if name in self._by else (*others, name)))


class ChooseNames(ModalScreen[Names]):
    """The same choice, from any screen."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,b", "dismiss", "Cancel")]

    def __init__(self, breakdowns: Breakdowns) -> None:
        super().__init__()
        in_use = tuple(name for name in breakdowns.by if name in breakdowns.names)
        self._pane = NamesPane("Break spend and segments down by", breakdowns.names, in_use)
        self._pane.styles.height = len(breakdowns.names) + 9

    def compose(self) -> ComposeResult:
        self._pane.border_subtitle = "Enter chooses, Space adds or removes, Esc cancels"
        yield self._pane.add_class("dialog")

    def on_names_chosen(self, message: NamesChosen) -> None:
        message.stop()
        self.dismiss(message.by)


def _kind(name: str) -> str:
    return "a call, or a task's start" if name in PERIODS else "a call" if name == "model" else "a task"
