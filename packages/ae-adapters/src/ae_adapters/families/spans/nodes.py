"""What a source makes of its records: nodes of a tree, scores and pages."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from msgspec import Raw, Struct

from ae_adapters.families.spans.dialects import CONTAINER
from ae_adapters.reading.defects import DAMAGED_RECORD
from ae_adapters.reading.export_file import UNREADABLE, ExportFile, Table, Unreadable
from ae_adapters.reading.meter.metered import Metered
from ae_adapters.reading.notes import Kind
from ae_adapters.reading.values import objects_in

T = TypeVar("T")

WHOLE_TRACE = "(trace)"
"""The ID of a node that describes its trace. It becomes the parent of the trace's roots."""
SCORES = "scores"
"""The listing of pages that hold no spend. One that is missing matters only if an evaluation is named."""


class Node(Struct, kw_only=True, gc=False):
    """One step of a trace. Nodes with the same trace and ID count once, and the fullest stands for them."""

    trace: str
    id: str
    parent: str = ""
    ancestors: tuple[str, ...] = ()
    """Outermost first, where the source lists them. The nearest in the export takes the place of an absent parent."""
    members: tuple[str, ...] | None = None
    """The IDs of nodes that the trace is known to have. It is empty if the source says that there are none."""
    kind: str = CONTAINER
    """`MODEL`, `EMBEDDING`, `TOOL`, `AGENT` or `CONTAINER`."""
    name: str = ""
    """It is read only for a tool, an agent, or another step with a cost of its own."""
    start: int = 0
    """In `microseconds`, as is the end."""
    end: int = 0
    failed: bool = False
    model: str = ""
    host: str = ""
    response_id: str = ""
    usage: Metered | None = None
    """A call without counts is a gap."""
    estimated: bool = False
    """Whether the platform may have made up the usage. It then counts only on a call with none below it."""
    note: Kind | None = None
    """What to note if it is counted as a call. A limit gets the call's cost once more as its estimate."""
    cost_usd: float = 0.0
    """The cost that it states, or 0."""
    cost_is_billed: bool = False
    """Whether that cost knows more than a list price can."""
    session: str = ""
    project: str = ""
    environment: str = ""
    service: str = ""
    attributes: Mapping[str, Any] = {}
    """Metadata and tags, by the source's own keys. Only those that the user names are kept."""
    input: Any = None
    """A value, JSON text or `Raw`, as are the output and the error. They are decoded only when they are shown."""
    output: Any = None
    error: Any = None


class Event(Struct, frozen=True):
    """An event of a span, or a log record that names the span."""

    name: str
    attributes: Mapping[str, Any]
    body: Any = None


class Recording(Struct):
    """All that the export says about one span."""

    attributes: Mapping[str, Any] = {}
    events: list[Event] = []


_IS_MODEL = {
    **dict.fromkeys(("eval", "model", "auto_eval", "llm", "llm_judge", "ai_judge"), True),
    **dict.fromkeys(("annotation", "app", "human", "code"), False),
}


class Score(Struct, frozen=True, kw_only=True):
    """A score or a piece of feedback. It names a trace, a node of one, a session or a response."""

    name: str
    value: Any = None
    label: Any = None
    trace: str = ""
    node: str = ""
    session: str = ""
    response_id: str = ""
    given_by: str = ""
    """The platform's word for its source, such as `EVAL` or `HUMAN`."""

    @property
    def by_model(self) -> bool | None:
        """Whether a model gave it. Of a score that came through an API, the platform cannot know."""
        return _IS_MODEL.get(self.given_by.lower())


class Page(Struct, frozen=True, kw_only=True):
    """One answer of a paged API, from which an absent one can be told."""

    listing: str
    """What is listed, in the plural. Pages of different listings do not complete each other."""
    ids: tuple[str, ...] = ()
    """Those of its rows."""
    total: int | None = None
    """How many rows all pages have together, where the page says so."""
    number: int = 0
    """From 1, where the page says so, as with `last_number`."""
    last_number: int = 0
    has_next: bool = False
    has_previous: bool = False
    next_id: str = ""
    """The ID with which the next page begins, where the page says so."""
    default_count: int = 0
    """From a client that writes a file for each row: how many it writes unless it is told otherwise."""


Record = Node | Score | Page


def records_in(file: ExportFile, table: Table | None, read: Callable[[Raw], Iterable[T]]) -> Iterator[T]:
    """What `read` makes of each JSON object or row. One in which it fails to decode a part is noted as damaged."""
    for number, document in file.records(Raw, table):
        for text in () if isinstance(document, Unreadable) else objects_in(document):
            try:
                yield from read(text)
            except UNREADABLE:
                file.notes.append(DAMAGED_RECORD.at(file.at(number)))
