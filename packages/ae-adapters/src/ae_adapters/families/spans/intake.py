"""Take in the records of one file, and keep only what is counted."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any
from zlib import crc32

import msgspec
from msgspec import Struct

from ae_adapters.families.spans.attributes import GROUP, NAME_MARKS, layout_of, says_sampled
from ae_adapters.families.spans.dialects import AGENT, CONTAINER, IGNORED, TOOL, UNMARKED
from ae_adapters.families.spans.nodes import Node, Page, Record, Recording, Score
from ae_adapters.families.spans.spans import Span, describe, fields_in
from ae_adapters.reading.defects import DAMAGED_RECORD
from ae_adapters.reading.notes import Kind, Note
from ae_adapters.reading.values import count, object_in, parsed, text_of

MOST_TRACES = 100
"""In one piece. So few still lie in the processor's cache when they are packed."""
_NO_MARK = (sys.maxsize, UNMARKED, "")
_LAST_MICROSECOND = 253402300799 * 10**6

Key = tuple[str, str]
"""The IDs of a trace and of one of its spans."""
Job = Callable[["Intake"], None]
"""Decodes a part of a file, independently of the other parts. It can stand in the place of a record."""


class Piece(Struct, array_like=True):
    """What one file holds, or several. It has no prompt, so its size depends only on the number of spans."""

    traces: dict[str, dict[str, Span]] = {}
    """By trace and ID, so that a batch that was sent twice counts once."""
    scores: list[Score] = []
    pages: list[Page] = []
    notes: list[Note] = []
    kept: dict[Key, dict[str, Any]] = {}
    """The values of the wanted keys on each span or on its resource."""
    key_lists: set[tuple[str, ...]] = set()
    """The keys that spans and resources have. Those of spans are noted only if some key is named."""
    ancestors: dict[Key, tuple[str, ...]] = {}
    members: dict[str, tuple[str, ...]] = {}
    estimated: set[Key] = set()
    marked: dict[Key, str] = {}
    """The code of the note that a node has, among `kinds`."""
    kinds: dict[str, Kind] = {}

    # These are of one file, and serve to read its content again.
    places: dict[str, list[int]] = {}
    """The numbers of the records that hold each trace."""
    aliases: dict[str, set[str]] = {}
    """Other IDs under which the file has spans of a trace."""
    size: int = 0
    """In bytes, unpacked."""

    def keep(self, span: Span) -> None:
        """Of two records of one span, the fuller stays."""
        spans = self.traces.get(span.trace)
        if spans is None:
            spans = self.traces[span.trace] = {}
        other = spans.setdefault(span.id, span)
        if other is not span and _fullness(span) > _fullness(other):
            spans[span.id] = span

    def move(self, span: Span, trace: str) -> None:
        """Put a span of one file into another trace than the one that it was written with."""
        old, new = (span.trace, span.id), (trace, span.id)
        del self.traces[span.trace][span.id]
        if old in self.kept:
            self.kept[new] = self.kept.get(new, {}) | self.kept.pop(old)
        if span.trace in self.places:
            self.aliases.setdefault(trace, set()).add(span.trace)
        span.trace = trace
        self.keep(span)

    def absorb(self, other: "Piece") -> None:
        """Take the spans of another piece, and what is known of them. The two then share them."""
        for trace, spans in other.traces.items():
            if self.traces.setdefault(trace, spans) is not spans:
                for span in spans.values():
                    self.keep(span)
        self.scores += other.scores
        self.notes += other.notes
        for key, values in other.kept.items():
            self.kept[key] = self.kept[key] | values if key in self.kept else values
        self.key_lists |= other.key_lists
        self.ancestors |= other.ancestors
        for trace, members in other.members.items():
            self.members[trace] = members or self.members.get(trace, ())
        self.estimated |= other.estimated
        self.marked |= other.marked
        self.kinds |= other.kinds

    def by_trace(self) -> dict[str, "Piece"]:
        """The spans of each trace, with what is known of them."""
        pieces = {trace: Piece({trace: spans}) for trace, spans in self.traces.items()}
        for key, values in self.kept.items():
            pieces[key[0]].kept[key] = values
        for key, ancestors in self.ancestors.items():
            pieces[key[0]].ancestors[key] = ancestors
        for trace, members in self.members.items():
            pieces[trace].members[trace] = members
        for key in self.estimated:
            pieces[key[0]].estimated.add(key)
        for key, code in self.marked.items():
            pieces[key[0]].marked[key], pieces[key[0]].kinds[code] = code, self.kinds[code]
        return pieces


