"""Exports that the real Phoenix and LiteLLM wrote, held against the ledger of the provider that billed the calls."""

import csv
import gzip
import json
import re
import tracemalloc
from math import fsum

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from recorded_exports import LITELLM, PHOENIX, ledger_of, records_of, text_of

import agent_economics as ae
import reading
from ae_kernel import EvidenceError
from reading import read

FRAMES = ["frame.csv.gz", "frame.jsonl.gz", "frame.parquet", "joined.csv.gz"]
FRAMES += [f"frame-{orient}.json.gz" for orient in ("records", "columns", "index", "split")]
SPANS = [PHOENIX / name for name in (*FRAMES, "spans.json.gz", "pages", "otlp-pages")]
PAYLOADS, TABLE, ROWS = (LITELLM / name for name in ("payloads.jsonl.gz", "spend-logs.csv.gz", "spend-logs.json.gz"))
LOGS = [PAYLOADS, TABLE, ROWS, LITELLM / "pages"]
APPLICATION = LITELLM / "application.json.gz"
WITH_CONTENT = [*SPANS, PAYLOADS, TABLE, ROWS]
SAID = ("Where is my parcel", "left the depot", "A-1042", "Shipped by road", "Try later")
TICKETS = {"tool", "stream", "retry", "fallback", "delegate", "question", "question-again", "outage"}
RESOLVED = {ticket: ticket not in ("fallback", "outage") for ticket in TICKETS}


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: f"{path.parent.name}/{path.name}")


def usage(paths, **flags):
    return json.loads(ae.usage(paths, **flags).render("json"))


def billed(traces):
    """The calls with tokens. The provider could not tell a question from its repeat."""
    return sorted(
        (e.task_id.removeprefix("proxied-").removesuffix("-again"), e.model, *buckets(e))
        for e in traces.events
        if e.input_tokens
    )


def buckets(e):
    return e.input_tokens, e.cache_read_tokens, e.cache_write_tokens, e.cache_write_1h_tokens, e.output_tokens


def in_ledger(folder):
    fields = ("task", "model", "input", "cache_read", "cache_write", "cache_write_1h", "output")
    return sorted(tuple(entry[field] for field in fields) for entry in ledger_of(folder) if not entry["failed"])


def bill(folder):
    return pytest.approx(fsum(entry["cost_usd"] for entry in ledger_of(folder)))


def doubts(traces, words):
    return any(words in f"{doubt.where}: {doubt.problem}" for doubt in traces.doubts)


def warns(traces, words):
    return any(words in warning for warning in traces.warnings)


@pytest.fixture
def save(tmp_path):
    def write(content):
        path = tmp_path / f"export-{len(list(tmp_path.iterdir()))}"
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    return write


@pytest.fixture
def payload():
    """A call of Claude that wrote to the cache and asked for a tool."""
    return records_of(PAYLOADS)[0]


@each([*SPANS, *LOGS])
def test_every_export_equals_the_ledger(path):
    traces = read(path, task_unit="session")
    assert billed(traces) == in_ledger(path.parent)
    assert (traces.source_id, set(traces.starts), traces.gaps) == (f"source.{path.parent.name}", TICKETS, {})
    totals = usage(path)["totals"]
    assert (totals["tasks"], totals["known_cost_usd"], totals["unknown_cost_events"]) == (8, bill(path.parent), 0)


@each(SPANS)
def test_phoenix_has_each_failure_and_tool_and_no_warning(path):
    report = usage(path)
    assert (report["totals"]["failed_model_calls"], report["totals"]["tool_calls"], report["warnings"]) == (3, 2, [])


@each(LOGS)
def test_a_cache_hit_is_a_free_call_and_the_stated_cost_is_the_bill(path):
    traces = read(path)
    (hit,) = (event for event in traces.events if event.task_id == "question-again")
    assert (hit.name, hit.direct_cost_usd, buckets(hit)) == ("cache hit", 0, (0, 0, 0, 0, 0))
    assert reading.stated_usd(traces) == bill(LITELLM)
    assert ["1 model call that LiteLLM answered from its cache" in warning for warning in traces.warnings] == [True]


