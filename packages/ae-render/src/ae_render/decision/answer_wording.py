"""What a report says of the four answers, and of the limits that were derived from them."""

from collections.abc import Iterator

from ae_kernel import AssuranceCase, CheckStatus
from ae_kernel.answers import BY_HAND, by_hand_usd, derived_limits
from ae_kernel.numeric.figures import percent, usd

_UPDATE = "agent-economics init --out FOLDER"
_DERIVED = {
    "max_cost_per_acceptable_outcome_usd": (
        "gate.unit-economics",
        "an acceptable result",
        "divided by the minimum rate",
    ),
    "max_p95_task_cost_usd": ("gate.tail-cost", "the p95 task", "times 3"),
    "max_trace_cost_per_task_usd": ("gate.runtime-caps", "one task's calls", "times 10"),
}


def next_steps(case: AssuranceCase) -> Iterator[str]:
    """How to change each derived limit that a gate failed, and how a folder without answers gets today's limits."""
    policy = case.policy
    if policy is None or case.baseline is None:
        return
    if policy.answers is None:
        if case.baseline.name == BY_HAND:
            yield (
                "This policy lacks the four answers, so its limits may contradict them and a handover earns nothing. "
                f"Give them again: {_UPDATE} --min-acceptable-rate {policy.min_acceptable_rate:g}."
            )
        return
    limits_usd = derived_limits(policy.answers)
    for key, (gate, what, how) in _DERIVED.items():
        if getattr(policy, key) == limits_usd[key] and _fails_on(case, gate, limits_usd[key]):
            yield (
                f"The limit of {usd(limits_usd[key])} for {what} was derived: it is the cost by hand, {how}. To set "
                f"your own, run {_UPDATE} --limit {key}=NUMBER."
            )


def assumptions(case: AssuranceCase) -> Iterator[str]:
    """The answers, and whether the policy has since been edited to another minimum rate."""
    answers = case.policy.answers if case.policy else None
    if case.policy is None or answers is None:
        return
    yield (
        f"Assumed that a task takes {answers.minutes_by_hand:g} minutes by hand, which costs {usd(by_hand_usd(answers))} "
        f"at {usd(answers.hourly_cost_usd)} an hour."
    )
    if answers.min_acceptable_rate != case.policy.min_acceptable_rate:
        yield (
            f"The minimum rate in force is {percent(case.policy.min_acceptable_rate)}, and the answer from which the "
            f"limits were derived is {percent(answers.min_acceptable_rate)}. To set both, run {_UPDATE} "
            "--min-acceptable-rate RATE."
        )


def _fails_on(case: AssuranceCase, gate: str, limit_usd: float) -> bool:
    """A gate that allows a share of tasks over the caps fails on that share, and names no cap."""
    allowed_share = case.policy.max_cap_breach_rate if case.policy and gate == "gate.runtime-caps" else None
    failures = (result for result in case.results if result.check_id == gate and result.status is CheckStatus.FAIL)
    return any(allowed_share is not None or result.limit == limit_usd for result in failures)
