"""A large CSV file is decided in ranges, and gives the bytes that it gives when it is read whole."""

import csv
import io
import random
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import agent_economics as ae
from ae_adapters.store.parquet import csv_cuts, ranges, scatter
from agent_economics.inputs import evidence as inputs
from builders import POLICY, RATES, evidence, model_call, outcome, tool_call, write_csv, write_folder

SAMPLING = {"seed": 1, "confidence": 0.95, "max_outcome_cost_usd": 5, "max_business_value_usd": 2000}


@pytest.fixture(autouse=True, scope="module")
def small_is_large():
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(inputs, "_LARGE_CSV_BYTES", 0)
        monkeypatch.setattr(csv_cuts, "CUT_BYTES", 700)
        monkeypatch.setattr(scatter, "SAMPLE_EVERY", 3)
        monkeypatch.setattr(ranges, "RANGE_EVENTS", 20)
        monkeypatch.setattr("ae_adapters.io.workers.usable_processes", lambda: 1)
        yield


def document(**parts):
    """24 tasks in no order. The last one calls a model that has no rate, if the card lacks `small`."""
    ids = ["Zoë", "t, 2", *(f"t{number:02}" for number in range(21)), "z"]
    events = []
    for number, task in enumerate(ids):
        day = f"2026-03-{1 + number:02}T09:00:00Z"
        events.append(model_call(task, timestamp=day, model="small" if task == "z" else "large", direct_cost_usd=None))
        arguments = {"q": f'a "b"; {number}\n'}
        events += [
            tool_call(task, step, arguments=arguments, direct_cost_usd=0.125) for step in range(2, 3 + number % 4)
        ]
    outcomes = [outcome(task, n % 9 > 0, human_minutes=n / 4, queue="ab"[n % 2]) for n, task in enumerate(ids)]
    for rows in (events, outcomes):
        random.Random(1).shuffle(rows)
    return evidence(0, events=events, outcomes=outcomes, rates=RATES | {"small": RATES["large"]}) | parts


def decided_alike(folder, **flags):
    """The result, and whether ranges alone gave it."""
    whole = ae.evaluate(folder, **flags)
    with patch.object(inputs.EvidenceInput, "load", autospec=True, side_effect=inputs.EvidenceInput.load) as load:
        shared = ae.evaluate(folder, processes=2, **flags)
    for format in ("json", "markdown"):
        assert shared.render(format) == whole.render(format)
    return shared, not load.called


