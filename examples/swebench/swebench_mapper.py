"""`source.public-swebench-mini-agent@1`: the public mini-SWE-agent runs on SWE-bench Verified, as bundles.

It uses only `ae_kernel` and `ae_adapters`. README.md beside it says where the data is, and whose it is.
"""

import argparse
import hashlib
import re
import sys
from pathlib import Path
from typing import Any

import msgspec

from ae_adapters import save_bundle, save_task_manifest
from ae_kernel import (
    Assumptions,
    Baseline,
    EvidenceBundle,
    EvidenceError,
    Outcome,
    Policy,
    TaskIdentity,
    TraceEvent,
    make_evidence_bundle,
)

PINNED_LEADERBOARD = "91bb31c7b8b6b0a8cf9d3210c9f40c45c8d7e00341f33fc81768d51f487914d2"
RUN_NAME = re.compile(r"\d{8}_mini-v[\d.]+[_-](?P<model>[\w.-]+)")

# The data has costs and test results only. All that follows is our assumption.
BASELINE = Baseline(
    name="an engineer", cost_per_attempt_usd=75, acceptable_rate=0.95, value_per_acceptable_outcome_usd=100
)
POLICY = Policy(
    human_hourly_cost_usd=75,
    min_acceptable_rate=0.7,
    max_cost_per_acceptable_outcome_usd=25,
    max_p95_task_cost_usd=20,
    max_trace_cost_per_task_usd=10,
    max_calls_per_task=250,
    assume=Assumptions(business_value_usd=100, human_minutes=0, remediation_cost_usd=0, incident_loss_usd=0),
)
CAVEAT = "The runs record only cost, calls and test results. The value, the baseline and the policy are assumed."


class Attempt(msgspec.Struct):
    """One instance of one run."""

    api_calls: int
    resolved: bool
    cost: float | None = None


Run = dict[str, Attempt]


class Entry(msgspec.Struct):
    """One row of the leaderboard."""

    folder: str
    resolved: float
    per_instance_details: Run | None = None


def read_runs(source: Path) -> tuple[dict[str, Run], list[str]]:
    """The runs in a folder of per-instance files, one such file, or `leaderboards.json`; and doubts about them."""
    files = sorted(source.glob("*.json")) if source.is_dir() else [source]
    if runs := {file.stem: _decode(file, Run) for file in files if RUN_NAME.fullmatch(file.stem)}:
        return runs, []
    return _read_leaderboard(source / "leaderboards.json" if source.is_dir() else source)


def to_bundle(name: str, run: Run, warnings: list[str]) -> EvidenceBundle:
    """One run as evidence. A row stands for all the calls of an attempt; a cost of 0 means that it was not tracked."""
    return make_evidence_bundle(
        events=[
            TraceEvent(task, f"{task}/run", "model", model=name, direct_cost_usd=row.cost or None, calls=row.api_calls)
            for task, row in run.items()
        ],
        outcomes=[Outcome(task, row.resolved) for task, row in run.items()],
        rates={},
        baseline=BASELINE,
        policy=POLICY,
        task_manifest=[
            TaskIdentity(
                task_id=task,
                input_digest=hashlib.sha256(f"id:{task}".encode()).hexdigest(),
                rubric_version="swe-bench-verified",
            )
            for task in run
        ],
        source_id="source.public-swebench-mini-agent",
        warnings=[CAVEAT, *warnings],
    )


def short_names(runs: dict[str, Run]) -> dict[str, Run]:
    """Each run under its model's name, or its full name where two runs share a model."""
    models = {name: match["model"] if (match := RUN_NAME.fullmatch(name)) else name for name in runs}
    return {models[name] if list(models.values()).count(models[name]) == 1 else name: run for name, run in runs.items()}


