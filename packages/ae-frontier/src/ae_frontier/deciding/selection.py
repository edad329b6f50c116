"""Which candidates are eligible, which is selected, and which arms are dominated."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from ae_frontier.case import Arm, Comparison, Subgroup
from ae_frontier.deciding.pairing import Pairing, Results
from ae_frontier.deciding.quality import Harm, harm_of
from ae_frontier.planning.plan import Plan
from ae_kernel import AssuranceCase, Decision
from ae_kernel.numeric.binomial import upper_bound
from ae_kernel.numeric.figures import apart, percent
from ae_kernel.numeric.rounding import difference, rounded
from ae_kernel.phrases import quoted


def judge(
    comparison: Comparison, own: AssuranceCase, plan: Plan, pairing: Pairing, reference: Results, candidate: Results
) -> Comparison:
    """The comparison with its verdict. A candidate is eligible when nothing speaks against it."""
    alpha, objections, subgroups = float(plan.alpha), [], []
    if own.decision is not Decision.SCALE:
        objections.append(("decision", f"Its own decision is {own.decision}. {' '.join(own.breaches[:1])}"))
    objections += harm_of(reference, candidate, range(len(pairing.tasks))).objections(plan.tolerances, alpha)
    for name, tolerances in plan.subgroups.items():
        harm = harm_of(reference, candidate, pairing.members(name))
        vetoes = [
            ("subgroup", f"Subgroup {quoted(name)} vetoes it. {why}") for _, why in harm.objections(tolerances, alpha)
        ]
        objections += vetoes
        subgroups.append(_subgroup(name, harm, alpha, bool(vetoes)))
    objections += cost_objections(comparison, plan)
    return replace(
        comparison,
        eligible=not objections,
        failed=tuple(dict.fromkeys(test for test, _ in objections)),
        reasons=tuple(reason for _, reason in objections),
        unseen_incident_loss_usd=unseen_incident_loss_usd(comparison, plan, reference.mean_cost_usd),
        subgroups=tuple(subgroups),
    )


def select(arms: Sequence[Arm], comparisons: Sequence[Comparison]) -> str | None:
    """The eligible arm with the lowest mean cost; ties go to higher quality, then ID."""
    eligible = {comparison.candidate_arm for comparison in comparisons if comparison.eligible}
    ranked = [(a.mean_effective_cost_usd, -(a.acceptable_rate or 0), a.arm_id) for a in arms if a.arm_id in eligible]
    return min(ranked)[2] if ranked else None


def with_figures(arms: Sequence[Arm], results: Mapping[str, Results]) -> tuple[Arm, ...]:
    """The arms with their rate and cost."""
    return with_dominance(
        [
            replace(
                arm,
                paired_tasks=len(results[arm.arm_id].first),
                acceptable_rate=rounded(results[arm.arm_id].acceptable_rate),
                mean_effective_cost_usd=rounded(results[arm.arm_id].mean_cost_usd),
            )
            for arm in arms
        ]
    )


def with_dominance(arms: Sequence[Arm]) -> tuple[Arm, ...]:
    """The arms, and for each whose rate is known whether another is as good and as cheap, and better at one."""
    rated = {
        arm.arm_id: (rate, arm.mean_effective_cost_usd or 0)
        for arm in arms
        if (rate := arm.acceptable_rate) is not None
    }
    dominated = {
        arm: any(other[0] >= own[0] and other[1] <= own[1] and other != own for other in rated.values())
        for arm, own in rated.items()
    }
    return tuple(replace(arm, dominated=dominated.get(arm.arm_id)) for arm in arms)


def _subgroup(name: str, harm: Harm, alpha: float, vetoes: bool) -> Subgroup:
    return Subgroup(
        name=name,
        paired_tasks=harm.changes.tasks,
        harmful_regressions=harm.broken,
        breakage_rate_upper=upper_bound(harm.broken, harm.changes.tasks, alpha),
        net_change_lower=harm.changes.lower(alpha),
        vetoes=vetoes,
    )


def cost_objections(comparison: Comparison, plan: Plan) -> Iterator[tuple[str, str]]:
    """What stands against its saving, if anything."""
    if comparison.cost_reduction_rate_lower is None:
        yield "cost", "Its saving has no lower bound on these costs."
    elif comparison.cost_reduction_rate_lower < plan.min_cost_reduction_rate:
        bound, target = apart(comparison.cost_reduction_rate_lower, plan.min_cost_reduction_rate, percent)
        if (seen := comparison.mean_cost_reduction_rate) < 0:
            yield "cost", f"It costs {percent(-seen)} more than the reference, and the target is a saving of {target}."
        else:
            yield "cost", f"Its saving may be as low as {bound}, below the target of {target}."


def unseen_incident_loss_usd(comparison: Comparison, plan: Plan, reference_cost_usd: float) -> float | None:
    """The loss that would erase the margin, if it struck as often as an event can without being seen."""
    bound = comparison.cost_reduction_rate_lower
    if bound is None or bound < plan.min_cost_reduction_rate or plan.candidate_cost_cap_usd is not None:
        return None
    unseen_rate = upper_bound(0, comparison.judged_pairs, float(plan.alpha)) if comparison.judged_pairs else 1
    return rounded(difference(bound, plan.min_cost_reduction_rate) * reference_cost_usd / unseen_rate)
