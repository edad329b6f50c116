"""Synthetic Claude Code transcripts, written a session at a time."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from uuid import UUID

import msgspec
from workload import Row

_TEXT = 'def total(rows):\n    return sum(row["cost"] for row in rows)  # every row of the sheet counts once\n'
_MODEL = "claude-sonnet-4-6"
_BUCKETS = {"input": 4, "output": 20, "cache_read": 0.4, "cache_write": 5, "cache_write_1h": 8}


def write_rates(path: Path) -> Path:
    """A rate card that prices every token of the benchmarks' models, and every tool."""
    prices = {f"{bucket}_per_million_usd": price for bucket, price in _BUCKETS.items()}
    path.write_bytes(msgspec.json.encode({"large": prices, _MODEL: prices, "tool:*": {"per_call_usd": 0}}))
    return path


def write_projects(folder: Path, megabytes: int) -> Path:
    """Sessions of 1 to 12 prompts in 20 projects. A response takes three lines, and its tool's result one more."""
    random, size, number = Random(1), 0, 0
    while size < megabytes * 10**6:
        session = _Session(random, datetime(2026, 3, 1, tzinfo=UTC) + timedelta(minutes=20 * number))
        path = folder / f"project-{number % 20}" / f"{session.id}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        size += path.write_bytes(msgspec.json.Encoder().encode_lines(session.records()))
        number += 1
    return folder


class _Session:
    def __init__(self, random: Random, start: datetime) -> None:
        self._random, self._time = random, start
        self._last: str | None = None
        self.id = self._uuid()

    def records(self) -> Iterator[Row]:
        for _ in range(self._random.randint(1, 12)):
            yield self._record("user", {"role": "user", "content": self._text(4)})
            for _ in range(self._random.randint(1, 20)):
                yield from self._step()

    def _step(self) -> Iterator[Row]:
        response, request, tool = (prefix + self._random.randbytes(12).hex() for prefix in ("msg_", "req_", "toolu_"))
        message = {"model": _MODEL, "id": response, "type": "message", "role": "assistant"}
        ending = {"stop_reason": "tool_use", "stop_sequence": None, "usage": self._usage()}
        for block in (
            {"type": "thinking", "thinking": self._text(20), "signature": self._random.randbytes(200).hex()},
            {"type": "text", "text": self._text(6)},
            {"type": "tool_use", "id": tool, "name": "Bash", "input": {"command": f"{self._text(4)} # {tool}"}},
        ):
            yield self._record("assistant", {**message, "content": [block], **ending}, requestId=request)
        printed = self._text(40)
        result = {"role": "user", "content": [{"tool_use_id": tool, "type": "tool_result", "content": printed}]}
        yield self._record("user", result, toolUseResult={"stdout": printed, "stderr": "", "interrupted": False})

    def _usage(self) -> Row:
        written = self._random.randint(100, 4000)
        return {
            "input_tokens": self._random.randint(1, 20),
            "cache_creation_input_tokens": written,
            "cache_read_input_tokens": self._random.randint(10_000, 150_000),
            "output_tokens": self._random.randint(50, 1500),
            "cache_creation": {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": written},
            "service_tier": "standard",
        }

    def _record(self, kind: str, message: Row, **more: object) -> Row:
        parent, self._last = self._last, self._uuid()
        self._time += timedelta(seconds=2)
        return {
            "parentUuid": parent,
            "isSidechain": False,
            "type": kind,
            "message": message,
            **more,
            "uuid": self._last,
            "timestamp": f"{self._time:%Y-%m-%dT%H:%M:%S}.000Z",
            "userType": "external",
            "cwd": "/project",
            "sessionId": self.id,
            "version": "2.1.0",
            "gitBranch": "main",
        }

    def _text(self, most_pieces: int) -> str:
        return _TEXT * self._random.randint(1, most_pieces)

    def _uuid(self) -> str:
        return str(UUID(bytes=self._random.randbytes(16), version=4))
