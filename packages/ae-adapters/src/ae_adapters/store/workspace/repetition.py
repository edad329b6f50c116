"""Let the repeated-tool diagnostic tell a loop from ordinary work, without keeping any argument's value.

The diagnostic compares the names and types of arguments, so reading five files looks like reading one file five times.
`init` still sees the values. Within such a run it adds or drops one empty argument wherever the values change.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

import msgspec
from msgspec.structs import replace

from ae_adapters.reading.traces import Traces
from ae_kernel import TraceEvent
from ae_kernel.evidence.arguments import Arguments
from ae_kernel.evidence.join import by_task, in_order

MARK = "(other values)"
_SHORTEST_RUN = 3  # the policy's default threshold: shorter runs are left as they are
_THRESHOLD_BY_VALUE = 5  # waiting for a background job repeats one call a few times
_THRESHOLD_BY_SHAPE = 25  # coding agents run a dozen different commands in a row


def repetition_threshold(shows_values: bool) -> int:
    """The number of like calls in a row that points at a loop, given how well an export tells calls apart."""
    return _THRESHOLD_BY_VALUE if shows_values else _THRESHOLD_BY_SHAPE


def shows_values(export: Traces) -> bool:
    """Whether most tool calls of the whole export show their values. The margin of each part counts only if parts differ."""
    calls = _tool_calls(export)
    if not calls:
        return False
    margin = 2 * sum(_has_values(event, export) for event in calls) - len(calls)
    export.rest.tell("most tool calls show values", [str(margin > 0)])
    export.rest.tell("margins of values", [f"{margin} {calls[0].event_id}"])
    if export.rest.holds("most tool calls show values", str(margin <= 0)):
        margin = sum(int(told.partition(" ")[0]) for told in export.rest.values("margins of values"))
    return margin > 0


def with_changes_marked(export: Traces) -> Traces:
    """The export, in which calls of one tool in a row look alike only if their values were equal too."""
    marked = {
        event.event_id
        for calls in by_task(_tool_calls(export)).values()
        for _, run in groupby(in_order(calls), key=lambda event: event.name)
        for event in _every_other_stretch(list(run), export)
    }
    events = [_marked(event) if event.event_id in marked else event for event in export.events]
    return replace(export, events=events)


def _every_other_stretch(run: Sequence[TraceEvent], export: Traces) -> Iterator[TraceEvent]:
    """The calls of the second, fourth and each further even stretch of equal values."""
    if len(run) < _SHORTEST_RUN:
        return
    stretches = groupby(run, key=lambda event: _values(event, export))
    for number, (_, stretch) in enumerate(stretches):
        if number % 2:
            yield from stretch


def _values(event: TraceEvent, export: Traces) -> Hashable | Mapping[str, Any]:
    """Equal for calls with the same values. A call whose values are not known equals no other."""
    if not _has_values(event, export):
        return event.event_id
    return export.argument_digests.get(event.event_id, event.arguments)


def _has_values(event: TraceEvent, export: Traces) -> bool:
    if event.event_id in export.argument_digests:
        return True
    return isinstance(event.arguments, Mapping) and not isinstance(event.arguments, Arguments)  # those are emptied


def _tool_calls(export: Traces) -> list[TraceEvent]:
    return [event for event in export.events if event.event_type == "tool"]


def _marked(event: TraceEvent) -> TraceEvent:
    given: Any = event.arguments
    arguments = msgspec.json.decode(given) if isinstance(given, str) else given
    return replace(event, arguments={**arguments, MARK: None})
