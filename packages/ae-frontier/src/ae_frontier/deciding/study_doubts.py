"""The doubts of a comparison. A low price may leave an arm's own decision alone, and still make its saving."""

from collections.abc import Iterator, Mapping, Sequence
from math import fsum

from msgspec import Struct
from msgspec.structs import replace

from ae_frontier.case import Comparison, FrontierCase, FrontierDecision
from ae_kernel import EvidenceBundle, Problem
from ae_kernel.doubting.doubts import settle
from ae_kernel.doubting.price_signs import Underpricing
from ae_kernel.errors import varied_first
from ae_kernel.evidence.records import LabelSource
from ae_kernel.phrases import listed, quoted

_ALWAYS_IN_A_CANDIDATE = "free-attempts"
# Any other doubt makes the reference look better, and so harms no one.
_ALSO_IN_THE_REFERENCE = ("stale-label", "label-conflict", "shared-labels", "split-tasks", "unsound-scores")
_ONLY_IN_THE_REFERENCE = ("overstated-cost", "unscored-attempts")
_NOTABLE_DROP = 0.05


class ArmDoubts(Struct, frozen=True, kw_only=True):
    """What is suspect in one arm."""

    doubts: Sequence[Problem]
    extra_usd: Mapping[Problem, float]
    """For each sign of too low a price, what an attempt would cost more on average."""
    overstated_usd: Mapping[Problem, float] = {}
    """For each reading that can only overstate, what an attempt may cost less on average."""
    accepted: Sequence[str] = ()
    label_sources: Sequence[LabelSource] = ()


def arm_doubts(
    doubts: Sequence[Problem],
    underpricings: Sequence[Underpricing],
    bundle: EvidenceBundle,
    accepted: Sequence[str] = (),
) -> ArmDoubts:
    """What a study keeps of an arm's signs."""
    extra_usd = {sign.doubt: fsum(sign.extra_usd.values()) / len(bundle.tasks) for sign in underpricings}
    too_high = (estimate for estimate in bundle.provenance.estimates if estimate.extra_usd < 0)
    overstated_usd = {estimate.doubt: -estimate.extra_usd / len(bundle.tasks) for estimate in too_high}
    return ArmDoubts(
        doubts=doubts,
        extra_usd=extra_usd,
        overstated_usd=overstated_usd,
        accepted=accepted,
        label_sources=bundle.provenance.label_sources,
    )


def with_doubts(case: FrontierCase, arms: Mapping[str, ArmDoubts]) -> FrontierCase:
    """The case with every doubt told. An ADOPT is withheld by those that it rests on."""
    comparisons = {row.candidate_arm: row for row in case.comparisons}
    problems: list[Problem] = []
    warnings: list[str] = []
    for arm, own in arms.items():
        doubts = [*own.doubts, *_shared_labels(arm, arms)]
        if arm in comparisons:
            doubts += [sign for sign in own.extra_usd if _makes_the_saving(sign, case, comparisons[arm], arms)]
        elif arm == case.reference_arm:
            doubts += [sign for sign, usd in own.overstated_usd.items() if _flatters_a_candidate(usd, case)]
        for doubt in dict.fromkeys(doubts):
            placed = replace(doubt, where=f"arm {quoted(arm)}, {doubt.where}")
            told = settle([placed], own.accepted, is_green=_adoption_rests_on(doubt, arm, case))
            problems += told.problems
            warnings += told.warnings
    accepted = sorted({code for own in arms.values() for code in own.accepted})
    case = replace(case, warnings=(*case.warnings, *warnings), accepted=tuple(accepted))
    return case.withheld(varied_first(problems)) if problems else case


def _shared_labels(arm: str, arms: Mapping[str, ArmDoubts]) -> Iterator[Problem]:
    """Arms that took their labels from one file agree on every task, whatever they did."""
    digests = {name: {source.sha256 for source in own.label_sources} for name, own in arms.items() if name != arm}
    for source in arms[arm].label_sources:
        if others := sorted(name for name, own in digests.items() if source.sha256 in own):
            yield Problem(
                code="shared-labels",
                where=source.file,
                problem=f"a file with the same content also gave the labels of {listed(others)}",
                fix="Import the grades of each arm's own run, with label --overwrite.",
            )


def _adoption_rests_on(doubt: Problem, arm: str, case: FrontierCase) -> bool:
    if case.decision is not FrontierDecision.ADOPT:
        return False
    if arm == case.reference_arm:
        return doubt.code in (*_ALSO_IN_THE_REFERENCE, *_ONLY_IN_THE_REFERENCE)
    return arm == case.selected_arm and doubt.code not in _ONLY_IN_THE_REFERENCE


def _makes_the_saving(sign: Problem, case: FrontierCase, row: Comparison, arms: Mapping[str, ArmDoubts]) -> bool:
    """Whether the saving would miss its target, or without a plan fall notably, if the price were the usual one."""
    if sign.code == _ALWAYS_IN_A_CANDIDATE:
        return True
    candidate_usd = case.arm(row.candidate_arm).mean_effective_cost_usd or 0.0
    reference_usd = case.arm(case.reference_arm).mean_effective_cost_usd or 0.0
    in_reference = arms[case.reference_arm or ""].extra_usd
    candidate_usd += arms[row.candidate_arm].extra_usd[sign]
    reference_usd += fsum(extra_usd for other, extra_usd in in_reference.items() if other.code == sign.code)
    return _matters(candidate_usd, reference_usd, case, row)


def _flatters_a_candidate(overstated_usd: float, case: FrontierCase) -> bool:
    """Whether a saving would matter less if the reference cost so much less an attempt."""
    rows = [row for row in case.comparisons if case.selected_arm in (None, row.candidate_arm)]
    reference_usd = (case.arm(case.reference_arm).mean_effective_cost_usd or 0.0) - overstated_usd if rows else 0.0
    costs_usd = (case.arm(row.candidate_arm).mean_effective_cost_usd or 0.0 for row in rows)
    return any(
        reference_usd <= 0 or _matters(usd, reference_usd, case, row) for usd, row in zip(costs_usd, rows, strict=True)
    )


def _matters(candidate_usd: float, reference_usd: float, case: FrontierCase, row: Comparison) -> bool:
    drop = row.mean_cost_reduction_rate - (1 - candidate_usd / reference_usd)
    if case.plan is None or not row.eligible:
        return drop > _NOTABLE_DROP
    return (row.cost_reduction_rate_lower or 0.0) - drop < case.plan.min_cost_reduction_rate
