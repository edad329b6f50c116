"""`source.normalized-json@1`: a bundle as one JSON object, read and written."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import Any

import msgspec
from msgspec import Raw
from msgspec.structs import astuple

from ae_adapters.io.formats.cells import CellError
from ae_adapters.io.formats.json_text import (
    decode_any,
    json_errors,
    parse_strict,
    refuse_repeated_keys,
    repeated_key,
    whole_characters,
)
from ae_adapters.io.formats.times import Times, all_standard
from ae_adapters.io.workers import can_share
from ae_adapters.store.bundles import parallel_read
from ae_adapters.store.bundles.parts import Parts
from ae_kernel import EvidenceBundle, EvidenceError, Outcome, Problem, TraceEvent
from ae_kernel.errors import Gather
from ae_kernel.evidence.digest import without_defaults
from ae_kernel.evidence.records import Provenance
from ae_kernel.evidence.tables import EventTable, Origin, OutcomeTable
from ae_kernel.evidence.validation import conform, unknown_key
from ae_kernel.phrases import nearest, quoted

SCHEMA_VERSION = 1

_DOCUMENTS = ("rates", "baseline", "policy", "dependency_edges", "task_manifest", "attributes")
_KEYS = ("schema_version", "events", "outcomes", *_DOCUMENTS, "provenance", "arm", "conversion")
_FIELDS = TraceEvent.__struct_fields__
_CHUNK_BYTES = 250_000
_LONGEST_FIRST_LINE = 1 << 20
_JSON_LINES = re.compile(rb"\s*\{[^\n]*\}\s*\n\s*\{")


class _UsualEvent(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """The fields that most files have. The kernel checks the values, and names every bad one and not only the first."""

    task_id: Any = None
    event_id: Any = None
    event_type: Any = None
    timestamp: datetime | None = None
    name: Any = None
    model: Any = None
    input_tokens: Any = None
    output_tokens: Any = None
    direct_cost_usd: Any = None
    status: Any = None
    arguments: Raw = Raw(b"{}")


_AnyEvent = msgspec.defstruct(
    "_AnyEvent", [(name, Any, None) for name in _FIELDS if name != "arguments"], bases=(_UsualEvent,)
)
_EVENT_DECODERS = (msgspec.json.Decoder(list[_UsualEvent]), msgspec.json.Decoder(list[_AnyEvent]))  # type: ignore[valid-type]
"""The quicker one first."""


class _Key:
    """An object's key that equals no other, so that a repeated key is kept and can be seen."""

    def __init__(self, text: str) -> None:
        self.text = text


_decode_members = msgspec.json.Decoder(dict[_Key, Raw], dec_hook=lambda _, text: _Key(text)).decode


def read_bundle(data: memoryview, name: str, retain_arguments: bool, processes: int = 1) -> Parts:
    """The parts that a bundle or a `traces.json` holds. Raises `EvidenceError`."""
    with json_errors(data, name):
        members, gather = _members(data, name)
        stated = members.get("provenance") and decode_any(members["provenance"])
        provenance = gather(conform, stated, Provenance, f"{name}, provenance") if stated else None
        provenance = provenance or Provenance(source_id="source.normalized-json")
        events = EventTable(Origin(f"{name}, events"), retain_arguments or provenance.arguments_retained)
        gather(_add_events, events, members["events"], processes)
        outcomes = gather(_outcomes, members["outcomes"], f"{name}, outcomes") if "outcomes" in members else None
        documents = {
            key: gather(_document, key, members[key], f"{name}, {key}") for key in _DOCUMENTS if key in members
        }
    if gather.problems:
        raise EvidenceError(gather.problems + events.problems)
    return Parts(events=events, provenance=provenance, outcomes=outcomes, documents=documents)


def bundle_json(bundle: EvidenceBundle) -> bytes:
    """The bundle as JSON that reads back to the same digest and provenance."""
    settings = {"rates": bundle.rates, "baseline": bundle.baseline, "policy": bundle.policy}
    attributes = {"attributes": bundle.attributes} if bundle.attributes else {}
    return document_json(
        {"provenance": bundle.provenance, **without_defaults(settings), **attributes},
        {
            "task_manifest": bundle.task_manifest,
            "outcomes": bundle.outcomes,
            "events": bundle.events,
            "dependency_edges": bundle.dependency_edges,
        },
    )


