import json

import pytest

import reading
from ae_kernel import EvidenceError
from claude_code_builders import calls, counts, prompt, read, reply, result, session, tasks, tool, usage

COMMAND = "<command-name>/review</command-name><command-args>SECRET</command-args>"


def only_call(folder, *rows):
    (call,) = calls(read(session(folder, prompt("p1"), *rows))).values()
    return call


@pytest.mark.parametrize("outputs", [(2, 90, 90), (90, 2, 40)])
def test_rows_of_a_response_are_one_call_with_the_largest_output_and_all_tools(tmp_path, outputs):
    rows = [reply("a", tool(n), used=usage(output=out), requestId=f"r{n}") for n, out in enumerate(outputs)]
    traces = read(session(tmp_path, prompt("p1"), *rows, rows[0]))
    assert [(event.event_type, event.output_tokens) for event in traces.events] == [("model", 90)] + [("tool", 0)] * 3


@pytest.mark.parametrize(
    ("stops", "partial"), [((None, None), True), ((None, "end_turn"), False), (("x", None), False)]
)
def test_a_call_is_partial_unless_some_row_has_a_stop_reason(tmp_path, stops, partial):
    assert only_call(tmp_path, *(reply("a", stop=stop) for stop in stops)).partial_usage is partial


@pytest.mark.parametrize(
    ("total", "split", "writes"), [(100, None, [100, 0]), (100, (30, 70), [30, 70]), (None, (30, 70), [30, 70])]
)
def test_cache_writes_are_split_by_lifetime(tmp_path, total, split, writes):
    lifetimes = split and {"ephemeral_5m_input_tokens": split[0], "ephemeral_1h_input_tokens": split[1]}
    used = usage(cache_read_input_tokens=7, cache_creation_input_tokens=total, cache_creation=lifetimes)
    assert counts(only_call(tmp_path, reply("a", used=used))) == [10, 5, 7, *writes]


@pytest.mark.parametrize(("speed", "model"), [("fast", "big:fast"), ("standard", "big"), ("warp", "big:warp")])
def test_the_speed_of_the_final_row_names_the_model(tmp_path, speed, model):
    assert only_call(tmp_path, reply("a", stop=None), reply("a", used=usage(speed=speed))).model == model


def test_an_advisor_is_a_call_on_its_own_model(tmp_path):
    steps = [usage(type="message"), usage(800, 60, type="advisor_message", model="wise")]
    row = reply("a", used=usage(iterations=steps))
    found = calls(read(session(tmp_path, prompt("p1"), row, row)))
    assert [(call.model, *counts(call)[:2]) for call in found.values()] == [("big", 10, 5), ("wise", 800, 60)]


def test_searches_that_the_server_ran_are_tool_calls(tmp_path):
    row = reply("a", used=usage(server_tool_use={"web_search_requests": 3}))
    _, search = read(session(tmp_path, prompt("p1"), row, row)).events
    assert (search.event_type, search.name, search.calls) == ("tool", "web_search", 3)


@pytest.mark.parametrize(
    "used",
    [{}, "many", usage(0, 0), usage(-1), usage(output=None), {"prompt_tokens": 9}],
)
def test_a_call_without_usable_counts_is_a_gap_and_not_free(tmp_path, used):
    traces = read(session(tmp_path, prompt("p1"), reply("a", used=used)))
    (call,) = traces.events
    assert (call.input_tokens, call.output_tokens, call.direct_cost_usd) == (None, None, None)
    assert traces.gaps["msg_a"].where == "s1.jsonl, line 2"


def test_an_api_error_is_a_free_failed_call_and_a_filler_is_none(tmp_path):
    filler = reply("b", {"type": "text", "text": "No response requested."}, model="<synthetic>", used=usage(0, 0))
    error = reply("a", model="<synthetic>", used=usage(0, 0), isApiErrorMessage=True)
    traces = read(session(tmp_path, prompt("p1"), error, filler))
    assert [(event.status, event.direct_cost_usd) for event in traces.events] == [("error", 0)]
    assert not traces.gaps and not traces.warnings


def test_tool_ids_that_a_gateway_reuses_stay_apart(tmp_path):
    block = tool("x") | {"id": "call_0"}
    traces = read(session(tmp_path, prompt("p1"), reply("a", block), reply("a", block), reply("b", block)))
    assert len({event.event_id for event in traces.events if event.event_type == "tool"}) == 2


