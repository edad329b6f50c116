"""What follows from the four answers. `init` writes it, and a report recognises it by its value."""

from typing import NamedTuple

from ae_kernel.evidence.records import Answers, Baseline, Policy
from ae_kernel.numeric.rounding import rounded

BY_HAND = "the same work by hand"
"""The name of the baseline that the answers give."""
NO_CAP_ON_CALLS = 1_000_000

_LEAST_RATE = 0.0001  # a minimum of 0 would make the limit infinite
_P95_MULTIPLE = 3  # room for the agent's attempt, a review, and then the work by hand
_TRACE_MULTIPLE = 10  # a long run is no fault, and a runaway is
_GUESSED_MULTIPLES = (0.1, 0.5, 2, 5)


class Guess(NamedTuple):
    """How long one task would have taken by hand, and what it is worth by that."""

    minutes: float
    value_usd: float


def by_hand_usd(answers: Answers, minutes: float | None = None) -> float:
    """What one task costs without the agent: a typical one, or one of so many minutes."""
    return rounded(answers.hourly_cost_usd * (answers.minutes_by_hand if minutes is None else minutes) / 60)


def guesses(answers: Answers, assumed_value_usd: float | None) -> list[Guess]:
    """The times to choose from for a task that is not typical, shortest first.

    There are none if the policy assumes another value than the cost by hand, since the time then does not give it.
    """
    if assumed_value_usd != by_hand_usd(answers):
        return []
    times = [rounded(multiple * answers.minutes_by_hand) for multiple in _GUESSED_MULTIPLES]
    return [Guess(minutes, by_hand_usd(answers, minutes)) for minutes in times]


def derived_baseline(answers: Answers, value_usd: float | None) -> Baseline:
    """People do every task well. It is worth what it costs them, unless the policy assumes another `value_usd`."""
    cost_usd = by_hand_usd(answers)
    return Baseline(
        name=BY_HAND,
        cost_per_attempt_usd=cost_usd,
        acceptable_rate=1,
        value_per_acceptable_outcome_usd=cost_usd if value_usd is None else value_usd,
    )


def derived_limits(answers: Answers) -> dict[str, float]:
    """An agent that meets the minimum rate, and costs no more than people do, is within the first of these."""
    cost_usd = by_hand_usd(answers)
    return {
        "max_cost_per_acceptable_outcome_usd": rounded(cost_usd / max(answers.min_acceptable_rate, _LEAST_RATE)),
        "max_p95_task_cost_usd": rounded(_P95_MULTIPLE * cost_usd),
        "max_trace_cost_per_task_usd": rounded(_TRACE_MULTIPLE * cost_usd),
        "max_calls_per_task": NO_CAP_ON_CALLS,
    }


def derived_assumptions(answers: Answers) -> dict[str, float]:
    """The numbers of an outcome whose cells are blank."""
    return {
        "business_value_usd": by_hand_usd(answers),
        "human_minutes": answers.review_minutes,
        "remediation_cost_usd": 0,
        "incident_loss_usd": 0,
    }


def review_minutes(policy: Policy) -> float:
    """How long a person spends on a task that nobody takes over."""
    if policy.assume.human_minutes is not None:
        return policy.assume.human_minutes
    return policy.answers.review_minutes if policy.answers else 0.0


def handover_minutes(policy: Policy) -> float | None:
    """A review, and then the work by hand. Only a policy with answers knows how long that takes."""
    return None if policy.answers is None else review_minutes(policy) + policy.answers.minutes_by_hand