def document_json(objects: dict[str, object], lists: dict[str, Sequence[object]]) -> bytes:
    """A versioned JSON object with one line for each item of its lists, so that it diffs well."""
    encoder = msgspec.json.Encoder(enc_hook=dict)
    members = [msgspec.json.format(encoder.encode({"schema_version": SCHEMA_VERSION, **objects}))[:-2]]
    for key, items in lists.items():
        if items:
            members.append(
                b'  "%b": [\n    %b\n  ]' % (key.encode(), encoder.encode_lines(items)[:-1].replace(b"\n", b",\n    "))
            )
    return b",\n".join(members) + b"\n}\n"


def lines_by_task(events: Sequence[TraceEvent]) -> dict[str, bytes]:
    """Each task's events, which `document_json` takes as one `Raw` item. They must stand together."""
    encode = msgspec.json.Encoder(enc_hook=dict).encode_lines
    return {task_id: encode(own)[:-1] for task_id, own in groupby(events, attrgetter("task_id"))}


def check_version(version: object, name: str) -> None:
    """Raise `EvidenceError` unless this release reads that `schema_version`."""
    if isinstance(version, bool) or version != SCHEMA_VERSION:
        newer = isinstance(version, int | float) and version > SCHEMA_VERSION
        fix = "Upgrade agent-economics to read it." if newer else f"Write {SCHEMA_VERSION}."
        problem = f"schema_version is {quoted(version)}, and this release reads {SCHEMA_VERSION}"
        raise EvidenceError(code="unsupported-version", where=name, problem=problem, fix=fix)


def _members(data: memoryview, name: str) -> tuple[dict[str, Raw], Gather]:
    fix = (
        "Give one JSON object with an events list, a CSV file of events, or an export that capabilities lists. "
        "Another tool's export needs a mapper: see docs/guides/vendors.md."
    )
    if _JSON_LINES.match(data[:_LONGEST_FIRST_LINE]):
        problem = "holds JSON lines, and its first line is no record of a source that this release reads"
        raise EvidenceError(code="wrong-kind", where=name, problem=problem, fix=fix)
    try:
        try:
            pairs = _decode_members(data)
        except msgspec.DecodeError:
            pairs = _decode_members(whole_characters(data))
    except msgspec.ValidationError:
        raise EvidenceError(code="wrong-kind", where=name, problem="is not a JSON object", fix=fix) from None
    keys = [key.text for key in pairs]
    members = {key.text: raw for key, raw in pairs.items() if raw != Raw(b"null")}
    if "schema_version" in members:
        check_version(decode_any(members["schema_version"]), name)
    unknown = [key for key in keys if key not in _KEYS]
    if "events" not in members or not _is_list(members["events"]):
        misspelt = [unknown_key(key, _KEYS, name) for key in unknown if nearest(key, ["events"])]
        raise EvidenceError(
            [Problem(code="wrong-kind", where=name, problem="has no events list", fix=fix), *misspelt[:3]]
        )
    problems = [unknown_key(key, _KEYS, name) for key in unknown]
    problems += [repeated_key(key, name) for key in _KEYS if keys.count(key) > 1]
    return members, Gather(problems)


def _document(key: str, raw: Raw, where: str) -> Any:
    if key != "dependency_edges":
        return parse_strict(bytes(raw), where)
    with suppress(msgspec.ValidationError):
        return msgspec.json.decode(raw, type=list[tuple[str, str]])  # tuples take less room than lists
    edges = decode_any(raw)
    if not isinstance(edges, list):
        raise EvidenceError(
            code="bad-value", where=where, problem="is not a list", fix="Write a list of pairs of event IDs."
        )
    return edges


