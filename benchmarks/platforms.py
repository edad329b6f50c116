"""Synthetic exports of the tracing platforms, LiteLLM and Harbor. All hold the same runs of one agent.

A writer takes a path and a number of runs, and returns the path. The same number gives the same bytes.
"""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from typing import Literal, NamedTuple
from uuid import UUID

import msgspec
from workload import Row

SPANS_A_RUN = 10
"""The agent's own span, five model calls and four tool calls."""
CALLS_A_RUN = SPANS_A_RUN // 2

_MODEL = "large"
_FIRST_START = datetime(2026, 3, 1, tzinfo=UTC)
_SECOND = timedelta(seconds=1)
_TEXT = "Where is my order? " * 10


class _Span(NamedTuple):
    """The agent, or one of its calls. `prompt` includes `cached`."""

    kind: Literal["agent", "llm", "tool"]
    name: str
    id: str
    parent: str | None
    start: datetime
    end: datetime
    input: Row
    output: Row
    prompt: int = 0
    cached: int = 0
    completion: int = 0


class _Run(NamedTuple):
    id: str
    session: str
    root: _Span
    calls: list[_Span]

    @property
    def spans(self) -> list[_Span]:
        return [self.root, *self.calls]


def _runs(count: int) -> Iterator[_Run]:
    """An agent that calls its model and a tool in turns. Three runs share a session."""
    random = Random(1)
    for number in range(count):
        start = _FIRST_START + 60 * number * _SECOND
        root_id = random.randbytes(8).hex()
        calls = [
            (_model_call if step % 2 else _tool_call)(random, root_id, start + step * _SECOND)
            for step in range(1, SPANS_A_RUN)
        ]
        end = start + SPANS_A_RUN * _SECOND
        tokens = (sum(getattr(call, name) for call in calls) for name in ("prompt", "cached", "completion"))
        root = _Span("agent", "support", root_id, None, start, end, calls[0].input, calls[-1].output, *tokens)
        yield _Run(random.randbytes(16).hex(), f"session-{number // 3}", root, calls)


def _model_call(random: Random, parent: str, start: datetime) -> _Span:
    own_id = random.randbytes(8).hex()
    asked: Row = {"messages": [{"role": "user", "content": f"{_TEXT}{own_id}"}]}
    answer: Row = {"role": "assistant", "content": f"It is on its way, as {own_id}."}
    tokens = (4000 + random.getrandbits(14), random.getrandbits(11), 50 + random.getrandbits(10))
    return _Span("llm", "chat", own_id, parent, start, start + _SECOND / 2, asked, answer, *tokens)


def _tool_call(random: Random, parent: str, start: datetime) -> _Span:
    name = random.choice(("search", "read", "edit", "reply"))
    arguments: Row = {"order": f"A-{random.getrandbits(32)}", "fields": ["status"]}
    return _Span(
        "tool", name, random.randbytes(8).hex(), parent, start, start + _SECOND / 2, arguments, {"text": _TEXT}
    )


def _write_lines(path: Path, records: Iterable[Row]) -> Path:
    with path.open("wb") as file:
        file.writelines(msgspec.json.encode(record) + b"\n" for record in records)
    return path


def _as_text(value: object) -> str:
    return msgspec.json.encode(value).decode()


def write_langfuse(path: Path, runs: int) -> Path:
    """The table of observations as JSON lines, `SPANS_A_RUN` for each run."""
    return _write_lines(path, (_observation(run, span) for run in _runs(runs) for span in run.spans))


def _observation(run: _Run, span: _Span) -> Row:
    is_call = span.kind == "llm"
    usage = {
        "input": span.prompt - span.cached,
        "input_cache_read": span.cached,
        "output": span.completion,
        "total": span.prompt + span.completion,
    }
    return {
        "id": span.id,
        "traceId": run.id,
        "parentObservationId": span.parent,
        "sessionId": run.session,
        "type": "GENERATION" if is_call else span.kind.upper(),
        "name": span.name,
        "startTime": span.start,
        "endTime": span.end,
        "level": "DEFAULT",
        "environment": "live",
        "model": _MODEL if is_call else None,
        "usageDetails": usage if is_call else {},
        "input": span.input,
        "output": span.output,
        "metadata": {"queue": "billing"},
    }


def write_langsmith(path: Path, runs: int) -> Path:
    """What LangSmith calls runs as JSON lines, `SPANS_A_RUN` for each of ours. A parent has the sum of its calls."""
    return _write_lines(path, (_langsmith_run(run, span) for run in _runs(runs) for span in run.spans))


