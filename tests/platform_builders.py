"""Synthetic exports of Langfuse and LangSmith. Every private text holds the word SECRET."""

import csv
import io
import json

USAGE = {"input": 100, "output": 10, "total": 110}
ASKED = [{"role": "user", "content": "SECRET question"}]
ANSWERED = {"role": "assistant", "content": "SECRET answer"}


def as_json(value):
    return json.dumps(value, indent=1).encode()


def as_lines(rows):
    return b"".join(json.dumps(row).encode() + b"\n" for row in rows)


def as_cells(rows):
    """Every row with every key, and with its objects and lists as JSON text."""
    keys = dict.fromkeys(key for row in rows for key in row)
    filled = [keys | row for row in rows]
    return [{k: json.dumps(v) if isinstance(v, dict | list) else v for k, v in row.items()} for row in filled]


def as_csv(rows, **dialect):
    cells, text = as_cells(rows), io.StringIO()
    writer = csv.DictWriter(text, cells[0], **dialect)
    writer.writeheader()
    writer.writerows(cells)
    return text.getvalue().encode()


def observation(id="a", parent=None, usage=USAGE, trace="t1", **changes):
    row = {"id": id, "traceId": trace, "parentObservationId": parent, "type": "GENERATION", "name": "step"}
    row |= {"startTime": "2026-05-04T09:00:01.000Z", "endTime": "2026-05-04T09:00:02.000Z", "level": "DEFAULT"}
    return row | {"model": "large", "usageDetails": usage, "input": ASKED, "output": ANSWERED} | changes


def observations(trace="t1"):
    """An agent with a call, and a tool that starts a subagent. The parents carry usage too."""
    cached = {"input": 40, "input_cache_read": 60, "output": 7, "output_reasoning": 3, "total": 110}
    about = {"sessionId": "s1", "environment": "live", "metadata": {"queue": "billing", "note": "SECRET"}}
    later = {"trace": trace, "startTime": "2026-05-04T09:00:03.000Z", "endTime": "2026-05-04T09:00:04.000Z"}
    return [
        observation("root", None, {"input": 9, "output": 9}, trace, type="AGENT", name="desk", **about),
        observation("call", "root", cached, trace, costDetails={"total": 0.25}),
        observation("tool", "root", {}, type="TOOL", name="search", model=None, input={"q": "SECRET"}, **later),
        observation("helper", "tool", {}, type="AGENT", name="researcher", model=None, **later),
        observation("inner", "helper", costDetails={"total": 0.5}, **later),
    ]


def score(value, trace="t1", **changes):
    row = {"id": "s", "traceId": trace, "observationId": None, "name": "resolved", "dataType": "NUMERIC"}
    return row | {"value": value, "comment": "SECRET"} | changes


def trace_row(id="t1", **changes):
    return {"id": id, "timestamp": "2026-05-04T09:00:00.000Z", "bookmarked": False, "input": ASKED} | changes


def page(rows, total):
    return {"data": rows, "meta": {"page": 1, "totalItems": total}}


def langfuse_seeds():
    rows = observations()
    download = {"trace": trace_row(scores=[score(1)], observations=rows[:2]), "observations": rows[:2]}
    batch = [row | {"resolved": [1]} for row in rows]
    return [as_json(download), as_json(page(rows, 5)), as_lines([*rows, score(0)]), as_json(batch), as_csv(batch)]


def run(id="a", parent=None, tokens=(100, 10), trace="t1", metadata=None, **changes):
    row = {"id": id, "trace_id": trace, "parent_run_id": parent, "run_type": "llm", "name": "step"}
    row |= {"start_time": "2026-05-04T09:00:01", "end_time": "2026-05-04T09:00:02"}
    row |= {"prompt_tokens": tokens[0], "completion_tokens": tokens[1]}
    row |= {"extra": {"metadata": {"ls_model_name": "large"} | (metadata or {})}}
    return row | {"inputs": {"messages": ASKED}, "outputs": {"messages": [ANSWERED]}} | changes


def runs(trace="t1", **root):
    """The same work as `observations`. Each parent has the total of all below it."""
    about = {"thread_id": "s1", "environment": "live", "queue": "billing", "note": "SECRET", "lc_agent_name": "desk"}
    later = {"trace": trace, "start_time": "2026-05-04T09:00:03", "end_time": "2026-05-04T09:00:04", "total_cost": 0.5}
    call, tool, helper = f"{trace}-call", f"{trace}-tool", f"{trace}-helper"
    return [
        run(trace, None, (200, 20), trace, about, run_type="chain", name="desk", total_cost=0.75, **root),
        run(call, trace, trace=trace, prompt_token_details={"cache_read": 60}, total_cost=0.25),
        run(tool, trace, run_type="tool", name="search", inputs={"q": "SECRET"}, **later),
        run(helper, tool, run_type="chain", name="researcher", metadata={"lc_agent_name": "researcher"}, **later),
        run(f"{trace}-inner", helper, **later),
    ]


def votes(average):
    return {"resolved": {"n": 1, "avg": average, "values": {}}}


def langsmith_seeds():
    rows = runs(feedback_stats=votes(1))
    tree = rows[0] | {"child_runs": rows[1:3]}
    return [as_lines(rows), as_json(tree), as_json({"runs": rows, "cursors": {"next": None}}), as_csv(rows)]


def as_printed_csv(rows):
    """Lists and objects stand in their cells as Python prints them."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in rows for key in row)))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def model_tokens(traces):
    """Uncached input, output, cache reads and cache writes of each model call."""
    calls = (event for event in traces.events if event.event_type == "model")
    return [(e.input_tokens, e.output_tokens, e.cache_read_tokens, e.cache_write_tokens) for e in calls]
