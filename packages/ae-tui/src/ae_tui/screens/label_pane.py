"""Label tasks. It is the one part of the app that changes evidence."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Grid, Horizontal, Vertical
from textual.message import Message
from textual.widgets import Input, Static

from ae_adapters.formats.cells import CellError, Numbers
from ae_adapters.workspace.labelling import Labelling
from ae_kernel import EvidenceError
from ae_kernel.evidence.records import OUTCOME_NUMBERS
from ae_render.primitives.escaping import visible
from ae_tui.widgets.event_table import outcome
from ae_tui.widgets.styled_text import Detail, line, lines
from ae_tui.widgets.table import Column, Table

_FIELDS = dict(zip(OUTCOME_NUMBERS, ("Value $", "Minutes", "Remediation $", "Incident $"), strict=True))
_HELPERS = {"started_utc": "{} UTC", "calls": "{} calls", "known_cost_usd": "${}", "begins_at": "{}"}
_MOST_CHARACTERS = 20_000


class Labelled(Message):
    """The file has changed, so the decision on show is out of date."""


class LabelPane(Vertical):
    """A list of tasks, and the prompt and numbers of the one under the cursor."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "label(True)", "Yes"),
        Binding("n", "label(False)", "No"),
        Binding("space", "skip", "Skip"),
        Binding("e", "edit", "Edit"),
        Binding("c", "carry", "Carry"),
        Binding("u", "undo", "Undo"),
        Binding("escape", "leave", "Cancel"),
    ]

    def __init__(self, labelling: Labelling) -> None:
        super().__init__()
        self._pass, self._status, self._prompt, self._about = labelling, Static(), Static(), Static()
        columns: list[Column[str]] = [
            Column("Task", 10, grows=1),
            Column("Label", 5, lambda task: outcome(labelling.value(task, "acceptable"))),
        ]
        self._table = Table(columns, labelling.task_ids, empty="No row.", opens=False, id="queue")
        self._table.cursor = labelling.next_unlabelled(0) or 0
        self._inputs = {field: Input(compact=True, name=field) for field in _FIELDS}
        self._editing: str | None = None

    def compose(self) -> ComposeResult:
        yield self._status
        with Horizontal():
            yield self._table
            with Vertical(id="card"):
                yield self._about
                yield Detail(self._prompt, id="prompt")
                with Grid(id="numbers"):
                    for field, box in self._inputs.items():
                        yield Static(_FIELDS[field])
                        yield box

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "leave" or isinstance(self.screen.focused, Input)

    def action_label(self, acceptable: bool) -> None:
        if task := self._table.current:
            with self._saving():
                self._pass.label(task, acceptable)
                self.action_skip()

    def action_skip(self) -> None:
        position = self._pass.next_unlabelled(self._table.cursor + 1)
        self._table.move_to(self._table.cursor if position is None else position)

    def action_edit(self) -> None:
        self._inputs[OUTCOME_NUMBERS[0]].focus()

    def action_carry(self) -> None:
        self._pass.carrying = not self._pass.carrying
        self.on_table_moved()

    def action_undo(self) -> None:
        with self._saving():
            if task := self._pass.undo():
                self._table.move_to(self._pass.task_ids.index(task))
            else:
                self.notify("There is nothing to undo.")

    def action_leave(self) -> None:
        self._fill()
        self._table.focus()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if self._store(event.input):
            boxes = list(self._inputs.values())
            (*boxes[boxes.index(event.input) + 1 :], self._table)[0].focus()

    def on_input_blurred(self, event: Input.Blurred) -> None:
        if not self._store(event.input):
            self._fill()

    def on_table_moved(self) -> None:
        total, left, task = len(self._pass.task_ids), self._pass.unlabelled, self._table.current
        carry = "on: a label fills blanks with the last task's numbers" if self._pass.carrying else "off"
        done = (f"{total - left:,} of {total:,} labelled", "bold" if left else "good bold")
        self._status.update(line(done, (f"   Carry {carry}" if left else "   Press 1 for the decision.", "soft")))
        if task is None:
            return
        facts = [form.format(cell) for name, form in _HELPERS.items() if (cell := self._pass.sheet.cell(task, name))]
        label = outcome(self._pass.value(task, "acceptable"))
        self._about.update(lines([line((task, "bold"), "   acceptable: ", label), line((", ".join(facts), "soft"))]))
        prompt = self._pass.prompts.get(task, "")
        text = (prompt[:_MOST_CHARACTERS] + " ..." * (len(prompt) > _MOST_CHARACTERS)).expandtabs(4)
        self._prompt.update(lines(map(line, text.splitlines())) if prompt else line((self._pass.prompt_note, "soft")))
        self.query_one(Detail).scroll_home(animate=False)
        self._fill()

    def _fill(self) -> None:
        self._editing = task = self._table.current
        for field, box in self._inputs.items() if task else ():
            box.value = _typed(self._pass.value(task or "", field))
            carried = _typed(self._pass.carried(task or "").get(field))
            box.placeholder = f"carry {carried}" if carried else "blank"

    def _store(self, box: Input) -> bool:
        """Save the box for the task that it was filled from. Whether its text is a number or blank."""
        task, field = self._editing, box.name or ""
        if task is None or box.value == _typed(self._pass.value(task, field)):
            return True
        try:
            value = Numbers(",", tuple).amount(box.value)
        except CellError as error:
            self.notify(visible(f"{error.problem}. {error.fix}"), severity="error", markup=False)
            return False
        with self._saving():
            self._pass.change(task, {field: value})
        box.value = _typed(self._pass.value(task, field))
        return True

    @contextmanager
    def _saving(self) -> Iterator[None]:
        try:
            yield
        except EvidenceError as error:
            self.notify(visible(str(error)), title="Not saved", severity="error", timeout=12, markup=False)
        else:
            self.post_message(Labelled())


def _typed(value: object) -> str:
    return "" if value is None else f"{value:.15g}"