def _langsmith_run(run: _Run, span: _Span) -> Row:
    trace = UUID(run.id)
    return {
        "id": UUID(span.id * 2) if span.parent else trace,
        "trace_id": trace,
        "parent_run_id": trace if span.parent else None,
        "run_type": "chain" if span.kind == "agent" else span.kind,
        "name": span.name,
        "start_time": span.start,
        "end_time": span.end,
        "status": "success",
        "prompt_tokens": span.prompt,
        "completion_tokens": span.completion,
        "prompt_token_details": {"cache_read": span.cached},
        "extra": {"metadata": {"ls_model_name": _MODEL, "thread_id": run.session, "queue": "billing"}},
        "inputs": span.input,
        "outputs": span.output,
    }


def write_phoenix(path: Path, runs: int) -> Path:
    """The data frame of spans as JSON lines, `SPANS_A_RUN` for each run. 10 or 100 runs look like a client's limit."""
    return _write_lines(path, (_frame_row(run, span) for run in _runs(runs) for span in run.spans))


def _frame_row(run: _Run, span: _Span) -> Row:
    is_call = span.kind == "llm"
    return {
        "name": span.name,
        "span_kind": span.kind.upper(),
        "parent_id": span.parent,
        "start_time": span.start,
        "end_time": span.end,
        "status_code": "OK",
        "events": [],
        "context.span_id": span.id,
        "context.trace_id": run.id,
        "attributes.openinference.span.kind": span.kind.upper(),
        "attributes.session.id": run.session,
        "attributes.input.value": _as_text(span.input),
        "attributes.output.value": _as_text(span.output),
        "attributes.tool.name": span.name if span.kind == "tool" else None,
        "attributes.llm.model_name": _MODEL if is_call else None,
        "attributes.llm.token_count.prompt": span.prompt if is_call else None,
        "attributes.llm.token_count.prompt_details.cache_read": span.cached if is_call else None,
        "attributes.llm.token_count.completion": span.completion if is_call else None,
    }


def write_mlflow(path: Path, runs: int) -> Path:
    """One trace on each line, with `SPANS_A_RUN` spans."""
    return _write_lines(path, map(_mlflow_trace, _runs(runs)))


def _mlflow_trace(run: _Run) -> Row:
    info = {
        "trace_id": f"tr-{run.id}",
        "trace_location": {"type": "MLFLOW_EXPERIMENT", "mlflow_experiment": {"experiment_id": "1"}},
        "request_time": run.root.start,
        "state": "OK",
        "trace_metadata": {
            "mlflow.trace.session": run.session,
            "mlflow.trace.tokenUsage": _as_text(_mlflow_usage(run.root)),
        },
    }
    return {"info": info, "data": {"spans": [_mlflow_span(span) for span in run.spans]}}


def _mlflow_span(span: _Span) -> Row:
    attributes: Row = {
        "mlflow.spanType": span.kind.upper(),
        "mlflow.spanInputs": span.input,
        "mlflow.spanOutputs": span.output,
    }
    if span.kind == "llm":
        attributes |= {"mlflow.llm.model": _MODEL, "mlflow.chat.tokenUsage": _mlflow_usage(span)}
    return {
        "span_id": bytes.fromhex(span.id),  # which becomes Base64
        "parent_span_id": span.parent and bytes.fromhex(span.parent),
        "name": span.name,
        "start_time_unix_nano": int(span.start.timestamp() * 1000) * 10**6,
        "end_time_unix_nano": int(span.end.timestamp() * 1000) * 10**6,
        "status": {"code": "STATUS_CODE_OK"},
        "attributes": {key: _as_text(value) for key, value in attributes.items()},
    }


def _mlflow_usage(span: _Span) -> Row:
    return {
        "input_tokens": span.prompt,
        "cache_read_input_tokens": span.cached,
        "output_tokens": span.completion,
        "total_tokens": span.prompt + span.completion,
    }


def write_galileo(path: Path, runs: int) -> Path:
    """Flat records as JSON lines, `SPANS_A_RUN` for each run, of which the first is its trace."""
    return _write_lines(path, (_galileo_record(run, span) for run in _runs(runs) for span in run.spans))


