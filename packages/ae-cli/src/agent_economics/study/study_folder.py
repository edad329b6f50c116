"""The folder of a study: its plan, its task manifest and its arms. Nothing that was frozen is overwritten."""

import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import astuple, replace

from ae_adapters.families.attempts.attempts import ArmResults
from ae_adapters.io.memory import Readable
from ae_adapters.io.writing import write_together
from ae_adapters.store.bundles.json_source import bundle_json
from ae_adapters.store.studies.study_files import PLAN_NAME, inside, plan_file, read_arm
from ae_adapters.store.studies.task_list import read_task_list
from ae_frontier import run_frontier
from ae_frontier.deciding import confirmation
from ae_frontier.deciding.pairing import Pairing, read_pairing
from ae_frontier.deciding.quality import shortfall
from ae_frontier.from_results.arm_bundles import fitted, shared_identities
from ae_frontier.planning.frozen_settings import departures, digests_of
from ae_frontier.planning.plan import Plan, read_plan
from ae_frontier.planning.trials import repeated
from ae_frontier.planning.write_plan import TASK_MANIFEST_NAME, draft_plan, save_plan
from ae_kernel import CheckSpec, EvidenceBundle, EvidenceError, Outcome, TaskIdentity
from ae_kernel.phrases import SHOWN, counted, listed
from agent_economics.inputs.files import protect, protect_output
from agent_economics.inputs.kinds import kind_of
from agent_economics.options import stated
from agent_economics.results import Written
from agent_economics.study.arms import in_candidates_order, paired
from agent_economics.study.result_arms import ResultsInput, unknowns
from agent_economics.study.terms import Terms

_NOT_ALL_FROZEN = (
    "The limits can still be chosen after the results are known. To freeze them, give --policy and --baseline."
)
_COPIED = "The study holds copies of the samples, so run plan again after labelling."
_IN_PLACE = "To label it in one sitting with review, keep the arms' folders inside the study's."
_PLANS_ORDER = (
    "The sample follows the plan's task IDs, and not the rows of outcomes.csv. status names the next to label."
)
_NO_CAP = (
    "If any task is handed over or has a cost of its own, a sample cannot decide this study without "
    "--candidate-cost-cap-usd, which cannot be added later."
)


class _Facts(Struct, kw_only=True):
    plan_digest: str
    predeclared: bool
    tasks: int
    arms: Sequence[str]
    written_arms: Sequence[str]


