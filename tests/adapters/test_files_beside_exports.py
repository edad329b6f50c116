"""What people keep beside their exports draws no doubt, unless it may hold calls."""

import gzip
import re
import shutil
import subprocess
import sys

import openpyxl
import pytest

from ae_adapters import ReadOptions
from ae_adapters.store.results.reading import read_results
from builders import ROOT
from reading import read

RAW = ROOT / "tests/compatibility/raw"
ORDINARY = {
    "README": "How to export the token usage",
    "README.txt": "cost: see the bill",
    "look.ipynb": '{"cells": [{"source": ["frame.total_tokens.sum()"]}], "nbformat": 4}',
    "query.sql": "select total_cost from observations",
    "collector.yaml": "max_tokens: 4",
    "helpdesk.csv": "Ticket,Subject\nT-1,Shipping cost\nT-2,Why did I spend so much?\n",
    "labels.csv": "task_id,acceptable,remediation_cost_usd\nt1,yes,2\n",
    "outcomes (1).csv": "task_id,acceptable,calls,known_cost_usd\nt1,yes,2,0.1\n",
    "our-rates.json": '{"large": {"input_per_million_usd": 1, "output_per_million_usd": 2}}',
    "old-baseline.json": '{"cost_per_attempt_usd": 6}',
    "last-page.json": '{"data": [], "meta": {"page": 3}}',
    "2026-05-04T10-00-00.jsonl": "",
    "2026-05-04T11-00-00.jsonl.gz": gzip.compress(b""),
    "_SUCCESS": "",
    ".git/hooks/update.sample": "usage: update REF",
    ".venv/lib/prices.json": '{"input_cost": 1}',
    "node_modules/left/package.json": '{"usage": 1}',
}
WITH_CALLS = {
    "gateway.jsonl": '{"input_per_million_usd": 1, "output_tokens": 900}\n',
    "bill.csv": "Bill of May 2026\n\nModel,Cost (USD)\nlarge,12.50\n",
    "app.log": "started\n10:00 the model used 1200 tokens\n",
    "xab": '"o1","t1","{""input"":1487,""output"":115}"\n',
}


def command(*arguments, **streams):
    subprocess.run([sys.executable, "-m", "agent_economics", *map(str, arguments)], check=True, **streams)


@pytest.fixture
def folder(tmp_path):
    shutil.copy(RAW / "codex-exec.jsonl", tmp_path)
    assert not read(tmp_path).doubts
    return tmp_path


def put(folder, name, content):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_file_draws_no_doubt(folder, name):
    put(folder, name, ORDINARY[name])
    assert not read(folder).doubts


@pytest.mark.parametrize("name", WITH_CALLS)
def test_a_file_with_calls_in_another_form_is_a_doubt(folder, name):
    put(folder, name, WITH_CALLS[name])
    assert [(doubt.code, doubt.where) for doubt in read(folder).doubts] == [("unread-file", name)]


def test_the_log_of_a_session_that_never_began_draws_no_doubt(folder):
    put(folder, "5f0c2a9e-7b1d-4c3a-9e52-0d6a41b7c8f3.jsonl", "")
    assert not read(folder).doubts


@pytest.mark.parametrize("form", ["markdown", "json", "csv", "html"])
def test_a_report_in_the_folder_draws_no_doubt_while_it_is_written_or_later(folder, form):
    report = folder / f"report.{form}"
    with report.open("wb") as stream:
        command("usage", folder, "--format", form, stdout=stream)
    assert b"empty or broken" not in report.read_bytes()
    assert not read(folder).doubts


def test_content_in_the_folder_draws_no_doubt(tmp_path):
    shutil.copy(RAW / "codex/rollout-main.jsonl", tmp_path)
    command("content", tmp_path / "rollout-main.jsonl", "--out", tmp_path / "content.jsonl")
    written = tmp_path / "content.jsonl"
    written.write_text(written.read_text().replace('"answer":"', '"answer":"max_tokens: 4 '))
    assert "content.jsonl" not in str(read(tmp_path).doubts)


def test_the_settings_of_a_harbor_job_are_not_taken_for_a_bundle(tmp_path):
    shutil.copytree(RAW / "harbor", tmp_path / "job")
    put(tmp_path, "job/config.json", '{"schema_version": 1, "job_name": "job", "agents": [{"max_tokens": 900}]}')
    assert "config.json" not in str(read(tmp_path / "job").warnings)


@pytest.mark.parametrize(("column", "doubts"), [("Status", []), ("Total tokens", ["unread-file"])])
def test_a_workbook_is_judged_by_its_header(folder, column, doubts):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Ticket", column])
    workbook.active.append(["T-1", 2])
    workbook.save(folder / "helpdesk.xlsx")
    assert [doubt.code for doubt in read(folder).doubts] == doubts


def test_a_count_with_a_decimal_point_is_a_count_in_a_harbor_job(tmp_path):
    shutil.copytree(RAW / "harbor", tmp_path / "harbor")
    for file in tmp_path.rglob("*.json"):
        file.write_text(re.sub(r'(_tokens": ?\d+)', r"\1.0", file.read_text()))
    assert read(tmp_path / "harbor").events == read(RAW / "harbor").events


def test_an_empty_part_of_the_results_withholds_a_switch(tmp_path):
    rows = "".join(f"large,t{n},true,1\nsmall,t{n},true,0.1\n" for n in range(200))
    put(tmp_path, "results/part-1.csv", f"arm,task_id,acceptable,cost_usd\n{rows}")
    arms = read_results([tmp_path / "results"], ReadOptions())
    assert not any(arm.doubts for arm in arms.values())
    put(tmp_path, "results/part-2.csv", "")
    arms = read_results([tmp_path / "results"], ReadOptions())
    assert [doubt.where for doubt in arms["small"].doubts] == ["part-2.csv"]


@pytest.mark.parametrize("name", ["journal.jsonl", "wf_orders.json"])
def test_the_names_of_a_workflows_files_are_passed_over_only_in_its_folder(folder, name):
    alone = read(folder).events
    put(folder, f"s1/workflows/{name}", '{"totalTokens": 900}')
    assert not read(folder).doubts
    assert read(folder / "codex-exec.jsonl", folder / "s1/workflows" / name).events == alone
    put(folder, name, (RAW / "otel.jsonl").read_bytes())
    assert len(read(folder).events) > len(alone)


@pytest.mark.parametrize(("end", "codes"), [("\n", []), ("", ["missing-records"])])
def test_a_table_that_is_cut_in_its_header_is_a_doubt(folder, end, codes):
    put(folder, "observations.csv", f"id,traceId,type,name,startTime,parentObservationId,usageDetails{end}")
    assert [doubt.code for doubt in read(folder).doubts] == codes
