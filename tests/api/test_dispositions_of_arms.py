"""How a task ended means the same in a table of results as in an evidence folder."""

import json

import pytest

import agent_economics as ae
from builders import evidence, outcome, write_csv, write_folder


def results(ended, label=True):
    """`new` is cheaper, and `ended` gives the disposition of its first tasks."""
    rows = []
    for arm, cost_usd in (("old", 1), ("new", 0.2)):
        for number in range(200):
            disposition = ended[number] if arm == "new" and number < len(ended) else None
            cells = {"acceptable": label if disposition else True, "disposition": disposition, "human_minutes": 1}
            rows.append({"arm": arm, "task_id": f"t{number}", "cost_usd": cost_usd, **cells})
    return rows


def write_lines(path, rows):
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


def compared(*inputs):
    return ae.compare(list(inputs), reference="old", human_hourly_cost_usd=6)


@pytest.mark.parametrize("write", [write_csv, write_lines])
@pytest.mark.parametrize("label", [True, None])
def test_a_handover_overrules_the_label(tmp_path, write, label):
    result = compared(write(tmp_path / "results", results(["handed_over", "Handed over"] * 30, label)))
    (row,) = result.case.comparisons
    assert len(row.harmful_task_ids) == 60
    assert not any("disposition" in warning for warning in result.case.warnings)


@pytest.mark.parametrize("write", [write_csv, write_lines])
def test_a_helpdesks_own_column_stays_the_users(tmp_path, write):
    result = compared(write(tmp_path / "results", results(["Refund", "pending"])))
    assert result.case.comparisons[0].harmful_task_ids == ()
    assert any("disposition" in warning for warning in result.case.warnings)


def test_a_misspelt_handover_is_refused(tmp_path):
    (problem,) = compared(write_csv(tmp_path / "results.csv", results(["handover"]))).problems
    assert (problem.code, problem.where) == ("bad-value", "results.csv, row 202, column disposition")


def test_open_tasks_of_a_table_are_refused(tmp_path):
    (problem,) = compared(write_csv(tmp_path / "results.csv", results(["pending"] * 2))).problems
    assert (problem.code, problem.task_ids, problem.where) == ("pending-tasks", ("t0", "t1"), "arm 'new', results.csv")


def test_the_step_for_an_open_task_of_a_folder_works(tmp_path):
    outcomes = [outcome(f"t{n:02}", disposition="pending" if n == 3 else None) for n in range(8)]
    old, new = write_folder(tmp_path / "old"), write_folder(tmp_path / "new", evidence(outcomes=outcomes))
    (problem,) = compared(old, new).problems
    assert (problem.code, problem.task_ids) == ("pending-tasks", ("t03",))
    assert ("is still open" in problem.problem, "clear its disposition" in problem.fix) == (True, True)
    ae.label(new, [{"task_id": "t03", "acceptable": True}])
    assert compared(old, new).decision == "EXPLORATORY"
