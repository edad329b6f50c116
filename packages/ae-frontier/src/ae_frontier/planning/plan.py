"""The frozen plan of a study, and the rules that make it usable."""

from collections.abc import Collection, Iterator
from fractions import Fraction
from math import ceil
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, field
from msgspec.structs import replace

from ae_adapters import ReadOptions
from ae_adapters.store.studies.study_files import read_plan_document
from ae_adapters.store.studies.task_manifest import document_digest
from ae_kernel import Problem
from ae_kernel.evidence.records import Name, PositiveCount, Record, Sha256
from ae_kernel.evidence.validation import conform
from ae_kernel.numeric.rounding import exact
from ae_kernel.phrases import listed, quoted

MAX_ARMS = 200
MAX_RESAMPLES = 1_000_000
TAIL_RESAMPLES = 20

Tolerance = Annotated[float, Meta(ge=0, lt=1, description="a number from 0 to below 1, such as 0.05 for 5%")]
StudyConfidence = Annotated[float, Meta(ge=0.8, lt=1, description="a number from 0.8 to below 1, such as 0.95")]
Resamples = Annotated[int, Meta(ge=1, le=MAX_RESAMPLES, description="a whole number up to the limit of 1,000,000")]
Seed = Annotated[int, Meta(ge=0, description="a whole number, 0 or more")]


Cap = Annotated[float, Meta(ge=1e-9, le=1e15, description="an amount above 0")]
RULES = {
    "breakage": ("max_breakage_rate",),
    "net": ("max_net_loss_rate",),
    "both": ("max_breakage_rate", "max_net_loss_rate"),
}


class Tolerances(Record, frozen=True, kw_only=True):
    """The harm that a set of tasks may take. Each that is set governs."""

    max_breakage_rate: Tolerance | None = None
    max_net_loss_rate: Tolerance | None = None

    @property
    def rule(self) -> str | None:
        """The `quality_rule` that names exactly these."""
        stated = tuple(key for key in RULES["both"] if getattr(self, key) is not None)
        return next((rule for rule, keys in RULES.items() if keys == stated), None)


class Confirms(Record, frozen=True, kw_only=True):
    """The study that selected this plan's only candidate."""

    plan: Name
    plan_digest: Sha256


class SettingDigests(Record, frozen=True, kw_only=True):
    """The settings that every arm must have. One that is left out need only be alike in all arms."""

    policy: Sha256 | None = None
    baseline: Sha256 | None = None
    rates: Sha256 | None = None


class Plan(Record, frozen=True, kw_only=True):
    """What was decided before any result was seen. Paths are relative to the plan's file."""

    schema_version: int
    experiment_id: Name
    reference_arm: Name
    arms: dict[Name, Name]
    quality_rule: Literal["breakage", "net", "both"] = "breakage"
    max_breakage_rate: Tolerance | None = None
    max_net_loss_rate: Tolerance | None = None
    min_cost_reduction_rate: Tolerance
    confidence_level: StudyConfidence
    bootstrap_samples: Resamples
    seed: Seed
    min_paired_tasks: PositiveCount
    task_manifest: Name
    task_manifest_digest: Sha256
    candidate_cost_cap_usd: Cap | None = None
    subgroups: dict[Name, Tolerances] = field(default_factory=dict)
    confirms: Confirms | None = None
    predeclared: bool = True
    setting_digests: SettingDigests | None = None
    sample_seed: Seed | None = None
    """With it, the study is decided from labels on the first tasks of this order."""

    @property
    def tolerances(self) -> Tolerances:
        """Those for all tasks."""
        return Tolerances(max_breakage_rate=self.max_breakage_rate, max_net_loss_rate=self.max_net_loss_rate)

    @property
    def order(self) -> list[str]:
        """The reference, then the candidates by ID."""
        return sorted(self.arms, key=lambda arm: (arm != self.reference_arm, arm))

    @property
    def alpha(self) -> Fraction:
        """The level of every test."""
        return adjusted_alpha(self.confidence_level, len(self.arms) - 1)


def adjusted_alpha(confidence_level: float, candidates: int) -> Fraction:
    """The allowed error, split over two tests for each candidate. A fraction, since floats miscount the tail."""
    return (1 - exact(confidence_level)) / (2 * max(candidates, 1))


def least_resamples(alpha: Fraction) -> int:
    """The fewest resamples that leave enough in the tail."""
    return ceil(TAIL_RESAMPLES / alpha)


def read_plan(path: Path, options: ReadOptions) -> tuple[Plan, str]:
    """The plan and its digest. Raises `EvidenceError` if it does not have a plan's keys and types."""
    document = read_plan_document(path, options)
    plan = conform(document, Plan, path.name)
    arms = {arm: plan.arms[arm] for arm in plan.order}
    subgroups = dict(sorted(plan.subgroups.items()))
    return replace(plan, arms=arms, subgroups=subgroups), document_digest(document)


def plan_problems(plan: Plan, where: str) -> Iterator[Problem]:
    """What is wrong with the plan itself, whatever the evidence."""
    yield from arm_problems(plan.arms, plan.reference_arm, where)
    for key in RULES["both"]:  # so that deleting a line never loosens the rule
        needed = key in RULES[plan.quality_rule]
        stated = getattr(plan, key) is not None
        if needed != stated:
            verb, action = ("needs", "Add") if needed else ("does not use", "Remove")
            problem = f"quality_rule {quoted(plan.quality_rule)} {verb} {key}"
            fix = f"{action} it, or set quality_rule to {plan.tolerances.rule or 'another rule'}."
            yield Problem(code="bad-plan", where=where, problem=problem, fix=fix)
    for name, tolerances in plan.subgroups.items():
        if tolerances.rule is None:
            fix = "Give it max_breakage_rate, max_net_loss_rate or both."
            yield Problem(code="bad-plan", where=where, problem=f"subgroup {quoted(name)} has no tolerance", fix=fix)
    least = least_resamples(plan.alpha)
    if plan.bootstrap_samples < least:
        problem = (
            f"{plan.bootstrap_samples} resamples leave fewer than {TAIL_RESAMPLES} in the tail that sets the bound"
        )
        fix = f"Set bootstrap_samples to {least} or more."
        if least > MAX_RESAMPLES:
            fix = f"It would take {least}, over the limit of {MAX_RESAMPLES:,}: lower confidence_level or drop arms."
        yield Problem(code="bad-plan", where=where, problem=problem, fix=fix)


def arm_problems(arms: Collection[str], reference: str, where: str) -> Iterator[Problem]:
    """Why these arms cannot be compared."""
    if reference not in arms:
        problem = f"reference_arm {quoted(reference)} is not an arm"
        yield Problem(code="unknown-arm", where=where, problem=problem, fix=f"Name one of {listed(arms, 20)}.")
    if len(arms) < 2:
        yield Problem(
            code="bad-plan",
            where=where,
            problem="there is no candidate",
            fix="Add an arm to compare with the reference.",
        )
    if len(arms) > MAX_ARMS:
        problem = f"has {len(arms):,} arms, over the limit of {MAX_ARMS}"
        yield Problem(
            code="too-large", where=where, problem=problem, fix="Screen the candidates first, and plan the best."
        )
