"""One task's two runs, side by side on the whole screen."""

from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.screen import Screen
from textual.widgets import Footer, Static

from ae_adapters.reading.content import TaskContent
from ae_frontier.case import Arm
from ae_kernel.costing.costs import TaskCost
from ae_tui.subjects import Study
from ae_tui.widgets.document import Document
from ae_tui.widgets.event_table import Events
from ae_tui.widgets.styled_text import line
from ae_tui.widgets.table import Table
from ae_tui.widgets.task_story import passages_of

_TONES = {"beneficial": "good", "flaky": "warn"}
_NO_SOURCE = "To read what a run said, start review with --source ARM=EXPORT."
_READING = "-reading"


class Transition(NamedTuple):
    """A task whose outcome differs between the reference and a candidate."""

    change: str
    before: TaskCost
    after: TaskCost

    @property
    def tone(self) -> str:
        """That of the change."""
        return _TONES.get(self.change, "bad")


class _Run(Vertical):
    """One arm's side. The screen's class settles whether its calls or its text are shown."""

    def __init__(self, role: str, arm: Arm, study: Study) -> None:
        super().__init__(classes="run")
        self._title, self._basis = f"{role}: {arm.arm_id}", arm.basis
        self._content = study.contents.get(arm.arm_id, lambda task: TaskContent(note=_NO_SOURCE))
        self._events, self.document = Events(with_detail=True), Document()

    def compose(self) -> ComposeResult:
        yield from (self._events, self.document)

    def show(self, task: TaskCost) -> None:
        self._events.show(self._title, self._basis, task)
        self.document.show(passages_of(self._content(task), is_judged=False))


class TwoRuns(Screen[None]):
    """It shows the task under the cursor of the list of `changes`, and moves that cursor from task to task."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss", "Back"),
        Binding("left_square_bracket", "step(-1)", "Previous"),
        Binding("right_square_bracket", "step(1)", "Next"),
        Binding("c", "read(False)", "Calls"),
        Binding("c", "read(True)", "Text"),
        Binding("enter", "fold", "Unfold"),
        Binding("tab", "other_run", "Other run"),
    ]

    def __init__(self, study: Study, candidate: Arm, changes: Table[Transition]) -> None:
        super().__init__()
        self._changes, self._has_text = changes, bool(study.contents)
        self._title = Static(id="two-runs-title")
        self._runs = _Run("Reference", study.case.arms[0], study), _Run("Candidate", candidate, study)

    def compose(self) -> ComposeResult:
        yield self._title
        yield Horizontal(*self._runs, classes="pane")
        if not self._has_text:
            yield Static(line((f" {_NO_SOURCE}", "soft")))
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self.action_read(self._has_text)
        self.action_step(0)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        is_reading = self.has_class(_READING)
        return {"read": self._has_text and parameters != (is_reading,), "fold": is_reading}.get(action, True)

    def action_read(self, is_reading: bool) -> None:
        self.set_class(is_reading, _READING)
        self.set_focus(self._runs[0].query_one(Document if is_reading else Table))
        self.refresh_bindings()

    def action_fold(self) -> None:
        for run in self._runs:
            run.document.fold(not run.document.is_folded)

    def action_other_run(self) -> None:
        other = self._runs[self._runs[0].has_focus_within]
        self.set_focus(other.query_one(Document if self.has_class(_READING) else Table))

    def action_step(self, tasks: int) -> None:
        self._changes.action_move(tasks)
        if (row := self._changes.current) is None:
            return
        place = f" {self._changes.cursor + 1:,} of {len(self._changes.rows):,}  "
        change = (row.change, f"{row.tone} bold")
        self._title.update(line((place, "soft"), change, "  Task ", (row.before.task_id, "bold")))
        self._runs[0].show(row.before)
        self._runs[1].show(row.after)
