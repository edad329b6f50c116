"""Write a synthetic model switch into `switch/`: 400 tickets, replayed by the support agent on three models.

`medium` is about as good as `large`. `small` is much worse, and has run only the first 120 tickets.
"""

import csv
import gzip
import json
import random
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from generate_tickets import QUEUES, Queue, spans_of

TICKETS = 400
REFERENCE_SUCCESS_RATE = 0.93
FIX_RATE = 0.15


class Run(NamedTuple):
    """One configuration. It breaks `breakage_rate` of the tickets that the reference solves."""

    name: str
    model: str
    tickets: int
    breakage_rate: float


REFERENCE = Run("large", "gpt-4.1", TICKETS, 0)
CANDIDATES = (Run("medium", "gpt-4.1-mini", TICKETS, 0.012), Run("small", "gpt-4.1-nano", 120, 0.25))


def write_table(file: Path, rows: Sequence[Sequence[str]]) -> None:
    """Write a CSV file."""
    with file.open("w", encoding="utf-8", newline="") as opened:
        csv.writer(opened, lineterminator="\n").writerows(rows)


def write_run(folder: Path, run: Run, queues: list[Queue], solved: list[bool]) -> None:
    """Write the run's spans, and the grade of each of its tickets."""
    chance = random.Random(run.name)
    lines, grades = [], [("Ticket", "Grade")]
    for ticket in range(1, run.tickets + 1):
        queue, went_well = queues[ticket - 1]._replace(model=run.model), solved[ticket - 1]
        trace_id = f"{chance.getrandbits(128):032x}"
        spans = [span | {"traceId": trace_id} for span in spans_of(ticket, queue, went_well, chance)]
        scope = {"scope": {"name": "support-agent"}, "spans": spans}
        lines.append(json.dumps({"resourceSpans": [{"scopeSpans": [scope]}]}) + "\n")
        grades.append((f"T-{ticket}", "pass" if went_well else "fail"))
    (folder / f"{run.name}.jsonl.gz").write_bytes(gzip.compress("".join(lines).encode(), mtime=0))
    write_table(folder / f"{run.name}-grades.csv", grades)


def main(folder: Path) -> None:
    """Write `tasks.csv`, and each run's spans and grades."""
    folder.mkdir(parents=True, exist_ok=True)
    chance = random.Random(1)
    queues = chance.choices(QUEUES, [queue.share for queue in QUEUES], k=TICKETS)
    tasks = [("task_id", "rubric_version", "input")]
    for ticket, queue in enumerate(queues, start=1):
        tasks.append((f"T-{ticket}", "support-1", queue.request.format(order=f"A-{40_000 + ticket}")))
    write_table(folder / "tasks.csv", tasks)

    solved_today = [chance.random() < REFERENCE_SUCCESS_RATE for _ in queues]
    write_run(folder, REFERENCE, queues, solved_today)
    for run in CANDIDATES:
        solved = [chance.random() < (1 - run.breakage_rate if today else FIX_RATE) for today in solved_today]
        write_run(folder, run, queues, solved)


if __name__ == "__main__":
    main((Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent) / "switch")
