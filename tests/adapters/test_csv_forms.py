"""CSV files as people and spreadsheets save them."""

import csv
import io
from datetime import UTC, datetime

import pytest

from ae_adapters import ReadOptions
from ae_adapters.store.bundles.loading import load_evidence, locate
from ae_kernel import EvidenceError
from builders import bundle, evidence, model_call, outcome, tool_call, write_csv, write_folder

IDS = ("Zoë", "t, 2")
DOCUMENT = evidence(
    events=[event for task in IDS for event in (model_call(task), tool_call(task, arguments={"q": 'a "b"; c'}))],
    outcomes=[outcome(IDS[0], business_value_usd=1250.75), outcome(IDS[1], False, human_minutes=2.5)],
)


def load(folder, **options):
    return load_evidence(locate(folder), ReadOptions(**options))


def saved(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def headed(rows, spell):
    return saved([[spell(cell) for cell in rows[0]], *rows[1:]])


FORMS = {
    "byte-order mark": lambda rows: "\ufeff" + saved(rows, quoting=csv.QUOTE_ALL),
    "CRLF": lambda rows: saved(rows, lineterminator="\r\n"),
    "CR": lambda rows: saved(rows, lineterminator="\r"),
    "no last line break": lambda rows: saved(rows).rstrip(),
    "semicolons": lambda rows: saved(rows, delimiter=";"),
    "sep line": lambda rows: "sep=;\n" + saved(rows, delimiter=";"),
    "tabs": lambda rows: saved(rows, delimiter="\t"),
    "blank rows": lambda rows: saved([[], rows[0], [], *rows[1:], [""] * len(rows[0]), [" "]]),
    "title": lambda rows: "Pilot, March\n\n" + saved(rows),
    "title with an open quote": lambda rows: '"Pilot\n' + saved(rows),
    "header in words": lambda rows: headed(rows, lambda cell: f" {cell.replace('_', ' ').title()} "),
    "header with line breaks": lambda rows: headed(rows, lambda cell: cell.replace("_", "\n")),
    "index column": lambda rows: saved([[index or "", *row] for index, row in enumerate(rows)]),
    "empty last columns": lambda rows: saved([[*row, "", ""] for row in rows]),
    "columns reversed": lambda rows: saved([row[::-1] for row in rows]),
    "rows reversed": lambda rows: saved([rows[0], *rows[:0:-1]]),
    "padded cells": lambda rows: saved([[f" {cell} " for cell in row] for row in rows]),
    "decomposed accents": lambda rows: saved(rows).replace("ë", "e\u0308"),
    "NA for blanks": lambda rows: saved([[cell or "NA" for cell in row] for row in rows]),
    "NULL for blanks": lambda rows: saved([[cell or "NULL" for cell in row] for row in rows]),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ["traces.csv", "outcomes.csv"])
def test_a_saved_form_gives_the_clean_digest(tmp_path, name, form):
    path = write_folder(tmp_path, DOCUMENT) / name
    rows = list(csv.reader(path.read_text(encoding="utf-8").splitlines()))
    path.write_bytes(FORMS[form](rows).encode())
    assert load(tmp_path).digest == bundle(DOCUMENT).digest


def with_cells(folder, part, field, cells, delimiter=","):
    """Loads evidence with one task for each cell."""
    tasks = [f"t{number}" for number in range(len(cells))]
    document = evidence(events=list(map(model_call, tasks)), outcomes=list(map(outcome, tasks)))
    write_folder(folder, document)
    rows = [row | {field: cell} for row, cell in zip(document[part], cells, strict=True)]
    text = saved([rows[0], *(row.values() for row in rows)], delimiter=delimiter)
    (folder / ("traces.csv" if part == "events" else "outcomes.csv")).write_bytes(text.encode())
    return [getattr(row, field) for row in sorted(getattr(load(folder), part), key=lambda row: row.task_id)]


@pytest.mark.parametrize(
    ("delimiter", "cells", "values"),
    [
        (",", ["$1,500.00", " $-   ", "1.5E+03", ".5", "12 USD"], [1500, 0, 1500, 0.5, 12]),
        (",", ["1.125"], [1.125]),
        (",", ["$1,500"], [1500]),
        (",", ["1,500", "2.5"], [1500, 2.5]),
        (",", ["2.000", "1.250,75"], [2000, 1250.75]),
        (",", ["", "#N/A"], [None, None]),
        (";", ["1,125"], [1.125]),
        (";", ["1.500", "2,5", "1\u202f250,75"], [1500, 2.5, 1250.75]),
        (";", ["1.125", "1'250.75"], [1.125, 1250.75]),
    ],
)
def test_amounts_are_read_as_meant(tmp_path, delimiter, cells, values):
    assert with_cells(tmp_path, "outcomes", "business_value_usd", cells, delimiter) == values


@pytest.mark.parametrize(
    ("delimiter", "cells"),
    [
        (",", ["1,500"]),
        (";", ["1.500"]),
        (",", ["1.125", "2,5"]),
        (";", ["1,125", "2.5"]),
        (",", ["1,500", "2,5", "2.5"]),
    ],
)
def test_an_amount_that_may_be_a_thousand_times_larger_is_refused(tmp_path, delimiter, cells):
    with pytest.raises(EvidenceError, match=r"outcomes.csv, row 2, column business_value_usd: .* is ambiguous"):
        with_cells(tmp_path, "outcomes", "business_value_usd", cells, delimiter)


@pytest.mark.parametrize(("delimiter", "cell"), [(",", "12,345"), (";", "12.345"), (",", "12345.0"), ("\t", "12 345")])
def test_counts_are_read_as_meant(tmp_path, delimiter, cell):
    assert with_cells(tmp_path, "events", "input_tokens", [cell], delimiter) == [12345]


@pytest.mark.parametrize(
    ("cells", "values"),
    [(["7", "", "0"], [7, None, 0]), (["1,500", "2"], [1500, 2]), (["007", "1e3"], [7, 1000]), (["\t"], [None])],
)
def test_a_column_of_counts_keeps_each_in_its_row(tmp_path, cells, values):
    assert with_cells(tmp_path, "events", "input_tokens", cells) == values


@pytest.mark.parametrize(("cells", "cause"), [(["123.125", "80.5"], "not a whole"), (["123.125"], "ambiguous")])
def test_a_fractional_count_is_not_taken_for_thousands(tmp_path, cells, cause):
    with pytest.raises(EvidenceError, match=rf"row 2, column input_tokens: '123.125' is {cause}"):
        with_cells(tmp_path, "events", "input_tokens", cells)


def test_yes_and_no_in_any_case(tmp_path):
    cells = ["YES", "True", "1", "no", "FALSE", "0"]
    assert with_cells(tmp_path, "outcomes", "acceptable", cells) == [True] * 3 + [False] * 3


def test_a_null_status_is_not_a_failure(tmp_path):
    assert with_cells(tmp_path, "events", "status", ["NULL", "NA", "\\N", "Error"]) == ["ok", "ok", "ok", "error"]


@pytest.mark.parametrize(
    "cell",
    [
        "2026-03-20 14:05:00",
        "2026-03-20T15:05:00+01:00",
        "2026-03-20 14:05:00 UTC",
        "3/20/2026 2:05 PM",
        "20/03/2026 14:05",
        "20.03.2026 14:05",
        "Mar 20, 2026, 2:05 PM",
        "1774015500",
        "1774015500000",
    ],
)
def test_times_are_read_as_meant(tmp_path, cell):
    assert with_cells(tmp_path, "events", "timestamp", [cell, ""]) == [datetime(2026, 3, 20, 14, 5, tzinfo=UTC), None]


@pytest.mark.parametrize(("other", "month"), [("25/04/2026", 4), ("03/25/2026", 3)])
def test_other_dates_settle_the_order_of_day_and_month(tmp_path, other, month):
    assert with_cells(tmp_path, "events", "timestamp", ["03/04/2026", other])[0].month == month


@pytest.mark.parametrize("cells", [["03/04/2026"], ["03/04/26 10:00"], ["03/04/2026", "25/04/2026", "04/25/2026"]])
def test_an_ambiguous_date_is_refused(tmp_path, cells):
    with pytest.raises(EvidenceError, match=r"traces.csv, row 2, column timestamp: .* is ambiguous.*2026-07-14"):
        with_cells(tmp_path, "events", "timestamp", cells)


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 2), ("utf-16", 1)])
def test_another_encoding_is_read_only_when_named(tmp_path, encoding, line):
    path = write_folder(tmp_path, DOCUMENT) / "outcomes.csv"
    path.write_bytes(path.read_text(encoding="utf-8").encode(encoding))
    with pytest.raises(EvidenceError, match=rf"outcomes.csv, line {line}: is not UTF-8 text.*--encoding"):
        load(tmp_path)
    assert load(tmp_path, encodings=(f"outcomes.csv={encoding}",)).digest == bundle(DOCUMENT).digest


