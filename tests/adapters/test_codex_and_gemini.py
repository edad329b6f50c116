"""Codex rollouts and streams, and Gemini CLI chats."""

import gzip
import json

import pytest

import coding_agent_builders as b
import reading
from ae_adapters import ReadOptions
from ae_adapters.io.executor import Executor
from ae_adapters.reading import driver
from ae_adapters.reading.tasks import Request
from coding_agent_builders import answered, asked, count, event, header, item, lines, rollout, turn
from reading import read


@pytest.fixture
def save(tmp_path):
    def write(name, data):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return write


def contents(path):
    return list(reading.content(path).values())


def calls(traces):
    models = [event for event in traces.events if event.event_type == "model"]
    return [(e.input_tokens, e.output_tokens, e.cache_read_tokens, e.cache_write_tokens) for e in models]


CODEX, GEMINI = (30, 7, 60, 10), (42, 12, 60, 0)


def test_a_repeated_count_and_its_record_are_one_call(save):
    record = ("token_usage_record", {"usage": b.usage(), "response_id": "r"})
    path = save("a", rollout(1, *turn(2), record, count(1), count(1), ("new", {"model": 3}), count(2)))
    traces = read(path)
    assert (calls(traces), traces.doubts) == ([CODEX] * 2, [])
    _, [[task]] = driver.read(
        [path], Request(options=ReadOptions()), Executor(), driver.Finish(lambda part: part.tasks.values())
    )
    assert [step.response_id for step in task.steps] == ["r", ""]


def test_copies_a_fork_and_a_stream_add_nothing(save, tmp_path):
    own = (*turn(2), count(1))
    save("a.jsonl", rollout(1, *own))
    save("cut.jsonl", rollout(1, *own, count(2))[:-30])
    save("b.jsonl.gz", gzip.compress(rollout(1, *own, count(2))))
    save("fork.jsonl", rollout(3, *own, *turn(4), count(1), count(2), minute=1, forked_from_id=b.ordered_id(1)))
    save("out.txt", b"Reading the prompt\n" + b.stream(1, b.completed(2)))
    traces = read(tmp_path)
    assert (calls(traces), len(traces.starts), traces.gaps) == ([CODEX] * 3, 2, {})


def test_a_subagent_of_a_later_day_is_charged_to_its_task_and_is_a_gap_if_absent(save):
    parent = save("2026/05/01/a.jsonl", rollout(1, *turn(2), *b.spawn(3), count(1), *turn(5), count(2)))
    assert len(read(parent).gaps) == 1
    save("2026/05/02/b.jsonl", rollout(3, *turn(4), count(1), minute=9, source=b.child_of(1)))
    traces = read(parent, attributes=("agent", "project"))
    delegated = [event.task_id for event in traces.events if traces.agents[event.event_id] == "explorer"]
    assert (delegated, traces.gaps) == (["2026-05-01-00000002"], {})
    assert set(traces.attributes["project"].values()) == {"/shop"}


UNORDERED_TURN = (event("task_started", turn_id="rollout-7"), *turn(0)[1:])
COMPACTED = ("compacted", {"message": ""})
FORK = {"forked_from_id": b.ordered_id(1)}


@pytest.mark.parametrize(
    ("before", "after", "meta", "own_calls", "gaps"),
    [
        pytest.param((*turn(2), count(1)), (*turn(4), count(2)), FORK, 1, 0, id="not migrated"),
        pytest.param((count(1),), (*turn(4), count(2)), {}, 1, 0, id="not migrated, and no turn is copied"),
        pytest.param((*UNORDERED_TURN, count(1), *turn(2)), (*turn(4), count(2)), FORK, 1, 0, id="of an old parent"),
        pytest.param((*turn(2), count(1)), (), FORK, 0, 0, id="not yet at work"),
        pytest.param((*turn(4), count(1), count(2)), (), {}, 2, 0, id="migrated"),
        pytest.param((*turn(2), count(1), *turn(4), count(2)), (), FORK, 1, 0, id="a migrated fork"),
        pytest.param((*turn(4), count(1)), (*turn(5), count(2)), {}, 2, 0, id="resumed"),
        pytest.param((*UNORDERED_TURN, count(1)), (), {}, 1, 0, id="unordered turns"),
        pytest.param((*UNORDERED_TURN, count(1)), (), FORK, 0, 1, id="a fork with unordered turns"),
        pytest.param((*UNORDERED_TURN, count(1)), (*turn(5), count(2)), FORK, 1, 1, id="such a fork, resumed"),
        pytest.param((*turn(4), COMPACTED, count(8)), (), {}, 1, 1, id="cut at a turn"),
        pytest.param((COMPACTED, count(8), *turn(5), count(9)), (), FORK, 1, 1, id="cut within a turn"),
        pytest.param((COMPACTED, count(8)), (), {}, 0, 1, id="cut within the last turn"),
    ],
)
def test_a_subagents_own_calls_before_its_boundary_count_or_are_a_gap(
    save, tmp_path, before, after, meta, own_calls, gaps
):
    save("a.jsonl", rollout(1, *turn(2), *b.spawn(3), count(1)))
    child = rollout(3, *before, *after, source=b.child_of(1), subagent_history_start_ordinal=len(before) + 1, **meta)
    save("b.jsonl", lines(*(json.loads(line) | {"ordinal": n} for n, line in enumerate(child.splitlines()))))
    traces = read(tmp_path)
    assert (len(calls(traces)) - 1, len(traces.gaps), len(traces.starts)) == (own_calls, gaps, 1)


