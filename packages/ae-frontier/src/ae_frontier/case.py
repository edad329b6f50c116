"""What a study finds. These structs need no numpy."""

from collections.abc import Sequence
from enum import StrEnum
from fractions import Fraction

from msgspec import Struct
from msgspec.structs import replace

from ae_frontier.planning.plan import Plan, adjusted_alpha
from ae_frontier.stats.net import NetFinding
from ae_kernel import AssuranceCase, Problem
from ae_kernel.costing.costs import CostBasis, TaskCost
from ae_kernel.phrases import counted


class FrontierDecision(StrEnum):
    """Whether to switch to another configuration."""

    ADOPT = "ADOPT"
    HOLD = "HOLD"
    INCOMPLETE = "INCOMPLETE"
    EXPLORATORY = "EXPLORATORY"
    """Bounds from results alone, which permit nothing."""


class Method(Struct, frozen=True, kw_only=True):
    """How the bounds are computed, with or without a plan."""

    confidence_level: float
    candidates: int
    net_margin: float
    bootstrap_samples: int
    seed: int
    candidate_cost_cap_usd: float | None = None

    @property
    def alpha(self) -> Fraction:
        """The level of every test."""
        return adjusted_alpha(self.confidence_level, self.candidates)


class Arm(Struct, frozen=True, kw_only=True):
    """One configuration. Its figures are `None` when the study is incomplete."""

    arm_id: str
    case: AssuranceCase | None = None
    """Its own decision, which results alone do not give."""
    source: str | None = None
    tasks: tuple[TaskCost, ...] = ()
    """Only if they were asked for."""
    basis: CostBasis | None = None
    paired_tasks: int | None = None
    tasks_run: int | None = None
    """Of a group that shares no task with the others, as is `judged_tasks`."""
    judged_tasks: int | None = None
    acceptable_rate: float | None = None
    mean_effective_cost_usd: float | None = None
    mean_trace_cost_usd: float | None = None
    """The part of that which its calls cost."""
    dominated: bool | None = None
    """Another arm is as good and as cheap, and better at one of the two."""


class ArmAssumption(Struct, frozen=True, kw_only=True):
    """A stated value, and how many unknown ones it filled in one arm."""

    arm_id: str
    field: str
    value: float
    filled: int


class Subgroup(Struct, frozen=True, kw_only=True):
    """A candidate's quality on the tasks of one subgroup."""

    name: str
    paired_tasks: int
    harmful_regressions: int
    breakage_rate_upper: float
    net_change_lower: float
    vetoes: bool


class NextLabel(Struct, frozen=True, kw_only=True):
    """One answer that needs a label."""

    arm_id: str
    task_id: str


class PairSample(Struct, frozen=True, kw_only=True):
    """The labels that one comparison rests on, and those that it still needs."""

    pairs: int
    """The settled ones at the start of the sample order."""
    labels: int
    costs_of_all_pairs: bool
    """Whether the saving rests on every task. It rests on the sample once an outcome has a cost of its own."""
    undecided: tuple[str, ...] = ()
    """The tests that are neither passed nor lost, in the words of `failed`."""
    more_labels: int = 0
    """A rough estimate. It is 0 once no label of this candidate can change the decision."""
    next_task_ids: tuple[str, ...] = ()
    next_labels: tuple[NextLabel, ...] = ()


