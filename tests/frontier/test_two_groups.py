"""An A/B split, in which no task is in both arms."""

import pytest

import agent_economics as ae
from ae_frontier.stats.sequential import lower_bound
from builders import write_csv
from sampled_runs import fill, run


def table(group=lambda arm, n: ""):
    arms = (("old", 200, 160, 1.0), ("new", 100, 90, 0.5))
    return [
        {
            "arm": arm,
            "task_id": f"{arm}{n}",
            "acceptable": n < good,
            "cost_usd": usd * (1 + n % 2),
            "group": group(arm, n),
        }
        for arm, tasks, good, usd in arms
        for n in range(tasks)
    ]


def test_it_bounds_the_difference_and_the_saving_and_never_adopts(tmp_path):
    """Wilson's intervals are 0.7391 to 0.8495, and 0.8256 to 0.9448."""
    results = write_csv(tmp_path / "results.csv", table())
    assert "--unpaired" in ae.compare(results, reference="old").problems[0].fix
    result = ae.compare(results, reference="old", unpaired=True, output_dir=tmp_path / "report")
    row = result.metrics["new"]
    assert (result.decision, row.breakage_rate, row.harmful_regressions) == ("EXPLORATORY", None, None)
    assert (row.net_change_lower, row.net_change_upper) == pytest.approx((0.0106, 0.1756), abs=2e-4)
    assert 0.44 < row.cost_reduction_rate_lower < 0.47 and row.mean_cost_reduction_rate == 0.5
    assert "would have saved about $150" in result.to_markdown() and "assigned at random" in result.to_markdown()
    assert ae.verify(tmp_path / "report/frontier.json", results).verified


@pytest.mark.parametrize(("hard_in_new", "warns"), [(2, False), (10, True)])
def test_it_warns_of_groups_that_differ(hard_in_new, warns):
    rows = table(lambda arm, n: "hard" if n % (hard_in_new if arm == "new" else 2) == 0 else "easy")
    cautions = ae.compare(rows, reference="old", unpaired=True, by="group").case.cautions
    assert any("The groups differ in group" in caution for caution in cautions) == warns


def test_one_sampled_folder_holds_both_arms(tmp_path):
    folder = run(tmp_path / "both", 0.5)
    fill(folder, lambda n, row: {"variant": "ab"[n % 2], "queue": "xy"[n % 2], "acceptable": "yes" * (n < 200)})
    result = ae.compare(folder, reference="a", arm_by="variant", by="queue", output_dir=tmp_path / "report")
    least_rate = lower_bound((0, 100, 0), 0.0125)
    assert result.metrics["b"].net_change_lower == pytest.approx(least_rate - 1)
    assert "The groups differ in queue" in result.to_markdown()
    assert ae.verify(tmp_path / "report/frontier.json", folder).verified


def test_a_task_without_an_arm_is_refused(tmp_path):
    folder = run(tmp_path / "both", 0.5)
    fill(folder, lambda n, row: {"variant": "ab"[n % 2] * (n > 0), "acceptable": "yes"})
    assert "no value for 1 task" in ae.compare(folder, reference="a", arm_by="variant").problems[0].problem


@pytest.mark.parametrize("flags", [{"unpaired": True, "paired_only": True}, {"by": "group"}])
def test_flags_that_contradict_are_refused(flags):
    with pytest.raises(ae.UsageError):
        ae.compare(table(), reference="old", **flags)
