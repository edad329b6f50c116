"""From the spans of an export to events under their tasks."""

import gc
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from operator import itemgetter
from pathlib import Path

from ae_adapters.families.spans import events
from ae_adapters.families.spans.count_warnings import Doubts
from ae_adapters.families.spans.dialects import CACHE_APART_LIBRARIES, TOOL
from ae_adapters.families.spans.duplicates import leader, merge_across_traces, merge_in_trace
from ae_adapters.families.spans.labels import add_labels
from ae_adapters.families.spans.named_attributes import agents_in, collect, wanted_keys
from ae_adapters.families.spans.spans import Intake, Result, Span
from ae_adapters.families.spans.split_records import rejoin
from ae_adapters.families.spans.sums import Call, shortfalls, statements
from ae_adapters.families.spans.task_content import ContentReader, Turn, first_prompts, join_follow_ups, turns_of
from ae_adapters.families.spans.tasks import Tasks, group_key
from ae_adapters.families.spans.tokens import Tokens, family_of, settle
from ae_adapters.families.spans.tree import Node, in_time, run_in, top_down, work_in
from ae_adapters.io.options import ReadOptions
from ae_adapters.io.progress import Progress, no_progress
from ae_adapters.reading.attributes import AGENT, Collector
from ae_adapters.reading.content import Contents, OnDemand, refuse_pipes
from ae_adapters.reading.tasks import StatedCost
from ae_adapters.reading.traces import Traces
from ae_adapters.sources.otel.loading import load, name_of
from ae_adapters.sources.otel.recordings import PieceIndex, Recordings
from ae_kernel import EvidenceError, Problem, TraceEvent
from ae_kernel.phrases import listed

SOURCE_ID = "source.otel-genai"
_Row = tuple[int, str, TraceEvent, Span]
"""An event, after its start and ID, with the span that places it."""
_START_AND_ID, _EVENT = itemgetter(0, 1), itemgetter(2)


def read(paths: Sequence[Path], options: ReadOptions, progress: Progress = no_progress, detail: bool = True) -> Traces:
    """The files and folders as one export. Without `detail` there are no arguments or edges. Raises `EvidenceError`."""
    collector = Collector(options.attributes, "otel")
    wanted = wanted_keys(collector, options.attributes)
    with without_collection():
        if options.task_unit == "request" or collector.wants("prompt"):
            export, recordings = _indexed(paths, options, progress, detail, wanted)
            intake = export.intake
            for task, text in first_prompts(export.turns(), recordings) if collector.wants("prompt") else ():
                collector.add(task, prompt=text)
        else:
            intake = Intake(group_key(options.task_unit), detail, wanted)
            load(paths, options, progress, intake)
            export = Export(intake, options.task_unit)
        if not export.calls and not any(run.failed for run in export.idle_runs.values()):
            fix = "Instrument the model client, or set gen_ai.operation.name and gen_ai.usage.* on its spans."
            raise EvidenceError(
                code="nothing-to-read", where=name_of(paths), problem="no span is a model call or a tool call", fix=fix
            )
        traces = export.traces(detail, with_agents=collector.wants(AGENT))
        if options.attributes:
            export.tell(collector)
            collector.fill(traces)
        add_labels(traces, intake.results, export.task_of, options)
        return traces


def read_content(paths: Sequence[Path], options: ReadOptions) -> Contents:
    """The content of each task. This only finds the tasks' spans, and a lookup reads them. Raises `EvidenceError`."""
    with without_collection():
        export, recordings = _indexed(paths, options, no_progress, detail=False)
        export.tasks.warnings(export.placed)  # refuses a task unit that fits no span
        reader = ContentReader(export.turns(), export.task_ids, recordings)
    return OnDemand(reader.task_ids, reader.content_of)


def _indexed(
    paths: Sequence[Path], options: ReadOptions, progress: Progress, detail: bool, wanted: frozenset[str] | None = None
) -> tuple["Export", Recordings]:
    """The export, and the means to read its content, which the task unit `request` needs too."""
    refuse_pipes(paths)
    index = PieceIndex(group_key(options.task_unit), detail, wanted)
    load(paths, options, progress, index)
    export, recordings = Export(index, options.task_unit), Recordings(index, options)
    if options.task_unit == "request":
        export.intake.warnings += join_follow_ups(export.turns(), recordings, export.tasks.of)
    return export, recordings