def _galileo_record(run: _Run, span: _Span) -> Row:
    metrics = {"duration_ns": int((span.end - span.start).total_seconds() * 10**9)}
    if span.kind != "tool":
        metrics["num_input_tokens"] = span.prompt
        metrics["num_cached_input_tokens"] = span.cached
        metrics["num_output_tokens"] = span.completion
    return {
        "id": span.id if span.parent else run.id,
        "type": span.kind if span.parent else "trace",
        "trace_id": run.id,
        "parent_id": span.parent and run.id,
        "session_id": run.session,
        "project_id": "support",
        "run_id": "live",
        "name": span.name,
        "created_at": span.start,
        "status_code": 200,
        "model": _MODEL if span.kind == "llm" else None,
        "input": _as_text(span.input),
        "output": _as_text(span.output),
        "user_metadata": {"queue": "billing"},
        "metrics": metrics,
    }


def write_litellm(path: Path, runs: int) -> Path:
    """Logging payloads as JSON lines, `CALLS_A_RUN` for each run. A tool call is part of the response before it."""
    return _write_lines(path, (_payload(run, *turn) for run in _runs(runs) for turn in _turns(run)))


def _turns(run: _Run) -> Iterator[tuple[_Span, list[_Span]]]:
    """Each model call, with the tool calls that it asked for."""
    for index in range(0, len(run.calls), 2):
        yield run.calls[index], run.calls[index + 1 : index + 2]


def _payload(run: _Run, call: _Span, tools: list[_Span]) -> Row:
    tool_calls = [
        {"id": tool.id, "type": "function", "function": {"name": tool.name, "arguments": _as_text(tool.input)}}
        for tool in tools
    ]
    usage = {
        "prompt_tokens": call.prompt,
        "completion_tokens": call.completion,
        "total_tokens": call.prompt + call.completion,
        "prompt_tokens_details": {"cached_tokens": call.cached},
    }
    choice = {"index": 0, "message": call.output | {"tool_calls": tool_calls}}
    return {
        "id": f"chatcmpl-{call.id}",
        "trace_id": run.id,
        "call_type": "acompletion",
        "status": "success",
        "startTime": call.start.timestamp(),
        "endTime": call.end.timestamp(),
        "model": _MODEL,
        "prompt_tokens": call.prompt,
        "completion_tokens": call.completion,
        "metadata": {"usage_object": usage, "user_api_key_team_alias": "support"},
        "messages": call.input["messages"],
        "response": {"id": f"chatcmpl-{call.id}", "model": _MODEL, "choices": [choice], "usage": usage},
    }


def write_harbor(folder: Path, runs: int) -> Path:
    """A job with one trial for each run, each with its settings, its result and its trajectory."""
    files: dict[str, Row] = {"result.json": {"n_total_trials": runs, "stats": {"n_retries": 0}}}
    for number, run in enumerate(_runs(runs)):
        task = f"task-{number}"
        trial = f"{task}__{run.id[:7]}"
        files[f"{trial}/config.json"] = {"task": {"path": task}, "trial_name": trial}
        files[f"{trial}/result.json"] = _trial_result(run, task, trial, reward=float(number % 5 > 0))
        files[f"{trial}/agent/trajectory.json"] = _trajectory(run)
    for name, record in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(msgspec.json.encode(record))
    return folder


def _trial_result(run: _Run, task: str, trial: str, reward: float) -> Row:
    root = run.root
    return {
        "id": run.id,
        "task_name": task,
        "trial_name": trial,
        "task_checksum": run.id * 2,
        "agent_info": {"name": root.name, "version": "1", "model_info": {"name": _MODEL}},
        "agent_result": {
            "n_input_tokens": root.prompt,
            "n_cache_tokens": root.cached,
            "n_output_tokens": root.completion,
        },
        "verifier_result": {"rewards": {"reward": reward}},
        "started_at": root.start,
    }


def _trajectory(run: _Run) -> Row:
    steps: list[Row] = [{"timestamp": run.root.start, "source": "user", "message": _TEXT}]
    steps += [_agent_step(*turn) for turn in _turns(run)]
    return {
        "schema_version": "ATIF-v1.7",
        "session_id": run.id,
        "agent": {"name": run.root.name, "version": "1", "model_name": _MODEL},
        "steps": [{"step_id": number, **step} for number, step in enumerate(steps, 1)],
    }


def _agent_step(call: _Span, tools: list[_Span]) -> Row:
    return {
        "timestamp": call.start,
        "source": "agent",
        "message": call.output["content"],
        "tool_calls": [
            {"tool_call_id": tool.id, "function_name": tool.name, "arguments": tool.input} for tool in tools
        ],
        "observation": {"results": [{"source_call_id": tool.id, "content": tool.output["text"]} for tool in tools]},
        "metrics": {"prompt_tokens": call.prompt, "completion_tokens": call.completion, "cached_tokens": call.cached},
    }