@pytest.mark.parametrize("paths", [SPANS, LOGS], ids=["phoenix", "litellm"])
def test_overlapping_exports_count_each_call_once(paths):
    assert usage(paths)["totals"] == usage(paths[0])["totals"]


def test_a_row_without_its_session_is_still_the_call_of_its_payload(save):
    rows = save([row | {"session_id": None} for row in records_of(ROWS) if row["status"] == "success"])
    assert usage([PAYLOADS, rows])["totals"]["known_cost_usd"] == bill(LITELLM)


@each(LOGS)
def test_the_proxy_and_the_application_count_each_call_once_in_the_applications_task(path):
    traces = read(APPLICATION, path, task_unit="session")
    assert billed(traces) == in_ledger(LITELLM)
    assert set(traces.starts) >= {event.task_id for event in traces.events}
    assert {event.task_id for event in traces.events} == {"outage", *(f"proxied-{ticket}" for ticket in TICKETS)}
    assert sum(event.event_type == "tool" for event in traces.events) == 2
    assert not traces.doubts


def test_a_cache_hit_never_makes_its_original_free(save):
    hits = save([payload for payload in records_of(PAYLOADS) if payload["cache_hit"]])
    spans = [span for span in records_of(APPLICATION) if span["attributes"]["session.id"] == "proxied-question"]
    traces = read(save(spans), hits, task_unit="session")
    assert billed(traces) == [call for call in in_ledger(LITELLM) if call[0] == "question"]


def test_an_embedding_that_two_sources_may_share_is_a_doubt(save):
    logged = save([payload for payload in records_of(PAYLOADS) if payload["call_type"] == "aembedding"])
    assert doubts(read(APPLICATION, logged), "1 model call that looks like one of another source")


@pytest.mark.parametrize(
    "page",
    [PHOENIX / "pages/spans-1.json.gz", PHOENIX / "otlp-pages/spans-1.json.gz", LITELLM / "pages/logs-2.json.gz"],
)
def test_a_missing_page_is_a_doubt(page):
    assert doubts(read(page), "lacks a page")


def test_a_missing_page_between_two_others_is_a_doubt(save):
    last = records_of(PHOENIX / "pages/spans-2.json.gz")
    assert doubts(read(PHOENIX / "pages/spans-1.json.gz", save(last | {"data": last["data"][4:]})), "lacks a page")


@each([PHOENIX / "frame.csv.gz", PHOENIX / "frame.jsonl.gz", PHOENIX / "spans.json.gz", PAYLOADS, TABLE, ROWS])
def test_a_cut_file_keeps_its_calls_and_is_a_doubt(path, save):
    traces = read(save(text_of(path)[:-1500]))
    assert billed(traces)
    assert doubts(traces, "cut off")


def test_an_export_that_stops_at_the_default_limit_is_a_doubt(save):
    span = records_of(PHOENIX / "spans.json.gz")[-1]
    spans = [span | {"context": {"trace_id": f"t{number}", "span_id": "s"}} for number in range(101)]
    assert doubts(read(save(spans[:100])), "stops by default ('100 spans')")
    assert not doubts(read(save(spans)), "exactly")


def test_pages_that_reach_a_capped_total_are_not_taken_for_all(save):
    page = records_of(LITELLM / "pages/logs-1.json.gz")
    page["total"] = len(page["data"])
    assert not doubts(read(save(page)), "lacks a page")
    assert doubts(read(save(page | {"total_is_capped": True})), "lacks a page")


def test_a_row_of_totals_is_no_request(save):
    header = text_of(TABLE).partition("\n")[0].split(",")
    sums = {"request_id": "Total", "spend": "0.05", "prompt_tokens": "9", "completion_tokens": "9"}
    with_totals = text_of(TABLE) + ",".join(sums.get(column, "") for column in header)
    assert usage(save(with_totals))["totals"] == usage(TABLE)["totals"]


