"""However a call is spelt, in whichever source, it gives the same units. What the meter does not know is a gap."""

import json

import billed_calls as spelt
import pytest
from billed_calls import CANNOT_SPELL, WAYS, Call
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec import Raw
from otel_spans import agent, as_json, chat, span, tool

from ae_adapters.sources.claude_code.usage import plain_buckets, usage_of
from ae_kernel.evidence.units import units_in, units_text
from reading import read

SOME = st.integers(1, 300_000)
ANY = st.one_of(st.just(0), st.integers(1, 9), SOME)
CALLS = st.builds(Call, SOME, ANY, ANY, ANY, SOME, ANY, ANY, st.integers(0, 3))
QUICK = settings(max_examples=25, suppress_health_check=list(HealthCheck))
EACH_WAY = pytest.mark.parametrize(("source", "spelling"), WAYS, ids=lambda function: function.__name__)


@pytest.fixture
def traces_of(tmp_path):
    def of(*texts):
        for number, text in enumerate(texts):
            (tmp_path / f"export-{number}.json").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read(tmp_path)

    return of


def units_of(traces):
    """Claude Code keeps a search as a tool call."""
    (call,) = (event for event in traces.events if event.event_type == "model")
    others = units_text({name: n for event in traces.events for name, n in units_in(event.other_units).items()})
    cache = call.cache_read_tokens, call.cache_write_tokens, call.cache_write_1h_tokens
    return call.input_tokens, call.output_tokens, *cache, others


@EACH_WAY
@QUICK
@given(call=CALLS)
def test_a_call_has_the_same_units_however_it_is_spelt(traces_of, source, spelling, call):
    call = call._replace(**dict.fromkeys(CANNOT_SPELL[spelling], 0))
    traces = traces_of(source(spelling(call)))
    assert units_of(traces) == call.as_event()
    assert (traces.gaps, any(event.partial_usage for event in traces.events)) == ({}, False)


@EACH_WAY
@pytest.mark.parametrize("key", ["input_hologram_tokens", "cache_write_24h_tokens"])
def test_a_new_kind_of_token_is_a_gap_with_its_name(traces_of, source, spelling, key):
    traces = traces_of(source(spelling(Call()) | {key: 40}))
    (gap,) = traces.gaps.values()
    assert key in gap.problem
    assert units_of(traces) == Call().as_event()


@EACH_WAY
def test_zeros_times_and_amounts_are_no_gap(traces_of, source, spelling):
    others = {
        "input_hologram_tokens": 0,
        "queue_time": 3,
        "total_duration_ms": 912,
        "estimated_cost": 2,
        "is_byok": False,
    }
    assert traces_of(source(spelling(Call()) | others)).gaps == {}


@settings(max_examples=200)
@given(call=CALLS, dropped=st.sets(st.sampled_from(list(spelt.anthropic(Call())))), writes=ANY, thought=ANY)
def test_the_quick_way_of_claude_code_agrees_with_the_meter(call, dropped, writes, thought):
    usage = spelt.anthropic(call) | {"server_tool_use": {"web_search_requests": call.searches}}
    usage |= (
        {"cache_creation_input_tokens": writes}
        if call.audio
        else {"output_tokens_details": {"thinking_tokens": thought}}
    )
    raw = Raw(json.dumps({key: value for key, value in usage.items() if key not in dropped}).encode())
    metered = usage_of(raw)
    assert plain_buckets(raw) in (None, None if metered.extras or metered.tier else metered.buckets())


def test_the_quick_way_of_claude_code_takes_an_ordinary_response():
    usage = spelt.anthropic(Call(read=5, hour=7)) | {"server_tool_use": {"web_search_requests": 0}}
    assert plain_buckets(Raw(json.dumps(usage).encode())) == (1000, 100, 5, 0, 7)


CHAT = spelt.openai_chat(Call())
MESSAGE = spelt.anthropic(Call())


