import codecs
import gzip
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from google.protobuf import json_format
from hypothesis import given
from hypothesis import strategies as st
from otel_spans import (
    USAGE,
    agent,
    as_base64,
    as_console,
    as_jaeger,
    as_json,
    chat,
    counts,
    document,
    doubted,
    message,
    read,
    span,
    task,
    tool,
)

import reading
from ae_adapters.io.zstandard import zstd
from ae_adapters.sources.otel.protobuf_cuts import cuts_of
from ae_kernel import EvidenceError
from builders import write_json

SPANS = [
    agent(1, (300, 30)),
    chat(2, (200, 20), {USAGE + "cache_read.input_tokens": 150}, parent=1),
    tool(3, {"gen_ai.tool.call.arguments": '{"q": "x"}'}, parent=1),
    chat(4, parent=3),
    chat(5, None, trace=2, failed=True),
]


def lines(spans):
    return b"".join(as_json([one]) + b"\n" for one in spans)


def framed(messages):
    return b"".join(len(one).to_bytes(4, "big") + one for one in messages)


def protobufs(spans):
    return [message([one]).SerializeToString() for one in spans]


def tempo(spans):
    text = as_json(spans).replace(b"resourceSpans", b"batches").replace(b"scopeSpans", b"instrumentationLibrarySpans")
    return text.replace(b'"scope"', b'"instrumentationLibrary"')


ENCODINGS = {
    "lines": lines,
    "lines from Windows": lambda spans: codecs.BOM_UTF8 + lines(spans).replace(b"\n", b"\r\n\r\n"),
    "a line feed first": lambda spans: b"\n" + as_json(spans),
    "indented documents": lambda spans: "".join(json.dumps(document([one]), indent=1) for one in spans).encode(),
    "unknown keys": lambda spans: json.dumps({"note": {"a": "}"}} | document(spans)).encode(),
    "upper-case IDs": lambda spans: as_json(spans, ids=str.upper),
    "array with base64 IDs": lambda spans: json.dumps([document([one], as_base64) for one in spans]).encode(),
    "json_format": lambda spans: json_format.MessageToJson(message(spans)).encode(),
    "snake case": lambda spans: json_format.MessageToJson(message(spans), preserving_proto_field_name=True).encode(),
    "gzip": lambda spans: gzip.compress(lines(spans)),
    "zstd frames": lambda spans: b"".join(zstd.compress(lines([one])) for one in spans),
    "protobuf": lambda spans: b"".join(protobufs(spans)),
    "framed protobuf": lambda spans: framed(protobufs(spans)),
    "framed zstd protobuf": lambda spans: framed(map(zstd.compress, protobufs(spans))),
    "framed zstd JSON": lambda spans: framed(zstd.compress(as_json([one])) for one in spans),
    "resent": lambda spans: lines(spans + spans[1:3]),
    "reversed": lambda spans: lines(spans[::-1]),
    "Tempo": tempo,
    "Tempo's second API": lambda spans: json.dumps({"trace": document(spans, as_base64)}).encode(),
    "Jaeger": as_jaeger,
    "console": as_console,
    "console among prints": lambda spans: as_console(spans, "Working {hard}\n"),
}


def test_spans_become_events_with_edges_and_places(tmp_path):
    traces = read(tmp_path, SPANS)
    assert counts(traces) == [(50, 20, 150, 0), (100, 10, 0, 0), (None, None, 0, 0)]
    assert [event.task_id for event in traces.events] == [task(1)] * 3 + [task(2)]
    assert traces.events[0].timestamp.isoformat() == "2026-07-14T00:00:02+00:00"
    assert list(traces.events[1].arguments) == ["q"] and traces.events[1].arguments != {"q": "x"}
    assert read(tmp_path, SPANS, retain_arguments=True).events[1].arguments == {"q": "x"}
    assert traces.edges == [(traces.events[1].event_id, traces.events[2].event_id)]
    assert traces.starts[task(1)] == f"export, trace {SPANS[0]['trace']}"
    assert (traces.gaps, traces.warnings) == ({}, [])


