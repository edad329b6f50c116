"""Put a task's content together from its spans."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, cached_property
from itertools import takewhile
from typing import TypeVar

from msgspec import Struct

from ae_adapters.families.spans import span_content
from ae_adapters.families.spans.dialects import AGENT, CHAIN, CONTAINER, EMBEDDING, MODEL, TOOL, UNMARKED, WORKFLOW
from ae_adapters.families.spans.nodes import Recording
from ae_adapters.families.spans.notes import NOTHING_TO_JOIN
from ae_adapters.families.spans.recordings import Index, OfTrace, Place
from ae_adapters.families.spans.spans import Span
from ae_adapters.families.spans.tree import ROLL_UP, SILENT, Node
from ae_adapters.reading.content import TaskContent
from ae_adapters.reading.content_builder import ContentBuilder
from ae_adapters.reading.follow_ups import is_follow_up
from ae_adapters.reading.messages import Part, Role, Text, ToolCall, ToolResult, last_words
from ae_adapters.reading.notes import Note

T = TypeVar("T")

_RUNS = (AGENT, WORKFLOW, CHAIN, CONTAINER, UNMARKED, ROLL_UP, SILENT)
_NO_CONTENT = "The export recorded no prompts or responses for this task."
_NO_REQUEST = "The export did not record this task's request."


class Turn(Struct):
    """The part of one trace that belongs to one task."""

    task: str
    spans: list[Span] = []
    """Parents first."""
    calls: list[Node] = []
    following: "Turn | None" = None
    """The next turn of the same session."""

    @property
    def session(self) -> str:
        """The outermost one, since a sub-agent has a conversation of its own."""
        return next((span.session for span in self.spans if span.session), "")

    @property
    def traces(self) -> set[str]:
        """Its own, and those in which another library recorded one of its calls."""
        return {self.spans[0].trace, *(span.trace for node in self.calls for span in node.records or ())}


def turns_of(orders: Mapping[str, list[Span]], calls: Iterable[Node], task_of: Callable[[Span], str]) -> list[Turn]:
    """The turns in order of time. A trace that holds neither a call nor an agent is none."""
    turns: dict[tuple[str, str], Turn] = {}
    for trace, order in orders.items():
        for span in order:
            if (key := (trace, task_of(span))) not in turns:
                turns[key] = Turn(key[1])
            turns[key].spans.append(span)
    for node in calls:
        turns[node.home.trace, task_of(node.home)].calls.append(node)
    working = [turn for turn in turns.values() if turn.calls or any(map(_is_run, turn.spans))]
    working.sort(key=lambda turn: (turn.spans[0].start, turn.spans[0].trace, turn.task))
    latest: dict[str, Turn] = {}
    for turn in working:
        if session := turn.session:
            if session in latest:
                latest[session].following = turn
            latest[session] = turn
    return working


def join_follow_ups(turns: list[Turn], index: Index, task_of: Callable[[Span], str]) -> list[Note]:
    """Move each turn that asks for nothing new into the task before it in its session."""
    joining, has_prompts = set(), False
    for turn, scene in _scenes(filter(None, (turn.following for turn in turns)), index):
        has_prompts = has_prompts or bool(scene.request)
        if scene.carries_on or is_follow_up(scene.request):
            joining.add(id(turn))
    for turn in turns:
        if turn.following and id(turn.following) in joining:
            for span in turn.following.spans:
                span.group = task_of(turn.spans[0])
    return [] if has_prompts else [NOTHING_TO_JOIN.at()]


def first_prompts(turns: list[Turn], index: Index) -> Iterator[tuple[str, str]]:
    """Each task with the request of its first turn."""
    firsts = {turn.task: turn for turn in reversed(turns)}
    return ((turn.task, scene.request) for turn, scene in _scenes(firsts.values(), index))


def _scenes(turns: Iterable[Turn], index: Index) -> Iterator[tuple[Turn, "_Scene"]]:
    ordered = sorted(turns, key=lambda turn: _position(turn, index))
    reader_of = index.planned([turn.traces for turn in ordered])
    return ((turn, _Scene(turn, reader_of(number))) for number, turn in enumerate(ordered))


class ContentReader:
    """Reads the spans of a task when it is asked for."""

    def __init__(self, turns: list[Turn], task_ids: list[str], index: Index, how: str) -> None:
        """`how` tells the user how to record content that a task lacks."""
        self._how = how
        self._turns: dict[str, list[Turn]] = defaultdict(list)
        for turn in turns:
            self._turns[turn.task].append(turn)
        self._preceding = {
            turn.following.task: turn for turn in turns if turn.following and self._begins_task(turn.following)
        }
        positions = {task: _position(own[0], index) for task, own in self._turns.items()}
        self.task_ids = sorted(task_ids, key=lambda task: positions.get(task, (0, 0)))
        """In the order that is fastest to read."""
        self._numbers = {task: number for number, task in enumerate(self.task_ids)}
        self._reader_of = index.planned(list(map(self._traces_for, self.task_ids)))

    def content_of(self, task_id: str) -> TaskContent:
        """Raises `EvidenceError` if a file is gone or was rewritten."""
        builder, turns = ContentBuilder(), self._turns[task_id]
        of_trace = self._reader_of(self._numbers[task_id])
        for turn in turns:
            _Scene(turn, of_trace).tell(builder)
        following = _Scene(turns[-1].following, of_trace) if turns and turns[-1].following else None
        next_prompt = following.request if following and not following.carries_on else ""
        note = "" if builder.request else _NO_REQUEST if builder.answer else _NO_CONTENT
        before = ContentBuilder()
        if task_id in self._preceding:
            _Scene(self._preceding[task_id], of_trace).tell(before)
        return builder.build(before=before, next_prompt=next_prompt, note=note and f"{note} {self._how}")

    def _begins_task(self, turn: Turn) -> bool:
        return self._turns[turn.task][0] is turn

    def _traces_for(self, task_id: str) -> set[str]:
        """A task's content runs from the turn before it to the prompt that follows it."""
        turns = self._turns[task_id]
        shown = [self._preceding.get(task_id), *turns, *(turn.following for turn in turns[-1:])]
        return {trace for turn in shown if turn for trace in turn.traces}


