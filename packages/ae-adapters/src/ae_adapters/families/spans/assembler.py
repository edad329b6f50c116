"""From the spans of an export to its tasks, with each call once."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, takewhile
from operator import itemgetter

from msgspec import Struct
from msgspec.structs import replace

from ae_adapters.families.spans import events, nodes, notes
from ae_adapters.families.spans.dialects import CACHE_APART_LIBRARIES, TOOL
from ae_adapters.families.spans.duplicates import leader, merge_across_traces, merge_in_trace, tie_across_traces
from ae_adapters.families.spans.intake import Piece
from ae_adapters.families.spans.named_attributes import agents_in, collect, thread_of
from ae_adapters.families.spans.notes import CallNotes, place_of
from ae_adapters.families.spans.parents import Noticed, count_once
from ae_adapters.families.spans.spans import Span
from ae_adapters.families.spans.split_records import rejoin
from ae_adapters.families.spans.sums import shortfalls, statements
from ae_adapters.families.spans.task_content import Turn, turns_of
from ae_adapters.families.spans.tasks import TaskNames, short_name
from ae_adapters.families.spans.tree import CALLS, ROLL_UP, Node, in_time, run_in, size, top_down, work_in
from ae_adapters.reading.attributes import Collector
from ae_adapters.reading.meter.metered import Metered, family_of, leaves_cache_out, settle
from ae_adapters.reading.meter.steps import further_steps
from ae_adapters.reading.notes import Note
from ae_adapters.reading.parts.rest import Rest
from ae_adapters.reading.tasks import Score, StatedCost, Step, Task
from ae_kernel.evidence.tables import Memo

_Row = tuple[int, str, Step, Span]
"""A step, after its start and ID, with the span that places it."""
_START_AND_ID, _STEP = itemgetter(0, 1), itemgetter(2)


class Rules(Struct, frozen=True, kw_only=True):
    """How the trees of one source differ from others."""

    kind: str
    """Its name in the catalog."""
    keeps_spans: bool = False
    """Whether its records are OpenTelemetry's spans, which the dialects describe, and no nodes."""
    parents_sum: bool = False
    """Whether a node's usage is always the total of all below it, so that an excess shows absent calls."""
    chosen_ids: bool = False
    """Whether users may choose a trace's ID, such as the number of a ticket. Its task then has that ID."""
    may_drop_models: bool = True
    """Whether an export may leave out the model and keep the counts, which then need a row."""
    calls_fix: str
    """How to get an export that holds calls."""
    usage_fix: str | None = None
    """How to get one that holds usage, if that is not as for OpenTelemetry."""


