"""Which screens a subject has."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.message import Message
from textual.widget import Widget

from ae_frontier import FrontierCase
from ae_frontier.case import Arm
from ae_kernel import AssuranceCase
from ae_kernel.sampling.standing import MORE_LABELS
from ae_render.decision import wording
from ae_render.frontier import wording as frontier_wording
from ae_tui.screens.checks_pane import ChecksPane
from ae_tui.screens.decision_pane import DecisionPane
from ae_tui.screens.frontier_pane import FrontierPane
from ae_tui.screens.names import NamesPane
from ae_tui.screens.segments_pane import SegmentsPane
from ae_tui.screens.tasks_pane import TasksPane
from ae_tui.screens.transitions_pane import TransitionsPane
from ae_tui.subjects import Choice, Choices, Evidence, SomeTasks, Subject
from ae_tui.widgets.styled_text import heading
from ae_tui.widgets.table import Column, Table
from ae_tui.widgets.verdict import ProblemsPane, WarningsPane

Panes = dict[str, Callable[[], Widget]]
SEGMENTS, WARNINGS = "Segments", "Warnings"


@dataclass
class Chosen(Message):
    """Asks to open something."""

    choice: Choice


class ChoicePane(Vertical):
    """A list of things to open."""

    def __init__(self, subject: Choices) -> None:
        super().__init__()
        columns: list[Column[Choice]] = [
            Column("Name", 20, lambda c: c.name, grows=1),
            Column("Kind", 24, lambda c: (c.kind, "soft")),
        ]
        self._question, self._table = subject.question, Table(columns, subject.choices)

    def compose(self) -> ComposeResult:
        yield heading(self._question)
        yield self._table

    def on_table_opened(self) -> None:
        if choice := self._table.current:
            self.post_message(Chosen(choice))


def panes_of(subject: Subject) -> Panes:
    """Each read-only screen's title, and how to build it when it is first shown."""
    if isinstance(subject, Choices):
        return {"Open": partial(ChoicePane, subject)}
    if isinstance(subject, SomeTasks):
        return {"Tasks": partial(TasksPane, subject.tasks, subject.basis, subject.why)}
    if isinstance(subject, Arm):
        return _of_case(subject.case) if subject.case else {"Tasks": partial(TasksPane, subject.tasks, subject.basis)}
    if isinstance(subject, Evidence):
        return _of_case(subject.case, subject.labelling is not None, subject.no_labelling) | {
            "Checks": lambda: ChecksPane(subject.whole_case())
        }
    case = subject.case
    if not case.comparisons:
        return {"Frontier": partial(ProblemsPane, frontier_wording.summary(case), case.problems)}
    return {"Frontier": partial(FrontierPane, case), "Transitions": partial(TransitionsPane, subject)}


def segments_of(subject: Evidence) -> Panes:
    """The screen of segments, if the tasks could be costed. Until a name is chosen, it offers those that exist."""
    if subject.breakdowns is None or not subject.case.tasks:
        return {}
    if subject.case.segments:
        return {SEGMENTS: partial(SegmentsPane, subject.case)}
    names = subject.breakdowns.of_tasks
    return {SEGMENTS: partial(NamesPane, "An average can hide a part that fails. Decide each segment by", names)}


def warnings_of(subject: Subject) -> Panes:
    """The screen of warnings and assumptions, if there are any. Its title counts them."""
    if (case := case_of(subject)) is None:
        return {}
    if isinstance(case, FrontierCase):
        assumptions, warnings = frontier_wording.assumptions(case), list(case.warnings)
    else:
        assumptions, warnings = wording.assumptions(case), wording.all_warnings(case)
    count = len(assumptions) + len(warnings)
    return {f"{WARNINGS} ({count:,})": partial(WarningsPane, assumptions, warnings)} if count else {}


def report_of(subject: Subject | None) -> AssuranceCase | FrontierCase | None:
    """What an export writes."""
    return subject.whole_case() if isinstance(subject, Evidence) else case_of(subject)


def case_of(subject: Subject | None) -> AssuranceCase | FrontierCase | None:
    """What the screens show, if it is a decision."""
    if subject is None or isinstance(subject, Choices | SomeTasks):
        return None
    return subject.case


def _of_case(case: AssuranceCase, can_label: bool = False, no_labelling: str = "") -> Panes:
    panes: Panes = {"Decision": partial(DecisionPane, case), "Checks": partial(ChecksPane, case)}
    if case.tasks:
        panes["Tasks"] = partial(TasksPane, case.tasks, case.basis)
    hint = f"Press {len(panes) + 1} to label. " * can_label
    if no_labelling and any(problem.code in (MORE_LABELS, "unlabelled-task") for problem in case.problems):
        hint = f"{no_labelling} "
    if [problem.code for problem in case.problems] == [MORE_LABELS]:
        panes["Decision"] = partial(DecisionPane, case, hint)
    elif case.problems:
        panes["Decision"] = partial(ProblemsPane, wording.summary(case), case.problems, hint)
    return panes
