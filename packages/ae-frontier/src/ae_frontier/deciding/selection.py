"""Which candidates are eligible, which is selected, and which arms are dominated."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ae_frontier.case import Arm, Comparison, FrontierCase, FrontierDecision, Subgroup
from ae_frontier.deciding.pairing import Pairing, Results
from ae_frontier.deciding.quality import Harm, harm_of
from ae_frontier.deciding.sample_rules import Objection
from ae_frontier.planning.plan import Plan
from ae_kernel import AssuranceCase, Decision
from ae_kernel.numeric.binomial import upper_bound
from ae_kernel.numeric.figures import apart, percent
from ae_kernel.numeric.rounding import difference, rounded
from ae_kernel.phrases import quoted


def judge(
    comparison: Comparison, own: AssuranceCase, plan: Plan, pairing: Pairing, reference: Results, candidate: Results
) -> Comparison:
    """The comparison with its verdict, from a label on every task."""
    alpha, objections, subgroups = float(plan.alpha), list(to_its_own_decision(own)), []
    harm = harm_of(reference, candidate, range(len(pairing.tasks)))
    objections += (Objection(test, why) for test, why in harm.objections(plan.tolerances, alpha))
    for name, tolerances in plan.subgroups.items():
        harm = harm_of(reference, candidate, pairing.members(name))
        vetoes = [why for _, why in harm.objections(tolerances, alpha)]
        objections += (Objection("subgroup", f"Subgroup {quoted(name)} vetoes it. {why}") for why in vetoes)
        subgroups.append(_subgroup(name, harm, alpha, bool(vetoes)))
    objections += cost_objections(comparison, plan)
    return with_verdict(comparison, objections, subgroups, plan, reference.mean_cost_usd)


def to_its_own_decision(own: AssuranceCase) -> Iterator[Objection]:
    """What stands against a candidate taken by itself, if anything."""
    if own.decision is Decision.INCOMPLETE and own.sampling is not None:
        wanted = [(task, False) for task in own.sampling.next_task_ids[: own.sampling.more_labels]]
        yield Objection("decision", "Its own decision needs more labels.", is_open=True, wanted=wanted)
    elif own.decision is not Decision.SCALE:
        yield Objection("decision", f"Its own decision is {own.decision}. {' '.join(own.breaches[:1])}")


def with_verdict(
    row: Comparison, objections: Sequence[Objection], subgroups: Sequence[Subgroup], plan: Plan, reference_usd: float
) -> Comparison:
    """A candidate is eligible when nothing speaks against it."""
    return replace(
        row,
        eligible=not objections,
        failed=tuple(dict.fromkeys(objection.test for objection in objections if not objection.is_open)),
        reasons=tuple(objection.reason for objection in objections),
        unseen_incident_loss_usd=_unseen_incident_loss_usd(row, plan, reference_usd),
        subgroups=tuple(subgroups),
    )


def concluded(case: FrontierCase, plan: Plan, rows: Sequence[Comparison]) -> FrontierCase:
    """ADOPT or HOLD, by these verdicts."""
    selected = select(case.arms, rows)
    return replace(
        case,
        decision=FrontierDecision.HOLD if selected is None else FrontierDecision.ADOPT,
        selected_arm=selected,
        confirmed=selected is not None and plan.confirms is not None,
        comparisons=tuple(rows),
    )


def select(arms: Sequence[Arm], comparisons: Sequence[Comparison]) -> str | None:
    """The eligible arm with the lowest mean cost; ties go to higher quality, then ID."""
    eligible = {comparison.candidate_arm for comparison in comparisons if comparison.eligible}
    ranked = [(a.mean_effective_cost_usd, -(a.acceptable_rate or 0), a.arm_id) for a in arms if a.arm_id in eligible]
    return min(ranked)[2] if ranked else None


def _subgroup(name: str, harm: Harm, alpha: float, vetoes: bool) -> Subgroup:
    return Subgroup(
        name=name,
        paired_tasks=harm.changes.tasks,
        harmful_regressions=harm.broken,
        breakage_rate_upper=upper_bound(harm.broken, harm.changes.tasks, alpha),
        net_change_lower=harm.changes.lower(alpha),
        vetoes=vetoes,
    )


def cost_objections(comparison: Comparison, plan: Plan) -> Iterator[Objection]:
    """What stands against its saving, if anything."""
    if comparison.cost_reduction_rate_lower is None:
        yield Objection("cost", "Its saving has no lower bound on these costs.")
    elif comparison.cost_reduction_rate_lower < plan.min_cost_reduction_rate:
        bound, target = apart(comparison.cost_reduction_rate_lower, plan.min_cost_reduction_rate, percent)
        if (seen := comparison.mean_cost_reduction_rate) < 0:
            yield Objection(
                "cost", f"It costs {percent(-seen)} more than the reference, and the target is a saving of {target}."
            )
        else:
            yield Objection("cost", f"Its saving may be as low as {bound}, below the target of {target}.")


def _unseen_incident_loss_usd(comparison: Comparison, plan: Plan, reference_cost_usd: float) -> float | None:
    """The loss that would erase the margin, if it struck as often as an event can without being seen."""
    bound = comparison.cost_reduction_rate_lower
    if bound is None or bound < plan.min_cost_reduction_rate or plan.candidate_cost_cap_usd is not None:
        return None
    unseen_rate = upper_bound(0, comparison.judged_pairs, float(plan.alpha)) if comparison.judged_pairs else 1
    return rounded(difference(bound, plan.min_cost_reduction_rate) * reference_cost_usd / unseen_rate)