@pytest.mark.parametrize(
    ("host", "model"),
    [
        ("bedrock", "bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0"),
        ("vertex_ai", "vertex_ai/gemini-2.5-flash"),
        ("gemini", "gemini/gemini-2.5-flash"),
        ("azure", "azure/gpt-4.1"),
        ("openrouter", "openrouter/openai/gpt-4.1"),
        ("", "openai/gpt-4.1"),
    ],
)
def test_litellms_names_of_providers_find_a_list_price(host, model, save):
    call = records_of(PAYLOADS)[4] | {"custom_llm_provider": host, "model": model, "response_cost": 0}
    totals = usage(save(call))["totals"]
    assert (totals["known_cost_usd"] > 0, totals["unknown_cost_events"]) == (True, 0)


def test_lost_usage_is_a_gap(save, payload):
    zeros = payload | {"prompt_tokens": 0, "completion_tokens": 0, "response_cost": 0, "metadata": {}, "response": {}}
    frame = pd.read_parquet(PHOENIX / "frame.parquet")
    bare = frame.drop(columns=[name for name in frame if "token_count" in name or "output.value" in name])
    assert len(read(save(zeros)).gaps) == 1
    assert len(read(save(bare.to_csv())).gaps) == len(in_ledger(PHOENIX))


@each(WITH_CONTENT)
def test_the_content_of_a_task_is_shown(path):
    contents = reading.content(path, task_unit="session")
    task = contents["tool"]
    assert (task.request, task.answer) == ("[ticket tool] Where is my parcel?", "The parcel left the depot on Monday.")
    steps = [(step.name, step.input, step.result) for step in task.steps]
    assert steps == [("find_order", '{"order": "A-1042"}', "Shipped by road.")]
    assert "Try later" in contents["outage"].errors[0]


@each([PHOENIX / "frame.parquet", PHOENIX / "frame.csv.gz", PHOENIX / "pages", PAYLOADS, TABLE])
def test_no_content_enters_evidence_or_a_report(path, tmp_path):
    ae.init(path, out=tmp_path, sample=True)
    written = "".join(file.read_text() for file in tmp_path.rglob("*") if file.is_file())
    written += ae.usage(path, by="prompt").render("json")
    assert "find_order" in written
    assert not [words for words in SAID if words in written]


@each([*SPANS, *LOGS])
def test_tasks_are_grouped_by_metadata_and_tags(path):
    names = ("metadata.queue", "tag.tags") if path in SPANS else ("queue", "tags")
    queues = {ticket: "returns" if ticket in ("tool", "delegate") else "shipping" for ticket in TICKETS}
    assert read(path, task_unit="session", attributes=names).attributes == dict.fromkeys(names, queues)


def test_a_subagent_is_told_apart_within_the_task_that_started_it():
    traces = read(PHOENIX / "frame.csv.gz", task_unit="session", attributes=("agent",))
    delegated = [(event.task_id, event.model) for event in traces.events if traces.agents[event.event_id] != "main"]
    assert delegated == [("delegate", "gpt-5-mini")]


@pytest.mark.parametrize(
    ("scores", "flags"),
    [
        *((f"annotations.{form}", {"evaluation": "resolved"}) for form in ("csv.gz", "json.gz", "parquet")),
        ("joined.csv.gz", {"evaluation": "resolved"}),
        ("scores", {"evaluation": "resolved"}),
        ("scores", {"evaluation": "quality", "threshold": 0.5, "as_written": True}),
        ("scores", {"evaluation": "closed"}),
    ],
)
def test_annotations_of_spans_traces_and_sessions_label_tasks_when_named(scores, flags):
    paths = PHOENIX / "pages", PHOENIX / scores
    assert read(*paths, task_unit="session", **flags).labels == RESOLVED
    assert read(*paths).labels == {}


