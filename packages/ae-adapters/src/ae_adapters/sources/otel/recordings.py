"""Note which pieces of the export hold each trace, and decode a piece's attributes and events when they are asked for."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec import Struct

from ae_adapters.families.spans.spans import Intake, Job, Piece, Span
from ae_adapters.io.files import read_bytes
from ae_adapters.io.options import ReadOptions
from ae_adapters.reading.content import changed_since_opened

_PIECES_KEPT = 16


class Event(Struct, frozen=True):
    """An event of a span, or a log record that names the span."""

    name: str
    attributes: Mapping[str, Any]
    body: Any = None


class Recording(Struct):
    """All that the export says about one span."""

    attributes: Mapping[str, Any] = {}
    events: list[Event] = []


class PieceIndex(Intake):
    """An intake that also notes where each trace's spans and log records are. It keeps no content."""

    def __init__(self, group_key: str | None, arguments: bool, wanted: frozenset[str] | None = None) -> None:
        super().__init__(group_key, arguments, wanted)
        self.pieces: dict[str, set[Piece]] = {}

    def add(self, span: Span, keys: tuple[str, ...], items: Sequence[Any], value: Callable[[Any], Any]) -> None:
        """Take a span, and note its piece."""
        super().add(span, keys, items, value)
        self.pieces.setdefault(span.trace, set()).add(self.piece)

    def add_log(
        self, trace: str, span_id: str, name: str, attributes: Mapping[str, Any], body: Callable[[], Any]
    ) -> None:
        """Take a log record, and note its piece."""
        super().add_log(trace, span_id, name, attributes, body)
        self.pieces.setdefault(trace, set()).add(self.piece)

    def absorb(self, other: Intake) -> None:
        """Take what another index collected."""
        super().absorb(other)
        for trace, pieces in other.pieces.items() if isinstance(other, PieceIndex) else ():
            self.pieces.setdefault(trace, set()).update(pieces)

    def __getstate__(self) -> tuple[object, ...]:
        return super().__getstate__(), self.pieces

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        super().__setstate__(state[0])
        self.pieces = state[1]


class _Recorder(Intake):
    """An intake that keeps attributes and events whole, and counts nothing."""

    def __init__(self, file: str) -> None:
        super().__init__(None, arguments=False)
        self.file = file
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

    def _of(self, trace: str, span_id: str) -> Recording:
        return self.recordings.setdefault(trace, {}).setdefault(span_id, Recording())


class Recordings:
    """Keeps the bytes of the last two files, one of spans and one of logs, and the last few decoded pieces."""

    def __init__(self, index: PieceIndex, options: ReadOptions) -> None:
        self._pieces, self._options = index.pieces, options
        self._jobs = lru_cache(maxsize=2)(self._jobs_of)
        self._decoded = lru_cache(maxsize=_PIECES_KEPT)(self._decode)

    def position(self, trace: str) -> Piece:
        """Traces that are read in this order share their pieces."""
        return min(self._pieces[trace])

    def of(self, trace: str) -> dict[str, Recording]:
        """The trace's recordings by span ID. Raises `EvidenceError` if a file is gone or was rewritten."""
        whole: dict[str, Recording] = {}
        for piece in sorted(self._pieces[trace]):
            recordings = self._decoded(piece)
            if trace not in recordings:
                raise changed_since_opened(Path(piece[0]).name)
            for span_id, part in recordings[trace].items():
                recording = whole.setdefault(span_id, Recording())
                recording.attributes = {**recording.attributes, **part.attributes}
                recording.events += [event for event in part.events if event not in recording.events]
        return whole

    def _decode(self, piece: Piece) -> dict[str, dict[str, Recording]]:
        file, number = piece
        recorder = _Recorder(Path(file).name)
        for job in self._jobs(Path(file))[number : number + 1]:
            job(recorder)
        return recorder.recordings

    def _jobs_of(self, path: Path) -> list[Job]:
        from ae_adapters.sources.otel.documents import jobs_of  # loads protobuf

        limit = self._options.max_input_bytes
        data = read_bytes(path, limit)
        return jobs_of(data, self._options.encoding_of(path, True), limit, _Recorder(path.name))
