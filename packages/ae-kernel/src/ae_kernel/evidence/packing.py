"""The MessagePack bytes that the evidence digest hashes.

MessagePack allows several spellings of one value, and the digest's specification chooses one. msgspec writes the
bytes, because it is quick, and `check_encoder` makes sure that the installed version writes the specified ones.
"""

from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache
from hashlib import sha256
from operator import attrgetter

import msgspec

from ae_kernel.errors import EvidenceError
from ae_kernel.evidence.arguments import Arguments
from ae_kernel.evidence.records import Outcome, TaskEvidence, TaskIdentity, TraceEvent

pack = msgspec.msgpack.Encoder(enc_hook=dict).encode
_pack_records = msgspec.msgpack.Encoder(enc_hook=attrgetter("packed")).encode

_EVENT_DEFAULTS: Mapping[str, object] = {field.name: field.default for field in msgspec.structs.fields(TraceEvent)}
_EVENT_HEADER = b"\xde"  # an event is always a map with a 16-bit size
_DEFAULT_STATUS = _EVENT_DEFAULTS["status"]
_SAMPLE_SHA256 = "360fe8204d9e030e879dc1c37a2b8c19069de5b6a8724429f7a7ff71603eea8a"
"""The hash of `encoder_sample` by the specification. A test computes it without msgspec."""


def pack_task(task: TaskEvidence) -> bytes:
    """The task's events, outcome and edges, without the fields that equal their defaults."""
    for event in task.events:
        # msgspec leaves out a string only if it is the default's very object, so an equal copy takes the slow way.
        if event.status is not _DEFAULT_STATUS and event.status == _DEFAULT_STATUS:
            return _pack_records((list(map(_packed_by_value, task.events)), task.outcome, task.edges))
    return _pack_records((task.events, task.outcome, task.edges))


def _packed_by_value(event: TraceEvent) -> msgspec.Raw:
    fields = msgspec.structs.asdict(event)
    kept = [
        _pack_records(name) + _pack_records(value) for name, value in fields.items() if value != _EVENT_DEFAULTS[name]
    ]
    return msgspec.Raw(_EVENT_HEADER + len(kept).to_bytes(2) + b"".join(kept))


@cache
def check_encoder() -> None:
    """Raises `EvidenceError` if the installed msgspec would give evidence another digest than the specified one."""
    if sha256(_pack_records(encoder_sample())).hexdigest() != _SAMPLE_SHA256:
        raise EvidenceError(
            code="unsupported-library",
            where=f"msgspec {msgspec.__version__}",
            problem="writes other bytes than the evidence digest is defined by, so no digest can be computed",
            fix="Install agent-economics again in a new environment, which brings a version of msgspec that it supports.",
        )


def encoder_sample() -> list[object]:
    """A value on each side of every boundary between two spellings, and a record of each kind."""
    powers = [2**bits for bits in (5, 7, 8, 15, 16, 31, 32, 62)]
    integers = [sign * (power + step) for power in powers for step in (-1, 0, 1) for sign in (1, -1)]
    floats = [0.0, 1.0, 0.5, 0.1, -2.5, 1e300]
    texts = ["\u00e9\U0001f600", *("x" * size for size in (0, 31, 32, 255, 256, 65_535, 65_536))]
    lists = [[None] * size for size in (0, 15, 16)]
    maps = [dict.fromkeys(map(str, range(size)), True) for size in (0, 15, 16)]
    years = (1969, 2026, 2107, 2515)
    times = [datetime(year, 1, 1, microsecond=micro, tzinfo=UTC) for year in years for micro in (0, 1)]
    records = [
        TraceEvent("t", "1", "tool", name=b"".decode(), cache_read_tokens=int("0"), calls=int("1")),
        TraceEvent("t", "2", "model", input_tokens=0, direct_cost_usd=1.0, arguments=Arguments({"a": 1}, {"a": 0})),
        Outcome("t", False, human_minutes=0.0),
        TaskIdentity(task_id="t", input_digest="0", rubric_version="1", trial=0),
    ]
    return [integers, floats, texts, lists, maps, times, bytes(32), records]