def saved(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def rewritten(folder, form, encoding="utf-8", names=("traces.csv", "outcomes.csv")):
    for name in names:
        rows = list(csv.reader(io.StringIO((folder / name).read_text(encoding="utf-8"))))
        (folder / name).write_bytes(form(rows).encode(encoding))
    return folder


def respelt(rows, spell):
    return [rows[0], *([spell(cell) for cell in row] for row in rows[1:])]


def day_first(cell):
    return f"{cell[8:10]}/{cell[5:7]}/{cell[:4]} {cell[11:16]}" if cell.startswith("2026-") else cell


FORMS = {
    "plain": saved,
    "byte-order mark": lambda rows: "\ufeff" + saved(rows, quoting=csv.QUOTE_ALL, lineterminator="\r\n"),
    "CR": lambda rows: saved(rows, lineterminator="\r"),
    "decimal commas": lambda rows: saved(respelt(rows, lambda c: c.replace(".", ",")), delimiter=";"),
    "blank rows": lambda rows: saved([rows[0], [], *rows[1:9], [], [" "], *rows[9:], [""] * len(rows[0])]),
    "title": lambda rows: "Pilot, March\n\n" + saved(rows),
    "total": lambda rows: saved([*rows, ["Total", *[""] * (len(rows[0]) - 2), "7"]]),
    "padded": lambda rows: saved(respelt(rows, lambda cell: f" {cell} "), delimiter="|"),
    "NA": lambda rows: saved(respelt(rows, lambda cell: cell or "NA")),
    "line breaks in cells": lambda rows: saved(respelt(rows, lambda cell: cell.replace('{"', '{\n"'))),
    "day first": lambda rows: saved(respelt(rows, day_first)),
    "guarded IDs": lambda rows: saved(respelt(rows, lambda cell: cell.replace("t1", "'=1"))),
    "half an emoji": lambda rows: saved(respelt(rows, lambda cell: cell.replace("; 1", "\\ud83d"))),
    "empty last columns": lambda rows: saved([[*row, "", ""] for row in rows]),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_report_and_the_same_rows(tmp_path, form):
    result, in_ranges = decided_alike(rewritten(write_folder(tmp_path, document()), form), by=["queue", "day"])
    assert (result.metrics.attempts, in_ranges) == (24, True)
    unknown = document(rates=RATES)
    unknown["outcomes"][-1]["human_minutes"] = None
    result, in_ranges = decided_alike(rewritten(write_folder(tmp_path, unknown), form))
    assert ([problem.code for problem in result.problems], in_ranges) == (["blank-outcome", "unknown-cost"], True)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings(tmp_path, encoding):
    folder = rewritten(write_folder(tmp_path, document()), saved, encoding)
    result, in_ranges = decided_alike(folder, encoding=encoding)
    assert (result.metrics.attempts, in_ranges) == (24, True)
    assert decided_alike(folder)[0].problems[0].code == "wrong-encoding"


@pytest.mark.parametrize(
    "flags",
    [{"explain": True}, {"since": "2026-03-05"}, {"retain_arguments": True}, {"assume": {"calls": 2}}],
    ids=str,
)
@pytest.mark.parametrize("policy", [POLICY, POLICY | {"sampling": SAMPLING}], ids=["census", "sample"])
def test_flags_and_samples(tmp_path, flags, policy):
    parts = document(policy=policy)
    for row in parts["outcomes"][::5] if "sampling" in policy else ():
        row["acceptable"] = None
    result, in_ranges = decided_alike(write_folder(tmp_path, parts), **flags)
    assert (result.render("html"), in_ranges) == (ae.evaluate(tmp_path, **flags).render("html"), True)


def test_doubts_about_columns_labels_and_further_files(tmp_path):
    parts = document()
    parts["events"][3]["refunds"] = 5
    for row in parts["outcomes"][:7]:
        row["stale_label"] = row["acceptable"]
    write_csv(write_folder(tmp_path, parts) / "traces-2.csv", [model_call("t03", 77)])
    result, in_ranges = decided_alike(tmp_path)
    assert ([doubt.code for doubt in result.case.doubts], in_ranges) == (
        ["ignored-losses", "stale-label", "unread-file"],
        True,
    )


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("t07/2", "t08/2"),
        (",5000,", ",many,"),
        ("t07/1,", "t07/1,,"),
        ("t07/1,", '"t07"/1,'),
        ("\nt07,", "\nt99,"),
        (
            "\nt07,",
            "\ntask_id,event_id,timestamp,event_type,model,input_tokens,output_tokens,direct_cost_usd,name,arguments\nt07,",
        ),
    ],
)
def test_bad_rows_are_told_by_the_whole_read(tmp_path, old, new):
    traces = write_folder(tmp_path, document()) / "traces.csv"
    traces.write_text(traces.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    result, in_ranges = decided_alike(tmp_path)
    assert (result.metrics, in_ranges) == (None, False)


def test_a_flag_for_exports_is_still_refused(tmp_path):
    result, _ = decided_alike(write_folder(tmp_path, document()), task_unit="session")
    assert [problem.code for problem in result.problems] == ["flag-does-not-apply"]


DAMAGE = st.sampled_from(
    ['"', '""', ",", "\n", "\r", " ", "'", "\ufeff", "\0", "\t", ".", "0", "NA", "é", "\\u", "\x1a"]
)


@settings(max_examples=150)
@given(st.sampled_from(["traces.csv", "outcomes.csv"]), st.lists(st.tuples(st.integers(0, 700), DAMAGE), max_size=2))
def test_whatever_stands_at_the_edge_of_a_cell_is_read_alike(name, edits):
    with TemporaryDirectory() as folder:
        file = write_folder(Path(folder), document()) / name
        text = file.read_text(encoding="utf-8")
        for place, damage in edits:
            edges = [at + side for at, mark in enumerate(text) if mark in ',\n"' for side in (0, 1)]
            at = edges[place % len(edges)]
            text = text[:at] + damage + text[at:]
        file.write_bytes(text.encode())
        decided_alike(Path(folder))


def beside_parquet(folder, parts):
    write_folder(folder, parts).joinpath("traces.csv").unlink()
    events = [{key: value for key, value in row.items() if key != "arguments"} for row in parts["events"]]
    pq.write_table(pa.Table.from_pylist(events), folder / "traces.parquet")
    return folder / "outcomes.csv"


def test_outcomes_beside_parquet_keep_their_rows_past_a_stray_quote(tmp_path, monkeypatch):
    monkeypatch.setattr(csv_cuts, "CUT_BYTES", 60)
    parts = document()
    parts["outcomes"][0]["queue"] = "5 inch"
    parts["outcomes"][9]["queue"] = "two\n" * 40
    parts["outcomes"][20]["human_minutes"] = None
    outcomes = beside_parquet(tmp_path, parts)
    outcomes.write_text(outcomes.read_text(encoding="utf-8").replace("5 inch", '5"'), encoding="utf-8")
    assert [problem.where for problem in ae.evaluate(tmp_path).problems] == ["outcomes.csv, row 22"]


def test_a_bad_outcome_beside_parquet_is_placed_in_the_whole_file(tmp_path):
    parts = document()
    parts["outcomes"][22]["acceptable"] = "maybe"
    beside_parquet(tmp_path, parts)
    assert [problem.where for problem in ae.evaluate(tmp_path).problems] == ["outcomes.csv, row 24, column acceptable"]


IN_WORKERS = """
import os, sys, ae_cli
from ae_adapters.io import workers
from ae_adapters.store.parquet import csv_cuts
from agent_economics.inputs import evidence
evidence._LARGE_CSV_BYTES, csv_cuts.CUT_BYTES, evidence.EvidenceInput.load = 0, 700, None
os.sched_getaffinity = lambda _: range(int(sys.argv[2]))
workers.START_METHOD = sys.argv[1]
import agent_economics as ae
print(ae.evaluate(sys.argv[3], processes=2).render("json"), "pandas" in sys.modules, end="")
"""


@pytest.mark.parametrize(("start", "processors"), [("fork", 2), ("spawn", 2), ("fork", 1)])
def test_workers_give_the_same_report_and_pandas_is_not_loaded(tmp_path, start, processors):
    if start == "fork" and sys.platform != "linux":
        pytest.skip("needs fork")
    folder = rewritten(write_folder(tmp_path, document()), FORMS["decimal commas"])
    done = subprocess.run(
        [sys.executable, "-c", IN_WORKERS, start, str(processors), folder], capture_output=True, encoding="utf-8"
    )
    assert (done.stdout, done.stderr) == (ae.evaluate(folder).render("json") + " False", "")
