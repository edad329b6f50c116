from fractions import Fraction
from math import prod

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from ae_frontier.planning.power import Design, study_sizes
from ae_frontier.stats.betting import guaranteed_lower_bound
from ae_frontier.stats.net import Changes, NetFinding


def chance_of_passing(tasks, harm, gain, margin, alpha, most_broken=None):
    """By exact enumeration. Passing is monotone in the gains, so one boundary is walked."""
    total, least = 0.0, 0
    for broken in range(tasks + 1 if most_broken is None else most_broken + 1):
        while least <= tasks - broken and Changes(broken, least, tasks).finding(margin, alpha) != "within_margin":
            least += 1
        total += binom.pmf(broken, tasks, harm) * binom.sf(least - 1, tasks - broken, gain / (1 - harm))
    return total


@pytest.mark.parametrize(
    ("changes", "bound"), [((29, 28, 500), -0.032382), ((0, 0, 50), -0.071348), ((2.4, 1.2, 100), -0.065664)]
)
def test_tango_vectors(changes, bound):
    assert Changes(*changes).lower(0.025) == pytest.approx(bound, abs=5e-7)


@given(st.integers(0, 40), st.integers(0, 40), st.integers(0, 40))
def test_the_net_bounds_hold_the_estimate_and_tighten_with_gains(harmful, beneficial, same):
    changes = Changes(harmful, beneficial, harmful + beneficial + same + 1)
    assert -1 <= changes.lower(0.01) < (beneficial - harmful) / changes.tasks < changes.upper(0.01) <= 1
    assert changes._replace(beneficial=beneficial + 1).lower(0.01) > changes.lower(0.01)


def test_every_task_lost_or_gained_has_a_bound():
    assert (Changes(9, 0, 9).lower(0.025), Changes(0, 9, 9).upper(0.025)) == (-1, 1)


def test_gains_cannot_pass_a_sample_too_small_for_the_margin():
    changes = Changes(0, 15, 30)
    assert changes.lower(0.025) > 0
    assert (changes.finding(0.05, 0.025), changes.tasks_to_decide(0.05, 0.025)) == (NetFinding.UNDECIDED, 72)


@pytest.mark.parametrize(("changes", "finding"), [((40, 21, 500), "within_margin"), ((50, 15, 500), "worse")])
def test_the_tasks_still_needed_are_the_first_to_decide(changes, finding):
    needed = Changes(*changes).tasks_to_decide(0.05, 0.025)
    scaled = [Changes(changes[0] * n / 500, changes[1] * n / 500, n).finding(0.05, 0.025) for n in (needed - 1, needed)]
    assert scaled == ["undecided", finding]


def test_a_loss_at_the_margin_is_never_decided():
    assert Changes(10, 5, 100).tasks_to_decide(0.05, 0.025) is None


@pytest.mark.parametrize(("alpha", "worst"), [(0.025, 0.028), (0.05 / 6, 0.0096)])
def test_the_wrong_pass_rate_is_near_alpha(alpha, worst):
    rates = [
        chance_of_passing(tasks, gain + margin, gain, margin, alpha)
        for tasks in (50, 100, 200)
        for margin in (0.05, 0.1)
        for gain in (0, 0.02, 0.15)
    ]
    assert alpha / 2 < max(rates) < worst


def test_the_guaranteed_bound_vector():
    assert guaranteed_lower_bound([1] * 180, [0.5] * 180, 2, Fraction(1, 120)) == 0.430483


def test_the_guaranteed_bound_is_the_last_millionth_that_wins():
    before, after = np.random.default_rng(3).uniform(0, 2, (2, 37)).round(2) * [[2], [1]]

    def wealth(saving):
        gains = [((1 - saving) * Fraction(r) - Fraction(c)) / 2 for r, c in zip(before, after, strict=True)]
        return sum(prod(1 + Fraction(stake, 16) * x for x in gains) for stake in (1, 4, 8, 12, 16)) / 5

    bound = Fraction(str(guaranteed_lower_bound(before, after, 2, Fraction(1, 40))))
    assert wealth(bound) >= 40 > wealth(bound + Fraction(1, 10**6))


def test_the_guaranteed_bound_survives_long_products_and_may_not_exist():
    assert 0.49 < guaranteed_lower_bound([1] * 20_001, [0.5] * 20_001, 0.5, Fraction(1, 40)) < 0.5
    assert guaranteed_lower_bound([0.01], [1], 1, Fraction(1, 40)) is None


@pytest.mark.parametrize(
    ("candidates", "expected", "sizes"),
    [
        (3, 0.005, (94, 135, 170)),
        (3, 0.01, (94, 203, 234)),
        (3, 0.02, (94, 405, 458)),
        (1, 0.005, (72, 110, 110)),
        (1, 0.01, (72, 142, 173)),
        (1, 0.02, (72, 312, 338)),
        (1, 0, (72, 72, 72)),
    ],
)
def test_breakage_power_vectors(candidates, expected, sizes):
    found = study_sizes(Design(max_breakage_rate=0.05, expected_breakage_rate=expected, candidates=candidates))
    assert (found.min_tasks, found.tasks, found.stable_from) == sizes


@pytest.mark.parametrize("most", [None, 0.1])
def test_net_power_agrees_with_an_enumeration(most):
    rates = {"expected_breakage_rate": 0.04, "expected_net_loss_rate": 0.01}
    found = study_sizes(Design(max_net_loss_rate=0.1, max_breakage_rate=most, **rates))

    def power(tasks):
        broken = most and int((binom.cdf(range(tasks), tasks, most) <= 0.025).sum()) - 1
        return chance_of_passing(tasks, 0.04, 0.03, 0.1, 0.025, broken)

    assert (
        max(power(found.tasks - 1), power(found.stable_from - 1))
        < 0.8
        <= min(power(found.tasks), power(found.stable_from))
    )


@pytest.mark.parametrize(
    ("words", "code", "text"),
    [
        (("--max-breakage-rate", "5%", "--expected-breakage-rate", "1%"), 0, "# Plan 173 tasks"),
        (("--max-net-loss-rate", 0.05, "--expected-breakage-rate", 0), 0, "# Plan 73 tasks"),
        (("--max-breakage-rate", 0.05, "--expected-breakage-rate", 0.05), 2, "no number of tasks"),
        (("--max-net-loss-rate", 0.05, "--expected-breakage-rate", 0.6), 2, "no possible share"),
        (("--expected-breakage-rate", 0.01), 64, "give a tolerance"),
    ],
)
def test_the_power_command(cli, words, code, text):
    done = cli("power", *words)
    assert done.code == code
    assert text in done.out + done.err
