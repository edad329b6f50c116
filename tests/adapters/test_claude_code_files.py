import gzip
import json
import random

import pytest
from otel_spans import as_json, chat, message

import reading
from ae_kernel import EvidenceError
from ae_kernel.evidence.tables import EventTable, Origin
from claude_code_builders import calls, lines, progress, prompt, read, reply, result, save, session, tasks, tool, usage

RECORDS = (prompt("p1"), reply("a", tool("t", path="SECRET")), result("t"), reply("b"))
CLEAN = lines(*RECORDS)
FORMS = {
    "bom and crlf": b"\xef\xbb\xbf" + CLEAN.replace(b"\n", b"\r\n"),
    "gzip": gzip.compress(CLEAN),
    "blank lines": CLEAN.replace(b"\n", b"\n\n"),
    "no last newline": CLEAN.rstrip(),
    "two records on a line": CLEAN.replace(b"\n", b"", 1),
    "zeros after a crash": CLEAN.replace(b"\n", b"\n\0\0\0", 1),
    "half an emoji": CLEAN.replace(b"SECRET", rb"SECRET\ud83d"),
    "bytes that are no text": CLEAN.replace(b"SECRET", b"SECRET\xff"),
    "long lines": CLEAN.replace(b"SECRET", b"SECRET" * 400_000),
    "an image": lines(prompt("p1", [{"type": "image", "source": {"data": "A" * 2_000_000}}]), *RECORDS[1:]),
    "unknown types": CLEAN + lines({"type": "novel", "message": 3, "data": [1], "usage": "x", "timestamp": 5}),
    "wrong types": lines(*RECORDS, origin="x", isMeta={}, parentUuid=7),
    "counts as text": CLEAN.replace(b": 10,", b': "10",'),
    "times in another zone": CLEAN.replace(b"T09", b"T11").replace(b"+00:00", b"+02:00"),
    "times without a zone": CLEAN.replace(b"+00:00", b""),
    "a list": json.dumps([json.loads(line) for line in CLEAN.splitlines()], indent=1).encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_messy_file_reads_as_a_clean_one(tmp_path, form):
    clean = read(save(tmp_path / "clean/s1.jsonl", CLEAN))
    messy = read(save(tmp_path / "messy/s1.jsonl", FORMS[form]).parent)
    assert (messy.events, messy.edges, messy.warnings) == (clean.events, clean.edges, [])


def test_a_last_line_still_being_written_is_a_doubt(tmp_path):
    traces = read(save(tmp_path / "s1.jsonl", CLEAN[:-30]))
    assert list(calls(traces)) == ["a"]
    assert ([(doubt.code, doubt.where) for doubt in traces.doubts], traces.gaps) == (
        [("missing-records", "s1.jsonl, line 4")],
        {},
    )


def test_a_damaged_response_is_a_gap(tmp_path):
    traces = read(save(tmp_path / "s1.jsonl", CLEAN[:-30] + b"\n" + lines(reply("c"))))
    assert (list(calls(traces)), list(traces.gaps)) == (["a", "b", "c"], ["msg_b"])
    assert traces.warnings[0].startswith("s1.jsonl, line 4: 1 record that cannot be read")


@pytest.mark.parametrize(("count", "gap"), [("input_tokens", "msg_b"), ("cache_read_input_tokens", "msg_b:unknown")])
def test_a_count_of_the_wrong_type_is_a_gap_and_any_other_field_is_dropped(tmp_path, count, gap):
    replies = reply("a", used=usage(speed=3)), reply("b", used=usage() | {count: "many"})
    traces = read(session(tmp_path, prompt("p1"), *replies))
    assert (list(traces.gaps), traces.doubts) == ([gap], [])
    assert calls(traces)["a"].input_tokens == usage()["input_tokens"]


def test_a_session_that_got_nowhere_is_a_task_unless_the_user_stopped_it(tmp_path):
    session(tmp_path, prompt("p1"))
    session(tmp_path, prompt("p2"), prompt("stop", "[Request interrupted by user]"), name="s2")
    assert [(event.task_id, event.event_type) for event in read(tmp_path).events] == [("2026-03-02-p1", "run")]
    assert list(reading.content(tmp_path)) == ["2026-03-02-p1"]


def test_a_run_that_failed_before_any_call_is_a_task_and_its_other_output_is_no_damage(tmp_path):
    failed = {"type": "result", "subtype": "error_during_execution", "session_id": "r", "total_cost_usd": 0}
    traces = read(save(tmp_path / "run.jsonl", b"warning: slow\n" + json.dumps(failed).encode()))
    assert ([(event.event_type, event.status) for event in traces.events], traces.doubts) == ([("run", "error")], [])


def test_utf16_is_read_once_it_is_named(tmp_path):
    path = save(tmp_path / "s1.jsonl", CLEAN.decode().encode("utf-16"))
    with pytest.raises(EvidenceError, match="--encoding"):
        read(tmp_path)
    assert tasks(read(path, encodings=("utf-16",))) == {"p1": ["a", "b"]}


def test_empty_paths_among_others_change_nothing(tmp_path):
    traces = read(session(tmp_path, *RECORDS), save(tmp_path / "e.jsonl", b""), save(tmp_path / "d/x.md", b"").parent)
    assert list(calls(traces)) == ["a", "b"]
    assert traces.doubts == []


def test_other_files_in_a_folder_are_passed_over(tmp_path):
    session(tmp_path / "project", *RECORDS)
    save(tmp_path / "history.jsonl", b'{"display": "SECRET", "sessionId": "s1"}\n')
    save(tmp_path / "project/empty.jsonl", b"")
    save(tmp_path / "project/s1/tool-results/out.json", lines(reply("quoted")))
    (tmp_path / "project/loop").symlink_to(tmp_path)
    traces = read(tmp_path)
    assert list(calls(traces)) == ["a", "b"]
    assert [warning.split(":")[:2] for warning in traces.warnings] == [["history.jsonl", " 1 file of another kind"]]
    assert traces.starts == {"2026-03-02-p1": "s1.jsonl, line 1"}


@pytest.mark.parametrize("name", ["spans.json", "spans.jsonl", "spans.pb"])
def test_spans_in_a_folder_of_transcripts_are_named(tmp_path, name):
    session(tmp_path, *RECORDS)
    spans = [chat(1)]
    save(tmp_path / name, message(spans).SerializeToString() if name == "spans.pb" else as_json(spans))
    (warning,) = read(tmp_path).warnings
    assert name in warning
    assert "--from leaves out ('otel')" in warning


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (None, "no such file"),
        (b"", "no export of Claude Code"),
        (b"SECRET,b\n1,2\n", "holds no call"),
        (gzip.compress(CLEAN)[:-9], "cut off"),
        (CLEAN * 9, "--max-input-bytes"),
        (gzip.compress(CLEAN * 9), "--max-input-bytes"),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_be_used_is_refused_with_the_cause(tmp_path, data, cause):
    path = tmp_path / "s1.jsonl" if data is None else save(tmp_path / "s1.jsonl", data)
    with pytest.raises(EvidenceError, match=cause) as refusal:
        read(path, max_input_bytes=5000)
    assert "SECRET" not in str(refusal.value)


def test_processes_and_detail_change_no_count(tmp_path, monkeypatch):
    for n in range(6):
        session(tmp_path, *RECORDS, prompt(f"q{n}"), reply(n), name=f"s{n}")
    alone, told = read(tmp_path), []
    reading.use_smallest_batches(monkeypatch)
    assert read(tmp_path, processes=2) == alone
    monkeypatch.setattr("ae_adapters.io.workers.START_METHOD", "spawn")
    assert read(tmp_path, processes=2) == alone
    brief = read(tmp_path, progress=lambda *pair: told.append(pair), detail=False)
    assert calls(brief) == calls(alone)
    assert told == sorted(told) and len(set(told)) > 2


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        (CLEAN[40:], True),
        (b'{"parentUuid":null,"message":{"content":"' + b"x" * 2**20, True),
        (b'{"type":"novel"}\n{"type":"summary","summary":"x","leafUuid":"u"}\n', True),
        (b'warning: slow\n{"type":"system","subtype":"init","session_id":"s"', True),
        (b'{"events":[{"arguments":{"parentUuid":"","type":"user","message":""}}]}', False),
        (b'{"resourceSpans":[{"value":' + json.dumps(CLEAN.decode()).encode(), False),
        (b'task_id\targuments\n1\t{"parentUuid":1}\n', False),
        (b'{"arm":"a","task_id":"t","total_cost_usd":1,"session_id":"s"}\n', False),
        (b"", False),
    ],
    ids=range(9),
)
def test_transcripts_are_recognised_by_their_top_level_keys(head, expected):
    assert reading.recognises("claude-code", head) is expected


def slots(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from slots(value[key])


def test_any_value_in_any_field_gives_events_that_the_kernel_accepts(tmp_path):
    rng = random.Random(0)
    values = [None, True, -1, 1.5, 10**30, "", " ", "x", "\ud83d", [], [1], {}, "0001-01-01T00:00:00+09:00"]
    used = usage(iterations=[usage(type="advisor_message")], cache_creation={"ephemeral_1h_input_tokens": 1})
    more = [reply("c", tool("d", "Agent"), used=used), progress("d", "x", reply("e")), result("d", agentId="x")]
    for _ in range(300):
        rows = [json.loads(line) for line in lines(*RECORDS, *more).splitlines()]
        for holder, key in rng.sample(list(slots(rows)), 8):
            holder[key] = rng.choice(values)
        traces = read(save(tmp_path / "s1.jsonl", "".join(json.dumps(row) + "\n" for row in rows).encode()))
        table = EventTable(Origin("s1.jsonl"))
        table.add_rows(traces.events)
        assert not table.problems
        assert len({event.event_id.strip() for event in traces.events}) == len(traces.events)
