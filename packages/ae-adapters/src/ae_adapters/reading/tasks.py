"""What every source is asked, and what it yields: tasks, their steps, and notes."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, TypeVar

from msgspec import Struct, field

from ae_adapters.io.folders import File
from ae_adapters.io.options import ReadOptions
from ae_adapters.reading.attributes import Collector
from ae_adapters.reading.content import TaskContent
from ae_adapters.reading.export_file import Cut, ExportFile
from ae_adapters.reading.notes import Note
from ae_adapters.reading.parts.rest import Rest
from ae_kernel import TaskIdentity, TraceEvent

Piece = TypeVar("Piece")

NO_SCORES = "Leave the flag out, and label the tasks in outcomes.csv."
CACHE_HIT = "cache hit"
"""The name of a model call that a proxy answered from its own cache. It has no tokens, and costs nothing."""


class Step(Struct, gc=False):
    """A model call, a tool call or a gap. Fields go by position where speed matters.

    Counts are valid and names are normal. A failed call has the status `error`, and a direct cost of 0 if it has no
    usage. A successful model call without usage has `None` for its counts. Other spend that is known to be missing is
    an event of the type `gap`, whose name is the cause.
    """

    event: TraceEvent
    response_id: str = ""
    """The provider's ID of the response. It shows one call in two sources, and is never stored."""
    host: str = ""
    """The provider that served a model call, as the source spells it. It selects the list price."""
    agent: str = ""
    """`main` or a subagent's type, if `agent` was asked for and the source tells agents apart."""
    argument_digest: int | None = None
    """From a reader that drops the values of arguments early: equal for equal values. It is never stored."""
    gap: Note | None = None
    """The place and the cause, if the step stands for spend that is missing."""
    thread: str = ""
    """The conversation that a model call continues. It is blank for a sum of calls, and if cache counts are not recorded."""


class Score(Struct, frozen=True, gc=False):
    """One result of an evaluation, as the source gives it."""

    name: str
    value: Any = None
    label: Any = None
    by_model: bool | None = None
    """Whether the source ascribes it to a model. It is `None` if the source does not say."""


class StatedCost(Struct, frozen=True, gc=False):
    """What the source says that some model calls cost together."""

    usd: float
    event_ids: tuple[str, ...]


class Task(Struct, gc=False):
    """One piece of work. A run without a call is a task too, with one step of the type `run`."""

    id: str
    where: str
    """Where it begins, such as `a.jsonl, line 12`."""
    steps: list[Step]
    key: str = ""
    """The session or the attribute's value that makes it a task, if one does. Equal keys in two sources are one task."""
    edges: list[tuple[str, str]] = []
    """Pairs of event IDs: the second follows from the first."""
    scores: list[Score] = []
    stated_costs: list[StatedCost] = []
    """No call is covered twice. One that covers several tasks stands with the first."""
    identity: TaskIdentity | None = None
    attributes: dict[str, str] = {}
    """Those that the user named. The driver takes them from the `Collector`."""
    is_abandoned: bool = False
    """Whether it ended with the user interrupting the agent, or rejecting a tool call."""
    anchor: str = ""
    """A link of the fragment in which it begins."""


class Request(Struct, frozen=True, kw_only=True):
    """What a read is for. A source may leave out whatever is not asked for."""

    options: ReadOptions
    detail: bool = True
    """Whether arguments and edges are wanted."""
    content: bool = False
    """Whether `Assembled.content` is wanted."""
    rest: Rest = field(default_factory=Rest)
    """What holds outside the pieces that are assembled."""


class Assembled(Struct, kw_only=True):
    """One source's part of an export."""

    source_id: str
    """If the parts of an export differ in it, the last in alphabetical order names the whole."""
    tasks: list[Task]
    """In the order in which their content is quickest to look up."""
    notes: list[Note] = []
    common_notes: list[Note] = []
    """Those that count once, however many parts have them."""
    stray_scores: list[Score] = []
    """Those that fit no task."""
    lack: tuple[str, str] | None = None
    """If it has no task: what is wrong and how to fix it, for the refusal when no other source has one either."""
    content: Callable[[str], TaskContent] | None = None
    """Reads a task's content from its files again. It raises `EvidenceError` if they have changed."""


class Source(Struct, Generic[Piece], frozen=True, kw_only=True):
    """How one kind of export is read. Its module holds one as `SOURCE`, and the catalog says what its files look like."""

    piece: Any
    """The type of what `scan` yields, as plain data. With `None` it is pickled, which is slower."""
    scan: Callable[[ExportFile, Request], Iterable[Piece]]
    """Reads one file as one piece or more, with no shared state. It keeps no prompt or response, and adds any notes
    to the file's."""
    cuts: Callable[[ExportFile, Request, int], Iterable[Cut]] | None = None
    """All of a large file in runs of about so many bytes, or none if it must be scanned from its start."""
    fragments: Callable[[Piece, Request], Iterable[tuple[Piece, Iterable[str] | None]]] | None = None
    """The smallest pieces that a piece falls into, each with its links: the IDs by which `assemble` could join it with
    another. Those that share a link are assembled together. One without links of its own (`None`) needs all others."""
    assemble: Callable[[Sequence[tuple[File, Piece]], Request, Collector], Assembled]
    """Joins the pieces into tasks, each call once, and tells the collector their attributes. It leaves the pieces
    fit to be assembled again if it refuses the task unit."""
    companions: Callable[[Sequence[tuple[File, Piece]], ReadOptions], Iterable[File]] | None = None
    """The files that belong with these, which the user named one by one, such as those of their subagents."""
    scores_fix: str = NO_SCORES
    """How to get an export that holds scores."""