class StudyFolder:
    """Raises `UsageError` if an input would be overwritten. Its methods raise `EvidenceError`."""

    def __init__(self, terms: Terms, inputs: Sequence[object], checks: Sequence[CheckSpec] | None) -> None:
        self._terms, self._inputs, self._checks = terms, inputs, checks
        self._path = terms.folder
        self._plan_file = terms.folder / PLAN_NAME
        self._reference: str = terms.fields["reference_arm"]
        self._warnings: list[str] = []
        protect(inputs, [self._plan_file, self._path / TASK_MANIFEST_NAME], own_study=self._path)
        if kind_of(self._plan_file) != "plan":
            protect_output(inputs, [self._plan_file, self._path / TASK_MANIFEST_NAME])
        self._earlier: Plan | None
        try:
            self._earlier, self._earlier_digest = read_plan(self._plan_file, terms.options)
        except EvidenceError:
            self._earlier = None

    def freeze_tasks(self, task_list: Readable, candidates: Sequence[str], trials: int, given: ResultsInput) -> Written:
        """Write the plan of a study that has not run yet, with the digests of the `given` settings."""
        tasks, warnings = read_task_list(task_list, self._terms.options)
        tasks = repeated(tasks, trials)
        plan = self._draft(tasks, [self._reference, *candidates], task_list.name, given.stated_seed())
        plan = replace(plan, setting_digests=given.setting_digests() if given.settings else None)
        self._warnings += warnings
        if plan.sample_seed is not None and plan.candidate_cost_cap_usd is None:
            self._warnings.append(_NO_CAP)
        if plan != self._earlier and self._holds_arms(plan):
            plan = replace(plan, predeclared=False)
            self._warnings.append("The folder already holds results, so this plan is marked as not predeclared.")
        folder = _typed(self._path)
        steps = [
            "Next: commit both manifests, run each arm on every task, and add the results:",
            f"  agent-economics plan RESULTS --reference {shlex.quote(plan.reference_arm)} --out {folder}",
            "RESULTS are evidence folders named after their arms, or tables or eval logs with --policy and --baseline.",
            f"To follow the runs, and stop an arm that is lost: agent-economics status {folder} RESULTS",
        ]
        are_limits_frozen = {"policy", "baseline"} <= given.settings.keys()
        return self._save(plan, tasks, {}, steps if are_limits_frozen else [_NOT_ALL_FROZEN, *steps])

    def write_results(self, results: ResultsInput, candidates: Sequence[str]) -> Written:
        """Write results as the arms of the plan that was frozen before them, or else with a new plan."""
        if self._earlier is not None and self._earlier.predeclared:
            return self._add_arms(self._earlier, results, candidates)
        arms = results.arms([self._reference, *candidates] if candidates else [])
        arms, _ = paired(arms, results.files, results.pairs)
        arms = in_candidates_order(arms, self._reference, results.pairs)
        tasks = shared_identities(arms, self._reference)
        was_sampled = self._earlier is not None and self._earlier.sample_seed is not None
        bundles = results.bundles(arms, tasks, was_sampled or self._terms.confirms_a_sample())
        plan = replace(self._draft(tasks, list(bundles), "the results", _seed_of(bundles)), predeclared=False)
        self._warn_of(bundles)
        problems = unknowns(bundles, self._reference, self._checks)
        self._warnings += [f"The study will be INCOMPLETE. {problem}" for problem in problems]
        if plan.sample_seed is not None and (places := results.places_within(self._path)):
            steps = [
                f"Next: agent-economics review {_typed(self._path)} --source ARM=EXPORT asks for the labels that it needs."
            ]
            return self._save(replace(plan, arms={arm: places[arm] for arm in plan.arms}), tasks, {}, steps)
        if self._earlier is None and self._holds_arms(plan):
            raise self._not_overwritten("holds other arms, which are not overwritten", "Choose another --out.")
        protect(self._inputs, [self._path / file for file in plan.arms.values()], own_study=self._path)
        steps = ["It is marked as not predeclared, since the results came first."]
        return self._save(plan, tasks, bundles, steps + [_COPIED, _IN_PLACE] * (plan.sample_seed is not None))

    def _add_arms(self, plan: Plan, results: ResultsInput, wanted: Sequence[str]) -> Written:
        changed = self._terms.changes_to(plan)
        if changed:
            problem = f"is a predeclared study, whose {', '.join(changed)} cannot change"
            raise _frozen(problem, "Leave its terms out, or choose another --out.")
        arms = results.arms(wanted) if wanted else self._planned(plan, results.arms([]))
        if results.pairs.only:
            raise _frozen(
                "is a predeclared study, whose tasks cannot be left out", "Leave out --paired-only, and run every task."
            )
        unplanned = [arm for arm in arms if arm not in plan.arms]
        if unplanned:
            problem = f"is a predeclared study without the arm {listed(unplanned)}"
            raise _frozen(problem, f"Name some of {listed(plan.arms, SHOWN)}.")

        pairing, _ = read_pairing(plan, self._plan_file, self._terms.options)
        bundles = results.bundles(fitted(arms, pairing), pairing.attempts, plan.sample_seed is not None)
        if _seed_of(bundles) != plan.sample_seed:
            fix = "Label every task if it has none. Otherwise make the arms with init --like the folder of its policy."
            raise _frozen("is a predeclared study, and the arms do not have its sample", fix)
        files = {arm: inside(self._path, plan.arms[arm], f"{PLAN_NAME}, arms") for arm in arms}
        held = [
            plan.arms[arm]
            for arm, file in files.items()
            if os.path.lexists(file) and not self._adds_labels(plan, arm, bundles[arm])
        ]
        if held:
            problem = f"already holds {listed(held)}, and the arms of a predeclared study are not overwritten"
            raise self._not_overwritten(problem, "Remove them first, or choose another --out.")
        problems = unknowns(bundles, plan.reference_arm, self._checks)
        for arm, bundle in bundles.items():
            problems += departures(plan, arm, digests_of(bundle.policy, bundle.baseline, bundle.rates))
        if problems:
            raise EvidenceError(problems)

        write_together((files[arm], bundle_json(bundle)) for arm, bundle in bundles.items())
        self._warn_of(bundles)
        lines = [f"Wrote {counted(len(bundles), 'arm')} of the predeclared study in {self._path}"]
        if plan.sample_seed is not None:
            lines += [_COPIED, *[_PLANS_ORDER] * bool(results.pairs.by)]
        absent = [arm for arm, file in plan.arms.items() if not os.path.lexists(self._path / file)]
        if absent:
            lines.append(
                f"It still lacks {listed(absent)}. For a candidate that you stopped, give frontier --drop ARM."
            )
        return self._written(plan, self._earlier_digest, len(pairing.tasks), bundles, lines)

    def _adds_labels(self, plan: Plan, arm: str, bundle: EvidenceBundle) -> bool:
        """Whether it is the sample that the study holds, with the same calls and all that its outcomes said."""
        if plan.sample_seed is None:
            return False
        held = read_arm(self._plan_file, plan.arms[arm], self._terms.options)
        outcomes = {outcome.task_id: outcome for outcome in bundle.outcomes}
        return list(held.events) == list(bundle.events) and all(
            _keeps(own, outcomes[own.task_id]) for own in held.outcomes
        )

    def _planned(self, plan: Plan, arms: dict[str, ArmResults]) -> dict[str, ArmResults]:
        """The arms that the plan names. If it names none of them, all are kept, to be refused by name."""
        planned = {arm: own for arm, own in arms.items() if arm in plan.arms}
        others = [arm for arm in arms if arm not in planned]
        if planned and others:
            self._warnings.append(f"Left out, since the plan has no such arm: {listed(others)}.")
        return planned or arms

    def _draft(self, tasks: Sequence[TaskIdentity], arms: list[str], where: str, sample_seed: int | None) -> Plan:
        plan = draft_plan(tasks, arms, self._terms.for_new_plan() | stated(sample_seed=sample_seed), where)
        if self._terms.confirms is None:
            return plan
        file, options = plan_file(self._terms.confirms), self._terms.options
        problems = list(confirmation.term_problems(plan, Pairing(tasks), file, options))
        if problems:
            raise EvidenceError(problems)
        selecting = run_frontier(file, self._checks, options=options, drop=confirmation.stopped_arms(file, options))
        for problem in confirmation.selection_problems(plan, selecting):
            self._warnings.append(f"The study will be INCOMPLETE. {problem}")
        return plan

    def _save(
        self, plan: Plan, tasks: Sequence[TaskIdentity], bundles: dict[str, EvidenceBundle], steps: list[str]
    ) -> Written:
        digest = save_plan(plan, tasks, bundles, self._path)
        size = len(Pairing(tasks).tasks)
        too_small = shortfall(size, plan.tolerances, float(plan.alpha), plan.sample_seed is not None)
        if too_small:
            self._warnings.append(
                f"The study is too small for any arm to be adopted: {too_small}. Size it with agent-economics power."
            )
        frozen = f"Froze {counted(size, 'task')} and {len(plan.arms)} arms in {self._plan_file}"
        return self._written(plan, digest, size, bundles, [frozen, f"Plan digest: {digest}", *steps])

    def _written(
        self, plan: Plan, digest: str, tasks: int, bundles: Mapping[str, EvidenceBundle], lines: list[str]
    ) -> Written:
        facts = _Facts(
            plan_digest=digest, predeclared=plan.predeclared, tasks=tasks, arms=plan.order, written_arms=sorted(bundles)
        )
        then = f"Then: agent-economics frontier {_typed(self._plan_file)} --output-dir {_typed(self._path / 'report')}"
        return Written(facts, [*lines, then], self._warnings)

    def _warn_of(self, bundles: Mapping[str, EvidenceBundle]) -> None:
        self._warnings += dict.fromkeys(text for bundle in bundles.values() for text in bundle.provenance.warnings)

    def _holds_arms(self, plan: Plan) -> bool:
        files = [*plan.arms.values(), *(self._earlier.arms.values() if self._earlier else ())]
        return any(os.path.exists(self._path / file) for file in files)  # noqa: PTH110

    def _not_overwritten(self, problem: str, fix: str) -> EvidenceError:
        return EvidenceError(code="not-overwritten", where=self._path.name, problem=problem, fix=fix)


def _keeps(before: Outcome, now: Outcome) -> bool:
    """Blanks may have been filled. A task that was open may have closed in any way."""
    return before.disposition == "pending" or all(
        old in (None, new) for old, new in zip(astuple(before), astuple(now), strict=True)
    )


def _seed_of(bundles: Mapping[str, EvidenceBundle]) -> int | None:
    return next((bundle.policy.sampling.seed for bundle in bundles.values() if bundle.policy.sampling), None)


def _frozen(problem: str, fix: str) -> EvidenceError:
    return EvidenceError(code="plan-is-frozen", where=PLAN_NAME, problem=problem, fix=fix)


def _typed(path: Path) -> str:
    """A path as it is typed in a shell."""
    return shlex.quote(path.as_posix())
