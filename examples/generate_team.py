"""Write a synthetic team: two weeks of Claude Code transcripts in one folder for each person, and the bill for them.

Run it as `python examples/generate_team.py examples`. The same seed gives the same files.
"""

import csv
import gzip
import json
import sys
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from typing import NamedTuple
from uuid import UUID

OPUS, SONNET = "claude-opus-4-6", "claude-sonnet-4-6"
PRICES = {OPUS: (5, 25, 0.5, 6.25), SONNET: (3, 15, 0.3, 3.75)}
"""Dollars for a million tokens of input, output, cache reads and cache writes."""
DAYS = [datetime(2026, 9, day, 9, tzinfo=UTC) for day in (7, 8, 9, 10, 11, 14, 15, 16, 17, 18)]
SYSTEM_TOKENS = 14_000


class Habits(NamedTuple):
    """How one person works."""

    model: str
    repository: str
    prompts: int
    tokens_a_call: int
    pauses: float = 0.05
    """The chance of a long break before a prompt."""
    changes_tools: float = 0.0
    """The chance that the tools change before a prompt, which loses the cache."""
    interrupts: float = 0.02


TEAM = {
    "ana": Habits(OPUS, "shop", prompts=7, tokens_a_call=3500, pauses=0.8),
    "ben": Habits(OPUS, "shop", prompts=12, tokens_a_call=7000, pauses=0.0),
    "chen": Habits(SONNET, "billing", prompts=7, tokens_a_call=4000, changes_tools=0.7),
    "dara": Habits(SONNET, "billing", prompts=4, tokens_a_call=2000),
}


class Session:
    """One person's day."""

    def __init__(self, person: str, start: datetime, random: Random, bill: Counter[tuple[str, str]]) -> None:
        self._habits, self._time, self._random, self._bill = TEAM[person], start, random, bill
        self._folder = f"/home/{person}/{self._habits.repository}"
        self._context, self._cached = SYSTEM_TOKENS + 8000, 0
        self.id = self._new_id()
        self.records: list[dict[str, object]] = []
        for number in range(1, self._habits.prompts + 1):
            self._prompt(number)

    def _prompt(self, number: int) -> None:
        habits, chance = self._habits, self._random.random
        if chance() < habits.pauses:
            self._time += timedelta(minutes=self._random.randint(15, 50))
            self._cached = 0
        if chance() < habits.changes_tools:
            self._cached = 0
        self._add({"role": "user", "content": f"Do step {number} of today's change to {habits.repository}."})
        for _ in range(self._random.randint(3, 8)):
            self._call()
        if chance() < habits.interrupts:
            self._add({"role": "user", "content": "[Request interrupted by user]"})

    def _call(self) -> None:
        model = self._habits.model
        self._context += self._random.randint(200, 2 * self._habits.tokens_a_call)
        counts = (3, self._random.randint(100, 900), self._cached, self._context - self._cached)
        self._cached = self._context
        names = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        self._add(
            {
                "role": "assistant",
                "id": f"msg_{self._random.getrandbits(48):012x}",
                "model": model,
                "content": [{"type": "text", "text": "That part is done."}],
                "stop_reason": "end_turn",
                "usage": dict(zip(names, counts, strict=True)),
            }
        )
        millionths = sum(count * price for count, price in zip(counts, PRICES[model], strict=True))
        self._bill[str(self._time.date()), model] += round(millionths)

    def _add(self, message: dict[str, object]) -> None:
        self._time += timedelta(seconds=self._random.randint(10, 70))
        record = {"type": message["role"], "sessionId": self.id, "uuid": self._new_id(), "cwd": self._folder}
        parent = self.records[-1]["uuid"] if self.records else None
        self.records.append({**record, "parentUuid": parent, "timestamp": self._time.isoformat(), "message": message})

    def _new_id(self) -> str:
        return str(UUID(int=self._random.getrandbits(128), version=4))


def main(target: Path) -> None:
    """Write `team` and `team-bill.csv` into the folder."""
    random, bill = Random(7), Counter[tuple[str, str]]()
    for person in TEAM:
        folder = target / "team" / person
        folder.mkdir(parents=True, exist_ok=True)
        for day in DAYS:
            session = Session(person, day, random, bill)
            text = "".join(f"{json.dumps(record)}\n" for record in session.records)
            (folder / f"{session.id}.jsonl.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
    with (target / "team-bill.csv").open("w", newline="") as file:
        rows = [(day, model, f"{millionths / 1e6:.2f}") for (day, model), millionths in sorted(bill.items())]
        csv.writer(file, lineterminator="\n").writerows([("date", "model", "cost_usd"), *rows])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
