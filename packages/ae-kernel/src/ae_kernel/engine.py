"""From a bundle to a decision: cost the tasks, run the checks, and weigh the doubts."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from ae_kernel.builtin.defaults import chosen_checks, default_checks
from ae_kernel.case import AssuranceCase
from ae_kernel.checking import view_of
from ae_kernel.contracts.checks import CheckMode, CheckSpec, Coverage, Decision
from ae_kernel.contracts.contract import contract_of
from ae_kernel.costed import Costed, cost
from ae_kernel.costing.costs import CostBasis, TaskCost
from ae_kernel.costing.metrics import Metrics
from ae_kernel.costing.notes import BY_FLAG_OR_POLICY, HowToAssume
from ae_kernel.doubting.doubts import settle
from ae_kernel.doubting.price_signs import PriceSigns, Underpricing, dearer
from ae_kernel.errors import ContractError, EvidenceError, Problem, problems_of, varied_first
from ae_kernel.evidence.bundle import EvidenceBundle
from ae_kernel.evidence.records import Policy
from ae_kernel.phrases import counted
from ae_kernel.sampling.standing import ceiling_problems
from ae_kernel.verdict import Verdict


class AssuranceEngine:
    """An ordered set of checks. Raises `ContractError` if IDs repeat or a check is not well declared."""

    def __init__(self, checks: Iterable[CheckSpec]) -> None:
        self.checks = tuple(checks)
        contract_of(self.checks)

    def evaluate(self, bundle: EvidenceBundle) -> AssuranceCase:
        """Decide. Unknown costs give INCOMPLETE; a check that oversteps or raises gives `ContractError`."""
        return evaluate_bundle(bundle, self.checks)


def evaluate_bundle(bundle: EvidenceBundle, checks: Iterable[CheckSpec] | None = None) -> AssuranceCase:
    """Decide with these checks, or the default ones. Raises `ContractError` if one oversteps or raises."""
    return replace(judged(bundle, checks), evidence_digest=bundle.digest)


def judged(
    bundle: EvidenceBundle,
    checks: Iterable[CheckSpec] | None,
    how: HowToAssume = BY_FLAG_OR_POLICY,
    costed: Costed | None = None,
) -> AssuranceCase:
    """The case but for its evidence digest, which needs none of this work and so can be computed beside it.

    If the tasks are `costed` already, the bundle need hold only the settings.
    """
    case, _ = weighed(bundle, checks, how, costed)
    told = settle(case.doubts, case.accepted, is_green=case.decision is Decision.SCALE)
    return replace(
        case,
        decision=Decision.INCOMPLETE if told.problems else case.decision,
        problems=case.problems + told.problems,
        warnings=case.warnings + told.warnings,
    )


def weighed(
    bundle: EvidenceBundle, checks: Iterable[CheckSpec] | None, how: HowToAssume, costed: Costed | None = None
) -> tuple[AssuranceCase, list[Underpricing]]:
    """The case as its gates decide it, before its doubts have any effect, and every sign of too low a price."""
    specs = chosen_checks(checks, bundle.policy)
    contract = contract_of(specs)

    # 1. Cost every task. While any cost is unknown, no figure is computed and no check runs.
    costed = costed or cost(bundle)
    tasks = tuple(costed.tasks)
    unknown = costed.notes.problems(how)
    if not tasks:
        unknown.append(_none_in_period(bundle))
    if (terms := bundle.policy.sampling) is not None and _rests_on_ceilings(bundle.policy, tasks):
        unknown += ceiling_problems(bundle, tasks, terms)
    uncovered = list(map(_uncovered, contract.missing_coverage))
    signs = PriceSigns(bundle, costed)
    cautions = tuple(signs.free_models())
    case = AssuranceCase(
        assumptions=costed.notes.assumptions(bundle.policy),
        warnings=bundle.provenance.warnings + costed.notes.warnings(bundle.rates) + (*signs.repriced(), *cautions),
        cautions=cautions,
        doubts=(*_doubts_in_period(bundle, tasks), *signs.doubts()),
        source=bundle.provenance.source,
        contract=contract,
        policy=bundle.policy,
        baseline=bundle.baseline,
        basis=CostBasis(bundle.rates, bundle.policy),
        identities=bundle.task_manifest,
        arguments_retained=bundle.provenance.arguments_retained,
        period=bundle.period,
        label_sources=bundle.provenance.label_sources,
        excess=bundle.provenance.excess or (),
        assumed_trace_cost_usd=costed.notes.assumed_trace_cost_usd,
    )
    if unknown:
        return replace(case, problems=varied_first(unknown + uncovered)), []

    # 2. Run the checks, and reduce their results.
    view = view_of(case, bundle.events, tasks)
    case = replace(case, problems=(*uncovered, *_too_few(view.metrics, bundle)))
    decided = Verdict(case, view, specs).case(bundle.outcome_rows.origin.name)

    # 3. A suspect price is a doubt if the decision would be another without it.
    underpricings = signs.underpricings()
    gates = [spec for spec in specs if spec.mode is CheckMode.GATE]
    decisive = []
    for sign in underpricings:
        repriced = view_of(case, bundle.events, dearer(tasks, sign.extra_usd), view.sample)
        if Verdict(case, repriced, gates).decision is not decided.decision:
            decisive.append(sign.doubt)
    return replace(decided, doubts=(*decided.doubts, *decisive)), underpricings


def refused(error: EvidenceError | ContractError, checks: Iterable[CheckSpec] | None) -> AssuranceCase:
    """The INCOMPLETE case that stands for evidence or checks that cannot be used."""
    contract = None
    with suppress(ContractError):
        contract = contract_of(chosen_checks(checks, None))
    return AssuranceCase(problems=problems_of(error), contract=contract)


def _rests_on_ceilings(policy: Policy, tasks: Sequence[TaskCost]) -> bool:
    """Once every task has a label, the ceilings bear on nothing. A policy without answers holds to them even so."""
    return policy.answers is None or any(task.acceptable is None for task in tasks)


def _doubts_in_period(bundle: EvidenceBundle, tasks: Sequence[TaskCost]) -> Sequence[Problem]:
    doubts = bundle.provenance.doubts
    if not bundle.period.is_bounded:
        return doubts
    task_ids = {task.task_id for task in tasks}
    return [doubt for doubt in doubts if not doubt.task_ids or task_ids.intersection(doubt.task_ids)]


def _none_in_period(bundle: EvidenceBundle) -> Problem:
    fix = "Widen --since and --until. evaluate --by month shows when the tasks began."
    return Problem(
        code="outside-period", where=bundle.event_rows.origin.name, problem="no task began in the period", fix=fix
    )


def _uncovered(dimension: Coverage) -> Problem:
    gate = next(check.id for check in default_checks() if dimension in check.covers)
    fix = f"Enable {gate}, or a gate of your own that covers it."
    return Problem(code="uncovered-dimension", where="checks", problem=f"no gate covers {dimension}", fix=fix)


def _too_few(metrics: Metrics, bundle: EvidenceBundle) -> list[Problem]:
    least = bundle.policy.min_tasks or 0
    if metrics.distinct_inputs >= least:
        return []
    problem = f"the evidence has {counted(metrics.distinct_inputs, 'distinct task')}, and min_tasks is {least}"
    fix = f"Run and label {counted(least - metrics.distinct_inputs, 'more task')}."
    return [Problem(code="too-few-tasks", where=bundle.places.policy, problem=problem, fix=fix)]
