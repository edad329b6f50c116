"""The boxes for a task's value, minutes and losses."""

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.message import Message
from textual.widgets import Input, Static

from ae_adapters.io.formats.cells import CellError
from ae_adapters.io.formats.numbers import Numbers
from ae_adapters.store.workspace.labelling import Labelling
from ae_kernel import EvidenceError
from ae_kernel.evidence.records import OUTCOME_NUMBERS, Policy
from ae_render.primitives.escaping import visible
from ae_tui.widgets.styled_text import tell_not_saved

_TITLES = dict(zip(OUTCOME_NUMBERS, ("Value $", "Minutes", "Remediation $", "Incident $"), strict=True))


class OutcomeNumbers(Horizontal):
    """A box is saved on Enter, and when it loses the focus. A blank one shows what would fill it."""

    class Saved(Message):
        """A number was changed in the file."""

    class Done(Message):
        """The last box was entered."""

    def __init__(self, labelling: Labelling, policy: Policy | None) -> None:
        super().__init__()
        self._pass, self._policy, self._task_id = labelling, policy, ""
        self._boxes = {field: Input(compact=True, name=field) for field in _TITLES}

    def compose(self) -> ComposeResult:
        for field, box in self._boxes.items():
            yield Static(_TITLES[field])
            yield box

    def edit(self) -> None:
        """Put the cursor in the first box."""
        self._boxes[OUTCOME_NUMBERS[0]].focus()

    def fill(self, task_id: str) -> None:
        """Show this task's numbers, and drop whatever was typed and not saved."""
        self._task_id = task_id
        for field, box in self._boxes.items():
            box.value = _typed(self._pass.value(task_id, field))
            box.placeholder = self._in_place_of(field)

    def store_typed(self) -> None:
        """Save what is being typed, before another task takes the boxes."""
        for box in self._boxes.values():
            if box.has_focus:
                self._store(box)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if not self._store(event.input):
            return
        boxes = list(self._boxes.values())
        if later := boxes[boxes.index(event.input) + 1 :]:
            later[0].focus()
        else:
            self.post_message(self.Done())

    def on_input_blurred(self, event: Input.Blurred) -> None:
        if not self._store(event.input):
            self.fill(self._task_id)

    def _in_place_of(self, field: str) -> str:
        if carried := _typed(self._pass.carried(self._task_id).get(field)):
            return f"carry {carried}"
        if self._policy is None:
            return "blank"
        assumed = getattr(self._policy.assume, field)
        return "needed" if assumed is None else f"({round(assumed, 2):.15g})"

    def _store(self, box: Input) -> bool:
        """Save the box for the task that it was filled from. Whether its text is a number or blank."""
        task_id, field = self._task_id, box.name or ""
        if not task_id or box.value == _typed(self._pass.value(task_id, field)):
            return True
        try:
            self._pass.change(task_id, {field: Numbers(",", tuple).amount(box.value)})
        except CellError as error:
            self.notify(visible(f"{error.problem}. {error.fix}"), severity="error", markup=False)
            return False
        except EvidenceError as error:
            tell_not_saved(self, error)
        else:
            self.post_message(self.Saved())
        box.value = _typed(self._pass.value(task_id, field))
        return True


def _typed(value: object) -> str:
    return "" if value is None else f"{value:.15g}"
