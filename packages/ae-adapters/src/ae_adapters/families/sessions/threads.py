"""A thread as its file shows it: turns with their calls. It holds no text, unless content was asked for."""

from datetime import UTC, datetime
from typing import Literal

from msgspec import Struct

from ae_adapters.families.sessions.changes import Effect
from ae_adapters.reading.meter.metered import Buckets, Extras, Metered
from ae_adapters.reading.notes import Kind, Note
from ae_kernel.evidence.validation import normal_id
from ae_kernel.phrases import printable


class Call(Struct, array_like=True, gc=False):
    """One model response. Its key, like every key here, is the same in every copy of the thread."""

    key: str
    time: datetime | None
    model: str
    tokens: Buckets | None
    """`None` if the call failed."""
    response_id: str = ""
    partial: bool = False
    calls: int = 1
    """How many responses it sums up."""
    extras: Extras | None = None


def call_of(key: str, time: datetime | None, model: str, usage: Metered, response_id: str = "") -> Call:
    """A response with this usage. It has tokens only if the usage has both an input and an output count."""
    name = usage.billed_name(model) if usage.tier or usage.extras else model
    return Call(key, time, name, usage.buckets(), response_id, bool(usage.surplus), 1, usage.extras)


class Tool(Struct, array_like=True, omit_defaults=True, gc=False):
    """One tool call, or several of which only the number is known."""

    key: str
    time: datetime | None
    name: str
    failed: bool = False
    arguments: str = ""
    digest: int | None = None
    """Equal for equal inputs, so that a repeated call is still known once its values are dropped."""
    calls: int = 1
    unit: str = ""
    """If the provider ran it and charges for it: the unit, such as `web_searches`."""
    model: str = ""
    """The model whose prices hold for that unit."""
    effect: Effect = Effect.NONE
    """Only the task unit `change` looks for one."""


class Delegation(Struct, array_like=True, gc=False):
    """The start of a subagent."""

    key: str
    line: int
    time: datetime | None
    """No later than the subagent's first record."""
    agent: str
    target: str = ""
    """The ID of the subagent's thread, if it is recorded."""


class Remark(Struct, array_like=True, gc=False):
    """A piece of a task's content."""

    kind: Literal["prompt", "message", "tool", "result", "error", "interruption"]
    text: str = ""
    call_id: str = ""
    name: str = ""
    failed: bool = False


class Turn(Struct, array_like=True, gc=False):
    """A prompt and all that follows it up to the next. A thread's first turn may lack the prompt."""

    key: str
    line: int
    time: datetime | None
    project: str = ""
    follows_up: bool = False
    """Whether it joins the task before it, under the task units `request` and `change`."""
    prompt_digest: str = ""
    answered: bool = False
    """Whether the model is seen to have responded."""
    finished: bool = True
    is_running: bool = False
    """Whether the file ends within it, although the program marks the end of a turn."""
    failed: bool = False
    interrupted: bool = False
    calls: list[Call] = []
    tools: list[Tool] = []
    delegations: list[Delegation] = []
    lost_at: list[int] = []
    """The lines at which usage is known to be missing."""
    remarks: list[Remark] = []
    notes: list[Note] = []


class Thread(Struct, array_like=True, gc=False):
    """One session, or the work of one subagent."""

    id: str
    file: str
    start: datetime | None = None
    branch: str = ""
    agent: str = ""
    """A subagent's type. It is empty for a session."""
    parent: str = ""
    host: str = ""
    """The provider, if it is not the program's usual one."""
    is_summary: bool = False
    """Whether it has only totals, and so gives way to a full record of the same thread."""
    is_nameless: bool = False
    """Whether such totals do not say which thread they are of."""
    position: str = "line"
    remote: str = ""
    """The address of the repository's remote. It may hold a credential, and is never shown."""
    folder: str = ""
    """The working folder."""
    plan: str = ""
    """The subscription that paid for its calls."""
    turns: list[Turn] = []
    notes: list[Note] = []
    """Those that concern no single turn."""

    def at(self, line: int) -> str:
        """A place in the file, for a message."""
        return f"{self.file}, {self.position} {line}"

    def note(self, kind: Kind, line: int, usd: float = 0.0) -> None:
        """Note something in the latest turn."""
        (self.turns[-1] if self.turns else self).notes.append(kind.at(self.at(line), usd=usd))


def time_of(text: object) -> datetime | None:
    """An ISO time in UTC, or `None` if it is none."""
    try:
        time = datetime.fromisoformat(text)  # type: ignore[arg-type]
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (TypeError, ValueError, OverflowError):
        return None


def normal_name(recorded: str | None) -> str:
    """A name or an ID as it may stand in an event."""
    return normal_id(printable(recorded or ""))