@pytest.mark.parametrize("name", ENCODINGS)
def test_every_encoding_is_recognised_and_gives_the_same_result(tmp_path, name):
    assert read(tmp_path, SPANS) == read(tmp_path, ENCODINGS[name](SPANS))
    assert reading.recognises("otel", reading.head_of(tmp_path / "export"))


@pytest.mark.parametrize(
    "head",
    [
        b"",
        b"task_id,event_id\nresourceSpans,1\n",
        b'\n{"type": "user", "toolUseResult": {"resourceSpans": []}}',
        b'{"provenance": {}, "events": [{"arguments": {"resourceSpans": [], "spans": [{"spanID": "1"}]}}]}',
        b'{"text": "{\\"resourceSpans\\": [", "more": "resourceSpans", "cut": "\\',
        b'{"data": [{"id": 1}], "batches": [1]}',
    ],
)
def test_other_files_are_not_recognised(head):
    assert not reading.recognises("otel", head)


def test_recognising_does_not_load_protobuf():
    code = "import sys, reading; reading.recognises('otel', b'{}'); sys.exit('google.protobuf' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=Path(reading.__file__).parent, check=False).returncode == 0


def test_a_trace_may_be_spread_over_files_in_any_order(tmp_path):
    (tmp_path / "sub").mkdir()
    paths = [tmp_path / "a.json", tmp_path / "sub" / "b.pb"]
    paths[0].write_bytes(as_json(SPANS[:1]))
    paths[1].write_bytes(message(SPANS[1:]).SerializeToString())
    (tmp_path / "notes.txt").write_text("hello")
    told = []
    whole = reading.read(tmp_path, progress=lambda *done: told.append(done))
    assert ([warning.partition(":")[0] for warning in whole.warnings], whole.doubts) == (["notes.txt"], [])
    assert told == [(60, 100)]
    assert reading.read(*paths) == reading.read(*paths[::-1])
    assert whole.events == reading.read(*paths).events == read(tmp_path, SPANS).events


@pytest.mark.parametrize("name", ["lines", "framed protobuf", "console"])
def test_a_last_record_that_is_still_being_written_is_a_doubt(tmp_path, name):
    traces = read(tmp_path, ENCODINGS[name](SPANS)[:-20])
    assert len(traces.events) == 3
    assert doubted(traces, "cut off")


def test_half_an_emoji_is_read(tmp_path):
    assert counts(read(tmp_path, [chat(1, more={"gen_ai.input.messages": "cut \ud83d"})])) == [(100, 10, 0, 0)]


def test_another_text_encoding_is_read_when_it_is_named(tmp_path):
    content = as_console(SPANS).decode().encode("utf-16")
    assert reading.recognises("otel", content)
    with pytest.raises(EvidenceError, match="--encoding"):
        read(tmp_path, content)
    assert read(tmp_path, content, encodings=("utf-16",)) == read(tmp_path, SPANS)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (as_json(SPANS)[:-9], "cut off"),
        (b'{"resourceSpans": 5}', "export, line 1: cannot be read"),
        (b'{"resourceMetrics": []}', "not only logs or metrics"),
        (as_json([chat(1, traceId="")]), "cannot be read"),
        (as_json([span(1, {"http.method": "GET", "model": "Invoice"})]), "holds no model call"),
    ],
    ids=range(5),
)
def test_a_refusal_names_the_cause(tmp_path, content, words):
    with pytest.raises(EvidenceError, match=words):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("content", "events", "where"),
    [
        (lines(SPANS[:1]) + b'{"resourceSpans": oops}\n' + lines(SPANS[1:]), 4, "export, line 2"),
        (b"".join(protobufs(SPANS))[:-9], 3, "export"),
        (message([chat(1), chat(2, name="marked")]).SerializeToString().replace(b"marked", b"mar\xffed"), 1, "export"),
        (as_json([chat(1, startTimeUnixNano="noon"), chat(2)]), 1, "export"),
    ],
    ids=range(4),
)
def test_damage_beside_sound_spans_is_a_doubt(tmp_path, content, events, where):
    traces = read(tmp_path, content)
    assert (len(traces.events), doubted(traces, f"{where}: 1 record that cannot be read")) == (events, True)


