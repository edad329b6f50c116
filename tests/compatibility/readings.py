"""What the public functions make of raw exports, by task unit. Users' labels are stored under these task IDs.

The exports in `raw` are synthetic. After a wrong result was corrected, or an export was added, record anew with
`uv run python tests/compatibility/readings.py`. It prints what changed.
"""

import hashlib
import json
import shutil
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import agent_economics as ae

ROOT = Path(__file__).parents[2]
RECORD = Path(__file__).with_name("readings.jsonl")
RAW = Path(__file__).with_name("raw")
PHOENIX = ROOT / "tests/adapters/recorded/phoenix"
LITELLM = ROOT / "tests/adapters/recorded/litellm"

DEFAULT = "default"
OF_SESSIONS = (DEFAULT, "prompt", "request", "change", "session")
OF_SPANS = (DEFAULT, "trace", "request", "session")
OF_PHOENIX = (*OF_SPANS, "attribute:metadata.queue")
WITH_QUEUE = (*OF_SPANS, "attribute:queue")
ONE_OF_EACH = ("claude-code", "codex", "gemini-cli", "otel.jsonl", "langfuse.jsonl", "langsmith.jsonl", "harbor")

# Each export's paths and task units. Several paths are copied into one folder.
EXPORTS = {
    "claude-code/example": ([ROOT / "examples/claude-code"], OF_SESSIONS),
    "claude-code/continued": ([RAW / "claude-code"], OF_SESSIONS),
    "claude-code/runs": ([RAW / "claude-code-runs"], OF_SESSIONS),
    "codex/rollouts": ([RAW / "codex"], OF_SESSIONS),
    "codex/exec": ([RAW / "codex-exec.jsonl"], OF_SESSIONS),
    "gemini-cli/chats": ([RAW / "gemini-cli"], OF_SESSIONS),
    "otel/tickets": ([RAW / "otel.jsonl"], (*OF_SPANS, "attribute:ticket")),
    "otel/application": ([LITELLM / "application.json.gz"], OF_SPANS),
    "langfuse/example": ([ROOT / "examples/langfuse/traces.json"], (DEFAULT, "trace", "request")),
    "langfuse/observations": ([RAW / "langfuse.jsonl"], WITH_QUEUE),
    "langsmith/runs": ([RAW / "langsmith.jsonl"], WITH_QUEUE),
    "phoenix/pages": ([PHOENIX / "pages"], OF_PHOENIX),
    "phoenix/otlp-pages": ([PHOENIX / "otlp-pages"], OF_PHOENIX),
    "phoenix/csv": ([PHOENIX / "frame.csv.gz"], OF_PHOENIX),
    "phoenix/parquet": ([PHOENIX / "frame.parquet"], OF_PHOENIX),
    "litellm/payloads": ([LITELLM / "payloads.jsonl.gz"], WITH_QUEUE),
    "litellm/pages": ([LITELLM / "pages"], WITH_QUEUE),
    "litellm/csv": ([LITELLM / "spend-logs.csv.gz"], WITH_QUEUE),
    "harbor/job": ([RAW / "harbor"], (DEFAULT, "trace", "session")),
    "mixed/one-of-each": ([RAW / name for name in ONE_OF_EACH], (*WITH_QUEUE, "prompt")),
    "mixed/same-calls": ([LITELLM / "application.json.gz", LITELLM / "payloads.jsonl.gz"], WITH_QUEUE),
}
CASES = [(export, unit) for export, (_, units) in EXPORTS.items() for unit in units]

RATE = {
    "input_per_million_usd": 3,
    "output_per_million_usd": 15,
    "cache_read_per_million_usd": 0.3,
    "cache_write_per_million_usd": 3.75,
    "cache_write_1h_per_million_usd": 6,
}
BASELINE = {"name": "by hand", "cost_per_attempt_usd": 10, "acceptable_rate": 1, "value_per_acceptable_outcome_usd": 10}
POLICY = {
    "human_hourly_cost_usd": 60,
    "min_acceptable_rate": 0.5,
    "max_cost_per_acceptable_outcome_usd": 20,
    "max_p95_task_cost_usd": 30,
    "max_trace_cost_per_task_usd": 100,
    "max_calls_per_task": 1000,
}
OUTCOME_COLUMNS = "task_id,acceptable,business_value_usd,human_minutes,remediation_cost_usd,incident_loss_usd"


def fingerprint(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def gathered(paths, folder):
    """The only path, or a new folder with a copy of each."""
    if len(paths) == 1:
        return paths[0]
    folder.mkdir()
    for path in paths:
        copy = shutil.copytree if path.is_dir() else shutil.copy
        copy(path, folder / path.name)
    return folder


def digest_of(evidence, task_ids, models):
    """Replaces all but the traces, so that neither list prices nor the defaults of `init` reach the digest."""
    rates = {"tool:*": {"per_call_usd": 0}} | dict.fromkeys(models, RATE)
    for name, settings in {"rates": rates, "baseline": BASELINE, "policy": POLICY}.items():
        (evidence / f"{name}.json").write_text(json.dumps(settings))
    rows = [f'"{task}",{number % 3 != 2},10,1,0,0' for number, task in enumerate(task_ids)]
    (evidence / "outcomes.csv").write_text("\n".join([OUTCOME_COLUMNS, *rows, ""]))
    return ae.evaluate(evidence).to_dict()["manifest"]["evidence_digest"]


def content_of(path, unit, out):
    ae.content(path, out=out, task_unit=unit)
    rows = map(json.loads, out.read_bytes().splitlines())
    return {row["task_id"]: row for row in rows}


def reading_of(export, task_unit, scratch):
    """The record of one case. `scratch` is an empty folder."""
    path = gathered(EXPORTS[export][0], scratch / "exports")
    unit = None if task_unit == DEFAULT else task_unit
    evidence = scratch / "evidence"
    ae.init(path, out=evidence, task_unit=unit)
    traces = json.loads((evidence / "traces.json").read_bytes())
    events = sorted(traces["events"], key=lambda event: event["event_id"])
    events_by_task = Counter(event["task_id"] for event in events)
    task_ids = sorted(events_by_task)
    models = {event["model"] for event in events if event.get("model")}
    return {
        "export": export,
        "task_unit": task_unit,
        "events_by_task": {task: events_by_task[task] for task in task_ids},
        "event_ids": fingerprint([event["event_id"] for event in events]),
        "events": fingerprint(events),
        "edges": fingerprint(sorted(traces.get("dependency_edges", []))),
        "content": fingerprint(content_of(path, unit, scratch / "content.jsonl")),
        "evidence_digest": digest_of(evidence, task_ids, models),
    }


def recorded():
    rows = map(json.loads, RECORD.read_text().splitlines())
    return {(row["export"], row["task_unit"]): row for row in rows}


def record_anew():
    before = recorded()
    lines = []
    for case in CASES:
        with TemporaryDirectory() as scratch:
            reading = reading_of(*case, Path(scratch))
        changed = [key for key, value in reading.items() if value != before.get(case, {}).get(key)]
        if changed:
            print(*case, "changed in", ", ".join(changed))
        lines.append(json.dumps(reading) + "\n")
    RECORD.write_text("".join(lines))


if __name__ == "__main__":
    record_anew()
