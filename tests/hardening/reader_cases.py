"""For each reader: sound files, and commands that read them in a folder that `prepare` has filled."""

import io
import json
from pathlib import Path
from typing import NamedTuple

import otel_spans as otel
import recorded_exports as recorded

import agent_economics as ae
import claude_code_builders as claude
import coding_agent_builders as agents
import galileo_builders as galileo
import harbor_builders as harbor
import mlflow_builders as mlflow
import platform_builders as platforms
from ae_adapters.io.zstandard import zipfile
from builders import ROOT, evidence, two_arms, write_csv, write_folder, write_json, write_study

STORED = ROOT / "tests/compatibility/version-1"
TERMS = "--max-breakage-rate 0.5 --min-cost-reduction-rate 0.1"
SETTINGS = "--policy five/policy.json --baseline five/baseline.json"
ON_TRACES = ("usage {} --rates five/rates.json", "init {} --out out")
ON_PLATFORMS = (*ON_TRACES, "init {} --out out --evaluation resolved", "content {} --out out/content.jsonl")
ON_RESULTS = (
    "compare now.csv {} --reference now --rates five/rates.json",
    f"plan now.csv {{}} --reference now {TERMS} {SETTINGS} --out out",
)
ON_JOB = (
    "usage job --rates five/rates.json --by arm",
    "init job --evaluation reward --out out",
    "compare job --reference agent/now --rates five/rates.json",
)


class Reader(NamedTuple):
    path: str
    commands: tuple[str, ...]
    seeds: list[bytes]

    def lines(self):
        return [command.format(self.path).split() for command in self.commands]


def results(arm, **more):
    return [{"arm": arm, "task_id": f"t{n}", "acceptable": n > 0, "cost_usd": 1 + n / 8} | more for n in range(3)]


def prepare(folder):
    """Write the files that stand beside the one under test."""
    write_folder(folder / "five", evidence(3))
    write_json(folder / "bundle.json", evidence(2))
    write_csv(folder / "now.csv", results("now"))
    for model in ("now", "lean"):
        harbor.write_trial(folder / "job", "t0", model)
    write_study(folder / "study", two_arms(4), lambda task: {"groups": ["g"]}, max_breakage_rate=0.9)
    plan = json.loads((folder / "study/manifest.json").read_text())
    write_json(folder / "study/other.json", plan | {"task_manifest": "other-tasks.json"})


def readers(folder):
    """Every reader by name, for a prepared folder."""

    def held(*paths):
        return [Path(folder, path).read_bytes() for path in paths]

    def part(name, *more):
        command = f"evaluate five --{Path(name).stem} {{}}"
        return Reader(name, (command, f"{command} --format junit"), held(f"five/{name}", *more))

    plan = json.loads(*held("study/manifest.json"))
    terms = {"quality_rule": "both", "max_net_loss_rate": 0.9, "candidate_cost_cap_usd": 2}
    plans = _texts(plan, plan | terms | {"subgroups": {"g": {"max_breakage_rate": 0.9}}})
    on_bundles = ("evaluate {} --explain", "convert {} --out out/bundle.json", *ON_TRACES)
    tasks = [b"task_id,rubric_version,input,group\na,v1,one,g\nb,v1,two,\n"]
    decision = ae.render_json(ae.evaluate_bundle(ae.load_normalized_json_bundle(folder / "bundle.json")))
    study = ae.render_frontier_json(ae.run_frontier(folder / "study"))
    return {
        "traces": part("traces.csv", STORED / "five-files/traces.csv"),
        "outcomes": part("outcomes.csv", STORED / "five-files/outcomes.csv"),
        "rates": part("rates.json", STORED / "five-files/rates.json"),
        "baseline": part("baseline.json"),
        "policy": part("policy.json", STORED / "from-init/policy.json"),
        "bundle": Reader("other.json", on_bundles, held("bundle.json", STORED / "retained.json")),
        "plan": Reader("study/plan.json", ("frontier {} --output-dir out",), plans),
        "manifest": Reader(
            "study/other-tasks.json", ("frontier study/other.json --output-dir out",), held("study/tasks.json")
        ),
        "tasks": Reader("tasks.csv", (f"plan --tasks {{}} --reference a --arm b {TERMS} --out out",), tasks),
        "table": Reader("lean.csv", ON_RESULTS, _tables(folder)),
        "inspect": Reader("run.json", ON_RESULTS, _texts(_INSPECT | {"samples": _SAMPLES})),
        "eval": Reader("run.eval", ON_RESULTS, [eval_log(*_texts(*_SAMPLES))]),
        "promptfoo": Reader(
            "promptfoo.json", (*ON_RESULTS, "compare {} --reference a --rates five/rates.json"), _promptfoo()
        ),
        "claude-code": Reader("s1.jsonl", ON_TRACES, _transcripts()),
        "codex": Reader("rollout.jsonl", ON_TRACES, agents.codex_seeds()),
        "gemini-cli": Reader("session-1.jsonl", ON_TRACES, agents.gemini_seeds()),
        "langfuse": Reader("observations.json", ON_PLATFORMS, platforms.langfuse_seeds()),
        "langsmith": Reader("runs.json", ON_PLATFORMS, platforms.langsmith_seeds()),
        "atif": Reader("trajectory.json", ON_TRACES, harbor.trajectory_seeds()),
        "harbor": Reader("job/t0__now/result.json", ON_JOB, harbor.result_seeds()),
        "mlflow": Reader("traces.json", ON_PLATFORMS, mlflow.seeds()),
        "galileo": Reader("records.json", ON_PLATFORMS, galileo.seeds()),
        "phoenix": Reader("spans.json", ON_PLATFORMS, recorded.phoenix_seeds()),
        "litellm": Reader("logs.json", ON_TRACES, recorded.litellm_seeds()),
        "otel": Reader("spans.json", ON_TRACES, _exports()),
        "report": Reader("report.json", ("verify {} bundle.json",), [decision.encode()]),
        "frontier-report": Reader("frontier.json", ("verify {} study",), [study.encode()]),
    }