@pytest.mark.parametrize(
    ("export", "name"),
    [
        (spelt.openinference(CHAT, service_tier="flex"), "m:flex"),
        (spelt.openinference(CHAT, service_tier="default"), "m"),
        (spelt.openinference(CHAT, serviceTier={"type": "priority"}), "m:priority"),
        (spelt.openinference(spelt.google(Call()) | {"trafficType": "ON_DEMAND_PRIORITY"}), "m:priority"),
        (spelt.openinference(spelt.google(Call()) | {"trafficType": "ON_DEMAND"}), "m"),
        (spelt.otel(spelt.conventions(Call()), **{"openai.request.service_tier": "warp"}), "m:warp"),
        (
            spelt.otel(
                spelt.conventions(Call()),
                **{"openai.request.service_tier": "priority", "openai.response.service_tier": "default"},
            ),
            "m",
        ),
        (spelt.langfuse(spelt.disjoint(Call()), modelParameters={"service_tier": "priority"}), "m:priority"),
        (spelt.langfuse(spelt.disjoint(Call()), modelParameters={"service_tier": "<openai.Omit object at 0x1>"}), "m"),
        (spelt.langsmith(spelt.langchain(Call()) | {"input_token_details": {"flex": 1000}}), "m:flex"),
        (spelt.litellm(CHAT, response={"service_tier": "flex"}), "m:flex"),
        (spelt.litellm(CHAT, "gpt-5.5", cost_breakdown={"data_residency": "eu"}), "gpt-5.5:regional"),
        (spelt.litellm(CHAT, "gpt-4o", cost_breakdown={"data_residency": "eu"}), "gpt-4o"),
        (
            spelt.litellm(CHAT, "claude-haiku-4-5", cost_breakdown={"vertex_location": "us-east5"}),
            "claude-haiku-4-5:regional",
        ),
        (spelt.litellm(CHAT, "claude-haiku-4-5", cost_breakdown={"vertex_location": "global"}), "claude-haiku-4-5"),
        (
            spelt.litellm(CHAT, "claude-sonnet-4@20250514", cost_breakdown={"vertex_location": "eu"}),
            "claude-sonnet-4@20250514",
        ),
        (spelt.litellm(CHAT, "gemini-2.5-pro", cost_breakdown={"vertex_location": "us-central1"}), "gemini-2.5-pro"),
        (spelt.claude_code(MESSAGE | {"inference_geo": "us", "speed": "fast"}), "m:fast:regional"),
        (spelt.claude_code(MESSAGE | {"service_tier": "batch"}), "m:batch"),
        (spelt.harbor(MESSAGE | {"speed": "fast"}), "m:fast"),
    ],
)
def test_the_terms_of_a_call_are_in_its_models_name(traces_of, export, name):
    assert [event.model for event in traces_of(export).events] == [name]


SUMMARY = {"type": "compaction", "input_tokens": 150_000, "output_tokens": 4000}
COMPACTED = MESSAGE | {"iterations": [SUMMARY, {"type": "message", "input_tokens": 1000, "output_tokens": 100}]}


def tokens(traces):
    return sorted((event.input_tokens, event.output_tokens) for event in traces.events)


@pytest.mark.parametrize(
    "source", [spelt.openinference, spelt.phoenix, spelt.langsmith_response, spelt.claude_code, spelt.harbor]
)
def test_a_compaction_is_a_call_of_its_own(traces_of, source):
    assert tokens(traces_of(source(COMPACTED))) == [(1000, 100), (150_000, 4000)]


def test_a_compaction_that_litellm_has_added_is_not_added_again(traces_of):
    usage = {"prompt_tokens": 151_000, "completion_tokens": 4100, "iterations": COMPACTED["iterations"]}
    assert tokens(traces_of(spelt.litellm(usage))) == [(151_000, 4100)]