class Assembler:
    """The calls among the spans of some pieces, each once and under its task."""

    def __init__(self, pieces: Sequence[Piece], unit: str | None, rules: Rules, rest: Rest) -> None:
        """It changes the pieces' spans, unless the unit is one that it may refuse."""
        self._unit, self._rules, self._rest = unit, rules, rest
        self._piece = piece = Piece()
        for own in pieces:
            piece.absorb(own if unit in (None, "trace", "request") else _copy_of(own))
        self.notes: list[Note] = piece.notes
        self._noticed: Noticed = [] if rules.keeps_spans else count_once(piece, rules.parents_sum)
        self.common_notes = [notes.CACHE_APART.at(detail=library) for library in self._settle_tokens()]
        self._noticed += [(notes.BORROWED, span, 0.0) for span in rejoin(piece.traces)]

        self._orders = {trace: top_down(spans) for trace, spans in piece.traces.items()}
        self._nodes: list[Node] = []
        self._runs: list[Span] = []
        """Of each trace without a call, the span that shows that an agent ran. It may have crashed."""
        inferred = sum(map(self._find_work, self._orders.values()))
        self.names = TaskNames(self._orders, unit, rules.chosen_ids)
        tie_across_traces(self._nodes, rules.kind, self._link_of, rest)
        if inferred := inferred + merge_across_traces(self._nodes):
            self.notes.append(notes.INFERRED.at(count=inferred))
        self._calls = [node for node in self._nodes if node.same_as is None and not node.dropped]
        self.has_work = bool(self._calls) or any(run.failed for run in self._runs)
        if rules.parents_sum:
            self._set_totals_aside()
        if rules.may_drop_models:
            self._name_unknown_models()

    def turns(self) -> list[Turn]:
        """The part of each trace in each task, in order of time."""
        return turns_of(self._orders, self._calls, self.names.of)

    def tell(self, collector: Collector, paths: Mapping[str, str]) -> None:
        """Give the collector the attributes of each task. `paths` has each file's path by its name."""
        collect(collector, self._piece, self._orders, self.names.of, paths)

    def tasks(self, detail: bool, with_agents: bool) -> dict[str, Task]:
        """The tasks by ID, still without scores. Adds to `notes`. Raises `EvidenceError` if the unit fits no call."""
        calls_by_task: dict[str, list[Node]] = defaultdict(list)
        homes = [call.home for call in self._calls]
        for call, home in zip(self._calls, homes, strict=True):
            calls_by_task[self.names.of(home)].append(call)
        runs = {self.names.of(run): run for run in sorted(self._runs, key=in_time, reverse=True)}
        idle_runs = {task: run for task, run in runs.items() if task not in calls_by_task}
        keys = chain.from_iterable(self._piece.key_lists)
        self.notes += self.names.notes([*homes, *idle_runs.values()], self._rules.kind, keys, self._rest)

        merged = {id(node): replace(node, span=events.merged(node.records)) for node in self._calls if node.records}
        priced = [merged[id(node)] if node.records else node for node in self._calls if node.span.kind != TOOL]
        stated_costs = self._stated_costs(priced)
        beside_calls = self._beside_calls(priced, idle_runs)
        del priced, homes

        agents = {trace: agents_in(order, self._piece) for trace, order in self._orders.items()} if with_agents else {}
        call_notes = CallNotes()
        steps: dict[int, Step] = {}
        tasks = {}
        # The tasks stay in the order in which they were read, in which their spans also lie in memory.
        for task in dict.fromkeys([*calls_by_task, *beside_calls]):
            rows = beside_calls.get(task, [])
            for node in calls_by_task.pop(task, ()):
                span = merged[id(node)].span if node.records else node.span
                step = self._step_of(span, task)
                home = node.home
                rows.append((span.start, step.event.event_id, step, home))
                if span.kind in CALLS and self._has_cache_counts[span.scope, span.subject]:
                    step.thread = thread_of(home, self._orders[home.trace], self._piece.traces[home.trace])
                if span.tokens is not None and span.tokens.extras is not None:
                    further = further_steps(
                        step, events.usage_of(span), span.subject, f"{place_of(span)}, span {span.id}"
                    )
                    rows += [(span.start, each.event.event_id, each, node.home) for each in further]
                call_notes.add(span, task)
                if detail:
                    steps[id(node)] = step
            for _, _, step, home in rows if with_agents else ():
                step.agent = agents[home.trace][home.id]
            tasks[task] = self._task_of(task, rows, stated_costs)
        if detail:
            self._add_edges(tasks, steps)
        self.notes += [*call_notes.notes(self._rules.kind, self._rest), *self._span_notes(tasks)]
        return tasks

    def give_scores(self, tasks: Mapping[str, Task]) -> list[Score]:
        """Give each task its scores. Returns those that fit none."""
        if not self._piece.scores:
            return []
        spans = [span for order in self._orders.values() for span in order]
        of_node = {span.id: span.trace for span in spans}
        # A score of a whole session fits a task only if sessions are the tasks.
        of_session = {span.session: span.trace for span in spans if span.session and self._unit == "session"}
        by_record = self._tasks_by_record()
        strays: list[Score] = []
        for given in self._piece.scores:
            trace = given.trace or of_node.get(given.node) or of_session.get(given.session, "")
            task = tasks.get(self._task_id_of(given, trace, by_record))
            (task.scores if task else strays).append(Score(given.name, given.value, given.label, given.by_model))
        return strays

    def _find_work(self, order: list[Span]) -> int:
        """Of one trace. Returns how many duplicates were inferred."""
        spans = self._piece.traces[order[0].trace]
        work = work_in(spans, order)
        self._nodes += work
        run = None if work else run_in(order)
        if run is not None:
            self._runs.append(run)
        tops = list(takewhile(lambda span: span.parent not in spans, order))
        if any(span.parent for span in tops) and (work or run):
            kind = notes.REMOTE_PARENT if all(span.entered for span in tops) else notes.ABSENT_SPAN
            self._noticed.append((kind, tops[0], 0.0))
        return merge_in_trace(work) if len(work) > 1 else 0

    def _settle_tokens(self) -> list[str]:
        """Returns the libraries whose input leaves out the cache."""
        by_model: dict[tuple[str, str, str], list[Metered]] = {}
        for spans in self._piece.traces.values():
            for span in spans.values():
                if span.tokens is not None:
                    by_model.setdefault((span.scope, span.subject, span.kind), []).append(span.tokens)
        # Some providers leave out a count of 0, so one call with a count shows that the library records it.
        holds, topic = self._rest.holds, f"cache counts of {self._rules.kind}"
        self._rest.tell(
            topic, (repr(key[:2]) for key, own in by_model.items() if any(each.read is not None for each in own))
        )
        self._has_cache_counts = Memo(lambda key: holds(topic, repr(key)))
        libraries: dict[tuple[str, str, str], list[Metered]] = {}
        for (scope, model, kind), tokens in by_model.items():
            libraries.setdefault((scope, family_of(model), kind), []).extend(tokens)
        apart = set()
        for key, tokens in libraries.items():
            is_proven = leaves_cache_out(tokens, key[0].partition(" ")[0] in CACHE_APART_LIBRARIES)
            if holds(f"cache apart in {self._rules.kind}", repr(key), here=is_proven):
                settle(tokens)
                apart.add(key[0] or "a library without a name")
        return sorted(apart)

    def _set_totals_aside(self) -> None:
        """A total without its calls mixes models and the cache, so no rate fits it. Only a stated cost can price it."""
        kind = replace(notes.ONLY_TOTALS, fix=self._rules.calls_fix)
        for node in self._calls:
            if node.span.kind == ROLL_UP:
                node.span.tokens, node.span.subject = None, ""
                self.notes.append(kind.at(node.span.file))

    def _name_unknown_models(self) -> None:
        for node in self._calls:
            if node.span.kind in CALLS and not any(span.subject for span in node.spans) and any(map(size, node.spans)):
                node.span.subject = "unknown"

    def _link_of(self, span: Span) -> str:
        return short_name(span.trace, self._rules.chosen_ids)

    def _event_id(self, span: Span) -> str:
        return f"{self.names.short[span.trace]}.{span.id}"

    def _stated_costs(self, calls: list[Node]) -> dict[str, list[StatedCost]]:
        """By the event ID of the first call that each covers."""
        by_event: dict[str, list[StatedCost]] = {}
        for statement in statements(self._orders, calls):
            event_ids = tuple(self._event_id(call.span) for call in statement.calls)
            by_event.setdefault(event_ids[0], []).append(StatedCost(statement.usd, event_ids=event_ids))
        return by_event

    def _beside_calls(self, calls: list[Node], idle_runs: Mapping[str, Span]) -> dict[str, list[_Row]]:
        """The steps that are no call, by task."""
        rows: dict[str, list[_Row]] = defaultdict(list)
        for task, run in idle_runs.items():
            event_id = f"{self._event_id(run)}.run"
            rows[task].append((run.start, event_id, Step(events.run_event(run, task, event_id)), run))
        for shortfall in shortfalls(self._orders, calls, self._rules.kind, self._rest):
            agent = shortfall.span
            task, event_id = self.names.of(agent), f"{self._event_id(agent)}.rest"
            rows[task].append((agent.start, event_id, events.shortfall_step(shortfall, task, event_id), agent))
        return rows

    def _step_of(self, call: Span, task: str) -> Step:
        event = events.event_of(call, task, self._event_id(call))
        if call.kind == TOOL:
            return Step(event)
        step = Step(event, call.call_id, call.host)
        if events.is_gap(event):
            fix = self._rules.usage_fix
            step.gap = events.gap_of(call, self._rules.calls_fix if fix and call.kind == ROLL_UP else fix)
        return step

    def _task_of(self, task_id: str, rows: list[_Row], stated_costs: Mapping[str, list[StatedCost]]) -> Task:
        rows.sort(key=_START_AND_ID)
        task = Task(task_id, place_of(rows[0][3]), list(map(_STEP, rows)), self.names.keys.get(task_id, ""))
        task.anchor = self._link_of(rows[0][3])
        if stated_costs:
            task.stated_costs = [stated for row in rows for stated in stated_costs.get(row[1], ())]
        if all(step.event.event_type == "tool" for step in task.steps):
            self.notes.append(notes.NO_MODEL_CALL.at(task.where, task_id=task_id))
        return task

    def _add_edges(self, tasks: Mapping[str, Task], steps: Mapping[int, Step]) -> None:
        edges = set()
        for node in self._nodes:
            if node.above is not None:
                source, target = steps.get(id(leader(node.above))), steps.get(id(leader(node)))
                if source and target and source is not target and source.event.task_id == target.event.task_id:
                    edges.add((source.event.task_id, source.event.event_id, target.event.event_id))
        for task, start, end in sorted(edges):
            tasks[task].edges.append((start, end))

    def _span_notes(self, tasks: Mapping[str, Task]) -> Iterator[Note]:
        """What was noticed on spans, now that their tasks are known."""

        def task_of(span: Span) -> str:
            return task if (task := self.names.of(span)) in tasks else ""

        marked = [span for order in self._orders.values() for span in order if span.sampled or span.unknown]
        sampled = {span.trace: span for span in marked if span.sampled}
        yield from (notes.SAMPLED.at(place_of(span)) for span in sampled.values())
        yield from (note for span in marked if span.unknown for note in notes.unread_usage(span, task_of(span)))
        yield from (kind.at(place_of(span), task_id=task_of(span), usd=usd) for kind, span, usd in self._noticed)

    def _task_id_of(self, score: nodes.Score, trace: str, by_record: Mapping[tuple[str, str], str]) -> str:
        """A response ID comes first: an evaluator that runs later has a trace of its own."""
        task = by_record.get(("", score.response_id)) or by_record.get((trace, score.node))
        if task is None and (spans := self._piece.traces.get(trace)):
            task = self.names.of(spans.get(score.node) or next(iter(spans.values())))
        return task or ""

    def _tasks_by_record(self) -> dict[tuple[str, str], str]:
        tasks: dict[tuple[str, str], str] = {}
        for node in self._calls:
            task = self.names.of(node.home)
            for span in node.spans:
                tasks[span.trace, span.id] = task
                is_response = span.call_id and span.kind != TOOL
                if is_response and tasks.setdefault(("", span.call_id), task) != task:
                    tasks["", span.call_id] = ""  # an ID that several tasks share names none
        return tasks


def _copy_of(piece: Piece) -> Piece:
    traces = {
        trace: {key: replace(span, tokens=span.tokens and replace(span.tokens)) for key, span in spans.items()}
        for trace, spans in piece.traces.items()
    }
    return replace(piece, traces=traces)
