import json

import pytest

from galileo_builders import QUESTION, SESSION, call, columns, flat, rating, record, session, trace, usage
from platform_builders import as_lines, as_printed_csv, model_tokens
from reading import content, read

TWO_CALLS = [(1976, 100, 1024, 0), (2976, 100, 1024, 0)]
FIRST, SECOND = "00000000-00000100", "00000000-00000200"


@pytest.fixture
def export(tmp_path):
    def write(*records, form=as_lines):
        (tmp_path / "export").write_bytes(form(records))
        return tmp_path / "export"

    return write


def as_csv(traces):
    return as_printed_csv(list(map(columns, flat(traces))))


def as_rows_of_text(traces):
    """What the SDK yields for CSV."""
    rows = [{key: str(value) for key, value in columns(one).items()} for one in flat(traces)]
    return as_lines({"parent_id": "", "model": ""} | row for row in rows)


FORMS = {
    "traces": as_lines,
    "sessions": lambda traces: as_lines([session(list(traces))]),
    "flat": lambda traces: as_lines(reversed(list(flat(traces)))),
    "nested and flat": lambda traces: as_lines([*traces, *flat(traces)]),
    "page": lambda traces: json.dumps({"records": traces, "next_starting_token": None}, indent=2).encode(),
    "csv": as_csv,
    "csv with enums": lambda traces: as_csv(traces).replace(b"'assistant'", b"<MessageRole.assistant: 'assistant'>"),
    "rows of text": as_rows_of_text,
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_counts_each_call_once(export, form):
    path = export(trace(1), trace(2, output=None), form=form)
    traces = read(path, evaluation="resolved", attributes=("queue", "tags"))
    assert (traces.source_id, traces.warnings, traces.gaps) == ("source.galileo", [], {})
    assert model_tokens(traces) == TWO_CALLS * 2
    assert sum(stated.usd for stated in traces.stated_costs) == 1
    assert traces.labels == {FIRST: True, SECOND: False}
    assert (traces.attributes["queue"][FIRST], traces.attributes["tags"][FIRST]) == ("billing", "a, b")
    told = content(path)[FIRST]
    assert (told.request, told.answer) == (QUESTION, "It ships.")
    assert [(step.kind, step.input) for step in told.steps] == [("message", "It ships."), ("tool", '{"order": "A1"}')]


def test_spans_need_no_traces(export):
    traces = read(export(*(one for one in flat([trace()]) if one["type"] != "trace")))
    assert (model_tokens(traces), traces.warnings) == (TWO_CALLS, [])


def test_traces_without_spans_cost_what_they_state_and_are_a_doubt(export):
    traces = read(export(next(flat([trace()]))))
    assert [(event.input_tokens, event.stated_cost_usd) for event in traces.events] == [(None, 0.5)]
    assert [doubt.code for doubt in traces.doubts] == ["missing-records"]


def test_a_call_that_only_the_total_shows_is_a_gap(export):
    traces = read(export(*list(flat([trace()]))[:-1]))
    (gap,) = traces.gaps.values()
    assert "by 4,000 input and 100 output tokens" in gap.where


def test_zeros_are_unknown_unless_the_call_failed(export):
    steps = [call(1, 2, metrics=usage(0, 0)), call(1, 3, metrics=usage(0, 0), status_code=429)]
    traces = read(export(trace(1, steps)))
    assert [(event.status, event.direct_cost_usd) for event in traces.events] == [("ok", None), ("error", 0)]
    assert list(traces.gaps) == [traces.events[0].event_id]


def test_a_cache_count_of_0_may_overstate_the_cost(export):
    (estimate,) = read(export(trace(1, [call(1, 2, metrics=usage(3000, 9, num_cached_input_tokens=0))]))).estimates
    assert (estimate.doubt.code, estimate.extra_usd < 0) == ("overstated-cost", True)


def test_a_span_from_opentelemetry_has_its_cache_among_the_metadata(export):
    made = call(1, 2, metrics=usage(3000, 100), user_metadata={"gen_ai.usage.cache_read.input_tokens": "1024"})
    assert model_tokens(read(export(trace(1, [made])))) == TWO_CALLS[:1]


def test_audio_and_searches_are_units_of_the_call(export):
    made = call(1, 2, 30, metrics=usage(30, 9, num_audio_input_tokens=20), events=[{"type": "web_search_call"}])
    assert [event.other_units for event in read(export(trace(1, [made]))).events] == [
        "input_audio_tokens=20 web_searches=1"
    ]


@pytest.mark.parametrize(
    "second",
    [
        trace(2, is_complete=False),
        call(2, 2, parent=9),
        call(2, 2, trace_id=None),
        session([trace(2)], num_traces=2),
        {"records": [trace(2)], "next_starting_token": 100},
    ],
    ids=["running", "absent parent", "no trace ID", "absent trace", "next page"],
)
def test_what_may_be_missing_is_a_doubt(export, second):
    assert [doubt.code for doubt in read(export(trace(1), second)).doubts] == ["missing-records"]


def test_a_run_that_crashed_before_any_span_is_a_task(export):
    traces = read(export(trace(1), record("trace", 2, 0, status_code=500, has_children=False)))
    assert (traces.events[-1].task_id, traces.events[-1].status, traces.doubts) == (SECOND, "error", [])


def test_metrics_are_verdicts_and_annotations_are_labels(export):
    info = {"4f1c": {"status_type": "success", "value": 1.0, "metric_key_alias": "action_completion"}}
    notes = {"form": {"ann": {"annotation_type": "like_dislike", "value": False}}}
    first = trace(1, metrics={"4f1c": 1.0, "correctness": 0.0, "duration_ns": 5}, metric_info=info, annotations=notes)
    path = export(first, trace(2, metric_info={"correctness": {"status_type": "pending"}}))
    assert read(path, evaluation="action_completion").verdicts == {FIRST: True}
    judged = read(path, evaluation="correctness")
    assert (judged.verdicts, judged.labels) == ({FIRST: False}, {})
    assert read(path, evaluation="form").labels == {FIRST: False}


def test_a_session_is_a_task_under_either_of_its_ids(export):
    path = export(session([trace(1), trace(2)], feedback_rating_info={"solved": rating(True)}))
    assert read(path, task_unit="session", evaluation="solved").labels == {SESSION: True}
    assert {event.task_id for event in read(path, task_unit="attribute:session_external_id").events} == {"chat-9"}


def test_redacted_content_is_shown_in_place_of_the_original(export):
    assert content(export(trace(1, redacted_input="Where's my [X]?")))[FIRST].request == "Where's my [X]?"
