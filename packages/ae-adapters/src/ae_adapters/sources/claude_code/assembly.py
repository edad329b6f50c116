"""From transcripts to tasks."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from operator import attrgetter

from ae_adapters.families.sessions.changes import CHANGE, Effect, joining_prompts
from ae_adapters.families.sessions.notes import ABSENT_SESSION, COMPACTION, LONE_SUBAGENT, REPEATED_RUN
from ae_adapters.families.sessions.steps import (
    absent_subagent_step,
    filled,
    normal_names,
    of_known_tasks,
    run_step,
    tool_step,
)
from ae_adapters.io.folders import File
from ae_adapters.reading.attributes import AGENT, SUBAGENT, Collector
from ae_adapters.reading.meter.steps import unknown_counts, with_extras
from ae_adapters.reading.notes import Note
from ae_adapters.reading.parts.rest import Rest
from ae_adapters.reading.tasks import Assembled, Request, Step
from ae_adapters.sources.claude_code import content
from ae_adapters.sources.claude_code.attributes import Agents, collect
from ae_adapters.sources.claude_code.cost_states import stated_by_sessions
from ae_adapters.sources.claude_code.ledger import Ledger
from ae_adapters.sources.claude_code.notes import NO_COUNTS_GIVEN
from ae_adapters.sources.claude_code.relays import message_id_of, tell_apart
from ae_adapters.sources.claude_code.settlement import settle
from ae_adapters.sources.claude_code.transcript import Call, Transcript
from ae_kernel import TraceEvent
from ae_kernel.evidence.arguments import NO_ARGUMENTS

_key = attrgetter("key")


def assemble(pieces: Sequence[tuple[File, Transcript]], request: Request, collector: Collector) -> Assembled:
    """The calls of all files, each once and under its task."""
    transcripts, repeated = _without_repeated_runs([transcript for _, transcript in pieces])
    tell_apart(transcripts)
    stated_by_runs = settle(transcripts, repeated)
    if request.options.task_unit == CHANGE:
        _mark_changes(Ledger(transcripts, by_session=False, with_edges=False))
    ledger = Ledger(transcripts, by_session=request.options.task_unit == "session", with_edges=request.detail)
    _tie_strays(transcripts, ledger, request.rest)
    by_id = ledger.names.tasks
    filled(by_id, _steps(ledger, Agents(ledger, transcripts) if collector.wants(AGENT) else None))
    tasks = filled(by_id, _empty_runs(ledger))
    _mark_abandoned(ledger)
    for stated in stated_by_runs + stated_by_sessions(transcripts, ledger) if tasks else ():
        owner = by_id[ledger.calls[stated.event_ids[0]][1]] if stated.event_ids else tasks[0]
        owner.stated_costs.append(stated)
    if request.options.attributes:
        collect(collector, ledger)
    notes = [*_sighted(transcripts, ledger), *(REPEATED_RUN.at(file.name) for file in repeated)]
    is_tree = any(transcript.is_subagent or not file.given for file, transcript in pieces)
    assembled = Assembled(
        source_id=f"source.claude-code-{'session-tree' if is_tree else 'jsonl'}",
        tasks=tasks,
        notes=list(of_known_tasks(notes, tasks)),
    )
    if request.content:
        from ae_adapters.sources.claude_code.task_content import ContentReader

        assembled.content = ContentReader(pieces, ledger, request.options).content_of
    return assembled


def links_of(file: Transcript) -> set[str] | None:
    """All by which it can be joined with another file, or take a name from one. A run may continue any other."""
    if file.is_run:
        return None
    starts = [file.session, *file.recorded_sessions, *(prompt.id for prompt in file.prompts)]
    links = {*starts, *(start[:8] for start in starts), file.delegated_by}
    links.update(map(_key, file.delegations), map(_key, file.sightings))
    links.update([message_id_of(call) for call in file.calls], [tool.key for call in file.calls for tool in call.tools])
    links.update([call.parent for call in file.calls])
    return links - {""}


def _tie_strays(transcripts: list[Transcript], ledger: Ledger, rest: Rest) -> None:
    """A subagent whose session is absent goes with any call that names it. Short IDs repeat, so they are no links."""
    at_hand = {session for file, _ in ledger.sessions for session in (file.session, *file.recorded_sessions[-1:])}
    for file in transcripts:
        for target in filter(None, [each.target for each in file.delegations]):
            rest.tie(target, "names", file.session)
        for own in filter(None, (file.agent, file.workflow)) if file.session not in at_hand else ():
            rest.tie(own, "is named", file.session)


def _without_repeated_runs(files: list[Transcript]) -> tuple[list[Transcript], list[Transcript]]:
    """A run's totals name no calls, so beside its own transcript they would count twice."""
    logged = {
        key
        for file in files
        if not file.is_run and not file.is_subagent and file.calls
        for key in file.recorded_sessions
    }
    kept: list[Transcript] = []
    repeated: list[Transcript] = []
    for file in files:
        (repeated if file.is_run and logged.issuperset(file.recorded_sessions) else kept).append(file)
    return kept, repeated