def test_an_unmarked_copy_of_another_thread_is_warned_of(save):
    traces = read(save("a", rollout(3) + rollout(1, *turn(2), count(1))))
    assert "counts twice" in traces.warnings[0]


def test_a_review_finds_its_subagent_by_time(save, tmp_path):
    save("a.jsonl", rollout(1, *turn(2), count(1), event("entered_review_mode"), *turn(3)))
    save("b.jsonl", rollout(4, *turn(5), count(1), source={"subagent": "review"}, parent_thread_id=b.ordered_id(1)))
    traces = read(tmp_path)
    assert (len(calls(traces)), len(traces.starts), traces.gaps) == (2, 2, {})


@pytest.mark.parametrize(("unit", "tasks"), [("prompt", 3), ("request", 2), ("session", 1)])
def test_task_units(save, unit, tasks):
    path = save("a", rollout(1, *turn(2), count(1), *turn(3, "yes"), count(2), *turn(4), count(3)))
    assert len(read(path, task_unit=unit).starts) == tasks


def doubts(traces):
    return [doubt.code for doubt in traces.doubts]


@pytest.mark.parametrize(
    "log",
    [
        rollout(1, *turn(2), count(1), count(2)),
        lines(header(), asked("u"), answered("a"), answered("b")),
        b.document(asked("u"), answered("a"), answered("b")),
    ],
    ids=["rollout", "chat", "document"],
)
def test_a_cut_file_keeps_its_whole_records_and_is_a_doubt(save, log):
    traces = read(save("a", log[:-30]))
    assert (len(calls(traces)), doubts(traces), traces.gaps) == (1, ["missing-records"], {})


def test_usage_that_is_damaged_or_never_came_is_a_gap(save):
    assert len(read(save("a", rollout(1, *turn(2), count(1), count(2))[:-30] + b"\n")).gaps) == 1
    assert len(read(save("b", b.stream(1))).gaps) == 1
    assert len(read(save("c", lines(header(), asked("u"), answered("a"), answered("b"))[:-30] + b"\n")).gaps) == 1


def test_a_first_turn_that_still_runs_is_no_gap(save):
    traces = read(save("a", rollout(1, *turn(2), item("function_call", name="ls", call_id="c"))))
    assert (traces.gaps, doubts(traces), len(traces.estimates)) == ({}, [], 1)


def test_other_output_in_a_stream_is_no_damage(save):
    chatter = b"[warn] Reading the prompt, slowly\n" * 5
    assert doubts(read(save("a", chatter + b.stream(1, b.completed()) + b"Done"))) == []
    assert doubts(read(save("b", b.stream(1, b.completed()) + b'{"type": "turn.\n'))) == ["missing-records"]


def test_a_run_that_failed_before_any_step_is_a_task_and_one_taken_back_is_not(save, tmp_path):
    failed, taken_back = (*turn(3), event("error", message="500")), (*turn(4), event("turn_aborted"))
    save("a.jsonl", rollout(1, *turn(2), count(1), *failed, *taken_back))
    save("crashed.jsonl", rollout(5, *turn(6)))
    runs = [(each.task_id[-1], each.status) for each in read(tmp_path).events if each.event_type == "run"]
    assert runs == [("3", "error"), ("6", "ok")]


def test_a_subagent_without_its_session_is_a_doubt(save):
    assert doubts(read(save("a", rollout(3, *turn(4), count(1), source=b.child_of(1))))) == ["missing-records"]


