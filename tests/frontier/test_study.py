import hashlib
import json

import pytest

import agent_economics as ae
from ae_adapters import ReadOptions
from ae_frontier import run_frontier
from builders import arm, model_call, outcome, tool_call, two_arms, write_json, write_study


def run(folder, documents=None, **settings):
    return ae.run_frontier(write_study(folder, documents, **settings))


def steady(cost, broken=0, tasks=200):
    return arm([(n >= broken, cost) for n in range(tasks)])


def test_the_cheapest_eligible_arm_is_selected_and_the_others_have_reasons(tmp_path):
    arms = {"now": steady(1), "good": steady(0.6), "best": steady(0.5), "harmful": steady(0.1, 30), "dear": steady(0.8)}
    case = run(tmp_path, arms)
    assert (case.decision, case.selected_arm) == ("ADOPT", "best")
    failed = {row.candidate_arm: row.failed for row in case.comparisons}
    assert failed == {"best": (), "good": (), "harmful": ("breakage",), "dear": ("cost",)}
    assert {arm.arm_id for arm in case.arms if not arm.dominated} == {"best", "harmful"}


def test_ties_go_to_quality_and_then_to_the_id(tmp_path):
    arms = {"now": steady(1), "a": steady(0.5, 1), "c": steady(0.5), "b": steady(0.5)}
    assert run(tmp_path, arms).selected_arm == "b"


def test_a_candidate_must_scale_on_its_own_and_the_reference_need_not(tmp_path):
    arms = two_arms()
    arms["now"]["events"][0]["calls"] = 99
    assert run(tmp_path, arms).decision == "ADOPT"
    arms["lean"]["events"][0]["calls"] = 99
    case = run(tmp_path, arms)
    assert (case.decision, case.comparisons[0].failed) == ("HOLD", ("decision",))


def test_a_bound_equal_to_its_limit_passes(tmp_path):
    row = run(tmp_path).comparisons[0]
    limits = {"max_breakage_rate": row.breakage_rate_upper, "min_cost_reduction_rate": row.cost_reduction_rate_lower}
    assert run(tmp_path, **limits).decision == "ADOPT"
    assert run(tmp_path, **limits | {"max_breakage_rate": row.breakage_rate_upper - 1e-12}).decision == "HOLD"
    assert run(tmp_path, **limits | {"min_cost_reduction_rate": 0.5 + 1e-11}).decision == "HOLD"


def test_transitions_and_the_unseen_incident(tmp_path):
    before, after = [n % 10 != 0 for n in range(100)], [n not in (1, 2, 3, 10) for n in range(100)]
    row = run(tmp_path, {"now": arm([(ok, 2) for ok in before]), "new": arm([(ok, 1) for ok in after])}).comparisons[0]
    assert (row.harmful_task_ids, row.beneficial_changes) == (("t001", "t002", "t003"), 9)
    assert (row.breakage_rate, row.acceptable_rate_delta) == (0.03, 0.06)
    assert row.conditional_breakage_rate == pytest.approx(3 / 90)
    assert row.unseen_incident_loss_usd == pytest.approx((0.5 - 0.3) * 2 / (1 - 0.05**0.01))


def test_conditional_breakage_is_undefined_when_the_reference_solves_nothing(tmp_path):
    assert run(tmp_path, {"now": steady(1, 200), "new": steady(0.5)}).comparisons[0].conditional_breakage_rate is None


