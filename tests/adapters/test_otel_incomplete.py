"""Exports that say that they are not all there is."""

import json

import pytest
from otel_spans import agent, as_console, as_jaeger, chat, document, doubted, message, read, tool


@pytest.mark.parametrize(
    ("state", "sampled"),
    [("ot=th:8", True), ("a=b,ot=rv:1f;th:08", True), ("ot=p:3;r:9", True), ("ot=th:0", False), ("not=th:8", False)],
)
def test_a_trace_state_that_rejects_traces_is_a_doubt(tmp_path, state, sampled):
    spans = [chat(1, traceState=state)]
    jaeger = as_jaeger([chat(1, more={"w3c.tracestate": state})])
    for content in (spans, message(spans).SerializeToString(), jaeger):
        assert doubted(read(tmp_path, content), "sampled") == sampled


def test_console_output_has_a_trace_state_too(tmp_path):
    printed = as_console([chat(1)]).replace(b'"span_id"', b'"trace_state": "[\'{key=ot, value=th:8}\']", "span_id"')
    assert doubted(read(tmp_path, printed), "sampled")


@pytest.mark.parametrize(
    ("attributes", "sampled"),
    [
        ({"sampler.type": "probabilistic", "sampler.param": 0.1}, True),
        ({"sampler.type": "probabilistic", "sampler.param": 1.0}, False),
        ({"sampler.type": "const", "sampler.param": True}, False),
        ({"sampler.type": "lowerbound", "sampler.param": 0.001}, True),
        ({"sampler.type": "ratelimiting", "sampler.param": 2.0}, True),
        ({"SampleRate": 20}, True),
        ({"SampleRate": 1}, False),
    ],
)
def test_a_samplers_attributes_are_a_doubt(tmp_path, attributes, sampled):
    assert doubted(read(tmp_path, [chat(1, more=attributes)]), "sampled") == sampled


@pytest.mark.parametrize(("status", "partial"), [("PARTIAL", True), ("COMPLETE", False)])
def test_tempo_says_that_an_answer_is_partial(tmp_path, status, partial):
    answer = {"trace": document([chat(1)]), "status": status}
    assert doubted(read(tmp_path, json.dumps(answer).encode()), "partial") == partial


@pytest.mark.parametrize(("errors", "partial"), [([{"msg": "trace not found"}], True), (None, False)])
def test_jaeger_lists_the_traces_that_it_could_not_give(tmp_path, errors, partial):
    answer = json.loads(as_jaeger([chat(1)])) | {"errors": errors}
    assert doubted(read(tmp_path, json.dumps(answer).encode()), "partial") == partial


@pytest.mark.parametrize(("traces", "at_limit"), [(19, False), (20, True), (21, False), (100, True)])
def test_a_search_of_jaeger_that_stops_at_its_default_is_a_doubt(tmp_path, traces, at_limit):
    found = [json.loads(as_jaeger([chat(1, trace=number)]))["data"][0] for number in range(1, traces + 1)]
    assert doubted(read(tmp_path, json.dumps({"data": found}).encode()), "stops by default") == at_limit


def test_an_absent_parent_is_a_doubt_even_beside_the_root(tmp_path):
    spans = [agent(1), tool(2, parent=1), chat(3, parent=2), chat(4, parent=1)]
    assert not read(tmp_path, spans).doubts
    assert doubted(read(tmp_path, spans[1:]), "lacks a parent")
    assert doubted(read(tmp_path, [spans[0], *spans[2:]]), "lacks a parent")


@pytest.mark.parametrize("sign", [{"flags": 0x301}, {"kind": 2}, {"kind": "SPAN_KIND_CONSUMER"}])
def test_a_caller_in_another_service_is_no_absent_parent(tmp_path, sign):
    spans = [agent(1, parent=9, **sign), chat(2, parent=1)]
    for content in (spans, message(spans).SerializeToString()):
        assert not read(tmp_path, content).doubts
    assert not read(tmp_path, [*spans, tool(3, **sign)]).doubts
    assert doubted(read(tmp_path, [*spans, tool(3)]), "lacks a parent")


@pytest.mark.parametrize("resends", [0, 2])
def test_a_request_that_was_resent_without_a_span_is_a_doubt(tmp_path, resends):
    traces = read(tmp_path, [chat(1, more={"http.request.resend_count": resends})])
    assert doubted(traces, "2 requests that the client resent") == bool(resends)


def test_tools_without_any_model_call_are_a_doubt_about_their_task(tmp_path):
    (doubt,) = read(tmp_path, [chat(1), tool(2, trace=2)]).doubts
    assert ("no model call" in doubt.problem, doubt.task_ids) == (True, ("ab000000-00000002",))


@pytest.mark.parametrize("is_inline", [False, True])
def test_jaeger_names_the_service_in_the_process(tmp_path, is_inline):
    answer, process = json.loads(as_jaeger([chat(1)])), {"serviceName": "refunds", "tags": []}
    trace = answer["data"][0]
    trace["processes"] = {} if is_inline else {"p1": process}
    trace["spans"][0] |= {"process": process} if is_inline else {"processID": "p1"}
    traces = read(tmp_path, json.dumps(answer).encode(), attributes=("service",))
    assert list(traces.attributes["service"].values()) == ["refunds"]
