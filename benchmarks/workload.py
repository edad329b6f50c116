"""Synthetic evidence. The same seed and size give the same bytes."""

import csv
import json
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

Row = dict[str, Any]

_RATES = {"large": {"input_per_million_usd": 4, "output_per_million_usd": 20}, "tool:*": {"per_call_usd": 0.002}}
_BASELINE = {"name": "desk", "cost_per_attempt_usd": 6, "acceptable_rate": 0.9, "value_per_acceptable_outcome_usd": 10}
_POLICY = {
    "human_hourly_cost_usd": 30,
    "min_acceptable_rate": 0.8,
    "max_cost_per_acceptable_outcome_usd": 4,
    "max_p95_task_cost_usd": 12,
    "max_trace_cost_per_task_usd": 2,
    "max_calls_per_task": 12,
}
_SAMPLING = {"seed": 1, "confidence": 0.95, "max_outcome_cost_usd": 50, "max_business_value_usd": 10}
_TOOLS = ("search", "read", "edit", "reply")


class Evidence(NamedTuple):
    """Tasks of `steps` events each, about nine in ten acceptable. Rows are made as they are written, so memory stays flat."""

    tasks: int
    seed: int = 1
    steps: int = 10
    tokens: int = 20_000
    max_calls_per_task: int = 12
    is_sample: bool = False
    """Whether the policy has `sampling`, and no task has a label yet."""

    def write_bundle(self, path: Path) -> Path:
        """As one file, in which each event follows the one before it."""
        with path.open("w", encoding="utf-8") as file:
            file.write(json.dumps(self._settings())[:-1])
            lists = {"events": self._events(), "outcomes": self._outcomes(), "dependency_edges": self._edges()}
            for name, rows in lists.items():
                file.write(f', "{name}": [' + "".join(map(json.dumps, islice(rows, 1))))
                file.writelines(f", {json.dumps(row)}" for row in rows)
                file.write("]")
            file.write("}")
        return path

    def write_folder(self, folder: Path) -> Path:
        """As the five files, which have no place for edges."""
        folder.mkdir(exist_ok=True)
        for name, rows in (("traces", self._events()), ("outcomes", self._outcomes())):
            with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
                first = next(rows)
                cells = (
                    [json.dumps(v) if type(v) is dict else v for v in row.values()] for row in chain([first], rows)
                )
                csv.writer(file).writerows(chain([list(first)], cells))
        for part, content in self._settings().items():
            (folder / f"{part}.json").write_text(json.dumps(content), encoding="utf-8")
        return folder

    def ids(self) -> Iterator[str]:
        """Of the tasks."""
        return (f"task-{number:06}" for number in range(self.tasks))

    def _settings(self) -> Row:
        sampling = {"sampling": _SAMPLING} if self.is_sample else {}
        return {
            "rates": _RATES,
            "baseline": _BASELINE,
            "policy": _POLICY | {"max_calls_per_task": self.max_calls_per_task} | sampling,
        }

    def _events(self) -> Iterator[Row]:
        draw = Random(self.seed).random
        for number, task in enumerate(self.ids()):
            for step in range(self.steps):
                model = step % 2 == 0
                yield {
                    "task_id": task,
                    "event_id": f"{task}/{step}",
                    "timestamp": f"2026-03-{1 + number % 28:02}T{number % 24:02}:{step:02}:{int(60 * draw()):02}Z",
                    "event_type": "model" if model else "tool",
                    "name": "reason" if model else _TOOLS[int(4 * draw())],
                    "model": "large" * model,
                    "input_tokens": (500 + int(self.tokens * draw())) * model,
                    "output_tokens": (50 + int(1500 * draw())) * model,
                    "direct_cost_usd": None,
                    "status": "ok",
                    "arguments": {} if model else {"query": f"order {number} of page {step}", "limit": number % 50},
                }

    def _edges(self) -> Iterator[tuple[str, str]]:
        return ((f"{task}/{step - 1}", f"{task}/{step}") for task in self.ids() for step in range(1, self.steps))

    def _outcomes(self) -> Iterator[Row]:
        """The same for every seed, so that arms differ in cost alone."""
        random = Random(0)
        blank = {"acceptable": None} if self.is_sample else {}
        return (_outcome(task, random) | blank for task in self.ids())


def _outcome(task: str, random: Random) -> Row:
    acceptable = random.random() < 0.9
    return {
        "task_id": task,
        "acceptable": acceptable,
        "business_value_usd": 10,
        "human_minutes": random.randint(0, 2) if acceptable else random.randint(5, 15),
        "remediation_cost_usd": 0 if acceptable else 2,
        "incident_loss_usd": 40 if random.random() < 0.002 else 0,
    }
