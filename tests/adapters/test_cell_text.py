import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

import agent_economics as ae
from ae_adapters import ReadOptions
from ae_adapters.io.formats.cells import cell_text, read_text
from ae_adapters.store.workspace.outcome_sheet import OutcomeSheet
from builders import model_call


@given(st.text("'\";=-@ \\\t\n\x1b\u202eaxn1bé", max_size=8))
def test_any_text_reads_back_as_it_was(text):
    assert (read_text(cell_text(text)), cell_text(text).isprintable()) == (text, True)


@pytest.mark.parametrize("cell", ["C:\\temp\\new", "'quoted'", "it's", "a;b", "a\\x1b"])
def test_ordinary_text_is_written_and_read_as_it_is(cell):
    assert cell_text(cell) == read_text(cell) == cell


def test_outcomes_hold_no_formula_and_no_control_code(tmp_path):
    task_ids = ["a;=1+1;", "b\t=2", "c\x1b[31m", "=4"]
    ae.init([model_call(task) for task in task_ids], out=tmp_path)
    text = (tmp_path / "outcomes.csv").read_text(encoding="utf-8-sig")
    cells = [cell for mark in ",;\t" for row in csv.reader(io.StringIO(text), delimiter=mark) for cell in row]
    assert not [cell for cell in cells if cell.startswith("=") or not cell.isprintable()]
    assert set(OutcomeSheet(tmp_path / "outcomes.csv", ReadOptions()).values) == set(task_ids)
