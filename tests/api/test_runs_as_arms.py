"""Each run's own evidence as an arm."""

import pytest

import agent_economics as ae
from ae_adapters.reading.task_ids import text_digest
from builders import BASELINE, POLICY, RATES, evidence, model_call, outcome, write_folder, write_json

TERMS = {"max_breakage_rate": 0.05, "min_cost_reduction_rate": 0.2}
CARDS = {"old": {"large": RATES["large"]}, "new": {"small": {"input_per_million_usd": 1, "output_per_million_usd": 5}}}


def run(root, name, tickets=range(80), failed=(), **parts):
    """A labelled run whose task IDs are its own. `new` costs a quarter of `old`."""
    ids = {f"{name}-{position:03}": ticket for position, ticket in enumerate(tickets)}
    events = [model_call(task, model=next(iter(CARDS[name]))) for task in ids]
    outcomes = [
        outcome(task, ticket not in failed, ticket=f"T-{ticket}", prompt=text_digest(f"do {ticket}"))
        for task, ticket in ids.items()
    ]
    return write_folder(root / name, evidence(0, events=events, outcomes=outcomes, rates=CARDS[name]) | parts)


def compared(*runs, **flags):
    return ae.compare(list(runs), reference="old", **{"pair_by": "ticket"} | flags)


def only_problem(result):
    (problem,) = result.problems
    return problem


def test_two_runs_pair_by_a_column_and_are_priced_by_their_own_cards(tmp_path):
    old, new = run(tmp_path, "old"), run(tmp_path, "new", reversed(range(80)), failed=[7])
    (row,) = compared(old, new).case.comparisons
    assert (row.paired_tasks, row.harmful_task_ids, row.mean_cost_reduction_rate) == (80, ("T-7",), 0.75)
    assert "--pair-by" in only_problem(compared(old, new, pair_by=None)).fix
    ae.convert(new, out=tmp_path / "new.json", attribute="ticket")
    assert compared(old, tmp_path / "new.json").case.comparisons == (row,)


def test_a_task_without_a_partner_is_named_or_counted(tmp_path):
    old, new = run(tmp_path, "old"), run(tmp_path, "new", range(2, 81))
    assert only_problem(compared(old, new)).task_ids == ("T-0", "T-1", "T-80")
    report = compared(old, new, paired_only=True).to_dict()
    assert (report["unpaired_tasks"], report["comparisons"][0]["paired_tasks"]) == (3, 78)
    assert report["reasons"][-1] == "Left out 3 tasks that some arm lacks."


def test_a_task_without_a_value_pairs_with_nothing(tmp_path):
    old, new = run(tmp_path, "old"), run(tmp_path, "new")
    for folder in (old, new):
        (folder / "outcomes.csv").write_text((folder / "outcomes.csv").read_text().replace(",T-5,", ",,"))
    assert only_problem(compared(old, new)).task_ids == ("(no value) new-005", "(no value) old-005")


def test_a_value_that_repeats_is_trials_if_all_do_and_else_refused(tmp_path):
    twice = [*range(40), *range(40)]
    assert compared(run(tmp_path / "a", "old", twice), run(tmp_path / "a", "new", twice)).case.trials == 2
    problem = only_problem(compared(run(tmp_path / "b", "old"), run(tmp_path / "b", "new", [*range(80), 3])))
    assert (problem.code, "'T-3', the first by 'new-003', 'new-080'" in problem.problem) == ("uneven-trials", True)


def test_runs_need_no_limits_but_every_label_and_the_same_prices(tmp_path):
    blank = {"policy": dict.fromkeys(POLICY), "baseline": dict.fromkeys(BASELINE)}
    old, new = run(tmp_path, "old", **blank), run(tmp_path, "new", **blank)
    assert compared(old, new).decision == "EXPLORATORY"
    write_json(new / "rates.json", CARDS["new"] | {"large": CARDS["new"]["small"]})
    assert only_problem(compared(old, new)).problem == "differ on 'large'"
    assert compared(old, new, rates=CARDS["old"] | CARDS["new"]).decision == "EXPLORATORY"
    (new / "outcomes.csv").write_text((new / "outcomes.csv").read_text().replace("new-004,true", "new-004,"))
    assert only_problem(compared(old, new)).task_ids == ("new-004",)