class _Scene:
    """One turn, with what its spans recorded."""

    def __init__(self, turn: Turn, of_trace: OfTrace) -> None:
        self._of_trace = cache(of_trace)
        self._awaited: list[ToolCall] = []
        """The calls that a model asked for, and whose spans are still to come."""
        self._spans = {span.id: span for span in turn.spans}
        calls = [node for node in turn.calls if node.span.kind != EMBEDDING]
        self._calls = sorted(calls, key=_in_order)
        self._models = [node for node in self._calls if node.span.kind != TOOL and not self._above(node.span, (TOOL,))]
        self._runs = [span for span in turn.spans if span.kind in _RUNS and not self._above(span, (TOOL, MODEL))]

    @cached_property
    def request(self) -> str:
        """The user's last words in the first input. Whatever an input holds before them is history."""
        return last_words(self._opening, "user") or self._data(span_content.inputs, span_content.input_data)

    @property
    def carries_on(self) -> bool:
        """Whether the trace begins with a tool's result, as the later ones do where each model call is a trace."""
        return bool(self._opening) and isinstance(self._opening[-1], ToolResult)

    def tell(self, builder: ContentBuilder) -> None:
        """Tell the turn from its request to its answer."""
        if not (self.carries_on and builder.request):
            builder.prompt(self.request)
        request, errors = self.request, set()
        for node in self._calls:
            subagent = self._above(node.span, (TOOL,))
            if node.span.kind == TOOL:
                self._tool(builder, node, subagent)
            else:
                if not subagent:
                    request = self._later_prompt(builder, node, request)
                self._model(builder, node, subagent)
            if node.span.failed:
                errors.add(self._read(node, span_content.failure))
        self._ending(builder, errors)

    @cached_property
    def _opening(self) -> list[Part]:
        starts = [*self._outer_runs, *self._models[:1], *(Node(span, None, True) for span in self._runs)]
        found = (self._read(node, span_content.inputs) for node in starts)
        return next((parts for parts in found if last_words(parts, "user")), [])

    @cached_property
    def _outer_runs(self) -> list[Node]:
        """The runs around all the calls, outermost first. Their input and output are those of the turn."""
        if not self._calls:
            return [Node(span, None, True) for span in self._runs]
        first, last = (self._line_of(self._calls[at].span) for at in (0, -1))
        return [Node(span, None, True) for span in self._runs if span.id in first & last]

    @cached_property
    def _traced_tools(self) -> set[str]:
        tools = [node.span for node in self._calls if node.span.kind == TOOL]
        return {key for span in tools for key in (span.subject, span.call_id) if key}

    def _later_prompt(self, builder: ContentBuilder, node: Node, request: str) -> str:
        """A conversation may go on within one trace. Returns the latest request."""
        given = self._read(node, span_content.inputs)
        for part in takewhile(lambda part: not isinstance(part, ToolCall), reversed(given)):  # the rest is history
            if isinstance(part, ToolResult) and part.id:
                builder.fill_in(part.id, part.text, failed=part.failed)
        words = last_words(given, "user")
        was_answered = Text("user", request) in given and Text("assistant", builder.answer) in given
        if was_answered and words != request and _ends_with(given, "user"):
            builder.prompt(words)
            return words
        return request

    def _model(self, builder: ContentBuilder, node: Node, subagent: bool) -> None:
        has_spoken = False
        for part in self._read(node, span_content.outputs):
            if isinstance(part, Text) and part.role == "assistant":
                builder.message(part.text, subagent=subagent, continues=has_spoken)
            elif isinstance(part, ToolCall) and self._traced_tools.isdisjoint((part.name, part.id)):
                builder.tool(part.id, part.name or "tool", part.arguments, subagent=subagent)
            elif isinstance(part, ToolCall):
                self._awaited.append(part)
            elif isinstance(part, ToolResult):
                builder.fill_in(part.id, part.text, failed=part.failed)
            has_spoken = isinstance(part, Text) and part.role == "assistant"
        if node.span.failed:
            builder.error(self._read(node, span_content.failure) or "A model call failed.", subagent=subagent)

    def _tool(self, builder: ContentBuilder, node: Node, subagent: bool) -> None:
        recorded_id = next((span.call_id for span in node.spans if span.call_id), "")
        asked = self._take_awaited(recorded_id, node.span.subject)
        call_id = asked.id or node.span.id
        arguments = self._read(node, span_content.tool_arguments) or asked.arguments
        result = self._read(node, span_content.tool_result) or self._read(node, span_content.failure)
        builder.tool(call_id, node.span.subject, arguments, subagent=subagent)
        builder.result(call_id, result, failed=any(span.failed for span in node.spans))

    def _take_awaited(self, call_id: str, name: str) -> ToolCall:
        """What the model asked for. A span without an ID is taken for the oldest open call of its tool."""
        for position, call in enumerate(self._awaited):
            if call.id == call_id if call_id else call.name == name:
                return self._awaited.pop(position)
        return ToolCall(call_id, name, None)

    def _ending(self, builder: ContentBuilder, errors: set[str]) -> None:
        """What the run returned is the answer, even if a model spoke after it, as a guardrail does."""
        returned = (self._read(run, span_content.outputs) for run in self._outer_runs)
        said = (last_words(parts, "assistant") for parts in returned if _ends_with(parts, "assistant"))
        answer = (
            next(filter(None, said), "") or builder.answer or self._data(span_content.outputs, span_content.output_data)
        )
        if answer != builder.answer:
            builder.message(answer)
        if failed := next((run for run in self._outer_runs if run.span.failed), None):
            cause = self._read(failed, span_content.failure)
            builder.error(f"The run failed: {cause}" if cause and cause not in errors else "The run failed.")

    def _data(self, as_messages: Callable[[Recording], list[Part]], as_data: Callable[[Recording], str]) -> str:
        """The input or the output of an application that speaks in data, not in messages."""
        runs = (run for run in self._outer_runs if not self._read(run, as_messages))
        return next(filter(None, (self._read(run, as_data) for run in runs)), "")

    def _read(self, node: Node, read: Callable[[Recording], T]) -> T:
        """From the first of a call's records that holds it."""
        found = [read(self._of_trace(span.trace).get(span.id, Recording())) for span in node.spans]
        return next(filter(None, found), found[0])

    def _ancestors(self, span: Span) -> Iterator[Span]:
        for _ in self._spans:  # parents may form a loop
            if span.parent not in self._spans:
                return
            span = self._spans[span.parent]
            yield span

    def _line_of(self, span: Span) -> set[str]:
        return {span.id, *(above.id for above in self._ancestors(span))}

    def _above(self, span: Span, kinds: tuple[str, ...]) -> bool:
        return any(above.kind in kinds for above in self._ancestors(span))


def _in_order(node: Node) -> tuple[int, int, str]:
    """An agent's span that stands for its model calls comes at its end, after the tools that it called."""
    span = node.span
    return span.end if span.kind in (ROLL_UP, SILENT) else span.start, span.end, span.id


def _is_run(span: Span) -> bool:
    return span.kind in (AGENT, WORKFLOW, CHAIN)


def _ends_with(parts: list[Part], role: Role) -> bool:
    return bool(parts) and isinstance(parts[-1], Text) and parts[-1].role == role


def _position(turn: Turn, index: Index) -> Place:
    return index.position(turn.spans[0].trace)
