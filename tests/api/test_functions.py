"""The commands as Python functions."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import agent_economics as ae
from builders import ROOT, evidence, write_folder, write_study

RESULTS = ROOT / "examples/model-switch/results.csv"
TABLES = {
    "rows": list,
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "arrow": lambda rows: pa.table(pl.DataFrame(rows)),
}


def settings(document):
    return {part: document[part] for part in ("rates", "baseline", "policy")}


def evaluated(document, table=pd.DataFrame, **parts):
    tables = {"traces": table(document["events"]), "outcomes": table(document["outcomes"])}
    return ae.evaluate(**tables | settings(document) | parts)


def test_each_function_gives_the_json_of_its_command(cli, tmp_path):
    folder = write_folder(tmp_path / "evidence")
    pairs = [
        (ae.usage(folder), cli("usage", folder, "--format", "json")),
        (ae.evaluate(folder, explain=True), cli("evaluate", folder, "--explain", "--format", "json")),
        (ae.compare(RESULTS, reference="large"), cli("compare", RESULTS, "--reference", "large", "--format", "json")),
        (ae.evaluate(tmp_path / "absent"), cli("evaluate", tmp_path / "absent", "--format", "json")),
    ]
    for result, done in pairs:
        assert result.to_dict() == done.json


def test_results_print_nothing_and_have_short_reprs(tmp_path, capsys):
    folder = write_folder(tmp_path / "evidence", evidence(500))
    decision = ae.evaluate(folder)
    study = ae.frontier(write_study(tmp_path / "study"))
    results = [
        decision,
        study,
        ae.usage(folder),
        ae.verify(decision, folder),
        ae.convert(folder, out=tmp_path / "b.json"),
    ]
    for result in results:
        assert result._repr_markdown_() == result.to_markdown()
    for value in [*results, decision.case, study.case, ae.load(folder)]:
        assert len(repr(value)) < 200
        assert "\n" not in repr(value)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_a_table_gives_the_digest_of_its_file(tmp_path, table):
    result = evaluated(evidence(), table)
    assert result.decision == "SCALE"
    assert result.case.evidence_digest == ae.load(write_folder(tmp_path)).digest


def test_timestamps_numpy_numbers_and_a_named_index_are_ordinary_values():
    document = evidence()
    traces = pd.DataFrame(document["events"]).astype({"input_tokens": "float32", "output_tokens": "Int64"})
    traces["timestamp"] = pd.to_datetime(traces["timestamp"]).dt.tz_convert("Asia/Tokyo")
    outcomes = pd.DataFrame(document["outcomes"]).set_index("task_id")
    policy = document["policy"] | {"max_calls_per_task": np.int64(10)}
    result = evaluated(document, traces=traces, outcomes=outcomes, policy=policy)
    assert result.case.evidence_digest == evaluated(document).case.evidence_digest is not None


@pytest.mark.parametrize("blank", [None, np.nan, pd.NA, pd.NaT], ids=repr)
def test_a_blank_is_unknown_and_never_zero(blank):
    document = evidence()
    document["outcomes"][3]["incident_loss_usd"] = blank
    (problem,) = evaluated(document, list).problems
    assert (problem.code, problem.task_ids) == ("blank-outcome", ("t03",))


@pytest.mark.parametrize("blank", [np.nan, pd.NA], ids=repr)
def test_a_blank_is_no_argument(blank):
    with pytest.raises(ae.UsageError, match="human_minutes"):
        evaluated(evidence(), assume={"human_minutes": blank})
    with pytest.raises(ae.UsageError, match="--confidence-level"):
        ae.compare(RESULTS, reference="large", confidence_level=blank)


def test_what_is_no_table_is_named():
    (problem,) = evaluated(evidence(), outcomes={"t00": True}).problems
    assert problem.code == "wrong-kind"
    assert "pandas" in problem.fix


def test_a_misspelt_keyword_is_an_error(tmp_path):
    with pytest.raises(TypeError, match="asume"):
        ae.evaluate(write_folder(tmp_path), asume={})
