"""What the app shows. Whoever starts it supplies the loaders, so the app itself reads no evidence."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace
from textual.message import Message

from ae_adapters.reading.content import TaskContent
from ae_adapters.reading.spend.usage import Usage
from ae_adapters.store.workspace.labelling import Edits, Labelling
from ae_frontier import FrontierCase
from ae_frontier.case import Arm
from ae_kernel import AssuranceCase, CheckSpec, ContractError, Decision, EvidenceBundle, EvidenceError
from ae_kernel.analysis.explain import explained
from ae_kernel.costing.costs import CostBasis, TaskCost
from ae_kernel.errors import problems_of
from ae_kernel.sampling.standing import MORE_LABELS

_QUICK_TASKS = 2000

Names = tuple[str, ...]
WithEvents = Callable[[TaskCost], TaskCost]
"""Fetches the events of a task that was decided without keeping them. It may raise `EvidenceError`."""


class LabelDesk(Struct, frozen=True, kw_only=True):
    """All that the Label screen works with. Its functions may be called from a worker, and raise nothing."""

    labelling: Labelling
    content: Callable[[str], TaskContent]
    """If there is none to show, its note says why."""
    case: AssuranceCase
    decide: Callable[[Edits], AssuranceCase] | None
    """For a sample, what `evaluate` says once these edits are saved."""


class Spend(Struct, frozen=True):
    """A report of `usage --by`, and for each of its groups the tasks that have a call in it."""

    usage: Usage
    task_ids: list[set[str]]


class Breakdowns(Struct, frozen=True, kw_only=True):
    """What the evidence is broken down by, and how to get it by any other of its `names`."""

    by: Names
    names: list[str]
    of_tasks: list[str]
    """Those names that make segments."""
    read: "Callable[[Names], Evidence]"
    """It reads the files again."""
    loader: "Callable[[Names], Callable[[], Evidence]]"
    """Gives the quickest way. One that reads the files again does not keep the old evidence in memory."""
    spend: Callable[[], Spend] | None
    """There is none for evidence too large to hold. It may raise `EvidenceError`."""


class Evidence(Struct, frozen=True):
    """One decision. `labelling` opens its `outcomes.csv`, if it has one; that may raise `EvidenceError`."""

    case: AssuranceCase
    """Without its evidence digest, which takes a while and which the first screen does not show."""
    bundle: EvidenceBundle | None
    breakdowns: Breakdowns
    labelling: Callable[[LabelDesk | None], LabelDesk] | None = None
    """It is given the desk of the last load, if any, whose changes can then still be undone."""
    with_events: WithEvents | None = None
    no_labelling: str = ""
    """What to do in order to label, if the outcomes are in a file that takes no labels."""

    @property
    def awaits_labels(self) -> bool:
        """Whether it is a sample that is not decided, and that can be labelled here."""
        case = self.case
        if self.labelling is None or self.bundle is None or self.bundle.policy.sampling is None:
            return False
        if case.sampling is None:
            return not self.bundle.tasks or any(task.outcome.acceptable is None for task in self.bundle.tasks)
        return any(problem.code in (MORE_LABELS, "stale-label") for problem in case.problems)

    def whole_case(self) -> AssuranceCase:
        """The case as `evaluate` gives it."""
        return replace(self.case, evidence_digest=self.bundle.digest if self.bundle else None)


class StudyDesk(Protocol):
    """A study from a sample, whose labels can be given here. Its methods may be called from a worker."""

    case: FrontierCase
    """As `frontier` decides it with the labels so far."""

    def next_answer(self) -> tuple[str, TaskContent] | None:
        """The task whose answer needs a label, and its content. There is none once the study is decided."""

    def label(self, acceptable: bool) -> None:
        """Save that answer's label. Raises `EvidenceError`."""

    def undo(self) -> None:
        """Take back the last label, if there is one. Raises `EvidenceError`."""


class Study(Struct, frozen=True):
    """A planned study, or a comparison."""

    case: FrontierCase
    contents: Mapping[str, Callable[[TaskCost], TaskContent]]
    """For each arm whose export is at hand, what a run said and did. If there is none to show, its note says why."""
    desk: Callable[[], StudyDesk] | None = None
    """Opens its labels, if it is a sample whose arms are evidence folders. It may raise `EvidenceError`."""


class SomeTasks(Struct, frozen=True):
    """The tasks of one segment or group. `why` goes on from their number, as in `of the segment billing`."""

    tasks: Sequence[TaskCost]
    why: str
    basis: CostBasis | None
    with_events: WithEvents | None


class Choice(Struct, frozen=True):
    """Something to open. `title` heads its screen, if its name would not do."""

    name: str
    kind: str
    load: "Callable[[], Subject]"
    title: str = ""
    reloads: bool = True


@dataclass
class Chosen(Message):
    """Asks to open something on a screen of its own."""

    choice: Choice


class Choices(Struct, frozen=True):
    """Several things, of which the user opens one."""

    question: str
    choices: list[Choice]


Subject = Evidence | Study | Arm | Choices | SomeTasks


def with_explanation(subject: Subject, checks: Sequence[CheckSpec] | None, however_long: bool = False) -> Subject:
    """The subject with its decision explained. A large SCALE takes long, so it waits until the user asks."""
    if not isinstance(subject, Evidence | Arm) or (case := subject.case) is None or case.problems:
        return subject
    if case.decision is Decision.SCALE and len(case.tasks) > _QUICK_TASKS and not however_long:
        return subject
    try:
        return replace(subject, case=explained(case, checks))
    except ContractError as error:
        raise EvidenceError(problems_of(error)) from None


def lacks_explanation(subject: Subject | None) -> bool:
    """Whether there is a decision that is not explained yet."""
    case = subject.case if isinstance(subject, Evidence | Arm) else None
    return case is not None and not case.problems and case.explanation is None