class Intake:
    """Fills pieces with the records of one file."""

    def __init__(
        self,
        file: str,
        group_key: str | None = None,
        wanted: frozenset[str] | None = None,
        arguments: bool = False,
        retain: bool = False,
        indexed: bool = False,
    ) -> None:
        """Without `retain`, arguments shrink. With `indexed` there is only one piece, and it gets its `places`."""
        self.file, self.piece = file, Piece()
        self._group_key, self._wanted = group_key, wanted
        self._arguments, self._retain, self._indexed = arguments, retain, indexed
        self._skipped = frozenset(() if arguments else ("arguments",))
        self._resource_kept: dict[str, Any] = {}
        self._resource_session = self._resource_group = self._latest_trace = ""
        self._object_in: Callable[[object], object] = parsed
        self._number = 0

    def pieces(self, records: Iterable[Record | Job]) -> Iterator[Piece]:
        """Take the records in the order of the file, and hand on each piece that is full. Raises `EvidenceError`."""
        for self._number, record in enumerate(records):
            is_within_a_row = isinstance(record, Node) and record.trace == self._latest_trace
            if len(self.piece.traces) >= MOST_TRACES and not (self._indexed or is_within_a_row):
                yield self.piece
                self.piece = Piece()
            if isinstance(record, Node):
                self._latest_trace = record.trace
                self.add_node(record)
            elif isinstance(record, Score):
                self.piece.scores.append(record)
            elif isinstance(record, Page):
                self.piece.pages.append(record)
            else:
                record(self)
        yield self.piece

    def note_damage(self) -> None:
        """A job met a span that cannot be read."""
        self.piece.notes.append(DAMAGED_RECORD.at(self.file))

    def set_resource(self, attributes: Mapping[str, Any]) -> None:
        """The resource of the spans that follow, which may name their session or task."""
        self._resource_session = text_of(attributes.get("session.id"))
        self._resource_group = text_of(attributes.get(self._group_key or ""))
        self.piece.key_lists.add(tuple(attributes))
        if self._wanted is not None:
            self._resource_kept = {key: attributes[key] for key in self._wanted if key in attributes}

    def add(self, span: Span, keys: tuple[str, ...], items: Sequence[Any], value: Callable[[Any], Any]) -> None:
        """Take a span, whose attribute `keys[n]` has the value `value(items[n])`. Most values are never decoded."""
        layout = layout_of(keys, self._skipped, self._group_key)
        mark = NAME_MARKS.get(span.name, _NO_MARK)
        for best_rank, at, marks in layout.marks:
            if mark[0] < best_rank:
                break
            if type(word := value(items[at])) is str and (other := marks.get(word) or marks.get("*")) and other < mark:
                mark = other
        fields = fields_in(layout, items, value)
        if layout.unknown and mark[1] != IGNORED:
            span.unknown = tuple(key for at, key in layout.unknown if count(value(items[at])))
        if mark[1] != IGNORED:
            describe(span, mark[1], mark[2], fields, layout.has_usage)
        if span.arguments is not None:
            span.arguments = self._shrunk(self._object_in(span.arguments))
        span.session = text_of(fields["session"]) if "session" in fields else self._resource_session
        if self._group_key:
            span.group = text_of(fields.get(GROUP)) or self._resource_group
            self.piece.key_lists.add(keys)
        if layout.samples:
            span.sampled |= says_sampled(fields)
        if layout.evaluates:
            self.add_event(span.trace, span.id, "", dict(zip(keys, map(value, items), strict=True)))
        if self._wanted is not None:
            self.piece.key_lists.add(keys)
            own = {key: value(items[keys.index(key)]) for key in self._wanted if key in keys}
            if own or self._resource_kept:
                self.piece.kept[span.trace, span.id] = self._resource_kept | own if own else self._resource_kept
        self._keep(span)

    def add_mapping(self, span: Span, attributes: Mapping[str, Any]) -> None:
        """Take a span whose attributes are already decoded."""
        self.add(span, tuple(attributes), tuple(attributes.values()), lambda value: value)

    def wants_event(self, name: str) -> bool:
        """Whether a span's event of this name is worth decoding."""
        return "evaluation" in name

    def add_event(self, trace: str, span_id: str, name: str, attributes: Mapping[str, Any]) -> None:
        """Take an event of a span that was added before."""
        get = attributes.get
        if evaluation := text_of(get("gen_ai.evaluation.name")):
            score = Score(
                name=evaluation,
                value=get("gen_ai.evaluation.score.value"),
                label=get("gen_ai.evaluation.score.label"),
                trace=trace,
                node=span_id,
                response_id=text_of(get("gen_ai.response.id")),
            )
            self.piece.scores.append(score)

    def add_log(
        self, trace: str, span_id: str, name: str, attributes: Mapping[str, Any], body: Callable[[], Any]
    ) -> None:
        """Take a log record. Its body is decoded only by an intake that wants content."""
        self.add_event(trace, span_id, name, attributes)
        if self._indexed:
            self._note_place(trace)

    def add_kept(self, span: Span, attributes: Mapping[str, Any], recording: Callable[[], Recording]) -> None:
        """Take a span that a platform kept as it came. Its content is decoded only when it is shown."""
        self._object_in = _platform_object
        self.add_mapping(span, attributes)

    def add_node(self, node: Node) -> None:
        """Take a step that its source has described."""
        piece, key = self.piece, (node.trace, node.id)
        span = Span(node.trace, node.id, node.parent, node.start, node.end, node.failed, "platform", "", False)
        span.kind, span.session = node.kind, node.session
        span.cost_usd, span.cost_is_billed = node.cost_usd, node.cost_is_billed
        span.take(node.usage)
        if node.kind == TOOL:
            span.subject = node.name or "tool"
            span.arguments = self._shrunk(_platform_object(node.input)) if self._arguments else None
        elif node.kind == CONTAINER and node.cost_usd and not (span.tokens or node.model):
            span.subject = node.name  # it may turn out to be a paid tool
        else:
            span.subject, span.host, span.call_id = node.model, node.host, node.response_id
        if self._group_key:
            span.group = text_of(node.attributes.get(self._group_key))
            piece.key_lists.add(tuple(node.attributes))
        if node.ancestors:
            piece.ancestors[key] = node.ancestors
        if node.members is not None:
            piece.members[node.trace] = node.members or piece.members.get(node.trace, ())
        if node.note is not None:
            piece.marked[key], piece.kinds[node.note.code] = node.note.code, node.note
        if node.estimated:
            piece.estimated.add(key)
        if self._wanted is not None:
            self._keep_attributes(node, self._wanted)
        self._keep(span)

    def _keep(self, span: Span) -> None:
        span.file = self.file
        if not 0 <= span.start <= _LAST_MICROSECOND:
            span.start = 0
        self.piece.keep(span)
        if self._indexed:
            self._note_place(span.trace)

    def _note_place(self, trace: str) -> None:
        numbers = self.piece.places.setdefault(trace, [])
        if not numbers or numbers[-1] != self._number:
            numbers.append(self._number)

    def _shrunk(self, arguments: object) -> dict[str, object] | None:
        """Only an object has the keys that make a shape. Its values enter no scratch file unless they are retained."""
        if not isinstance(arguments, dict):
            return None
        return arguments if self._retain else {name: _stand_in(value) for name, value in arguments.items()}

    def _keep_attributes(self, node: Node, wanted: frozenset[str]) -> None:
        """What the node has fields for goes under the keys of OpenTelemetry's conventions."""
        fields = {
            "openinference.project.name": node.project,
            "deployment.environment.name": node.environment,
            "service.name": node.service,
            "gen_ai.agent.name": node.name if node.kind == AGENT else "",
        }
        attributes = {**node.attributes, **{key: value for key, value in fields.items() if value}}
        self.piece.key_lists.add(tuple(attributes))
        if kept := {key: attributes[key] for key in wanted if attributes.get(key) not in (None, "", [])}:
            self.piece.kept.setdefault((node.trace, node.id), {}).update(kept)


def _platform_object(given: object) -> object:
    """A platform may encode arguments twice, and writes an empty object where it has none."""
    return object_in(given) or None


def _fullness(span: Span) -> tuple[int, bool, str, str]:
    return span.end, span.tokens is not None, repr(span.tokens), span.subject


def _stand_in(value: object) -> object:
    """A small value of the same type, equal for equal values. That is all that is needed to find a loop."""
    if not isinstance(value, str | list | dict):
        return value
    checksum = str(crc32(msgspec.json.encode(value, order="sorted")))
    if isinstance(value, str):
        return checksum
    return [checksum] if isinstance(value, list) else {checksum: None}
