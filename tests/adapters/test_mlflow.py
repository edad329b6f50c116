import json
import re

import pytest

from mlflow_builders import QUESTION, START_MS, agent, call, feedback, response, row, span, trace, trace_id, turn, usage
from platform_builders import as_lines, as_printed_csv, model_tokens
from reading import content, read

TWO_CALLS = [(1976, 100, 1024, 0), (2976, 100, 1024, 0)]


@pytest.fixture
def export(tmp_path):
    def write(*traces, form=as_lines):
        (tmp_path / "export").write_bytes(form(traces))
        return tmp_path / "export"

    return write


def by_column(traces):
    rows = list(map(row, traces))
    return json.dumps({key: {str(n): one[key] for n, one in enumerate(rows)} for key in rows[0]}).encode()


FORMS = {
    "lines": as_lines,
    "sorted keys": lambda traces: "\n".join(json.dumps(one, sort_keys=True) for one in traces).encode(),
    "indented": lambda traces: "\n".join(json.dumps(one, indent=2) for one in traces).encode(),
    "page": lambda traces: json.dumps({"traces": traces, "next_page_token": None}, indent=2).encode(),
    "csv": lambda traces: as_printed_csv([{"": n} | row(one) for n, one in enumerate(traces)]),
    "csv without JSON": lambda traces: as_printed_csv([row(one, holds_json=False) for one in traces]),
    "two columns": lambda traces: as_printed_csv([dict(list(row(one).items())[:2]) for one in traces]),
    "times as floats": lambda traces: re.sub(rb'(unix_nano": \d+)', rb"\1.0", as_lines(traces)),
    "csv under a title": lambda traces: b"Traces\n\n" + as_printed_csv(list(map(row, traces))),
    "rows": lambda traces: json.dumps(list(map(row, traces))).encode(),
    "columns": by_column,
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_tasks_scores_and_content(export, form):
    path = export(trace(1), trace(2), form=form)
    traces = read(path, evaluation="resolved")
    assert (traces.source_id, traces.warnings) == ("source.mlflow", [])
    assert model_tokens(traces) == TWO_CALLS * 2
    assert traces.labels == {trace_id(1): True, trace_id(2): False}
    assert traces.events[0].timestamp.isoformat() == "2026-07-14T10:00:00.002000+00:00"
    told = content(path)[trace_id(1)]
    assert (told.request, told.answer) == (QUESTION, "It ships.")
    assert [(step.name, step.result) for step in told.steps if step.kind == "tool"] == [("lookup", "shipped")]


def test_mlflow_2_has_its_counts_only_in_the_response_or_the_last_chunk(export):
    def older(number, parent, outputs, *chunks):
        attributes = {
            "mlflow.spanType": '"CHAT_MODEL"' if parent else '"AGENT"',
            "mlflow.spanOutputs": json.dumps(outputs),
        }
        events = [{"name": "chunk", "attributes": {"mlflow.chunk.value": json.dumps(chunk)}} for chunk in chunks]
        ids = {"context": {"span_id": f"0x{number:016x}"}, "parent_id": parent and f"0x{parent:016x}"}
        return ids | {"start_time": (START_MS + number) * 10**6, "attributes": attributes, "events": events}

    info = {"request_id": "ab" * 16, "timestamp_ms": START_MS, "status": "OK", "request_metadata": {}, "tags": {}}
    spans = [older(1, None, None), older(2, 1, response(2)), older(3, 1, "It ships.", {}, response(3, 4000))]
    traces = read(export({"info": info, "data": {"spans": spans}}))
    assert (model_tokens(traces), traces.warnings) == (TWO_CALLS, [])
    assert {(event.task_id, event.model) for event in traces.events} == {("abababab-abababab", "large")}


def test_wrappers_and_sums_count_nothing_twice(export):
    total = usage(7000, 200, 2048)
    spans = [agent(chat__tokenUsage=total, llm__cost={"total_cost": 0.5}), span(2, "LLM"), call(3, 2), call(4, 3)]
    spans += [call(5, 2, 4000, llm__cost={"total_cost": 0.25})]
    traces = read(export(trace(1, spans, {"tokenUsage": total, "cost": {"total_cost": 0.5}})))
    assert (model_tokens(traces), traces.gaps, traces.doubts) == (TWO_CALLS, {}, [])
    assert [event.stated_cost_usd for event in traces.events] == [None, 0.25]


def test_the_providers_usage_has_the_cache_that_mlflow_left_out(export):
    own = {"input_tokens": 50, "output_tokens": 9, "cache_read_input_tokens": 40, "cache_creation_input_tokens": 7}
    own |= {"cache_creation": {"ephemeral_1h_input_tokens": 3}, "speed": "fast"}
    made = call(2, chat__tokenUsage={"input_tokens": 50, "output_tokens": 9}, spanOutputs={"usage": own})
    traces = read(export(trace(1, [agent(), made])))
    assert model_tokens(traces) == [(50, 9, 40, 4)]
    assert (traces.events[0].cache_write_1h_tokens, traces.events[0].model) == (3, "large:fast")


def test_an_embedding_and_a_span_without_a_type_are_calls(export):
    embedding = span(2, "EMBEDDING", spanOutputs={"model": "small", "usage": {"prompt_tokens": 12}})
    untyped = span(3, "UNKNOWN", llm__model="large", chat__tokenUsage=usage(10, 5))
    assert model_tokens(read(export(trace(1, [agent(), embedding, untyped])))) == [(12, 0, 0, 0), (10, 5, 0, 0)]


def test_a_failed_call_is_free_and_a_crashed_run_is_a_task(export):
    failed = trace(1, [agent(), span(2, "CHAT_MODEL", error="overloaded", spanInputs={"model": "large"})])
    path = export(failed, trace(2, [agent(error="ValueError: no order", spanOutputs=None)], state="ERROR"))
    events = [(e.event_type, e.model, e.status, e.direct_cost_usd) for e in read(path).events]
    assert events == [("model", "large", "error", 0), ("run", "", "error", 0)]
    told = content(path)[trace_id(2)]
    assert (told.answer, told.errors) == ("", ("The run failed: ValueError: no order",))


@pytest.mark.parametrize(
    "lacking",
    [
        trace(2, turn()[:3], {"tokenUsage": usage(7000, 200)}),
        trace(2, [agent(), span(2, "CHAT_MODEL", llm__model="large")]),
        trace(2, [], {"tokenUsage": usage(7000, 200)}),
    ],
    ids=["total above the calls", "no usage", "no spans"],
)
def test_spend_that_is_known_to_be_missing_is_a_gap(export, lacking):
    traces = read(export(trace(1), lacking))
    assert [event.task_id for event in traces.events if event.event_id in traces.gaps] == [trace_id(2)]


@pytest.mark.parametrize(
    ("second", "form"),
    [
        (trace(2, turn()[1:]), as_lines),
        (trace(2, metadata={"sizeStats": {"num_spans": 5}}), as_lines),
        (trace(2, state="IN_PROGRESS"), as_lines),
        (trace(2, []), as_lines),
        (trace(2, "cut"), as_lines),
        (trace(2), lambda traces: json.dumps({"traces": traces, "next_page_token": "more"}).encode()),
        (trace(2), lambda traces: as_printed_csv([row(traces[0]), row(traces[1]) | {"trace": "{", "spans": "[{'a"}])),
    ],
    ids=["no root", "fewer spans", "running", "no spans", "damaged", "next page", "cells that a spreadsheet cut"],
)
def test_what_may_be_missing_is_a_doubt(export, second, form):
    assert [doubt.code for doubt in read(export(trace(1), second, form=form)).doubts] == ["missing-records"]


def test_a_row_of_totals_is_no_task(export):
    path = export(row(trace()), {"trace_id": "Total"}, form=as_printed_csv)
    assert {event.task_id for event in read(path).events} == {trace_id(1)}


def test_a_search_is_a_unit_of_its_call(export):
    searched = response(2)
    searched["usage"]["server_tool_use"] = {"web_search_requests": 2, "web_fetch_requests": 0}
    (event,) = read(export(trace(1, [agent(), call(2, spanOutputs=searched)]))).events
    assert event.other_units == "web_searches=2"


def test_people_label_and_judges_give_verdicts(export):
    overridden = [feedback("ok", False, valid=False), feedback("ok", "yes")]
    judged = [feedback("ok", "no", "LLM_JUDGE"), {"assessment_name": "ok", "expectation": {"value": True}}]
    unanswered = [feedback("ok", None, "LLM_JUDGE")]
    path = export(*(trace(n, assessments=given) for n, given in enumerate([overridden, judged, unanswered], 1)))
    traces = read(path, evaluation="ok")
    assert (traces.labels, traces.verdicts) == ({trace_id(1): True}, {trace_id(2): False})


def test_feedback_on_a_session_labels_only_the_session(export):
    path = export(trace(1, assessments=[feedback("ok", True, metadata={"mlflow.trace.session": "s1"})]), trace(2))
    assert read(path, evaluation="ok", task_unit="session").labels == {"s1": True}
    assert read(path, evaluation="ok").labels == {}


def test_tags_and_metadata_group_and_describe_tasks(export):
    traces = read(export(trace()), task_unit="attribute:client_request_id", attributes=("queue", "project", "session"))
    assert traces.attributes == {"queue": {"T-1": "billing"}, "project": {"T-1": "7"}, "session": {"T-1": "s1"}}


def test_the_trace_of_a_scorer_is_no_task(export):
    traces = read(export(trace(1), trace(2, tags={"mlflow.trace.sourceScorer": "safety"})))
    assert (model_tokens(traces), traces.doubts) == (TWO_CALLS, [])
    assert "1 trace of a scorer" in traces.warnings[0]
