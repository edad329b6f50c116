"""A plan that freezes its settings, and a study that is followed while it runs."""

import runpy

import pytest

import agent_economics as ae
from ae_kernel.sampling.order import in_sample_order
from builders import BASELINE, POLICY, RATES, ROOT, arm, two_arms, write_json, write_study

ASSUME = {"business_value_usd": 10, "human_minutes": 0, "remediation_cost_usd": 0, "incident_loss_usd": 0, "calls": 1}
SETTINGS = {"policy": POLICY, "baseline": BASELINE, "rates": RATES, "assume": ASSUME}
IDS = [f"t{number:03}" for number in range(200)]
ORDER = in_sample_order(IDS, 1)
COSTS = {"now": 1, "lean": 0.5, "poor": 0.1}


def freeze(folder, **terms):
    tasks = [
        {"task_id": task, "rubric_version": "r1", "input": f"do {task}", "group": "late" * (task >= "t100")}
        for task in IDS
    ]
    usual = {"arm": ["lean", "poor"], "max_breakage_rate": 0.05, "min_cost_reduction_rate": 0.2}
    return ae.plan(tasks=tasks, reference="now", out=folder, **usual | terms).to_dict()["plan_digest"]


def results(tasks=IDS, arms=COSTS, broken=IDS, **cells):
    """Only the arm `poor` fails, on the `broken` tasks."""
    return [
        {"arm": name, "task_id": task, "acceptable": name != "poor" or task not in broken, "cost_usd": COSTS[name]}
        | cells
        for name in arms
        for task in tasks
    ]


def by_arm(study, rows):
    return {row["arm_id"]: row for row in ae.status(study, rows).to_dict()["arms"]}


def codes(result):
    return [problem.code for problem in result.problems]


@pytest.mark.parametrize(
    "changed",
    [
        {"policy": POLICY | {"min_acceptable_rate": 0.1}},
        {"baseline": BASELINE | {"cost_per_attempt_usd": 60}},
        {"rates": {}},
        {"assume": ASSUME | {"business_value_usd": 99}},
    ],
)
def test_arms_with_other_settings_than_the_frozen_are_refused(tmp_path, changed):
    freeze(tmp_path, **SETTINGS)
    with pytest.raises(ae.EvidenceError, match="not the one that the plan froze"):
        ae.plan(results(), reference="now", out=tmp_path, **SETTINGS | changed)
    retyped = {"policy": POLICY | {"max_calls_per_task": 10.0, "min_expected_net_value_per_attempt_usd": 0}}
    ae.plan(results(), reference="now", out=tmp_path, **SETTINGS | retyped)
    assert ae.frontier(tmp_path, accept="stale-label").decision == "ADOPT"
    for file in (tmp_path / "arms").iterdir():
        arm = ae.load(file)
        file.unlink()
        ae.convert(arm, out=file, **changed)
    assert codes(ae.frontier(tmp_path)).count("frozen-file-changed") == 3


@pytest.mark.parametrize("first", [0, 1])
def test_planned_trials_take_results_numbered_from_0_or_1(tmp_path, first):
    freeze(tmp_path, trials=2, **SETTINGS)
    one, two = results(trial=first), results(trial=first + 1)
    assert by_arm(tmp_path, one + two[:-1])["poor"]["done"] == 199
    ae.plan(one + two, reference="now", out=tmp_path, **SETTINGS)
    assert (ae.frontier(tmp_path).decision, ae.frontier(tmp_path).case.trials) == ("ADOPT", 2)


def test_a_report_claims_more_than_a_declaration_only_under_a_pin(tmp_path):
    plan = write_study(tmp_path)
    declared = ae.frontier(plan)
    digest = declared.case.plan_digest
    pinned = ae.frontier(plan, expect_plan=digest.upper())
    assert "declares that it was frozen" in declared.to_markdown()
    assert (pinned.decision, "matches the digest that was pinned" in pinned.to_markdown()) == ("ADOPT", True)
    assert codes(ae.frontier(plan, expect_plan="0" * 64)) == ["pin-not-met"]
    assert [ae.verify(declared, plan, expect_plan=pin).verified for pin in (digest, "0" * 64)] == [True, False]
    assert "--expect-plan" in ae.verify(pinned, plan).to_dict()["notices"][0]


def test_status_names_the_next_tasks_in_order_and_what_stopping_saves(tmp_path):
    freeze(tmp_path)
    assert by_arm(tmp_path, [])["lean"]["next_task_ids"] == ORDER
    found = by_arm(tmp_path, results(ORDER[:20]) + results(ORDER[20:30], ["lean"]))
    assert (found["lean"]["done"], found["lean"]["futile"], found["lean"]["next_task_ids"]) == (20, False, ORDER[20:])
    assert (found["poor"]["futile"], found["poor"]["cost_left_usd"]) == (True, 18)
    text = ae.status(tmp_path, results(ORDER[:20])).to_markdown()
    assert "saves 180 attempts, or about $18.00" in text
    assert ("--drop poor" in text, "ADOPT" in text) == (True, False)


@pytest.mark.parametrize("count", range(2, 6))
def test_an_arm_is_futile_by_breakage_exactly_when_it_can_no_longer_pass(tmp_path, count):
    freeze(tmp_path)
    is_futile = by_arm(tmp_path, results(IDS[:10], broken=IDS[:count]))["poor"]["futile"]
    ae.plan(results(broken=IDS[:count]), reference="now", out=tmp_path, **SETTINGS)
    assert is_futile == ("breakage" in ae.frontier(tmp_path).case.comparisons[1].failed) == (count > 3)


def test_a_subgroup_can_make_an_arm_futile(tmp_path):
    freeze(tmp_path, max_breakage_rate=0.2, subgroup={"late": {"max_breakage_rate": 0.05}})
    assert "subgroup 'late'" in by_arm(tmp_path, results(IDS[-1:]))["poor"]["reasons"][0]


def test_the_net_rule_counts_only_the_start_of_the_order(tmp_path):
    freeze(tmp_path, max_breakage_rate=None, max_net_loss_rate=0.05)
    assert [by_arm(tmp_path, results(tasks))["poor"]["futile"] for tasks in (ORDER[:15], ORDER[1:99])] == [True, False]


def test_results_of_another_study_are_refused(tmp_path):
    freeze(tmp_path)
    assert codes(ae.status(tmp_path, results(["other"], ["now"]))) == ["unpaired-tasks"]
    assert codes(ae.status(tmp_path, results(IDS[:1], ["now"], arm="new"))) == ["unknown-arm"]


def test_a_dropped_arm_needs_no_file_and_keeps_the_adjustment(tmp_path):
    plan = write_study(tmp_path, two_arms() | {"poor": arm([(False, 0.1)] * 90)})
    whole = ae.frontier(plan)
    (tmp_path / "arm-2.json").unlink()
    dropped = ae.frontier(plan, drop="poor")
    assert (dropped.decision, dropped.case.comparisons) == ("ADOPT", whole.case.comparisons[:1])
    assert ae.verify(write_json(tmp_path / "report.json", dropped.to_dict()), plan).verified
    assert [codes(ae.frontier(plan, drop=arms)) for arms in ("now", ["lean", "poor"])] == [
        ["unknown-arm"],
        ["bad-option"],
    ]


@pytest.mark.parametrize("rule", ["breakage", "net"])
def test_stopping_never_adds_a_wrong_adoption(rule):
    without, with_stopping = runpy.run_path(str(ROOT / "benchmarks/stopping.py"))["wrong_adoptions"](rule, 200, 400)
    assert 0 < with_stopping <= without <= 0.025 * 400
