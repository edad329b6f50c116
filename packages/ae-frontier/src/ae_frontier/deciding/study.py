"""From a plan's file to its decision. The steps follow the order of docs/reference/studies.md."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path

from msgspec.structs import asdict, replace

from ae_adapters import ReadOptions
from ae_adapters.reading.task_ids import matched_by_id
from ae_adapters.store.studies.study_files import plan_file
from ae_frontier.case import Arm, ArmAssumption, FrontierCase, Method
from ae_frontier.deciding import comparability, confirmation
from ae_frontier.deciding.arm_sample import ArmSample, arm_sample
from ae_frontier.deciding.arms import DecidedArm, Judging, blocking, deciding_arms, in_arm
from ae_frontier.deciding.comparison import with_bounds
from ae_frontier.deciding.pairing import Pairing, read_pairing
from ae_frontier.deciding.quality import task_problems
from ae_frontier.deciding.sample_selection import SampledStudy
from ae_frontier.deciding.selection import concluded, judge
from ae_frontier.deciding.study_doubts import with_doubts
from ae_frontier.planning.frozen_settings import departures, digests_of
from ae_frontier.planning.plan import Plan, plan_problems, read_plan
from ae_frontier.stats.net import USUAL_MARGIN
from ae_kernel import AssuranceCase, CheckSpec, EvidenceError, Problem
from ae_kernel.errors import Gather, varied_first
from ae_kernel.evidence.join import about_tasks
from ae_kernel.numeric.figures import usd
from ae_kernel.numeric.rounding import rounded
from ae_kernel.phrases import listed, quoted

_LEAST_COST_USD = 1e-12  # dividing by less can overflow
BY_ID_ONLY = (
    "Tasks are matched by ID only: the source holds no inputs, so nothing shows that the arms saw the same ones."
)
_NEW_BY_ID_ONLY = "The selecting study's tasks are matched by ID only, so only their IDs show that these are new."
NOT_PREDECLARED = "This study was not predeclared: its plan was written after the results were known."


def run_frontier(
    path: str | PathLike[str],
    checks: Iterable[CheckSpec] | None = None,
    *,
    options: ReadOptions | None = None,
    keep_tasks: bool = False,
    accept: Sequence[str] = (),
    drop: Sequence[str] = (),
) -> FrontierCase:
    """Decide the study that a plan describes. Bad input gives INCOMPLETE; a broken check raises `ContractError`.

    Each arm's own case has its `tasks`, with their events, only if `keep_tasks` is set. The doubts whose codes
    are in `accept` are accepted in every arm. The candidates in `drop` are left out, and the bounds of the others stay
    adjusted for all that were planned.
    """
    specs = None if checks is None else tuple(checks)
    judging = Judging(checks=specs, accept=accept, drop=drop, keep_tasks=keep_tasks)
    return OpenStudy(plan_file(Path(path)), judging, options or ReadOptions()).case


class OpenStudy:
    """A study that has been read and decided. One from a sample can be decided again as labels arrive."""

    def __init__(self, file: Path, judging: Judging, options: ReadOptions) -> None:
        self._arms: dict[str, DecidedArm] = {}
        self._sampled: SampledStudy | None = None
        self._undecided = FrontierCase()
        self.case = self._read(file, judging, options)

    @property
    def takes_labels(self) -> bool:
        """Whether it is a sample that only labels can change."""
        return self._sampled is not None

    def with_arm(self, arm: str, own: AssuranceCase) -> FrontierCase:
        """The case once this arm has other labels. Doubts stay as they were read."""
        assert self._sampled is not None and self._undecided.plan is not None
        found, plan = self._arms[arm], self._undecided.plan
        self._arms[arm] = replace(
            found, case=own, sample=arm_sample(own.tasks, found.policy, {}) if own.tasks else None
        )
        arms = tuple(_arm(each.arm_id, self._arms[each.arm_id].case) for each in self._undecided.arms)
        case = replace(self._undecided, arms=arms)
        if problems := [*_arm_problems(plan, self._arms), *_cap_problems(plan, self._arms)]:
            return replace(case, problems=varied_first(problems))
        return self._with_doubts(self._sampled.decided(case, self._samples()))

    def _read(self, file: Path, judging: Judging, options: ReadOptions) -> FrontierCase:
        try:
            plan, digest = read_plan(file, options)
        except EvidenceError as error:
            return FrontierCase(problems=error.problems)
        case = FrontierCase(plan=plan, plan_digest=digest, reference_arm=plan.reference_arm)
        if problems := (*plan_problems(plan, file.name), *_drop_problems(plan, judging.drop)):
            return replace(case, problems=problems)
        case = replace(case, dropped_arms=tuple(sorted(set(judging.drop))))

        # 1. Read the frozen tasks and every arm, and decide each arm on its own.
        gather = Gather()
        with deciding_arms(plan, file, options, judging) as wait_for_arms:
            pairing, manifest_digest = gather(read_pairing, plan, file, options) or (None, None)
            self._arms, unread = wait_for_arms()
        gather.problems += unread
        arms = self._arms
        cases = {arm: found.case for arm, found in arms.items()}
        case = _with_arms(replace(case, task_manifest_digest=manifest_digest), plan, pairing, cases)

        # 2. Anything missing, unknown or unlike makes the whole study incomplete.
        if pairing is not None:
            gather.problems += _task_problems(plan, file.name, pairing, manifest_digest, arms)
            if plan.confirms is not None:
                case = gather(_as_confirmation, case, plan, pairing, file.parent, judging, options) or case
        gather.problems += [*comparability.differences(arms), *_arm_problems(plan, arms), *_cap_problems(plan, arms)]
        for arm, found in arms.items():
            gather.problems += departures(plan, arm, digests_of(found.policy, found.baseline, found.rates))
        if gather.problems or pairing is None:
            return self._with_doubts(replace(case, problems=varied_first(gather.problems)))

        # 3. Bound each candidate, judge it and select. Then withhold an adoption that rests on a doubt.
        if plan.sample_seed is None:
            return self._with_doubts(_decide(case, plan, pairing, arms, options.processes))
        self._undecided, self._sampled = case, SampledStudy(plan, pairing, _method(plan), options.processes)
        return self._with_doubts(self._sampled.decided(case, self._samples()))

    def _samples(self) -> dict[str, ArmSample]:
        return {arm: found.sample for arm, found in self._arms.items() if found.sample}

    def _with_doubts(self, case: FrontierCase) -> FrontierCase:
        return with_doubts(case, {arm: found.doubts for arm, found in self._arms.items()})


def merged_warnings(by_arm: Mapping[str, Sequence[str]]) -> list[str]:
    """Each warning once, with the arms that have it."""
    arms: dict[str, list[str]] = {}
    for arm, warnings in by_arm.items():
        for warning in dict.fromkeys(warnings):
            arms.setdefault(warning, []).append(arm)
    return [f"{'Every arm' if len(ids) == len(by_arm) else 'Arm ' + listed(ids)}: {text}" for text, ids in arms.items()]


def free_reference(arm: str, total_cost_usd: float) -> Iterator[Problem]:
    """The problem of a reference against which no saving is defined, if so."""
    if total_cost_usd < _LEAST_COST_USD:
        yield Problem(
            code="free-reference",
            where=f"arm {quoted(arm)}",
            problem="the reference costs nothing",
            fix="Record its real costs.",
        )


def _with_arms(
    case: FrontierCase, plan: Plan, pairing: Pairing | None, cases: Mapping[str, AssuranceCase]
) -> FrontierCase:
    assumptions = (ArmAssumption(arm_id=arm, **asdict(a)) for arm, own in cases.items() for a in own.assumptions)
    return replace(
        case,
        arms=tuple(_arm(arm, cases.get(arm)) for arm in plan.order if arm not in case.dropped_arms),
        assumptions=tuple(assumptions),
        warnings=tuple(_warnings(plan, pairing, cases)),
        cautions=tuple(merged_warnings({arm: own.cautions for arm, own in cases.items()})),
    )


def _arm(arm_id: str, own: AssuranceCase | None) -> Arm:
    if own is None:
        return Arm(arm_id=arm_id)
    calls_usd = (own.metrics.model_cost_usd + own.metrics.tool_cost_usd) / own.metrics.attempts if own.metrics else None
    return Arm(
        arm_id=arm_id, case=own, source=own.source, tasks=own.tasks, basis=own.basis, mean_trace_cost_usd=calls_usd
    )


def _method(plan: Plan) -> Method:
    return Method(
        confidence_level=plan.confidence_level,
        candidates=len(plan.arms) - 1,
        net_margin=USUAL_MARGIN if plan.max_net_loss_rate is None else plan.max_net_loss_rate,
        bootstrap_samples=plan.bootstrap_samples,
        seed=plan.seed,
        candidate_cost_cap_usd=plan.candidate_cost_cap_usd,
    )


def _decide(
    case: FrontierCase, plan: Plan, pairing: Pairing, decided: Mapping[str, DecidedArm], processes: int
) -> FrontierCase:
    results = {arm: pairing.line_up(found.attempts) for arm, found in decided.items()}
    case = with_bounds(case, pairing, results, _method(plan), processes)
    reference = results[plan.reference_arm]
    rows = [
        judge(row, decided[row.candidate_arm].case, plan, pairing, reference, results[row.candidate_arm])
        for row in case.comparisons
    ]
    return concluded(case, plan, rows)


def _as_confirmation(
    case: FrontierCase, plan: Plan, pairing: Pairing, folder: Path, judging: Judging, options: ReadOptions
) -> FrontierCase:
    """Raises `EvidenceError` unless the study can confirm the one that it names."""
    file = confirmation.selecting_file(plan, folder, options)
    stopped = confirmation.stopped_arms(file, options)
    selecting = run_frontier(file, judging.checks, options=options, accept=judging.accept, drop=stopped)
    if problems := [
        *confirmation.term_problems(plan, pairing, file, options),
        *confirmation.selection_problems(plan, selecting),
        *confirmation.policy_problems(case, selecting),
    ]:
        raise EvidenceError(problems)
    unproven = BY_ID_ONLY in selecting.warnings and BY_ID_ONLY not in case.warnings
    return replace(case, warnings=case.warnings + (_NEW_BY_ID_ONLY,) * unproven)


def _drop_problems(plan: Plan, drop: Sequence[str]) -> Iterator[Problem]:
    candidates = [arm for arm in plan.order if arm != plan.reference_arm]
    for arm in drop:
        if arm not in candidates:
            fix = f"Name one of {listed(candidates, 20)}."
            yield Problem(code="unknown-arm", where="--drop", problem=f"{quoted(arm)} is not a candidate", fix=fix)
    if candidates and set(candidates) <= set(drop):
        fix = f"There is nothing to decide, so keep {quoted(plan.reference_arm)}."
        yield Problem(code="bad-option", where="--drop", problem="leaves no candidate", fix=fix)


def _cap_problems(plan: Plan, arms: Mapping[str, DecidedArm]) -> Iterator[Problem]:
    """A cost above the cap voids the guarantee, and is never clipped."""
    cap = plan.candidate_cost_cap_usd
    if cap is None:
        return
    for arm, found in arms.items():
        if arm == plan.reference_arm:
            continue
        costs_usd = {task: cost_usd for task, (_, cost_usd) in found.attempts.items()}
        if (own := found.sample) is not None:
            costs_usd = {
                task: calls_usd + own.outcomes_usd.get(task, own.assumed_usd)
                for task, calls_usd in own.calls_usd.items()
            }
        over = [task for task, cost_usd in costs_usd.items() if rounded(cost_usd) > cap]
        if over:
            problem = f"the cost of {{tasks}} is above candidate_cost_cap_usd, {usd(cap)}"
            fix = "Plan a new study with a cap that the candidate keeps to."
            yield about_tasks(over, f"arm {quoted(arm)}", problem, fix, code="cost-above-cap")


def _task_problems(
    plan: Plan, where: str, pairing: Pairing, digest: str | None, arms: Mapping[str, DecidedArm]
) -> Iterator[Problem]:
    if digest != plan.task_manifest_digest.lower():
        problem = f"its digest is {digest}, and the plan froze {plan.task_manifest_digest}"
        fix = "Restore the frozen file, or plan a new study."
        yield Problem(code="frozen-file-changed", where=plan.task_manifest, problem=problem, fix=fix)
    yield from task_problems(plan, pairing, plan.task_manifest, where)
    for arm, found in arms.items():
        yield from pairing.mismatches(found.task_ids, found.identities, f"arm {quoted(arm)}")


def _arm_problems(plan: Plan, arms: Mapping[str, DecidedArm]) -> Iterator[Problem]:
    for arm, found in arms.items():
        is_reference = arm == plan.reference_arm
        yield from in_arm(arm, blocking(found.case, is_reference))
        if is_reference and found.sample:
            yield from free_reference(arm, found.sample.mean_cost_usd([]))
        elif is_reference and found.case.metrics:
            yield from free_reference(arm, found.case.metrics.total_effective_cost_usd)


def _warnings(plan: Plan, pairing: Pairing | None, cases: Mapping[str, AssuranceCase]) -> Iterator[str]:
    if not plan.predeclared:
        yield NOT_PREDECLARED
    if pairing is not None and any(map(matched_by_id, pairing.tasks)):
        yield BY_ID_ONLY
    first: dict[str | None, str] = {}
    for arm, own in cases.items():
        twin = first.setdefault(own.evidence_digest, arm)
        if twin != arm:
            yield f"Arms {quoted(twin)} and {quoted(arm)} hold the same evidence."
    retained = ("Argument values were retained, so its bundle may hold private data.",)
    yield from merged_warnings({arm: own.warnings + retained * own.arguments_retained for arm, own in cases.items()})
