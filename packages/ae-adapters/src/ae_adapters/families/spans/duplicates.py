"""Stacked instrumentation records one call several times. Join those records, in near-linear time."""

from bisect import bisect_left, insort
from collections.abc import Callable, Hashable, Iterable
from itertools import islice

from ae_adapters.families.spans.dialects import TOOL
from ae_adapters.families.spans.spans import ANSWERED, Span
from ae_adapters.families.spans.tree import CALLS, Node, size
from ae_adapters.reading.parts.rest import Rest

_Open = tuple[int, int, Node]
"""A record that may yet contain another: its end, a tie-break, and itself."""
_POOLS_TRIED = 16
_MINUTE = 60 * 10**6
_LONGEST_CALL_MINUTES = 24 * 60


def leader(node: Node) -> Node:
    """The node that stands for all records of this call."""
    while node.same_as is not None:
        node.same_as = node.same_as.same_as or node.same_as
        node = node.same_as
    return node


def merge_in_trace(nodes: list[Node]) -> int:
    """Join records by their ID, by their nesting, and then by their times. Returns how many joins no ID proves."""
    inferred = _merge_nested(nodes) if any(node.above for node in nodes) else 0
    ids = [node.span.call_id for node in nodes if node.span.call_id]
    if len(set(ids)) < len(ids):
        _merge_by_id(nodes)
    if _of_several_libraries(nodes):
        inferred += _merge_contained(nodes, _likeness, _alike)
    return inferred


def merge_across_traces(nodes: list[Node]) -> int:
    """A library that loses the context puts its record in a trace of its own. Returns how many were joined."""
    calls = [node for node in nodes if node.span.kind in CALLS]
    if not _of_several_libraries(calls):
        return 0
    by_response = _merge_contained(calls, lambda node: node.call_id or None, _same_response)
    return by_response + _merge_contained(calls, _likeness, _alike_elsewhere)


