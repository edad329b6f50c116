"""Exports of Langfuse and LangSmith, and what the readers of tracing platforms share."""

import csv
import gzip
import io
import json
import re
import tracemalloc

import otel_spans as otel
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import agent_economics as ae
import platform_builders as b
import reading
from ae_adapters.io.formats.json_values import values_in
from ae_kernel import EvidenceError
from platform_builders import USAGE, as_csv, as_json, as_lines, observation, observations, page, run, runs, score
from reading import read

CALLS = [(40, 10, 60, 0, 0), (100, 10, 0, 0, 0)]
EXPORTS = {"langfuse": observations, "langsmith": runs}
both = pytest.mark.parametrize("kind", EXPORTS)


@pytest.fixture
def save(tmp_path):
    def write(*contents):
        folder = tmp_path / f"export-{len(list(tmp_path.iterdir()))}"
        folder.mkdir()
        for number, content in enumerate(contents):
            (folder / f"part-{number}").write_bytes(content if isinstance(content, bytes) else as_json(content))
        return folder if len(contents) > 1 else folder / "part-0"

    return write


def calls(traces):
    return [
        (e.input_tokens, e.output_tokens, e.cache_read_tokens, e.cache_write_tokens, e.cache_write_1h_tokens)
        for e in traces.events
        if e.event_type == "model"
    ]


def doubts(traces, words):
    return any(words in f"{doubt.where}: {doubt.problem}" for doubt in traces.doubts)


def warns(traces, words):
    return any(words in warning for warning in traces.warnings)


def outcomes(folder):
    with (folder / "outcomes.csv").open(encoding="utf-8-sig") as file:
        return {row["task_id"]: row for row in csv.DictReader(file)}


def as_parquet(rows):
    held = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(b.as_cells(rows)), held)
    return held.getvalue()


FORMS = {
    "a list": lambda rows: [rows],
    "lines": lambda rows: [as_lines(rows)],
    "lines from Windows": lambda rows: [b"\xef\xbb\xbf" + as_lines(rows).replace(b"\n", b"\r\n")],
    "gzip": lambda rows: [gzip.compress(as_lines(rows))],
    "CSV": lambda rows: [as_csv(rows)],
    "CSV with semicolons": lambda rows: [b"\xef\xbb\xbfTraces\r\n" + as_csv(rows, delimiter=";")],
    "CSV with capitals": lambda rows: [as_csv([{key.upper(): cell for key, cell in row.items()} for row in rows])],
    "Parquet": lambda rows: [as_parquet(rows)],
    "Parquet in parts": lambda rows: [as_parquet(rows[:2]), as_parquet(rows[2:])],
    "overlapping files": lambda rows: [rows[1:], as_lines(rows[:3]), as_csv(rows)],
    "unknown records": lambda rows: [[*rows, 7, {"name": {}, "type": [], "id": None}]],
    "half an emoji": lambda rows: [[row | {"later": "\ud83d"} for row in rows]],
}


@both
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_each_call_once_in_one_task(save, kind, form):
    traces = read(save(*FORMS[form](EXPORTS[kind]())))
    assert (traces.source_id, calls(traces), traces.gaps) == (f"source.{kind}", CALLS, {})
    assert {event.task_id for event in traces.events} == {"t1"}
    assert [event.name for event in traces.events if event.event_type == "tool"] == ["search"]
    assert sum(stated.usd for stated in traces.stated_costs) == 0.75


@pytest.mark.parametrize("seed", [*b.langfuse_seeds(), *b.langsmith_seeds()], ids=len)
def test_the_size_of_a_block_changes_nothing(save, monkeypatch, seed):
    path = save(seed)
    whole = read(path)
    reading.use_blocks_of(monkeypatch, 7)
    assert read(path) == whole


