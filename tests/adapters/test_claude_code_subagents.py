import pytest

from claude_code_builders import (
    calls,
    progress,
    prompt,
    read,
    reply,
    result,
    save,
    session,
    subagent,
    tasks,
    tool,
    usage,
)

LATER = [prompt("p2"), reply("z")]
DELEGATED = {"p1": ["a", "child"], "p2": ["z"]}


def delegating(folder, *after, name="Agent"):
    """The subagent works after the second prompt, so only a link can charge it to the first."""
    return session(folder, prompt("p1"), reply("a", tool("d", name, prompt="SECRET job")), *after, *LATER)


@pytest.mark.parametrize("name", ["Task", "Agent", "Skill"])
@pytest.mark.parametrize("place", [".", "subagents", "s1/subagents"])
def test_a_subagent_is_charged_to_the_delegating_task_in_every_layout(tmp_path, place, name):
    path = delegating(tmp_path, result("d", agentId="x", usage=usage(999)), name=name)
    subagent(tmp_path / place, "x", reply("child"))
    traces = read(path)
    assert (tasks(traces), traces.gaps, traces.source_id) == (DELEGATED, {}, "source.claude-code-session-tree")
    assert traces == read(tmp_path) == read(tmp_path, path)


@pytest.mark.parametrize("link", ["meta", "progress", "prompt", "teammate"])
def test_a_subagent_without_a_result_is_linked_by_what_there_is(tmp_path, link):
    path = delegating(tmp_path, *[progress("d", "x", reply("child"))] * (link == "progress"))
    text = {"prompt": "SECRET job", "teammate": '<teammate-message id="lead">\nSECRET job\n</teammate-message>'}
    subagent(tmp_path / "s1/subagents", "x", prompt("q", text.get(link, "SECRET")), reply("child", used=usage(1, 70)))
    save(tmp_path / "s1/subagents/agent-x.meta.json", b'{"toolUseId": "toolu_d"}' if link == "meta" else b"{")
    traces = read(path)
    assert (tasks(traces), traces.gaps, calls(traces)["child"].output_tokens) == (DELEGATED, {}, 70)


def test_subagents_with_one_prompt_each_take_the_nearest_free_delegation(tmp_path):
    turns = [(prompt(f"p{n}"), reply(f"a{n}", tool(f"d{n}", "Task", prompt="SECRET job"))) for n in range(4)]
    session(tmp_path, *(record for turn in turns for record in turn))  # delegations at minutes 1, 3, 5 and 7
    for agent, minute in (("x", 3.4), ("y", 3.5), ("z", 3.6)):
        subagent(tmp_path, agent, prompt("q", "SECRET job"), reply(agent), minute=minute)
    traces = read(tmp_path)
    assert tasks(traces) == {"p0": ["a0", "z"], "p1": ["a1", "x"], "p2": ["a2", "y"], "p3": ["a3"]}
    assert list(traces.gaps) == ["toolu_d3:gap"]


def test_an_inline_sidechain_covers_only_its_own_delegation(tmp_path):
    blocks = [tool("d", "Task", prompt="SECRET one"), tool("e", "Task", prompt="SECRET two")]
    side = [prompt("q", "SECRET one", isSidechain=True), reply("child", isSidechain=True, parentUuid="q")]
    traces = read(session(tmp_path, prompt("p1"), reply("a", *blocks), side[0], *LATER, side[1]))
    assert (tasks(traces), list(traces.gaps)) == (DELEGATED, ["toolu_e:gap"])
    assert traces.source_id == "source.claude-code-jsonl"


def test_workflow_agents_are_linked_by_their_run(tmp_path):
    path = delegating(tmp_path, result("d", runId="wf_1"), name="Workflow")
    run = tmp_path / "s1/subagents/workflows/wf_1"
    subagent(run, "x", reply("child"))
    session(run, reply("never"), name="journal")
    assert tasks(read(path)) == tasks(read(tmp_path)) == DELEGATED
    assert not read(path).gaps