@contextmanager
def without_collection() -> Iterator[None]:
    """The collector would walk millions of live objects again and again."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


class Export:
    """The calls among the spans of an intake, each once and under its task."""

    def __init__(self, intake: Intake, unit: str | None, chosen_ids: bool = False) -> None:
        self.intake = intake
        self._notes: Counter[str] = Counter()
        self._cache_apart = self._settle_tokens()
        rejoin(intake.traces, self._notes)
        self._orders: dict[str, list[Span]] = {}
        self._without_work: list[list[Span]] = []
        self._nodes: list[Node] = []
        for trace, spans in intake.traces.items():
            order = self._orders[trace] = top_down(spans)
            nodes = work_in(spans, order)
            if not nodes:
                self._without_work.append(order)
            elif len(nodes) > 1:
                merge_in_trace(nodes, self._notes)
            self._nodes += nodes
            self._notes["orphans"] += bool(nodes and order[0].parent)
        self.tasks = Tasks(self._orders, unit, chosen_ids, intake.key_lists)
        merge_across_traces(self._nodes, self._notes)
        self.calls = [(node, _home(node)) for node in self._nodes if node.same_as is None and not node.dropped]
        """Each call, with the record that places it in a task."""

    @cached_property
    def task_ids(self) -> set[str]:
        """The tasks with a call or a run."""
        return self._tasks_with_calls | self.idle_runs.keys()

    @cached_property
    def _tasks_with_calls(self) -> set[str]:
        return {self.tasks.of(home) for _, home in self.calls}

    @cached_property
    def idle_runs(self) -> dict[str, Span]:
        """The tasks in which an agent ran and made no call, each with its earliest run. It may have crashed."""
        runs = sorted(filter(None, map(run_in, self._without_work)), key=in_time, reverse=True)
        return {task: run for run in runs if (task := self.tasks.of(run)) not in self._tasks_with_calls}

    @property
    def placed(self) -> list[Span]:
        """The spans that place work in a task."""
        return [*(home for _, home in self.calls), *self.idle_runs.values()]

    def turns(self) -> list[Turn]:
        """The part of each trace in each task, in order of time."""
        return turns_of(self._orders, self.calls, self.tasks.of)

    def tell(self, collector: Collector) -> None:
        """Give the collector the attributes of each task."""
        collect(collector, self.intake, self._orders, self.tasks.of)

    def traces(self, detail: bool, with_agents: bool) -> Traces:
        """The events with their gaps and warnings, still without labels or attributes."""
        traces = Traces(source_id=SOURCE_ID, events=[])
        doubts = Doubts(self._notes)
        merged = {id(node): events.merged(node.records) for node, _ in self.calls if node.records}
        beside_calls = self._check_sums(merged, traces)
        agents = {trace: agents_in(order, self.intake) for trace, order in self._orders.items()} if with_agents else {}
        agent_of: dict[str, str] = {}
        ids: dict[int, tuple[str, str]] = {}
        events_of: dict[str, list[TraceEvent]] = {}
        starts: dict[str, str] = {}
        for task, calls in self._calls_by_task(beside_calls).items():
            rows = beside_calls.get(task, [])
            has_model = False
            for node, home in calls:
                call = merged[id(node)] if node.records else node.span
                event_id = self._event_id(call)
                event = events.event_of(call, task, event_id)
                rows.append((call.start, event_id, event, home))
                if call.kind != TOOL:
                    has_model = True
                    _note_model_call(traces, call, event)
                doubts.add(call)
                if detail:
                    ids[id(node)] = (task, event_id)
            if with_agents:
                agent_of |= {event_id: agents[at.trace][at.id] for _, event_id, _, at in rows}
            rows.sort(key=_START_AND_ID)
            events_of[task] = list(map(_EVENT, rows))
            starts[task] = f"{rows[0][3].file}, trace {rows[0][3].trace}"
            self._notes["no model"] += not has_model
        for task in sorted(events_of):
            traces.events += events_of[task]
            traces.starts[task] = starts[task]
        traces.agents = agent_of if with_agents else None
        traces.gaps = dict(sorted(traces.gaps.items()))
        traces.edges = self._edges(ids) if detail else []
        traces.warnings = self._warnings(doubts)
        return traces

    def _calls_by_task(self, other_tasks: Iterable[str]) -> dict[str, list[tuple[Node, Span]]]:
        """The tasks stay in the order in which they were read, in which their spans also lie in memory."""
        by_task: dict[str, list[tuple[Node, Span]]] = defaultdict(list, {task: [] for task in other_tasks})
        for call in self.calls:
            by_task[self.tasks.of(call[1])].append(call)
        return by_task

    def _check_sums(self, merged: dict[int, Span], traces: Traces) -> dict[str, list[_Row]]:
        """Give `traces` the stated costs and the shortfalls' gaps. Returns the events that are no call, by task."""
        priced = [
            Call(merged[id(node)], node.records) if node.records else Call(node.span, (node.span,))
            for node, _ in self.calls
            if node.span.kind != TOOL
        ]
        traces.stated_costs = self._stated_costs(priced)
        rows: dict[str, list[_Row]] = defaultdict(list)
        for span, event in self._beside_calls(priced, traces.gaps):
            rows[event.task_id].append((span.start, event.event_id, event, span))
        return rows

    def _event_id(self, span: Span) -> str:
        return f"{self.tasks.short[span.trace]}.{span.id}"

    def _stated_costs(self, calls: list[Call]) -> list[StatedCost]:
        return [
            StatedCost(statement.usd, event_ids=tuple(self._event_id(call.span) for call in statement.calls))
            for statement in statements(self._orders, calls)
        ]

    def _beside_calls(self, calls: list[Call], gaps: dict[str, Problem]) -> Iterator[tuple[Span, TraceEvent]]:
        """The events that are no call, with their spans. The causes of the gaps among them are added to `gaps`."""
        for task, run in self.idle_runs.items():
            yield run, events.run_event(run, task, f"{self._event_id(run)}.run")
        for shortfall in shortfalls(self._orders, calls):
            agent = shortfall.span
            event_id = f"{self._event_id(agent)}.rest"
            event, gaps[event_id] = events.shortfall_gap(shortfall, self.tasks.of(agent), event_id)
            yield agent, event

    def task_of(self, result: Result) -> str | None:
        """A response ID comes first: an evaluator that runs later has a trace of its own."""
        task = self._task_by_record.get(("", result.response_id)) or self._task_by_record.get(
            (result.trace, result.span)
        )
        if task is None and (spans := self.intake.traces.get(result.trace)):
            task = self.tasks.of(spans.get(result.span) or next(iter(spans.values())))
        return task if task in self.task_ids else None

    @cached_property
    def _task_by_record(self) -> dict[tuple[str, str], str]:
        tasks: dict[tuple[str, str], str] = {}
        for node, home in self.calls:
            task = self.tasks.of(home)
            for span in node.records or [node.span]:
                tasks[span.trace, span.id] = task
                if span.call_id and tasks.setdefault(("", span.call_id), task) != task:
                    tasks["", span.call_id] = ""  # an ID that several tasks share names none
        return tasks

    def _settle_tokens(self) -> list[str]:
        """Returns the libraries whose input leaves out the cache."""
        by_model: dict[tuple[str, str, str], list[Tokens]] = {}
        for spans in self.intake.traces.values():
            for span in spans.values():
                if span.tokens is not None:
                    by_model.setdefault((span.scope, span.subject, span.kind), []).append(span.tokens)
        libraries: dict[tuple[str, str, str], list[Tokens]] = {}
        for (scope, model, kind), tokens in by_model.items():
            libraries.setdefault((scope, family_of(model), kind), []).extend(tokens)
        known = {key for key in libraries if key[0].partition(" ")[0] in CACHE_APART_LIBRARIES}
        apart = [key for key, tokens in libraries.items() if settle(tokens, key[1], key in known)]
        return sorted({scope or "a library without a name" for scope, _, _ in apart})

    def _edges(self, ids: dict[int, tuple[str, str]]) -> list[tuple[str, str]]:
        edges = set()
        for node in self._nodes:
            if node.above is not None:
                source, target = ids.get(id(leader(node.above))), ids.get(id(leader(node)))
                if source and target and source != target and source[0] == target[0]:
                    edges.add((source[1], target[1]))
        return sorted(edges)

    def _warnings(self, doubts: Doubts) -> list[str]:
        warnings = self.intake.warnings + self.tasks.warnings(self.placed)
        if self._cache_apart:
            libraries = listed(self._cache_apart)
            warnings.append(
                f"The input counts of {libraries} leave out the cache, against the conventions, and are read so."
            )
        spans = [span for trace in self.intake.traces.values() for span in trace.values()]
        self._notes["sampled"] = len({span.trace for span in spans if span.sampled})
        return warnings + doubts.warnings({key for span in spans if span.unknown for key in span.unknown})


def _note_model_call(traces: Traces, call: Span, event: TraceEvent) -> None:
    if call.host:
        traces.hosts[event.event_id] = call.host
    if call.call_id:
        traces.response_ids[event.event_id] = call.call_id
    if events.is_gap(event):
        traces.gaps[event.event_id] = events.gap_of(call)


def _home(node: Node) -> Span:
    """The record in the task's own trace, rather than one that a library left in a trace by itself."""
    if node.records is None:
        return node.span
    return min(node.records, key=lambda span: (not span.parent, span.start, span.id))
