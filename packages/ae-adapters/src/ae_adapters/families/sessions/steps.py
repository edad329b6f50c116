"""From placed turns to steps. What several files hold counts once."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from ae_adapters.families.sessions.notes import ABSENT_SUBAGENT, NO_USAGE, RESPONSE_USD, UNFINISHED_RESPONSE
from ae_adapters.families.sessions.placing import Placed, Placement
from ae_adapters.families.sessions.threads import Call, Delegation, Thread, Tool, normal_name
from ae_adapters.reading.attributes import MAIN, SUBAGENT
from ae_adapters.reading.meter.steps import unknown_counts, with_extras
from ae_adapters.reading.notes import Note
from ae_adapters.reading.tasks import Step, Task
from ae_kernel import TraceEvent
from ae_kernel.evidence.arguments import NO_ARGUMENTS
from ae_kernel.evidence.tables import Memo
from ae_kernel.evidence.units import units_text


def normal_names() -> Mapping[str, str]:
    """Each name of a model, a tool or an agent as an event has it."""
    return Memo(normal_name)


def tool_step(tool: Tool, task: str, name: str, agent: str) -> Step:
    """Events are built by position, which is much faster than by keyword."""
    arguments: Any = tool.arguments or NO_ARGUMENTS
    status = "error" if tool.failed else "ok"
    event = TraceEvent(task, tool.key, "tool", tool.time, name, "", 0, 0, None, status, arguments, 0, 0, 0, tool.calls)
    if tool.unit:
        event = replace(event, model=normal_name(tool.model), other_units=units_text({tool.unit: tool.calls}))
    return Step(event, "", "", agent, tool.digest)


def absent_subagent_step(delegation: Delegation, task: str, where: str, agent: str) -> Step:
    """The gap that stands for a subagent's work."""
    event = TraceEvent(task, f"{delegation.key}:gap", "gap", delegation.time, "subagent transcript absent")
    return Step(event, agent=agent, gap=ABSENT_SUBAGENT.at(where))


def run_step(task: str, key: str, time: datetime | None, failed: bool) -> Step:
    """What keeps a run without any call among the tasks."""
    status = "error" if failed else "ok"
    name = "a run without calls"
    return Step(TraceEvent(task, f"{key}:run", "run", time, name, direct_cost_usd=0.0, status=status, calls=0))


def filled(tasks: Mapping[str, Task], steps: Iterable[Step]) -> list[Task]:
    """Give each task its steps. Returns the tasks that have any."""
    for step in steps:
        tasks[step.event.task_id].steps.append(step)
    return [task for task in tasks.values() if task.steps]


class Steps:
    """The steps of all turns by their keys, and the notes of those turns."""

    def __init__(self, placement: Placement) -> None:
        self.by_key: dict[str, Step] = {}
        self.notes: list[Note] = []
        self._names = normal_names()
        self._answered = placement.answered
        self._threads = {thread.id for thread in placement.threads}
        self._types = {each.target: each.agent for _, _, turn in placement.turns for each in turn.delegations}
        self._with_usage = {key for _, thread, turn in placement.turns if turn.calls for key in (thread.id, turn.key)}
        self._fullest = placement.fullest
        for placed in placement.turns:
            self._add_calls(placed)
        for placed in placement.turns:
            self._add_gaps(placed)
        self._add_empty_runs(placement.turns)
        for task, thread, turn in self._fullest.values():
            self.notes += [replace(note, task_id=task) for note in turn.notes]
            if turn.calls and not thread.agent:  # the last such turn of a task decides
                placement.names.tasks[task].is_abandoned = turn.interrupted

    def _add_calls(self, placed: Placed) -> None:
        task, thread, turn = placed
        by_key, names, agent = self.by_key, self._names, self._agent_of(thread)
        thread_id = "" if thread.is_summary else thread.id
        for call in turn.calls:
            known = by_key.get(call.key)
            if known is None:
                step = by_key[call.key] = Step(
                    _event_of(call, task, names[call.model]),
                    call.response_id,
                    thread.host,
                    agent,
                    None,
                    None,
                    thread_id,
                )
                if call.extras is not None:
                    by_key |= {
                        gap.event.event_id: gap for gap in unknown_counts(step, call.extras, thread.at(turn.line))
                    }
            elif _has_grown(call, known.event):
                known.event = _event_of(call, known.event.task_id, names[call.model])
        for tool in turn.tools:
            if tool.key not in by_key:
                by_key[tool.key] = tool_step(tool, task, names[tool.name], agent)

    def _add_gaps(self, placed: Placed) -> None:
        """A copy that was cut short lacks nothing that a longer one has."""
        task, thread, turn = placed
        for each in turn.delegations:
            if each.target not in self._threads and each.key not in self._answered:
                step = absent_subagent_step(each, task, thread.at(each.line), self._names[each.agent])
                self.by_key[step.event.event_id] = step
        fullest = self._fullest[turn.key].turn
        is_outgrown = not thread.is_summary and len(turn.calls) < len(fullest.calls)
        for number, line in enumerate(() if is_outgrown else turn.lost_at):
            self._add_lost(placed, f"{turn.key}:lost:{number}", line)
        if turn.answered and turn.key not in self._with_usage and not turn.delegations and not turn.lost_at:
            if turn.finished or not (turn.is_running or thread.id in self._with_usage):
                self._add_lost(placed, f"{turn.key}:gap", turn.line)
            elif turn is fullest:
                self.notes.append(UNFINISHED_RESPONSE.at(thread.at(turn.line), task_id=task, usd=RESPONSE_USD))

    def _add_lost(self, placed: Placed, key: str, line: int) -> None:
        event = TraceEvent(placed.task, key, "gap", placed.turn.time, "usage not recorded")
        self.by_key[key] = Step(event, agent=self._agent_of(placed.thread), gap=NO_USAGE.at(placed.thread.at(line)))

    def _add_empty_runs(self, turns: list[Placed]) -> None:
        """A prompt that failed is a task, and so is a session that got nowhere. One that the user took back is not."""
        used = {step.event.task_id for step in self.by_key.values()}
        at_work = {thread.id for task, thread, _ in turns if task in used}
        for task, thread, turn in turns:
            is_run = turn.failed or not (turn.interrupted or thread.agent or thread.id in at_work)
            if is_run and task not in used:
                used.add(task)
                step = run_step(task, turn.key, turn.time, turn.failed)
                self.by_key[step.event.event_id] = step

    def _agent_of(self, thread: Thread) -> str:
        agent = self._types.get(thread.id, SUBAGENT) if thread.agent == SUBAGENT else thread.agent
        return self._names[agent or MAIN]


def of_known_tasks(notes: Iterable[Note], tasks: Iterable[Task]) -> Iterator[Note]:
    """A note of a prompt that became no task concerns the export as a whole."""
    known = {"", *(task.id for task in tasks)}
    return (note if note.task_id in known else replace(note, task_id="") for note in notes)


def _has_grown(call: Call, known: TraceEvent) -> bool:
    """A later copy of a running total is larger."""
    return call.tokens is not None and call.tokens[1] > (known.output_tokens or 0)


def _event_of(call: Call, task: str, model: str) -> TraceEvent:
    if call.tokens is None:
        return TraceEvent(task, call.key, "model", call.time, "", model, 0, 0, 0.0, "error", calls=call.calls)
    fresh, output, read, write, hour = call.tokens
    event = TraceEvent(
        task, call.key, "model", call.time, "", model, fresh, output, None, "ok", NO_ARGUMENTS,
        read, write, hour, call.calls, call.partial,
    )  # fmt: skip
    return event if call.extras is None else with_extras(event, call.extras)
