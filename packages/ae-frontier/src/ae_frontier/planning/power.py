"""How many tasks a study needs. Power is a sawtooth in the number of tasks, so sizes are scanned, never bisected."""

from collections.abc import Callable
from math import lgamma, log, sqrt

from msgspec import Struct

from ae_frontier.deciding.quality import least_tasks
from ae_frontier.planning.plan import Tolerances, adjusted_alpha
from ae_frontier.stats.net import rejects
from ae_frontier.stats.sequential import draws_to_win
from ae_kernel import EvidenceError
from ae_kernel.numeric.binomial import upper_bound
from ae_kernel.numeric.rounding import rounded

_MOST_TASKS = {"breakage": 1_000_000, "net": 100_000, "both": 100_000}


class Design(Tolerances, frozen=True, kw_only=True, omit_defaults=False):
    """A study that is being planned, and how its candidate is expected to do."""

    expected_breakage_rate: float
    expected_net_loss_rate: float = 0.0
    candidates: int = 1
    confidence_level: float = 0.95
    power: float = 0.8


class Sizes(Struct, frozen=True, kw_only=True):
    """The `power` report."""

    min_tasks: int
    """The fewest that can pass, with no outcome changed."""
    tasks: int
    """The first number with the wanted power."""
    stable_from: int
    """From here on the power stays there."""
    sampled_pairs: int | None
    """From a sample: about how many pairs pass such a candidate, if it does just as expected."""
    quality_rule: str
    adjusted_alpha: float
    design: Design


class _Binomial:
    """P(X <= k) for X of n trials, kept up to date as n and k step up."""

    def __init__(self, rate: float) -> None:
        self.rate, self.n, self.k, self.at_most, self._exactly = rate, 0, 0, 1.0, 1.0

    def add_trial(self) -> None:
        self.at_most -= self.rate * self._exactly
        self.n += 1
        self._exactly *= (1 - self.rate) * self.n / (self.n - self.k)

    def allow_more(self) -> None:
        self._exactly *= self.rate / (1 - self.rate) * (self.n - self.k) / (self.k + 1)
        self.k += 1
        self.at_most += self._exactly

    @property
    def below(self) -> float:
        return self.at_most - self._exactly


class _Breakage:
    """The breakage rule at rising sizes. Each `k` is the fewest broken tasks that fail."""

    def __init__(self, tolerance: float, expected: float, alpha: float) -> None:
        self._limit, self._true, self._alpha = _Binomial(tolerance), _Binomial(expected), alpha

    def at(self, tasks: int) -> tuple[int, float]:
        """The most broken tasks that pass, and the chance of no more."""
        while self._limit.n < tasks:
            self._limit.add_trial()
            self._true.add_trial()
            while self._limit.at_most <= self._alpha:
                self._limit.allow_more()
                self._true.allow_more()
        return self._limit.k - 1, self._true.below


def study_sizes(design: Design) -> Sizes:
    """The sizes at which the quality rule can pass and probably passes. Raises `EvidenceError` if there is none."""
    _refuse_hopeless(design)
    rule, alpha = design.rule or "", float(adjusted_alpha(design.confidence_level, design.candidates))
    least = least_tasks(design, alpha) or _MOST_TASKS[rule] + 1
    breakage = _Breakage(design.max_breakage_rate or 0, design.expected_breakage_rate, alpha)
    chance: Callable[[int], float] = (
        (lambda tasks: breakage.at(tasks)[1])
        if rule == "breakage"
        else lambda tasks: _net_power(design, alpha, tasks, breakage.at(tasks)[0] if rule == "both" else tasks)
    )
    first, last_miss, tasks = None, least - 1, least
    while first is None or tasks < 2 * last_miss + 100:
        if last_miss >= _MOST_TASKS[rule]:
            problem = f"the study would need more than {_MOST_TASKS[rule]:,} tasks"
            raise EvidenceError(
                code="too-large", where="power", problem=problem, fix="Widen the tolerance, or improve the candidate."
            )
        excess = chance(tasks) - design.power
        first, last_miss = (first or tasks, last_miss) if excess >= 0 else (first, tasks)
        # A tooth is lower than this, so the slow enumeration can stride where it is further from the target.
        tooth = 0.6 / sqrt(max(tasks * design.expected_breakage_rate, 1))
        if rule != "breakage" and excess > tooth:
            break
        tasks += 1 if rule == "breakage" else 1 + tasks // (1000 if abs(excess) < tooth else 50)
    assert first is not None
    return Sizes(
        min_tasks=least,
        tasks=first,
        stable_from=last_miss + 1,
        sampled_pairs=_sampled_pairs(design, alpha),
        quality_rule=rule,
        adjusted_alpha=rounded(alpha),
        design=design,
    )


