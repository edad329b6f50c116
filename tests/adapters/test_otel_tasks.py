import json

import pytest
from otel_spans import agent, as_json, chat, key_values, log_document, log_protobuf, read, span, task, tool, warned

import reading
from ae_kernel import EvidenceError

SESSION = "gen_ai.conversation.id"


def tasks_of(traces):
    return [event.task_id for event in traces.events]


def result(score=None, label=None, name="solved", **more):
    given = {"name": name, "score.value": score, "score.label": label, "explanation": "SECRET"}
    return {f"gen_ai.evaluation.{key}": value for key, value in given.items() if value is not None} | more


def evaluated(trace, *results):
    events = [{"name": "gen_ai.evaluation.result", "attributes": key_values(one)} for one in results]
    return chat(1, trace=trace, events=events)


def test_a_trace_without_work_is_no_task(tmp_path):
    assert list(read(tmp_path, [chat(1), span(2, trace=2)]).starts) == [task(1)]


def test_ids_stay_as_the_source_grows_even_when_short_names_clash(tmp_path):
    [before] = read(tmp_path, [chat(1, trace=1 + (1 << 60))]).events
    after = read(tmp_path, [chat(1, at=(5, 6)), chat(1, trace=1 + (1 << 60))]).events
    assert before in after
    assert len({event.task_id for event in after}) == len({event.event_id for event in after}) == 2


def test_the_outermost_session_is_the_task(tmp_path):
    spans = [
        agent(1, more={SESSION: "outer"}),
        chat(2, more={SESSION: "inner"}, parent=1),
        chat(3, more={"session.id": "outer"}, trace=2),
        chat(4, trace=3),
    ]
    traces = read(tmp_path, spans, task_unit="session")
    assert tasks_of(traces) == [task(3), "outer", "outer"]
    assert warned(traces, "without a session")


def test_calls_that_are_each_a_trace_suggest_the_session(tmp_path):
    assert warned(read(tmp_path, [chat(n, more={SESSION: "s"}, trace=n) for n in (1, 2)]), "--task-unit session")


def test_an_attribute_can_split_a_trace_or_stand_on_the_resource(tmp_path):
    spans = [span(1), span(2, {"job": 7}, parent=1), chat(3, parent=2), chat(4, more={"job": "b"}, parent=1)]
    assert tasks_of(read(tmp_path, spans, task_unit="attribute:job")) == ["7", "b"]
    assert tasks_of(read(tmp_path, as_json([chat(1)], resource={"job": "c"}), task_unit="attribute:job")) == ["c"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"task_unit": "prompt"}, "trace, request, session or attribute:KEY"),
        ({"task_unit": "attribute:"}, "trace, request, session or attribute:KEY"),
        ({"task_unit": "attribute:job"}, "has the attribute 'job'"),
        ({"evaluation": "other"}, "one of 'solved'"),
        ({"evaluation": "solved"}, "--threshold"),
        ({"threshold": 0.5}, "--evaluation"),
    ],
)
def test_a_flag_that_does_not_fit_names_the_choices(tmp_path, options, words):
    with pytest.raises(EvidenceError, match=words):
        read(tmp_path, [evaluated(1, result(0.7))], **options)


def test_only_a_named_evaluation_fills_labels(tmp_path):
    spans = [
        evaluated(1, result(label="Pass"), result(0, name="other")),
        evaluated(2, result(0.0)),
        evaluated(3, result(1), result(label="fail")),
        evaluated(4, result()),
        chat(1, trace=5),
    ]
    assert read(tmp_path, spans).labels == {}
    assert read(tmp_path, spans, evaluation="solved").labels == {task(1): True, task(2): False, task(3): False}


def test_a_threshold_is_the_least_acceptable_score(tmp_path):
    spans = [evaluated(1, result(0.7)), evaluated(2, result(0.69, "pass"))]
    assert read(tmp_path, spans, evaluation="solved", threshold=0.7).labels == {task(1): True, task(2): False}


def test_a_threshold_on_another_scale_is_refused(tmp_path):
    with pytest.raises(EvidenceError, match="the scores run from 20 to 95"):
        read(tmp_path, [evaluated(1, result(20)), evaluated(2, result(95))], evaluation="solved", threshold=0.7)


def test_log_records_join_by_span_or_by_response(tmp_path):
    spans = [chat(1), chat(2, more={"gen_ai.response.id": "r"}, trace=2)]
    (tmp_path / "spans.json").write_bytes(as_json(spans))
    (tmp_path / "logs.pb").write_bytes(log_protobuf(result(1), spans[0]))
    logs = [log_document(result(0, **{"gen_ai.response.id": name})) for name in ("r", "absent")]
    (tmp_path / "logs.jsonl").write_text("\n".join(map(json.dumps, logs)))
    traces = reading.read(tmp_path, evaluation="solved")
    assert traces.labels == {task(1): True, task(2): False}
    assert ["1 failing score that fits no task" in warning for warning in traces.warnings] == [True]


MESSAGES = [
    {"role": "system", "content": "Be kind"},
    {"role": "user", "parts": [{"type": "text", "content": "SECRET"}]},
]


@pytest.mark.parametrize(
    "call",
    [
        chat(1, more={"gen_ai.input.messages": json.dumps(MESSAGES)}),
        chat(1, more={"gen_ai.input.messages": MESSAGES}),
        chat(
            1,
            None,
            {"gen_ai.prompt.0.role": "system", "gen_ai.prompt.1.role": "user", "gen_ai.prompt.1.content": "SECRET"},
        ),
        chat(1, more={"llm.input_messages.0.message.role": "user", "llm.input_messages.0.message.content": "SECRET"}),
        chat(
            1, events=[{"name": "gen_ai.user.message", "attributes": key_values({"content": '[{"text": "SECRET"}]'})}]
        ),
    ],
    ids=["JSON", "structured", "OpenLLMetry", "OpenInference", "event"],
)
def test_the_first_prompt_is_given_only_when_asked_for(tmp_path, call):
    later = chat(3, more={"gen_ai.input.messages": "And then?"})
    assert "SECRET" not in repr(read(tmp_path, [later, call, tool(2, {"gen_ai.tool.call.result": "SECRET"})]))
    assert reading.content(tmp_path / "export")[task(1)].request == "SECRET"