def test_annotations_by_a_model_are_verdicts():
    traces = read(
        PHOENIX / "frame.csv.gz", PHOENIX / "scores", task_unit="session", evaluation="quality", threshold=0.5
    )
    assert (traces.labels, traces.verdicts) == ({}, RESOLVED)


def test_evaluation_columns_label_tasks(save):
    rows = [
        row | {"eval.Helpful.label": "pass" if RESOLVED[row["attributes.session.id"]] else "fail"}
        for row in records_of(PHOENIX / "frame.jsonl.gz")
    ]
    assert read(save(rows), task_unit="session", evaluation="Helpful").labels == RESOLVED


def test_litellm_has_no_scores_and_says_so():
    with pytest.raises(EvidenceError, match="LiteLLM records no scores"):
        read(PAYLOADS, evaluation="resolved")


def test_a_parquet_export_is_decided_on_and_not_taken_for_a_table_of_events(tmp_path):
    export = PHOENIX / "frame.parquet"
    answers = {"hourly_cost_usd": 60, "minutes_by_hand": 10, "review_minutes": 0, "min_acceptable_rate": 0.5}
    ae.init([export, PHOENIX / "scores"], out=tmp_path, evaluation="resolved", **answers)
    with (tmp_path / "outcomes.csv").open(encoding="utf-8-sig") as file:
        assert sorted(row["acceptable"] for row in csv.DictReader(file)) == ["no"] * 2 + ["yes"] * 6
    stored, raw = (json.loads(ae.evaluate(tmp_path, **given).render("json")) for given in ({}, {"traces": export}))
    assert raw["metrics"] == stored["metrics"] is not None


@pytest.mark.parametrize("kind", [pa.string_view(), pa.binary_view(), pa.large_binary()], ids=str)
def test_an_export_may_hold_its_text_as_views_or_bytes(tmp_path, kind):
    table = pq.read_table(PHOENIX / "frame.parquet")
    texts = (pa.string(), pa.large_string())
    schema = pa.schema(field.with_type(kind) if field.type in texts else field for field in table.schema)
    pq.write_table(table.cast(schema), tmp_path / "frame.parquet")
    assert usage(tmp_path / "frame.parquet")["totals"] == usage(PHOENIX / "frame.parquet")["totals"]


def test_the_data_frame_itself_is_read(tmp_path):
    frame = pd.read_parquet(PHOENIX / "frame.parquet")
    assert usage(frame)["totals"] == usage(PHOENIX / "frame.parquet")["totals"]
    ae.init(frame, out=tmp_path)
    assert usage(tmp_path)["totals"]["known_cost_usd"] == bill(PHOENIX)


def test_attributes_that_phoenix_nests_are_read_by_their_dialect(save):
    nested = {
        "operation": {"name": "chat"},
        "request": {"model": "m"},
        "usage": {"input_tokens": 7, "output_tokens": 2},
    }
    row = {"context.trace_id": "t", "context.span_id": "s", "span_kind": "UNKNOWN", "attributes.gen_ai": nested}
    assert billed(read(save(pd.DataFrame([row]).to_csv()))) == [("t", "m", 7, 0, 0, 0, 2)]


def test_a_span_without_its_trace_is_refused(save):
    frame = pd.read_parquet(PHOENIX / "frame.parquet").drop(columns="context.trace_id")
    with pytest.raises(EvidenceError, match="without its trace ID"):
        read(save(frame.to_json(orient="records", date_format="iso")), source="phoenix")


def test_a_stated_cost_that_differs_from_the_rates_is_a_warning(save, payload):
    report = usage(save(payload | {"response_cost": 1.0}))
    assert report["totals"]["known_cost_usd"] == pytest.approx(ledger_of(LITELLM)[0]["cost_usd"])
    assert "$1.00" in report["warnings"][0]


