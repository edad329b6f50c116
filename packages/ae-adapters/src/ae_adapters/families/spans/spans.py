"""Spans of any encoding and dialect, reduced to what is counted."""

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from operator import attrgetter
from typing import Any

from msgspec import Struct, msgpack
from msgspec.structs import astuple

from ae_adapters.families.spans.attributes import (
    GROUP,
    NAME_MARKS,
    Layout,
    amount,
    count,
    document_in,
    layout_of,
    member,
)
from ae_adapters.families.spans.dialects import (
    CACHE_APART,
    CONTAINER,
    EMBEDDING,
    IGNORED,
    MODEL,
    NOT_TOOLS,
    REQUEST,
    STREAM_END,
    STREAM_LOG,
    TIERS,
    TOOL,
    UNMARKED,
)
from ae_adapters.families.spans.sampling import says_sampled
from ae_adapters.families.spans.tokens import Tokens, tokens_of
from ae_kernel.evidence.validation import normal_id

ANSWERED = 3
"""The certainty of a model name that the response gave."""
_NO_MARK = (sys.maxsize, UNMARKED, "")
_MODEL_FIELDS = (("response_model", ANSWERED), ("model", 2), ("request_model", 1), ("other_model", 0))
_LAST_MICROSECOND = 253402300799 * 10**6


class Span(Struct, gc=False):
    """IDs are in hex, and times in microseconds (0 if unknown), which every encoding keeps."""

    trace: str
    id: str
    parent: str
    start: int
    end: int
    failed: bool
    scope: str
    """The library that wrote it, with its version."""
    name: str
    dropped: bool
    """Whether the SDK dropped attributes at its limit."""
    sampled: bool = False
    """Whether it says that a sampler kept only some traces."""
    file: str = ""
    kind: str = CONTAINER
    subject: str = ""
    """The model or the tool."""
    certainty: int = 0
    """How surely `subject` is the model that answered."""
    requested: str = ""
    """The model that was asked for."""
    borrowed: bool = False
    """Whether LiteLLM described a call on this span, which is not its own."""
    call_id: str = ""
    """The ID of the response or of the tool call."""
    tokens: Tokens | None = None
    tier: str = ""
    """The service tier, unless it is the standard one."""
    host: str = ""
    cost_usd: float = 0.0
    """The cost that it states, or 0."""
    cost_is_listed: bool = False
    """Whether that cost only repeats a list price."""
    resends: int = 0
    unknown: tuple[str, ...] = ()
    """Usage attributes that no dialect has."""
    session: str = ""
    group: str = ""
    arguments: Any = None


_TOKENS_AT = Span.__struct_fields__.index("tokens")


class Result(Struct, frozen=True):
    """One evaluation of a span or of a response."""

    name: str
    score: Any
    label: Any
    trace: str
    span: str
    response_id: str
    by_model: bool | None = None
    """Whether a model gave it, if the export says."""


Job = Callable[["Intake"], None]
"""Decodes a piece of a file, independently of the other pieces."""
Piece = tuple[str, int]
"""The path of a file, and the number of one of its jobs."""


