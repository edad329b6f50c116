"""Recomputes evidence digests from docs/internals/digests.md and its field tables, with the standard library alone."""

import json
import re
import struct
from datetime import UTC, datetime, timedelta
from hashlib import sha256

import pytest
from msgspec.structs import force_setattr

from ae_kernel import EvidenceError, Outcome, TaskIdentity, TraceEvent
from ae_kernel.evidence import packing
from builders import BASELINE, POLICY, RATES, ROOT, bundle, evidence, model_call, outcome, tool_call

TEXT = (ROOT / "docs/internals/digests.md").read_text(encoding="utf-8")
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Event(dict):
    """A map with the long header."""


def sized(number, forms):
    """The first form that holds the number, as its marker byte and the number."""
    for marker, code in forms:
        bits = 8 * struct.calcsize(f">{code}")
        if -(2 ** (bits - 1)) <= number < 2**bits:
            return bytes([marker]) + struct.pack(f">{code}", number)
    raise OverflowError(number)


def head(size, fixed, below, *forms):
    return bytes([fixed + size]) if size < below else sized(size, forms)


def pack_integer(value):
    if -32 <= value < 128:
        return struct.pack(">b", value)
    return sized(
        value, zip(range(0xCC, 0xD0), "BHIQ", strict=True) if value > 0 else zip(range(0xD0, 0xD4), "bhiq", strict=True)
    )


def pack_time(value):
    seconds, nanoseconds = (value - EPOCH) // timedelta(seconds=1), value.microsecond * 1000
    if not 0 <= seconds < 2**34:
        return b"\xc7\x0c\xff" + struct.pack(">Iq", nanoseconds, seconds)
    if nanoseconds or seconds >= 2**32:
        return b"\xd7\xff" + struct.pack(">Q", nanoseconds << 34 | seconds)
    return b"\xd6\xff" + struct.pack(">I", seconds)


def pack(value):
    match value:
        case None | bool():
            return {None: b"\xc0", False: b"\xc2", True: b"\xc3"}[value]
        case int():
            return pack_integer(value)
        case float():
            return b"\xcb" + struct.pack(">d", value)
        case str():
            return head(len(value.encode()), 0xA0, 32, (0xD9, "B"), (0xDA, "H"), (0xDB, "I")) + value.encode()
        case bytes():
            return bytes([0xC4, len(value)]) + value
        case datetime():
            return pack_time(value)
        case list():
            return head(len(value), 0x90, 16, (0xDC, "H"), (0xDD, "I")) + b"".join(map(pack, value))
    header = head(len(value), 0x80, 0 if isinstance(value, Event) else 16, (0xDE, "H"), (0xDF, "I"))
    return header + b"".join(pack(k) + pack(v) for k, v in value.items())