def test_the_digests_can_be_recomputed_with_the_standard_library(tmp_path):
    case = run(tmp_path, identity=lambda task: {"rubric_version": "é"})
    tasks, plan = (
        json.loads((tmp_path / name).read_text(encoding="utf-8")) for name in ("tasks.json", "manifest.json")
    )
    for document, digest in (({"tasks": tasks["tasks"]}, case.task_manifest_digest), (plan, case.plan_digest)):
        text = json.dumps(document, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        assert hashlib.sha256(text.encode()).hexdigest() == digest


ARM_FAULTS = {
    "lacks 1 task ('t089')": lambda d: (d["events"].pop(), d["outcomes"].pop()),
    "('extra') outside": lambda d: (d["events"].append(tool_call("extra")), d["outcomes"].append(outcome("extra"))),
    "policy assume human_minutes": lambda d: d["policy"].update(assume={"human_minutes": 0}),
    "baseline acceptable_rate": lambda d: d["baseline"].update(acceptable_rate=0.5),
    "input_per_million_usd for 'large'": lambda d: d["rates"]["large"].update(input_per_million_usd=1),
    "price of 'tool:lookup'": lambda d: d["rates"].update({"tool:lookup": {"per_call_usd": 0}}),
    "long_context size": lambda d: d["rates"]["large"].update(
        long_context=d["rates"]["large"] | {"above_input_tokens": 9}
    ),
    "human_minutes is blank": lambda d: d["outcomes"][0].pop("human_minutes"),
    "unknown key 'polcy'": lambda d: d.update(polcy=1),
    "input_digest differs": lambda d: d.update(
        task_manifest=[
            {"task_id": row["task_id"], "input_digest": "0" * 64, "rubric_version": "v1"} for row in d["outcomes"]
        ]
    ),
}


@pytest.mark.parametrize("named", ARM_FAULTS)
def test_a_faulty_arm_is_named_and_never_dropped(tmp_path, named):
    arms = two_arms()
    ARM_FAULTS[named](arms["lean"])
    case = run(tmp_path, arms)
    assert (case.decision, case.comparisons) == ("INCOMPLETE", ())
    assert any(named in str(problem) and "'lean'" in problem.where for problem in case.problems)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"reference_arm": "other"}, "is not an arm"),
        ({"arms": {"now": "arm-0.json"}}, "no candidate"),
        ({"arms": {"now": "arm-0.json", "lean": "gone.json"}}, "gone.json"),
        ({"arms": {"now": "arm-0.json", "lean": "../arm-1.json"}}, "leaves the plan's folder"),
        ({"arms": {f"{n}": "arm-0.json" for n in range(201)}}, "limit of 200"),
        ({"arms": {"now": "arm-0.json", "lean": "x" * 300}}, "cannot be read"),
        ({"bootstrap_samples": 399}, "400 or more"),
        ({"bootstrap_samples": 1_000_001}, "limit of 1,000,000"),
        ({"min_paired_tasks": 91}, "91"),
        ({"max_breakage_rate": None}, "max_breakage_rate"),
        ({"schema_version": 2}, "Upgrade"),
        ({"task_manifest_digest": "f" * 64}, "the plan froze"),
        ({"identity": lambda task: {"input_digest": "a" * 64} if task < "t002" else {}}, "'t000', 't001'"),
    ],
)
def test_a_faulty_plan_is_incomplete(tmp_path, settings, named):
    case = run(tmp_path, **settings)
    assert case.decision == "INCOMPLETE"
    assert named in " ".join(map(str, case.problems))


@pytest.mark.parametrize("cost", [0, 1e-320])
def test_a_free_reference_is_incomplete(tmp_path, cost):
    assert "costs nothing" in str(run(tmp_path, {"now": steady(cost), "new": steady(1)}).problems[0])


@pytest.mark.parametrize(("entry", "call"), [("large", model_call), ("tool:*", tool_call)])
def test_a_price_left_out_and_assumed_is_no_saving(tmp_path, entry, call):
    arms = two_arms()
    for document in arms.values():
        document["events"] = [call(row["task_id"]) for row in document["outcomes"]]
        document["policy"]["assume"] = {"unknown_event_cost_usd": 0.001}
    del arms["lean"]["rates"][entry]
    case = run(tmp_path, arms)
    assert case.decision == "INCOMPLETE"
    assert "arm 'now' has a price for it" in case.problems[0].problem
    del arms["now"]["rates"][entry]
    assert run(tmp_path, arms).decision == "HOLD"


