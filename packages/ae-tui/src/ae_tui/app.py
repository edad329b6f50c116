"""The app: its theme and the keys that work everywhere."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar

from textual.binding import Binding, BindingType

from ae_kernel import CheckSpec
from ae_tui.screens.dialogs import Help
from ae_tui.screens.review import ReviewScreen
from ae_tui.subjects import Subject
from ae_tui.typeahead import OrderlyApp


class ReviewApp(OrderlyApp):
    """Shows what `load` returns. `load` runs in a worker, and again on a reload."""

    TITLE = "Agent Economics"
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-wide")]  # noqa: RUF012 (Textual declares its type)
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("question_mark", "help", "Help"),
        Binding("q", "quit", "Quit"),
        Binding("t", "toggle_dark", show=False),
        Binding("ctrl+c", "quit", show=False, priority=True),
    ]

    def __init__(self, name: str, load: Callable[[], Subject], checks: Sequence[CheckSpec] | None) -> None:
        super().__init__()
        self._first = partial(ReviewScreen, name, load, checks)

    def on_mount(self) -> None:
        self.push_screen(self._first())

    def action_help(self) -> None:
        self.push_screen(Help())