def test_earlier_versions_leave_cache_writes_out_of_the_prompt(save, payload):
    details = {"cache_creation_input_tokens": 300, "prompt_tokens_details": {"cached_tokens": 1000}}
    earlier = payload | {"prompt_tokens": 1500, "metadata": {"usage_object": details}}
    assert buckets(read(save(earlier)).events[0])[:3] == (500, 1000, 300)


def test_a_failure_in_the_middle_of_a_stream_keeps_its_tokens(save, payload):
    assert billed(read(save(payload | {"status": "failure"}))) == billed(read(save(payload)))


def test_requests_that_are_no_inference_count_only_by_their_cost(save, payload):
    plain = payload | {"prompt_tokens": 0, "completion_tokens": 0, "response": None, "metadata": {}}
    logged = [
        payload | {"id": "read-again", "call_type": "aget_responses", "response_cost": 0},
        plain | {"id": "upload", "call_type": "acreate_file", "response_cost": 0},
        plain | {"id": "image", "call_type": "aimage_generation", "response_cost": 0.04},
        plain | {"id": "batch", "call_type": "aretrieve_batch", "response_cost": 2, "prompt_tokens": 10**6},
    ]
    totals = usage(save(logged))["totals"]
    assert (totals["model_calls"], totals["known_cost_usd"], totals["unknown_cost_events"]) == (2, 2.04, 0)


def test_one_id_for_different_responses_is_several_calls(save, payload):
    assert len(billed(read(save([payload, payload | {"completion_tokens": 9}])))) == 2


def test_requests_without_a_common_trace_are_warned_of(save):
    apart = [payload | {"trace_id": f"t{number}"} for number, payload in enumerate(records_of(PAYLOADS))]
    assert warns(read(save(apart)), "x-litellm-trace-id")


@pytest.mark.parametrize("kind", ["phoenix", "litellm"])
def test_memory_does_not_grow_with_the_prompts(kind, save, payload):
    prompt = "x" * 200_000
    row = records_of(PHOENIX / "frame.jsonl.gz")[-1] | {
        "attributes.input.value": prompt,
        "attributes.openinference.span.kind": "LLM",
    }
    record = payload | {"messages": prompt} if kind == "litellm" else row
    ids = ("id",) if kind == "litellm" else ("context.trace_id",)
    path = save("\n".join(json.dumps(record | dict.fromkeys(ids, f"n{number}")) for number in range(150)))
    read(save(record))  # loads the modules
    tracemalloc.start()
    read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 3


def test_the_exports_name_no_folder_or_host_of_the_machine_that_made_them():
    texts = [text_of(path) for path in PHOENIX.parent.rglob("*.gz")]
    texts.append(pd.read_parquet(PHOENIX / "frame.parquet").to_json(date_format="iso"))
    text = "".join(texts).replace("\\/", "/")
    assert not re.findall(r"/(?:tmp|home|root|Users|usr|opt|work)/\S*", text)
    assert set(re.findall(r"http://([\w.-]+)", text)) == {"127.0.0.1"}


@pytest.mark.parametrize("recase", [str.upper, str.title])
def test_a_header_in_another_case_gives_the_same_bill(save, recase):
    header, _, rows = gzip.decompress((PHOENIX / "frame.csv.gz").read_bytes()).decode().partition("\n")
    assert billed(read(save(f"{recase(header)}\n{rows}"), task_unit="session")) == in_ledger(PHOENIX)


@pytest.mark.parametrize("orient", ["index", "split", "columns"])
def test_a_frame_after_a_byte_order_mark_gives_the_same_bill(tmp_path, orient):
    frame = gzip.decompress((PHOENIX / f"frame-{orient}.json.gz").read_bytes())
    (tmp_path / "frame.json").write_bytes(b"\xef\xbb\xbf" + frame)
    assert billed(read(tmp_path / "frame.json", task_unit="session")) == in_ledger(PHOENIX)
