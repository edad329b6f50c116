"""Find the work in one trace: its calls, and the roll-ups that are the only record of any."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import accumulate
from operator import attrgetter

from msgspec import Struct

from ae_adapters.families.spans.dialects import AGENT, CHAIN, CONTAINER, EMBEDDING, MODEL, TOOL, UNMARKED, WORKFLOW
from ae_adapters.families.spans.spans import Span

ROLL_UP = "roll-up"
"""The kind of a container whose usage is counted."""
SILENT = "silent"
"""The kind of an agent that names its model, in a trace without any usage."""
CALLS = (MODEL, EMBEDDING)
SUMS = frozenset({AGENT, WORKFLOW, CHAIN, CONTAINER, UNMARKED})
"""The kinds whose usage, if they have any, is that of other spans."""
_WORK = frozenset({MODEL, EMBEDDING, TOOL, ROLL_UP, SILENT})

in_time = attrgetter("start", "id")


class Node(Struct, gc=False):
    """A span that is work, with the nearest such span above it."""

    span: Span
    above: "Node | None"
    direct: bool
    """Whether no agent lies between the two."""
    same_as: "Node | None" = None
    """Another record of the same call; following these leads to the one that stands for all."""
    call_id: str = ""
    records: "list[Span] | None" = None
    """On the node that stands for several: their spans."""
    dropped: bool = False
    """Whether it proved to be a sum of the calls below it."""

    @property
    def spans(self) -> list[Span]:
        """All records of its call."""
        return self.records or [self.span]

    @property
    def home(self) -> Span:
        """The record in the task's own trace, rather than one that a library left in a trace by itself."""
        if self.records is None:
            return self.span
        return min(self.records, key=lambda span: (not span.parent, span.start, span.id))


def top_down(spans: dict[str, Span]) -> list[Span]:
    """Parents before children, and the shallowest first. A loop of parents is cut at its earliest span."""
    children: dict[str, list[Span]] = {}
    order: list[Span] = []
    timeline = sorted(spans.values(), key=in_time)
    for span in timeline:
        if span.parent in spans:
            children.setdefault(span.parent, []).append(span)
        else:
            order.append(span)
    for span in order:  # grows as it is read
        if span.id in children:
            order += children.pop(span.id)
    for span in timeline if children else ():
        if span.id in children:
            span.parent, looped = "", [span]
            for member in looped:
                looped += [child for child in children.pop(member.id, ()) if child is not span]
            order += looped
    return list({span.id: span for span in order}.values()) if len(order) > len(spans) else order


def work_in(spans: dict[str, Span], order: list[Span]) -> list[Node]:
    """The spans that become events, parents first."""
    _classify(spans, order)
    nodes = []
    context: dict[str, tuple[Node | None, bool]] = {}
    for span in order:
        here = context.get(span.parent, (None, True))
        if span.kind in _WORK:
            node = Node(span, here[0], here[1], None, span.call_id)
            nodes.append(node)
            here = (node, True)
        elif span.kind == AGENT:
            here = (here[0], False)
        context[span.id] = here
    return nodes


def run_in(order: list[Span]) -> Span | None:
    """The outermost span that shows that an agent or a workflow ran in this trace."""
    for span in order:
        if span.kind in (AGENT, WORKFLOW) or (span.kind == CHAIN and span.failed and not span.parent):
            return span
    return None


def _classify(spans: dict[str, Span], order: list[Span]) -> None:
    """Usage above a model call is a sum, and is never preferred to its parts."""
    above_call: set[str] = set()
    above_roll_up: set[str] = set()
    roll_ups = []
    for span in reversed(order):
        if span.id not in above_call and span.id not in above_roll_up:
            if span.kind == UNMARKED and _is_call(span):
                span.kind = MODEL
            elif (span.tokens is not None or span.cost_usd) and span.kind in SUMS:
                roll_ups.append(span)
                above_roll_up.add(span.id)
        elif span.kind not in CALLS:
            span.unknown = ()
        if span.kind in CALLS or span.id in above_call:
            above_call.add(span.parent)
        elif span.id in above_roll_up and span.kind != TOOL:  # an agent's sum often leaves out one that it called
            above_roll_up.add(span.parent)
    if roll_ups:
        for span in _unexplained(roll_ups, order):
            span.kind = ROLL_UP
    elif not above_call:
        agents = (span for span in order if span.kind == AGENT and span.subject and not span.failed)
        if agent := next(agents, None):
            agent.kind = SILENT


def _is_call(span: Span) -> bool:
    """A bare `model` attribute may mean anything, so it needs token counts beside it."""
    if span.subject and span.certainty:
        return True
    if span.failed and span.name.startswith("chat ") and "instrumentation" in span.scope:
        return True  # OpenLIT sets attributes only once it has an answer
    return bool(span.subject and (span.unknown or ((span.tokens or span.cost_usd) and not span.name.endswith(" run"))))


def _unexplained(roll_ups: list[Span], order: list[Span]) -> Iterable[Span]:
    """Without those that add up the calls of their time, which lie in another branch when context was lost."""
    calls = sorted((span for span in order if span.kind in CALLS and span.tokens), key=in_time)
    starts = [span.start for span in calls]
    sums = [0, *accumulate(size(span) for span in calls)]
    for span in roll_ups:
        meanwhile = sums[bisect_right(starts, span.end)] - sums[bisect_left(starts, span.start)]
        if (meanwhile != size(span)) if span.tokens else not meanwhile:
            yield span


def size(span: Span) -> int:
    """Input and output together."""
    return (span.tokens.input or 0) + (span.tokens.output or 0) if span.tokens else 0
