"""Where a study stands while its runs are under way. It gives no bound and no decision, so looking costs nothing."""

from collections.abc import Mapping
from statistics import fmean

from msgspec import Struct
from msgspec.structs import replace

from ae_adapters.families.attempts.attempts import ArmResults, Attempt
from ae_frontier.deciding.arm_sample import OWN_ID
from ae_frontier.deciding.futility import Outcomes, Schedule
from ae_frontier.deciding.pairing import Pairing
from ae_frontier.deciding.sample_rules import Label, Labels, Pairs, to_its_quality
from ae_frontier.from_results.arm_bundles import misfits
from ae_frontier.planning.plan import Plan, Tolerances
from ae_frontier.planning.trials import as_planned
from ae_kernel import EvidenceError, Problem
from ae_kernel.costing.pricing import PriceList, Unknown
from ae_kernel.evidence.records import RateCard
from ae_kernel.numeric.rounding import rounded
from ae_kernel.phrases import SHOWN, listed, quoted


class ArmStatus(Struct, kw_only=True):
    """One arm. For a candidate, a task is done once the reference has its results too."""

    arm_id: str
    done: int
    next_task_ids: list[str]
    """All the tasks that are not done, in the order in which to run them."""
    futile: bool
    reasons: list[str]
    attempts_left: int
    cost_left_usd: float | None
    """What those attempts would cost at the arm's mean so far, and so what stopping it saves."""


class StudyStatus(Struct, kw_only=True):
    """The report of `status`."""

    plan_digest: str
    tasks: int
    trials: int
    reference: ArmStatus
    arms: list[ArmStatus]
    """The candidates."""
    warnings: list[str]
    sampled: bool
    """Whether the tasks that are done and next are those of a sample's labels."""


def status_of(
    plan: Plan, digest: str, pairing: Pairing, results: Mapping[str, ArmResults], rates: RateCard
) -> StudyStatus:
    """Raises `EvidenceError` if the results are not of this plan's arms and tasks."""
    results = {arm: as_planned(own, pairing) for arm, own in results.items()}
    problems = [_unplanned(arm, plan) for arm in results if arm not in plan.arms]
    problems += [problem for arm, own in results.items() for problem in misfits(arm, own, pairing)]
    if problems:
        raise EvidenceError(problems)
    schedule, prices = Schedule(plan, pairing), PriceList(rates)
    attempts = {arm: results[arm].attempts if arm in results else [] for arm in plan.order}
    if plan.sample_seed is None:
        attempts = {arm: [one for one in own if one.outcome.acceptable is not None] for arm, own in attempts.items()}
    reference = _outcomes(attempts[plan.reference_arm])
    rows = []
    for arm, own in attempts.items():
        outcomes = _outcomes(own)
        done = set(schedule.done(reference, outcomes))
        reasons = [] if arm == plan.reference_arm else schedule.why_futile(reference, outcomes)
        left = len(pairing.attempts) - len(own)
        mean_usd = _mean_cost_usd(own, prices)
        rows.append(
            ArmStatus(
                arm_id=arm,
                done=len(done),
                next_task_ids=[task for task in schedule.attempts if task not in done],
                futile=bool(reasons),
                reasons=reasons,
                attempts_left=left,
                cost_left_usd=None if mean_usd is None else rounded(left * mean_usd),
            )
        )
    if plan.sample_seed is not None:
        rows = _by_the_sample(plan, pairing, rows, {arm: _labels(own) for arm, own in attempts.items()})
        own_ids = results[plan.reference_arm].attributes.get(OWN_ID, {}) if plan.reference_arm in results else {}
        rows[0].next_task_ids = [own_ids.get(task, task) for task in rows[0].next_task_ids]
    return StudyStatus(
        sampled=plan.sample_seed is not None,
        plan_digest=digest,
        tasks=len(pairing.tasks),
        trials=pairing.trials,
        reference=rows[0],
        arms=rows[1:],
        warnings=list(dict.fromkeys(warning for own in results.values() for warning in own.warnings)),
    )


def _by_the_sample(
    plan: Plan, pairing: Pairing, rows: list[ArmStatus], labels: Mapping[str, Labels]
) -> list[ArmStatus]:
    """Each arm with the labels that the rules of quality still want of it."""
    parts: list[tuple[str | None, Tolerances]] = [(None, plan.tolerances), *plan.subgroups.items()]
    orders = {name: pairing.in_sample_order(plan.sample_seed or 0, name) for name, _ in parts}
    order, alpha = orders[None], float(plan.alpha)
    candidates, of_reference = [], set[str]()
    for row in rows[1:]:
        pairs = {name: Pairs(own, labels[plan.reference_arm], labels[row.arm_id]) for name, own in orders.items()}
        objections = [own for name, limits in parts for own in to_its_quality(pairs[name], limits, alpha)]
        reasons = [objection.reason for objection in objections if not objection.is_open]
        wanted = set() if reasons else {label for objection in objections for label in objection.wanted}
        of_reference |= {task for task, is_reference in wanted if is_reference}
        next_ids = [task for task in order if (task, False) in wanted]
        done = len(pairs[None].settled(needs_both=plan.max_net_loss_rate is not None))
        candidates.append(replace(row, done=done, next_task_ids=next_ids, futile=bool(reasons), reasons=reasons))
    next_ids = [task for task in order if task in of_reference]
    return [replace(rows[0], done=len(labels[plan.reference_arm]), next_task_ids=next_ids), *candidates]


def _labels(attempts: list[Attempt]) -> Labels:
    outcomes = [attempt.outcome for attempt in attempts]
    ended: dict[str, Label] = {own.task_id: own.acceptable for own in outcomes if own.acceptable is not None}
    return ended | {own.task_id: "pending" for own in outcomes if own.disposition == "pending"}


def _unplanned(arm: str, plan: Plan) -> Problem:
    fix = f"Name the arms as the plan does: {listed(plan.arms, SHOWN)}."
    return Problem(code="unknown-arm", where="the results", problem=f"{quoted(arm)} is not an arm of the plan", fix=fix)


def _outcomes(attempts: list[Attempt]) -> Outcomes:
    return {attempt.outcome.task_id: bool(attempt.outcome.acceptable) for attempt in attempts}


def _mean_cost_usd(attempts: list[Attempt], prices: PriceList) -> float | None:
    """Over the attempts whose model calls all have a cost. A tool without a rate adds nothing."""
    known_usd = []
    for attempt in attempts:
        costs = [(event.event_type, prices.cost_usd(event, 0)) for event in attempt.events]
        if not any(isinstance(cost, Unknown) and kind != "tool" for kind, cost in costs):
            known_usd.append(sum(cost for _, cost in costs if not isinstance(cost, Unknown)))
    return fmean(known_usd) if known_usd else None
