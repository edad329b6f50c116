"""The tasks that a candidate breaks and fixes, with both arms' events side by side."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import Select

from ae_frontier.case import Arm, Comparison
from ae_kernel.numeric.figures import usd
from ae_render.frontier import wording
from ae_tui.screens.two_runs import Transition, TwoRuns
from ae_tui.subjects import Study
from ae_tui.widgets.event_table import Events, outcome
from ae_tui.widgets.styled_text import line
from ae_tui.widgets.table import Column, Table

_COLUMNS: list[Column[Transition]] = [
    Column("Change", 13, lambda row: (row.change, row.tone), lambda row: row.change),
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

    def __init__(self, study: Study) -> None:
        super().__init__()
        self._study, case = study, study.case
        self._case, self._rows, self._reference = case, wording.by_promise(case), case.arms[0]
        self._before = {task.task_id: task for task in self._reference.tasks}
        options = [(_in_brief(row), number) for number, row in enumerate(self._rows)]
        self._select = Select(options, allow_blank=False, compact=True)
        self._table = Table(_COLUMNS, [], "No outcome changes.", self._open)
        self._sides = Events(), Events()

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
        self._table.show([Transition(change, self._before[task], after[task]) for task, change in changes.items()])
        if self._select.has_focus_within:
            self._table.focus()

    @property
    def _candidate(self) -> Arm:
        return self._case.arm(self._rows[self._select.selection or 0].candidate_arm)

    def _open(self, _: Transition) -> None:
        self.app.push_screen(TwoRuns(self._study, self._candidate, self._table))

    def on_table_moved(self) -> None:
        row, candidate = self._table.current, self._candidate
        self._sides[0].show(self._reference.arm_id, self._reference.basis, row.before if row else None)
        self._sides[1].show(candidate.arm_id, candidate.basis, row.after if row else None)


def _in_brief(row: Comparison) -> Content:
    changes = f"  breaks {len(row.harmful_task_ids):,}, fixes {len(row.beneficial_task_ids):,}"
    return line((row.candidate_arm, "bold"), changes)