def test_an_iteration_of_a_new_kind_is_a_gap(traces_of):
    traces = traces_of(spelt.openinference(MESSAGE | {"iterations": [SUMMARY | {"type": "dream"}]}))
    assert ["iterations.dream" in gap.problem for gap in traces.gaps.values()] == [True]


def test_audio_from_the_cache_is_not_also_fresh_audio(traces_of):
    details = {
        "audio_tokens": 900,
        "text_tokens": 100,
        "cached_tokens": 640,
        "cached_tokens_details": {"audio_tokens": 600},
    }
    usage = {
        "input_tokens": 1000,
        "output_tokens": 50,
        "input_token_details": details,
        "output_token_details": {"audio_tokens": 45},
    }
    units = "cache_read_audio_tokens=600 input_audio_tokens=300 output_audio_tokens=45"
    assert units_of(traces_of(spelt.openinference(usage))) == (360, 50, 640, 0, 0, units)


@pytest.mark.parametrize(
    ("model", "response", "units"),
    [
        (
            "m",
            {"output": [{"type": "web_search_call", "action": {"type": a}} for a in ("search", "open_page")]},
            "web_searches=1",
        ),
        (
            "m",
            {"output": [{"type": "file_search_call"}, {"type": "image_generation_call"}]},
            "file_searches=1 images=1",
        ),
        ("m", {"tool_usage": {"web_search": {"num_requests": 3}}}, "web_searches=3"),
        (
            "gemini-3-pro",
            {"candidates": [{"groundingMetadata": {"webSearchQueries": ["a", "b", "a", ""]}}]},
            "web_searches=2",
        ),
        ("gemini-2.5-pro", {"candidates": [{"groundingMetadata": {"webSearchQueries": ["a", "b"]}}]}, "web_searches=1"),
    ],
)
def test_tools_that_the_provider_ran_are_units(traces_of, model, response, units):
    assert units_of(traces_of(spelt.openinference(CHAT, model, **response)))[-1] == units


def test_an_answer_that_only_has_a_key_called_usage_is_not_metered(traces_of):
    answer = {"openinference.span.kind": "LLM", "output.value": json.dumps({"usage": {"kilowatt_hours": 7}})}
    traces = traces_of(as_json([chat(1, more=answer)]))
    assert (tokens(traces), traces.gaps) == ([(100, 10)], {})


@pytest.mark.parametrize(
    ("agent_name", "expected"),
    [("opencode", (1000, 130, 0, 40)), ("mimo", (1000, 130, 0, 40)), ("pi", (960, 100, 0, 40))],
)
def test_harbor_leaves_writes_and_reasoning_out_for_some_agents(traces_of, agent_name, expected):
    document = json.loads(spelt.harbor(MESSAGE, agent=agent_name))
    document["steps"][0]["metrics"]["extra"] = {"reasoning_tokens": 30, "cache_write_tokens": 40, "turn": 3}
    assert units_of(traces_of(json.dumps(document)))[:4] == expected


def test_fetching_a_response_is_no_call_and_a_decision_is_one(traces_of):
    fetch = {"gen_ai.operation.name": "fetch_response", "gen_ai.response.model": "m"}
    counts = {"decision.token_count.input": 70, "decision.token_count.output": 1}
    decision = {"openinference.span.kind": "DECISION", "decision.model_name": "m"} | counts
    assert tokens(traces_of(as_json([agent(1), span(2, fetch, parent=1), span(3, decision, parent=1)]))) == [(70, 1)]


def test_a_tool_keeps_the_cost_that_its_span_states(traces_of):
    traces = traces_of(as_json([agent(1), chat(2, parent=1), tool(3, {"gen_ai.usage.cost": 9}, parent=1)]))
    assert [event.stated_cost_usd for event in traces.events] == [None, 9]


def test_what_follows_from_a_call_counts_once_although_two_sources_hold_it(traces_of):
    usage = COMPACTED | {"input_hologram_tokens": 4}
    traces = traces_of(spelt.openinference(usage, id="msg_1"), spelt.claude_code(usage))
    assert sorted(event.event_type for event in traces.events) == ["gap", "model", "model"]


