"""`plan`: freeze a study, before any run or from results."""

import os
import shlex
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ae_adapters.bundles.json_source import bundle_json
from ae_adapters.studies.study_files import PLAN_NAME, inside, plan_file
from ae_adapters.studies.task_list import read_task_list
from ae_adapters.system.files import write_together
from ae_cli.console.output import protect, say, warn, working
from ae_cli.exits import UsageError
from ae_cli.inputs import given_fields, read_options
from ae_cli.result_arms import bundles_of, read_arms, unknowns
from ae_frontier import run_frontier
from ae_frontier.deciding import confirmation
from ae_frontier.deciding.pairing import Pairing, read_pairing
from ae_frontier.deciding.quality import shortfall
from ae_frontier.from_results.arm_bundles import fitted, shared_identities
from ae_frontier.planning.plan import Confirms, Plan, Tolerances, read_plan
from ae_frontier.planning.write_plan import TASK_MANIFEST_NAME, draft_plan, save_plan
from ae_kernel import EvidenceBundle, EvidenceError, TaskIdentity
from ae_kernel.errors import Gather
from ae_kernel.evidence.validation import conform
from ae_kernel.phrases import SHOWN, counted, listed

_FOR_RESULTS = ("policy", "baseline", "rates", "assume")
_Study = tuple[Plan, Sequence[TaskIdentity], dict[str, EvidenceBundle], list[str]]
"""What is to be written, and the lines that say what comes next."""


def run(args: Namespace) -> int:
    """Write the plan and its task manifest, and say what comes next."""
    if bool(args.results) == bool(args.tasks):
        raise UsageError("error: give either RESULTS, or --tasks with --arm for a study that has not run yet.")
    if args.tasks and any(getattr(args, flag) for flag in _FOR_RESULTS):
        raise UsageError(
            "error: --policy, --baseline, --rates and --assume go with RESULTS. Later arms bring their own."
        )
    if args.results and not (args.policy and args.baseline):
        raise UsageError("error: RESULTS need --policy FILE and --baseline FILE. Without them, use compare.")
    protect(_inputs(args), args.out / PLAN_NAME, args.out / TASK_MANIFEST_NAME)
    if args.results and (frozen := _earlier_plan(args)) and frozen.predeclared:
        return _add_arms(args, frozen)
    plan, tasks, bundles, steps = _from_results(args) if args.results else _from_tasks(args)
    digest, size = save_plan(plan, tasks, bundles, args.out), len(Pairing(tasks).tasks)
    if problem := shortfall(size, plan.tolerances, float(plan.alpha)):
        warn(f"The study is too small for any arm to be adopted: {problem}. Size it with agent-economics power.")
    say(
        f"Froze {counted(size, 'task')} and {len(plan.arms)} arms in {args.out / PLAN_NAME}",
        f"Plan digest: {digest}",
        *steps,
        _then(args.out),
    )
    return 0


def _add_arms(args: Namespace, plan: Plan) -> int:
    """Write results as the arms of a study that was frozen before them. The plan stays as it is."""
    file = args.out / PLAN_NAME
    if changed := [key for key, value in _stated_terms(args, plan).items() if value != getattr(plan, key)]:
        problem = f"is a predeclared study, whose {', '.join(changed)} cannot change"
        raise EvidenceError(
            code="plan-is-frozen", where=file.name, problem=problem, fix="Leave its terms out, or choose another --out."
        )
    with working("Reading the results"):
        arms = read_arms(args, args.arm or plan.order)
        if unplanned := [arm for arm in arms if arm not in plan.arms]:
            problem = f"is a predeclared study without the arm {listed(unplanned)}"
            raise EvidenceError(
                code="plan-is-frozen", where=file.name, problem=problem, fix=f"Name some of {listed(plan.arms, SHOWN)}."
            )
        pairing, _ = read_pairing(plan, file, read_options(args))
        bundles = bundles_of(args, fitted(arms, pairing), pairing.attempts)
        paths = {arm: inside(args.out, plan.arms[arm], f"{file.name}, arms") for arm in arms}
        if held := [plan.arms[arm] for arm, path in paths.items() if os.path.lexists(path)]:
            problem = f"already holds {listed(held)}, and the arms of a predeclared study are not overwritten"
            raise EvidenceError(
                code="not-overwritten",
                where=args.out.name,
                problem=problem,
                fix="Remove them first, or choose another --out.",
            )
        if unknown := unknowns(args, bundles):
            raise EvidenceError(unknown)
        write_together((paths[arm], bundle_json(bundle)) for arm, bundle in bundles.items())
    warn(*dict.fromkeys(warning for bundle in bundles.values() for warning in bundle.provenance.warnings))
    say(f"Wrote {counted(len(bundles), 'arm')} of the predeclared study in {args.out}", _then(args.out))
    return 0


def _stated_terms(args: Namespace, plan: Plan) -> dict[str, Any]:
    confirms = {"confirms": _inherited(args)["confirms"]} if args.selecting else {}
    return given_fields(args, Plan) | _subgroups(args, plan.tolerances) | confirms


