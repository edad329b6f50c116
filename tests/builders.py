"""Valid synthetic evidence, for a test to change one thing in."""

import csv
import hashlib
import json
from contextlib import contextmanager
from pathlib import Path

import agent_economics as ae
from ae_adapters import save_task_manifest

ROOT = Path(__file__).parents[1]
RATES = {"large": {"input_per_million_usd": 4, "output_per_million_usd": 20}, "tool:*": {"per_call_usd": 0.02}}
BASELINE = {
    "name": "help desk",
    "cost_per_attempt_usd": 6,
    "acceptable_rate": 0.9,
    "value_per_acceptable_outcome_usd": 10,
}
POLICY = {
    "human_hourly_cost_usd": 30,
    "min_acceptable_rate": 0.75,
    "max_cost_per_acceptable_outcome_usd": 3,
    "max_p95_task_cost_usd": 5,
    "max_trace_cost_per_task_usd": 2,
    "max_calls_per_task": 10,
}


def model_call(task, step=1, **changes):
    """Costs $0.03 by `RATES`."""
    base = {"task_id": task, "event_id": f"{task}/{step}", "timestamp": f"2026-03-20T09:{step % 60:02}:00Z"}
    return base | {"event_type": "model", "model": "large", "input_tokens": 5000, "output_tokens": 500} | changes


def tool_call(task, step=2, **changes):
    """Costs $0.02 by `RATES`."""
    fields = {"event_type": "tool", "name": "lookup", "model": "", "input_tokens": 0, "output_tokens": 0}
    return model_call(task, step, **fields | changes)


def outcome(task, acceptable=True, **changes):
    numbers = {"business_value_usd": 10, "human_minutes": 0, "remediation_cost_usd": 0, "incident_loss_usd": 0}
    return {"task_id": task, "acceptable": acceptable} | numbers | changes


def evidence(tasks=8, **parts):
    """A bundle as plain data: acceptable tasks `t00`, `t01`, ... of $0.05 each, which give SCALE."""
    ids = [f"t{number:02}" for number in range(tasks)]
    document = {
        "events": [event for task in ids for event in (model_call(task), tool_call(task))],
        "outcomes": [outcome(task) for task in ids],
        "rates": RATES,
        "baseline": BASELINE,
        "policy": POLICY,
    }
    return json.loads(json.dumps(document)) | parts


def bundle(document=None):
    return ae.make_evidence_bundle(**document or evidence())


def decide(document=None, checks=None):
    return ae.evaluate_bundle(bundle(document), checks)


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value), encoding="utf-8")
    return path


def write_csv(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, dict.fromkeys(key for row in rows for key in row), lineterminator="\n")
        writer.writeheader()
        writer.writerows(
            {k: json.dumps(v) if isinstance(v, dict | bool) else v for k, v in row.items()} for row in rows
        )
    return path


def write_folder(folder, document=None):
    """The evidence as its five files."""
    document = document or evidence()
    write_csv(folder / "traces.csv", document["events"])
    write_csv(folder / "outcomes.csv", document["outcomes"])
    for part in ("rates", "baseline", "policy"):
        write_json(folder / f"{part}.json", document[part])
    return folder


def arm(rows):
    """A bundle as plain data, from (acceptable, cost) rows for the tasks `t000`, `t001`, ..."""
    ids = [f"t{number:03}" for number in range(len(rows))]
    events = [tool_call(task, direct_cost_usd=cost) for task, (_, cost) in zip(ids, rows, strict=True)]
    return evidence(0, events=events, outcomes=[outcome(task, ok) for task, (ok, _) in zip(ids, rows, strict=True)])


def two_arms(tasks=90):
    """`lean` does all that `now` does, for half the cost: ADOPT."""
    return {
        name: arm([(True, scale * (1 + n % 4 / 8)) for n in range(tasks)])
        for name, scale in (("now", 1), ("lean", 0.5))
    }


def write_study(folder, documents=None, identity=lambda task: {}, **settings):
    """A plan whose reference is the first arm. `identity` changes a task's identity; a setting of None is left out."""
    arms = documents or two_arms()
    ids = [row["task_id"] for row in next(iter(arms.values()))["outcomes"]]
    tasks = [
        {"task_id": task, "input_digest": hashlib.sha256(task.encode()).hexdigest(), "rubric_version": "v1"}
        | identity(task)
        for task in ids
    ]
    for number, document in enumerate(arms.values()):
        write_json(folder / f"arm-{number}.json", document)
    plan = {
        "schema_version": 1,
        "experiment_id": "synthetic",
        "reference_arm": next(iter(arms)),
        "arms": {name: f"arm-{number}.json" for number, name in enumerate(arms)},
        "max_breakage_rate": 0.06,
        "min_cost_reduction_rate": 0.3,
        "confidence_level": 0.9,
        "bootstrap_samples": 400 * (len(arms) - 1),
        "seed": 5,
        "min_paired_tasks": 1,
        "task_manifest": "tasks.json",
        "task_manifest_digest": save_task_manifest(tasks, folder / "tasks.json"),
    }
    return write_json(folder / "manifest.json", {k: v for k, v in (plan | settings).items() if v is not None})


@contextmanager
def local_cluster():
    """The client of a real Dask cluster with two workers."""
    from distributed import Client, LocalCluster

    settings = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as own,
        Client(own, set_as_default=False) as client,
    ):
        yield client