def canonical(value):
    if isinstance(value, dict):
        return {key: canonical(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return list(map(canonical, value))
    if type(value) in (int, float):
        return int(value) if value == int(value) and abs(value) < 2**63 else float(value)
    return value


def table(heading):
    section = TEXT.split(f"### {heading}\n")[1].split("\n#")[0]
    return re.findall(r"^\| `(\w+)` \| ([^|]+) \| (?:`(.+)`|never) \|$", section, re.MULTILINE)


def record(heading, row):
    forms = {"float": float, "time": datetime.fromisoformat, "canonical": canonical}
    kept = {}
    for name, form, default in table(heading):
        if name in row and not (default and row[name] == json.loads(default)):
            kept[name] = forms.get(form, lambda value: value)(row[name])
    return kept


def settings(part):
    defaults = {name: json.loads(default) for name, _, default in table("Settings")}
    inner = {key: settings(value) if isinstance(value, dict) else value for key, value in part.items()}
    if "listed" in inner:
        inner["listed"] = list(map(settings, inner["listed"]))
    if inner.get("since"):
        inner["since"] = datetime.fromisoformat(inner["since"])
    required = re.findall(r"`(\w+)`", TEXT.split("must have:")[1].split(".")[0])
    return {key: value for key, value in inner.items() if key in required or value != defaults.get(key)}


def recomputed(document):
    hashes = []
    for label in sorted(document["outcomes"], key=lambda row: row["task_id"]):
        events = [Event(record("Event", row)) for row in document["events"] if row["task_id"] == label["task_id"]]
        events.sort(key=lambda row: ("timestamp" in row, row.get("timestamp", EPOCH), row["event_id"]))
        ids = {row["event_id"] for row in events}
        edges = sorted(edge for edge in document.get("dependency_edges", []) if edge[0] in ids)
        hashes.append(sha256(pack([events, record("Outcome", label), edges])).digest())
    identities = [
        record("Identity", row) for row in sorted(document.get("task_manifest", []), key=lambda r: r["task_id"])
    ]
    parts = [canonical(settings(document[part])) for part in ("rates", "baseline", "policy")]
    return sha256(pack(["agent-economics.evidence@1", *parts, identities, hashes])).hexdigest()


TIMES = [
    *(None, "0001-01-01T00:00:00Z", "1969-12-31T23:59:59.999999Z", "1901-02-03T04:05:06Z", "1970-01-01T00:00:00Z"),
    *("2026-03-20T09:00:00.000001Z", "2106-02-07T06:28:15Z", "2106-02-07T06:28:16Z", "2514-05-30T01:53:03.5Z"),
    *("2514-05-30T01:53:04Z", "9999-12-31T23:59:59.999999Z"),
]
NUMBERS = [sign * (2**bits + n) for bits in (5, 7, 8, 15, 16, 31, 32, 63) for n in (-1, 0, 1) for sign in (1, -1)]
ARGUMENTS = {"z": [*NUMBERS, 1.0, 0.1, -0.0, 1e300, None, True], "é": {"b": {}, "a": []}, "\U0001f600": "", "\uff5e": 1}
ARGUMENTS |= {f"k{size}": "x" * size for size in (*range(26, 36), 255, 256, 65_536)}
CACHES = {f"cache_{kind}_per_million_usd": 0.5 for kind in ("read", "write", "write_1h")}
AUDIO = RATES["large"] | {"input_audio_per_million_usd": 32, "per_web_search_usd": 0.01, "per_page_usd": None}
ASSUME = ("business_value_usd", "human_minutes", "remediation_cost_usd", "incident_loss_usd", "unknown_event_cost_usd")
FULL = {
    "events": [
        *(model_call("é", step, timestamp=time) for step, time in enumerate(TIMES)),
        model_call("b", 1, name="plan", direct_cost_usd=2, status="error", arguments=ARGUMENTS, calls=300)
        | {"cache_read_tokens": 70_000, "cache_write_tokens": 2**33, "cache_write_1h_tokens": 200}
        | {"partial_usage": True, "unknown_calls": True}
        | {"stated_cost_usd": 3, "stated_as_billed": True, "other_units": "input_audio_tokens=9 web_searches=2"},
        model_call("b", 2, input_tokens=None, output_tokens=None, status="ok", calls=1, arguments={}),
        tool_call("b", 3, direct_cost_usd=0, calls=0),
    ],
    "outcomes": [outcome("é", human_minutes=1.5), {"task_id": "b", "acceptable": False, "human_minutes": None}],
    "rates": RATES
    | {"long": RATES["large"] | CACHES | {"long_context": RATES["large"] | CACHES | {"above_input_tokens": 200_000}}}
    | {"blank": {"input_per_million_usd": None, "output_per_million_usd": 1.0, "cache_read_per_million_usd": None}}
    | {"dated": AUDIO | {"listed": [AUDIO | {"since": None}, AUDIO | {"since": "2026-03-01T02:00:00+02:00"}]}}
    | {"tool:blank": {"per_call_usd": None}},
    "baseline": BASELINE,
    "policy": POLICY
    | {"min_expected_net_value_per_attempt_usd": -40.0, "min_incremental_net_value_vs_baseline_usd": -0.5}
    | {"repetition_warning_threshold": 4, "version": "7", "min_tasks": 0, "confidence_level": 0.9}
    | {"max_task_cost_usd": 9, "assume": dict.fromkeys((*ASSUME, "missing_output_tokens", "calls"), 0)},
    "dependency_edges": [["b/2", "b/3"], ["é/1", "é/0"], ["b/1", "b/2"]],
    "task_manifest": [
        {"task_id": "é", "input_digest": "ab" * 32, "rubric_version": "1", "trial": 0, "groups": ["a", "b"]},
        {"task_id": "b", "input_digest": "cd" * 32, "rubric_version": "1", "trial": None, "groups": []},
    ],
    "retain_arguments": True,
}
DEFAULTS = {"repetition_warning_threshold": 3, "min_expected_net_value_per_attempt_usd": 0, "assume": {"calls": None}}


@pytest.mark.parametrize("document", [evidence(20), evidence(policy=POLICY | DEFAULTS), FULL])
def test_the_docs_give_the_digest(document):
    assert recomputed(document) == bundle(document).digest


def test_the_docs_list_every_field():
    made = bundle(FULL)
    for heading, row in (("Event", made.events[0]), ("Outcome", made.outcomes[0]), ("Identity", made.task_manifest[0])):
        assert tuple(name for name, _, _ in table(heading)) == row.__struct_fields__


def by_the_docs(value):
    if isinstance(value, list):
        return list(map(by_the_docs, value))
    headings = {TraceEvent: "Event", Outcome: "Outcome", TaskIdentity: "Identity"}
    if type(value) not in headings:
        return value
    row = json.loads(json.dumps({name: getattr(value, name) for name in value.__struct_fields__}, default=dict))
    kept = record(headings[type(value)], row)
    return Event(kept) if isinstance(value, TraceEvent) else kept


def test_the_docs_give_the_hash_that_the_encoder_is_checked_against():
    assert sha256(pack(by_the_docs(packing.encoder_sample()))).hexdigest() == packing._SAMPLE_SHA256


def test_an_encoder_with_another_spelling_gives_no_digest(monkeypatch):
    usual = packing._pack_records
    long_one, short_one = b"\xcb" + struct.pack(">d", 1), b"\xca" + struct.pack(">f", 1)
    monkeypatch.setattr(packing, "_pack_records", lambda value: usual(value).replace(long_one, short_one))
    packing.check_encoder.cache_clear()
    with pytest.raises(EvidenceError) as refusal:
        _ = bundle().digest
    assert refusal.value.problems[0].code == "unsupported-library"


@pytest.mark.parametrize("document", [evidence(3), FULL])
def test_the_digest_does_not_depend_on_which_object_a_string_is(document):
    made = bundle(document)
    for event in made.events:
        for field in ("status", "name", "model"):
            force_setattr(event, field, getattr(event, field).encode().decode())
    assert made.digest == recomputed(document)


def test_arguments_that_spell_the_default_status_are_hashed():
    events = [tool_call("t00", arguments={"status": "ok"})]
    document = evidence(1, events=events) | {"retain_arguments": True}
    assert bundle(document).digest == recomputed(document)
