"""A spreadsheet's row of sums is skipped, and nothing that could be evidence goes with it."""

import pytest

from ae_adapters import ReadOptions
from ae_adapters.store.bundles.loading import load_evidence, locate
from ae_adapters.store.workspace.outcome_sheet import OutcomeSheet
from builders import bundle, evidence, model_call, outcome, write_csv, write_folder


def digest(folder):
    return load_evidence(locate(folder), ReadOptions()).digest


@pytest.mark.parametrize("word", ["Total", "Grand Total", "SUM:"])
def test_a_total_row_gives_the_clean_digest(tmp_path, word):
    document = evidence()
    document["events"].append({"task_id": word, "input_tokens": "40,000", "output_tokens": 4000})
    document["outcomes"].append({"task_id": word, "business_value_usd": "$80.00"})
    assert digest(write_folder(tmp_path, document)) == bundle().digest


def test_a_task_that_is_named_total_is_a_task(tmp_path):
    document = evidence(0, events=[model_call("Total")], outcomes=[outcome("Total") | {"acceptable": 1}])
    assert digest(write_folder(tmp_path, document)) == bundle(document | {"outcomes": [outcome("Total")]}).digest


@pytest.mark.parametrize("row", [{"task_id": "t00"}, {"task_id": "Total", "model": "large"}])
def test_other_spend_without_an_id_is_still_refused(tmp_path, cli, row):
    document = evidence()
    document["events"].append(row | {"input_tokens": 9})
    done = cli("evaluate", write_folder(tmp_path, document))
    assert (done.code, "traces.csv, row 18" in done.err) == (2, True)


def test_labelling_keeps_the_total_row(tmp_path):
    path = write_csv(tmp_path / "outcomes.csv", [outcome("a", None), {"task_id": "Total", "human_minutes": 0}])
    sheet = OutcomeSheet(path, ReadOptions())
    sheet.set("a", {"acceptable": True})
    sheet.save()
    assert (list(sheet.values), path.read_text().splitlines()[1:]) == (["a"], ["a,yes,10,0,0,0", "Total,,,0,,"])