def _mark_changes(by_prompt: Ledger) -> None:
    """What a subagent edits or commits counts for the prompt that started it. A run of `claude -p` stays a task."""
    sessions = [(file, tasks) for file, tasks in by_prompt.sessions if not file.is_run]
    prompts = [pair for file, tasks in sessions for pair in zip(file.prompts, tasks, strict=False)]
    effects = [(task, tool.effect) for tool, task, _ in by_prompt.tools.values() if tool.effect]
    effects += [(task, Effect.COMMIT) for prompt, task in prompts if prompt.is_committed]
    joining = joining_prompts((tasks for _, tasks in sessions), effects)
    for prompt, task in prompts:
        prompt.follows_up = task in joining


def _steps(ledger: Ledger, agents: Agents | None) -> Iterator[Step]:
    names = normal_names()
    for key, (call, task, file) in ledger.calls.items():
        event = _event_of(call, task, names[call.model])
        gap = NO_COUNTS_GIVEN.at(file.at(call.line)) if event.input_tokens is None else None
        thread = "" if call.is_apart else call.parent or file.below
        step = Step(event, key, "", agents.of(call, file) if agents else "", None, gap, thread)
        yield step
        if call.extras is not None and call.tokens:
            step.event = with_extras(event, call.extras)
            yield from unknown_counts(step, call.extras, file.at(call.line))
    for tool, task, call_id in ledger.tools.values():
        yield tool_step(tool, task, names[tool.name], _agent_of(ledger, agents, call_id) if agents else "")
    for each, task, file in ledger.absent():
        yield absent_subagent_step(each, task, file.at(each.line), each.agent or SUBAGENT)


def _mark_abandoned(ledger: Ledger) -> None:
    """A task is abandoned if the user stopped the last call of its main agent."""
    for file, tasks in ledger.sessions:
        if any(map(attrgetter("is_stopped"), file.calls)):
            own = (call for call in file.calls if not (call.parent or call.is_apart or call.failed))
            for task, last in {tasks[max(call.prompt, 0)]: call for call in own}.items():
                ledger.names.tasks[task].is_abandoned = last.is_stopped


def _agent_of(ledger: Ledger, agents: Agents, call_id: str) -> str:
    call, _, file = ledger.calls[call_id]
    return agents.of(call, file)


def _event_of(call: Call, task: str, model: str) -> TraceEvent:
    """Events are built by position, which is much faster than by keyword."""
    if call.tokens:
        fresh, output, read, write, hour = call.tokens
        return TraceEvent(
            task, call.id, "model", call.time, "", model, fresh, output, None, "ok", NO_ARGUMENTS,
            read, write, hour, call.calls, not call.final,
        )  # fmt: skip
    if call.failed:
        return TraceEvent(task, call.id, "model", call.time, "", model, 0, 0, 0.0, "error")
    if call.cost_usd is not None:
        return TraceEvent(task, call.id, "model", call.time, "", model, 0, 0, call.cost_usd)
    return TraceEvent(task, call.id, "model", call.time, "", model)


def _empty_runs(ledger: Ledger) -> Iterator[Step]:
    """A run is a task without a call too, and so is a session that got nowhere, unless the user stopped it."""
    for file, tasks in ledger.sessions:
        if file.is_run or not (file.calls or file.is_interrupted):
            failed = {result.prompt for result in file.results if result.failed}
            for number, (prompt, task) in enumerate(zip(file.prompts, tasks, strict=False)):
                if not ledger.names.tasks[task].steps:
                    yield run_step(task, task, prompt.time, number in failed)


def _sighted(transcripts: list[Transcript], ledger: Ledger) -> Iterator[Note]:
    """Each once. A compaction that has a file of its own is counted there."""
    of_sessions = {id(file): tasks for file, tasks in ledger.sessions}
    of_subagents = {id(file): spells[0][2] for file, spells in ledger.spells}
    logged = Counter(file.session for file in transcripts if file.agent.startswith("acompact") and file.calls)
    seen = set()
    for file in sorted(transcripts, key=attrgetter("below")):
        tasks = of_sessions.get(id(file)) or [of_subagents.get(id(file), "")]
        for each in file.sightings:
            if each.kind == COMPACTION and logged[file.session]:
                logged[file.session] -= 1
            elif (each.kind, each.key) not in seen:
                turn = bisect_right(file.prompts, each.line, key=attrgetter("line"))
                task = tasks[min(max(turn, 1), len(tasks)) - 1]
                yield each.kind.at(file.at(each.line), task_id=task, usd=each.usd)
            seen.add((each.kind, each.key))
    for file in ledger.orphans:
        kind = LONE_SUBAGENT if _is_warm_up(file) else ABSENT_SESSION
        yield kind.at(file.name, task_id=of_subagents[id(file)])


def _is_warm_up(file: Transcript) -> bool:
    """Some versions record only its one response."""
    return file.prompt_digest == content.prompt_digest(content.WARM_UP) or (
        not file.prompt_digest and file.records == 1
    )