def eval_log(*samples, packing=zipfile.ZIP_STORED):
    """An Inspect archive with these members."""
    held = io.BytesIO()
    with zipfile.ZipFile(held, "w", packing) as archive:
        for number, sample in enumerate(samples):
            archive.writestr(f"samples/t{number}_epoch_1.json", sample)
        archive.writestr("header.json", json.dumps(_INSPECT))
    return held.getvalue()


_USAGE = {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120, "input_tokens_cache_read": 0}
_INSPECT = {
    "version": 2,
    "status": "success",
    "eval": {"scorers": [{"name": "match"}]},
    "results": {"total_samples": 3},
}
_EVENTS = [
    {"event": "span_begin", "id": "s", "type": "solver", "name": "solve"},
    {"event": "model", "span_id": "s", "model": "large", "output": {"usage": _USAGE}},
    {"event": "tool", "id": "c", "events": []},
]
_SAMPLES = [
    {"id": f"t{n}", "epoch": 1, "input": text, "metadata": {"groups": ["g"]}, "scores": {"match": {"value": "C"}}}
    | {"events": _EVENTS, "model_usage": {"large": _USAGE}}
    for n, text in enumerate(("one", "two", [{"role": "user", "content": "three"}]))
]


def _texts(*values):
    return [json.dumps(value).encode() for value in values]


def _tables(folder):
    rows = results("lean", calls=2, group="g", human_minutes=0)
    tables = [
        write_csv(folder / "table.csv", own).read_bytes() for own in (rows, results("lean", input_digest="", reward=1))
    ]
    return [*tables, *_texts(rows), b"\n".join(_texts(*rows))]


def _promptfoo():
    rows = [
        {"testIdx": n, "promptIdx": 0, "provider": {"id": "lab:large", "label": arm}, "prompt": {"label": "p"}}
        | {"testCase": {"vars": {"q": n}, "assert": [{"type": "is-json"}], "metadata": {"case_id": f"t{n}"}}}
        | {"success": True, "score": 1, "cost": 0.5, "response": {"tokenUsage": {"prompt": 9, "completion": 2}}}
        for arm in "ab"
        for n in range(3)
    ]
    return [
        *_texts({"evalId": "e", "results": {"results": rows, "stats": {"successes": 6}}}),
        b"\n".join(_texts(*rows)),
    ]


def _transcripts():
    cached = claude.usage(cache_read_input_tokens=7, cache_creation={"ephemeral_1h_input_tokens": 3})
    records = (
        claude.prompt("p1"),
        claude.reply("a", claude.tool("t", "Task", prompt="x"), used=cached, model="large", stop="tool_use"),
        claude.progress("t", "x1", claude.reply("b", model="large")),
        claude.result("t", agentId="x1", totalTokens=15, usage=claude.usage()),
        {"type": "system", "subtype": "compact_boundary", "uuid": "c"},
        {"type": "result", "total_cost_usd": 0.1, "modelUsage": {"large": {"inputTokens": 20, "outputTokens": 10}}},
    )
    example = next((ROOT / "examples/claude-code").glob("*.jsonl")).read_bytes()
    return [claude.lines(*records), b"".join(example.splitlines(keepends=True)[:8])]


def _exports():
    spans = [
        otel.agent(1, (200, 20)),
        otel.chat(2, (200, 20), {otel.USAGE + "cache_read.input_tokens": 150}, parent=1),
        otel.tool(3, {"gen_ai.tool.call.arguments": '{"q": "x"}'}, parent=1),
        otel.span(4, {"gen_ai.evaluation.name": "ok", "gen_ai.evaluation.score.value": 1.0}, parent=1),
        otel.span(5, {"openinference.span.kind": "LLM", "llm.token_count.prompt": 5}, trace=2, failed=True),
    ]
    return [otel.as_json(spans), otel.as_jaeger(spans), otel.as_console(spans), otel.message(spans).SerializeToString()]