def write_plan(bundles: dict[str, EvidenceBundle], args: argparse.Namespace) -> None:
    """A study over all the runs. They were public before it was planned, so it is not predeclared."""
    best = max(bundles, key=lambda name: sum(outcome.acceptable is True for outcome in bundles[name].outcomes))
    reference = args.reference or best
    if reference not in bundles:
        raise EvidenceError(where="--reference", problem=f"no run is named {reference}", fix="Name one listed above.")
    tasks = bundles[reference].task_manifest
    plan = {
        "schema_version": 1,
        "experiment_id": "swe-bench-verified-mini-agent",
        "reference_arm": reference,
        "arms": {name: f"arms/{name}.json" for name in bundles},
        "max_breakage_rate": args.max_breakage_rate,
        "min_cost_reduction_rate": 0.2,
        "confidence_level": 0.95,
        "bootstrap_samples": max(20_000, 800 * len(bundles)),
        "seed": 1,
        "min_paired_tasks": len(tasks),
        "task_manifest": "task-manifest.json",
        "task_manifest_digest": save_task_manifest(tasks, args.out / "task-manifest.json"),
        "predeclared": False,
    }
    (args.out / "manifest.json").write_bytes(msgspec.json.format(msgspec.json.encode(plan)) + b"\n")
    print(f"manifest.json: a plan with {reference} as its reference")


def _read_leaderboard(file: Path) -> tuple[dict[str, Run], list[str]]:
    boards = _decode(file, dict[str, Any]).get("leaderboards", [])
    runs = {}
    for row in (row for board in boards if board.get("name") == "bash-only" for row in board["results"]):
        entry = msgspec.convert(row, Entry, strict=False)
        if entry.per_instance_details and RUN_NAME.fullmatch(entry.folder):
            run = entry.per_instance_details
            share = 100 * sum(attempt.resolved for attempt in run.values()) / len(run)
            if abs(share - entry.resolved) <= 1:
                runs[entry.folder] = run
            else:
                print(f"Left out {entry.folder}: its rows give {share:.1f}%, the leaderboard {entry.resolved}%.")
    if not runs:
        problem = "has no mini-SWE-agent run with per-instance results"
        raise EvidenceError(where=file.name, problem=problem, fix="Fetch the pinned file, as README.md describes.")
    pinned = hashlib.sha256(file.read_bytes()).hexdigest() == PINNED_LEADERBOARD
    return runs, [] if pinned else ["leaderboards.json is not the pinned version that this mapper was written for."]


def _decode(file: Path, kind: Any) -> Any:
    try:
        return msgspec.json.decode(file.read_text(encoding="utf-8-sig"), type=kind)
    except (OSError, UnicodeError, msgspec.DecodeError) as error:
        fix = "Give leaderboards.json, or per-instance files named like 20251124_mini-v1.16.0_MODEL.json."
        raise EvidenceError(where=file.name, problem=str(error), fix=fix) from None


def main() -> int:
    """Write one bundle for each run, and a plan over them."""
    parser = argparse.ArgumentParser(description="Map public mini-SWE-agent runs to evidence bundles.")
    parser.add_argument("source", type=Path, help="leaderboards.json, or a folder of per-instance files")
    parser.add_argument("--out", type=Path, required=True, help="the folder to write")
    parser.add_argument("--reference", help="the plan's reference (default: the run that resolves most)")
    parser.add_argument("--max-breakage-rate", type=float, default=0.05, help="the plan's tolerance (default: 0.05)")
    args = parser.parse_args()
    try:
        runs, warnings = read_runs(args.source)
        bundles = {name: to_bundle(name, run, warnings) for name, run in short_names(runs).items()}
        for name, bundle in bundles.items():
            save_bundle(bundle, args.out / "arms" / f"{name}.json")
            resolved, cost = (
                sum(o.acceptable is True for o in bundle.outcomes),
                sum(e.direct_cost_usd or 0 for e in bundle.events),
            )
            print(f"arms/{name}.json: {resolved} of {len(bundle.tasks)} resolved, ${cost:,.2f}")
        if len(bundles) > 1:
            write_plan(bundles, args)
    except (EvidenceError, msgspec.ValidationError) as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
