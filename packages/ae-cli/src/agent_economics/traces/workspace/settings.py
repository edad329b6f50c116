"""Bring a folder's policy and baseline in line with what `init` is told.

A value that equals what the earlier answers gave was derived, and follows the new ones. Any other was typed, and stays.
"""

import secrets
from collections.abc import Iterator, Mapping
from math import isclose

from msgspec.structs import asdict, replace

from ae_adapters.families.sessions.changes import CHANGE
from ae_adapters.store.bundles.csv_source import GUESSED_MINUTES
from ae_adapters.store.workspace.settings_templates import Draft
from ae_kernel import Assumptions, EvidenceError, Outcome
from ae_kernel.answers import by_hand_usd, derived_assumptions, derived_baseline, derived_limits, guesses
from ae_kernel.costing.costs import Ledger
from ae_kernel.costing.foresight import ANY_POLICY
from ae_kernel.evidence.records import Answers, TaskEvidence
from ae_kernel.evidence.validation import conform
from ae_kernel.numeric.figures import percent, usd
from ae_kernel.sampling.sample import outcome_cost_usd
from agent_economics.errors import UsageError
from agent_economics.inputs.values import CEILINGS
from agent_economics.traces.workspace.answers import Wishes, held_answers, updated
from agent_economics.traces.workspace.folder import TypedFiles

_CONFIDENCE = 0.95
_SEEDS = 10**9
_STATED_BY = {
    "hourly_cost_usd": ("human_hourly_cost_usd", None),
    "review_minutes": ("human_minutes", "assume"),
    "min_acceptable_rate": ("min_acceptable_rate", None),
}
"""The key of the policy that an answer states outright, and the object that it stands under."""
_LIMITED = {
    "max_cost_per_acceptable_outcome_usd": "An acceptable result may cost {}, with the failed attempts counted.",
    "max_p95_task_cost_usd": "19 in 20 tasks must cost at most {}, and",
    "max_trace_cost_per_task_usd": "no task's calls more than {}.",
}


def update_settings(typed: TypedFiles, wishes: Wishes) -> list[str]:
    """Returns what follows from the answers, in sentences. Raises `UsageError` and `EvidenceError`."""
    policy = typed.policy
    before = held_answers(policy, typed.baseline)
    former_ceilings = _possible_ceilings(typed, before) if typed.is_sampled else {}
    given = dict(wishes.answers)
    if before and (least_rate := wishes.limits.get("min_acceptable_rate")) is not None:
        given["min_acceptable_rate"] = least_rate
    answers = updated(before, given) if given else before
    is_answered = bool(given) or policy.content.get("answers") is not None

    if wishes.sample:
        _start_sample(policy)
    former = _Derived(typed, before)
    _set_typed_values(typed, wishes)
    if answers and is_answered:
        _follow_answers(typed, former, answers, wishes)
        _follow_guesses(typed, before or answers, answers)
    if typed.is_sampled:
        _follow_ceilings(typed, former_ceilings, answers, wishes)

    if answers and (given or wishes.assume or wishes.limits or wishes.sample):
        return list(_sentences(typed, answers))
    for draft in (policy, typed.baseline):  # nothing was asked of the settings, so no typed value is in the way
        draft.kept.clear()
    return []


class _Derived:
    """What these answers gave the folder, under the assumptions that it holds."""

    def __init__(self, typed: TypedFiles, answers: Answers | None) -> None:
        self.answers = answers
        self.limits: dict[str, float] = {}
        self.assumptions: dict[str, float] = {}
        self.baseline: dict[str, object] = {}
        if answers is None:
            return
        value_usd = typed.policy.number("business_value_usd", under="assume")
        self.limits, self.assumptions = derived_limits(answers), derived_assumptions(answers)
        if typed.policy.content.get("answers") is None:  # such a folder has the cost by hand as every amount
            self.limits |= dict.fromkeys(_LIMITED, by_hand_usd(answers))
            value_usd = None
        self.baseline = asdict(derived_baseline(answers, value_usd))


def _set_typed_values(typed: TypedFiles, wishes: Wishes) -> None:
    ceilings = {key: value for key, value in wishes.limits.items() if key in CEILINGS}
    if ceilings and not typed.is_sampled:
        raise UsageError(f"--limit: {next(iter(ceilings))} is a ceiling of a sample. Add --sample, or leave it out.")
    typed.policy.set(ceilings, under="sampling")
    typed.policy.set({key: value for key, value in wishes.limits.items() if key not in CEILINGS})
    typed.policy.set(wishes.assume, under="assume")
    typed.policy.set({"name": wishes.name} if wishes.name else {})


def _follow_answers(typed: TypedFiles, former: _Derived, answers: Answers, wishes: Wishes) -> None:
    policy = typed.policy
    policy.set({"answers": asdict(answers)})
    for name, (key, under) in _STATED_BY.items():
        answer = getattr(answers, name)
        if answer != getattr(former.answers, name, None) and not _is_typed_now(key, wishes):
            policy.set({key: answer}, under)
        elif under is None:
            policy.follow({key: answer})
    policy.follow(_but_typed(derived_limits(answers), wishes), former.limits)
    policy.follow(_but_typed(derived_assumptions(answers), wishes), former.assumptions, under="assume")
    value_usd = policy.number("business_value_usd", under="assume")
    typed.baseline.follow(asdict(derived_baseline(answers, value_usd)), former.baseline)
    if wishes.answers:
        typed.rates.follow({"per_call_usd": 0}, under="tool:*")