def test_an_extra_column_draws_a_warning(tmp_path):
    write_csv(write_folder(tmp_path) / "outcomes.csv", [row | {"reviewer": "x"} for row in evidence()["outcomes"]])
    assert load(tmp_path).provenance.warnings == ("outcomes.csv: ignored 1 column: 'reviewer'.",)


@pytest.mark.parametrize(
    ("field", "column", "advice"),
    [
        ("input_tokens", "prompt_tokens", "if it holds the input tokens without the cached ones"),
        ("output_tokens", "Completion Tokens", "Rename it to output_tokens if"),
        ("output_tokens", "total_tokens", "the columns which are read count all of it"),
    ],
)
def test_a_column_is_never_sent_to_a_field_by_a_loose_guess(tmp_path, field, column, advice):
    rows = [{column if key == field else key: cell for key, cell in row.items()} for row in evidence()["events"]]
    write_csv(write_folder(tmp_path) / "traces.csv", rows)
    with pytest.raises(EvidenceError) as refusal:
        load(tmp_path)
    assert advice in str(refusal.value)


@pytest.mark.parametrize("column", ["cached_tokens", "total cost", "statsu"])
def test_a_column_that_may_matter_is_refused_until_ignored(tmp_path, column):
    write_csv(write_folder(tmp_path) / "traces.csv", [row | {column: 1} for row in evidence()["events"]])
    with pytest.raises(EvidenceError, match=f"--ignore-column '{column}'"):
        load(tmp_path)
    assert load(tmp_path, ignore_columns=(column,)).digest == bundle().digest
