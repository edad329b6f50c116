"""The tasks that a candidate breaks and fixes, with both arms' events side by side."""

from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.screen import Screen
from textual.widgets import Footer, Select, Static

from ae_frontier import FrontierCase
from ae_frontier.case import Arm
from ae_kernel.costing.costs import TaskCost
from ae_kernel.numeric.figures import usd
from ae_render.frontier import wording
from ae_tui.widgets.event_table import Events, outcome
from ae_tui.widgets.styled_text import line
from ae_tui.widgets.table import Column, Table


class _Row(NamedTuple):
    change: str
    before: TaskCost
    after: TaskCost


_TONES = {"beneficial": "good", "flaky": "warn"}
_COLUMNS: list[Column[_Row]] = [
    Column("Change", 13, lambda row: (row.change, _TONES.get(row.change, "bad")), lambda row: row.change),
    Column("Task", 14, lambda row: row.before.task_id, lambda row: row.before.task_id, grows=1),
    Column("Reference", 9, lambda row: outcome(row.before.acceptable), right=True),
    Column("Cost", 8, lambda row: usd(row.before.effective_cost_usd), lambda row: row.before.effective_cost_usd, True),
    Column("Candidate", 10, lambda row: outcome(row.after.acceptable), right=True),
    Column("Cost", 8, lambda row: usd(row.after.effective_cost_usd), lambda row: row.after.effective_cost_usd, True),
]


class TransitionsPane(Vertical):
    """One candidate at a time. With repeated trials, each task is shown by its lowest."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left_square_bracket", "candidate(-1)", "Previous arm"),
        Binding("right_square_bracket", "candidate(1)", "Next arm"),
    ]

    def __init__(self, case: FrontierCase) -> None:
        super().__init__()
        self._case, self._rows, self._reference = case, wording.by_promise(case), case.arms[0]
        self._before = {task.task_id: task for task in self._reference.tasks}
        options = [
            (
                line(
                    (row.candidate_arm, "bold"),
                    f"  breaks {row.harmful_regressions:,}, fixes {row.beneficial_changes:,}",
                ),
                n,
            )
            for n, row in enumerate(self._rows)
        ]
        self._select = Select(options, allow_blank=False, compact=True)
        self._table = Table(_COLUMNS, [], empty="No outcome changes.", classes="first")
        self._sides = Events("", None), Events("", None)

    def compose(self) -> ComposeResult:
        yield self._select
        yield self._table
        yield Horizontal(*self._sides, id="sides")

    def action_candidate(self, step: int) -> None:
        self._select.value = ((self._select.selection or 0) + step) % len(self._rows)

    def on_select_changed(self) -> None:
        row = self._rows[self._select.selection or 0]
        after = {task.task_id: task for task in self._case.arm(row.candidate_arm).tasks}
        changes = dict.fromkeys(row.always_broken_task_ids, "always broken")
        changes |= dict.fromkeys(row.flaky_task_ids, "flaky")
        changes |= {task: "harmful" for task in row.harmful_task_ids if task not in changes}
        changes |= {task: "beneficial" for task in row.beneficial_task_ids if task not in changes}
        self._table.show([_Row(change, self._before[task], after[task]) for task, change in changes.items()])
        if self._select.has_focus_within:
            self._table.focus()

    @property
    def _candidate(self) -> Arm:
        return self._case.arm(self._rows[self._select.selection or 0].candidate_arm)

    def on_table_opened(self) -> None:
        self.app.push_screen(TwoRuns(self._table, self._reference, self._candidate))

    def on_table_moved(self) -> None:
        row, candidate = self._table.current, self._candidate
        self._sides[0].show(self._reference.arm_id, self._reference.basis, row.before if row else None)
        self._sides[1].show(candidate.arm_id, candidate.basis, row.after if row else None)


class TwoRuns(Screen[None]):
    """The two runs of the task under the list's cursor, on the whole screen. It moves that cursor from task to task."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss", "Back"),
        Binding("left_square_bracket", "step(-1)", "Previous task"),
        Binding("right_square_bracket", "step(1)", "Next task"),
        Binding("tab", "other_run", "Other run"),
    ]

    def __init__(self, changes: Table[_Row], reference: Arm, candidate: Arm) -> None:
        super().__init__()
        self._changes, self._reference, self._candidate = changes, reference, candidate
        self._title = Static(id="two-runs-title")
        self._sides = Events("", None, with_detail=True), Events("", None, with_detail=True)

    def compose(self) -> ComposeResult:
        yield self._title
        yield Horizontal(*self._sides, id="sides", classes="pane")
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self.action_step(0)

    def action_other_run(self) -> None:
        self.focus_next(Table)

    def action_step(self, tasks: int) -> None:
        self._changes.action_move(tasks)
        if (row := self._changes.current) is None:
            return
        change = (row.change, f"{_TONES.get(row.change, 'bad')} bold")
        place = f" {self._changes.cursor + 1:,} of {len(self._changes.rows):,}  "
        self._title.update(line((place, "soft"), change, "  Task ", (row.before.task_id, "bold")))
        self._sides[0].show(f"Reference: {self._reference.arm_id}", self._reference.basis, row.before)
        self._sides[1].show(f"Candidate: {self._candidate.arm_id}", self._candidate.basis, row.after)