class Comparison(Struct, frozen=True, kw_only=True):
    """One candidate against the reference, task by task. An undefined number is `None`."""

    candidate_arm: str
    eligible: bool = False
    reasons: tuple[str, ...] = ()
    """Why it is not eligible."""
    failed: tuple[str, ...] = ()
    """The same in a word each: `decision`, `breakage`, `net`, `subgroup` or `cost`."""
    paired_tasks: int
    adjusted_alpha: float
    harmful_regressions: int | None = None
    beneficial_changes: int | None = None
    breakage_rate: float | None = None
    breakage_rate_upper: float | None = None
    conditional_breakage_rate: float | None = None
    acceptable_rate_delta: float | None
    net_change_lower: float
    net_change_upper: float
    net_finding: NetFinding
    tasks_to_decide: int | None = None
    """For an undecided finding: about how many tasks in all would decide it, at the observed rates."""
    break_even_value_usd: float | None
    mean_cost_reduction_rate: float
    cost_reduction_rate_lower: float | None
    unseen_incident_loss_usd: float | None = None
    harmful_task_ids: tuple[str, ...] = ()
    beneficial_task_ids: tuple[str, ...] = ()
    always_broken_task_ids: tuple[str, ...] = ()
    """With repeated trials: the reference passes every trial, and the candidate none."""
    flaky_task_ids: tuple[str, ...] = ()
    """With repeated trials: the other tasks that are harmful, or that the candidate passes less often."""
    subgroups: tuple[Subgroup, ...] = ()
    sampling: PairSample | None = None

    @property
    def judged_pairs(self) -> int:
        """Those that its quality is known by."""
        return self.sampling.pairs if self.sampling else self.paired_tasks


class FrontierCase(Struct, frozen=True, kw_only=True):
    """A study's decision and all that it rests on. With `problems` it has comparisons only if a sample needs more labels."""

    decision: FrontierDecision = FrontierDecision.INCOMPLETE
    selected_arm: str | None = None
    reference_arm: str | None = None
    problems: tuple[Problem, ...] = ()
    assumptions: tuple[ArmAssumption, ...] = ()
    warnings: tuple[str, ...] = ()
    confirmed: bool = False
    """The selected arm was selected before, by a study of other tasks."""
    trials: int = 1
    noise_floor: float | None = None
    cost_components: tuple[str, ...] = ()
    """What the costs of results without a policy consist of."""
    has_unpriced_minutes: bool = False
    """Whether the savings leave out people's recorded time."""
    method: Method | None = None
    plan: Plan | None = None
    plan_digest: str | None = None
    task_manifest_digest: str | None = None
    arms: tuple[Arm, ...] = ()
    """The reference, then the candidates by ID."""
    comparisons: tuple[Comparison, ...] = ()
    accepted: tuple[str, ...] = ()
    """The codes of the doubts that the user accepts, in any arm."""
    cautions: tuple[str, ...] = ()
    """The warnings that belong in a report's opening lines."""
    dropped_arms: tuple[str, ...] = ()
    """The candidates that were stopped. They still count in the adjustment."""
    paired_by: str | None = None
    """The attribute by which the tasks of runs were paired, if not by their IDs."""
    unpaired_task_ids: tuple[str, ...] = ()
    """Those that some arm lacks, and that were left out on request."""
    sample_seed: int | None = None
    """That of the order, if the pairs are a sample."""
    unpaired: bool = False
    """Whether the arms are groups that share no task."""
    arm_by: str | None = None
    """The attribute that says which group a task is in, if one folder holds all."""
    by: tuple[str, ...] = ()
    """The attributes in which the groups should be alike."""
    plan_pinned: bool = False
    """Whether the caller named the plan's digest, and so had it from somewhere else than the plan's file."""

    def __repr__(self) -> str:
        return f"<FrontierCase {self.decision} of {counted(len(self.arms), 'arm')}>"

    @property
    def predeclared(self) -> bool:
        """Whether the plan says that it was frozen before the runs."""
        return self.plan is not None and self.plan.predeclared

    @property
    def more_labels(self) -> int:
        """About how many a sample still needs, for all candidates together."""
        return sum(row.sampling.more_labels for row in self.comparisons if row.sampling)

    def withheld(self, problems: Sequence[Problem]) -> "FrontierCase":
        """The same study as INCOMPLETE, for these problems."""
        return replace(
            self,
            decision=FrontierDecision.INCOMPLETE,
            selected_arm=None,
            confirmed=False,
            comparisons=(),
            problems=(*problems, *self.problems),
        )

    def arm(self, arm_id: str | None) -> Arm:
        """The arm with this ID. Raises `KeyError`."""
        return {arm.arm_id: arm for arm in self.arms}[arm_id or ""]
