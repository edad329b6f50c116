"""Write a study's plan and task manifest, so that nobody computes a digest by hand."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ae_adapters.store.studies.study_files import write_study
from ae_adapters.store.studies.task_manifest import document_digest, manifest_digest
from ae_frontier.deciding.pairing import Pairing
from ae_frontier.deciding.quality import task_problems
from ae_frontier.planning.plan import MAX_RESAMPLES, Plan, adjusted_alpha, least_resamples, plan_problems
from ae_kernel import EvidenceBundle, EvidenceError, TaskIdentity
from ae_kernel.evidence.validation import conform
from ae_kernel.phrases import quoted

TASK_MANIFEST_NAME = "task-manifest.json"
_USUAL_RESAMPLES = 20_000
_WINDOWS_DEVICE = re.compile(r"(?i)(?:con|prn|aux|nul|(?:com|lpt)[0-9¹²³])(?:\.|$)")


def draft_plan(tasks: Sequence[TaskIdentity], arms: Iterable[str], settings: Mapping[str, Any], where: str) -> Plan:
    """A sound plan over these tasks and arms. `settings` holds plan keys. Raises `EvidenceError`."""
    paths, pairing = _arm_paths(arms), Pairing(tasks)
    defaults = {"schema_version": 1, "confidence_level": 0.95, "seed": 1, "min_paired_tasks": len(pairing.tasks)}
    frozen = {"arms": paths, "task_manifest": TASK_MANIFEST_NAME, "task_manifest_digest": manifest_digest(tasks)}
    for name in (*paths, settings.get("experiment_id", "study")):
        if not name.strip() or name != name.encode(errors="replace").decode():
            raise EvidenceError(
                code="bad-value",
                where="plan",
                problem=f"{quoted(name)} is not a name",
                fix="Use UTF-8 text that is not blank.",
            )
    samples = resamples_for((defaults | dict(settings))["confidence_level"], len(paths) - 1)
    plan = conform(defaults | {"bootstrap_samples": samples} | dict(settings) | frozen, Plan, "plan")
    if problems := [*plan_problems(plan, "plan"), *task_problems(plan, pairing, where, "plan")]:
        raise EvidenceError(problems)
    return plan


def resamples_for(confidence_level: float, candidates: int) -> int:
    """The usual number of resamples, or as many as the tail needs."""
    return min(max(_USUAL_RESAMPLES, least_resamples(adjusted_alpha(confidence_level, candidates))), MAX_RESAMPLES)


def save_plan(plan: Plan, tasks: Sequence[TaskIdentity], bundles: Mapping[str, EvidenceBundle], folder: Path) -> str:
    """Write these arms and both manifests, so that a study never mixes two runs. Returns the plan's digest."""
    arms = {plan.arms[arm]: bundle for arm, bundle in bundles.items()}
    write_study(folder, plan, plan.task_manifest, tasks, arms)
    return document_digest(plan)


def _arm_paths(arms: Iterable[str]) -> dict[str, str]:
    """A file name for each arm that is safe on every system, and distinct even where case is ignored."""
    paths: dict[str, str] = {}
    taken = set()
    for arm in dict.fromkeys(arms):
        stem = re.sub(r"[^\w.-]+", "-", arm)[:60].strip(".-") or "arm"
        if _WINDOWS_DEVICE.match(stem):
            stem = f"arm-{stem}"
        while _folded(stem) in taken:
            stem += f"-{len(paths) + 1}"
        taken.add(_folded(stem))
        paths[arm] = f"arms/{stem}.json"
    return paths


def _folded(name: str) -> str:
    """Equal for names of one file. Windows compares capitals, and macOS folds case and composed letters."""
    return unicodedata.normalize("NFD", name.upper().casefold())