def test_the_runs_own_hourly_cost_counts_people(tmp_path):
    old, new = run(tmp_path, "old"), run(tmp_path, "new")
    (new / "outcomes.csv").write_text((new / "outcomes.csv").read_text().replace(",true,10,0,", ",true,10,1,"))
    assert compared(old, new).case.arm("new").mean_effective_cost_usd == 0.5075
    write_json(new / "policy.json", POLICY | {"human_hourly_cost_usd": 1})
    assert only_problem(compared(old, new)).code == "arms-not-comparable"
    assert compared(old, new, human_hourly_cost_usd=60).case.arm("new").mean_effective_cost_usd == 1.0075


def test_a_plan_from_runs_takes_their_shared_settings(tmp_path):
    runs = [run(tmp_path, "old"), run(tmp_path, "new")]
    ae.plan(runs, reference="old", pair_by="ticket", out=tmp_path / "study", **TERMS)
    assert ae.frontier(tmp_path / "study").decision == "ADOPT"
    write_json(runs[1] / "policy.json", POLICY | {"min_acceptable_rate": 0.1})
    with pytest.raises(ae.EvidenceError, match="--policy"):
        ae.plan(runs, reference="old", pair_by="ticket", out=tmp_path / "other", **TERMS)


def test_runs_find_a_frozen_plans_tasks_by_their_prompts(tmp_path):
    tasks = [{"task_id": f"q{number}", "rubric_version": "r1", "input": f"do {number}"} for number in range(80)]
    ae.plan(tasks=tasks, arm="new", reference="old", out=tmp_path / "study", **TERMS)
    runs = [run(tmp_path, "old"), run(tmp_path, "new", range(30))]
    assert ae.status(tmp_path / "study", runs, pair_by="prompt").to_dict()["arms"][0]["done"] == 30
    runs[1] = run(tmp_path, "new", failed=[9])
    ae.plan(runs, reference="old", pair_by="prompt", out=tmp_path / "study")
    assert ae.frontier(tmp_path / "study").case.comparisons[0].harmful_task_ids == ("q9",)


def test_a_frozen_plan_takes_its_arms_one_at_a_time(cli, tmp_path):
    tasks = [{"task_id": f"T-{number}", "rubric_version": "r1", "input": f"do {number}"} for number in range(80)]
    ae.plan(tasks=tasks, arm="new", reference="old", out=tmp_path / "study", **TERMS)
    flags = ("--reference", "old", "--pair-by", "ticket", "--out", tmp_path / "study")
    stray = run(tmp_path, "new").rename(tmp_path / "nwe")
    first = cli("plan", run(tmp_path, "old"), stray, *flags)
    assert "It still lacks 'new'" in first.out
    assert "no such arm: 'nwe'" in first.err
    assert "without the arm 'nwe'" in cli("plan", stray, *flags).err
    assert "still lacks" not in cli("plan", run(tmp_path, "new"), *flags).out
    assert ae.frontier(tmp_path / "study").decision == "ADOPT"


def test_a_comparison_verifies_with_the_flags_that_its_report_shows(cli, tmp_path):
    runs = [run(tmp_path, "old"), run(tmp_path, "new", range(70))]
    report = compared(*runs, paired_only=True, confidence_level=0.9).to_dict()
    assert cli("verify", write_json(tmp_path / "report.json", report), *runs).code == 0
    assert not ae.verify(report, runs, confidence_level=0.95).verified
    assert not ae.verify(report | {"unpaired_tasks": 1}, runs).verified
    run(tmp_path, "new", range(70), failed=[1])
    assert "harmful_regressions" in cli("verify", tmp_path / "report.json", *runs).out
