import random
from fractions import Fraction
from math import ceil, comb, frexp

import numpy as np
import pytest

from ae_frontier.stats.bootstrap import reduction_lower_bounds
from ae_kernel.numeric.binomial import upper_bound


def by_the_manual(reference, candidate, alpha, samples, seed):
    """docs/internals/statistics.md, step by step, in whole numbers."""
    n = len(reference)
    words = np.random.PCG64(seed).random_raw((n * samples + 1) // 2).tolist()
    indexes = [(half * n) >> 32 for word in words for half in (word & 0xFFFFFFFF, word >> 32)]
    scales = [2.0 ** (53 - n.bit_length() - frexp(max(costs))[1]) for costs in (reference, candidate)]
    whole = [
        [round(cost * scale) for cost in costs] for costs, scale in zip((reference, candidate), scales, strict=True)
    ]
    reductions = []
    for start in range(0, n * samples, n):
        r, c = (sum(costs[i] for i in indexes[start : start + n]) / s for costs, s in zip(whole, scales, strict=True))
        reductions.append(1 - c / r)
    return float(f"{sorted(reductions)[ceil(alpha * samples) - 1]:.12g}")


@pytest.mark.parametrize(("tasks", "samples"), [(1, 800), (7, 12_001), (64, 800), (333, 801), (1001, 131)])
def test_the_bound_is_what_the_manual_specifies(tasks, samples):
    rng = random.Random(tasks)
    reference, candidate = ([rng.random() * size for _ in range(tasks)] for size in (3, 0.001))
    settings = (Fraction(1, 40), samples, 9)
    assert reduction_lower_bounds(reference, [candidate], *settings) == [by_the_manual(reference, candidate, *settings)]


@pytest.mark.parametrize("processes", [2, 3, 7])
def test_sharing_the_resamples_changes_no_bound(monkeypatch, processes):
    monkeypatch.setattr("ae_frontier.stats.bootstrap._SHARE_FROM", 0)
    rng = random.Random(processes)
    reference, candidate = ([rng.random() for _ in range(33)] for _ in range(2))
    for settings in ((Fraction(1, 40), 803, 9), (Fraction(1, 2), 803, 9)):
        shared = reduction_lower_bounds(reference, [candidate], *settings, processes)
        assert shared == [by_the_manual(reference, candidate, *settings)]


def test_a_pinned_vector():
    reference, candidate = [1 + n / 7 for n in range(25)], [0.3 + n % 4 / 3 for n in range(25)]
    assert reduction_lower_bounds(reference, [candidate], Fraction(1, 40), 2000, 1) == [0.636612021858]


def test_another_candidate_changes_no_bound():
    reference, first = [1.0, 2, 3, 4], [0.1, 1, 2, 1]
    alone = reduction_lower_bounds(reference, [first], Fraction(1, 20), 400, 3)
    assert reduction_lower_bounds(reference, [[1e12, 0, 0, 0], first], Fraction(1, 20), 400, 3)[1:] == alone


def test_a_reference_that_is_often_free_gives_no_bound():
    assert reduction_lower_bounds([0.0] * 9 + [1], [[0.0] * 10], Fraction(1, 20), 400, 3) == [None]


def test_the_bound_covers_the_true_saving_about_as_often_as_it_claims():
    rng, studies, misses = np.random.Generator(np.random.PCG64(4)), 600, 0
    for seed in range(studies):
        size = rng.lognormal(0, 0.5, 120)
        reference, candidate = size * rng.lognormal(0, 0.3, 120), 0.6 * size * rng.lognormal(0, 0.3, 120)
        misses += reduction_lower_bounds(reference, [candidate], Fraction(1, 20), 400, seed)[0] > 0.4
    assert 0.025 < misses / studies < 0.08


@pytest.mark.parametrize(("harmful", "expected"), [(1, 0.0374307915066), (12, 0.124773141319), (0, 0.0262465865636)])
def test_the_breakage_bound_is_the_root_of_the_exact_tail(harmful, expected):
    def tail(rate):
        return sum(comb(180, k) * rate**k * (1 - rate) ** (180 - k) for k in range(harmful + 1))

    assert upper_bound(harmful, 180, 1 / 120) == expected
    step = Fraction(1, 10**12)
    assert tail(Fraction(expected) + step) < Fraction(1, 120) < tail(Fraction(expected) - step)
