"""Four answers from which `init` derives the baseline, the limits and the assumptions."""

from typing import Any

from msgspec import Struct

from ae_kernel.numeric.rounding import rounded
from agent_economics.errors import UsageError
from agent_economics.inputs.values import flag_of, stated

BY_HAND = "the same work by hand"
"""The name of the baseline that the answers give."""
_NO_CAP_ON_CALLS = 1_000_000


class Answers(Struct, frozen=True, kw_only=True):
    """Each is named as its flag."""

    hourly_cost_usd: float
    minutes_by_hand: float
    review_minutes: float
    min_acceptable_rate: float

    @property
    def by_hand_usd(self) -> float:
        """What one task costs without the agent."""
        return rounded(self.hourly_cost_usd * self.minutes_by_hand / 60)

    def baseline(self) -> dict[str, Any]:
        """People do every task well, and a task is worth what it costs them."""
        return {
            "name": BY_HAND,
            "cost_per_attempt_usd": self.by_hand_usd,
            "acceptable_rate": 1,
            "value_per_acceptable_outcome_usd": self.by_hand_usd,
        }

    def limits(self) -> dict[str, float]:
        """The agent must cost no more than people do."""
        return {
            "human_hourly_cost_usd": self.hourly_cost_usd,
            "min_acceptable_rate": self.min_acceptable_rate,
            "max_cost_per_acceptable_outcome_usd": self.by_hand_usd,
            "max_p95_task_cost_usd": self.by_hand_usd,
            "max_trace_cost_per_task_usd": self.by_hand_usd,
            "max_calls_per_task": _NO_CAP_ON_CALLS,
        }

    def assumptions(self) -> dict[str, float]:
        """The numbers of an outcome whose cells are blank."""
        return {
            "business_value_usd": self.by_hand_usd,
            "human_minutes": self.review_minutes,
            "remediation_cost_usd": 0,
            "incident_loss_usd": 0,
        }


def answers_of(**given: float | None) -> Answers | None:
    """The answers, or `None` if there is none. Raises `UsageError` if one is out of range, or only some are given."""
    values = stated(**given)
    if not values:
        return None
    missing = [flag_of(name) for name in Answers.__struct_fields__ if name not in values]
    if missing:
        raise UsageError(f"the four answers go together. Also give {', '.join(missing)}.")
    return Answers(**values)
