"""From placed turns to events. What several files hold counts once."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from ae_adapters.families.sessions.placing import Placed, Placement
from ae_adapters.families.sessions.records import Call, Thread
from ae_adapters.reading.attributes import MAIN, SUBAGENT
from ae_adapters.reading.traces import Traces
from ae_kernel import Problem, TraceEvent
from ae_kernel.evidence.arguments import NO_ARGUMENTS
from ae_kernel.evidence.tables import Memo
from ae_kernel.evidence.validation import normal_id
from ae_kernel.phrases import counted, listed, printable

_ASSUME = "or assume a cost with unknown_event_cost_usd."
_NO_USAGE = (
    "usage not recorded",
    "the model responded, and its usage is not recorded",
    f"Give a complete file, {_ASSUME}",
)
_ABSENT = (
    "subagent transcript absent",
    "work was delegated to a subagent whose file is absent",
    f"Give the folder that holds the subagent's file too, {_ASSUME}",
)
_UNFINISHED = "A turn ended before any usage was recorded, so its cost is left out"


def traces_of(source_id: str, placement: Placement, with_agents: bool) -> Traces:
    """The events, gaps and warnings."""
    events = _Events(source_id, placement, with_agents)
    for placed in placement.turns:
        events.add_calls(placed)
    for placed in placement.turns:
        events.add_gaps(placed)
    traces = events.traces
    traces.events = list(events.by_key.values())
    used = {event.task_id for event in traces.events}
    traces.starts = {task: thread.at(turn.line) for task, thread, turn in placement.starts.values() if task in used}
    traces.warnings = _warnings(placement)
    return traces


class _Events:
    def __init__(self, source_id: str, placement: Placement, with_agents: bool) -> None:
        self.traces = Traces(source_id=source_id, events=[], agents={} if with_agents else None)
        self.by_key: dict[str, TraceEvent] = {}
        self._names: Mapping[str, str] = Memo(lambda name: normal_id(printable(name)))
        self._answered = placement.answered
        self._threads = {thread.id for thread in placement.threads}
        self._types = {each.target: each.agent for _, _, turn in placement.turns for each in turn.delegations}
        self._with_usage = {key for _, thread, turn in placement.turns if turn.calls for key in (thread.id, turn.key)}
        self._most_calls: dict[str, int] = {}
        """Of any copy of each turn. A copy that was cut short lacks nothing that a longer one has."""

    def add_calls(self, placed: Placed) -> None:
        """Events are built by position, which is much faster than by keyword."""
        task, thread, turn = placed
        by_key, names = self.by_key, self._names
        self._most_calls[turn.key] = max(len(turn.calls), self._most_calls.get(turn.key, 0))
        for call in turn.calls:
            known = by_key.get(call.key)
            if known is None or _has_grown(call, known):
                by_key[call.key] = _event_of(call, known.task_id if known else task, names[call.model])
            if call.response_id:
                self.traces.response_ids[call.key] = call.response_id
        for tool in turn.tools:
            if tool.key not in by_key:
                arguments: Any = tool.arguments or NO_ARGUMENTS
                name, status = names[tool.name], "error" if tool.failed else "ok"
                by_key[tool.key] = TraceEvent(
                    task, tool.key, "tool", tool.time, name, "", 0, 0, None, status, arguments
                )
                if tool.digest is not None:
                    self.traces.argument_digests[tool.key] = tool.digest
        if self.traces.agents is not None:
            keys = [*(call.key for call in turn.calls), *(tool.key for tool in turn.tools)]
            self.traces.agents.update(dict.fromkeys(keys, self._agent_of(thread)))

    def add_gaps(self, placed: Placed) -> None:
        _, thread, turn = placed
        agent = self._agent_of(thread)
        for each in turn.delegations:
            if each.target not in self._threads and each.key not in self._answered:
                self._gap(placed, f"{each.key}:gap", each.line, each.time, each.agent, _ABSENT)
        is_outgrown = not thread.is_summary and len(turn.calls) < self._most_calls[turn.key]
        for number, line in enumerate(() if is_outgrown else turn.lost_at):
            self._gap(placed, f"{turn.key}:lost:{number}", line, turn.time, agent, _NO_USAGE)
        if turn.answered and turn.key not in self._with_usage and not turn.delegations and not turn.lost_at:
            if turn.finished or thread.id not in self._with_usage:
                self._gap(placed, f"{turn.key}:gap", turn.line, turn.time, agent, _NO_USAGE)
            else:
                thread.doubt(_UNFINISHED, turn.line)

    def _gap(
        self, placed: Placed, key: str, line: int, time: datetime | None, agent: str, why: tuple[str, ...]
    ) -> None:
        name, problem, fix = why
        self.by_key[key] = TraceEvent(placed.task, key, "gap", time, name)
        self.traces.gaps[key] = Problem(
            code="missing-spend", where=placed.thread.at(line), problem=problem, fix=fix, task_ids=(placed.task,)
        )
        if self.traces.agents is not None:
            self.traces.agents[key] = self._names[agent]

    def _agent_of(self, thread: Thread) -> str:
        agent = self._types.get(thread.id, SUBAGENT) if thread.agent == SUBAGENT else thread.agent
        return self._names[agent or MAIN]


def _has_grown(call: Call, known: TraceEvent) -> bool:
    """A later copy of a running total is larger."""
    return call.tokens is not None and call.tokens[1] > (known.output_tokens or 0)


def _event_of(call: Call, task: str, model: str) -> TraceEvent:
    if call.tokens is None:
        return TraceEvent(task, call.key, "model", call.time, "", model, 0, 0, 0.0, "error")
    fresh, output, read, write = call.tokens
    return TraceEvent(
        task, call.key, "model", call.time, "", model, fresh, output, None, "ok", NO_ARGUMENTS,
        read, write, 0, 1, call.partial,
    )  # fmt: skip


def _warnings(placement: Placement) -> list[str]:
    places: dict[str, list[str]] = {}
    for thread in placement.threads:
        for sentence, lines in thread.doubts.items():
            places.setdefault(sentence, []).extend(map(thread.at, lines))
    warnings = [
        f"{sentence} ({counted(len(found), 'place')}: {'; '.join(found[:3])}{'; ...' * (len(found) > 3)})."
        for sentence, found in sorted(places.items())
    ]
    if names := [thread.file for thread in placement.orphans]:
        files = counted(len(names), "subagent file")
        warnings.append(f"No session that was read started {files} ({listed(names)}). Each is a task of its own.")
    return warnings