def _outcomes(raw: Raw, where: str) -> OutcomeTable:
    table = OutcomeTable(Origin(where))
    fields = Outcome.__struct_fields__
    gather = Gather()
    if not _is_list(raw):
        raise EvidenceError(
            code="bad-value", where=where, problem="is not a list", fix="Write a list with one outcome for each task."
        )
    for piece, rows in _chunks(_items(raw), decode_any):
        plain = set(map(type, rows)) == {dict} and set(fields).issuperset(set().union(*rows))
        if not plain or piece.count(b":") != sum(map(len, rows)):  # with one colon a key, no key can repeat
            gather(refuse_repeated_keys, piece, where)
        if plain:
            table.add_columns({field: [row.get(field) for row in rows] for field in fields})
        else:
            table.add_rows(rows)
    if gather.problems:
        raise EvidenceError(gather.problems + table.problems)
    return table


def _add_events(table: EventTable, raw: Raw, processes: int) -> None:
    times = Times(partial(_timestamps, raw))  # the whole list settles what a date means, in whichever cut
    read = partial(_add_cut, raw, times)
    if can_share(processes):
        cuts = list(_cuts(_items(raw)))
        if parallel_read.fill_in_pieces(table, cuts, read, processes) is not None:
            return
    read(table, slice(None))


def _add_cut(events: Raw, times: Times, table: EventTable, cut: slice) -> None:
    for _, rows in _chunks(_items(events)[cut], _decode_piece):
        _add_rows(table, rows, times)


def _timestamps(events: Raw) -> Iterator[object]:
    return (row.get("timestamp") for row in decode_any(events) if isinstance(row, dict))


def _items(raw_list: Raw) -> memoryview:
    """What stands between the brackets of a JSON list."""
    return memoryview(raw_list)[1:-1]


def _is_list(raw: Raw) -> bool:
    return memoryview(raw)[0] == ord("[")


def _add_rows(table: EventTable, rows: list[Any], times: Times) -> None:
    def read_time(index: int, value: object) -> object:
        try:
            return times.read(value)
        except CellError as error:
            table.refuse(index, "timestamp", error.problem, error.fix)
            return None

    if not isinstance(rows[0], _UsualEvent):
        table.add_rows(rows)
        return
    columns = _columns(rows)
    columns["arguments"] = list(map(bytes, columns["arguments"]))
    if isinstance(rows[0], _AnyEvent):
        stamps = columns["timestamp"]
        columns["timestamp"] = all_standard(stamps) or [read_time(*item) for item in enumerate(stamps)]
    table.add_columns(columns)


def _columns(rows: Sequence[msgspec.Struct]) -> dict[str, Sequence[Any]]:
    values = zip(*map(astuple, rows), strict=True)
    return dict(zip(rows[0].__struct_fields__, values, strict=True))


def _between(items: memoryview) -> re.Pattern[bytes]:
    """What probably stands between two items. A wrong guess leaves a bracket or a quote open, so it fails to decode."""
    first_key = re.match(rb'\s*\{\s*("\w+")', items)
    return re.compile(rb"\}\s*(,)\s*\{\s*" + (first_key[1] if first_key else b""))


def _cuts(items: memoryview) -> Iterator[slice]:
    between, start = _between(items), 0
    while cut := between.search(items, start + parallel_read.PIECE_BYTES):
        yield slice(start, cut.start(1))
        start = cut.end(1)
    yield slice(start, None)


def _chunks(items: memoryview, decode: Callable[[bytes], list[Any]]) -> Iterator[tuple[bytes, list[Any]]]:
    """What stands inside a JSON list, about a thousand items at a time, so that the whole is never in memory twice."""
    between, start, size = _between(items), 0, _CHUNK_BYTES
    while start < len(items):
        cut = between.search(items, start + size)
        end = cut.start(1) if cut else len(items)
        piece = b"".join((b"[", items[start:end], b"]"))
        try:
            rows = decode(piece)
        except msgspec.DecodeError:
            if cut is None:
                raise
            size *= 2
            continue
        if rows:
            yield piece, rows
        start, size = end + 1, _CHUNK_BYTES


def _decode_piece(piece: bytes) -> list[Any]:
    for decoder in _EVENT_DECODERS:
        with suppress(msgspec.ValidationError):
            return decoder.decode(piece)
    rows: list[Any] = decode_any(piece)  # as plain data, for the kernel to say what is wrong with it
    return rows