class Intake:
    """Collects the spans of all files by trace and ID, so that a batch that was sent twice counts once."""

    def __init__(self, group_key: str | None, arguments: bool, wanted: frozenset[str] | None = None) -> None:
        self.traces: dict[str, dict[str, Span]] = {}
        self.results: list[Result] = []
        self.warnings: list[str] = []
        self.file = ""
        self.piece: Piece = ("", 0)
        self.kept: dict[tuple[str, str], dict[str, Any]] = {}
        """The values of the `wanted` keys on each span or on its resource, by trace and span ID."""
        self.key_lists: set[tuple[str, ...]] = set()
        """The keys that spans and resources have. Those of spans are noted only if some key is named."""
        self._wanted = wanted
        self._resource_kept: dict[str, Any] = {}
        self._group_key = group_key
        self._skipped = frozenset(() if arguments else ("arguments",))
        self._resource_session = self._resource_group = ""

    def set_resource(self, attributes: Mapping[str, Any]) -> None:
        """The resource of the spans that follow, which may name their session or task."""
        self._resource_session = text_of(attributes.get("session.id"))
        self._resource_group = text_of(attributes.get(self._group_key or ""))
        self.key_lists.add(tuple(attributes))
        if self._wanted is not None:
            self._resource_kept = {key: attributes[key] for key in self._wanted if key in attributes}

    def add(self, span: Span, keys: tuple[str, ...], items: Sequence[Any], value: Callable[[Any], Any]) -> None:
        """Take a span, whose attribute `keys[n]` has the value `value(items[n])`. Most values are never decoded."""
        span.file = self.file
        if not 0 <= span.start <= _LAST_MICROSECOND:
            span.start = 0
        layout = layout_of(keys, self._skipped, self._group_key)
        mark = NAME_MARKS.get(span.name, _NO_MARK)
        for best_rank, at, marks in layout.marks:
            if mark[0] < best_rank:
                break
            if type(word := value(items[at])) is str and (other := marks.get(word) or marks.get("*")) and other < mark:
                mark = other
        fields = _fields(layout, items, value)
        if layout.unknown and mark[1] != IGNORED:
            span.unknown = tuple(key for at, key in layout.unknown if count(value(items[at])))
        if mark[1] != IGNORED:
            _describe(span, mark[1], mark[2], fields, layout.counts)
        span.session = text_of(fields["session"]) if "session" in fields else self._resource_session
        if self._group_key:
            span.group = text_of(fields.get(GROUP)) or self._resource_group
            self.key_lists.add(keys)
        if layout.samples:
            span.sampled |= says_sampled(fields)
        if layout.evaluates:
            self.add_event(span.trace, span.id, "", dict(zip(keys, map(value, items), strict=True)))
        if self._wanted is not None:
            self.key_lists.add(keys)
            own = {key: value(items[keys.index(key)]) for key in self._wanted if key in keys}
            if own or self._resource_kept:
                self.kept[span.trace, span.id] = self._resource_kept | own if own else self._resource_kept
        self._keep(span)

    def add_mapping(self, span: Span, attributes: Mapping[str, Any]) -> None:
        """Take a span whose attributes are already decoded."""
        self.add(span, tuple(attributes), tuple(attributes.values()), lambda value: value)

    def wants_event(self, name: str) -> bool:
        """Whether a span's event of this name is worth decoding."""
        return "evaluation" in name

    def add_event(self, trace: str, span_id: str, name: str, attributes: Mapping[str, Any]) -> None:
        """Take an event of a span that was added before."""
        get = attributes.get
        if evaluation := text_of(get("gen_ai.evaluation.name")):
            score, label = get("gen_ai.evaluation.score.value"), get("gen_ai.evaluation.score.label")
            self.results.append(Result(evaluation, score, label, trace, span_id, text_of(get("gen_ai.response.id"))))

    def add_log(
        self, trace: str, span_id: str, name: str, attributes: Mapping[str, Any], body: Callable[[], Any]
    ) -> None:
        """Take a log record. Its body is decoded only by an intake that wants content."""
        self.add_event(trace, span_id, name, attributes)

    def blank(self) -> "Intake":
        """An empty intake that keeps the same fields, for another process."""
        other = type(self)(self._group_key, "arguments" not in self._skipped, self._wanted)
        other.file = self.file
        return other

    def absorb(self, other: "Intake") -> None:
        """Take what another intake collected."""
        for trace, spans in other.traces.items():
            if self.traces.setdefault(trace, spans) is not spans:
                for span in spans.values():
                    self._keep(span)
        self.results += other.results
        self.warnings += other.warnings
        self.kept |= other.kept
        self.key_lists |= other.key_lists

    def __getstate__(self) -> tuple[object, ...]:
        """What `absorb` takes, as columns, which pickle much faster than structs."""
        spans = [span for trace in self.traces.values() for span in trace.values()]
        columns: list[object] = list(zip(*map(astuple, spans), strict=True))
        if spans:
            columns[_TOKENS_AT] = msgpack.encode(columns[_TOKENS_AT])
        return columns, self.results, self.warnings, self.kept, self.key_lists

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        columns, self.results, self.warnings, self.kept, self.key_lists = state
        self.traces = {}
        if columns:
            columns[_TOKENS_AT] = msgpack.decode(columns[_TOKENS_AT], type=list[Tokens | None])
            for trace, spans in groupby(map(Span, *columns), attrgetter("trace")):
                self.traces[trace] = {span.id: span for span in spans}

    def _keep(self, span: Span) -> None:
        spans = self.traces.get(span.trace)
        if spans is None:
            spans = self.traces[span.trace] = {}
        other = spans.setdefault(span.id, span)
        if other is not span and _fullness(span) > _fullness(other):
            spans[span.id] = span


