"""Synthetic spans in the shapes that LiteLLM, Logfire, OpenLIT and MLflow write."""

import json

import pytest
from otel_spans import USAGE, chat, counts, read, span

UNKNOWN = (None, None, 0, 0)
LITELLM = {"litellm.call_id": "c"}
STREAM_LOG = "streaming response from {request_data[model]!r} took {duration:.2f}s"
ANTHROPIC = {
    "input_tokens": 100,
    "output_tokens": 10,
    "cache_read_input_tokens": 60,
    "cache_creation_input_tokens": 30,
    "cache_creation": {"ephemeral_1h_input_tokens": 20},
}


def request(number, tokens=None):
    usage = {"llm.openai.usage": str({"prompt_tokens": tokens[0], "completion_tokens": tokens[1]})} if tokens else {}
    return span(number, {"llm.openai.model": "m"} | usage, parent=1, scope="litellm", name="raw_gen_ai_request")


def stream_log(number, tokens, **given):
    return chat(number, tokens, at=(number, number), name=STREAM_LOG, **given)


def test_calls_that_litellm_wrote_over_each_other_all_count(tmp_path):
    spans = [
        chat(1, (300, 30), LITELLM, at=(0, 9)),
        request(2, (100, 10)),
        request(3, (300, 30)),
        request(4, (300, 30)),
    ]
    traces = read(tmp_path, spans)
    assert counts(traces) == [(100, 10, 0, 0), (300, 30, 0, 0), (300, 30, 0, 0)]
    assert not traces.warnings


def test_an_overwritten_call_whose_request_has_no_usage_is_a_gap(tmp_path):
    traces = read(tmp_path, [chat(1, (300, 30), LITELLM, at=(0, 9)), request(2), request(3)])
    assert counts(traces) == [UNKNOWN, (300, 30, 0, 0)]
    assert len(traces.gaps) == 1


def test_a_later_failure_does_not_take_the_usage_of_the_call_before(tmp_path):
    more = LITELLM | {"error.type": "BadRequestError", "litellm.usage.estimated_input_tokens": 8}
    traces = read(tmp_path, [chat(1, (100, 10), more, at=(0, 9)), request(2, (100, 10))])
    assert [(e.status, e.input_tokens, e.direct_cost_usd) for e in traces.events] == [
        ("error", None, 0),
        ("ok", 100, None),
    ]


@pytest.mark.parametrize("tokens", [None, (100, 10)])
def test_litellms_own_span_and_its_request_are_one_call(tmp_path, tokens):
    traces = read(tmp_path, [chat(1, more=LITELLM, at=(0, 9), scope="litellm"), request(2, tokens)])
    assert counts(traces) == [(100, 10, 0, 0)]
    assert not traces.warnings


def test_a_span_that_may_hide_earlier_calls_names_the_setting(tmp_path):
    assert "USE_OTEL_LITELLM_REQUEST_SPAN" in read(tmp_path, [chat(1, more=LITELLM)]).doubts[0].fix


@pytest.mark.parametrize("place", [{"parent": 1}, {"trace": 2}], ids=["under a root", "without a root"])
def test_a_stream_and_the_log_of_its_end_are_one_call(tmp_path, place):
    traces = read(
        tmp_path, [span(1, at=(0, 9)), chat(2, None, parent=place.get("parent")), stream_log(3, (100, 10), **place)]
    )
    assert counts(traces) == [(100, 10, 0, 0)]


def test_a_stream_that_never_ended_stays_a_gap(tmp_path):
    other = chat(3, None, {"gen_ai.request.model": "other"})
    traces = read(tmp_path, [chat(2, None), other, stream_log(4, (100, 10)), stream_log(5, (200, 20))])
    assert counts(traces) == [(100, 10, 0, 0), UNKNOWN, (200, 20, 0, 0)]


def test_a_library_known_to_leave_out_the_cache_needs_no_proof(tmp_path):
    call = chat(1, more={USAGE + "cache_read.input_tokens": 60}, scope="openlit.instrumentation.anthropic")
    assert counts(read(tmp_path, [call])) == [(100, 10, 60, 0)]


def test_a_failed_call_without_attributes_still_counts(tmp_path):
    failure = span(1, name="chat m", scope="openlit.instrumentation.anthropic", failed=True)
    assert [(event.status, event.direct_cost_usd) for event in read(tmp_path, [failure]).events] == [("error", 0)]


@pytest.mark.parametrize(
    "attributes",
    [
        {USAGE + "raw": json.dumps(ANTHROPIC), USAGE + "input_tokens": 100},
        {USAGE + "raw": json.dumps(ANTHROPIC), USAGE + "input_tokens": 190},
        {"response_data": json.dumps({"usage": ANTHROPIC})},
        {"langfuse.observation.usage_details": json.dumps(ANTHROPIC)},
        {"llm.anthropic.usage": str(ANTHROPIC)},
        {
            "mlflow.chat.tokenUsage": json.dumps(
                ANTHROPIC | {"input_tokens": 190, "cache_creation_input_tokens_above_1hr": 20}
            )
        },
    ],
)
def test_anthropics_own_usage_gives_every_bucket(tmp_path, attributes):
    traces = read(tmp_path, [chat(1, None, attributes)])
    assert (*counts(traces)[0], traces.events[0].cache_write_1h_tokens) == (100, 10, 60, 10, 20)


def test_an_embedding_has_the_usage_of_its_response(tmp_path):
    response = json.dumps({"model": "e", "usage": {"prompt_tokens": 50}})
    embedding = span(1, {"mlflow.spanType": '"EMBEDDING"', "mlflow.spanOutputs": response})
    assert counts(read(tmp_path, [embedding])) == [(50, 0, 0, 0)]
