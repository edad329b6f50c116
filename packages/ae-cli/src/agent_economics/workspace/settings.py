"""Put the answers, the assumptions and the terms of a sample into a folder's settings. Only blanks are filled."""

import secrets
from collections.abc import Iterator, Mapping

from ae_adapters.workspace.settings_templates import Draft
from ae_kernel import EvidenceError
from ae_kernel.numeric.figures import percent, usd
from ae_kernel.numeric.rounding import rounded
from agent_economics.workspace.answers import BY_HAND, Answers
from agent_economics.workspace.folder import TypedFiles

_CONFIDENCE = 0.95
_SEEDS = 10**9


def fill_settings(
    typed: TypedFiles, answers: Answers | None, assume: Mapping[str, float | None], sample: bool
) -> list[str]:
    """Returns what was derived, in sentences. Raises `EvidenceError` if the policy cannot take a sample."""
    policy = typed.policy
    policy.fill({field: value for field, value in assume.items() if value is not None}, under="assume")
    lines: list[str] = []
    if answers:
        unstated = {field: value for field, value in answers.assumptions().items() if assume.get(field) is None}
        typed.baseline.fill(answers.baseline())
        policy.fill(answers.limits())
        policy.fill(unstated, under="assume")
        typed.rates.fill({"per_call_usd": 0}, under="tool:*")
        lines += _derived(answers, typed)
    if sample:
        _start_sample(policy)
    if typed.is_sampled and (answers or sample):
        lines += _fill_ceilings(typed, answers)
    return lines


def _derived(answers: Answers, typed: TypedFiles) -> Iterator[str]:
    """A sentence is left out where the files hold something else, so that each one is true of the folder."""
    cost = usd(answers.by_hand_usd)
    rate = percent(answers.min_acceptable_rate)
    yield f"One task by hand costs {cost}: {answers.minutes_by_hand:g} minutes at {usd(answers.hourly_cost_usd)} an hour."
    if typed.baseline.holds(answers.baseline()):
        yield f"The baseline is the same work by hand, which costs {cost} and is worth {cost}."
    if typed.policy.holds(answers.limits()):
        yield f"At least {rate} of tasks must be acceptable."
        yield f"The limit is {cost} for an acceptable result, for the p95 task, and for any one task's calls."
        yield "There is no practical cap on the number of calls."
    if typed.policy.holds(answers.assumptions(), under="assume"):
        yield f"An acceptable result is assumed to be worth {cost}, and a review to take {answers.review_minutes:g} min."
        yield "Rework and incidents are assumed to cost nothing. A number that you enter for a task comes first."
    if typed.rates.holds({"per_call_usd": 0}, under="tool:*"):
        yield "Tools without a rate of their own are free."


def _start_sample(policy: Draft) -> None:
    if policy.content.get("confidence_level") is not None:
        problem = "has confidence_level, which cannot be combined with a sample"
        fix = "Delete that key, since a sample has a confidence of its own, or leave out --sample."
        raise EvidenceError(code="flag-does-not-apply", where=policy.path.name, problem=problem, fix=fix)
    terms = {
        "seed": secrets.randbelow(_SEEDS),
        "confidence": _CONFIDENCE,
        "max_outcome_cost_usd": None,
        "max_business_value_usd": None,
    }
    held = policy.section("sampling")
    policy.fill({key: value for key, value in terms.items() if held.get(key) is None}, under="sampling")


def _fill_ceilings(typed: TypedFiles, answers: Answers | None) -> Iterator[str]:
    """A task may have to be reviewed and then done again by hand. The ceilings also cover whatever is assumed."""
    policy = typed.policy
    by_hand_usd = answers.by_hand_usd if answers else _answered_before(typed.baseline)
    hourly_usd = policy.number("human_hourly_cost_usd")
    review_minutes = policy.number("human_minutes", under="assume")
    if by_hand_usd is None or hourly_usd is None or review_minutes is None:
        return
    losses_usd = sum(policy.number(key, under="assume") or 0 for key in ("remediation_cost_usd", "incident_loss_usd"))
    cost_usd = rounded(by_hand_usd + hourly_usd * review_minutes / 60 + losses_usd)
    value_usd = max(by_hand_usd, policy.number("business_value_usd", under="assume") or 0)
    ceilings = {"max_outcome_cost_usd": cost_usd, "max_business_value_usd": value_usd}
    held = policy.section("sampling")
    policy.fill({key: value for key, value in ceilings.items() if answers or held.get(key) is None}, under="sampling")
    if policy.holds(ceilings, under="sampling"):
        yield (
            f"The sample trusts that no task is worth more than {usd(value_usd)}, "
            f"or costs more than {usd(cost_usd)} in people, rework and incidents."
        )


def _answered_before(baseline: Draft) -> float | None:
    return baseline.number("cost_per_attempt_usd") if baseline.content.get("name") == BY_HAND else None
