"""Synthetic records, in the shapes that the types of Galileo's Python SDK 2.7 give them."""

from uuid import UUID

from platform_builders import as_lines, as_printed_csv

QUESTION = "Where's my order?"
SESSION = str(UUID(int=1 << 100))


def uuid(trace, step=0):
    return str(UUID(int=trace * 256 + step))


def record(kind, trace, step, parent=None, **fields):
    ids = {"id": uuid(trace, step), "session_id": SESSION, "project_id": "p", "run_id": "r", "trace_id": uuid(trace)}
    ids |= {} if parent is None else {"parent_id": uuid(trace, parent)}
    return ids | {"type": kind, "created_at": f"2026-07-14T10:{trace:02}:{step:02}+00:00", "status_code": 200} | fields


def usage(whole_input, output, **more):
    counts = {"num_input_tokens": whole_input, "num_output_tokens": output, "num_total_tokens": whole_input + output}
    return counts | more


def call(trace, step, whole_input=3000, parent=1, **fields):
    said = {"input": [{"role": "user", "content": QUESTION}], "output": {"role": "assistant", "content": "It ships."}}
    metrics = usage(whole_input, 100, num_cached_input_tokens=1024, num_reasoning_tokens=20, cost=0.25)
    return record("llm", trace, step, parent, **said | {"model": "large", "metrics": metrics} | fields)


def rating(value, kind="like_dislike"):
    return {"feedback_type": kind, "value": value, "explanation": None}


def trace(number=1, steps=None, **fields):
    """The trace and its agent repeat the sum of two calls."""
    tool = record("tool", number, 3, 1, name="lookup", input='{"order": "A1"}', output="shipped")
    totals = usage(7000, 200, cost=0.5) if steps is None else {}
    steps = [call(number, 2), tool, call(number, 4, 4000)] if steps is None else steps
    own = {
        "input": QUESTION,
        "output": "It ships.",
        "external_id": f"T-{number}",
        "user_metadata": {"queue": "billing"},
        "tags": ["b", "a"],
        "metrics": totals,
        "feedback_rating_info": {"resolved": rating(number == 1)},
        "spans": [record("agent", number, 1, 0, name="support", metrics=totals, spans=steps)],
    }
    return record("trace", number, 0, **own | fields)


def session(traces, **fields):
    own = {"id": SESSION, "project_id": "p", "run_id": "r", "type": "session", "external_id": "chat-9"}
    return own | {"num_traces": len(traces), "traces": traces} | fields


def flat(records):
    for one in records:
        yield {key: value for key, value in one.items() if key != "spans"}
        yield from flat(one.get("spans", ()))


def columns(one):
    """As a row of CSV."""
    split = {f"{name}/{key}": v for name in ("metrics", "user_metadata") for key, v in one.get(name, {}).items()}
    return {key: value for key, value in one.items() if key not in ("metrics", "user_metadata")} | split


def lines():
    return as_lines(map(trace, (1, 2, 3)))


def seeds():
    return [lines(), as_lines([session([trace()])]), as_printed_csv(list(map(columns, flat([trace()]))))]
