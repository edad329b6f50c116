"""Synthetic records of Codex and Gemini CLI."""

import json


def lines(*records):
    return b"".join(json.dumps(record).encode() + b"\n" for record in records)


def ordered_id(number):
    """A UUID that sorts by its number, as those of version 7 sort by time."""
    return f"{number:08x}-0000-7000-8000-{number:012x}"


def rollout(thread, *records, minute=0, **meta):
    """Each record is a type and a payload, and follows the one before by a millisecond."""
    first = ("session_meta", {"id": ordered_id(thread), "timestamp": f"2026-05-01T10:{minute:02}:00Z"} | meta)
    return lines(
        *(
            {"timestamp": f"2026-05-01T10:{minute:02}:00.{n:03}Z", "type": kind, "payload": payload}
            for n, (kind, payload) in enumerate((first, *records))
        )
    )


def event(kind, **fields):
    return "event_msg", {"type": kind} | fields


def item(kind, **fields):
    return "response_item", {"type": kind} | fields


def turn(number, prompt="Fix it"):
    context = ("turn_context", {"model": "large", "cwd": "/shop"})
    return event("task_started", turn_id=ordered_id(number)), context, event("user_message", message=prompt)


def usage(times=1):
    counts = {"input_tokens": 100, "cached_input_tokens": 60, "cache_write_input_tokens": 10, "output_tokens": 7}
    return {name: times * value for name, value in counts.items()}


def count(times):
    return event("token_count", info={"total_token_usage": usage(times), "last_token_usage": usage()})


def spawn(child):
    output = json.dumps({"agent_id": ordered_id(child)})
    call = item("function_call", name="spawn_agent", arguments='{"message": "Look"}', call_id="c")
    return call, item("function_call_output", call_id="c", output=output)


def child_of(parent):
    return {"subagent": {"thread_spawn": {"parent_thread_id": ordered_id(parent), "agent_role": "explorer"}}}


def stream(thread, *ends):
    command = {"id": "item_0", "type": "command_execution", "command": "ls", "status": "completed"}
    start = {"type": "thread.started", "thread_id": ordered_id(thread)}
    return lines(start, {"type": "turn.started"}, {"type": "item.completed", "item": command}, *ends)


def completed(times=1):
    return {"type": "turn.completed", "usage": usage(times)}


def header(session="s1", **more):
    return {"sessionId": session, "projectHash": "p", "startTime": "2026-05-01T10:00:01Z"} | more


def asked(key, text="Fix it"):
    return {"id": key, "timestamp": "2026-05-01T10:00:00Z", "type": "user", "content": [{"text": text}]}


def answered(key, **more):
    tokens = {"input": 100, "cached": 60, "output": 7, "thoughts": 5, "tool": 2}
    return asked(key) | {"type": "gemini", "content": "Done", "model": "large", "tokens": tokens} | more


def document(*messages):
    return json.dumps(header(messages=messages), indent=2).encode()


def totals(times=1, errors=0, latency_ms=900):
    """Those of so many responses like the one of `answered`."""
    tokens = {"input": 40, "prompt": 100, "cached": 60, "candidates": 7, "thoughts": 5, "tool": 2, "total": 114}
    api = {"totalRequests": times + errors, "totalErrors": errors, "totalLatencyMs": latency_ms}
    return {"api": api, "tokens": {name: times * value for name, value in tokens.items()}}


def printed(session="s1", tools=None, **models):
    """What `gemini -p --output-format json` prints."""
    stats = {"models": models, "tools": {"byName": tools or {}}, "files": {"totalLinesAdded": 0}}
    named = {"session_id": session} if session else {}
    return json.dumps(named | {"response": "Done", "stats": stats}, indent=2).encode() + b"\n"


def codex_seeds():
    record = ("token_usage_record", {"usage": usage(), "response_id": "r"})
    review = event("entered_review_mode")
    return [
        rollout(1, *turn(2), *spawn(3), record, count(1), review, *turn(4), git={"branch": "main"}),
        rollout(3, *turn(2), count(1), *turn(4), count(2), source=child_of(1), forked_from_id=ordered_id(1)),
        stream(1, completed()),
    ]


def gemini_seeds():
    tools = [{"id": "t", "name": "invoke_agent", "args": {"agent_name": "a"}, "timestamp": "2026-05-01T10:00:00Z"}]
    messages = (asked("u"), answered("a"), answered("a", toolCalls=tools), answered("b", tokens=None))
    return [
        lines(header(), *messages, {"$set": {"messages": messages}}),
        document(*messages),
        printed(tools={"ls": {"count": 2, "fail": 1}}, large=totals(2, 1)),
    ]
