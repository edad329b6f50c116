"""`compare`: bounds from results alone. Without a policy there is no decision, so it is never ADOPT."""

from collections.abc import Mapping, Sequence
from math import fsum
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import asdict, fields, replace

from ae_adapters.families.attempts.attempts import ArmResults
from ae_adapters.reading.task_ids import matched_by_id
from ae_adapters.store.results.runs import ANY_SAMPLE
from ae_adapters.store.studies.task_manifest import manifest_digest
from ae_frontier.case import Arm, ArmAssumption, FrontierCase, FrontierDecision, Method
from ae_frontier.deciding.arm_sample import OWN_ID, ArmSample, arm_sample
from ae_frontier.deciding.arms import in_arm
from ae_frontier.deciding.comparison import with_bounds
from ae_frontier.deciding.pairing import Pairing, Results
from ae_frontier.deciding.sample_bounds import SampleBounds
from ae_frontier.deciding.study import BY_ID_ONLY, free_reference, merged_warnings
from ae_frontier.deciding.study_doubts import arm_doubts, with_doubts
from ae_frontier.from_results.arm_bundles import arm_bundle, own_identities, shared_identities, shared_seed
from ae_frontier.from_results.two_groups import sampled_group, whole_group, with_group_bounds
from ae_frontier.planning.plan import TAIL_RESAMPLES
from ae_frontier.planning.write_plan import resamples_for
from ae_frontier.stats.net import USUAL_MARGIN
from ae_kernel import Baseline, EvidenceError, Policy, Problem, TaskIdentity, ToolRate
from ae_kernel.costed import cost
from ae_kernel.costing.costs import CostBasis, TaskCost, unrounded_cost_usd
from ae_kernel.costing.notes import HANDOVER_MINUTES, HowToAssume
from ae_kernel.doubting.price_signs import PriceSigns
from ae_kernel.errors import varied_first
from ae_kernel.evidence.bundle import Places
from ae_kernel.evidence.records import Answers, RateCard
from ae_kernel.phrases import listed
from ae_kernel.sampling.order import in_sample_order
from ae_kernel.sampling.standing import MORE_LABELS

COMPONENTS = {"human_minutes": "people", "remediation_cost_usd": "remediation", "incident_loss_usd": "incidents"}
_BY_FLAG_ONLY = HowToAssume(in_policy=False)  # a comparison has no policy
_NO_BASELINE = Baseline(name="none", cost_per_attempt_usd=0, acceptable_rate=0, value_per_acceptable_outcome_usd=0)


class Question(Struct, frozen=True, kw_only=True):
    """The settings of a comparison."""

    reference: str
    max_net_loss_rate: float = USUAL_MARGIN
    confidence_level: float = 0.95
    rates: RateCard = {}
    human_hourly_cost_usd: float | None = None
    assume: Mapping[str, float | None] = {}
    answers: Answers | None = None
    notes: tuple[str, ...] = ()
    """Warnings about these settings."""
    unpaired: bool = False


def explore(
    arms: Mapping[str, ArmResults], question: Question, *, keep_tasks: bool = False, processes: int = 1
) -> FrontierCase:
    """Each candidate's bounds against the reference. Raises `EvidenceError` if the arms do not pair up."""
    identities = (own_identities if question.unpaired else shared_identities)(arms, question.reference)
    method, counted = _method(question, len(arms) - 1), _counted(arms, question)
    stated = {field: value for field, value in question.assume.items() if value is not None}
    settings = {"rates": {"tool:*": ToolRate(per_call_usd=0), **question.rates}, "baseline": _NO_BASELINE}
    policy = _policy(question, counted, stated)
    if any(own.lacks_labels for own in arms.values()):
        policy["sampling"] = ANY_SAMPLE
    costs, warnings, cautions, doubts = {}, {}, {}, {}
    found, problems, assumptions = [], [], []
    for arm in sorted(arms, key=lambda arm: (arm != question.reference, arm)):
        bundle = arm_bundle(arms[arm], (), settings | {"policy": policy}, Places(rates="a rate card (--rates)"))
        costed = cost(bundle)
        tasks, noted = tuple(costed.tasks), costed.notes
        costs[arm] = Costs(tasks, bundle.policy, arms[arm])
        calls_usd = fsum(task.trace_cost_usd for task in tasks) / len(tasks)
        kept, basis = tasks if keep_tasks else (), CostBasis(bundle.rates, bundle.policy)
        found.append(
            Arm(arm_id=arm, source=bundle.provenance.source, tasks=kept, basis=basis, mean_trace_cost_usd=calls_usd)
        )
        gaps = arms[arm].gaps if noted.has_unknowns else []  # the source says best why it lacks a cost
        problems += in_arm(arm, [*gaps, *noted.problems(_BY_FLAG_ONLY, with_gaps=not gaps)])
        assumptions += [
            ArmAssumption(arm_id=arm, **asdict(a))
            for a in noted.assumptions(bundle.policy)
            if a.field in (*stated, HANDOVER_MINUTES)
        ]
        told = set(map(str, gaps))  # as problems
        signs = PriceSigns(bundle, costed)
        cautions[arm] = signs.free_models()
        own_warnings = (*bundle.provenance.warnings, *noted.warnings(bundle.rates), *cautions[arm])
        warnings[arm] = [text for text in own_warnings if text not in told]
        doubts[arm] = arm_doubts([*bundle.provenance.doubts, *signs.doubts()], signs.underpricings(), bundle)
    notes = list(question.notes)
    if not question.unpaired and any(map(matched_by_id, identities)):
        notes.append(BY_ID_ONLY)
    has_unpriced_minutes = "human_minutes" not in counted and _is_recorded("human_minutes", arms, question)
    if has_unpriced_minutes:
        notes.append("human_minutes is not counted. Price it with --human-hourly-cost-usd.")
    case = FrontierCase(
        reference_arm=question.reference,
        arms=tuple(found),
        assumptions=tuple(assumptions),
        warnings=(*notes, *merged_warnings(warnings)),
        cautions=tuple(merged_warnings(cautions)),
        cost_components=("run cost", *(COMPONENTS[field] for field in counted)),
        has_unpriced_minutes=has_unpriced_minutes,
        task_manifest_digest=None if question.unpaired else manifest_digest(identities),
        unpaired=question.unpaired,
    )
    reference_usd = fsum(map(unrounded_cost_usd, costs[question.reference].tasks))
    if problems := problems or list(free_reference(question.reference, reference_usd)):
        return with_doubts(replace(case, problems=varied_first(problems)), doubts)
    case = (
        _as_groups(case, costs, method) if question.unpaired else _as_pairs(case, costs, identities, method, processes)
    )
    return with_doubts(case if case.problems else replace(case, decision=FrontierDecision.EXPLORATORY), doubts)


