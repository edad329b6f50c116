"""An ID that a spreadsheet or pandas wrote as `1001.0` names the task `1001`."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import agent_economics as ae
from ae_adapters import ReadOptions
from ae_adapters.store.results.reading import read_results
from builders import evidence, model_call, outcome, write_csv, write_folder

WHOLE = ["1001", "1002", "12345678900"]
FLOATS = [f"{task}.0" for task in WHOLE]


def folder(path, traced, labelled):
    events, outcomes = list(map(model_call, traced)), [outcome(task, queue="billing") for task in labelled]
    return write_folder(path, evidence(0, events=events, outcomes=outcomes))


def test_outcomes_find_their_tasks_and_keep_their_attributes(tmp_path):
    plain, saved = folder(tmp_path / "a", WHOLE, WHOLE), folder(tmp_path / "b", WHOLE, FLOATS)
    assert ae.load(saved).digest == ae.load(plain).digest
    assert [(each.key, each.metrics.attempts) for each in ae.evaluate(saved, by="queue").case.segments] == [
        ({"queue": "billing"}, 3)
    ]


def test_a_float_column_in_parquet_finds_its_tasks(tmp_path):
    plain = folder(tmp_path, WHOLE, WHOLE)
    pq.write_table(pa.Table.from_pylist([outcome(float(task)) for task in WHOLE]), tmp_path / "labels.parquet")
    assert ae.load(plain, outcomes=tmp_path / "labels.parquet").digest == ae.load(plain).digest


def test_an_id_that_both_files_spell_alike_stays(tmp_path):
    assert [task.task_id for task in ae.load(folder(tmp_path, FLOATS, FLOATS)).tasks] == FLOATS


@pytest.mark.parametrize(
    ("traced", "labelled", "code"),
    [
        (["7"], ["7", "7.0"], "repeated-id"),
        (["7", "#7"], ["7.0", "#7"], "task-without-outcome"),
        (["123457000000"], ["1.23457E+11"], "task-without-outcome"),
    ],
)
def test_an_id_that_leaves_no_single_task_is_refused(tmp_path, traced, labelled, code):
    assert code in {problem.code for problem in ae.evaluate(folder(tmp_path, traced, labelled)).problems}


def test_a_copy_beside_the_evidence_draws_no_doubt(tmp_path):
    write_csv(tmp_path / "outcomes (1).csv", list(map(outcome, FLOATS)))
    assert not ae.evaluate(folder(tmp_path, WHOLE, WHOLE)).problems


def attempts(path, **arms):
    files = [
        write_csv(path / f"{arm}.csv", [{"task_id": task, "trial": 1, "acceptable": 1, "cost_usd": 1} for task in ids])
        for arm, ids in arms.items()
    ]
    return {arm: own.attempts for arm, own in read_results(files, ReadOptions()).items()}


def test_tables_of_results_pair_up(tmp_path):
    assert attempts(tmp_path, now=WHOLE, lean=FLOATS) == attempts(tmp_path, now=WHOLE, lean=WHOLE)


@pytest.mark.parametrize(("now", "lean"), [(["7.0"], ["7.0"]), (["7", "7.0"], ["7.0"])])
def test_results_keep_ids_that_all_share_or_one_tells_apart(tmp_path, now, lean):
    assert attempts(tmp_path, now=now, lean=lean)["lean"][0].identity.task_id == "7.0#1"