def test_a_service_tier_holds_for_the_calls_until_the_next_setting(save):
    fast, standard = (event("thread_settings_applied", thread_settings={"service_tier": t}) for t in ("priority", None))
    traces = read(save("a", rollout(1, *turn(2), count(1), fast, count(2), standard, count(3))))
    assert [call.model.partition(":")[2] for call in traces.events] == ["", "priority", ""]


def test_a_resumed_stream_counts_its_last_total(save):
    traces = read(save("a", b.stream(1, b.completed()) + b.stream(1, b.completed(2))))
    assert (calls(traces), len(traces.events)) == ([(60, 14, 120, 20)], 3)


def test_codex_content_is_read_on_demand_and_is_in_no_event(save):
    work = (
        item("function_call", name="exec_command", arguments='{"cmd": "pytest secret"}', call_id="c"),
        item("function_call_output", call_id="c", output="Process exited with code 1"),
        item("message", role="assistant", content=[{"type": "output_text", "text": "It fails"}]),
    )
    path = save("a", rollout(1, *turn(2), *work, count(1), *turn(3, "Why?")))
    (task,) = contents(path)
    assert (task.request, task.answer, task.next_prompt) == ("Fix it", "It fails", "Why?")
    assert [(step.kind, step.input, step.failed) for step in task.steps] == [("test", "pytest secret", True)]
    assert "secret" not in repr(read(path))


def test_rewritten_rewound_and_resumed_messages_count_once(save, tmp_path):
    history = (asked("u"), answered("a"))
    save("session-1.json", b.document(*history))
    later = (*history, answered("a"), {"$rewindTo": "u"}, asked("v"), answered("b"), {"$set": {"messages": history}})
    save("session-1.jsonl", lines(header(), *later))
    traces = read(tmp_path)
    assert (calls(traces), len(traces.starts)) == ([GEMINI] * 2, 2)
    assert [(task.request, task.answer) for task in contents(tmp_path)] == [("Fix it", "Done")] * 2


@pytest.mark.parametrize(
    ("name", "session", "link"), [("s1/x.jsonl", "x", {"agentId": "x"}), ("session-2.jsonl", "s1", {})]
)
def test_a_gemini_subagent_is_charged_to_its_task(save, name, session, link):
    tool = {"id": "t", "name": "invoke_agent", "args": {"agent_name": "generalist"}} | link
    parent = save("session-1.jsonl", lines(header(), asked("u"), answered("a", toolCalls=[tool])))
    assert len(read(parent).gaps) == 1
    save(name, lines(header(session, kind="subagent"), asked("v"), answered("b")))
    traces = read(parent, attributes=("agent",))
    assert (calls(traces), len(traces.starts), traces.gaps) == ([GEMINI] * 2, 1, {})
    assert traces.agents["b"] == "generalist"


def test_a_message_with_tokens_is_a_call_whatever_its_type(save):
    assert calls(read(save("a", lines(header(), asked("u"), answered("a", type="model"))))) == [GEMINI]


def test_a_response_without_tokens_is_not_free(save):
    messages = (asked("u"), answered("a"), answered("b", tokens=None), asked("v"), answered("c", tokens=None))
    traces = read(save("a", b.document(*messages)))
    assert (traces.events[0].partial_usage, len(traces.gaps)) == (True, 1)


LAYOUTS = {
    "indented": lambda records: "".join(json.dumps(record, indent=2) + "\r\n" for record in records),
    "a list": json.dumps,
    "an indented list after a BOM": lambda records: "\ufeff" + json.dumps(records, indent=1),
    "sorted": lambda records: "".join(json.dumps(record | {"a": {}}, sort_keys=True) + "\n" for record in records),
    "fenced": lambda records: "# Saved on Monday\n```json\n" + lines(*records).decode() + "```\n",
}
LOGS = {
    "a fork": rollout(3, *turn(2), count(1), *turn(4), count(2), forked_from_id=b.ordered_id(1), cli_version="1"),
    "a chat": lines(header(), asked("u"), answered("a")),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("log", LOGS)
def test_a_log_in_another_layout_has_the_same_calls(save, log, layout):
    records = [json.loads(line) for line in LOGS[log].splitlines()]
    plain, rearranged = read(save("a/log", LOGS[log])), read(save("b/log", LAYOUTS[layout](records).encode()))
    assert len(calls(plain)) == 1
    assert (calls(rearranged), set(rearranged.starts), rearranged.gaps) == (calls(plain), set(plain.starts), {})
