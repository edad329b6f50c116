"""Split Parquet evidence into ranges of task IDs, which keep the tasks in the order that a digest and a report need."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from msgspec import Struct

from ae_adapters.io.progress import Progress
from ae_adapters.store.parquet import scatter
from ae_adapters.store.parquet.scatter import Scattered, Slice
from ae_adapters.store.parquet.table import ParquetTable
from ae_kernel.evidence.tables import Origin, OutcomeTable
from agent_economics.decide.ranges.one_range import Range
from agent_economics.decide.ranges.workers import Map

RANGE_EVENTS = 62_500
_RANGE_EVENT_IDS = 1_000_000  # IDs alone take little room
_IDS = ("task_id", "event_id")


class Steps:
    """Runs one step after another on the workers, and tells how far the whole has come."""

    def __init__(self, run: Map, progress: Progress) -> None:
        self._run, self._progress, self._percent = run, progress, 0

    def map(self, function: Callable[[Any], Any], items: Sequence[Any], percent: int) -> Iterator[Any]:
        """Each item's result. The step takes about so many `percent` of the whole time."""
        start, self._percent = self._percent, self._percent + percent
        for done, result in enumerate(self._run(function, items), 1):
            self._progress(start + percent * done // len(items), 100)
            yield result


class Split(Struct, frozen=True):
    """The ranges of tasks, in order, and those of event IDs."""

    ranges: list[Range]
    event_ids: list[list[Slice]]


def split(traces: ParquetTable, outcomes: ParquetTable | OutcomeTable, steps: Steps, scratch: str) -> Split:
    """Sample the IDs, choose the ranges, and sort every row into one. Raises `EvidenceError`."""
    chunks = list(scatter.chunks_of(traces.parts))
    samples: dict[str, list[str]] = {field: [] for field in _IDS}
    for sampled in steps.map(partial(scatter.sample_ids, _IDS), chunks, 2):
        for field in _IDS:
            samples[field] += sampled[field]
    starts = {
        "task_id": scatter.boundaries(samples.pop("task_id"), RANGE_EVENTS),
        "event_id": scatter.boundaries(samples.pop("event_id"), _RANGE_EVENT_IDS),
    }
    events = _merged(steps.map(partial(scatter.scatter, starts, scratch), chunks, 15))

    if isinstance(outcomes, OutcomeTable):
        ranges = _with_rows(events["task_id"], outcomes, starts["task_id"])
    else:
        by_task = partial(scatter.scatter, {"task_id": starts["task_id"]}, scratch)
        labels = _merged(steps.map(by_task, list(scatter.chunks_of(outcomes.parts)), 1))["task_id"]
        numbers = sorted(events["task_id"].keys() | labels.keys())
        ranges = [Range(events=events["task_id"][number], outcomes=labels[number]) for number in numbers]
    return Split(ranges or [Range(events=())], list(events["event_id"].values()))


def _merged(results: Iterator[dict[str, Scattered]]) -> dict[str, Scattered]:
    merged: dict[str, Scattered] = defaultdict(lambda: defaultdict(list))
    for result in results:
        for field, scattered in result.items():
            for number, slices in scattered.items():
                merged[field][number] += slices
    return merged


def _with_rows(events: Scattered, outcomes: OutcomeTable, starts: list[str]) -> list[Range]:
    """The ranges, each with its rows of a CSV file of outcomes."""
    positions: dict[int, list[int]] = defaultdict(list)
    for position, row in enumerate(outcomes.rows):
        positions[bisect_right(starts, row.task_id)].append(position)
    origin = outcomes.origin
    row_numbers = origin.numbers or range(1, len(outcomes.rows) + 1)
    return [
        Range(
            events=events[number],
            outcome_rows=[outcomes.rows[position] for position in positions[number]],
            outcome_origin=Origin(origin.name, origin.unit, [row_numbers[position] for position in positions[number]]),
        )
        for number in sorted(events.keys() | positions.keys())
    ]