def _sampled_pairs(design: Design, alpha: float) -> int | None:
    broken = design.expected_breakage_rate
    fixed = broken - design.expected_net_loss_rate
    rules = [
        (design.max_breakage_rate, (broken, 1 - broken, 0)),
        (design.max_net_loss_rate, (broken, 1 - broken - fixed, fixed)),
    ]
    sizes = [draws_to_win(draws, 1 - most, alpha, _MOST_TASKS["breakage"]) for most, draws in rules if most is not None]
    return None if None in sizes else max(filter(None, sizes))


def _refuse_hopeless(design: Design) -> None:
    for name in ("breakage", "net-loss"):
        key = name.replace("-", "_")
        most = getattr(design, f"max_{key}_rate")
        if most is not None and getattr(design, f"expected_{key}_rate") >= most:
            problem = f"is not below --max-{name}-rate, so no number of tasks gives that power"
            fix = "Widen the tolerance, or improve the candidate."
            raise EvidenceError(code="impossible-design", where=f"--expected-{name}-rate", problem=problem, fix=fix)
    fixed = design.expected_breakage_rate - design.expected_net_loss_rate
    if design.max_net_loss_rate is not None and not 0 <= fixed < 1 - design.expected_breakage_rate:
        problem = "the expected rates leave no possible share of fixed and of unchanged tasks"
        raise EvidenceError(
            code="impossible-design",
            where="power",
            problem=problem,
            fix="The net loss is the breakage less the share fixed.",
        )


def _net_power(design: Design, alpha: float, tasks: int, most_broken: int) -> float:
    """The chance of passing, summed over every count of harmful and beneficial tasks that is not negligible."""
    import numpy as np

    margin, broken = design.max_net_loss_rate or 0, design.expected_breakage_rate
    fixed = broken - design.expected_net_loss_rate
    harmful, beneficial = (np.array(_likely_counts(tasks, rate)) for rate in (broken, fixed))
    least = int(harmful[0] + beneficial[0])
    unchanged = [tasks - changed for changed in range(least, harmful[-1] + beneficial[-1] + 1)]
    rest = np.array([_log_term(count, 1 - broken - fixed) for count in unchanged])
    down, across = harmful[:, None], beneficial[None, :]
    logs = np.array([_log_term(count, broken) for count in harmful])[:, None] + lgamma(tasks + 1)
    logs = logs + np.array([_log_term(count, fixed) for count in beneficial]) + rest[down + across - least]
    passes = rejects(down, across, tasks, -margin, alpha, np.sqrt) & (down <= most_broken)
    return float(np.exp(logs[passes]).sum()) if upper_bound(0, tasks, alpha) <= margin else 0.0


def _likely_counts(tasks: int, rate: float) -> range:
    reach = 5.5 * sqrt(tasks * rate) + 6 if rate else 0
    return range(max(int(tasks * rate - reach), 0), min(int(tasks * rate + reach), tasks) + 1)


def _log_term(count: int, rate: float) -> float:
    """The logarithm of rate ** count / count!."""
    if count <= 0:
        return 0.0 if count == 0 else float("-inf")
    return count * log(rate) - lgamma(count + 1)
