"""Tell apart the responses of a relay that gives them all one message ID. Its rows have no request ID."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence

from ae_adapters.reading.meter.metered import Buckets
from ae_adapters.sources.claude_code.transcript import Call, Transcript, by_age

_SHORTEST_RANDOM_ID = 20


class Responses:
    """Finds the response that a row belongs to, within one file."""

    def __init__(self) -> None:
        self._by_row: dict[str, Call] = {}
        self._latest: dict[tuple[str, str], tuple[Call, int]] = {}
        """By message ID and conversation: the latest response, and the number of prompts before its last row."""
        self._repeated: set[str] = set()

    def note(self, message_id: str, row: str, call: Call, prompts: int) -> None:
        """Remember that the row with this UUID belongs to the call."""
        self._by_row[row] = call
        self._latest[message_id, call.parent] = call, prompts
        if call.id != message_id:
            self._repeated.add(message_id)

    def continued(self, known: Call, message_id: str, new: Call) -> Call | None:
        """The response that the single row `new` continues, if any. `known` is an earlier one with its message ID."""
        if known.row not in self._by_row:
            self.note(message_id, known.row, known, known.prompt + 1)
        if new.row in self._by_row:
            return self._by_row[new.row]
        call, prompts = self._latest.get((message_id, new.parent), (known, known.prompt + 1))
        is_suspect = message_id in self._repeated or len(message_id) < _SHORTEST_RANDOM_ID
        if is_suspect and (call.parent != new.parent or prompts != new.prompt + 1):
            return None
        if _input(call.tokens) == _input(new.tokens):
            return call
        if call.final:
            return None
        # A gateway may know the input only when the response ends.
        completes = not (call.tokens and new.tokens) or (new.final and not is_suspect)
        return call if completes else None


def row_key(message_id: str, row: str) -> str:
    """The ID of a response whose message ID is taken. A fork copies its first row, and so arrives at the same ID."""
    return f"{message_id}@{row}"


def tell_apart(files: Sequence[Transcript]) -> None:
    """Rename calls so that two have one ID exactly if they are copies of one response. The oldest keeps its ID."""
    ids = [call.id for file in files for call in file.calls if call.row]
    if len(set(ids)) == len(ids):
        return
    ordered = sorted(files, key=by_age)
    rows = [(message_id_of(call), call, file) for file in ordered for call in file.calls if call.row]
    uses = Counter(message_id for message_id, _, _ in rows)
    repeated = {message_id for message_id, call, _ in rows if call.id != message_id}
    first: dict[str, Call] = {}
    names: dict[Hashable, str] = {}
    renamed: dict[int, dict[str, str]] = defaultdict(dict)
    shared = [row for row in rows if uses[row[0]] > 1]
    for message_id, call, file in sorted(shared, key=lambda row: row[1].echo):
        oldest = first.setdefault(message_id, call)
        is_suspect = message_id in repeated or len(message_id) < _SHORTEST_RANDOM_ID
        differs = call.final and oldest.final and _input(call.tokens) != _input(oldest.tokens)
        name = row_key(message_id, call.row) if call is not oldest and (is_suspect or differs) else message_id
        marks = [(message_id, mark) for mark in _marks(call)]
        same_input = (message_id, _input(call.tokens))
        sought = [*marks, same_input] if call.echo else marks  # an echo may begin at any row of its response
        name = next((names[mark] for mark in sought if mark in names), name)
        for mark in (*marks, same_input):
            names.setdefault(mark, name)
        if name != call.id:
            renamed[id(file)][call.id] = name
    for file in ordered:
        if id(file) in renamed:
            _rename(file, renamed[id(file)])


def _marks(call: Call) -> Iterator[Hashable]:
    """What a copy shares with its original. Some forks give the rows new UUIDs, but they keep the times."""
    yield call.row
    if call.time:
        yield call.time, _input(call.tokens)


def _rename(file: Transcript, names: dict[str, str]) -> None:
    """The IDs of a call's tools and iterations may begin with its own."""

    def renamed(key: str) -> str:
        end = len(key)
        while end > 0 and key[:end] not in names:
            end = key.rfind(":", 0, end)
        return names[key[:end]] + key[end:] if end > 0 else key

    for call in file.calls:
        call.id, call.parent = renamed(call.id), renamed(call.parent)
        for tool in call.tools:
            tool.key = renamed(tool.key)
    for delegation in file.delegations:
        delegation.key = renamed(delegation.key)
    for sighting in file.sightings:
        sighting.key = renamed(sighting.key)


def message_id_of(call: Call) -> str:
    """The ID that the provider or the relay gave it."""
    return call.id.removesuffix(row_key("", call.row)) if "@" in call.id else call.id


def _input(tokens: Buckets | None) -> tuple[int, int, int] | None:
    return (tokens[0], tokens[2], tokens[3] + tokens[4]) if tokens else None