GROUNDED = {"web_search_queries": ["a", "b", "a"]}
GEMINI = spelt.google(Call())
CONVENTIONS, DISJOINT = spelt.conventions(Call()), spelt.disjoint(Call())
PLAIN, SEARCHED = Call().as_event(), Call(searches=2).as_event()


def langchain_message(**message):
    generation = {"message": {"kwargs": {"usage_metadata": spelt.langchain(Call())} | message}}
    return spelt.langsmith([[generation]], key="generations")


def times(factor, usage):
    return {key: value * factor for key, value in usage.items() if isinstance(value, int)}


AS_LIBRARIES_WRITE_IT = {
    "ADK's grounding": (
        spelt.otel(
            {},
            **{"gcp.vertex.agent.llm_response": json.dumps({"usage_metadata": GEMINI, "grounding_metadata": GROUNDED})},
        ),
        SEARCHED,
    ),
    "Vercel's grounding": (
        spelt.otel(
            {},
            **{
                "ai.response.providerMetadata": json.dumps(
                    {"google": {"usageMetadata": GEMINI, "groundingMetadata": GROUNDED}}
                )
            },
        ),
        SEARCHED,
    ),
    "LangChain's grounding": (langchain_message(response_metadata={"grounding_metadata": GROUNDED}), SEARCHED),
    "LangChain's searches": (langchain_message(content=[{"type": "web_search_call"}] * 2), SEARCHED),
    "a doubled response": (langchain_message(response_metadata={"usage": times(2, CHAT)}), PLAIN),
    "a doubled count": (
        langchain_message(usage_metadata=times(2, CHAT), response_metadata={"usage": CHAT}),
        PLAIN,
    ),
    "Pydantic AI's images": (
        spelt.otel(CONVENTIONS | {"details.image_tokens": 90}),
        (1000, 100, 0, 0, 0, "output_image_tokens=90"),
    ),
    "details as Python prints them": (
        spelt.otel(CONVENTIONS | {"input_token_details": "{'cache_read': 800}"}),
        (200, 100, 800, 0, 0, ""),
    ),
    "numbered media": (
        spelt.openinference(GEMINI | {"promptTokensDetails": [{"modality": 4, "tokenCount": 7}]}),
        (1000, 100, 0, 0, 0, "input_audio_tokens=7"),
    ),
    "a count of requests": (spelt.otel(CONVENTIONS | {"requests": 1, "num_sequences": 1}), PLAIN),
    "a relay's lifetimes": (
        spelt.claude_code(spelt.anthropic(Call(hour=5)) | {"claude_cache_creation_1_h_tokens": 5}),
        Call(hour=5).as_event(),
    ),
    "both providers' keys": (
        spelt.claude_code({"prompt_tokens": 900} | spelt.anthropic(Call(fresh=0, read=900))),
        Call(fresh=0, read=900).as_event(),
    ),
    "a total within the total": (spelt.langfuse(DISJOINT | {"total": 2200, "total_tokens": 1100}), PLAIN),
    "text that holds the cache": (
        spelt.langfuse({"input": 0, "input_text": 1000, "input_cache_read": 800, "output": 100, "total": 1100}),
        (200, 100, 800, 0, 0, ""),
    ),
    "Gemini's tools in Harbor": (spelt.harbor(MESSAGE | {"tool_tokens": 5000}), PLAIN),
}


@pytest.mark.parametrize(("export", "units"), AS_LIBRARIES_WRITE_IT.values(), ids=AS_LIBRARIES_WRITE_IT)
def test_what_a_library_moves_or_repeats_counts_once(traces_of, export, units):
    traces = traces_of(export)
    assert units_of(traces) == units
    assert (traces.gaps, any(event.partial_usage for event in traces.events)) == ({}, False)


