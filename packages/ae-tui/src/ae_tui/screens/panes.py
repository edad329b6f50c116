"""Which screens a subject has."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from textual.containers import Vertical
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
from ae_tui.screens.label_pane import LabelPane
from ae_tui.screens.names import NamesPane
from ae_tui.screens.segments_pane import SegmentsPane
from ae_tui.screens.spend_pane import NoSpendPane, SpendPane
from ae_tui.screens.study_label_pane import StudyLabelPane
from ae_tui.screens.tasks_pane import TasksPane
from ae_tui.screens.transitions_pane import TransitionsPane
from ae_tui.subjects import Choice, Choices, Chosen, Evidence, LabelDesk, SomeTasks, Study, Subject
from ae_tui.widgets.styled_text import heading
from ae_tui.widgets.table import Column, Table
from ae_tui.widgets.verdict import problems_pane, warnings_pane

LABEL, SPEND, SEGMENTS, WARNINGS = "Label", "Spend", "Segments", "Warnings"


class Slow(NamedTuple):
    """A pane that is built from what a worker must first get."""

    work: Callable[[], object]
    build: Callable[[Any], Widget]


Panes = dict[str, Callable[[], Widget] | Slow]


def panes_of(subject: Subject, earlier: LabelDesk | None) -> Panes:
    """Each screen's title, and how to build it when it is first shown. Labelling goes on from an `earlier` desk."""
    panes: Panes
    if isinstance(subject, Choices):
        panes = {"Open": partial(_choice_pane, subject)}
    elif isinstance(subject, SomeTasks):
        panes = {"Tasks": partial(TasksPane, subject.tasks, subject.basis, subject.why)}
    elif isinstance(subject, Arm):
        panes = _of_case(subject.case) if subject.case else {"Tasks": partial(TasksPane, subject.tasks, subject.basis)}
    else:
        panes = _of_evidence(subject, earlier) if isinstance(subject, Evidence) else _of_study(subject)
    return panes | _warnings_of(subject)


def _choice_pane(subject: Choices) -> Widget:
    columns: list[Column[Choice]] = [
        Column("Name", 20, lambda choice: choice.name, grows=1),
        Column("Kind", 24, lambda choice: (choice.kind, "soft")),
    ]
    return Vertical(heading(subject.question), Table(columns, subject.choices, opens=Chosen))


def _of_study(study: Study) -> Panes:
    case = study.case
    panes: Panes = {"Frontier": partial(FrontierPane, case), "Transitions": partial(TransitionsPane, study)}
    if not case.comparisons:
        panes = {"Frontier": partial(problems_pane, frontier_wording.summary(case), case.problems)}
    return panes | {LABEL: Slow(study.desk, StudyLabelPane)} if study.desk else panes


def _of_evidence(evidence: Evidence, earlier: LabelDesk | None) -> Panes:
    """Until a name is chosen, the screen of segments offers those that exist."""
    case, breakdowns = evidence.case, evidence.breakdowns
    panes = _of_case(case, evidence.labelling is not None, evidence.no_labelling)
    panes["Checks"] = lambda: ChecksPane(evidence.whole_case())
    if evidence.labelling:
        panes[LABEL] = Slow(partial(evidence.labelling, earlier), LabelPane)
    panes[SPEND] = (
        Slow(breakdowns.spend, partial(SpendPane, opens=bool(case.tasks))) if breakdowns.spend else NoSpendPane
    )
    if case.tasks:
        offer = partial(NamesPane, "An average can hide a part that fails. Decide each segment by", breakdowns.of_tasks)
        panes[SEGMENTS] = partial(SegmentsPane, case) if case.segments else offer
    return panes


def _warnings_of(subject: Subject) -> Panes:
    """The screen of warnings and assumptions, if there are any. Its title counts them."""
    if (case := case_of(subject)) is None:
        return {}
    if isinstance(case, FrontierCase):
        assumptions, warnings = frontier_wording.assumptions(case), list(case.warnings)
    else:
        assumptions, warnings = wording.assumptions(case), wording.all_warnings(case)
    count = len(assumptions) + len(warnings)
    return {f"{WARNINGS} ({count:,})": partial(warnings_pane, assumptions, warnings)} if count else {}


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
        panes["Decision"] = partial(problems_pane, wording.summary(case), case.problems, hint)
    return panes
