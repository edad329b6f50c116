"""Read again what the spans of some traces said, in time that is linear in the export and with few prompts in memory."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from ae_adapters.families.spans.intake import Intake, Job, Piece
from ae_adapters.families.spans.nodes import Event, Node, Record, Recording
from ae_adapters.families.spans.spans import Span
from ae_adapters.io.folders import File
from ae_adapters.reading.content import changed_since_opened
from ae_adapters.reading.values import parsed, value_of

_MOST_PASSES = 4
"""All lookups in order read at most this many times the bytes that they use."""
_SMALL_BYTES = 1 << 22
_DECODED_KEPT = 16

Place = tuple[int, int]
"""The number of a file, and that of one of its records."""
RecordsOf = Callable[[File], Iterable[Record | Job]]
OfTrace = Callable[[str], dict[str, Recording]]
"""Gives a trace's recordings by span ID. Raises `EvidenceError` if a file is gone or was rewritten."""


class Index:
    """Where the records of each trace are."""

    def __init__(self, pieces: Sequence[tuple[File, Piece]], records_of: RecordsOf) -> None:
        self.files = [file for file, _ in pieces]
        self.records_of = records_of
        self._sizes = [piece.size for _, piece in pieces]
        self.places: dict[str, list[tuple[Place, str]]] = defaultdict(list)
        """Of each trace, with the ID that it has there."""
        self._weights: dict[str, float] = defaultdict(float)
        """About how many bytes each trace has."""
        for file_number, (_, piece) in enumerate(pieces):
            each_bytes = piece.size / max(sum(map(len, piece.places.values())), 1)
            names = [(trace, trace) for trace in piece.places]
            names += [(trace, alias) for trace, aliases in piece.aliases.items() for alias in sorted(aliases)]
            for trace, written in names:
                self.places[trace] += [((file_number, number), written) for number in piece.places[written]]
                self._weights[trace] += each_bytes * len(piece.places[written])

    def position(self, trace: str) -> Place:
        """Traces are read fastest in this order."""
        return self.places[trace][0][0]

    def planned(self, lookups: Sequence[Iterable[str]]) -> Callable[[int], OfTrace]:
        """`lookups` are the traces that each lookup needs, in the likely order. The result takes a lookup's number.

        Lookups that follow each other share a window, whose records are read together. Two windows stay in memory.
        """
        windows = list(self._windows(lookups))
        loaded = lru_cache(maxsize=2)(lambda window: _Window(self, window.traces).recordings_of)
        return lambda number: loaded(windows[number])

    def _windows(self, lookups: Sequence[Iterable[str]]) -> Iterator["_Plan"]:
        """The window of each lookup. One ends when it uses enough of the files that it must read."""
        plan = _Plan()
        for lookup in lookups:
            traces = set(lookup)
            files = {file for trace in traces for (file, _), _ in self.places[trace]}
            is_full = plan.held_bytes >= max(plan.largest_bytes, _SMALL_BYTES) or not files <= plan.files
            if is_full and plan.held_bytes * _MOST_PASSES >= plan.read_bytes:
                plan = _Plan()
            for file in files - plan.files:
                plan.read_bytes += self._sizes[file]
                plan.largest_bytes = max(plan.largest_bytes, self._sizes[file])
            plan.held_bytes += sum(self._weights[trace] for trace in traces - plan.traces)
            plan.files |= files
            plan.traces |= traces
            yield plan


class _Plan:
    """The traces of one window, and the files that hold them."""

    def __init__(self) -> None:
        self.traces: set[str] = set()
        self.files: set[int] = set()
        self.held_bytes = 0.0
        self.read_bytes = self.largest_bytes = 0


class _Window:
    """The records of some traces. Their content is decoded when it is asked for."""

    def __init__(self, index: Index, traces: set[str]) -> None:
        self._index = index
        wanted = {place for trace in traces for place, _ in index.places[trace]}
        records = {
            (file, number): record
            for file in sorted({file for file, _ in wanted})
            for number, record in enumerate(index.records_of(index.files[file]))
            if (file, number) in wanted
        }
        self._decoded = lru_cache(maxsize=_DECODED_KEPT)(lambda place: _recorded(records.get(place)))

    def recordings_of(self, trace: str) -> dict[str, Recording]:
        whole: dict[str, Recording] = {}
        for place, written in self._index.places[trace]:
            recordings = self._decoded(place)
            if written not in recordings:
                raise changed_since_opened(self._index.files[place[0]].name)
            for span_id, part in recordings[written].items():
                recording = whole.setdefault(span_id, Recording())
                recording.attributes = {**recording.attributes, **part.attributes}
                recording.events += [event for event in part.events if event not in recording.events]
        return whole


def _recorded(record: Record | Job | None) -> dict[str, dict[str, Recording]]:
    recorder = _Recorder()
    list(recorder.pieces([] if record is None else [record]))
    return recorder.recordings


class _Recorder(Intake):
    """An intake that keeps attributes and events whole, and counts nothing."""

    def __init__(self) -> None:
        super().__init__("")
        self.recordings: dict[str, dict[str, Recording]] = {}

    def add(self, span: Span, keys: tuple[str, ...], items: Sequence[Any], value: Callable[[Any], Any]) -> None:
        self._of(span.trace, span.id).attributes = dict(zip(keys, map(value, items), strict=True))

    def wants_event(self, name: str) -> bool:
        return True

    def add_event(self, trace: str, span_id: str, name: str, attributes: Mapping[str, Any]) -> None:
        self._of(trace, span_id).events.append(Event(name, attributes))

    def add_log(
        self, trace: str, span_id: str, name: str, attributes: Mapping[str, Any], body: Callable[[], Any]
    ) -> None:
        self._of(trace, span_id).events.append(Event(name or str(attributes.get("event.name", "")), attributes, body()))

    def add_kept(self, span: Span, attributes: Mapping[str, Any], recording: Callable[[], Recording]) -> None:
        self.recordings[span.trace] = {span.id: recording()}

    def add_node(self, node: Node) -> None:
        fields = {"input.value": node.input, "output.value": node.output, "error.message": node.error}
        values = {key: value for key, field in fields.items() if (value := _unquoted(value_of(field)))}
        self._of(node.trace, node.id).attributes = values

    def _of(self, trace: str, span_id: str) -> Recording:
        return self.recordings.setdefault(trace, {}).setdefault(span_id, Recording())


def _unquoted(value: object) -> object:
    """Some exports encode a text as JSON once more."""
    return parsed(value) if isinstance(value, str) and value.startswith('"') else value
