"""The attributes that the user has named: from spans and resources to tasks, and the agent of each span."""

from collections.abc import Callable, Iterable, Mapping

from ae_adapters.families.spans.dialects import AGENT, TOOL
from ae_adapters.families.spans.intake import Piece
from ae_adapters.families.spans.spans import Span
from ae_adapters.families.spans.tree import SILENT, in_time
from ae_adapters.reading import attributes
from ae_adapters.reading.attributes import MAIN, SUBAGENT, Collector
from ae_adapters.reading.values import first_text, text_of

_SPELLINGS = {
    "service": ("service.name",),
    "environment": ("deployment.environment.name", "deployment.environment", "langfuse.environment"),
    "project": ("openinference.project.name", "vcs.repository.name", "service.namespace"),
    "branch": ("vcs.ref.head.name", "vcs.repository.ref.name"),
    "repository": ("vcs.repository.url.full", "vcs.repository.name"),
}
_AGENT_NAMES = ("gen_ai.agent.name", "agent.name", "agent_name", "traceloop.entity.name")
_AGENTS = (AGENT, SILENT)
_OWNERS = (*_AGENTS, TOOL)
_MOST_SEARCHED = 100  # parents may form a loop, and a trace may be huge
_DELEGATED_TO = "subagent_type"


def wanted_keys(collector: Collector, named: Iterable[str]) -> frozenset[str] | None:
    """The keys whose values the intake must keep, or `None` if nothing is named."""
    keys = {key for name in named for key in _SPELLINGS.get(name, ())} | collector.keys
    if collector.wants(attributes.AGENT):
        keys |= {*_AGENT_NAMES, _DELEGATED_TO}
    return frozenset(keys) if named else None


def collect(
    collector: Collector,
    piece: Piece,
    orders: Mapping[str, list[Span]],
    task_of: Callable[[Span], str],
    paths: Mapping[str, str],
) -> None:
    """A task takes each value from its earliest trace, and there from the outermost span that has one."""
    present = {key for keys in piece.key_lists for key in keys}
    collector.offer("prompt", *(name for name, keys in _SPELLINGS.items() if present.intersection(keys)), keys=present)
    for order in sorted(orders.values(), key=lambda order: in_time(order[0])):
        for span in order:
            if span is order[0] or collector.wants("folder"):
                collector.add_place(task_of(span), paths.get(span.file, ""))
            if span.session:
                collector.add(task_of(span), session=span.session)
            if kept := piece.kept.get((span.trace, span.id)):
                spelt = {name: kept[key] for name, keys in _SPELLINGS.items() for key in keys[::-1] if key in kept}
                if remote := spelt.pop("repository", None):
                    collector.add_place(task_of(span), "", text_of(remote))
                collector.add(task_of(span), **spelt)
                collector.add_keyed(task_of(span), kept)


def thread_of(call: Span, order: list[Span], spans: Mapping[str, Span]) -> str:
    """The conversation that a call continues, given the spans of its trace from the top down and by ID.

    The first agent continues the trace's session. Any other agent has one of its own, and so has each tool.
    """
    above = spans.get(call.parent)
    for _ in range(_MOST_SEARCHED):
        if above is None or above.kind in _OWNERS:
            break
        above = spans.get(above.parent)
    if above is None or above is order[0] or (above.kind != TOOL and above is _first_agent(order)):
        return call.session or (above and above.session) or order[0].session or call.trace
    return f"{call.trace} {above.id}"


def _first_agent(order: list[Span]) -> Span | None:
    return next((span for span in order[:_MOST_SEARCHED] if span.kind in _AGENTS), None)


def agents_in(order: list[Span], piece: Piece) -> dict[str, str]:
    """The agent of each span of one trace, by span ID. The first agent is the main one, unless a tool started it."""
    agents: dict[str, str] = {}
    below_tool: set[str] = set()
    main_name = None
    for span in order:
        kept = piece.kept.get((span.trace, span.id), {})
        agent = agents.get(span.parent, MAIN)
        if span.parent in below_tool or span.kind == TOOL:
            below_tool.add(span.id)
        delegated_to = text_of(piece.kept.get((span.trace, span.parent), {}).get(_DELEGATED_TO))
        name = first_text(*map(kept.get, _AGENT_NAMES))
        is_agent = span.kind in _AGENTS or span.name.startswith("invoke_agent")
        if is_agent:
            name = name or text_of(span.name.removeprefix("invoke_agent")) or SUBAGENT
            if main_name is None and span.id not in below_tool:
                main_name = name
            agent = MAIN if name == main_name and span.id not in below_tool else name
        elif delegated_to and span.parent in below_tool:
            agent = delegated_to
        agents[span.id] = agent
    return agents
