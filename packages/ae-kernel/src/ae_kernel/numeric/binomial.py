"""Exact (Clopper-Pearson) one-sided bounds on a rate.

Only addition, multiplication and division are used. They give the same bits on every processor; `exp` and `log` do not.
"""

from ae_kernel.numeric.rounding import rounded


def lower_bound(successes: int, trials: int, alpha: float) -> float:
    """The rate at which `successes` or more have probability `alpha`; 0 with no success."""
    low, high = 0.0, successes / trials
    while low < (middle := (low + high) / 2) < high:
        if _tail_within(successes, trials, middle / (1 - middle), alpha):
            low = middle
        else:
            high = middle
    return rounded(low)


def upper_bound(events: int, trials: int, alpha: float) -> float:
    """The rate at which `events` or fewer have probability `alpha`; 1 when every trial is an event."""
    low, high = events / trials, 1.0
    while low < (middle := (low + high) / 2) < high:
        if _tail_within(trials - events, trials, (1 - middle) / middle, alpha):
            high = middle
        else:
            low = middle
    return rounded(high)


def _tail_within(count: int, trials: int, odds: float, alpha: float) -> bool:
    """Whether P(X >= count) <= alpha. Terms are taken relative to P(X = count), so no factorial is needed."""
    tail = term = 1.0
    for k in range(count, trials):
        term *= odds * (trials - k) / (k + 1)
        tail += term
        if term < tail * 1e-18:
            break
    total, term = tail, 1.0
    for k in range(count, 0, -1):
        term *= k / (odds * (trials - k + 1))
        total += term
        if tail <= alpha * total or term < total * 1e-18:
            break
    return tail <= alpha * total