JSON = st.recursive(
    st.none() | st.booleans() | st.floats(allow_nan=False, allow_infinity=False) | st.text('a"\\[]{},\n😀'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab", max_size=1), inner),
    max_leaves=6,
)


@given(st.lists(st.fixed_dictionaries({"a": JSON}), min_size=2, max_size=4), st.data())
def test_a_list_that_is_cut_anywhere_gives_its_whole_records_and_says_so(rows, data):
    texts = [json.dumps(row).encode() for row in rows]
    text = b"[" + b",".join(texts) + b"]"
    end = data.draw(st.integers(1, len(text)))
    whole = [row for n, row in enumerate(rows, 1) if len(b",".join(texts[:n])) < end]
    found = list(values_in(io.BytesIO(text[:end])))
    assert [json.loads(raw) for raw, is_whole in found if is_whole] == whole
    assert all(is_whole for _, is_whole in found) == (end == len(text))


@both
@pytest.mark.parametrize("form", [as_lines, as_json, as_csv, lambda rows: as_json({"data": rows, "runs": []})])
def test_a_cut_file_keeps_its_whole_calls_and_is_a_doubt(save, kind, form):
    data = form(EXPORTS[kind]())
    data = data.replace(b'"data"', b'"runs"') if kind == "langsmith" else data
    traces = read(save(data[: data.rindex(b"inner") + 9]))
    assert calls(traces)[0] == CALLS[0]
    assert doubts(traces, "cut off")


def test_a_file_that_is_cut_before_any_call_is_refused(save):
    with pytest.raises(EvidenceError, match="is cut off before its first call"):
        read(save(as_lines([observation()])[:150]))


def test_a_damaged_line_is_named(save, monkeypatch):
    reading.use_blocks_of(monkeypatch, 50)
    traces = read(save(as_lines(observations()) + b'{"id": oops}\n' + as_lines(observations())))
    assert (calls(traces), doubts(traces, "line 6: 1 record that cannot be read")) == (CALLS, True)


@both
@pytest.mark.parametrize("form", [as_lines, as_json, as_csv, lambda rows: gzip.compress(as_lines(rows), 1)])
def test_memory_does_not_follow_the_prompts(save, kind, form):
    row, key = (observation, "input") if kind == "langfuse" else (run, "inputs")
    path = save(form([row(f"n{n}", **{key: "word " * 40_000}) for n in range(150)]))
    read(save(form([row()])))  # loads the modules
    tracemalloc.start()
    try:
        assert len(read(path).events) == 150
        assert tracemalloc.get_traced_memory()[1] < 12e6  # of 30 MB
    finally:
        tracemalloc.stop()


def test_arguments_shrink_unless_retained_and_still_tell_equal_calls(save):
    given = [{"text": letter * 5000, "lines": [letter] * 900, "limit": 3} for letter in "xxy"]
    path = save([observation(f"n{n}", None, {}, type="TOOL", input=json.dumps(each)) for n, each in enumerate(given)])
    first, second, third = (event.arguments for event in read(path).events)
    assert first == second != third
    assert (list(map(type, first.values())), len(str(first)) < 100) == ([str, list, int], True)
    assert [event.arguments for event in read(path, retain_arguments=True).events] == given


@both
def test_attributes_and_subagents(save, kind):
    traces = read(save(EXPORTS[kind]()), attributes=("session", "environment", "attribute:queue", "agent"))
    found = [traces.attributes[name] for name in ("session", "environment", "attribute:queue")]
    assert found == [{"t1": "s1"}, {"t1": "live"}, {"t1": "billing"}]
    assert [traces.agents[e.event_id] for e in traces.events if e.event_type == "model"] == ["main", "researcher"]


@both
def test_a_session_can_be_the_task(save, kind):
    traces = read(save([*EXPORTS[kind]("t1"), *EXPORTS[kind]("t2")]), task_unit="session")
    assert (list(traces.starts), len(calls(traces))) == (["s1"], 4)


@both
def test_text_reaches_the_content_and_nothing_else(save, cli, tmp_path, kind):
    path, folder = save(EXPORTS[kind]()), tmp_path / "evidence"
    reports = [cli("usage", path, "--by", "prompt", "--format", "json"), cli("init", path, "--out", folder, "--sample")]
    assert [(done.code, "SECRET" in done.out + done.err) for done in reports] == [(0, False)] * 2
    assert not any(b"SECRET" in file.read_bytes() for file in folder.iterdir())
    ae.content(path, out=tmp_path / "content.jsonl")
    shown = (tmp_path / "content.jsonl").read_text()
    assert all(text in shown for text in ("SECRET question", "SECRET answer", "search"))


@pytest.mark.parametrize(
    "rows",
    [
        [observation(metadata={"attributes": {"gen_ai.response.id": "chatcmpl-0123456789"}})],
        [observation(output=json.dumps({"id": "chatcmpl-0123456789", "choices": []}))],
        [run(outputs={"llm_output": {"id": "chatcmpl-0123456789"}})],
    ],
)
def test_a_call_that_another_source_holds_counts_once(save, rows):
    span = otel.chat(1, (100, 10), {"gen_ai.response.id": "chatcmpl-0123456789"})
    traces = read(save(rows, otel.as_json([span])))
    assert (traces.source_id, calls(traces)) == ("source.mixed", [CALLS[1]])


@pytest.mark.parametrize(
    ("usage", "buckets"),
    [
        ({"input_cached_tokens": 60, "output_reasoning_tokens": 4, "total": 174}, (100, 14, 60, 0, 0)),
        ({"input_cached_tokens": 60, "output_reasoning_tokens": 4, "total": 110}, (40, 10, 60, 0, 0)),
        ({"input_cache_read": 60, "completion_details.reasoning": 4, "total": 170}, (100, 10, 60, 0, 0)),
        ({"input_cache_creation_5m": 5, "input_cache_creation_1h": 7, "total": 122}, (100, 10, 0, 5, 7)),
        ({"cache_creation_input_tokens": 12, "input_cache_creation_1h": 12, "total": 122}, (100, 10, 0, 0, 12)),
        ({"input": 0, "input_modality_1": 40, "cached_modality_1": 60, "total": 110}, (40, 10, 60, 0, 0)),
        ({"input_modality_1": 100, "output_modality_1": 10}, (100, 10, 0, 0, 0)),
        ({"input": 0, "input_cache_creation": 97, "input_ephemeral_5m_input_tokens": 97}, (3, 10, 0, 97, 0)),
        ({"input": 40, "input_cache_creation": 30, "input_ephemeral_1h_input_tokens": 30}, (70, 10, 0, 0, 30)),
        ({"cache_read_input_tokens": "500", "input_audio_tokens": 0, "total": None}, (100, 10, 500, 0, 0)),
    ],
)
def test_each_langfuse_token_lands_in_one_bucket(save, usage, buckets):
    assert calls(read(save([observation(usage=USAGE | usage)]))) == [buckets]


@pytest.mark.parametrize(
    ("changes", "buckets"),
    [
        ({"prompt_token_details": {"raw": {"cache_read": 60, "cache_creation": 30}}}, (10, 10, 60, 30, 0)),
        ({"prompt_token_details": {"cache_creation": 30, "ephemeral_1h_input_tokens": 30}}, (70, 10, 0, 0, 30)),
        ({"prompt_token_details": {"cache_read": 500}}, (100, 10, 500, 0, 0)),
        ({"metadata": {"usage_metadata": {"input_token_details": {"cache_read": 60}}}}, (40, 10, 60, 0, 0)),
        ({"tokens": (0, 0), "outputs": {"usage_metadata": {"input_tokens": 7, "output_tokens": 2}}}, (7, 2, 0, 0, 0)),
        ({"tokens": (None, None), "token_usage": {"prompt_tokens": 7, "completion_tokens": 2}}, (7, 2, 0, 0, 0)),
    ],
)
def test_each_langsmith_token_lands_in_one_bucket(save, changes, buckets):
    assert calls(read(save([run(**changes)]))) == [buckets]


@pytest.mark.parametrize(
    "rows",
    [
        [observation(usage={})],
        [observation(usage={"input": 0, "output": 0, "total": 0})],
        [observation(usage={"total": 110})],
        [observation(usage={"input": 100, "total": 100})],
        [observation() | {"usageDetails": None, "usage": USAGE | {"unit": "REQUESTS"}}],
        [run(tokens=(0, 0))],
        runs()[:2],
    ],
)
def test_lost_usage_is_a_gap(save, rows):
    assert len(read(save(rows)).gaps) == 1


@pytest.mark.parametrize("row", [observation(usage={}, level="ERROR"), run(tokens=(0, 0), error="SECRET")])
def test_a_failed_call_without_usage_is_free(save, row):
    traces = read(save([row]))
    assert ([(event.status, event.direct_cost_usd) for event in traces.events], traces.gaps) == ([("error", 0)], {})


@pytest.mark.parametrize(
    "row",
    [
        observation(usage=USAGE | {"input_priority": 40, "input_priority_cache_read": 60, "output_priority": 10}),
        run(prompt_token_details={"priority": 40, "priority_cache_read": 60}),
    ],
)
def test_a_service_tier_needs_its_own_rate_and_adds_no_tokens(save, row):
    traces = read(save([row]))
    assert (traces.events[0].model, calls(traces)) == ("large:priority", CALLS[:1])


def test_a_prompt_that_was_encoded_twice_is_shown_as_it_was_typed(save):
    path = save([observation(input=json.dumps(json.dumps(b.ASKED)))])
    plain = save([observation()])
    assert read(path, attributes=("prompt",)).attributes == read(plain, attributes=("prompt",)).attributes


def test_a_generation_around_another_is_no_call(save):
    assert calls(read(save([observation(usage={"input": 900, "output": 5}), observation("b", "a")]))) == [CALLS[1]]


def test_counts_without_a_model_have_a_row(save):
    assert [event.model for event in read(save([observation(model=None)])).events] == ["unknown"]


def test_roots_alone_are_priced_only_by_their_stated_cost(save):
    traces = read(save(runs()[:1]))
    assert [(event.input_tokens, event.stated_cost_usd) for event in traces.events] == [(None, 0.75)]
    assert warns(traces, "only totals")


def test_runs_that_name_no_trace_belong_to_their_root(save):
    traces = read(save([row | {"trace_id": None} for row in reversed(runs())]))
    assert (list(traces.starts), calls(traces)) == (["t1"], CALLS)


def test_langfuse_downloads_and_blob_storage_agree(save):
    rows = observations()
    download = {"trace": b.trace_row(observations=rows), "observations": rows}
    stored = [{re.sub("[A-Z]", lambda upper: f"_{upper[0].lower()}", k): v for k, v in row.items()} for row in rows]
    assert read(save(download)).events == read(save(as_lines(stored))).events == read(save(rows)).events


def test_parquet_may_hold_maps_bytes_and_nanoseconds(save):
    columns = {"id": [b"a"], "trace_id": ["t1"], "type": ["GENERATION"], "provided_model_name": ["large"]}
    columns["start_time"] = pa.array([1_777_885_201_000_000_001], pa.timestamp("ns"))
    columns["usage_details"] = pa.array([list(USAGE.items())], pa.map_(pa.string(), pa.uint64()))
    pq.write_table(pa.table(columns), held := io.BytesIO())
    assert read(save(held.getvalue())).events == read(save([observation()])).events


@pytest.mark.parametrize(
    ("first", "last"),
    [
        (page(observations()[:2], 5), page(observations()[2:], 5)),
        ({"data": observations()[:2], "meta": {"cursor": "x"}}, {"data": observations()[2:], "meta": {}}),
        ({"runs": runs()[:2], "cursors": {"next": "x"}}, {"runs": runs()[2:], "cursors": {"next": None}}),
        ({"items": runs()[:2], "next_cursor": "x"}, {"items": runs()[2:]}),
    ],
)
def test_a_missing_page_is_a_doubt(save, first, last):
    whole = read(save(first, last))
    assert (calls(whole), whole.doubts) == (CALLS, [])
    assert doubts(read(save(first)), "lacks a page")


def test_an_observation_that_its_trace_lists_is_missed(save):
    assert doubts(read(save([b.trace_row(observations=["a", "b"])], [observation()])), "another step that it names")


TWO_TRACES = [*observations("t1"), *observations("t2")]
SCORED = {
    "a table of scores": [TWO_TRACES, as_csv([score(1), score(0, "t2")])],
    "categories": [
        TWO_TRACES,
        [score(0, t, dataType="CATEGORICAL", stringValue=v) for t, v in (("t1", "pass"), ("t2", "fail"))],
    ],
    "score columns": [as_csv([observation(resolved=[1]), observation(trace="t2", resolved=[1, 0])])],
    "columns of traces": [TWO_TRACES, [b.trace_row(resolved=["True"]), b.trace_row("t2", resolved=["False"])]],
    "feedback on runs": [[*runs(feedback_stats=b.votes(1)), *runs("t2", feedback_stats=b.votes(0))]],
    "a list of feedback": [
        [*runs(), *runs("t2")],
        [
            {"run_id": r, "key": "resolved", "score": s, "feedback_source": {}}
            for r, s in (("t1-call", True), ("t2", 0))
        ],
    ],
}


@pytest.mark.parametrize("form", SCORED)
def test_a_score_is_a_label_only_when_it_is_named(save, form):
    path = save(*SCORED[form])
    assert (read(path).labels, read(path, evaluation="resolved").labels) == ({}, {"t1": True, "t2": False})
    with pytest.raises(EvidenceError, match="one of 'resolved'"):
        read(path, evaluation="solved")


@pytest.mark.parametrize(("source", "is_verdict"), [("model", True), ("auto_eval", True), ("app", False)])
def test_feedback_from_a_model_is_a_verdict_and_so_is_its_summary(save, source, is_verdict):
    feedback = {"run_id": "t1", "key": "resolved", "score": 1, "feedback_source": {"type": source}}
    traces = read(save(runs(feedback_stats=b.votes(1)), [feedback]), evaluation="resolved")
    assert (traces.labels, traces.verdicts) == (({}, {"t1": True}) if is_verdict else ({"t1": True}, {}))


def test_votes_that_disagree_need_a_threshold(save):
    path = save(runs(feedback_stats=b.votes(0.5)))
    with pytest.raises(EvidenceError, match="--threshold"):
        read(path, evaluation="resolved")
    assert read(path, evaluation="resolved", threshold=0.75).labels == {"t1": False}


def test_a_score_can_be_a_verdict_which_is_no_label_and_is_not_overwritten(save, cli, tmp_path):
    flags = ("--out", tmp_path / "evidence", "--evaluation", "resolved", "--as-judge")
    assert cli("init", save(*SCORED["a table of scores"]), *flags).code == 0
    again = cli("init", save(TWO_TRACES, [score(0)]), *flags)
    rows = outcomes(tmp_path / "evidence").values()
    assert [(row["acceptable"], row["judge_acceptable"]) for row in rows] == [("", "yes"), ("", "no")]
    assert "disagrees with the verdict on 1 task" in again.out + again.err


def test_verdicts_need_a_named_score(save, tmp_path):
    with pytest.raises(ae.UsageError, match="--evaluation NAME"):
        ae.init(save(observations()), out=tmp_path / "evidence", as_judge=True)


def test_labels_from_elsewhere_may_name_a_task_by_its_trace_id(save, tmp_path):
    chosen, random = "support-ticket-2026-0001", "0af7651916cd43dd8448eb211c80319c"
    ae.init(save([*observations(chosen), *observations(random)]), out=tmp_path / "evidence")
    ae.label(tmp_path / "evidence", save(f"task_id,acceptable\n{chosen},yes\n{random},no\n".encode()))
    labels = {task: row["acceptable"] for task, row in outcomes(tmp_path / "evidence").items()}
    assert labels == {chosen: "yes", "0af76519-1c80319c": "no"}


@both
@pytest.mark.parametrize(("before", "after"), [(b"# Page [1\n", b""), (b"// x\r\n\n", b""), (b"```json\n", b"\n```")])
def test_a_comment_or_a_fence_around_json_lines_changes_nothing(kind, save, before, after):
    traces = read(save(before + as_lines(EXPORTS[kind]()) + after))
    assert (calls(traces), traces.warnings) == (CALLS, read(save(EXPORTS[kind]())).warnings)


def test_json_lines_of_an_unknown_tool_are_called_that(save):
    (problem,) = ae.evaluate(save(as_lines([{"a": 1}, {"a": 2}]))).problems
    assert ("holds JSON lines" in problem.problem, "mapper" in problem.fix) == (True, True)


@pytest.mark.parametrize(("name", "is_warned"), [("llm-judge", True), ("resolved", False)])
def test_a_score_that_is_named_like_a_judge_is_a_verdict(save, cli, tmp_path, name, is_warned):
    done = cli("init", save(TWO_TRACES, [score(1, name=name)]), "--out", tmp_path / "evidence", "--evaluation", name)
    assert (done.code, "judge_acceptable" in done.err) == (0, is_warned)
    assert (outcomes(tmp_path / "evidence")["t1"]["acceptable"] == "") is is_warned
