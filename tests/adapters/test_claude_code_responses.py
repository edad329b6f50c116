"""Responses that share a message ID, and responses that took several attempts."""

import pytest

from claude_code_builders import calls, counts, progress, prompt, read, reply, result, session, subagent, tool, usage

IDS = pytest.mark.parametrize("key", ["same", "0123456789abcdef0123456789"])


def response(key, name, fresh, output=50, stop="tool_use"):
    """Two rows without a request ID. The gateway numbers the tool calls of each response from 0."""
    block = tool(0) | {"id": "call_0"}
    return [
        reply(key, used=usage(fresh, 1), stop=None, uuid=f"{name}-1"),
        reply(key, block, used=usage(fresh, output), stop=stop, uuid=f"{name}-2"),
    ]


def spent(traces):
    return sorted(tuple(counts(call)[:2]) for call in calls(traces).values())


def tools(traces):
    return len({event.event_id for event in traces.events if event.event_type == "tool"})


@IDS
@pytest.mark.parametrize("stop", ["tool_use", None])
def test_other_input_counts_mean_another_call(tmp_path, key, stop):
    rows = [row for n in (100, 200, 300) for row in response(key, n, n, stop=stop)]
    traces = read(session(tmp_path, prompt("p"), *rows, *rows[:4]))
    assert (spent(traces), tools(traces)) == ([(100, 50), (200, 50), (300, 50)], 3)


def test_another_prompt_means_another_call(tmp_path):
    rows = [prompt("p"), reply("same", uuid="a"), prompt("q"), reply("same", uuid="b")]
    assert [call.task_id[-1] for call in calls(read(session(tmp_path, *rows))).values()] == ["p", "q"]


def test_a_response_without_usage_does_not_hide_in_the_one_before(tmp_path):
    assert (
        len(read(session(tmp_path, prompt("p"), reply("same", uuid="a"), reply("same", used={}, uuid="b"))).gaps) == 1
    )


@IDS
def test_sessions_and_subagents_keep_their_calls_and_a_fork_adds_only_its_own(tmp_path, key):
    shared = [prompt("p"), *response(key, "a", 100), *response(key, "b", 200)]
    session(tmp_path, *shared)
    session(tmp_path, *shared, prompt("q"), *response(key, "c", 300), name="fork")
    session(tmp_path, *shared[3:], name="tail", minute=3)
    session(tmp_path, prompt("r"), *response(key, "d", 100), name="other", minute=90)
    subagent(tmp_path, "x", *response(key, "e", 100, 70))
    traces = read(tmp_path)
    assert (spent(traces), tools(traces)) == ([(100, 50), (100, 50), (100, 70), (200, 50), (300, 50)], 5)
    assert set(read(tmp_path / "s1.jsonl").events) < set(traces.events)


def test_a_fork_may_begin_at_a_later_response(tmp_path):
    rows = [prompt("p"), *response("same", "a", 100), *response("same", "b", 200)]
    session(tmp_path, *rows)
    session(tmp_path, *rows[3:], name="tail", minute=3)
    assert spent(read(tmp_path)) == [(100, 50), (200, 50)]


def test_a_fork_with_new_row_ids_is_still_a_copy(tmp_path):
    session(tmp_path, prompt("p"), *response("same", "a", 100), *response("same", "b", 200))
    session(tmp_path, prompt("q"), *response("same", "c", 100), *response("same", "d", 200), name="fork")
    assert spent(read(tmp_path)) == [(100, 50), (200, 50)]


def test_an_echo_of_a_subagent_is_no_further_call(tmp_path):
    own = [*response("same", "b", 200), *response("same", "c", 300)]
    echoes = [progress("d", "x", row) for row in own[1::2]]
    session(tmp_path, prompt("p"), reply("same", tool("d", "Agent"), uuid="a"), *echoes, result("d", agentId="x"))
    subagent(tmp_path, "x", *own)
    assert spent(read(tmp_path)) == [(10, 5), (200, 50), (300, 50)]


def test_a_gateway_with_sound_ids_may_correct_its_input_count(tmp_path):
    key = "0123456789abcdef0123456789"
    rows = [reply(key, used=usage(90, 1), stop=None, uuid="a"), reply(key, used=usage(100, 50), uuid="b")]
    session(tmp_path, prompt("p"), *rows)
    subagent(tmp_path, "aside", rows[1] | {"uuid": "replayed"})
    assert spent(read(tmp_path)) == [(100, 50)]


@pytest.mark.parametrize(("output", "warnings"), [(30, 0), (0, 1)])
def test_a_declined_attempt_is_a_call_on_its_own_model(tmp_path, output, warnings):
    steps = [
        usage(800, output, type="message", model="shy"),
        usage(4, 2, type="message", model="big"),
        usage(6, 3, type="fallback_message", model="big"),
    ]
    row = reply("a", used=usage(iterations=steps))
    session(tmp_path, prompt("p"), reply("first"))
    subagent(tmp_path, "x", row, row)
    traces = read(tmp_path)
    found = [(call.model, *counts(call)[:2]) for call in calls(traces).values()]
    assert found[1:] == [("big", 10, 5), ("shy", 800, output)]
    assert len(traces.warnings) == warnings
