"""Decide each arm on its own. Only what a study needs is kept, so a process holds one arm's events at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ae_adapters import ReadOptions
from ae_adapters.io.workers import started_map, worth_sharing
from ae_adapters.store.studies.study_files import arm_size_bytes, read_arm
from ae_frontier.deciding.arm_sample import OWN_ID, ArmSample, arm_sample
from ae_frontier.deciding.study_doubts import ArmDoubts, arm_doubts
from ae_frontier.planning.plan import Plan
from ae_kernel import (
    AssuranceCase,
    Baseline,
    CheckSpec,
    EvidenceBundle,
    EvidenceError,
    Policy,
    Problem,
    TaskIdentity,
    TraceEvent,
)
from ae_kernel.costing.costs import unrounded_cost_usd
from ae_kernel.costing.notes import HowToAssume
from ae_kernel.costing.pricing import PriceList, Unknown
from ae_kernel.engine import weighed
from ae_kernel.errors import Gather
from ae_kernel.evidence.join import refuse_pending_tasks
from ae_kernel.evidence.records import RateCard
from ae_kernel.phrases import quoted
from ae_kernel.sampling.standing import MORE_LABELS

_SHARE_FROM_BYTES = 2 * 1024**2  # less is read sooner than processes start


class Judging(Struct, frozen=True, kw_only=True):
    """What the caller adds to a plan."""

    checks: Sequence[CheckSpec] | None
    accept: Sequence[str] = ()
    drop: Sequence[str] = ()
    keep_tasks: bool = False


class DecidedArm(Struct, frozen=True, kw_only=True):
    """An arm's own case, and what it is compared by."""

    case: AssuranceCase
    attempts: dict[str, tuple[bool, float]]
    """Each task's outcome and effective cost. It is empty in a sample, and while a cost is unknown."""
    task_ids: frozenset[str]
    identities: tuple[TaskIdentity, ...]
    rates: RateCard
    unpriced: tuple[TraceEvent, ...]
    """One call of each kind that the rates could not price, so that its cost was assumed."""
    policy: Policy
    baseline: Baseline
    doubts: ArmDoubts
    sample: ArmSample | None = None
    """In a sampled study, once its costs are known."""


@contextmanager
def deciding_arms(
    plan: Plan, file: Path, options: ReadOptions, judging: Judging
) -> Iterator[Callable[[], tuple[dict[str, DecidedArm], list[Problem]]]]:
    """Gives a function that waits for the arms that can be read, and for the problems of the others.

    Large arms are decided in other processes while the block runs.
    """
    sizes = {arm: arm_size_bytes(file.parent / plan.arms[arm]) for arm in plan.order if arm not in judging.drop}
    is_large = worth_sharing(sum(sizes.values()), _SHARE_FROM_BYTES)
    shared = is_large and not judging.keep_tasks  # events are slow to send
    own_options = replace(options, processes=1) if shared else options
    attempt = partial(_arm_or_problems, plan, file, own_options, judging)
    queue = sorted(sizes, key=lambda arm: -sizes[arm])

    def sorted_out() -> tuple[dict[str, DecidedArm], list[Problem]]:
        done = dict(zip(queue, results, strict=True))
        arms = {arm: found for arm in sizes if isinstance(found := done[arm], DecidedArm)}
        return arms, [problem for arm in sizes if isinstance(found := done[arm], list) for problem in found]

    with started_map(attempt, queue, options.processes if shared else 1) as results:
        if shared:
            import_module("ae_frontier.stats.bootstrap")  # numpy is slow to load, and this process would only wait
        yield sorted_out


def _arm_or_problems(
    plan: Plan, file: Path, options: ReadOptions, judging: Judging, arm: str
) -> DecidedArm | list[Problem]:
    gather = Gather()
    return gather(decide_arm, plan, arm, file, options, judging) or gather.problems


def decide_arm(plan: Plan, arm: str, file: Path, options: ReadOptions, judging: Judging) -> DecidedArm:
    """Read and decide the arm of the plan in `file`. Raises `EvidenceError`, naming the arm."""
    is_sampled = plan.sample_seed is not None
    try:
        bundle = read_arm(file, plan.arms[arm], options).accepting(*judging.accept)
        _require_the_plans_sample(bundle, plan)
        if not is_sampled:
            refuse_pending_tasks(bundle.outcomes, bundle.outcome_rows.origin.name)
    except EvidenceError as error:
        raise EvidenceError(in_arm(arm, error.problems)) from None
    case, underpricings = weighed(bundle, judging.checks, _how_to_assume(plan))
    case = replace(case, evidence_digest=bundle.digest)
    return DecidedArm(
        case=case if judging.keep_tasks else replace(case, tasks=()),
        attempts={
            task.task_id: (bool(task.acceptable), unrounded_cost_usd(task)) for task in case.tasks if not is_sampled
        },
        task_ids=frozenset([task.task_id for task in bundle.tasks]),
        identities=bundle.task_manifest,
        rates=bundle.rates,
        unpriced=_unpriced(bundle) if bundle.policy.assume.unknown_event_cost_usd is not None else (),
        policy=bundle.policy,
        baseline=bundle.baseline,
        doubts=arm_doubts(case.doubts, underpricings, bundle, case.accepted),
        sample=arm_sample(case.tasks, bundle.policy, bundle.attributes.get(OWN_ID, {}))
        if is_sampled and case.tasks
        else None,
    )


def in_arm(arm: str, problems: Iterable[Problem]) -> list[Problem]:
    """The problems, placed in an arm."""
    return [replace(problem, where=f"arm {quoted(arm)}, {problem.where}") for problem in problems]


def blocking(own: AssuranceCase, is_reference: bool) -> Sequence[Problem]:
    """The problems of an arm that make the study incomplete. In a sample, the reference needs only its costs."""
    if own.sampling is not None and is_reference:
        return ()
    return [problem for problem in own.problems if problem.code != MORE_LABELS]


def _require_the_plans_sample(bundle: EvidenceBundle, plan: Plan) -> None:
    seed = bundle.policy.sampling.seed if bundle.policy.sampling else None
    if seed == plan.sample_seed:
        return
    if plan.sample_seed is None:
        problem = "has sampling, and the plan is for a label on every task"
        fix = "Label every task and remove sampling from the policy, or plan the study from the sampled folders."
    else:
        problem = f"does not have the plan's sample, whose seed is {plan.sample_seed}"
        fix = "Make the arm with init --like, from a folder that has that seed."
    raise EvidenceError(code="sampled-arm", where=bundle.places.policy, problem=problem, fix=fix)


def _how_to_assume(plan: Plan) -> HowToAssume:
    """A study has no --assume of its own, since each arm's policy holds its assumptions."""
    command = "convert" if plan.predeclared else "plan RESULTS or convert"
    return HowToAssume(by_flag=f"in every arm, with {command} --assume")


def _unpriced(bundle: EvidenceBundle) -> tuple[TraceEvent, ...]:
    prices, kinds = PriceList(bundle.rates), dict[object, TraceEvent]()
    for event in bundle.events:
        if isinstance(why := prices.cost_usd(event, 0), Unknown):
            buckets = (event.cache_read_tokens, event.cache_write_tokens, event.cache_write_1h_tokens)
            kinds.setdefault((why, *map(bool, buckets)), event)
    return tuple(kinds.values())
