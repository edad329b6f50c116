"""Tasks without their events, so that evidence too large to hold can still be judged by the unchanged checks."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from operator import attrgetter
from typing import Any

from msgspec import Struct

from ae_kernel.builtin import diagnostics
from ae_kernel.costing.costs import TaskCost
from ae_kernel.evidence.period import start_of
from ae_kernel.evidence.records import Policy, TraceEvent

_AMOUNTS = tuple(name for name in TaskCost.__struct_fields__ if name.endswith("_usd"))
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_QUARTER_HOUR = 15 * 60  # every time zone is a whole number of these from UTC

Trace = tuple[float | None, str, int]
"""What is kept of a task's events: when it starts, in seconds, and the tool and the length of its longest run of like calls."""


class Outlines(Struct, frozen=True):
    """Costed tasks as columns, which are quick to send. They keep what the built-in checks and the reports read."""

    columns: dict[str, list[Any]]
    traces: list[Trace]

    def tasks(self) -> Iterator[TaskCost]:
        """The tasks, with at most one stand-in event each. Equal amounts and stand-ins share their memory."""
        shared: dict[float, float] = {}
        columns = dict(self.columns, events=list(map(_stand_in, self.traces)))
        for name in _AMOUNTS:
            columns[name] = list(map(shared.setdefault, columns[name], columns[name]))
        return map(TaskCost, *(columns[name] for name in TaskCost.__struct_fields__))


def outlines_of(tasks: Sequence[TaskCost], policy: Policy) -> Outlines:
    """The edges of a task are kept only if they form a cycle."""
    names = [name for name in TaskCost.__struct_fields__ if name not in ("events", "edges")]
    columns = {name: list(map(attrgetter(name), tasks)) for name in names}
    columns["edges"] = [task.edges if task.edges and _has_cycle(task) else () for task in tasks]
    shared: dict[Trace, Trace] = {}
    traces = [_trace_of(task, policy.repetition_warning_threshold) for task in tasks]
    return Outlines(columns, list(map(shared.setdefault, traces, traces)))


def _has_cycle(task: TaskCost) -> bool:
    """Edges that all lead to later events form none, and that is much quicker to see."""
    order = {event.event_id: position for position, event in enumerate(task.events)}
    return any(order[start] >= order[end] for start, end in task.edges) and bool(diagnostics._cycle(task.edges))


def _trace_of(task: TaskCost, threshold: int) -> Trace:
    length, tool = diagnostics._longest_run(task.events) if task.calls >= threshold else (0, "")
    return (_start_of(task.events), tool, length) if length >= threshold else (_start_of(task.events), "", 0)


def _start_of(events: Iterable[TraceEvent]) -> float | None:
    start = start_of(events)
    return None if start is None else start.timestamp() // _QUARTER_HOUR * _QUARTER_HOUR


@lru_cache(maxsize=100_000)
def _stand_in(trace: Trace) -> tuple[TraceEvent]:
    start, tool, length = trace
    time = None if start is None else _EPOCH + timedelta(seconds=start)
    return (TraceEvent("", "", "tool", time, tool, calls=length),)
