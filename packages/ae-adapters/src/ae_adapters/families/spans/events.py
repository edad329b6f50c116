"""Calls as events, with the gaps that they leave."""

from datetime import datetime

from msgspec.structs import replace

from ae_adapters.families.spans.dialects import EMBEDDING, TOOL
from ae_adapters.families.spans.notes import HALF_USAGE, NO_USAGE, SHORTFALL, SILENT_AGENT, STREAM_FIX, place_of
from ae_adapters.families.spans.spans import Span, fill_in_billing
from ae_adapters.families.spans.sums import Shortfall
from ae_adapters.families.spans.tree import ROLL_UP, SILENT
from ae_adapters.io.formats.times import EPOCH
from ae_adapters.reading.meter.metered import Metered, combined
from ae_adapters.reading.meter.steps import metered_event
from ae_adapters.reading.notes import Note
from ae_adapters.reading.tasks import Step
from ae_adapters.reading.values import MICROSECOND
from ae_kernel import TraceEvent
from ae_kernel.evidence.arguments import NO_ARGUMENTS
from ae_kernel.phrases import listed


def merged(records: list[Span]) -> Span:
    """One call from its records. The innermost is nearest to the provider, and is exported first: it gives the ID."""
    records = sorted(records, key=lambda span: (-span.start, span.end, span.id))
    call = replace(records[0])
    for other in records[1:]:
        call.tokens = combined(call.tokens, other.tokens)
        if other.subject and (other.certainty > call.certainty or not call.subject or call.kind == TOOL):
            call.subject, call.certainty = other.subject, other.certainty
        call.arguments = other.arguments or call.arguments
        call.failed = (call.failed or other.failed) if call.kind == TOOL else (call.failed and other.failed)
        call.resends = max(call.resends, other.resends)
        fill_in_billing(call, other)
    return call


def event_of(call: Span, task: str, event_id: str) -> TraceEvent:
    """The call, with its tokens in disjoint buckets. Fields go by position, which is much faster."""
    time = EPOCH + MICROSECOND * call.start if call.start else None
    status = "error" if call.failed else "ok"
    if call.kind == TOOL:
        arguments = NO_ARGUMENTS if call.arguments is None else call.arguments
        tool = TraceEvent(task, event_id, "tool", time, call.subject, "", None, None, None, status, arguments)
        return replace(tool, stated_cost_usd=call.cost_usd) if call.cost_usd else tool
    if call.kind == SILENT:
        return TraceEvent(task, event_id, "gap", time, "an agent without model spans")
    name = "agent" if call.kind == ROLL_UP else "embeddings" if call.kind == EMBEDDING else "chat"
    usage = call.tokens
    is_plain = not (call.tier or call.cost_usd or call.failed or call.kind == ROLL_UP)
    if is_plain and usage and not (usage.extras or usage.surplus) and (buckets := usage.buckets()):
        fresh, output, read, write, hour = buckets
        return TraceEvent(
            task, event_id, "model", time, name, call.subject, fresh, output, None, status, NO_ARGUMENTS, read, write, hour
        )  # fmt: skip
    stated_usd = call.cost_usd if call.cost_usd and not call.cost_is_listed else None
    event = TraceEvent(
        task,
        event_id,
        "model",
        time,
        name,
        call.subject,
        direct_cost_usd=0.0 if call.failed and usage is None and not call.unknown and not stated_usd else None,
        status="ok" if call.kind == ROLL_UP else status,
        unknown_calls=call.kind == ROLL_UP,
        stated_cost_usd=stated_usd,
        stated_as_billed=bool(stated_usd) and call.cost_is_billed,
    )
    usage = usage_of(call)
    if call.failed and usage.input is not None and usage.output is None:
        return metered_event(replace(event, partial_usage=True), replace(usage, output=0))
    return metered_event(event, usage)


def usage_of(call: Span) -> Metered:
    """With the tier that any of the call's records states."""
    return replace(call.tokens or Metered(), tier=call.tier)


def run_event(run: Span, task: str, event_id: str) -> TraceEvent:
    """What keeps a run without any call among the tasks."""
    status = "error" if run.failed else "ok"
    return TraceEvent(
        task, event_id, "run", _time(run), "a run without calls", direct_cost_usd=0.0, status=status, calls=0
    )


def shortfall_step(shortfall: Shortfall, task: str, event_id: str) -> Step:
    """The gap that stands for the calls that an agent's total has and the export lacks."""
    agent = shortfall.span
    where = f"{place_of(agent)}, span {agent.id}, by {shortfall.input:,} input and {shortfall.output:,} output tokens"
    event = TraceEvent(task, event_id, "gap", _time(agent), "calls that only an agent's total shows")
    return Step(event, gap=SHORTFALL.at(where))


def is_gap(event: TraceEvent) -> bool:
    """Whether the event stands for spend that the export lacks."""
    unknown = event.input_tokens is None or event.output_tokens is None
    return unknown and event.event_type != "tool" and event.direct_cost_usd is None and not event.stated_cost_usd


def gap_of(call: Span, fix: str | None) -> Note:
    """Why this call has no usage. `fix` is a platform's own remedy."""
    where = f"{place_of(call)}, span {call.id}"
    kind = NO_USAGE if call.tokens is None else HALF_USAGE
    meaning = kind.meaning
    remedy = f"Record usage on the span. {STREAM_FIX}"
    if call.kind == SILENT:
        return SILENT_AGENT.at(where)
    if call.unknown:
        meaning += f" under a known name (it has {listed(sorted(call.unknown))})"
        remedy = (
            "Record the input count as gen_ai.usage.input_tokens and the output count as gen_ai.usage.output_tokens, "
            "for example in the Collector. A total is neither."
        )
    elif call.dropped:
        meaning += ", and droppedAttributesCount shows that the span passed its attribute limit"
        remedy = "Raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT, or record fewer messages."
    return replace(kind, meaning=meaning, fix=fix or remedy).at(where)


def _time(span: Span) -> datetime | None:
    return EPOCH + MICROSECOND * span.start if span.start else None