class Costs(NamedTuple):
    """One arm, costed."""

    tasks: Sequence[TaskCost]
    policy: Policy
    results: ArmResults

    def sample(self) -> ArmSample:
        """For an arm that may lack labels."""
        return arm_sample(self.tasks, self.policy, self.results.attributes.get(OWN_ID, {}))

    def lined_up(self, pairing: Pairing) -> Results:
        """For an arm with every label."""
        return pairing.line_up({task.task_id: (bool(task.acceptable), unrounded_cost_usd(task)) for task in self.tasks})


def _as_pairs(
    case: FrontierCase, costs: Mapping[str, Costs], identities: Sequence[TaskIdentity], method: Method, processes: int
) -> FrontierCase:
    pairing = Pairing(identities)
    seed = shared_seed({arm: own.results for arm, own in costs.items()})
    if seed is None:
        return with_bounds(case, pairing, {arm: own.lined_up(pairing) for arm, own in costs.items()}, method, processes)
    if problems := tuple(pairing.repeats_in_a_sample("the arms")):
        return replace(case, problems=problems)
    samples = {arm: own.sample() for arm, own in costs.items()}
    bounded = SampleBounds(pairing, seed, method, processes).added_to(case, samples, needs_both=False)
    unjudged = [row.candidate_arm for row in bounded.comparisons if not row.judged_pairs]
    return replace(case, problems=(_unlabelled(unjudged),)) if unjudged else bounded


def _as_groups(case: FrontierCase, costs: Mapping[str, Costs], method: Method) -> FrontierCase:
    samples = {arm: own.sample() for arm, own in costs.items()}
    is_entered = any(own.has_entered_costs for own in samples.values())
    groups = {}
    for arm, own in costs.items():
        if own.results.lacks_labels:
            order = in_sample_order(samples[arm].calls_usd, own.results.sample_seed or 0)
            groups[arm] = sampled_group(samples[arm], order, is_entered)
        else:
            groups[arm] = whole_group(own.lined_up(Pairing([attempt.identity for attempt in own.results.attempts])))
    if unjudged := [arm for arm, group in groups.items() if not group.judged]:
        return replace(case, problems=(_unlabelled(unjudged),))
    return with_group_bounds(case, groups, method)


def _unlabelled(arms: Sequence[str]) -> Problem:
    problem = f"the first task of the sample order is not settled for {listed(arms)}"
    fix = "Label the arms from the top of outcomes.csv, or with agent-economics review."
    return Problem(code=MORE_LABELS, where="the arms", problem=problem, fix=fix)


def _method(question: Question, candidates: int) -> Method:
    method = Method(
        confidence_level=question.confidence_level,
        candidates=candidates,
        net_margin=question.max_net_loss_rate,
        bootstrap_samples=resamples_for(question.confidence_level, candidates),
        seed=1,
    )
    if method.alpha * method.bootstrap_samples < TAIL_RESAMPLES:
        problem = "would take more than the limit of 1,000,000 resamples"
        raise EvidenceError(
            code="too-large", where="--confidence-level", problem=problem, fix="Lower it, or compare fewer arms."
        )
    return method


def _counted(arms: Mapping[str, ArmResults], question: Question) -> list[str]:
    """A cost that any attempt records counts for all, so a blank elsewhere is unknown and not zero."""
    priced = [field for field in COMPONENTS if field != "human_minutes" or question.human_hourly_cost_usd is not None]
    return [field for field in priced if _is_recorded(field, arms, question)]


def _is_recorded(field: str, arms: Mapping[str, ArmResults], question: Question) -> bool:
    values = (getattr(attempt.outcome, field) for results in arms.values() for attempt in results.attempts)
    return question.assume.get(field) is not None or any(value is not None for value in values)


def _policy(question: Question, counted: list[str], stated: Mapping[str, float]) -> dict[str, object]:
    """A policy that only costs tasks. No gate reads its limits, and what is not counted is filled with 0."""
    unused = dict.fromkeys({"business_value_usd", "calls", *COMPONENTS}.difference(counted), 0.0)
    limits = {field.name: 0 for field in fields(Policy) if field.required}
    hourly_usd = question.human_hourly_cost_usd or 0
    return {**limits, "human_hourly_cost_usd": hourly_usd, "assume": unused | dict(stated), "answers": question.answers}
