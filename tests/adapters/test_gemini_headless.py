"""The JSON output of `gemini -p`, on synthetic runs."""

import json

import pytest

import reading
from ae_kernel import EvidenceError
from claude_code_builders import save
from coding_agent_builders import answered, asked, header, lines, printed, totals
from reading import read

CHAT = lines(header(), asked("u"), answered("a"), answered("b"))


def output_tokens(traces):
    return sum(event.output_tokens or 0 for event in traces.events)


def test_a_run_is_one_task_with_its_totals_by_model_and_tool(tmp_path):
    run = printed(tools={"read_file": {"count": 3, "fail": 1}}, large=totals(2, errors=1), small=totals())
    traces = read(save(tmp_path / "out.json", run))
    rows = [
        (
            each.model or each.name,
            each.status,
            each.calls,
            each.input_tokens,
            each.output_tokens,
            each.cache_read_tokens,
        )
        for each in traces.events
    ]
    assert rows == [
        ("large", "ok", 2, 84, 24, 120),
        ("large", "error", 1, 0, 0, 0),
        ("small", "ok", 1, 42, 12, 60),
        ("read_file", "ok", 2, 0, 0, 0),
        ("read_file", "error", 1, 0, 0, 0),
    ]
    assert (traces.source_id, len(traces.starts), traces.warnings) == ("source.gemini-cli", 1, [])


@pytest.mark.parametrize("session", ["s1", None])
def test_beside_the_chat_of_its_session_a_run_adds_nothing(tmp_path, session):
    alone = read(save(tmp_path / "session-1.jsonl", CHAT))
    save(tmp_path / "out.json", printed(session, large=totals(2), router=totals(3)))
    both = read(tmp_path)
    assert (both.events, both.doubts) == (alone.events, [])


@pytest.mark.parametrize(("session", "doubts"), [("s2", []), (None, ["split-tasks"])])
def test_beside_another_chat_a_run_counts_and_is_a_doubt_if_it_names_no_session(tmp_path, session, doubts):
    save(tmp_path / "session-1.jsonl", CHAT)
    save(tmp_path / "out.json", printed(session, large=totals(3)))
    traces = read(tmp_path)
    assert (output_tokens(traces), [doubt.code for doubt in traces.doubts]) == (60, doubts)


@pytest.mark.parametrize(("unit", "tasks"), [("prompt", 2), ("session", 1)])
def test_a_resumed_run_adds_up_and_a_copy_does_not(tmp_path, unit, tasks):
    first, resumed = printed(large=totals()), printed(large=totals(latency_ms=800))
    save(tmp_path / "all.json", first + resumed)
    save(tmp_path / "copy.json", json.dumps(json.loads(first), sort_keys=True).encode())
    traces = read(tmp_path, task_unit=unit)
    assert (output_tokens(traces), len(traces.starts)) == (24, tasks)


@pytest.mark.parametrize("other", [b"Loaded cached credentials.\n", b"[WARN] Skipping a, b\n" * 5])
def test_other_output_is_no_damage(tmp_path, other):
    save(tmp_path / "out.txt", other + printed(large=totals()) + other + printed("s2", large=totals()) + other)
    traces = read(tmp_path)
    assert (output_tokens(traces), traces.warnings) == (24, [])


def test_blank_lines_change_nothing(tmp_path):
    assert output_tokens(read(save(tmp_path / "out.json", printed(large=totals()).replace(b"\n", b"\n  \n")))) == 12


def test_a_run_that_prints_only_an_error_is_a_task_of_unknown_cost(tmp_path):
    failed = {"session_id": "s2", "error": {"type": "FatalTurnLimitedError", "message": "Too many turns", "code": 53}}
    save(tmp_path / "a.json", printed(large=totals()))
    save(tmp_path / "b.json", json.dumps(failed, indent=2).encode())
    traces = read(tmp_path)
    assert (len(traces.starts), len(traces.gaps)) == (2, 1)
    contents = reading.content(tmp_path).values()
    assert [(task.answer, task.errors) for task in contents] == [("Done", ()), ("", ("Too many turns",))]


def test_responses_without_tokens_are_not_free(tmp_path):
    untold = totals() | {"tokens": totals(0)["tokens"]}
    assert len(read(save(tmp_path / "out.json", printed(large=totals(), small=untold))).gaps) == 1


@pytest.mark.parametrize("second", [printed("s2", large=totals())[:-200], printed("s2", large={"tokens": {}})])
def test_a_run_that_cannot_be_read_is_a_doubt(tmp_path, second):
    traces = read(save(tmp_path / "out.json", printed(large=totals()) + second))
    assert (output_tokens(traces), [doubt.code for doubt in traces.doubts]) == (12, ["missing-records"])


def test_a_lone_run_that_is_cut_off_is_refused(tmp_path):
    with pytest.raises(EvidenceError, match="cut off"):
        read(save(tmp_path / "out.json", printed(large=totals())[:-200]))