def test_a_nested_subagent_follows_its_parent(tmp_path):
    path = delegating(tmp_path, result("d", agentId="x"))
    subagent(tmp_path / "s1/subagents", "x", reply("child", tool("e", "Agent")), result("e", agentId="deep"))
    assert list(read(path).gaps) == ["toolu_e:gap"]
    subagent(tmp_path / "s1/subagents", "deep", reply("grandchild"), minute=20)
    traces = read(path)
    assert (tasks(traces)["p1"], traces.gaps) == (["a", "child", "grandchild"], {})
    chain = ["msg_a", "toolu_d", "msg_child", "toolu_e", "msg_grandchild"]
    assert traces.edges == sorted((chain[n], chain[n + 1]) for n in range(4))


@pytest.mark.parametrize("again", [tool("e", "Agent"), tool("e", "SendMessage", to="x")])
def test_a_resumed_subagent_is_charged_to_the_task_that_resumed_it(tmp_path, again):
    first = [prompt("p1"), reply("a", tool("d", "Agent")), result("d", agentId="x")]
    answer = result("e", agentId="x") if again["name"] == "Agent" else result("e")
    path = session(tmp_path, *first, prompt("p2"), reply("b", again), answer)
    subagent(tmp_path, "x", reply("early"), prompt("q"), prompt("r"), reply("late"), minute=2)
    assert tasks(read(path)) == {"p1": ["a", "early"], "p2": ["b", "late"]}


def test_a_side_question_that_replays_the_session_adds_only_its_own_call(tmp_path):
    path = session(tmp_path, prompt("p1"), reply("a"), *LATER)
    subagent(tmp_path / "s1/subagents", "aside_question-1", reply("a", requestId="new"), reply("side"))
    assert tasks(read(path)) == {"p1": ["a"], "p2": ["side", "z"]}


def test_undelegated_agents_go_to_the_nearest_task_of_their_own_session(tmp_path):
    path = session(tmp_path, prompt("p1"), reply("a"), {"type": "system", "subtype": "compact_boundary"}, *LATER)
    subagent(tmp_path, "warm", reply("warm"), minute=-5)
    subagent(tmp_path / "s1/subagents", "acompact-1", reply("compact"), minute=2)
    subagent(tmp_path, "other", prompt("q"), reply("other"), of="s2")
    assert (tasks(read(path)), read(path).warnings) == ({"p1": ["a", "compact", "warm"], "p2": ["z"]}, [])
    assert tasks(read(tmp_path))["s2"] == ["other"]
    assert "agent-other.jsonl: 1 subagent file without its session" in read(tmp_path).warnings[0]


def test_a_warm_up_without_its_session_is_no_doubt(tmp_path):
    subagent(tmp_path, "x", prompt("q", "Warmup"), reply("x"))
    subagent(tmp_path, "y", reply("y"))
    assert read(tmp_path).doubts == []


def test_an_agent_id_from_another_session_covers_nothing(tmp_path):
    delegating(tmp_path, result("d", agentId="x"))
    session(tmp_path, prompt("p3"), reply("b", tool("e", "Agent")), result("e", agentId="x"), name="s2")
    subagent(tmp_path / "s2/subagents", "x", reply("child"), of="s2")
    traces = read(tmp_path)
    assert (tasks(traces)["p3"], list(traces.gaps)) == (["b", "child"], ["toolu_d:gap"])


@pytest.mark.parametrize("after", [[], [result("d", agentId="x")], [progress("d", "x", reply("child"))]])
def test_a_delegation_without_its_transcript_is_a_gap(tmp_path, after):
    traces = read(delegating(tmp_path, *after))
    (gap,) = (event for event in traces.events if event.event_type == "gap")
    assert (gap.task_id, gap.direct_cost_usd) == ("2026-03-02-p1", None)
    assert traces.gaps[gap.event_id].where == "s1.jsonl, line 2"


def test_progress_records_give_a_lower_bound(tmp_path):
    assert tasks(read(delegating(tmp_path, progress("d", "x", reply("child"))))) == DELEGATED


def test_a_delegation_that_never_started_is_no_gap(tmp_path):
    assert not read(delegating(tmp_path, result("d", "<tool_use_error>SECRET", error=True))).gaps
