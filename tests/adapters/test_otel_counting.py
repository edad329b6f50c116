import json

import pytest
from otel_spans import USAGE, agent, as_console, chat, counts, doubted, read, span, task, tool, warned

READ, ID = USAGE + "cache_read.input_tokens", "gen_ai.response.id"
PLAIN, UNKNOWN = (100, 10, 0, 0), (None, None, 0, 0)

DIALECTS = {
    "old conventions": {"gen_ai.request.model": "m", USAGE + "prompt_tokens": 100, USAGE + "completion_tokens": 10}
    | {USAGE + "cache_read_input_tokens": 60, USAGE + "cache_creation_input_tokens": 30},
    "two spellings at once": chat(1)["attributes"]
    | {USAGE + "prompt_tokens": 100, READ: 60, USAGE + "details.cache_read_tokens": 60}
    | {USAGE + "cache_write.input_tokens": 30, USAGE + "cache_creation.input_tokens": 30},
    "counts as text": chat(1, ("100", 10.0), {READ: "60", USAGE + "cache_creation.input_tokens": 30})["attributes"],
    "OpenInference": {"openinference.span.kind": "LLM", "llm.model_name": "m", "llm.token_count.prompt": 100}
    | {"llm.token_count.completion": 10, "llm.token_count.prompt_details.cache_read": 60}
    | {"llm.token_count.prompt_details.cache_write": 30},
    "Vercel 5": {"ai.operationId": "ai.generateText.doGenerate", "ai.model.id": "m", "ai.usage.promptTokens": 10}
    | {"ai.usage.completionTokens": 10}
    | {
        "ai.response.providerMetadata": json.dumps(
            {
                "anthropic": {
                    "usage": {"input_tokens": 10, "cache_read_input_tokens": 60},
                    "cacheCreationInputTokens": 30,
                }
            }
        )
    },
    "Vercel 6": {"ai.operationId": "ai.streamText.doStream", "ai.model.id": "m", "ai.usage.inputTokens": 100}
    | {"ai.usage.outputTokens": 10, "ai.usage.inputTokenDetails.cacheReadTokens": 60}
    | {"ai.usage.inputTokenDetails.cacheWriteTokens": 30, "ai.usage.inputTokenDetails.noCacheTokens": 10},
    "Langfuse": {"langfuse.observation.type": "generation", "langfuse.observation.model.name": "m"}
    | {
        "langfuse.observation.usage_details": json.dumps(
            {"input": 10, "output": 4, "output_reasoning": 6, "input_cache_read": 60, "input_cache_creation": 30}
        )
    },
    "MLflow": {"mlflow.spanType": '"CHAT_MODEL"', "mlflow.llm.model": '"m"'}
    | {
        "mlflow.chat.tokenUsage": {"input_tokens": 100, "output_tokens": 10}
        | {"cache_read_input_tokens": 60, "cache_creation_input_tokens": 30}
    },
    "LiteLLM": chat(1)["attributes"]
    | {
        "metadata.usage_object": str(
            {"prompt_tokens_details": {"cached_tokens": 60, "audio": None}, "cache_creation_input_tokens": 30}
        )
    },
    "Logfire": {"request_data": '{"model": "m"}'}
    | {
        "response_data": json.dumps(
            {
                "usage": {
                    "input_tokens": 10,
                    "output_tokens": 10,
                    "cache_read_input_tokens": 60,
                    "cache_creation_input_tokens": 30,
                }
            }
        )
    },
}


@pytest.mark.parametrize("name", DIALECTS)
def test_cache_tokens_are_counted_once_in_every_dialect(tmp_path, name):
    traces = read(tmp_path, [span(1, DIALECTS[name])])
    assert counts(traces) == [(10, 10, 60, 30)]
    assert traces.events[0].model == "m"


def test_claude_code_spans_leave_the_cache_out_of_their_input(tmp_path):
    usage = {"model": "m", "input_tokens": 100, "output_tokens": 10, "cache_read_tokens": 60, "speed": "fast"}
    spans = [
        span(1, usage, name="claude_code.llm_request"),
        span(2, {"tool_name": "Bash"}, name="claude_code.tool"),
        span(3, {"tool_name": "Bash"}, name="claude_code.tool.execution", parent=2),
        span(4, {"model": "m", "success": False}, name="claude_code.llm_request"),
    ]
    traces = read(tmp_path, spans)
    assert counts(traces) == [(100, 10, 60, 0), UNKNOWN]
    assert [(e.model or e.name, e.status) for e in traces.events] == [("m:fast", "ok"), ("Bash", "ok"), ("m", "error")]


def test_one_call_with_more_cache_than_input_decides_for_its_library_and_provider(tmp_path):
    claude = {"gen_ai.request.model": "claude-x", READ: 60}
    spans = [
        chat(1, (5, 1), claude),
        chat(2, more=claude),
        chat(3, more={READ: 60}),
        chat(4, more=claude, scope="other"),
    ]
    traces = read(tmp_path, spans)
    assert counts(traces) == [(5, 1, 60, 0), (100, 10, 60, 0), (40, 10, 60, 0), (40, 10, 60, 0)]
    assert warned(traces, "leave out the cache ('app')")


