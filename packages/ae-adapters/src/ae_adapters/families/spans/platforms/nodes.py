"""What a source makes of its records: nodes of a tree, scores and pages."""

from collections.abc import Callable, Hashable, Mapping
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any, TypeVar, cast

import msgspec
from msgspec import Raw, Struct

from ae_adapters.families.spans.attributes import amount, count, parsed
from ae_adapters.families.spans.dialects import AGENT, CONTAINER, EMBEDDING, MODEL, TOOL
from ae_adapters.families.spans.spans import Span, text_of
from ae_adapters.families.spans.tokens import Tokens
from ae_adapters.io.formats.cells import CellError
from ae_adapters.io.formats.json_text import whole_characters
from ae_adapters.io.formats.times import EPOCH, Times
from ae_adapters.sources.otel.recordings import Recording

__all__ = [
    "AGENT",
    "CONTAINER",
    "EMBEDDING",
    "MODEL",
    "NOTHING",
    "TOOL",
    "WHOLE_TRACE",
    "KeptSpan",
    "Node",
    "Page",
    "Record",
    "Score",
    "Tokens",
    "amount",
    "count",
    "decoded",
    "microseconds",
    "object_in",
    "shaped",
    "text_of",
    "value_of",
]

T = TypeVar("T")

WHOLE_TRACE = "(trace)"
"""The ID of a node that describes its trace. It becomes the parent of the trace's roots."""
NOTHING = Raw(b"null")
"""The default of a field that is left undecoded, such as a prompt."""

_MICROSECOND = timedelta(microseconds=1)
_LONE_TIMES = Times(tuple)


class Node(Struct, kw_only=True, gc=False):
    """One step of a trace. Nodes with the same trace and ID count once, and the fullest stands for them."""

    trace: str
    id: str
    parent: str = ""
    ancestors: tuple[str, ...] = ()
    """Outermost first, where the source lists them. The nearest in the export takes the place of an absent parent."""
    members: tuple[str, ...] = ()
    """The IDs of nodes that the trace is known to have."""
    kind: str = CONTAINER
    """`MODEL`, `EMBEDDING`, `TOOL`, `AGENT` or `CONTAINER`."""
    name: str = ""
    """It is read only for a tool or an agent."""
    start: int = 0
    """In `microseconds`, as is the end."""
    end: int = 0
    failed: bool = False
    model: str = ""
    host: str = ""
    tier: str = ""
    response_id: str = ""
    tokens: Tokens | None = None
    """Its `input` holds the cache, and its `output` the reasoning. `None` is unknown, and a gap on a call."""
    estimated: bool = False
    """Whether the platform may have made up the usage. It then counts only on a call with none below it."""
    unread_usage: tuple[str, ...] = ()
    """The names of counts that fit no bucket."""
    doubt: str = ""
    """A warning to give if it is counted as a call, with `{}` for the number of such calls."""
    cost_usd: float = 0.0
    """The cost that it states, or 0."""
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


class KeptSpan(Struct, gc=False):
    """An OpenTelemetry span that the platform kept as it came. It is read by the dialects, in place of a node."""

    span: Span
    attributes: Mapping[str, Any]
    recording: Callable[[], Recording]
    """Its content, which is decoded only when it is shown."""


_IS_MODEL = {
    **dict.fromkeys(("eval", "model", "auto_eval", "llm"), True),
    **dict.fromkeys(("annotation", "app", "human", "code"), False),
}


class Score(Struct, frozen=True, kw_only=True):
    """A score or a piece of feedback. It names a trace, a node of one, or a session."""

    name: str
    value: Any = None
    label: Any = None
    trace: str = ""
    node: str = ""
    session: str = ""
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
    total: int | None = None
    """How many rows all pages have together, where the page says so. The `ids` are needed only then."""
    has_next: bool = False
    next_id: str = ""
    """The ID with which the next page begins, where the page says so. The `ids` are needed then too."""


Record = Node | KeptSpan | Score | Page


def microseconds(time: object) -> int:
    """A time in any common form, since 1970. One without a zone is UTC, and 0 is unknown."""
    if not time:
        return 0
    try:
        moment = msgspec.convert(time, datetime | None)
    except (msgspec.ValidationError, UnicodeError):
        try:
            moment = _LONE_TIMES.read(time)
        except CellError:
            return 0
    if moment is None:
        return 0
    return max((moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH) // _MICROSECOND, 0)


def decoded(text: Raw, decoder: "msgspec.json.Decoder[T]") -> T:
    """As the decoder gives it, although a string may have been cut in the middle of an emoji."""
    try:
        return decoder.decode(text)
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError:
        return decoder.decode(whole_characters(bytes(text)))


@cache
def _decoder_of(shape: Any) -> "msgspec.json.Decoder[Any]":
    return msgspec.json.Decoder(shape)


def value_of(field: Any) -> Any:
    """A field that was left as `Raw`, decoded. Any other value stays as it is."""
    if field is NOTHING:
        return None
    return shaped(field, object) if isinstance(field, Raw) else field


def object_in(field: Any) -> dict[str, Any]:
    """The object that a field holds, as it is or as JSON text. Anything else is an empty one."""
    value = parsed(parsed(value_of(field)))
    return value if isinstance(value, dict) else {}


def shaped(field: Any, shape: type[T]) -> T | None:
    """A field that users fill freely, as this type, or `None` if it has another shape."""
    try:
        if isinstance(field, Raw):
            return None if field is NOTHING else decoded(field, _decoder_of(cast(Hashable, shape)))
        return msgspec.convert(parsed(field), shape)
    except (msgspec.MsgspecError, RecursionError, UnicodeError):
        return None
