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
    TOOL,
    UNMARKED,
)
from ae_adapters.reading.meter.metered import Extras, Metered
from ae_adapters.reading.meter.spellings import is_unknown
from ae_adapters.reading.meter.terms import is_routed, tier_of
from ae_adapters.reading.meter.usage import best_of, metered, of_langfuse, of_provider, of_response, response_among
from ae_adapters.reading.values import amount, count, member, text_of

ANSWERED = 3
"""The certainty of a model name that the response gave."""
_MODEL_FIELDS = (("response_model", ANSWERED), ("model", 2), ("request_model", 1), ("other_model", 0))
_MAY_BE_CALLS = (MODEL, EMBEDDING, UNMARKED, REQUEST)
_NO_ID = "__fake_id__"
"""What the OpenAI Agents SDK gives every response of the Chat Completions API."""
_USAGES = ("raw_usage", "langfuse_usage", "usage", "billing")
_OBJECTS = frozenset({*_USAGES, "response"})
_VERCEL_CACHE = ("cacheReadInputTokens", "cacheWriteInputTokens", "cacheCreationInputTokens", "cachedPromptTokens")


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
    tokens: Metered | None = None
    tier: str | None = None
    """As the meter has it. A record without counts may state it too."""
    host: str = ""
    cost_usd: float = 0.0
    """The cost that it states, or 0."""
    cost_is_listed: bool = False
    """Whether that cost only repeats a list price."""
    cost_is_billed: bool = False
    """Whether it knows more than a list price can."""
    resends: int = 0
    unknown: tuple[str, ...] = ()
    """Keys that speak of usage, and are part of no metered call."""
    session: str = ""
    group: str = ""
    arguments: Any = None

    def take(self, usage: Metered | None) -> None:
        """Keep what the meter gave for it."""
        if usage is None:
            return
        self.tier = usage.tier or (usage.tier if self.tier is None else self.tier)
        if usage.input is not None or usage.output is not None:
            self.tokens = usage
        if (extras := usage.extras) is not None:
            self.unknown += () if self.tokens else tuple(filter(is_unknown, extras.unknown))
            if extras.billed_usd:
                self.cost_usd, self.cost_is_listed, self.cost_is_billed = extras.billed_usd, False, True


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
    if layout.counts:
        fields["counts"] = {key: value(items[at]) for at, key in layout.counts}
    return fields


def fields_of(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """The same, for attributes that are decoded already."""
    layout = layout_of(tuple(attributes), frozenset(), None)
    return fields_in(layout, tuple(attributes.values()), lambda value: value)


def usage_in(fields: Mapping[str, Any], kind: str, model: str, dialect: str = "") -> Metered | None:
    """The usage among a span's fields, from every place that has some. The field `response` is decoded already."""
    get, is_embedding = fields.get, kind == EMBEDDING
    counts = get("counts")
    if counts and dialect in CACHE_APART and "input_tokens" in counts:
        counts = {"uncached_tokens" if key == "input_tokens" else key: number for key, number in counts.items()}
    cache = (
        {key: n for key, n in _object(get("vercel_cache")).items() if key in _VERCEL_CACHE}
        if "vercel_cache" in fields
        else {}
    )
    counts = (counts or {}) | cache if cache else counts
    if counts and "compacted_input" in fields:
        summary = {"input_tokens": get("compacted_input"), "output_tokens": get("compacted_output")}
        counts = counts | {"iterations": [{"type": "compaction"} | summary]}
    own = metered(counts, model, None, is_embedding) if counts else None
    if _OBJECTS.isdisjoint(fields):
        return own
    raw, details, of_library, billing = (_object(get(field)) for field in _USAGES)
    return best_of(
        of_response(get("response"), model, is_embedding),
        of_provider(raw | cache, model, is_embedding) if raw else None,
        own,
        of_langfuse(details, model, is_embedding) if details else None,
        metered(of_library, model, None, is_embedding) if of_library else None,
        Metered(extras=Extras(billed_usd=amount(billing.get("cost")))) if billing else None,
    )


def _object(value: Any) -> dict[str, Any]:
    found = document_in(value)
    return found if isinstance(found, dict) else {}


def describe(span: Span, kind: str, dialect: str, fields: dict[str, Any], has_usage: bool) -> None:
    """Fill in the span from its fields. `has_usage` says whether any of them may hold some."""
    span.kind = kind
    if not fields and kind != TOOL:
        return
    get = fields.get
    if "response" in fields:
        _decode_response(fields, kind)
    if "error" in fields or (dialect in CACHE_APART and get("success") in (False, "false")):
        span.failed = True
    if kind == TOOL:
        _describe_tool(span, fields, has_usage)
        return
    for field, certainty in _MODEL_FIELDS:
        if field in fields:
            span.subject, span.certainty = text_of(fields[field]), certainty
            break
    _describe_billing(span, fields)
    if has_usage:
        span.take(usage_in(fields, kind, span.subject, dialect))
    if span.tier is None and "asked_tier" in fields:
        span.tier = tier_of(fields["asked_tier"]) or None
    if kind in _MAY_BE_CALLS:
        span.requested = text_of(get("request_model"))
        span.borrowed = "litellm" in fields and not (span.scope or span.name).lower().startswith("litellm")
        if span.name.startswith(STREAM_LOG) and span.subject:
            span.kind = STREAM_END
        span.call_id = found if type(found := get("response_id", "")) is str else ""
        if "resends" in fields:
            span.resends = count(fields["resends"]) or 0


def _decode_response(fields: dict[str, Any], kind: str) -> None:
    response = fields["response"] = response_among(fields["response"]) if kind in _MAY_BE_CALLS else None
    if response is not None and response.usage and response.id != _NO_ID:
        fields.setdefault("response_id", response.id)


def _describe_tool(span: Span, fields: Mapping[str, Any], has_usage: bool) -> None:
    get = fields.get
    span.subject = text_of(get("tool") or get("other_tool") or span.name.removeprefix("execute_tool ")) or "tool"
    span.call_id, span.arguments = text_of(get("call_id")), get("arguments")
    if span.subject in NOT_TOOLS:
        span.kind, span.subject = CONTAINER, ""
    elif "cost" in fields:
        span.cost_usd = amount(fields["cost"])
    if has_usage and (usage := usage_in(fields, TOOL, "")) and usage.has_counts:
        span.unknown += ("token counts on a tool span",)


def _describe_billing(span: Span, fields: Mapping[str, Any]) -> None:
    if "host" in fields:
        span.host = text_of(fields["host"])
    if "cost" in fields:
        span.cost_usd, span.cost_is_billed = amount(fields["cost"]), is_routed(span.subject, span.host)
    elif "listed_cost" in fields:
        span.cost_usd, span.cost_is_listed = amount(fields["listed_cost"]), True
    if "speed" in fields or "tier" in fields:
        span.tier = tier_of(fields.get("speed"), fields.get("tier"))


def fill_in_billing(call: Span, record: Span) -> None:
    """Give a call what only another of its records says about its price, and about usage that is not read."""
    call.dropped |= record.dropped
    call.unknown = call.unknown or record.unknown
    call.tier = record.tier if call.tier is None else call.tier
    if record.host and call.host.lower() in ("", "openai"):  # OpenAI's client gives that name to every host
        call.host = record.host
    if record.cost_usd and (not call.cost_usd or call.cost_is_listed or record.cost_is_billed > call.cost_is_billed):
        call.cost_usd, call.cost_is_listed = record.cost_usd, record.cost_is_listed
        call.cost_is_billed = record.cost_is_billed
