"""Exports that say that they are not all there is."""

import json

import pytest
from otel_spans import as_console, as_jaeger, chat, document, message, read, warned


@pytest.mark.parametrize(
    ("state", "sampled"),
    [("ot=th:8", True), ("a=b,ot=rv:1f;th:08", True), ("ot=p:3;r:9", True), ("ot=th:0", False), ("not=th:8", False)],
)
def test_a_trace_state_that_rejects_traces_is_a_warning(tmp_path, state, sampled):
    spans = [chat(1, traceState=state)]
    jaeger = as_jaeger([chat(1, more={"w3c.tracestate": state})])
    for content in (spans, message(spans).SerializeToString(), jaeger):
        assert warned(read(tmp_path, content), "sampled") == sampled


def test_console_output_has_a_trace_state_too(tmp_path):
    printed = as_console([chat(1)]).replace(b'"span_id"', b'"trace_state": "[\'{key=ot, value=th:8}\']", "span_id"')
    assert warned(read(tmp_path, printed), "sampled")


@pytest.mark.parametrize(
    ("attributes", "sampled"),
    [
        ({"sampler.type": "probabilistic", "sampler.param": 0.1}, True),
        ({"sampler.type": "probabilistic", "sampler.param": 1.0}, False),
        ({"sampler.type": "const", "sampler.param": True}, False),
        ({"SampleRate": 20}, True),
        ({"SampleRate": 1}, False),
    ],
)
def test_a_samplers_attributes_are_a_warning(tmp_path, attributes, sampled):
    assert warned(read(tmp_path, [chat(1, more=attributes)]), "sampled") == sampled


@pytest.mark.parametrize(("status", "partial"), [("PARTIAL", True), ("COMPLETE", False)])
def test_tempo_says_that_an_answer_is_partial(tmp_path, status, partial):
    answer = {"trace": document([chat(1)]), "status": status}
    assert warned(read(tmp_path, json.dumps(answer).encode()), "partial") == partial


@pytest.mark.parametrize(("errors", "partial"), [([{"msg": "trace not found"}], True), (None, False)])
def test_jaeger_lists_the_traces_that_it_could_not_give(tmp_path, errors, partial):
    answer = json.loads(as_jaeger([chat(1)])) | {"errors": errors}
    assert warned(read(tmp_path, json.dumps(answer).encode()), "partial") == partial
