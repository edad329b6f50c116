"""Synthetic Harbor trials and ATIF trajectories."""

import json
from hashlib import sha256

SECRET = "private words"


def step(second, prompt=100, output=10, cached=60, extra=None, tools=(), **more):
    """A response of the agent. With `prompt=None`, it has no metrics."""
    metrics = {"prompt_tokens": prompt, "completion_tokens": output, "cached_tokens": cached, "extra": extra}
    calls = [{"tool_call_id": "", "function_name": name, "arguments": {"command": SECRET}} for name in tools]
    return {
        "step_id": second,
        "timestamp": f"2026-03-01T10:00:{second:02}Z",
        "source": "agent",
        "message": f"{SECRET} {second}",
        "tool_calls": calls,
        "metrics": None if prompt is None else metrics,
    } | more


def delegation(second, **reference):
    return step(second, None, source="system", observation={"results": [{"subagent_trajectory_ref": [reference]}]})


def trajectory(*steps, name="agent", **more):
    asked = {"step_id": 1, "timestamp": "2026-03-01T10:00:00Z", "source": "user", "message": f"Do {SECRET}"}
    agent = {"name": name, "version": "1", "model_name": "large"}
    return {"schema_version": "ATIF-v1.7", "session_id": "s", "agent": agent, "steps": [asked, *steps]} | more


def totals(prompt=100, output=10, cached=60, cost=None, **more):
    return {"n_input_tokens": prompt, "n_cache_tokens": cached, "n_output_tokens": output, "cost_usd": cost} | more


def failure(kind):
    return {"exception_type": kind, "exception_message": SECRET}


def result(task, model, name=None, reward=1.0, cost=0.5, kwargs=None, **more):
    name = name or f"{task}__{model}"
    return {
        "schema_version": 1,
        "id": f"id-{name}",
        "task_name": task,
        "trial_name": name,
        "task_checksum": sha256(task.encode()).hexdigest(),
        "config": {"agent": {"model_name": f"lab/{model}", "kwargs": kwargs or {}}},
        "agent_info": {"name": "agent", "version": "1", "model_info": {"name": model}},
        "agent_result": totals(cost=cost),
        "verifier_result": None if reward is None else {"rewards": {"reward": reward, "style": 0.5}},
        "started_at": "2026-03-01T10:00:00Z",
    } | more


def write(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, indent=2))
    return path


def write_trial(job, task="t0", model="large", steps=None, **more):
    """A trial's folder. With `steps=()`, it has no trajectory."""
    record = result(task, model, **more)
    folder = job / record["trial_name"]
    write(folder / "result.json", record)
    write(folder / "config.json", {"task": {"path": task}, "trial_name": record["trial_name"]})
    if steps != ():
        write(folder / "agent/trajectory.json", trajectory(*(steps or [step(1, tools=["bash"])])))
    return folder


def trajectory_seeds():
    written = {"cache_creation_input_tokens": 9, "cache_creation": {"ephemeral_1h_input_tokens": 4}}
    child = trajectory(step(3, 70), name="helper", trajectory_id="c")
    steps = (step(1, extra=written, tools=["bash"], llm_call_count=2), delegation(2, trajectory_id="c"))
    final = {"total_prompt_tokens": 170, "total_completion_tokens": 20, "total_cost_usd": 0.1}
    whole = trajectory(*steps, subagent_trajectories=[child], final_metrics=final)
    linked = trajectory(step(1, None), delegation(2, trajectory_path="a.json"), continued_trajectory_ref="b.json")
    return [json.dumps(each).encode() for each in (whole, linked | {"final_metrics": final})]


def result_seeds():
    phase = {"step_name": "one", "agent_result": totals(cost=0.2, model_usage={"large": totals()})}
    in_steps = result("t0", "now", agent_result=None, step_results=[phase], exception_info=failure("Timeout"))
    regraded = result("t0", "now")
    regraded["config"]["source_trial"] = {"trial_id": "earlier", "path": "jobs/old/t0__a"}
    return [json.dumps(each).encode() for each in (result("t0", "now"), in_steps, regraded)]
