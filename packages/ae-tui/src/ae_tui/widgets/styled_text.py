"""Text for the screen. Evidence passes through here, so it is never markup or a control code."""

from collections.abc import Callable, Iterable
from typing import Any, ClassVar

from rich.style import Style
from textual.containers import VerticalScroll
from textual.content import Content
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.widget import Widget
from textual.widgets import Static

from ae_kernel import EvidenceError
from ae_render.outline import status_of
from ae_render.primitives.escaping import visible

STYLES = {
    "": "",
    "good": "$text-success",
    "bad": "$text-error",
    "warn": "$text-warning",
    "reference": "$text-primary",
    "limit": "$text-accent",
    "soft": "$foreground 65%",
    "faint": "$foreground 30%",
    "bold": "bold",
    "reverse": "reverse bold",
}
TONES = {"good": "good", "warn": "warn", "bad": "bad", "open": "warn", "plain": "reference"}
"""The tone on the screen for each of a report."""
Part = str | tuple[str, str]
"""Words, or words and their tones, such as `bad bold`."""


def tone_of(word: str) -> str:
    """The tone of a decision or of a gate's result."""
    return TONES[status_of(word).tone]


def line(*parts: Part) -> Content:
    """The parts as one line."""
    pairs = [(part, "") if isinstance(part, str) else part for part in parts]
    return Content.assemble(*((visible(words), " ".join(STYLES[t] for t in tone.split())) for words, tone in pairs))


def lines(items: Iterable[Content]) -> Content:
    """The lines below each other."""
    return Content("\n").join(items)


def fitted(words: str, width: int, right: bool = False) -> str:
    """The words in exactly so many cells."""
    text = Content(visible(words[: 4 * width + 1])).truncate(width, ellipsis=True)
    gap = " " * (width - text.cell_length)
    return gap + text.plain if right else text.plain + gap


def bullet(words: str, mark: Part = "\u2022") -> Widget:
    """A list item whose further lines are indented."""

    def draw(width: int, _: int) -> Content:
        first, *rest = line(words).wrap(max(width - 2, 10))
        return lines([line(mark, " ") + first.rstrip(), *(line("  ") + more.rstrip() for more in rest)])

    return Drawing(draw)


def heading(words: str) -> Static:
    """The title of a part of a screen."""
    return Static(line(words), classes="heading")


def tell_not_saved(widget: Widget, error: EvidenceError) -> None:
    """Show why a change was refused."""
    widget.notify(visible(str(error)), title="Not saved", severity="error", timeout=12, markup=False)


class Detail(VerticalScroll):
    """Text about the cursor's row. Its border names the key that reaches it, when there is more than fits."""

    def watch_show_vertical_scrollbar(self, overflows: bool) -> None:
        self.border_title = "Tab, then arrows, for more" if overflows else None


class Drawing(Widget):
    """Content that is drawn for its width and height whenever Textual asks, so that it waits for no `Resize`."""

    DEFAULT_CSS = "Drawing { height: auto; }"

    def __init__(self, draw: Callable[[int, int], Content], **settings: Any) -> None:
        super().__init__(**settings)
        self._draw = draw

    def render(self) -> Content:
        return self._draw(*self.content_size) if self.content_size.width else Content()

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return self._draw(width, container.height).get_height(self.styles.get_rules(), width) if width else 0

    def redraw(self) -> None:
        """Draw again, as after a change in what is shown."""
        self.refresh(layout=True)


class Rows(ScrollView, can_focus=True):
    """Draws only the rows that are in sight."""

    COMPONENT_CLASSES: ClassVar[set[str]] = {f"ink--{tone}" for tone in STYLES if tone}

    def on_mount(self) -> None:
        # Textual sends no `Resize` if it has measured the screen between a change and the layout for it.
        self.screen.screen_layout_refresh_signal.subscribe(self, lambda _: self.fit(), immediate=True)
        self.fit()

    def fit(self) -> None:
        """Follow the widget's size, which may or may not have changed."""
        raise NotImplementedError

    def ink(self, tone: str) -> Style:
        """How words of this tone look."""
        if tone in ("", "bold"):
            return Style(bold=bool(tone) or None)
        return Style(color=self.get_component_rich_style(f"ink--{tone}").color)