@pytest.mark.parametrize("extra", [{"video_seconds": 8.5}, {"long_context_tokens": 9}, {"new": [3]}, {"new": 10**20}])
def test_an_unknown_number_of_any_shape_is_a_gap(traces_of, extra):
    (gap,) = traces_of(spelt.litellm(CHAT | extra)).gaps.values()
    assert next(iter(extra)) in gap.problem


@pytest.mark.parametrize(
    "export",
    [
        langchain_message(response_metadata={"service_tier": "flexflex"}),
        spelt.otel(CONVENTIONS, **{"gen_ai.response.service_tier": "flex"}),
        spelt.otel(CONVENTIONS, **{"anthropic.response.service_tier": "flex"}),
    ],
)
def test_a_tier_is_found_wherever_a_library_keeps_it(traces_of, export):
    assert [event.model for event in traces_of(export).events] == ["m:flex"]


def test_the_compaction_that_anthropics_client_sums_up_is_billed(traces_of):
    summed = {"anthropic.usage.compaction.input_tokens": 150_000, "anthropic.usage.compaction.output_tokens": 4000}
    assert tokens(traces_of(spelt.otel(CONVENTIONS, **summed))) == [(1000, 100), (150_000, 4000)]


@pytest.mark.parametrize("answer", [{"usage": {"input": 3, "Jo Bloggs": 5}}, {"service_tier": "gold"}])
def test_the_models_own_json_is_no_response(traces_of, answer):
    traces = traces_of(spelt.otel(CONVENTIONS, **{"output.value": json.dumps(answer)}))
    assert (units_of(traces), traces.events[0].model, traces.gaps) == (PLAIN, "m", {})


def test_two_sources_complete_each_other(traces_of):
    usage = CHAT | {"service_tier": "flex", "server_tool_use": {"web_search_requests": 2}}
    response = "chatcmpl-0123456789abc"
    traces = traces_of(spelt.langfuse(DISJOINT, output={"id": response}), spelt.litellm(usage, request_id=response))
    assert (units_of(traces), traces.events[0].model) == (SEARCHED, "m:flex")


def test_two_layers_complete_each_other(traces_of):
    outer = spelt.langfuse(DISJOINT | {"web_search_requests": 2}, modelParameters={"service_tier": "flex"})
    traces = traces_of(outer + spelt.langfuse(DISJOINT, id="o2", parentObservationId="o1"))
    assert (units_of(traces), traces.events[0].model) == (SEARCHED, "m:flex")


def fees(traces):
    return [(event.name, event.stated_cost_usd) for event in traces.events if event.event_type == "tool"]


def test_a_tool_keeps_its_fee_when_it_calls_a_model(traces_of):
    paid = spelt.langfuse(None, None, type="TOOL", name="look up", costDetails={"total": 9})
    traces = traces_of(paid + spelt.langfuse(DISJOINT, id="o2", parentObservationId="o1"))
    assert (fees(traces), units_of(traces)) == ([("look up", 9)], PLAIN)


@pytest.mark.parametrize(("kind", "parent_of_call", "stated_usd"), [("tool", "r2", 9.5), ("retriever", "r1", 9)])
def test_a_fee_is_what_a_run_states_beyond_the_runs_inside_it(traces_of, kind, parent_of_call, stated_usd):
    call = json.loads(spelt.langsmith(spelt.langchain(Call()))) | {"dotted_order": None}
    root = call | {"run_type": "chain", "outputs": {}, "extra": {}, "total_cost": 9.5}
    paid = root | {"id": "r2", "parent_run_id": "r1", "run_type": kind, "name": "look up", "total_cost": stated_usd}
    traces = traces_of(spelt.lines(root, paid, call | {"id": "r3", "parent_run_id": parent_of_call, "total_cost": 0.5}))
    assert (fees(traces), units_of(traces)) == ([("look up", 9)], PLAIN)