def test_one_hour_writes_are_taken_out_of_the_writes(tmp_path):
    more = {USAGE + "cache_write.input_tokens": 50, "anthropic.usage.cache_creation.ephemeral_1h_input_tokens": 20}
    [event] = read(tmp_path, [chat(1, more=more)]).events
    assert (event.input_tokens, event.cache_write_tokens, event.cache_write_1h_tokens) == (50, 30, 20)


@pytest.mark.parametrize(
    ("more", "output", "words"),
    [
        ({USAGE + "reasoning.output_tokens": 6, USAGE + "total_tokens": 110}, 10, None),
        ({USAGE + "reasoning.output_tokens": 6, USAGE + "total_tokens": 116}, 16, "leaves out the reasoning"),
        ({USAGE + "reasoning.output_tokens": 90}, 100, "leaves out the reasoning"),
        ({"gen_ai.request.model": "gemini-x", USAGE + "total_tokens": 150}, 50, "leaves out the reasoning"),
        ({USAGE + "total_tokens": 150}, 10, "above input plus output"),
    ],
)
def test_reasoning_is_billed_as_output_once(tmp_path, more, output, words):
    traces = read(tmp_path, [chat(1, more=more)])
    assert traces.events[0].output_tokens == output
    assert traces.events[0].partial_usage == (words == "above input plus output")
    assert warned(traces, words) if words else not traces.warnings


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (chat(1, None), "include_usage"),
        (chat(1, (0, 0)), "include_usage"),
        (chat(1, (-1, "many")), "include_usage"),
        (chat(1, None, droppedAttributesCount=9), "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT"),
        (chat(1, None, {"acme.inputTokens": 5}), "'acme.inputTokens'"),
        (span(1, {"model": "m", "acme.usage.tokens_in": 5}), "'acme.usage.tokens_in'"),
        (span(1, {"gen_ai.request.model": "m"}), "no token counts"),
    ],
)
def test_a_call_without_readable_usage_is_a_gap(tmp_path, call, words):
    traces = read(tmp_path, [call])
    assert counts(traces) == [UNKNOWN]
    assert traces.events[0].direct_cost_usd is None
    assert words in str(traces.gaps[traces.events[0].event_id])


def test_an_agent_without_any_usage_is_a_gap(tmp_path):
    traces = read(tmp_path, [agent(1), tool(2, parent=1)])
    assert [event.event_type for event in traces.events] == ["gap", "tool"]
    assert list(traces.gaps) == [traces.events[0].event_id]


def test_an_unknown_spelling_beside_known_ones_is_named(tmp_path):
    traces = read(tmp_path, [chat(1, more={USAGE + "cache_hits": 60, "gen_ai.request.max_tokens": 9})])
    (gap,) = traces.gaps.values()
    assert ("'gen_ai.usage.cache_hits'" in gap.problem, "max_tokens" in gap.problem) == (True, False)


def test_an_absent_cache_count_is_told_from_zero(tmp_path):
    (at_most,) = read(tmp_path, [chat(1, (5000, 1))]).estimates
    assert ("without a cache count" in at_most.doubt.problem, at_most.extra_usd < 0) == (True, True)
    assert not read(tmp_path, [chat(1, (5000, 1), {READ: 0})]).warnings


def test_a_failed_call_stays_and_costs_only_what_it_used(tmp_path):
    traces = read(tmp_path, [chat(1, None, failed=True), chat(2, more={"error.type": "timeout"})])
    assert [(e.status, e.direct_cost_usd) for e in traces.events] == [("error", 0.0), ("error", None)]
    assert counts(traces) == [UNKNOWN, PLAIN]
    assert not traces.gaps


def test_an_embedding_needs_no_output_count(tmp_path):
    traces = read(tmp_path, [chat(1, None, {"gen_ai.operation.name": "embeddings", USAGE + "input_tokens": 7})])
    assert (counts(traces), traces.gaps) == ([(7, 0, 0, 0)], {})


@pytest.mark.parametrize(
    "outer",
    [
        agent(1, (200, 20)),
        agent(1, (9000, 900)),
        chat(1, (200, 20), at=(0, 9)),
        span(1, {"gen_ai.request.model": "m", USAGE + "input_tokens": 200, USAGE + "output_tokens": 20}),
        span(1, {"openinference.span.kind": "AGENT", "llm.token_count.prompt": 200}),
    ],
    ids=["agent", "reused agent", "chat", "unmarked", "OpenInference"],
)
def test_a_sum_is_not_counted_on_top_of_its_parts(tmp_path, outer):
    assert counts(read(tmp_path, [outer, span(2, parent=1), chat(3, parent=2), chat(4, parent=2)])) == [PLAIN] * 2


def test_a_sum_of_calls_in_another_branch_is_not_counted(tmp_path):
    assert (
        counts(read(tmp_path, [span(1), agent(2, (200, 20), parent=1), chat(3, parent=1), chat(4, parent=1)]))
        == [PLAIN] * 2
    )


