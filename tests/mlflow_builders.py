"""Synthetic traces, in the shapes that MLflow 2.22, 3.1 and 3.19 write."""

import json
from base64 import b64encode

from platform_builders import as_lines, as_printed_csv

START_MS = 1_784_023_200_000
QUESTION = "Where's my order?"


def trace_id(number):
    return f"tr-{number:032x}"


def span(number, kind, parent=1, name="step", error=None, **attributes):
    """In `attributes`, `a__b` stands for `mlflow.a.b`."""
    named = {f"mlflow.{key.replace('__', '.')}": value for key, value in attributes.items()}
    return {
        "trace_id": b64encode(bytes(16)).decode(),
        "span_id": b64encode(number.to_bytes(8)).decode(),
        "parent_span_id": parent and b64encode(parent.to_bytes(8)).decode(),
        "name": name,
        "start_time_unix_nano": (START_MS + number) * 10**6,
        "end_time_unix_nano": (START_MS + number + 1) * 10**6,
        "events": [],
        "status": {"code": "STATUS_CODE_ERROR" if error else "STATUS_CODE_OK", "message": error or ""},
        "attributes": {key: json.dumps(value) for key, value in (named | {"mlflow.spanType": kind}).items()},
    }


def usage(whole_input, output, read=0):
    counts = {"input_tokens": whole_input, "output_tokens": output, "total_tokens": whole_input + output}
    return counts | {"cache_read_input_tokens": read}


def response(number, whole_input=3000):
    counts = {"prompt_tokens": whole_input, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 1024}}
    choices = [{"message": {"role": "assistant", "content": "It ships."}}]
    return {"id": f"chatcmpl-{number}", "model": "large", "choices": choices, "usage": counts}


def call(number, parent=1, whole_input=3000, **changes):
    parts = {"llm__model": "large", "chat__tokenUsage": usage(whole_input, 100, 1024)}
    return span(number, "CHAT_MODEL", parent, **parts | {"spanOutputs": response(number, whole_input)} | changes)


def agent(**changes):
    return span(1, "AGENT", None, **{"spanInputs": {"question": QUESTION}, "spanOutputs": "It ships."} | changes)


def turn():
    tool = span(3, "TOOL", name="lookup", spanInputs={"order": "A1"}, spanOutputs="shipped")
    return [agent(), call(2), tool, call(4, whole_input=4000)]


def feedback(name, value, source="HUMAN", **more):
    return {"assessment_name": name, "source": {"source_type": source}, "feedback": {"value": value}} | more


def trace(number=1, spans=None, metadata=(), **info):
    held = {"mlflow.trace.session": "s1"} | {f"mlflow.trace.{key}": json.dumps(v) for key, v in dict(metadata).items()}
    described = {
        "trace_id": trace_id(number),
        "client_request_id": f"T-{number}",
        "trace_location": {"type": "MLFLOW_EXPERIMENT", "mlflow_experiment": {"experiment_id": "7"}},
        "request_time": "2026-07-14T10:00:00Z",
        "state": "OK",
        "trace_metadata": held,
        "tags": {"queue": "billing"},
        "assessments": [feedback("resolved", number == 1)],
    }
    return {"info": described | info, "data": {"spans": turn() if spans is None else spans}}


def row(whole, holds_json=True):
    """Of the frame of `search_traces`."""
    info = whole["info"]
    own = json.dumps(whole) if holds_json else f"Trace(trace_id={info['trace_id']})"
    columns = {key: info[key] for key in ("client_request_id", "state", "trace_metadata", "tags", "assessments")}
    return {"trace_id": info["trace_id"], "trace": own, "request_time": START_MS, **columns, **whole["data"]}


def lines():
    return as_lines(trace(number, metadata={"tokenUsage": usage(7000, 200, 2048)}) for number in (1, 2, 3))


def seeds():
    return [lines(), as_printed_csv([row(trace(1)), row(trace(2), holds_json=False)])]
