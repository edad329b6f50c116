"""Some libraries spread one call over two spans, or write several calls onto one. Give each call one span."""

from collections.abc import Iterable

from ae_adapters.families.spans.dialects import CONTAINER, EMBEDDING, MODEL, REQUEST, STREAM_END, UNMARKED
from ae_adapters.families.spans.spans import Span, fill_in_billing
from ae_adapters.families.spans.tree import CALLS, in_time, size
from ae_adapters.reading.meter.metered import combined


def rejoin(traces: dict[str, dict[str, Span]]) -> list[Span]:
    """Change the spans in place, so that none is a `REQUEST` or a `STREAM_END`. Returns those that may have lost calls."""
    requests: dict[tuple[str, str], list[Span]] = {}
    ends, borrowed = [], []
    for spans in traces.values():
        for span in spans.values():
            if span.kind == STREAM_END:
                ends.append(span)
            elif span.kind == REQUEST:
                requests.setdefault((span.trace, span.parent), []).append(span)
            elif span.borrowed:
                borrowed.append(span)
    for (trace, parent), below in requests.items():
        _hand_down(traces[trace].get(parent), sorted(below, key=in_time))
    if ends:
        _close_streams(ends, (span for spans in traces.values() for span in spans.values()))
    return [span for span in borrowed if (span.trace, span.id) not in requests]


def _hand_down(parent: Span | None, requests: list[Span]) -> None:
    """LiteLLM describes a call on the span that is open, over the call before it, and puts each request below."""
    own_span = parent is not None and parent.kind in CALLS and not parent.borrowed and len(requests) == 1
    for request in requests:
        request.kind = MODEL
    if parent is None or parent.kind not in (*CALLS, UNMARKED):
        return
    if own_span:
        _move(parent, requests[0])
        return
    alike = [request for request in requests if size(request) == size(parent)]
    described = alike or [request for request in requests if request.tokens is None]
    if described:
        _move(described[-1], parent)
        if parent.failed and parent.subject:  # a call that failed has no request below
            parent.kind = MODEL


def _close_streams(ends: list[Span], spans: Iterable[Span]) -> None:
    """Logfire closes a stream's span at the first byte, and logs its usage later beside it."""
    libraries = {end.scope for end in ends}
    opened = [
        span
        for span in spans
        if span.scope in libraries and span.kind in (MODEL, UNMARKED) and span.subject
        if span.tokens is None and not span.failed
    ]
    waiting: dict[tuple[str, str, str, str], list[Span]] = {}
    for span in sorted(opened + ends, key=lambda span: (span.end, span.kind == STREAM_END, span.id)):
        streams = waiting.setdefault((span.scope, span.parent and span.trace, span.parent, span.requested), [])
        if span.kind != STREAM_END:
            streams.append(span)
        elif streams:
            streams[-1].end, streams[-1].failed = span.end, span.failed
            _move(streams.pop(), span)
        else:
            span.kind = MODEL


def _move(call: Span, record: Span) -> None:
    """Put what the record says of the call on the call's own span."""
    call.kind = EMBEDDING if EMBEDDING in (call.kind, record.kind) else MODEL
    call.tokens = combined(record.tokens, call.tokens)
    if record.subject and (not call.subject or (record.certainty >= call.certainty and not record.failed)):
        call.subject, call.certainty = record.subject, record.certainty
    if not record.failed:
        call.call_id = call.call_id or record.call_id
    fill_in_billing(call, record)
    record.kind, record.tokens, record.call_id, record.unknown = CONTAINER, None, "", ()
    record.cost_usd = 0.0