def _subgroups(args: Namespace, overall: Tolerances) -> dict[str, Any]:
    groups = {name: conform(own, Tolerances, "--subgroup") if own else overall for name, own in args.subgroup or ()}
    return {"subgroups": dict(sorted(groups.items()))} if groups else {}


def _then(folder: Path) -> str:
    return f"Then: agent-economics frontier {_typed(folder / PLAN_NAME)} --output-dir {_typed(folder / 'report')}"


def _from_tasks(args: Namespace) -> _Study:
    tasks, warnings = read_task_list(args.tasks, read_options(args))
    plan = _draft(args, tasks, [args.reference_arm, *args.arm], args.tasks.name)
    earlier = _earlier_plan(args)
    if earlier != plan and _holds_arms(args.out, plan, earlier):
        plan = replace(plan, predeclared=False)
        warnings.append("The folder already holds results, so this plan is marked as not predeclared.")
    warn(*warnings)
    commands = [f"  agent-economics convert EVIDENCE --out {_typed(args.out / path)}" for path in plan.arms.values()]
    at_once = f"--reference {shlex.quote(plan.reference_arm)} --policy FILE --baseline FILE --out {_typed(args.out)}"
    commands += ["Or, from tables or eval logs:", f"  agent-economics plan RESULTS {at_once}"]
    return (
        plan,
        tasks,
        {},
        ["Next: commit both manifests, run each arm on every task, and write its bundle:", *commands],
    )


def _from_results(args: Namespace) -> _Study:
    with working("Reading the results"):
        arms = read_arms(args, args.arm and [args.reference_arm, *args.arm])
        tasks = shared_identities(arms, args.reference_arm)
        bundles = bundles_of(args, arms, tasks)
        plan = replace(_draft(args, tasks, list(bundles), "the results"), predeclared=False)
        if _earlier_plan(args) is None and _holds_arms(args.out, plan, None):
            problem = "holds other arms, which are not overwritten"
            raise EvidenceError(
                code="not-overwritten", where=args.out.name, problem=problem, fix="Choose another --out."
            )
        protect(_inputs(args), *(args.out / path for path in plan.arms.values()))
        unknown = unknowns(args, bundles)
    warn(*dict.fromkeys(warning for bundle in bundles.values() for warning in bundle.provenance.warnings))
    warn(*(f"The study will be INCOMPLETE. {problem}" for problem in unknown))
    return plan, tasks, bundles, ["It is marked as not predeclared, since the results came first."]


def _draft(args: Namespace, tasks: Sequence[TaskIdentity], arms: list[str], where: str) -> Plan:
    settings: dict[str, Any] = {"experiment_id": Path(os.path.realpath(args.out)).name or "study"}
    settings |= _inherited(args) | given_fields(args, Plan)
    overall = Tolerances(**{key: settings.get(key) for key in Tolerances.__struct_fields__})
    if overall.rule is None or "min_cost_reduction_rate" not in settings:
        raise UsageError("error: give --min-cost-reduction-rate, and --max-breakage-rate, --max-net-loss-rate or both.")
    settings["quality_rule"] = overall.rule
    plan = draft_plan(tasks, arms, settings | _subgroups(args, overall), where)
    if plan.confirms:
        file, options = plan_file(args.selecting), read_options(args)
        if problems := list(confirmation.term_problems(plan, Pairing(tasks), file, options)):
            raise EvidenceError(problems)
        selecting = run_frontier(file, args.checks, options=options)
        warn(*(f"The study will be INCOMPLETE. {p}" for p in confirmation.selection_problems(plan, selecting)))
    return plan


def _inherited(args: Namespace) -> dict[str, Any]:
    """A confirmation starts from the terms of the plan that it confirms."""
    if args.selecting is None:
        return {}
    file = plan_file(args.selecting)
    selecting, digest = read_plan(file, read_options(args))
    path = Path(os.path.relpath(os.path.realpath(file), os.path.realpath(args.out))).as_posix()
    terms = {
        key: getattr(selecting, key) for key in (*confirmation.TERMS, "confidence_level", "candidate_cost_cap_usd")
    }
    return terms | {"confirms": Confirms(plan=path, plan_digest=digest)}


def _inputs(args: Namespace) -> list[Path]:
    selecting = args.selecting and plan_file(args.selecting)
    return [*args.results, *filter(None, (args.tasks, args.policy, args.baseline, args.rates, selecting))]


def _typed(path: Path) -> str:
    """A path as it is typed in a shell."""
    return shlex.quote(path.as_posix())


def _earlier_plan(args: Namespace) -> Plan | None:
    return (Gather()(read_plan, args.out / PLAN_NAME, read_options(args)) or (None, None))[0]


def _holds_arms(folder: Path, plan: Plan, earlier: Plan | None) -> bool:
    paths = [*plan.arms.values(), *(earlier.arms.values() if earlier else ())]
    return any(os.path.exists(folder / path) for path in paths)  # noqa: PTH110
