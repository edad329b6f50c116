"""Parents repeat the usage of the calls below them. Leave each token and each dollar on one span."""

from collections import defaultdict

from ae_adapters.families.spans.dialects import AGENT, CONTAINER, TOOL, WORKFLOW
from ae_adapters.families.spans.intake import Piece
from ae_adapters.families.spans.nodes import WHOLE_TRACE
from ae_adapters.families.spans.notes import ABSENT_SPAN, BARE_TRACE, UNCOUNTED, generous_usd
from ae_adapters.families.spans.spans import Span, fill_in_billing
from ae_adapters.families.spans.tree import CALLS, size, top_down
from ae_adapters.reading.meter.metered import combined
from ae_adapters.reading.notes import Kind

Noticed = list[tuple[Kind, Span, float]]
"""Notes whose task is not known yet, each with its span and its estimate in dollars."""
_ROUNDING_USD = 1e-5


def count_once(piece: Piece, parents_sum: bool) -> Noticed:
    """Change the spans in place. With `parents_sum`, a parent's usage is the total of all below it."""
    noticed: Noticed = []
    for trace, spans in piece.traces.items():
        members = piece.members.get(trace)
        has_orphan = _attach(spans, piece)
        order = top_down(spans)
        if spans.keys() == {WHOLE_TRACE} and members != ():
            noticed.append((BARE_TRACE, order[0], 0.0))
        elif has_orphan or any(member not in spans for member in members or ()):
            noticed.append((ABSENT_SPAN, order[0], 0.0))
        _settle(order, piece, parents_sum, noticed)
        _forget_reused_ids(order)
        for span in order if piece.marked else ():
            if span.kind in CALLS and (code := piece.marked.get((trace, span.id))):
                noticed.append((piece.kinds[code], span, generous_usd(span)))
        if order[0].kind == CONTAINER:  # so that a trace without any call stays a task
            order[0].kind = WORKFLOW
    return noticed


def _forget_reused_ids(order: list[Span]) -> None:
    """Local servers give one response ID to many calls. It proves nothing where their counts differ."""
    sizes: dict[str, set[int]] = {}
    for span in order:
        if span.call_id:
            sizes.setdefault(span.call_id, set()).add(size(span))
    for span in order:
        if len(sizes.get(span.call_id, ())) > 1:
            span.call_id = ""


def _attach(spans: dict[str, Span], piece: Piece) -> bool:
    """Give each span a parent that is present, or none. Returns whether one was absent."""
    top = WHOLE_TRACE if WHOLE_TRACE in spans else ""
    has_orphan = False
    for span in spans.values():
        if span.id != WHOLE_TRACE and span.parent not in spans:
            has_orphan |= bool(span.parent)
            ancestors = reversed(piece.ancestors.get((span.trace, span.id), ()))
            span.parent = next((above for above in ancestors if above in spans), top)
    return has_orphan


def _settle(order: list[Span], piece: Piece, parents_sum: bool, noticed: Noticed) -> None:
    above_call: set[str] = set()
    stated_below_usd: dict[str, float] = defaultdict(float)
    direct_calls: dict[str, list[Span]] = {}
    """Up to two of the calls below each span, without those inside a tool."""
    for span in reversed(order):
        below = direct_calls.pop(span.id, [])
        is_trusted = (span.trace, span.id) not in piece.estimated
        own_usd = span.cost_usd
        if parents_sum and (own_usd or span.id in stated_below_usd):
            repeated_usd = stated_below_usd[span.id]
            stated_below_usd[span.parent] += max(own_usd, repeated_usd)
            own_usd -= repeated_usd
            own_usd *= not repeated_usd or own_usd > _ROUNDING_USD
        if own_usd and _is_paid_tool(span, span.id in above_call, parents_sum):
            span.kind, span.subject = TOOL, span.subject or "tool"
            span.tokens, span.cost_usd, span.unknown = None, own_usd, ()
        elif span.id in above_call:
            # Some clients put the tools that a call asked for below it, and a tool may call a model in turn.
            is_own_call = span.kind in CALLS and not below and not parents_sum and span.tokens is not None
            if not is_own_call:
                _make_parent(span, below, is_trusted, parents_sum)
        elif span.cost_usd and not own_usd and not span.tokens:
            span.cost_usd = 0.0
        elif span.kind not in CALLS and (span.tokens or span.cost_usd) and (span.kind == TOOL or not is_trusted):
            if not parents_sum:
                noticed.append((UNCOUNTED, span, generous_usd(span)))
            span.tokens, span.cost_usd = None, 0.0
        if span.kind in CALLS or span.id in above_call:
            above_call.add(span.parent)
        if span.kind != TOOL:
            found = [span] if span.kind in CALLS else below
            direct_calls[span.parent] = [*direct_calls.get(span.parent, ()), *found][:2]


def _is_paid_tool(span: Span, holds_calls: bool, parents_sum: bool) -> bool:
    """Whether a cost is the span's own fee. Beside tokens, a platform that does not sum has only priced those."""
    if span.kind == TOOL:
        return parents_sum or not (holds_calls and span.tokens)
    return span.kind == CONTAINER and bool(span.parent) and not (holds_calls or span.tokens)


def _make_parent(span: Span, below: list[Span], is_trusted: bool, parents_sum: bool) -> None:
    """A total stays only so that it can be held against the calls below."""
    if span.kind in CALLS:
        if len(below) == 1 and size(span):
            _hand_down(span, below[0], is_trusted)
        span.kind, span.call_id = CONTAINER, ""
    span.cost_usd, span.unknown = 0.0, ()
    if not parents_sum or span.kind not in (AGENT, CONTAINER):
        span.tokens = None


def _hand_down(wrapper: Span, call: Span, is_trusted: bool) -> None:
    """Two layers saw one call, and the outer one may have recorded more of it."""
    if (is_trusted and call.tokens is None and not call.failed) or size(call) == size(wrapper):
        call.tokens, wrapper.tokens = combined(call.tokens, wrapper.tokens), None
        call.subject = call.subject or wrapper.subject
        fill_in_billing(call, wrapper)
