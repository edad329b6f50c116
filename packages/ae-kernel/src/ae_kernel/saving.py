"""What the agent saved over the baseline, in dollars."""

from collections.abc import Sequence
from datetime import date, tzinfo

from msgspec import Struct

from ae_kernel.answers import by_hand_usd
from ae_kernel.contracts.checks import EvaluationView
from ae_kernel.costing.costs import TaskCost
from ae_kernel.costing.metrics import Metrics
from ae_kernel.costing.notes import HANDOVER_MINUTES
from ae_kernel.evidence.period import day_of, start_of
from ae_kernel.numeric.rounding import rounded

_FEWEST_DAYS = 7  # fewer may be all working days, or none


class Saving(Struct, frozen=True, kw_only=True):
    """The gain over the baseline, times the number of tasks. A loss is negative."""

    total_usd: float
    """Whatever is open about a task is taken at its worst."""
    lower_usd: float
    upper_usd: float
    first_day: date | None
    last_day: date | None
    per_30_days_usd: float | None
    break_even_minutes_by_hand: float | None
    """The time by hand at which the saving would be 0. It is `None` without answers, or if there is no such time."""


def saving_of(
    view: EvaluationView, metrics: Metrics, counted: Sequence[TaskCost], gain_usd: tuple[float, float], zone: tzinfo
) -> Saving:
    """`metrics` rest on the outcomes of the `counted` tasks, and `gain_usd` is the range of the gain on one task."""
    total_usd = rounded(metrics.incremental_net_value_vs_baseline_usd * metrics.attempts)
    starts = list(filter(None, [start_of(task.events) for task in view.tasks]))
    first_day, last_day = day_of(min(starts, default=None), zone), day_of(max(starts, default=None), zone)
    days = (last_day - first_day).days + 1 if first_day and last_day else 0
    dated_usd = total_usd * len(starts) / metrics.attempts
    return Saving(
        total_usd=total_usd,
        lower_usd=min(rounded(gain_usd[0] * metrics.attempts), total_usd),
        upper_usd=max(rounded(gain_usd[1] * metrics.attempts), total_usd),
        first_day=first_day,
        last_day=last_day,
        per_30_days_usd=rounded(dated_usd * 30 / days) if days >= _FEWEST_DAYS else None,
        break_even_minutes_by_hand=_break_even(view, counted, metrics.incremental_net_value_vs_baseline_usd),
    )


def _break_even(view: EvaluationView, counted: Sequence[TaskCost], gain_usd: float) -> float | None:
    """All that was derived from the time by hand moves with it, and all that was entered stays."""
    policy, baseline, answers = view.policy, view.baseline, view.policy.answers
    if answers is None:
        return None
    cost_usd = by_hand_usd(answers)
    earning = sum(1 for task in counted if task.value_usd == cost_usd and "business_value_usd" in task.assumed)
    handovers = sum(1 for task in counted if HANDOVER_MINUTES in task.assumed)
    baseline_earns = baseline.acceptable_rate * (baseline.value_per_acceptable_outcome_usd == cost_usd)
    baseline_pays = baseline.cost_per_attempt_usd == cost_usd
    hourly_gain_usd = answers.hourly_cost_usd * (earning / len(counted) + baseline_pays - baseline_earns)
    hourly_gain_usd -= policy.human_hourly_cost_usd * handovers / len(counted)
    if round(hourly_gain_usd, 9) <= 0:
        return None
    minutes = answers.minutes_by_hand - 60 * gain_usd / hourly_gain_usd
    return rounded(round(minutes, 9)) if minutes >= 0 else None
