"""Results come out as rows, and exports go in as frames and lists."""

import json

import pandas as pd
import polars as pl
import pytest
from recorded_exports import LITELLM, PHOENIX, records_of

import agent_economics as ae
from agent_economics.tables import tables_in
from builders import BASELINE, POLICY, ROOT, evidence, write_folder
from platform_builders import as_lines, observations, runs

RESULTS = ROOT / "examples/model-switch/results.csv"


@pytest.fixture
def by_queue(tmp_path):
    document = evidence(tasks=8)
    for number, row in enumerate(document["outcomes"]):
        row |= {"queue": "billing" if number < 4 else "returns", "acceptable": number > 2}
    return ae.evaluate(write_folder(tmp_path / "evidence", document), by="queue", explain=True)


def test_a_segment_is_a_row_with_its_key_and_its_metrics(by_queue):
    rows = {row["queue"]: row for row in by_queue.table("segments")}
    assert {queue: row["acceptable_rate"] for queue, row in rows.items()} == {"billing": 0.25, "returns": 1}
    assert sum(row["saving_total_usd"] for row in rows.values()) == pytest.approx(by_queue.case.saving.total_usd)
    assert {row["queue"] for row in by_queue.table("segments.breaches")} == {"billing"}


def test_every_list_of_every_result_is_a_flat_table(by_queue):
    usage = ae.usage(ROOT / "examples/claude-code", by="model")
    for result in (by_queue, usage, ae.compare(RESULTS, reference="large"), ae.capabilities()):
        report = result.to_dict()
        for name in tables_in(report):
            rows = result.table(name)
            assert not any(isinstance(cell, list | dict) for row in rows for cell in row.values())
            assert pd.DataFrame(rows).shape == pl.DataFrame(rows).shape
        lengths = {name: len(value) for name, value in report.items() if isinstance(value, list)}
        assert {name: len(result.table(name)) for name in lengths} == lengths
    assert [row["model"] for row in usage.table("models")] == list(usage.to_dict()["models"])


def test_a_key_never_hides_a_column_and_a_null_object_leaves_blanks():
    key = {"tasks": "many", "attempts": "few"}
    rows = [{"key": key, "tasks": 2, "metrics": {"attempts": 3}}, {"key": {"tasks": "x"}, "tasks": 1, "metrics": None}]
    assert tables_in({"segments": rows})["segments"] == [
        {"key_tasks": "many", "key_attempts": "few", "tasks": 2, "attempts": 3},
        {"key_tasks": "x", "key_attempts": None, "tasks": 1, "attempts": None},
    ]


def test_an_unknown_table_lists_the_known_ones(by_queue):
    with pytest.raises(ae.UsageError, match=r"no table 'task'.*tasks.*segments"):
        by_queue.table("task")


def test_metrics_are_the_figures_of_the_json(by_queue):
    assert by_queue.metrics.acceptable_rate == 5 / 8
    assert ae.usage(ROOT / "examples/claude-code").metrics.tasks == 3
    assert ae.usage("no-such-export").metrics is None
    study = ae.compare(RESULTS, reference="large")
    expected = {row["candidate_arm"]: row["breakage_rate"] for row in study.table("comparisons")}
    assert {arm: figures.breakage_rate for arm, figures in study.metrics.items()} == expected


NAMED_FORMATS = [
    (
        ("evaluate", ROOT / "examples/support"),
        {".json": "json", ".xml": "junit", ".md": "markdown", ".csv": "markdown"},
    ),
    (("compare", RESULTS, "--reference", "large"), {".json": "json", ".svg": "svg"}),
    (("usage", ROOT / "examples/claude-code"), {".json": "json", ".csv": "csv", ".txt": "markdown"}),
]


@pytest.mark.parametrize(("command", "formats"), NAMED_FORMATS, ids=["evaluate", "compare", "usage"])
def test_the_name_of_an_output_selects_its_format(cli, tmp_path, command, formats):
    for suffix, format in formats.items():
        cli(*command, "--output", tmp_path / f"named{suffix}")
        cli(*command, "--output", tmp_path / "asked.json", "--format", format)
        assert (tmp_path / f"named{suffix}").read_bytes() == (tmp_path / "asked.json").read_bytes()


RECORDS = {
    "phoenix": lambda: records_of(PHOENIX / "frame.jsonl.gz"),
    "litellm": lambda: records_of(LITELLM / "payloads.jsonl.gz"),
    "langfuse": observations,
    "langsmith": runs,
}


@pytest.mark.parametrize("held_as", [list, iter, pd.DataFrame])
@pytest.mark.parametrize("source", RECORDS)
def test_every_function_reads_an_export_in_memory_as_it_reads_the_file(tmp_path, source, held_as):
    records, file = RECORDS[source](), tmp_path / "export.jsonl"
    file.write_bytes(as_lines(records))
    costs = ae.usage(file)
    outcomes = [{"task_id": row["task_id"], "acceptable": True} for row in costs.table("tasks")]
    parts = {"outcomes": outcomes, "rates": {}, "baseline": BASELINE, "policy": POLICY}
    assert costs.metrics.model_calls
    assert ae.usage(held_as(records)).metrics == costs.metrics
    assert ae.load(traces=held_as(records), **parts).digest == ae.load(traces=file, **parts).digest
    assert ae.evaluate(traces=held_as(records), **parts).case.evidence_digest == ae.load(traces=file, **parts).digest
    assert ae.init(held_as(records), out=tmp_path / "evidence").to_dict()["tasks"] == len(outcomes)
    assert ae.content(held_as(records), out=tmp_path / "content.jsonl").to_dict()["tasks"] == len(outcomes)


def test_several_frames_and_one_document_are_exports_too():
    frame = pd.read_parquet(PHOENIX / "frame.parquet")
    assert ae.usage([frame[:10], frame[10:]], encoding="utf-16").metrics == ae.usage(PHOENIX / "frame.parquet").metrics
    otlp = ROOT / "tests/compatibility/raw/otel.jsonl"
    documents = [json.loads(line) for line in otlp.read_text().splitlines()]
    assert ae.usage(documents).metrics == ae.usage(otlp).metrics
    assert ae.usage(documents[0]).metrics.model_calls