@pytest.mark.parametrize(
    ("name", "named"), [("arm-0.json", "is a bundle"), ("tasks.json", "is a task manifest"), ("x" * 300, "cannot be")]
)
def test_a_file_that_is_no_plan_gets_one_refusal(tmp_path, name, named):
    write_study(tmp_path)
    (problem,) = ae.run_frontier(tmp_path / name).problems
    assert named in problem.problem


def test_the_order_of_a_plans_keys_changes_no_byte(tmp_path):
    before = ae.render_frontier_json(run(tmp_path))
    assert ae.render_frontier_json(run(tmp_path, arms={"lean": "arm-1.json", "now": "arm-0.json"})) == before


@pytest.mark.parametrize("fault", [None, "unknown key 'polcy'", "human_minutes is blank"])
def test_sharing_the_arms_among_processes_changes_nothing(tmp_path, monkeypatch, fault):
    monkeypatch.setattr("ae_frontier.deciding.arms._SHARE_FROM_BYTES", 0)
    arms = two_arms()
    if fault:
        ARM_FAULTS[fault](arms["lean"])
    plan = write_study(tmp_path, arms)
    assert ae.run_frontier(plan, options=ReadOptions(processes=2)) == ae.run_frontier(plan)


@pytest.mark.parametrize(
    ("candidate", "step"),
    [(steady(0.5, 30), "tasks that 'new' newly failed: 't000'"), (steady(0.9), "Lower the cost of 'new'")],
)
def test_a_hold_advises_on_what_failed(tmp_path, candidate, step):
    report = json.loads(ae.render_frontier_json(run(tmp_path, {"now": steady(1), "new": candidate})))
    assert step in report["next_steps"][0]


def test_a_price_that_only_one_arm_lists_is_no_difference(tmp_path):
    arms = two_arms()
    arms["lean"]["rates"] |= {
        "tiny": {"input_per_million_usd": 1, "output_per_million_usd": 1},
        "tool:x": {"per_call_usd": 0.02},
    }
    assert run(tmp_path, arms).decision == "ADOPT"


def test_bad_input_replaces_every_artifact(cli, tmp_path):
    words = ("frontier", write_study(tmp_path), "--output-dir", tmp_path / "out")
    assert cli(*words).code == 0
    write_json(tmp_path / "manifest.json", [])
    assert cli(*words).code == 2
    assert [("INCOMPLETE" in f.read_text(), "ADOPT" in f.read_text()) for f in (tmp_path / "out").iterdir()] == [
        (True, False)
    ] * 4


def test_an_artifact_never_replaces_an_input(cli, tmp_path):
    plan = write_study(tmp_path).rename(tmp_path / "frontier.json")
    assert cli("frontier", plan, "--output-dir", tmp_path).code == 64


def test_an_unknown_value_is_to_be_assumed_in_every_arm(tmp_path):
    documents = two_arms()
    next(iter(documents.values()))["outcomes"][0]["human_minutes"] = None
    (problem,) = run_frontier(write_study(tmp_path, documents)).problems
    assert problem.code == "blank-outcome"
    assert "state an assumption in every arm, with convert --assume human_minutes=NUMBER" in problem.fix


@pytest.mark.parametrize(("dearest", "cap", "is_warned"), [(1.9, None, True), (0.5, None, False), (1.9, 2, False)])
def test_a_candidate_with_most_of_its_cost_in_few_tasks_is_named(tmp_path, dearest, cap, is_warned):
    arms = {"now": arm([(True, 1)] * 90), "lean": arm([(True, dearest)] + [(True, 0.1)] * 89)}
    case = ae.run_frontier(write_study(tmp_path, arms, candidate_cost_cap_usd=cap))
    assert any("'lean' has 17.6% of its cost in 1 of 90 tasks" in warning for warning in case.warnings) is is_warned
    assert any("--candidate-cost-cap-usd" in warning for warning in case.warnings) is is_warned
