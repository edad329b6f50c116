"""Synthetic Claude Code records. Every piece of content holds the word SECRET."""

import json
from datetime import UTC, datetime, timedelta

import reading
from ae_kernel.evidence.records import TOKEN_FIELDS

START = datetime(2026, 3, 2, 9, tzinfo=UTC)


def usage(fresh=10, output=5, **more):
    return {"input_tokens": fresh, "output_tokens": output, **more}


def prompt(uuid, text="SECRET", **fields):
    return {"type": "user", "uuid": uuid, "message": {"role": "user", "content": text}, **fields}


def tool(key, name="Read", **arguments):
    return {"type": "tool_use", "id": f"toolu_{key}", "name": name, "input": arguments}


def reply(key, *blocks, used=None, model="big", stop="end_turn", **fields):
    content = list(blocks) or [{"type": "text", "text": "SECRET"}]
    message = {"id": f"msg_{key}", "model": model, "content": content, "stop_reason": stop}
    return {"type": "assistant", "message": message | {"usage": usage() if used is None else used}, **fields}


def result(key, text="SECRET", error=False, **named):
    block = {"type": "tool_result", "tool_use_id": f"toolu_{key}", "content": text, "is_error": error}
    return prompt(f"result-{key}", [block], toolUseResult=named or "SECRET")


def progress(key, agent, record):
    data = {"type": "agent_progress", "agentId": agent, "message": record}
    return {"type": "progress", "parentToolUseID": f"toolu_{key}", "data": data}


def lines(*records, session="s1", minute=0, **fields):
    """A transcript's bytes, with a record each minute."""
    rows = (
        {"sessionId": session, "timestamp": (START + timedelta(minutes=minute + index)).isoformat(), **fields, **record}
        for index, record in enumerate(records)
    )
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def save(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def session(folder, *records, name="s1", minute=0):
    return save(folder / f"{name}.jsonl", lines(*records, session=name, minute=minute))


def subagent(folder, agent, *records, of="s1", minute=30):
    return save(folder / f"agent-{agent}.jsonl", lines(*records, session=of, minute=minute, isSidechain=True))


def read(*paths, **options):
    return reading.read(*paths, source="claude-code", **options)


def calls(traces):
    return {event.event_id.removeprefix("msg_"): event for event in traces.events if event.event_type == "model"}


def tasks(traces):
    """The calls of each task, by the ID of the record that began it."""
    found = {}
    for key, event in sorted(calls(traces).items()):
        found.setdefault(event.task_id.removeprefix("2026-03-02-"), []).append(key)
    return found


def counts(event):
    return [getattr(event, field) for field in TOKEN_FIELDS]
