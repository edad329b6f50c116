"""`1001.0` names the task `1001` in ranges of Parquet, between runs and in a frozen study, whose groups may be lists."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import agent_economics as ae
from ae_adapters.store.parquet import ranges
from ae_frontier.deciding.pairing import Pairing
from ae_kernel import TaskIdentity
from builders import evidence, model_call, outcome, write_csv, write_folder

WHOLE = [str(number) for number in range(1001, 1601)]
FLOATS = [f"{task}.0" for task in WHOLE]


def folder(path, traced, labelled, **columns):
    outcomes = [outcome(task, **{name: cells[n] for name, cells in columns.items()}) for n, task in enumerate(labelled)]
    return write_folder(path, evidence(0, events=list(map(model_call, traced)), outcomes=outcomes))


@pytest.mark.parametrize(("traced", "labelled"), [(WHOLE, FLOATS), (FLOATS, WHOLE)])
def test_ranges_of_parquet(tmp_path, monkeypatch, traced, labelled):
    monkeypatch.setattr(ranges, "RANGE_EVENTS", 100)
    folder(tmp_path, traced, labelled, queue=["billing"] * 600).joinpath("traces.csv").unlink()
    pq.write_table(pa.Table.from_pylist(list(map(model_call, traced))), tmp_path / "traces.parquet")
    (segment,) = ae.evaluate(tmp_path, by="queue").case.segments
    assert (segment.key, segment.metrics.attempts) == ({"queue": "billing"}, 600)


def test_runs_pair_by_a_column(tmp_path, cli):
    ids = [f"t{task}" for task in WHOLE]
    runs = folder(tmp_path / "now", ids, ids, ticket=WHOLE), folder(tmp_path / "lean", ids, ids, ticket=FLOATS)
    assert cli("compare", *runs, "--reference", "now", "--pair-by", "ticket", "--format", "json").json["problems"] == []


@pytest.mark.parametrize(("planned", "run"), [(WHOLE, FLOATS), (FLOATS, WHOLE)])
def test_results_find_the_frozen_tasks(tmp_path, cli, planned, run):
    tasks = write_csv(tmp_path / "tasks.csv", [{"task_id": t, "rubric_version": "v1", "input": t} for t in planned])
    limits = ("--min-cost-reduction-rate", 0.1, "--max-breakage-rate", 0.05)
    cli("plan", "--tasks", tasks, "--reference", "now", "--arm", "lean", *limits, "--out", tmp_path / "study")
    results = write_csv(tmp_path / "now.csv", [{"task_id": task, "acceptable": 1, "cost_usd": 1} for task in run])
    assert cli("status", tmp_path / "study", results, "--format", "json").json["reference"]["done"] == 600


def identity(*groups):
    return TaskIdentity(task_id="t", input_digest="0" * 64, rubric_version="v1", groups=groups)


def test_a_frozen_list_of_groups_has_members_and_fits_later_results():
    frozen = Pairing([identity('["a", "b"]')])
    assert frozen.members("b") == [0]
    assert not list(frozen.mismatches({"t"}, [identity("a", "b")], "arm"))
    assert list(frozen.mismatches({"t"}, [identity("a")], "arm"))
    assert [problem.code for problem in Pairing([identity('["a", "b')]).problems("tasks")] == ["bad-value"]


def test_init_adds_no_second_row(tmp_path, cli):
    export, out = write_csv(tmp_path / "calls.csv", list(map(model_call, WHOLE[:2]))), tmp_path / "out"
    cli("init", export, "--out", out)
    (out / "outcomes.csv").write_text("task_id,acceptable\n1001.0,yes\n1002,no\n")
    assert cli("init", export, "--out", out).code == 0
    assert (out / "outcomes.csv").read_text() == "task_id,acceptable\n1001,yes\n1002,no\n"
