"""A model switch that is decided from labels on the first tasks of a random order."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import agent_economics as ae
from ae_frontier.deciding.sample_rules import Pairs, breakage_rule, net_rule
from ae_frontier.stats.sequential import lower_bound, shows_above, wealth
from builders import write_csv
from sampled_runs import ANSWERS, TERMS, fill, label, label_only, rows, run


class Study:
    def __init__(self, folder):
        self.folder = folder
        self.old = run(folder / "old", 0.5)
        self.new = run(folder / "new", 0.1, self.old)

    def decided(self, *others, **terms):
        ae.plan([self.old, self.new, *others], reference="old", out=self.folder, **TERMS | terms)
        result = ae.frontier(self.folder)
        assert all(result.render(format) for format in ("markdown", "html", "svg"))
        return result


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path / "study")


def codes(result):
    return [problem.code for problem in result.problems]


def test_the_bet_is_the_mean_of_its_stakes():
    stakes = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 1)
    by_hand = sum((1 - stake) * (1 - stake + stake / 0.9) ** 5 * (1 - stake + 2 * stake / 0.9) for stake in stakes) / 7
    assert wealth((1, 5, 1), 0.9) == pytest.approx(by_hand, rel=1e-12)


@given(st.tuples(*[st.integers(0, 3000)] * 3))
def test_a_bound_is_the_mean_at_which_the_bet_is_just_won(draws):
    bound = lower_bound(draws, 0.025)
    assert not bound or shows_above(draws, bound, 0.025)
    assert not shows_above(draws, bound + 1e-6, 0.025)


LABELS = st.sampled_from([True, True, True, False, "pending"])


@given(st.lists(st.tuples(LABELS, LABELS, st.booleans(), st.booleans()), max_size=200))
def test_however_a_pending_task_closes_its_bounds_only_narrow(pairs):
    order = list(map(str, range(len(pairs))))
    opened = [dict(zip(order, (pair[side] for pair in pairs), strict=True)) for side in (0, 1)]
    closed = [
        {task: pairs[int(task)][side + 2] if own == "pending" else own for task, own in opened[side].items()}
        for side in (0, 1)
    ]
    for rule in (breakage_rule, net_rule):
        before, after = rule(Pairs(order, *opened), 0.025), rule(Pairs(order, *closed), 0.025)
        assert before.least_loss <= after.least_loss and after.most_loss <= before.most_loss


def test_it_asks_for_labels_until_the_bet_is_won_and_then_adopts(study):
    first = study.decided()
    standing = first.metrics["new"].sampling
    assert (codes(first), standing.more_labels, standing.next_task_ids[0]) == (
        ["more-labels-needed"],
        104,
        rows(study.new)[0]["task_id"],
    )
    label(study.new, 103)
    assert ae.frontier(study.folder).metrics["new"].sampling.more_labels == 1
    label(study.new, 104)
    result = ae.frontier(study.folder, output_dir=study.folder / "report")
    assert (result.decision, result.metrics["new"].mean_cost_reduction_rate) == ("ADOPT", 0.8)
    assert "would have saved $240" in result.to_markdown() and "from 104 judged answers" in result.to_markdown()
    assert ae.verify(study.folder / "report/frontier.json", study.folder).verified


def test_the_reference_is_labelled_only_where_the_candidate_fails(study):
    label(study.new, 300, failing={20})
    standing = study.decided().metrics["new"].sampling
    assert (standing.pairs, standing.next_labels[0].arm_id) == (20, "old")
    label_only(study.old, {20})
    row = study.decided().metrics["new"]
    assert (row.eligible, row.sampling.labels, row.harmful_regressions) == (True, 301, 1)
    assert (row.beneficial_changes, row.acceptable_rate_delta) == (None, None)


def test_labels_after_a_gap_do_not_count(study):
    fill(study.new, lambda n, row: {"acceptable": "yes" * (n != 7)})
    assert study.decided().metrics["new"].sampling.pairs == 7


def test_a_harmful_candidate_is_held_and_status_calls_it_futile(study):
    label(study.new, 40, failing=range(0, 40, 3))
    label_only(study.old, range(0, 40, 3))
    result = study.decided()
    assert (result.decision, result.metrics["new"].failed) == ("HOLD", ("breakage",))
    assert ae.status(study.folder).to_dict()["arms"][0]["futile"]


def test_a_saving_that_is_too_small_needs_no_label(study):
    assert study.decided(min_cost_reduction_rate=0.9).decision == "HOLD"


def test_the_net_rule_needs_both_labels(study):
    label(study.new, 200)
    label(study.old, 50)
    terms = {"max_breakage_rate": None, "max_net_loss_rate": 0.05}
    assert study.decided(**terms).metrics["new"].sampling.pairs == 50
    assert ae.status(study.folder).to_dict()["reference"]["next_task_ids"][0] == rows(study.old)[50]["task_id"]
    label(study.old, 104)
    assert study.decided(**terms).decision == "ADOPT"


def test_a_pending_task_counts_as_broken(study):
    label(study.new, 104)
    label_only(study.old, {3})
    fill(study.new, lambda n, row: {"acceptable": "", "disposition": "pending"} if n == 3 else {})
    result = study.decided()
    assert (codes(result), result.metrics["new"].sampling.pairs) == (["more-labels-needed"], 104)


def test_the_rules_of_a_sample_stay_once_every_task_has_a_label(tmp_path):
    old = run(tmp_path / "old", 0.5, tasks=90)
    new = run(tmp_path / "new", 0.1, old, tasks=90)
    assert "too small" in " ".join(ae.plan([old, new], reference="old", out=tmp_path, **TERMS).to_dict()["warnings"])
    label(old, 90)
    label(new, 90)
    ae.plan([old, new], reference="old", out=tmp_path, **TERMS)
    assert ae.frontier(tmp_path).decision == "HOLD"
    ae.plan([old, new], reference="old", out=tmp_path / "fixed", **TERMS)
    assert ae.frontier(tmp_path / "fixed").decision == "ADOPT"


@pytest.mark.parametrize(("cost_usd", "decision"), [(0.05, "INCOMPLETE"), (0.2, "ADOPT")])
def test_only_a_cheaper_open_candidate_delays_an_adoption(study, cost_usd, decision):
    label(study.new, 200)
    assert study.decided(run(study.folder / "other", cost_usd, study.old)).decision == decision


def test_an_entered_cost_needs_a_cap_and_then_bounds_the_saving_by_the_sample(study):
    label(study.new, 400)
    fill(study.new, lambda n, row: {"human_minutes": "0.2"} if n == 5 else {})
    assert "--candidate-cost-cap-usd" in study.decided().problems[0].fix
    row = study.decided(candidate_cost_cap_usd=2).metrics["new"]
    assert (row.eligible, row.sampling.costs_of_all_pairs) == (True, False)
    assert row.cost_reduction_rate_lower < 0.79


def test_entered_costs_that_clearly_undo_the_saving_end_the_study(study):
    label(study.old, 120)
    fill(study.new, lambda n, row: {"acceptable": "yes", "human_minutes": 1 + n % 2} if n < 120 else {})
    assert study.decided(candidate_cost_cap_usd=2).metrics["new"].failed == ("cost",)


def test_a_frozen_plan_has_the_seed_and_a_subgroup_follows_the_order_within_itself(study, tmp_path):
    tasks = [
        {"task_id": f"t{n}", "rubric_version": "1", "input": f"q{n}", "group": "even" * (n % 2 == 0)}
        for n in range(600)
    ]
    settings = {part: study.old / f"{part}.json" for part in ("policy", "baseline")}
    frozen, arms = tmp_path / "frozen", [study.old, study.new]
    ae.plan(
        tasks=write_csv(tmp_path / "tasks.csv", tasks),
        arm="new",
        reference="old",
        out=frozen,
        subgroup="even",
        **TERMS,
        **settings,
    )
    label(study.new, 104)
    ae.plan(arms, reference="old", out=frozen)
    assert ae.frontier(frozen).metrics["new"].sampling.undecided == ("subgroup",)
    fill(study.new, lambda n, row: {"acceptable": "yes"} if int(row["task_id"][1:]) % 2 == 0 else {})
    ae.plan(arms, reference="old", out=frozen)
    assert ae.frontier(frozen).decision == "ADOPT"

    label(study.new, 600, failing={0})
    with pytest.raises(ae.EvidenceError, match="not overwritten"):
        ae.plan(arms, reference="old", out=frozen)


def test_another_seed_is_refused_and_like_mends_it_without_losing_a_label(study, tmp_path):
    study.decided()
    label(study.new, 104)
    policy = json.loads((study.new / "policy.json").read_bytes())
    policy["sampling"]["seed"] += 1
    (study.new / "policy.json").write_text(json.dumps(policy))
    assert codes(ae.frontier(study.folder)) == ["sampled-arm"]
    assert "--like" in ae.compare([study.old, study.new], reference="old").problems[0].fix
    ae.init(out=study.new, like=study.old)
    assert ae.frontier(study.folder).decision == "ADOPT"


def runs_with_tickets(tmp_path):
    old = run(tmp_path / "old", 0.5, prefix="a")
    new = run(tmp_path / "new", 0.1, old, prefix="b")
    for folder in (old, new):
        fill(folder, lambda n, row: {"ticket": row["task_id"][1:]})
    return old, new


def test_runs_that_pair_by_an_attribute_follow_the_candidates_order(tmp_path):
    old, new = runs_with_tickets(tmp_path)
    label(new, 104)
    ae.plan([old, new], reference="old", out=tmp_path / "study", pair_by="ticket", **TERMS)
    assert ae.frontier(tmp_path / "study").decision == "ADOPT"


def test_a_reference_that_pairs_by_an_attribute_is_asked_for_labels_under_its_own_ids(tmp_path):
    old, new = runs_with_tickets(tmp_path)
    label(new, 20)
    failed = rows(new)[20]["task_id"]
    fill(new, lambda n, row: {"acceptable": "no"} if n == 20 else {})
    partner = f"a{failed[1:]}"
    ae.plan([old, new], reference="old", out=tmp_path / "study", pair_by="ticket", **TERMS)

    decided = ae.frontier(tmp_path / "study")
    assert f"The next are for '{partner}' in 'old'" in decided.problems[0].fix
    status = ae.status(tmp_path / "study", [old, new], pair_by="ticket").to_dict()
    assert status["reference"]["next_task_ids"] == [partner]
    for result in (decided, ae.compare([old, new], reference="old", pair_by="ticket")):
        wanted = {(one.arm_id, one.task_id[0]) for one in result.case.comparisons[0].sampling.next_labels}
        assert wanted == {("old", "a"), ("new", "b")}


def test_compare_takes_samples(study):
    assert codes(ae.compare([study.old, study.new], reference="old")) == ["more-labels-needed"]
    label(study.old, 110)
    label(study.new, 110)
    result = ae.compare([study.old, study.new], reference="old")
    assert (result.decision, result.metrics["new"].net_finding) == ("EXPLORATORY", "within_margin")
    assert "Assumed to be 0: people, remediation, incidents." in result.to_markdown()


def test_power_says_how_many_pairs_a_sample_takes():
    assert ae.power(max_breakage_rate=0.05, expected_breakage_rate=0).to_dict()["sampled_pairs"] == 104


def test_a_reference_without_labels_keeps_its_assumed_review_in_the_dollars(tmp_path):
    old = run(tmp_path / "old", 2, review_minutes=1)
    new = run(tmp_path / "new", 0.1, old)
    fill(new, lambda n, row: {"acceptable": "yes" * (n < 400), "human_minutes": "1.4" * (n == 0)})
    ae.plan([old, new], reference="old", out=tmp_path, candidate_cost_cap_usd=2, **TERMS)
    assert [arm.mean_effective_cost_usd for arm in ae.frontier(tmp_path).case.arms] == [2.5, 0.6005]


def test_one_costly_label_does_not_rule_out_the_candidate_with_the_cheapest_calls(study):
    other = run(study.folder / "other", 0.05, study.old)
    fill(other, lambda n, row: {"acceptable": "yes", "human_minutes": "1"} if n == 0 else {})
    label(study.new, 400)
    assert codes(study.decided(other, candidate_cost_cap_usd=2)) == ["more-labels-needed"]


@pytest.mark.parametrize("unpaired", [False, True])
def test_an_entered_cost_does_not_hide_the_calls_of_unlabelled_tasks(study, unpaired):
    unlabelled = {row["task_id"] for row in rows(study.new)[-6:]}
    calls = [
        {
            "task_id": f"t{n}",
            "event_id": f"e{n}",
            "event_type": "model",
            "model": "m",
            "direct_cost_usd": 60 if f"t{n}" in unlabelled else 0.1,
        }
        for n in range(600)
    ]
    ae.init(calls, out=study.folder / "spiky", like=study.old)
    label(study.old, 200)
    fill(study.folder / "spiky", lambda n, row: {"acceptable": "yes" * (n < 200), "human_minutes": "0.1" * (n == 0)})
    row = ae.compare([study.old, study.folder / "spiky"], reference="old", unpaired=unpaired).metrics["spiky"]
    assert row.cost_reduction_rate_lower < row.mean_cost_reduction_rate < -0.39


def frozen_study(study, out, prefix="t", **terms):
    tasks = [{"task_id": f"{prefix}{n}", "rubric_version": "1", "input": f"{prefix}{n}"} for n in range(600)]
    ae.plan(tasks=tasks, arm="new", reference="old", out=out, **terms)
    return out


def test_a_frozen_study_keeps_a_loss_and_lets_a_ceiling_rise(study, tmp_path):
    settings = {part: study.old / f"{part}.json" for part in ("policy", "baseline")}
    frozen = frozen_study(study, tmp_path / "frozen", candidate_cost_cap_usd=2, **TERMS, **settings)
    fill(study.new, lambda n, row: {"acceptable": "yes" * (n < 400), "incident_loss_usd": "9" * (n == 0)})
    ae.init(out=study.new, limit={"max_outcome_cost_usd": 9})
    ae.plan([study.old, study.new], reference="old", out=frozen)
    assert codes(ae.frontier(frozen)) == ["cost-above-cap"]
    fill(study.new, lambda n, row: {"incident_loss_usd": ""})
    with pytest.raises(ae.EvidenceError, match="not overwritten"):
        ae.plan([study.old, study.new], reference="old", out=frozen)


def test_a_sample_confirms_a_sample(study, tmp_path):
    label(study.new, 104)
    assert study.decided().decision == "ADOPT"
    old, new = (run(tmp_path / arm, cost_usd, study.old, prefix="u") for arm, cost_usd in (("old", 0.5), ("new", 0.1)))
    label(new, 104)
    ae.plan([old, new], reference="old", out=tmp_path / "again", confirms=study.folder)
    assert ae.frontier(tmp_path / "again").case.confirmed
    assert ae.status(tmp_path / "again").to_dict()["arms"][0]["done"] == 104


def test_like_fills_blank_prices_and_keeps_a_sample(study, tmp_path):
    call = {
        "task_id": "t",
        "event_id": "e",
        "event_type": "model",
        "model": "own",
        "input_tokens": 9,
        "output_tokens": 9,
    }
    plain = run(tmp_path / "plain", 0.5, sample=False)
    prices = {"input_per_million_usd": 1, "output_per_million_usd": 2}
    (plain / "rates.json").write_text(json.dumps({"own": prices}))
    ae.init([call], out=tmp_path / "late", sample=True, **ANSWERS)
    ae.init(out=tmp_path / "late", like=plain)
    assert json.loads((tmp_path / "late/rates.json").read_bytes())["own"] == prices
    assert "seed" in json.loads((tmp_path / "late/policy.json").read_bytes())["sampling"]