def test_a_sum_that_is_the_only_evidence_counts_once(tmp_path):
    traces = read(tmp_path, [agent(1, (100, 10), parent=7), agent(2, (100, 10), parent=1)])
    assert counts(traces) == [PLAIN]
    assert traces.events[0].unknown_calls
    assert warned(traces, "number of calls is unknown")
    assert doubted(traces, "lacks a parent")


OUTER = {"at": (1, 9), "scope": "framework"}


@pytest.mark.parametrize(
    ("spans", "inferred"),
    [
        ([chat(1, (100, 11), {ID: "r"}, **OUTER), chat(2, more={ID: "r"})], False),
        ([chat(1, **OUTER), span(2, parent=1), chat(3, parent=2), chat(4, parent=3)], False),
        ([chat(1, None, **OUTER), chat(2, parent=1)], True),
        ([chat(1, **OUTER), chat(2, None, parent=1)], True),
        ([span(9), chat(1, parent=9, **OUTER), chat(2, parent=9)], True),
        ([span(9), chat(1, parent=9, **OUTER), chat(2, trace=2)], True),
    ],
    ids=["one ID", "nested", "bare outer", "bare inner", "cousins", "split"],
)
def test_two_records_of_one_call_merge(tmp_path, spans, inferred):
    traces = read(tmp_path, spans)
    assert counts(traces) == [PLAIN]
    assert traces.events[0].task_id == task(1)
    assert warned(traces, "is inferred") == inferred


@pytest.mark.parametrize(
    "spans",
    [
        [chat(1, at=(1, 9)), chat(2)],
        [chat(1, scope="framework"), chat(2)],
        [chat(1, more={ID: "a"}, **OUTER), chat(2, more={ID: "b"}, parent=1)],
        [chat(1, at=(1, 9)), tool(2, parent=1), chat(3, parent=2)],
        [chat(1, None, **OUTER), agent(2, parent=1), chat(3, parent=2)],
        [chat(1, (7, 7), {ID: "same"}), chat(2, more={ID: "same"})],
        [chat(1, **OUTER), chat(2), chat(3)],
        [chat(1, parent=8, **OUTER), chat(2, parent=9, trace=2)],
        [chat(1, more={"gen_ai.response.model": "a"}, **OUTER), chat(2, more={"gen_ai.response.model": "b"})],
    ],
    ids=[
        "at once",
        "in turn",
        "two IDs",
        "under a tool",
        "under an agent",
        "reused ID",
        "one to one",
        "two tasks",
        "two models",
    ],
)
def test_different_calls_stay_apart(tmp_path, spans):
    assert len(counts(read(tmp_path, spans))) == 2


def test_without_a_scope_two_models_are_not_two_libraries(tmp_path):
    assert len(read(tmp_path, as_console([chat(1, at=(1, 9), name="chat a"), chat(2, name="chat b")])).events) == 2


@pytest.mark.parametrize("rich_is_inner", [True, False])
def test_a_merge_keeps_the_cache_and_the_model_that_answered(tmp_path, rich_is_inner):
    rich = {READ: 60, "gen_ai.response.model": "m-1"}
    outer, inner = (None, rich) if rich_is_inner else (rich, None)
    traces = read(tmp_path, [chat(1, more=outer, **OUTER), chat(2, more=inner, parent=1)])
    assert (counts(traces), traces.events[0].model) == ([(40, 10, 60, 0)], "m-1")


@pytest.mark.parametrize(
    ("spans", "names"),
    [
        ([tool(1, {"gen_ai.tool.name": "mcp__db__find"}, **OUTER), tool(2, parent=1)], ["mcp__db__find"]),
        ([tool(1, **OUTER), tool(2)], ["find"]),
        ([tool(1), tool(2, {"gen_ai.tool.name": "(merged tools)"})], ["find"]),
        ([tool(1, at=(1, 9)), tool(2, parent=1)], ["find", "find"]),
        ([tool(1, {"gen_ai.tool.call.id": "c"}, failed=True), tool(2, {"gen_ai.tool.call.id": "c"})], ["find", "find"]),
    ],
    ids=["nested", "side by side", "merged tools", "recursive", "retried"],
)
def test_a_tool_is_charged_once_for_each_run(tmp_path, spans, names):
    assert [event.name for event in read(tmp_path, spans).events] == names


def test_a_deep_trace_needs_no_recursion(tmp_path):
    traces = read(tmp_path, [chat(n, (n, 1), parent=n - 1) for n in range(1, 3001)])
    assert (len(traces.events), len(traces.edges)) == (3000, 2999)


def test_parents_in_a_loop_lose_no_call(tmp_path):
    spans = [chat(1, (1, 1), parent=2), chat(2, (2, 1), parent=3), chat(3, (3, 1), parent=2), chat(4, (4, 1), parent=4)]
    assert [row[0] for row in counts(read(tmp_path, spans))] == [1, 2, 3, 4]
