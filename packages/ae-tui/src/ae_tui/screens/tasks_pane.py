"""All tasks, to sort, filter and open."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.message import Message
from textual.screen import Screen
from textual.widgets import Footer, Input, Static

from ae_kernel.costing.costs import CostBasis, TaskCost
from ae_kernel.numeric.figures import usd
from ae_kernel.phrases import counted
from ae_tui.widgets.event_table import Events, outcome
from ae_tui.widgets.styled_text import Part, line
from ae_tui.widgets.table import Column, Table


@dataclass
class ShowTasks(Message):
    """Asks for the task list, narrowed to these."""

    tasks: Sequence[TaskCost]
    why: str
    at: str | None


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
    return ("unlabelled", "soft") if task.acceptable is None else outcome(task.acceptable)


_LABELS = {"yes": True, "no": False, "unlabelled": None}
_COST = _money("Cost", "effective_cost_usd")
_COLUMNS: list[Column[TaskCost]] = [
    Column("Task", 14, attrgetter("task_id"), attrgetter("task_id"), grows=1),
    Column("Acceptable", 11, _label, lambda task: 2 if task.acceptable is None else task.acceptable),
    Column("Calls", 6, lambda task: f"{task.calls:,}", attrgetter("calls"), right=True),
    _money("Trace", "trace_cost_usd"),
    _money("People", "human_cost_usd", 110),
    _money("Remediation", "remediation_cost_usd", 110),
    _money("Incident", "incident_loss_usd", 110),
    _COST,
    _money("Value", "value_usd", 70),
]


class TasksPane(Vertical):
    """Dearest first. The filter matches a task's ID, or `yes`, `no` or `unlabelled`."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("slash", "filter", "Filter"),
        Binding("s", "sort", "Sort"),
        Binding("S", "reverse", "Reverse", show=False),
        Binding("escape", "clear", "All"),
    ]

    def __init__(self, tasks: Sequence[TaskCost], basis: CostBasis | None) -> None:
        super().__init__()
        self._all = tasks
        self._basis, self._why, self._count = basis, "", Static()
        self._table = Table(_COLUMNS, tasks, empty="No task matches.")
        self._filter = Input(
            placeholder="part of a task's ID, or yes, no or unlabelled", compact=True, select_on_focus=False
        )
        self._filter.display = False

    def compose(self) -> ComposeResult:
        yield self._count
        yield self._table
        yield self._filter

    def on_mount(self) -> None:
        self._table.sort(_COST)

    def narrow(self, request: ShowTasks) -> None:
        """Show only these tasks, in their order."""
        self._why, self._table.sorted_by = request.why, None
        self._table.filter(None)
        with self.prevent(Input.Changed):
            self._filter.value, self._filter.display = "", False
        self._table.show(
            request.tasks, next((n for n, task in enumerate(request.tasks) if task.task_id == request.at), 0)
        )

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "clear" or bool(self._why or self._filter.display)

    def action_filter(self) -> None:
        self._filter.display = True
        self._filter.focus()

    def action_clear(self) -> None:
        if self._why:
            self._table.sorted_by = None
            self._table.show(self._all)
            self._table.sort(_COST)
        self._why, self._filter.value, self._filter.display = "", "", False
        self._table.filter(None)
        self._table.focus()

    def action_sort(self) -> None:
        self._table.sort_by_next()

    def action_reverse(self) -> None:
        self._table.sort(self._table.sorted_by or _COST)

    def on_input_changed(self) -> None:
        words = self._filter.value.strip().lower()
        if words in _LABELS:
            self._table.filter(lambda task: task.acceptable is _LABELS[words])
        else:
            self._table.filter((lambda task: words in task.task_id.lower()) if words else None)

    def on_input_submitted(self) -> None:
        self._table.focus()

    def on_table_moved(self) -> None:
        shown, total = len(self._table.rows), counted(len(self._all), "task")
        count = line((total if shown == len(self._all) else f"{shown:,} of {total}", "bold"), f" {self._why}")
        if count != self._count.content:  # a mere move must not lay out the screen and rebuild the footer
            self._count.update(count)
            self.refresh_bindings()

    def on_table_opened(self) -> None:
        if task := self._table.current:
            self.app.push_screen(TaskScreen(task, self._basis))


class TaskScreen(Screen[None]):
    """One task, down to its events."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "Back")]

    def __init__(self, task: TaskCost, basis: CostBasis | None) -> None:
        super().__init__()
        self._events = Events(f"Task {task.task_id}", basis, task, full=True)

    def compose(self) -> ComposeResult:
        yield self._events.add_class("pane")
        yield Footer(compact=True)
