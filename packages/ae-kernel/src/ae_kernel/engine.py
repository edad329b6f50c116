"""From a bundle to a decision: cost the tasks, run the checks, reduce."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from ae_kernel.builtin.defaults import default_checks
from ae_kernel.contracts.checks import (
    CheckMode,
    CheckOutput,
    CheckResult,
    CheckSpec,
    CheckStatus,
    Coverage,
    Decision,
    EvaluationView,
    Finding,
)
from ae_kernel.contracts.contract import Contract, check_output, contract_of
from ae_kernel.costing.costs import BY_FLAG_OR_POLICY, Assumption, CostBasis, HowToAssume, Ledger, TaskCost
from ae_kernel.costing.metrics import Metrics, measure
from ae_kernel.doubting.doubts import settle
from ae_kernel.doubting.price_signs import PriceSigns, Underpricing, dearer
from ae_kernel.errors import ContractError, EvidenceError, Problem, problems_of, varied_first
from ae_kernel.evidence.bundle import EvidenceBundle
from ae_kernel.evidence.records import Baseline, Policy, TaskIdentity
from ae_kernel.explaining.explanation import Explanation
from ae_kernel.phrases import counted


class AssuranceCase(Struct, frozen=True, kw_only=True):
    """A decision and all that it rests on. With an unknown cost there are `problems`, and no metrics or tasks."""

    decision: Decision = Decision.INCOMPLETE
    problems: tuple[Problem, ...] = ()
    assumptions: tuple[Assumption, ...] = ()
    warnings: tuple[str, ...] = ()
    metrics: Metrics | None = None
    tasks: tuple[TaskCost, ...] = ()
    results: tuple[CheckResult, ...] = ()
    findings: tuple[Finding, ...] = ()
    source: str | None = None
    evidence_digest: str | None = None
    contract: Contract | None = None
    policy: Policy | None = None
    baseline: Baseline | None = None
    basis: CostBasis | None = None
    identities: tuple[TaskIdentity, ...] = ()
    arguments_retained: bool = False
    explanation: Explanation | None = None
    doubts: tuple[Problem, ...] = ()
    """All of them, accepted or not. Each is also told among the `problems` or the `warnings`."""
    cautions: tuple[str, ...] = ()
    """The warnings that belong in a report's opening lines."""

    def __repr__(self) -> str:
        return f"<AssuranceCase {self.decision} of {counted(len(self.tasks), 'task')}>"

    @property
    def breaches(self) -> tuple[str, ...]:
        """The message of every failed result."""
        return tuple(result.message for result in self.results if result.status is CheckStatus.FAIL)

    @property
    def accepted(self) -> tuple[str, ...]:
        """The codes of the doubts that the user accepts."""
        return self.policy.accept if self.policy else ()

    @property
    def missing_coverage(self) -> tuple[Coverage, ...]:
        """Required dimensions that no gate covers."""
        return self.contract.missing_coverage if self.contract else tuple(Coverage)

    @property
    def decision_contract_digest(self) -> str | None:
        """The digest of the checks that decided."""
        return self.contract.digest if self.contract else None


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
    bundle: EvidenceBundle, checks: Iterable[CheckSpec] | None, how: HowToAssume = BY_FLAG_OR_POLICY
) -> AssuranceCase:
    """The case but for its evidence digest, which needs none of this work and so can be computed beside it."""
    case, _ = weighed(bundle, checks, how)
    told = settle(case.doubts, case.accepted, is_green=case.decision is Decision.SCALE)
    return replace(
        case,
        decision=Decision.INCOMPLETE if told.problems else case.decision,
        problems=case.problems + told.problems,
        warnings=case.warnings + told.warnings,
    )