@pytest.mark.parametrize("processes", [1, 2])
def test_a_large_file_of_lines_names_its_damaged_line(tmp_path, monkeypatch, processes):
    reading.use_smallest_batches(monkeypatch)
    rows = [lines([chat(number, more={"note": "long " * 20_000})]) for number in range(1, 21)]
    traces = read(tmp_path, b"".join([*rows[:16], b"{oops}\n", *rows[16:]]), processes=processes)
    assert (len(traces.events), [doubt.where for doubt in traces.doubts]) == (20, ["export, line 17"])


def test_frames_together_are_held_to_the_size_limit(tmp_path):
    content = framed([zstd.compress(as_json(SPANS) + b" " * 9000)] * 2)
    with pytest.raises(EvidenceError, match="--max-input-bytes"):
        read(tmp_path, content, max_input_bytes=15000)


@given(st.sampled_from(sorted(ENCODINGS)), st.integers(0, 10**6), st.binary(max_size=3))
def test_damaged_bytes_are_read_or_refused(tmp_path_factory, name, place, noise):
    content = ENCODINGS[name](SPANS)
    place %= len(content)
    try:
        assert read(tmp_path_factory.getbasetemp(), content[:place] + noise + content[place + 1 :]).events
    except EvidenceError as error:
        assert error.problems[0].fix


@pytest.mark.parametrize("name", ["resent", "protobuf", "framed zstd JSON", "console"])
def test_a_read_that_processes_share_gives_the_same_result(tmp_path, monkeypatch, name):
    reading.use_smallest_batches(monkeypatch)
    assert read(tmp_path, ENCODINGS[name](SPANS), processes=2) == read(tmp_path, SPANS)
    assert doubted(read(tmp_path, lines([*SPANS, chat(9, traceId="")]), processes=2), "cannot be read")


@pytest.mark.parametrize("processes", [1, 2])
@pytest.mark.parametrize("has_one_resource", [False, True])
@pytest.mark.parametrize(("least", "cuts"), [(1, 6), (10**6, 1)])
def test_protobuf_that_is_cut_gives_the_same_result(tmp_path, monkeypatch, processes, has_one_resource, least, cuts):
    spans = [*SPANS[:2], tool(6, {"note": "long " * 400}, parent=1), *SPANS[2:]]
    content = message(spans).SerializeToString() if has_one_resource else b"".join(protobufs(spans))
    whole = read(tmp_path, spans)
    reading.use_smallest_batches(monkeypatch)
    monkeypatch.setattr("ae_adapters.reading.scanning.JOB_BYTES", least)
    assert len(list(cuts_of(io.BytesIO(content), len(content), least))) == cuts
    assert read(tmp_path, content, processes=processes) == whole


@pytest.mark.parametrize("place", range(len(SPANS)))
def test_no_part_of_protobuf_is_passed_over(tmp_path, monkeypatch, place):
    reading.use_smallest_protobuf_parts(monkeypatch)
    whole = protobufs(SPANS)
    short_id = message([SPANS[place]])
    short_id.resource_spans[0].scope_spans[0].spans[0].span_id = b"short"
    for damaged in (whole[place][:-9], short_id.SerializeToString()):
        try:
            traces = read(tmp_path, b"".join([*whole[:place], damaged, *whole[place + 1 :]]))
        except EvidenceError as error:  # no call stands before the damage
            assert (place < 2, error.problems[0].code) == (True, "damaged-input")
        else:
            assert doubted(traces, "cannot be read")


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX links")
@pytest.mark.parametrize("beside", [0, 1])
def test_spans_behind_a_linked_folder_count_once(cli, tmp_path, beside):
    export = tmp_path / "export"
    export.mkdir()
    write_json(tmp_path / "elsewhere" / "spans.json", document([chat(1)]))
    if beside:
        write_json(export / "spans.json", document([chat(2)]))
    for name, target in (("march", "../elsewhere"), ("latest", "march"), ("loop", ".")):
        (export / name).symlink_to(target)
    assert cli("usage", export, "--format=json").json["totals"]["model_calls"] == 1 + beside