def _follow_guesses(typed: TypedFiles, before: Answers, answers: Answers) -> None:
    """A value that came from a guess of the time by hand follows the cost of an hour."""
    for task_id, row in typed.sheet.values.items():
        minutes = row.get(GUESSED_MINUTES)
        if minutes is not None and isclose(row["business_value_usd"] or 0, by_hand_usd(before, minutes)):
            typed.sheet.set(task_id, {"business_value_usd": by_hand_usd(answers, minutes), GUESSED_MINUTES: minutes})


def _is_typed_now(key: str, wishes: Wishes) -> bool:
    return wishes.limits.get(key) is not None or wishes.assume.get(key) is not None


def _but_typed(values: Mapping[str, float], wishes: Wishes) -> dict[str, float]:
    return {key: value for key, value in values.items() if not _is_typed_now(key, wishes)}


def _start_sample(policy: Draft) -> None:
    if policy.content.get("confidence_level") is not None:
        problem = "has confidence_level, which cannot be combined with a sample"
        fix = "Delete that key, since a sample has a confidence of its own, or leave out --sample."
        raise EvidenceError(code="flag-does-not-apply", where=policy.path.name, problem=problem, fix=fix)
    terms = {"seed": secrets.randbelow(_SEEDS), "confidence": _CONFIDENCE, **dict.fromkeys(CEILINGS)}
    held = policy.section("sampling")
    policy.set({key: value for key, value in terms.items() if held.get(key) is None}, under="sampling")


def _follow_ceilings(
    typed: TypedFiles, former: Mapping[str, set[float]], answers: Answers | None, wishes: Wishes
) -> None:
    highest = {key: max(amounts_usd) for key, amounts_usd in _possible_ceilings(typed, answers).items()}
    if wishes.worst_cost_usd > highest.get("max_outcome_cost_usd", 0):
        highest["max_outcome_cost_usd"] = wishes.worst_cost_usd
    held = typed.policy.section("sampling")
    derived = {key: held[key] for key, amounts_usd in former.items() if held.get(key) in amounts_usd}
    typed.policy.follow(_but_typed(highest, wishes), derived, under="sampling")


def _possible_ceilings(typed: TypedFiles, answers: Answers | None) -> dict[str, set[float]]:
    """The amounts of each known outcome, of a task that is reviewed and then done again by hand, and of any guess."""
    hourly_usd = typed.policy.number("human_hourly_cost_usd")
    if answers is None or hourly_usd is None:
        return {}
    assume = conform(typed.policy.section("assume"), Assumptions, f"{typed.policy.path.name}, assume")
    ledger = Ledger({}, replace(ANY_POLICY, human_hourly_cost_usd=hourly_usd, assume=assume, answers=answers))
    fields = Outcome.__struct_fields__[1:]
    outcomes = {Outcome("", *map(row.get, fields)) for row in typed.sheet.values.values()}
    outcomes.add(Outcome("", False, disposition="handed_over"))
    tasks = [ledger.cost(TaskEvidence("", (), outcome)) for outcome in outcomes]
    values_usd = {by_hand_usd(answers), *(task.value_usd for task in tasks)}
    values_usd |= {outcome.business_value_usd or 0.0 for outcome in outcomes}
    if typed.importer.record.task_unit == CHANGE or any(
        row.get(GUESSED_MINUTES) for row in typed.sheet.values.values()
    ):
        values_usd |= {guess.value_usd for guess in guesses(answers, assume.business_value_usd)}
    return {"max_outcome_cost_usd": set(map(outcome_cost_usd, tasks)), "max_business_value_usd": values_usd}


def _sentences(typed: TypedFiles, answers: Answers) -> Iterator[str]:
    """Each gives the value that the folder holds, whether it was derived or typed."""
    policy = typed.policy

    def dollars(key: str, under: str | None = None) -> str:
        amount_usd = policy.number(key, under)
        return "an amount that is left to fill in" if amount_usd is None else usd(amount_usd)

    cost = usd(by_hand_usd(answers))
    yield f"One task by hand costs {cost}: {answers.minutes_by_hand:g} minutes at {usd(answers.hourly_cost_usd)} an hour."
    yield f"At least {percent(policy.number('min_acceptable_rate') or 0)} of tasks must be acceptable."
    yield " ".join(sentence.format(dollars(key)) for key, sentence in _LIMITED.items())
    review_minutes = policy.number("human_minutes", under="assume") or 0
    yield (
        f"Unless you enter a number for a task, it is worth {dollars('business_value_usd', 'assume')}, its review takes "
        f"{review_minutes:g} min, and it causes {dollars('remediation_cost_usd', 'assume')} of rework and "
        f"{dollars('incident_loss_usd', 'assume')} of losses."
    )
    if typed.rates.number("per_call_usd", under="tool:*") == 0:
        yield "Tools without a rate of their own are free."
    if typed.is_sampled:
        yield (
            f"The sample trusts that no task is worth more than {dollars('max_business_value_usd', 'sampling')}, or "
            f"costs more than {dollars('max_outcome_cost_usd', 'sampling')} in people, rework and incidents. If one "
            "could, say so with --limit max_outcome_cost_usd=NUMBER."
        )