def weighed(
    bundle: EvidenceBundle, checks: Iterable[CheckSpec] | None, how: HowToAssume
) -> tuple[AssuranceCase, list[Underpricing]]:
    """The case as its gates decide it, before its doubts have any effect, and every sign of too low a price."""
    specs = default_checks() if checks is None else tuple(checks)
    contract = contract_of(specs)

    # 1. Cost every task. While any cost is unknown, no figure is computed and no check runs.
    ledger = Ledger(bundle.rates, bundle.policy, bundle.places.rates)
    tasks = tuple(map(ledger.cost, bundle.tasks))
    unknown = ledger.problems(bundle, how)
    uncovered = list(map(_uncovered, contract.missing_coverage))
    signs = PriceSigns(bundle, ledger, tasks)
    cautions = tuple(signs.free_models())
    case = AssuranceCase(
        assumptions=ledger.assumptions(),
        warnings=bundle.provenance.warnings + ledger.warnings() + cautions,
        cautions=cautions,
        doubts=(*bundle.provenance.doubts, *signs.doubts()),
        source=bundle.provenance.source,
        contract=contract,
        policy=bundle.policy,
        baseline=bundle.baseline,
        basis=CostBasis(bundle.rates, bundle.policy),
        identities=bundle.task_manifest,
        arguments_retained=bundle.provenance.arguments_retained,
    )
    if unknown:
        return replace(case, problems=varied_first(unknown + uncovered)), []

    # 2. Run the checks, and reduce their results.
    case = replace(case, problems=tuple(uncovered))
    decided = _checked(case, bundle, tasks, specs)

    # 3. A suspect price is a doubt if the decision would be another without it.
    underpricings = signs.underpricings()
    gates = [spec for spec in specs if spec.mode is CheckMode.GATE]
    decisive = [
        sign.doubt
        for sign in underpricings
        if _checked(case, bundle, dearer(tasks, sign.extra_usd), gates).decision is not decided.decision
    ]
    return replace(decided, doubts=(*decided.doubts, *decisive)), underpricings


def _checked(
    case: AssuranceCase, bundle: EvidenceBundle, tasks: tuple[TaskCost, ...], checks: Sequence[CheckSpec]
) -> AssuranceCase:
    """The case with the results of these checks, which all see one immutable view."""
    view = view_of(bundle, tasks)
    outputs = [run_check(check, view) for check in checks]
    results = tuple(result for output in outputs for result in output.results)
    problems = (*case.problems, *_too_few(view.metrics, bundle))
    return replace(
        case,
        decision=decide(problems, {result.on_failure for result in results if result.status is CheckStatus.FAIL}),
        problems=problems,
        metrics=view.metrics,
        tasks=tasks,
        results=results,
        findings=tuple(finding for output in outputs for finding in output.findings),
    )


def refused(error: EvidenceError | ContractError, checks: Iterable[CheckSpec]) -> AssuranceCase:
    """The INCOMPLETE case that stands for evidence or checks that cannot be used."""
    contract = None
    with suppress(ContractError):
        contract = contract_of(tuple(checks))
    return AssuranceCase(problems=problems_of(error), contract=contract)


def decide(problems: Collection[Problem], routes: Collection[Decision | None]) -> Decision:
    """Reduce the routes of failed gates to one decision. A problem, such as missing coverage, outranks any result."""
    if problems:
        return Decision.INCOMPLETE
    if Decision.STOP in routes:
        return Decision.STOP
    return Decision.ASSIST if routes else Decision.SCALE


def view_of(bundle: EvidenceBundle, tasks: tuple[TaskCost, ...]) -> EvaluationView:
    """What checks see of a bundle whose tasks cost this much."""
    return EvaluationView(
        events=bundle.events,
        tasks=tasks,
        rates=bundle.rates,
        policy=bundle.policy,
        baseline=bundle.baseline,
        metrics=measure(tasks, bundle.baseline, bundle.task_manifest),
    )


def run_check(check: CheckSpec, view: EvaluationView) -> CheckOutput:
    """The check's output. Raises `ContractError` if it raises or oversteps."""
    try:
        output = check.run(view)
    except (Exception, SystemExit) as error:  # foreign code: an exit with status 0 would read as a pass
        raise ContractError(f"Check {check.id} raised {type(error).__name__}: {error}") from error
    return check_output(check, output)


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
