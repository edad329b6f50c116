"""All tasks, to sort, filter and open."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message
from textual.screen import Screen
from textual.widgets import Footer, Input

from ae_kernel.costing.costs import CostBasis, TaskCost
from ae_kernel.numeric.figures import usd
from ae_kernel.phrases import counted
from ae_render.decision.wording import label_of
from ae_tui.widgets.event_table import Events, outcome
from ae_tui.widgets.listing import Listing
from ae_tui.widgets.styled_text import Part, line
from ae_tui.widgets.table import Column, Table


@dataclass
class ShowTasks(Message):
    """Asks for the task list, narrowed to these."""

    tasks: Sequence[TaskCost]
    why: str
    at: str | None


@dataclass
class ShowTask(Message):
    """Asks for one task, down to its events."""

    task: TaskCost
    basis: CostBasis | None


@dataclass
class ShowPart(Message):
    """Asks for a screen of the tasks in one segment or group."""

    name: str
    task_ids: Collection[str]
    why: str


def _money(title: str, field: str, from_width: int = 0) -> Column[TaskCost]:
    """Without a label, only a task's trace cost is known. Unknown amounts sort below all others, by that cost."""
    of = attrgetter(field)
    needs_label = field != "trace_cost_usd"

    def cell(task: TaskCost) -> Part:
        if needs_label and task.acceptable is None:
            return "-", "soft"
        return usd(of(task)), "" if of(task) else "faint"

    def key(task: TaskCost) -> float:
        amount_usd: float = of(task)
        return -1 / (1 + task.trace_cost_usd) if needs_label and task.acceptable is None else amount_usd

    return Column(title, max(len(title) + 1, 10), cell, key, True, from_width=from_width)


def _label(task: TaskCost) -> tuple[str, str]:
    return label_of(task), outcome(task.acceptable)[1] if task.has_ended else "soft"


_PLACEHOLDER = "part of a task's ID, or yes, no, handed over, pending or unlabelled"
_LABELS = ("yes", "no", "handed over", "pending", "unlabelled")
_COST = _money("Cost", "effective_cost_usd")
_COLUMNS: list[Column[TaskCost]] = [
    Column("Task", 14, attrgetter("task_id"), attrgetter("task_id"), grows=1),
    Column("Acceptable", 12, _label, lambda task: 2 if task.acceptable is None else task.acceptable),
    Column("Calls", 6, lambda task: f"{task.calls:,}", attrgetter("calls"), right=True),
    _money("Trace", "trace_cost_usd"),
    _money("People", "human_cost_usd", 110),
    _money("Remediation", "remediation_cost_usd", 110),
    _money("Incident", "incident_loss_usd", 110),
    _COST,
    _money("Value", "value_usd", 70),
]


class TasksPane(Listing[TaskCost]):
    """Dearest first. The filter matches a task's ID, or how it ended."""

    def __init__(self, tasks: Sequence[TaskCost], basis: CostBasis | None, about: str = "") -> None:
        super().__init__(Table(_COLUMNS, tasks, "No task matches.", lambda task: ShowTask(task, basis)), _PLACEHOLDER)
        self._all, self._about, self._why = tasks, about, ""

    def compose(self) -> ComposeResult:
        yield from (self.count, self.table, self.filter)

    def on_mount(self) -> None:
        self.table.sort(_COST)

    def narrow(self, request: ShowTasks) -> None:
        """Show only these tasks, in their order."""
        self._why, self.table.sorted_by = request.why, None
        self.table.filter(None)
        with self.prevent(Input.Changed):
            self.filter.value, self.filter.display = "", False
        self.table.show(
            request.tasks, next((n for n, task in enumerate(request.tasks) if task.task_id == request.at), 0)
        )

    def matcher(self, words: str) -> Callable[[TaskCost], bool]:
        if words in _LABELS:
            return lambda task: label_of(task) == words
        return lambda task: words in task.task_id.lower()

    def title(self, shown: int) -> Content:
        total = counted(len(self._all), "task")
        count = total if shown == len(self._all) else f"{shown:,} of {total}"
        return line((count, "bold"), f" {self._why or self._about}")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self._why) or super().check_action(action, parameters)

    def action_clear(self) -> None:
        if self._why:
            self._why, self.table.sorted_by = "", None
            self.table.show(self._all)
            self.table.sort(_COST)
        super().action_clear()


class TaskScreen(Screen[None]):
    """One task, down to its events."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "Back")]

    def __init__(self, task: TaskCost, basis: CostBasis | None) -> None:
        super().__init__()
        self._shown, self._basis, self._events = task, basis, Events(full=True, with_detail=True)

    def compose(self) -> ComposeResult:
        yield self._events.add_class("pane")
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self._events.show(f"Task {self._shown.task_id}", self._basis, self._shown)
