"""The rules of eligibility and selection, each at its edge."""

import pytest
from msgspec.structs import replace

import agent_economics as ae
from ae_frontier.case import Arm
from ae_frontier.deciding.comparison import with_dominance, with_figures
from ae_frontier.deciding.pairing import Pairing, Results
from ae_frontier.deciding.quality import Harm, harm_of, least_tasks, shortfall, subgroup_problems
from ae_frontier.deciding.selection import judge, select
from ae_frontier.planning.plan import Tolerances
from ae_frontier.stats.net import Changes
from ae_kernel.numeric.binomial import upper_bound
from builders import write_study

ALPHA = 0.05
BREAKAGE, NET = Tolerances(max_breakage_rate=0.05), Tolerances(max_net_loss_rate=0.05)
PAIRING = Pairing(
    [
        ae.TaskIdentity(task_id=f"t{n}", input_digest=f"{n:064x}", rubric_version="v1", groups=("ab"[n // 45],))
        for n in range(90)
    ]
)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """An ADOPT on 90 tasks, with a saving of 50% against a target of 30%, at `ALPHA`."""
    return ae.run_frontier(write_study(tmp_path_factory.mktemp("study")))


def results(broken=0, cost=1.0, tasks=90):
    return Results([n >= broken for n in range(tasks)], [cost] * tasks, 1)


def judged(study, broken=0, own=None, plan=None, **figures):
    comparison, own = replace(study.comparisons[0], **figures), own or study.arm("lean").case
    return judge(comparison, own, replace(study.plan, **plan or {}), PAIRING, results(cost=2.0), results(broken))


@pytest.mark.parametrize(
    ("bound", "mean", "reason"),
    [
        (None, 0.5, "has no lower bound"),
        (0.29, 0.5, "as low as 29.0%, below the target of 30.0%"),
        (-0.1, 0, "as low as -10.0%"),
        (-0.3, -0.2, "It costs 20.0% more"),
    ],
)
def test_a_saving_is_judged_by_its_bound_and_never_by_its_mean(study, bound, mean, reason):
    row = judged(study, cost_reduction_rate_lower=bound, mean_cost_reduction_rate=mean)
    assert (row.eligible, row.failed, row.unseen_incident_loss_usd) == (False, ("cost",), None)
    assert reason in row.reasons[0]


@pytest.mark.parametrize("bound", [0.3, 0.4])
def test_the_unseen_incident_is_the_margin_over_the_unseen_rate(study, bound):
    row = judged(study, cost_reduction_rate_lower=bound)
    assert row.eligible
    assert row.unseen_incident_loss_usd == float(f"{row.unseen_incident_loss_usd:.12g}")
    assert row.unseen_incident_loss_usd == pytest.approx((bound - 0.3) * 2 / (1 - ALPHA ** (1 / 90)))
    assert judged(study, plan={"candidate_cost_cap_usd": 9}).unseen_incident_loss_usd is None


@pytest.mark.parametrize("decision", [ae.Decision.ASSIST, ae.Decision.STOP, ae.Decision.INCOMPLETE])
def test_only_an_arm_that_scales_is_eligible_and_its_first_breach_is_named(study, decision):
    breaches = tuple(ae.CheckResult("gate.mine", ae.CheckStatus.FAIL, text) for text in ("First.", "Second."))
    row = judged(study, own=ae.AssuranceCase(decision=decision, results=breaches))
    assert (row.eligible, row.reasons) == (False, (f"Its own decision is {decision}. First.",))


def test_harm_vetoes_overall_and_in_its_own_subgroup_only(study):
    groups = dict.fromkeys("ab", Tolerances(max_breakage_rate=0.1))
    row = judged(study, broken=5, plan={"subgroups": groups})
    assert (row.failed, [group.vetoes for group in row.subgroups]) == (("breakage", "subgroup"), [True, False])
    assert row.subgroups[0].net_change_lower < -5 / 45
    assert row.subgroups[0].breakage_rate_upper > 5 / 45


def test_selection_goes_by_eligibility_then_cost_then_quality_then_id(study):
    rows = {"a": (0.5, 1), "b": (2, 1), "c": (1, 0), "e": (1, 0.9), "d": (1, 0.9)}
    arms = [Arm(arm_id=arm, mean_effective_cost_usd=cost, acceptable_rate=rate) for arm, (cost, rate) in rows.items()]
    comparisons = [replace(study.comparisons[0], candidate_arm=arm, eligible=arm != "a") for arm in rows]
    assert (select(arms, comparisons), select(arms, comparisons[:1])) == ("d", None)


@pytest.mark.parametrize(
    ("other", "dominated"),
    [((0, 0.3), True), ((1, 0.2), True), ((1, 0.3), False), ((0, 0.4), False), ((2, 0.2), False)],
)
def test_an_arm_is_dominated_by_one_as_good_and_as_cheap_and_better_at_either(other, dominated):
    arms = {"mine": results(1, 0.1 + 0.2, tasks=3), "other": results(*other, tasks=3)}
    mine, _ = with_dominance([with_figures(Arm(arm_id=arm), own) for arm, own in arms.items()])
    assert (mine.dominated, mine.acceptable_rate, mine.mean_effective_cost_usd) == (dominated, 0.666666666667, 0.3)


def test_breakage_counts_lowest_trials_and_the_net_change_counts_all():
    before = Results([True, True, False, True, False, False, True, True], [1.0] * 8, 2)
    after = Results([False, False, False, False, True, False, True, True], [1.0] * 8, 2)
    assert harm_of(before, after, range(4)) == (1, (1.5, 0.5, 4))


def test_breakage_passes_at_its_tolerance_and_fails_above():
    harm, bound = Harm(3, Changes(3, 0, 90)), upper_bound(3, 90, ALPHA)
    objections = [dict(harm.objections(Tolerances(max_breakage_rate=most), ALPHA)) for most in (bound, bound - 1e-9)]
    assert [list(found) for found in objections] == [[], ["breakage"]]


def test_the_net_finding_turns_exactly_at_each_bound():
    changes = Changes(30, 5, 200)
    worst, best = -changes.lower(ALPHA), -changes.upper(ALPHA)
    findings = [changes.finding(margin, ALPHA) for margin in (worst, worst - 1e-9, best, best - 1e-9)]
    assert findings == ["within_margin", "undecided", "undecided", "worse"]


def test_few_tasks_are_within_no_margin_that_they_could_not_show_exactly():
    changes, exact = Changes(0, 4, 20), upper_bound(0, 20, ALPHA)
    assert [changes.finding(margin, ALPHA) for margin in (exact, exact - 1e-9)] == ["within_margin", "undecided"]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        (Changes(40, 0, 100), "It is worse: its net loss is at least 32.3%"),
        (Changes(5, 0, 100), "It is undecided: its net loss may be 9.9%"),
        (Changes(0, 4, 20), "20 tasks are too few"),
    ],
)
def test_a_net_objection_gives_the_bound_that_caused_it(changes, reason):
    assert reason in dict(Harm(0, changes).objections(NET, ALPHA))["net"]


@pytest.mark.parametrize("tolerances", [BREAKAGE, NET])
def test_the_fewest_tasks_that_can_pass(tolerances):
    assert least_tasks(tolerances, ALPHA) == 59  # 0.95 ** 59 < 0.05 < 0.95 ** 58
    assert [shortfall(tasks, tolerances, ALPHA) is None for tasks in (58, 59)] == [False, True]


def test_the_fewest_tasks_assume_no_gain():
    # Here the score bound asks for more than the exact one: n >= z ** 2 * 0.95 / 0.05 = 72.99.
    assert (least_tasks(NET, 0.025), least_tasks(BREAKAGE, 0.025)) == (73, 72)


def test_no_number_of_tasks_shows_a_tolerance_of_zero():
    assert "no number of tasks" in shortfall(10**6, Tolerances(max_breakage_rate=0), ALPHA)


def test_a_subgroup_is_a_problem_if_it_is_empty_or_cannot_pass(study):
    plan = replace(study.plan, subgroups={"a": BREAKAGE, "b": Tolerances(max_breakage_rate=0.1), "c": BREAKAGE})
    small, empty = subgroup_problems(plan, PAIRING, "plan")
    assert (small.problem.split(" even")[0], empty.fix) == ("45 tasks cannot pass", "Name one of 'a', 'b'.")


def test_a_group_is_its_subgroup_whatever_its_case_spacing_or_commas():
    typed = ["big refunds", "Big  Refunds", "bigrefunds", "vip, big refunds", "no big refunds", "refunds"]
    pairing = Pairing([replace(task, groups=(group,)) for task, group in zip(PAIRING.tasks, typed, strict=False)])
    assert (pairing.members("big refunds"), pairing.members("VIP, big refunds")) == ([0, 1, 2, 3], [3])


def test_the_groups_on_offer_are_sorted_so_that_the_bytes_repeat(study):
    pairing = Pairing([replace(PAIRING.tasks[0], groups=tuple("abcdefgh"))])
    (problem,) = subgroup_problems(replace(study.plan, subgroups={"z": BREAKAGE}), pairing, "plan")
    assert problem.fix == "Name one of 'a', 'b', 'c', 'd', 'e', 'f', 'g', 'h'."
