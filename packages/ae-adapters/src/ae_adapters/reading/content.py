"""What a task said and did, for whoever judges it. It is read from the export when asked for, and never stored."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Generic, Literal, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from ae_adapters.io.folders import exists
from ae_kernel import EvidenceError

T = TypeVar("T")

StepKind = Literal["prompt", "message", "command", "test", "edit", "tool", "error", "interruption"]
"""A `prompt` is a later turn of the user, and a `message` is what the agent said on the way."""


class Step(Struct, frozen=True, kw_only=True):
    """One thing that happened in a task."""

    kind: StepKind
    name: str = ""
    """The tool's name, if a tool was called."""
    input: str = ""
    """What the tool was given. For the other kinds, it is the text itself."""
    result: str = ""
    failed: bool = False
    rejected: bool = False
    """Whether the user refused the tool call, which then counts as failed too."""
    subagent: bool = False
    """Whether a subagent took the step."""


class TaskContent(Struct, frozen=True, kw_only=True):
    """A task as its export recorded it. A text that was not recorded is empty."""

    request: str = ""
    answer: str = ""
    """The agent's last words, unless it went on working after them. They are not among the steps."""
    files_edited: tuple[str, ...] = ()
    steps: tuple[Step, ...] = ()
    errors: tuple[str, ...] = ()
    """One line for each step that failed, was rejected or was interrupted."""
    previous_prompt: str = ""
    """What the user said in the turn before the task, in the same session."""
    previous_answer: str = ""
    """The agent's last words in that turn, to which a request such as "yes, the second one" replies."""
    next_prompt: str = ""
    """What the user said after the task, in the same session."""
    note: str = ""
    """A sentence for the reader on what the export lacks, and how to record it."""


class OnDemand(Mapping[str, T], Generic[T]):
    """A value for each task, loaded at every lookup. Listing the tasks and testing for one load nothing."""

    def __init__(self, task_ids: Iterable[str], load: Callable[[str], T]) -> None:
        self._task_ids = dict.fromkeys(task_ids)
        self._load = load

    def __getitem__(self, task_id: str) -> T:
        """Raises `EvidenceError` if the export can no longer be read."""
        if task_id not in self._task_ids:
            raise KeyError(task_id)
        return self._load(task_id)

    def __contains__(self, task_id: object) -> bool:
        return task_id in self._task_ids

    def __iter__(self) -> Iterator[str]:
        return iter(self._task_ids)

    def __len__(self) -> int:
        return len(self._task_ids)


Contents = Mapping[str, TaskContent]
"""Each task's content by its ID. A lookup may read the export, and so may raise `EvidenceError`."""


def shortened(content: TaskContent, limit: int) -> TaskContent:
    """The content with no text longer than `limit` characters, which must leave room for a mark of about 40."""

    def cut(text: str) -> str:
        """Both ends stay, since a command's verdict is often its last line."""
        if len(text) <= limit:
            return text
        mark = f" [… cut from {len(text)} characters …] "
        kept = limit - len(mark)
        return text[: kept - kept // 2] + mark + text[len(text) - kept // 2 :]

    return replace(
        content,
        request=cut(content.request),
        answer=cut(content.answer),
        steps=tuple(replace(step, input=cut(step.input), result=cut(step.result)) for step in content.steps),
        errors=tuple(map(cut, content.errors)),
        previous_prompt=cut(content.previous_prompt),
        previous_answer=cut(content.previous_answer),
        next_prompt=cut(content.next_prompt),
    )


def refuse_pipes(paths: Iterable[Path]) -> None:
    """Raises `EvidenceError` for an export that cannot be read a second time, as a lookup must."""
    for path in paths:
        if exists(path) and not (path.is_file() or path.is_dir()):
            problem = "is a pipe, and the tasks' content is read from the export a second time"
            fix = "Save the export to a file, and give its path."
            raise EvidenceError(code="wrong-kind", where=path.name, problem=problem, fix=fix)


def changed_since_opened(name: str) -> EvidenceError:
    """The refusal of a file in which a task is no longer where it was found."""
    problem = "was rewritten after it was opened"
    return EvidenceError(code="changed-while-read", where=name, problem=problem, fix="Run the command again.")
