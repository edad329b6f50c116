"""Spans of any encoding and dialect, reduced to what is counted."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from msgspec import Struct

from ae_adapters.families.spans.attributes import Layout, document_in, layout_of
from ae_adapters.families.spans.dialects import (
    CACHE_APART,
    CONTAINER,
    EMBEDDING,
    MODEL,
    NOT_TOOLS,
    REQUEST,
    STREAM_END,
    STREAM_LOG,
    TIERS,
    TOOL,
    UNMARKED,
)
from ae_adapters.families.spans.tokens import Tokens, tokens_of
from ae_adapters.families.spans.values import amount, count, member, text_of

ANSWERED = 3
"""The certainty of a model name that the response gave."""
_MODEL_FIELDS = (("response_model", ANSWERED), ("model", 2), ("request_model", 1), ("other_model", 0))


class Span(Struct, gc=False, array_like=True):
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
    entered: bool = False
    """Whether it says that another service called it."""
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


def fields_in(layout: Layout, items: Sequence[Any], value: Callable[[Any], Any]) -> dict[str, Any]:
    """The fields that a span's attributes give, each from its preferred spelling."""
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


def fields_of(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """The same, for attributes that are decoded already."""
    layout = layout_of(tuple(attributes), frozenset(), None)
    return fields_in(layout, tuple(attributes.values()), lambda value: value)


def describe(span: Span, kind: str, dialect: str, fields: Mapping[str, Any], counts: bool) -> None:
    """Fill in the span from its fields. `counts` says whether any of them may be a token count."""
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
    """Give a call what only another of its records says about its price, and about usage that is not read."""
    call.dropped |= record.dropped
    call.unknown = call.unknown or record.unknown
    call.tier = call.tier or record.tier
    if record.host and call.host.lower() in ("", "openai"):  # OpenAI's client gives that name to every host
        call.host = record.host
    if record.cost_usd and (not call.cost_usd or call.cost_is_listed):
        call.cost_usd, call.cost_is_listed = record.cost_usd, record.cost_is_listed
