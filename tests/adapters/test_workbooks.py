"""A workbook is read as the CSV file of its sheet would be."""

import csv
import io
import re
import zipfile
from datetime import date, datetime, time, timedelta
from pathlib import Path

import openpyxl
import pytest

import agent_economics as ae
import platform_builders as platforms
from ae_adapters import ReadOptions
from ae_adapters.io import extras
from ae_adapters.io.formats.header import Layout
from ae_adapters.io.formats.sheet import Sheet
from ae_adapters.store.results.reading import read_results
from ae_adapters.store.results.recognition import kind_of_head
from ae_adapters.store.studies.task_list import read_task_list
from ae_kernel import EvidenceError
from builders import evidence, outcome, write_csv, write_folder

HEADER = ["task_id", "acceptable", "cost_usd"]
TABLE = [HEADER, ["t1", True, 1], ["t2", False, 2]]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_folder(Path("five"))


def book(path="book.xlsx", change=lambda workbook: None, **sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    change(workbook)
    workbook.save(path)
    return Path(path)


def rewritten(path, pattern, replacement):
    """The workbook as another program writes it."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, re.sub(pattern, replacement, content))
    return path


def as_rows(records):
    header = list(dict.fromkeys(key for record in records for key in record))
    return [header, *([record.get(key) for key in header] for record in records)]


def column(kind, *values):
    layout = Layout(fields={"id": "text", "x": kind}, required=("id", "x"))
    data = book(only=[["id", "x"], *(["a", value] for value in values)]).read_bytes()
    return [row["x"] for _, row in Sheet(data, "book.xlsx", layout, None).typed_rows()]


def costs(path, **options):
    (arm,) = read_results([path], ReadOptions(**options)).values()
    return {attempt.outcome.task_id: attempt.events[0].direct_cost_usd for attempt in arm.attempts}


def refusal(path, **options):
    with pytest.raises(EvidenceError) as raised:
        costs(path, **options)
    return raised.value.problems[0]


def test_two_sheets_give_the_digest_of_the_two_csv_files(folder):
    document = evidence()
    path = book(notes=[["Of March"]], calls=as_rows(document["events"]), labels=as_rows(document["outcomes"]))
    saved = ae.load(folder, traces=path, outcomes=path, encoding="utf-16")
    assert saved.digest == ae.load(folder).digest
    assert "book.xlsx: read the sheet 'calls', and not 'notes', 'labels'." in saved.provenance.warnings


@pytest.mark.parametrize(
    ("kind", "values", "expected"),
    [
        ("text", [1001, 1001.0, 123456789012345, " a", True], ["1001", "1001", "123456789012345", " a", "TRUE"]),
        ("text", [date(2026, 3, 4)], ["2026-03-04"]),
        ("amount", [1.125, 1e-7, "#N/A", None], [1.125, 1e-7, None, None]),
        ("amount", [1.125, "1.250,75"], [1.125, 1250.75]),
        ("count", [1500], [1500]),
        ("flag", [True, False, 1, 0], [True, False, True, False]),
        ("minutes", [time(0, 12, 30), timedelta(hours=25), 7], [12.5, 1500, 7]),
        ("time", [datetime(2026, 3, 4, 5, 6, 7)], [datetime.fromisoformat("2026-03-04T05:06:07Z")]),
    ],
)
def test_a_typed_cell_keeps_its_value(kind, values, expected):
    found = column(kind, *values)
    assert [value.replace(tzinfo=expected[0].tzinfo) if kind == "time" else value for value in found] == expected


@pytest.mark.parametrize("kind", ["text", "amount", "flag"])
@pytest.mark.parametrize(("value", "cause"), [("#DIV/0!", "error of a formula"), ("=1+1", "no saved value")])
def test_a_formula_without_a_value_is_refused(kind, value, cause):
    with pytest.raises(EvidenceError, match=f"row 3, column x: .*{cause}"):
        column(kind, 1, value)


def test_a_zero_is_a_value_only_if_the_formula_was_computed():
    path = rewritten(book(only=[HEADER, ["t1", True, "=1-1"]]), rb"<v ?/>|<v></v>", b"<v>0</v>")
    assert "no saved value" in refusal(path).problem
    assert costs(rewritten(path, rb'fullCalcOnLoad="1"', b"")) == {"t1": 0}


def test_an_unread_column_of_losses_without_values_is_a_doubt():
    path = book(only=[[*HEADER, "Refund"], ["t1", True, 1, "=2*3"]])
    assert [doubt.code for doubt in read_results([path], ReadOptions())["book"].doubts] == ["ignored-losses"]


def test_titles_and_totals_are_skipped_and_rows_keep_their_numbers():
    rows = [[], [None, "Two\nlines"], [], *([None, *row] for row in TABLE)]
    assert costs(book(only=[*rows, [None, "Total", None, "=SUM(D5:D6)"]])) == {"t1": 1, "t2": 2}
    path = book(notes=[["Of March"]], runs=[*rows, [None, "t3", True, "much"]])
    assert refusal(path).where == "book.xlsx, sheet 'runs', row 7, column cost_usd"


def test_a_merged_name_is_that_of_each_row_and_a_merged_amount_counts_once():
    def merge(workbook):
        workbook["only"].merge_cells("C2:C3")
        workbook["only"].merge_cells("D2:D3")

    path = book(change=merge, only=[[*HEADER, "group"], ["t1", True, 4, "vip"], ["t2", True]])
    assert costs(path) == {"t1": 4, "t2": None}
    assert {row.identity.groups for row in read_results([path], ReadOptions())["book"].attempts} == {("vip",)}


@pytest.mark.parametrize(
    "more",
    [
        [HEADER, ["t3", True, 1]],
        [["task_id", "acceptable", "price"], ["t3", True, 1]],
        [["task_id", "Refund"], ["t1", 50]],
        [["t3", True, 1]],
    ],
    ids=["same columns", "most columns", "losses", "no header"],
)
def test_a_hidden_sheet_with_more_of_the_table_is_refused(more):
    path = book(change=lambda workbook: setattr(workbook["more"], "sheet_state", "hidden"), runs=TABLE, more=more)
    problem = refusal(path)
    assert (problem.code, "'runs' and 'more' (hidden)" in problem.problem) == ("ambiguous-input", True)


def test_a_summary_and_an_empty_sheet_are_no_obstacle():
    summary = [["acceptable", "count", "share"], [True, 1, 0.5], [False, 1, 0.5], ["Total", 2, 1]]
    assert costs(book(summary=summary, blank=[], template=[HEADER], runs=TABLE)) == {"t1": 1, "t2": 2}


def test_a_damaged_or_encrypted_workbook_is_named():
    path = book(only=TABLE)
    whole = path.read_bytes()
    path.write_bytes(whole[:-100])
    assert refusal(path).code == "damaged-input"
    path.write_bytes(whole)
    assert refusal(rewritten(path, rb"</row></sheetData>.*", b"<c")).code == "damaged-input"
    path.write_bytes(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(512))
    assert "with a password" in refusal(path).problem


def test_the_limit_counts_unpacked_bytes_and_a_stray_cell_fills_no_memory():
    path = book(only=[*TABLE, *[[None, None, None, " " * 30_000]] * 9])
    assert path.stat().st_size < 20_000
    assert refusal(path, max_input_bytes=20_000).code == "too-large"
    path = book(change=lambda workbook: workbook["only"].cell(1_000_000, 16_000, "x"), only=TABLE)
    assert "row 1,000,000" in refusal(path).problem


def test_the_small_packages_ask_for_the_library(monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    problem = refusal(book("lone.xlsx", only=TABLE))
    assert (problem.code, problem.fix) == ("missing-extra", "Run pip install python-calamine.")


def test_an_eval_log_is_no_workbook():
    log = io.BytesIO()
    with zipfile.ZipFile(log, "w") as archive:
        archive.writestr("_journal/start.json", '{"input": "xl/workbook.xml"}')
    assert kind_of_head(log.getvalue(), "log.zip") == "inspect-ai"


def test_a_folder_of_workbooks_is_results():
    Path("runs").mkdir()
    book("runs/now.xlsx", only=TABLE)
    book("runs/lean.xlsx", notes=[["Of March"]], runs=TABLE)
    book("runs/budget.xlsx", only=[["Month", "Dollars"]])
    assert list(read_results([Path("runs")], ReadOptions())) == ["lean", "now"]


def test_a_task_list():
    tasks, _ = read_task_list(book(only=[["task_id", "rubric_version", "input"], [7, 1, " a\nb"]]), ReadOptions())
    same, _ = read_task_list(
        write_csv(Path("t.csv"), [{"task_id": 7, "rubric_version": 1, "input": " a\nb"}]), ReadOptions()
    )
    assert tasks == same


def test_a_platforms_export(cli):
    text = platforms.as_csv(platforms.observations())
    Path("export.csv").write_bytes(text)
    Path("exports").mkdir()
    book("exports/export.xlsx", notes=[["Of March"]], calls=list(csv.reader(io.StringIO(text.decode("utf-8-sig")))))
    plain, saved = (cli("usage", path, "--format", "json").json for path in ("export.csv", "exports"))
    assert saved["models"] == plain["models"] != []


def test_a_workbook_beside_the_evidence_is_a_doubt_if_it_has_other_tasks(folder):
    book(folder / "copy.xlsx", only=as_rows(evidence()["outcomes"]))
    assert not ae.evaluate(folder).problems
    book(folder / "more.xlsx", notes=[["Of April"]], labels=as_rows([outcome("t99", False)]))
    assert [(problem.code, problem.where) for problem in ae.evaluate(folder).problems] == [("unread-file", "more.xlsx")]


def test_label_reads_a_workbook(cli, folder):
    path = book(only=[["Tickets"], [], ["Ticket", "Status"], ["t00", "Solved"], ["t01", "Failed"]])
    (folder / "outcomes.csv").write_text("task_id,acceptable\n" + "".join(f"t0{n},\n" for n in range(8)))
    assert cli("label", folder, path, "--id", "Ticket", "--acceptable-if", "Status=Solved").code == 0
    rows = csv.DictReader((folder / "outcomes.csv").read_text().splitlines())
    assert [row["acceptable"] for row in rows][:3] == ["yes", "no", ""]


def test_no_label_is_written_over_a_workbook(cli, folder):
    before = book(folder / "outcomes.csv", only=as_rows(evidence()["outcomes"])).read_bytes()
    done = cli("label", folder, write_csv(Path("labels.csv"), [{"task_id": "t00", "acceptable": False}]))
    assert (done.code, "labels cannot be written" in done.err) == (2, True)
    assert (folder / "outcomes.csv").read_bytes() == before