def tie_across_traces(nodes: list[Node], kind: str, link_of: Callable[[Span], str], rest: Rest) -> None:
    """Have the traces read together whose calls `merge_across_traces` could join: one runs while the other starts."""
    calls = [node for node in nodes if node.span.kind in CALLS and node.same_as is None and not node.dropped]
    if not rest.is_split or not calls:
        return
    topic, libraries = f"libraries of {kind}", {_library(node.span) for node in calls}
    rest.tell(topic, libraries)
    for node in calls if len(libraries) > 1 or len(rest.values(topic)) > 1 else ():
        side, anchor = repr(sorted(set(map(_library, node.spans)))), link_of(node.span)
        minutes = range(node.span.start // _MINUTE, max(node.span.start, node.span.end) // _MINUTE + 1)
        for minute in minutes[:_LONGEST_CALL_MINUTES] if node.span.start else ():
            rest.tie(f"{minute} {_likeness(node)}", side, anchor)
            if node.call_id:
                rest.tie(f"{minute} {node.call_id}", side, anchor)


def _of_several_libraries(nodes: list[Node]) -> bool:
    return len({node.span.scope or node.span.name for node in nodes}) > 1


def _join(one: Node, other: Node) -> Node:
    one, other = leader(one), leader(other)
    if one is not other:
        mine, theirs = one.spans, other.spans
        if len(mine) < len(theirs):
            one, other, mine, theirs = other, one, theirs, mine
        mine += theirs
        one.records, one.call_id = mine, one.call_id or other.call_id
        other.records, other.same_as = None, one
    return one


def _ids_agree(one: Node, other: Node) -> bool:
    mine, theirs = leader(one).call_id, leader(other).call_id
    return not mine or not theirs or mine == theirs


def _library(span: Span) -> str:
    """Without a scope, as in console exports, the span's name tells libraries apart, up to the model's name in it."""
    return span.scope or span.name.partition(" ")[0]


def _counts(span: Span) -> tuple[int | None, int | None] | None:
    return (span.tokens.input, span.tokens.output) if span.tokens else None


def _merge_by_id(nodes: list[Node]) -> None:
    latest: dict[tuple[bool, str], Node] = {}
    for node in sorted((node for node in nodes if node.span.call_id and not leader(node).dropped), key=_outer_first):
        span = node.span
        key = (span.kind == TOOL, span.call_id)
        earlier = latest.get(key)
        if earlier is not None and not _reuses_id(earlier.span, span):
            _join(earlier, node)
        latest[key] = node


def _reuses_id(earlier: Span, later: Span) -> bool:
    """Local servers and test doubles give one ID to many calls, and a tool that is retried keeps its ID."""
    apart = later.start >= earlier.end and later.start > earlier.start
    if later.kind == TOOL:
        return (apart and _library(earlier) == _library(later)) or not _same_tool(earlier, later)
    return apart and bool(earlier.tokens and later.tokens) and _counts(earlier) != _counts(later)


def _merge_nested(nodes: list[Node]) -> int:
    inferred = 0
    below: dict[str, list[Node]] = {}
    for node in nodes:
        if node.above is not None and node.above.span.kind == node.span.kind:
            below.setdefault(node.above.span.id, []).append(node)
    for outer in nodes:
        inner = below.get(outer.span.id, [])[::-1]  # after retries, the last attempt is the one that answered
        if not inner:
            continue
        if outer.span.kind == TOOL:
            twin = next((node for node in inner if _wraps_tool(outer, node)), None)
        elif outer.span.kind not in CALLS:
            continue
        elif sum(1 for node in inner if node.span.tokens) > 1 and size(outer.span) == sum(size(n.span) for n in inner):
            leader(outer).dropped, twin = True, None
        elif not (twin := next((node for node in inner if _repeats(outer, node)), None)):
            twin = next((node for node in inner if _wraps_call(outer, node)), None)
            inferred += twin is not None and not (outer.call_id and twin.call_id)
        if twin is not None:
            _join(outer, twin)
    return inferred


def _repeats(outer: Node, inner: Node) -> bool:
    one, other = outer.span, inner.span
    if one.tokens is None and not one.failed and not inner.direct:
        return False
    return one.failed == other.failed and _counts(one) == _counts(other) and _ids_agree(outer, inner)


def _wraps_call(outer: Node, inner: Node) -> bool:
    """Whether two layers saw one request, although one of them lacks the usage or miscounts a part of it."""
    one, other = outer.span, inner.span
    if not inner.direct or one.failed != other.failed or not _ids_agree(outer, inner):
        return False
    if (one.scope, one.name) == (other.scope, other.name):
        return False
    if one.tokens is None or other.tokens is None or one.tokens.input is None or other.tokens.input is None:
        return True
    inputs = (one.tokens.input, one.tokens.input - one.tokens.cached)
    return other.tokens.input in inputs or other.tokens.input - other.tokens.cached == one.tokens.input


def _wraps_tool(outer: Node, inner: Node) -> bool:
    one, other = outer.span, inner.span
    return inner.direct and (one.scope, one.name) != (other.scope, other.name) and _same_tool(one, other)


def _same_tool(one: Span, other: Span) -> bool:
    """MCP clients put the server's name before the tool's."""
    short, long = sorted((one.subject.removesuffix(".tool"), other.subject.removesuffix(".tool")), key=len)
    return long == short or (long.endswith(short) and not long[-len(short) - 1].isalnum())


def _outer_first(node: Node) -> tuple[int, int, str, str]:
    return node.span.start, -node.span.end, node.span.trace, node.span.id


def _likeness(node: Node) -> Hashable:
    span = node.span
    if span.kind == TOOL:
        return span.subject
    if span.kind not in CALLS:
        return None
    counts = _counts(span) or next(filter(None, map(_counts, node.records or ())), None)
    return span.kind, span.failed, counts


def _alike(outer: Node, inner: Node) -> bool:
    one, other = outer.span, inner.span
    if one.kind == TOOL:
        return True
    aliased = one.tokens is not None and min(one.certainty, other.certainty) < ANSWERED
    return aliased or one.subject in other.subject or other.subject in one.subject


def _alike_elsewhere(outer: Node, inner: Node) -> bool:
    """Unrelated tasks run at the same time, so containing another call is not enough."""
    one, other = outer.span, inner.span
    close = not one.parent or not other.parent or other.end - other.start >= 0.8 * (one.end - one.start)
    return close and one.trace != other.trace and _alike(outer, inner)


def _same_response(outer: Node, inner: Node) -> bool:
    return outer.span.failed == inner.span.failed


def _merge_contained(nodes: list[Node], key: Callable[[Node], Hashable], fits: Callable[[Node, Node], bool]) -> int:
    groups: dict[Hashable, list[Node]] = {}
    for node in nodes:
        if node.same_as is None and not node.dropped and node.span.start and (likeness := key(node)) is not None:
            groups.setdefault(likeness, []).append(node)
    mixed = (group for group in groups.values() if len(group) > 1 and len({_library(node.span) for node in group}) > 1)
    return sum(_pair(sorted(group, key=_outer_first), fits) for group in mixed)


def _pair(nodes: Iterable[Node], fits: Callable[[Node, Node], bool]) -> int:
    """Join each record to the tightest one of other libraries that contains it. Returns how many were joined."""
    pools: dict[tuple[frozenset[str], bool], list[_Open]] = {}
    joined = 0
    for number, node in enumerate(nodes):
        libraries, end = frozenset(map(_library, node.spans)), node.span.end
        found = []
        for key in islice(reversed(pools), _POOLS_TRIED):
            pool = pools[key]
            if key[0].isdisjoint(libraries) and (at := bisect_left(pool, (end,))) < len(pool):
                outer = pool[at][2]
                if _ids_agree(outer, node) and fits(outer, node):
                    found.append((pool[at][:2], at, key))
        if found:
            _, at, key = min(found)
            node = _join(pools[key].pop(at)[2], node)
            libraries |= key[0]
            joined += 1
        insort(pools.setdefault((libraries, bool(node.call_id)), []), (end, number, node))
    return joined
