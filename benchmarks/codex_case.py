"""`usage` on synthetic Codex rollouts, and beside ccusage if the variable CCUSAGE names it."""

import os
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from uuid import UUID

import msgspec
from measure import Figure, against, command, run
from workload import Row

_TEXT = 'def total(rows):\n    return sum(row["cost"] for row in rows)  # every row of the sheet counts once\n'
_MODEL = "gpt-5"


def codex(folder: Path) -> Iterator[Figure]:
    """200 MB of rollouts at list prices, and the same sessions with prompts a thousand times as long."""
    sessions = write_rollouts(folder / "sessions", megabytes=200)
    ours = command("usage", folder / "sessions", "--format", "json")
    if ccusage := os.environ.get("CCUSAGE"):
        theirs = ["env", f"CODEX_HOME={folder}", ccusage, "codex", "daily", "--offline", "--json"]
        yield from against("beside ccusage", ours, theirs, time_target=1.6)
        yield from against("after 5% changed", ours, theirs, 0.7, changed=sorted(folder.rglob("*.jsonl"))[::20])
    seconds, mebibytes = run(ours)
    yield Figure("time", seconds, "s")
    write_rollouts(folder / "long", sessions=sessions, prompt_lines=2000)
    _, with_long_prompts = run(command("usage", folder / "long", "--format", "json"))
    yield Figure("memory with long prompts over short ones", with_long_prompts / mebibytes, "times", 1.1)


def write_rollouts(folder: Path, megabytes: int = 0, sessions: int = 0, prompt_lines: int = 2) -> int:
    """Write at least so much and so many, and return the number of sessions."""
    random, size, number = Random(1), 0, 0
    while size < megabytes * 10**6 or number < sessions:
        start = datetime(2026, 3, 1, tzinfo=UTC) + timedelta(hours=2 * number)
        thread = str(UUID(int=random.getrandbits(128)))
        records = [
            {"timestamp": f"{start + timedelta(seconds=second):%FT%T}.000Z", "type": kind, "payload": payload}
            for second, (kind, payload) in enumerate(_session(random, thread, prompt_lines))
        ]
        path = folder / f"{start:%Y/%m/%d}" / f"rollout-{start:%FT%H-%M-%S}-{thread}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        size += path.write_bytes(msgspec.json.Encoder().encode_lines(records))
        number += 1
    return number


def _session(random: Random, thread: str, prompt_lines: int) -> Iterator[tuple[str, Row]]:
    """1 to 12 prompts of 1 to 15 responses. A response reasons, calls a tool, and gets up to 12 kB back."""
    yield "session_meta", {"id": thread, "cwd": "/work", "source": "cli", "base_instructions": {"text": _TEXT * 130}}
    total = dict.fromkeys(("input_tokens", "cached_input_tokens", "output_tokens", "total_tokens"), 0)
    for _ in range(random.randint(1, 12)):
        yield "event_msg", {"type": "task_started", "turn_id": str(UUID(int=random.getrandbits(128)))}
        yield "turn_context", {"cwd": "/work", "approval_policy": "on-request", "model": _MODEL}
        yield "event_msg", {"type": "user_message", "message": _TEXT * prompt_lines}
        for _ in range(random.randint(1, 15)):
            call = f"call_{random.getrandbits(96):x}"
            read, fresh, output = random.randint(0, 90_000), random.randint(100, 4000), random.randint(20, 900)
            last = dict(zip(total, (read + fresh, read, output, read + fresh + output), strict=True))
            total = {name: total[name] + last[name] for name in total}
            given = f'{{"command": "pytest -k {call}"}}'
            reasoning, result = random.randbytes(700).hex(), _TEXT * random.randint(1, 120)
            yield "response_item", {"type": "reasoning", "summary": [], "encrypted_content": reasoning}
            yield "response_item", {"type": "function_call", "name": "shell", "arguments": given, "call_id": call}
            yield "response_item", {"type": "function_call_output", "call_id": call, "output": result}
            yield "event_msg", {"type": "token_count", "info": {"total_token_usage": total, "last_token_usage": last}}
        yield "event_msg", {"type": "task_complete", "last_agent_message": _TEXT}
