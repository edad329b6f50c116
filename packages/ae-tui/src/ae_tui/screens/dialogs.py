"""Help, and the export of a report."""

from itertools import count
from os.path import expanduser
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalGroup, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from ae_adapters.io.files import os_errors
from ae_adapters.io.writing import write_atomic
from ae_frontier import FrontierCase
from ae_kernel import AssuranceCase, EvidenceError
from ae_render.primitives.escaping import visible
from ae_render.renderers import renderers_of
from ae_tui.widgets.styled_text import line, lines

_HELP = {
    "Everywhere": {
        "1 to 7, Tab": "Go to a screen, or to the next part of one",
        "Enter, Esc": "Open the row under the cursor; go back",
        "b, w": "Break down by another name; read the warnings",
        "r, x": "Reload the files; export the report",
        "t, ?, q": "Light or dark; this help; quit",
    },
    "Tasks, spend and segments": {
        "/": "Filter by name, by label or by decision",
        "s, S": "Sort by the next column; reverse. Or click a title",
    },
    "Frontier and transitions": {
        "\u25cf\u2500\u2500\u2524  \u2503": "From the observed figure to its bound; the limit",
        "[ and ]": "The previous and the next candidate, or task",
    },
    "Label": {
        "y, n, o, u": "Acceptable; not acceptable; cannot tell; undo",
        "a, s, d, f": "First, the time by hand, which sets the value",
        "\u2190 \u2192, Space": "The previous or next task; the next one due",
        "Enter, Tab": "Unfold the task; jump to its next part",
        "/, n, N": "Search the task; the next and the previous match",
        "e, c": "Edit the numbers; carry them into the next blanks",
    },
}


class Help(ModalScreen[None]):
    """Every key."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,question_mark,q", "dismiss", "Close")]

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="dialog") as box:
            box.border_title, box.border_subtitle = "Keys", "Esc closes"
            for title, keys in _HELP.items():
                rows = [line((f"  {key:<13}", "limit"), meaning) for key, meaning in keys.items()]
                yield Static(lines([line((title, "bold")), *rows]))

    def on_click(self) -> None:
        self.dismiss()


class Export(ModalScreen[None]):
    """Writes a new file, in the format that its name ends in."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "Cancel")]

    def __init__(self, case: AssuranceCase | FrontierCase) -> None:
        super().__init__()
        self._case = case
        writers = renderers_of("study" if isinstance(case, FrontierCase) else "decision").values()
        self._writers = {writer.suffix: writer for writer in writers}
        self._endings = f"End the name in {' or '.join(self._writers)}."
        self._note = Static(line((self._endings, "soft")))

    def compose(self) -> ComposeResult:
        names = ("report.md" if number == 1 else f"report-{number}.md" for number in count(1))
        with VerticalGroup(classes="dialog") as box:
            box.border_title, box.border_subtitle = "Export the report", "Enter writes, Esc cancels"
            yield Input(next(name for name in names if not Path(name).exists()), compact=True)
            yield self._note

    def on_input_submitted(self, event: Input.Submitted) -> None:
        try:
            self._write(Path(expanduser(event.value.strip())))  # noqa: PTH111 (the method raises for an unknown user)
        except EvidenceError as error:
            self._note.update(line((str(error), "bad")))
        else:
            self.app.notify(visible(f"Wrote {event.value.strip()}"), markup=False)
            self.dismiss()

    def _write(self, path: Path) -> None:
        if (writer := self._writers.get(path.suffix.lower())) is None:
            raise EvidenceError(code="bad-option", where=path.name, problem="names no format", fix=self._endings)
        with os_errors(path.name):
            if path.exists():
                problem = "exists, and is not overwritten"
                raise EvidenceError(code="not-overwritten", where=path.name, problem=problem, fix="Choose a new name.")
        write_atomic(path, writer.render(self._case).encode())