def text_of(value: Any) -> str:
    """A name or an ID as it is compared. A list or an object is none."""
    if type(value) is str:
        return _normal(value)
    return str(value) if isinstance(value, int | float) else ""


@lru_cache(maxsize=4096)
def _normal(text: str) -> str:
    return normal_id(text).strip('"')


def _fullness(span: Span) -> tuple[int, bool, str, str]:
    return span.end, span.tokens is not None, repr(span.tokens), span.subject


def _fields(layout: Layout, items: Sequence[Any], value: Callable[[Any], Any]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for at, field in layout.plain:
        if field not in fields and (found := value(items[at])) is not None and found != "":
            fields[field] = found
    for at, paths in layout.nested:
        document = document_in(value(items[at]))
        for field, path in paths:
            if field not in fields and (found := member(document, path)) is not None:
                fields[field] = found
    return fields


def _describe(span: Span, kind: str, dialect: str, fields: Mapping[str, Any], counts: bool) -> None:
    span.kind = kind
    if not fields and kind != TOOL:
        return
    get = fields.get
    if "error" in fields or (dialect in CACHE_APART and get("success") in (False, "false")):
        span.failed = True
    if kind == TOOL:
        span.subject = text_of(get("tool") or get("other_tool") or span.name.removeprefix("execute_tool ")) or "tool"
        span.call_id, span.arguments = text_of(get("call_id")), get("arguments")
        if span.subject in NOT_TOOLS:
            span.kind, span.subject = CONTAINER, ""
        if counts and tokens_of(fields, False, False):
            span.unknown += ("token counts on a tool span",)
        return
    for field, certainty in _MODEL_FIELDS:
        if field in fields:
            span.subject, span.certainty = text_of(fields[field]), certainty
            break
    _describe_billing(span, fields)
    if counts:
        embedding = kind == EMBEDDING or "embed" in span.subject
        span.tokens = tokens_of(fields, embedding, dialect in CACHE_APART)
    if kind in (MODEL, EMBEDDING, UNMARKED, REQUEST):
        span.requested = text_of(get("request_model"))
        span.borrowed = "litellm" in fields and not (span.scope or span.name).lower().startswith("litellm")
        if span.name.startswith(STREAM_LOG) and span.subject:
            span.kind = STREAM_END
        span.call_id = found if type(found := get("response_id", "")) is str else ""
        if "resends" in fields:
            span.resends = count(fields["resends"]) or 0


def _describe_billing(span: Span, fields: Mapping[str, Any]) -> None:
    if "cost" in fields:
        span.cost_usd = amount(fields["cost"])
    elif "listed_cost" in fields:
        span.cost_usd, span.cost_is_listed = amount(fields["listed_cost"]), True
    if "host" in fields:
        span.host = text_of(fields["host"])
    if "speed" in fields and fields["speed"] in TIERS:
        span.tier = fields["speed"]
    elif "tier" in fields and fields["tier"] in TIERS:
        span.tier = fields["tier"]


def fill_in_billing(call: Span, record: Span) -> None:
    """Give a call what only another of its records says about its price."""
    call.tier = call.tier or record.tier
    if record.host and call.host.lower() in ("", "openai"):  # OpenAI's client gives that name to every host
        call.host = record.host
    if record.cost_usd and (not call.cost_usd or call.cost_is_listed):
        call.cost_usd, call.cost_is_listed = record.cost_usd, record.cost_is_listed