@pytest.mark.parametrize(
    "record",
    [
        result("t"),
        prompt("p1"),
        prompt("x", isMeta=True),
        prompt("x", isCompactSummary=True),
        prompt("x", isSidechain=True),
        prompt("x", origin={"kind": "channel"}),
        prompt("x", [{"type": "text", "text": "[Request interrupted by user]"}]),
        prompt("x", "<local-command-stdout>SECRET"),
        prompt("x", "<bash-input>SECRET"),
        prompt("x", "<task-notification>SECRET"),
        {"type": "attachment", "attachment": {"type": "queued_command", "commandMode": "prompt"}},
    ],
)
def test_text_that_is_no_new_prompt_starts_no_task(tmp_path, record):
    assert tasks(read(session(tmp_path, prompt("p1"), reply("a"), record, reply("b")))) == {"p1": ["a", "b"]}


def test_a_slash_command_is_a_task_only_if_the_model_answers_it(tmp_path):
    local = [prompt("c1", COMMAND), prompt("n", "<task-notification>"), reply("b")]
    worked = [prompt("c2", COMMAND), prompt("o", "<local-command-stdout>"), reply("c")]
    path = session(tmp_path, prompt("p1"), reply("a"), *local, *worked)
    assert tasks(read(path)) == {"p1": ["a", "b"], "c2": ["c"]}
    assert {task: content.request for task, content in reading.content(path).items()} == {
        "2026-03-02-p1": "SECRET",
        "2026-03-02-c2": "/review SECRET",
    }


def test_early_calls_go_to_the_first_task_and_a_prompt_without_spend_is_none(tmp_path):
    traces = read(session(tmp_path, reply("a"), prompt("p1"), reply("b"), prompt("p2")))
    assert tasks(traces) == {"p1": ["a", "b"]}
    assert traces.starts == {"2026-03-02-p1": "s1.jsonl, line 2"}


def test_prompts_whose_ids_start_alike_stay_apart(tmp_path):
    path = session(tmp_path, prompt("00000000-1"), reply("a"), prompt("00000000-2"), reply("b"))
    assert tasks(read(path)) == {"00000000": ["a"], "00000000-2": ["b"]}


def test_a_fork_adds_only_its_own_calls_and_renames_no_task(tmp_path):
    shared = [prompt("p1"), reply("a", tool("t")), result("t")]
    original = session(tmp_path, *shared, name="z")
    fork = session(tmp_path, *shared, prompt("p2"), reply("b"), name="f")
    both = read(fork, original)
    assert both == read(original, fork, original)
    assert tasks(both) == {"p1": ["a"], "p2": ["b"]}
    assert set(read(original).events) < set(both.events)
    assert tasks(read(tmp_path, task_unit="session")) == {"z": ["a"], "f": ["b"]}


def test_an_unknown_task_unit_is_refused_with_the_choices(tmp_path):
    with pytest.raises(EvidenceError, match="prompt, request, change or session"):
        read(session(tmp_path, prompt("p1")), task_unit="trace")


@pytest.mark.parametrize(
    ("record", "words"),
    [
        ({"type": "system", "subtype": "compact_boundary", "uuid": "k"}, "1 compaction"),
        ({"type": "system", "subtype": "away_summary", "uuid": "k"}, "1 recap"),
        ({"type": "ai-title", "aiTitle": "SECRET"}, "1 generated title"),
        (reply("b", tool("t", "WebSearch")), "1 web search"),
        (reply("b", model="<synthetic>"), "1 response written by the client"),
    ],
)
def test_unlogged_spend_is_counted_once_in_a_warning(tmp_path, record, words):
    (warning,) = read(session(tmp_path, prompt("p1"), reply("a"), record, record)).warnings
    assert warning.startswith(f"s1.jsonl, line 3: {words}:")


def test_content_stays_out_unless_arguments_are_retained(tmp_path):
    block = tool("t", path="SECRET", limit=7, deep={"SECRET": 1})
    path = session(tmp_path, prompt("p1"), reply("a", block), result("t", error=True))
    traces = read(path)
    assert "SECRET" not in repr(traces)
    assert (json.loads(traces.events[1].arguments), traces.events[1].status) == (
        {"path": "", "limit": 0, "deep": {}},
        "error",
    )
    assert json.loads(read(path, retain_arguments=True).events[1].arguments) == block["input"]
