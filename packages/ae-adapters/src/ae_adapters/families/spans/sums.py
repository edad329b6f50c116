"""Hold the tokens and dollars that an agent span sums up against the calls below it.

A call is a model call or a roll-up, whose `span` has what its records say together.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import fsum

from msgspec import Struct

from ae_adapters.families.spans.dialects import TOOL
from ae_adapters.families.spans.spans import Span
from ae_adapters.families.spans.tree import SUMS, Node, size
from ae_adapters.reading.parts.rest import Rest


class Shortfall(Struct, frozen=True):
    """Tokens in a span's total that no call below it has."""

    span: Span
    input: int
    output: int


class Statement(Struct, frozen=True):
    """A cost that a span states, and the calls that it covers."""

    usd: float
    calls: list[Node]


class _Sum(Struct):
    """A span that sums up others, and what lies below it. A call belongs to the nearest such span."""

    span: Span
    above: "_Sum | None"
    calls: list[Node] = []
    input: int = 0
    output: int = 0
    lacks_usage: bool = False
    inner: list[Statement] = []


def shortfalls(orders: dict[str, list[Span]], calls: Sequence[Node], kind: str, rest: Rest) -> list[Shortfall]:
    """The totals that exceed the calls below them. `orders` has the spans of each trace, parents first.

    A call that is absent had both input and output. An excess of only one is a difference in how they are counted.
    """
    found = []
    topic = f"totals of {kind}"
    summing = [span for order in orders.values() for span in order if span.tokens and span.kind in SUMS]
    sums, _ = _sums(orders, calls, summing)
    for total in reversed(sums):
        has_calls = bool(total.calls or total.input)
        for call in total.calls:
            call_input, call_output = _counts(call.span)
            for step in call.span.tokens.steps if call.span.tokens else ():
                call_input, call_output = call_input + (step.usage.input or 0), call_output + (step.usage.output or 0)
            total.input += call_input
            total.output += call_output
            if not call_input or not call_output:
                total.lacks_usage |= _lacks_usage(call.span)
        own_input, own_output = _counts(total.span)
        rest.tell(topic, [_total_of(total.span, own_input, own_output)])
        if has_calls and not total.lacks_usage and own_input > total.input and own_output > total.output:
            found.append(Shortfall(total.span, own_input - total.input, own_output - total.output))
            total.input, total.output = own_input, own_output
        if total.above is not None:
            total.above.input += total.input
            total.above.output += total.output
            total.above.lacks_usage |= total.lacks_usage
    # An agent that is used again may report running totals, and its excess is then the total of its run before.
    found = [one for one in found if not rest.holds(topic, _total_of(one.span, one.input, one.output))]
    return list(_without_strays(found, calls))


def statements(orders: dict[str, list[Span]], calls: Sequence[Node]) -> list[Statement]:
    """The stated costs, with each call under at most one. A call may gain a share of the cost of the span above it."""
    stating = [span for order in orders.values() for span in order if span.cost_usd and span.kind != TOOL]
    if not stating:
        return []
    records = {id(span) for call in calls for span in call.spans}
    sums, loose = _sums(orders, calls, [span for span in stating if id(span) not in records])
    found = [Statement(call.span.cost_usd, [call]) for call in loose if call.span.cost_usd]
    for total in reversed(sums):
        covered = total.calls + [call for inner in total.inner for call in inner.calls]
        if not covered:
            continue
        below_usd = fsum([*(call.span.cost_usd for call in total.calls), *(inner.usd for inner in total.inner)])
        if not below_usd:
            _share_out(total.span, covered)
        statement = Statement(max(total.span.cost_usd, below_usd), covered)
        (found if total.above is None else total.above.inner).append(statement)
    return found


def _sums(orders: dict[str, list[Span]], calls: Sequence[Node], summing: list[Span]) -> tuple[list[_Sum], list[Node]]:
    """The summing spans with their calls, parents first, and the calls that lie below none."""
    if not summing:
        return [], list(calls)
    chosen = set(map(id, summing))
    sums = []
    nearest: dict[str, dict[str, _Sum | None]] = {}
    for trace in dict.fromkeys(span.trace for span in summing):
        in_trace = nearest[trace] = {}
        for span in orders[trace]:
            above = in_trace.get(span.parent)
            if id(span) in chosen:
                above = _Sum(span, above)
                sums.append(above)
            in_trace[span.id] = above
    loose: list[Node] = []
    for call in calls:
        owner = None
        for record in call.spans:
            if owner is None and record.trace in nearest:
                owner = nearest[record.trace][record.id]
        (loose if owner is None else owner.calls).append(call)
    return sums, loose


def _without_strays(found: list[Shortfall], calls: Sequence[Node]) -> Iterator[Shortfall]:
    """Without those whose calls were made in their time, and lie in another branch because the context was lost."""
    if not found:
        return
    by_trace: dict[str, list[Span]] = defaultdict(list)
    for call in calls:
        for trace in {record.trace for record in call.spans}:
            by_trace[trace].append(call.span)
    for shortfall in found:
        agent = shortfall.span
        meanwhile = [call for call in by_trace[agent.trace] if agent.start <= call.start <= agent.end]
        if sum(map(size, meanwhile)) != size(agent):
            yield shortfall


def _share_out(parent: Span, calls: list[Node]) -> None:
    """Divide a cost by tokens. Calls of several models get no share, since a rate may price some of them."""
    spans = [call.span for call in calls if call.span.tokens or not call.span.failed]
    sizes = [size(span) for span in spans] if len(spans) > 1 else [1] * len(spans)
    if not all(sizes) or len({(span.subject, span.tier or "") for span in spans}) > 1:
        return
    whole = sum(sizes)
    for span, tokens in zip(spans, sizes, strict=True):
        span.cost_usd = parent.cost_usd * tokens / whole
        span.cost_is_listed, span.cost_is_billed = parent.cost_is_listed, parent.cost_is_billed


def _total_of(agent: Span, input_tokens: int, output_tokens: int) -> str:
    return f"{input_tokens} {output_tokens} {agent.name}\n{agent.scope}"


def _counts(span: Span) -> tuple[int, int]:
    return (span.tokens.input or 0, span.tokens.output or 0) if span.tokens else (0, 0)


def _lacks_usage(call: Span) -> bool:
    """Such a call is a gap already."""
    return not call.failed and (call.tokens is None or call.tokens.input is None or call.tokens.output is None)
