"""The days whose tasks are decided. A task belongs to the day on which it began, with all its later calls."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, date, datetime, tzinfo

from msgspec import Struct

from ae_kernel.errors import EvidenceError
from ae_kernel.evidence.join import about_tasks
from ae_kernel.evidence.records import TraceEvent


class Period(Struct, frozen=True, kw_only=True):
    """The first and the last day, if any, and the zone in which days begin."""

    since: date | None = None
    until: date | None = None
    zone: tzinfo = UTC

    @property
    def is_bounded(self) -> bool:
        """Whether it can leave a task out."""
        return self.since is not None or self.until is not None

    def left_out(self, traced: Mapping[str, Sequence[TraceEvent]], where: str) -> set[str]:
        """The tasks that began on another day. Raises `EvidenceError` if some task has no time."""
        if not self.is_bounded:
            return set()
        starts = {task: min(filter(None, (e.timestamp for e in own)), default=None) for task, own in traced.items()}
        days = {task: day for task, start in starts.items() if (day := day_of(start, self.zone))}
        if undated := sorted(starts.keys() - days.keys()):
            problem = "no event of {tasks} has a time, so it is not known whether they lie in the period"
            fix = "Fill in their timestamps, or leave out --since and --until."
            raise EvidenceError([about_tasks(undated, where, problem, fix, code="outside-period")])
        return {task for task, day in days.items() if not (self.since or day) <= day <= (self.until or day)}


def start_of(events: Iterable[TraceEvent]) -> datetime | None:
    """When a task began, given its events in order."""
    for event in events:
        if event.timestamp:
            return event.timestamp
    return None


def day_of(time: datetime | None, zone: tzinfo) -> date | None:
    """The date in this zone. A time at the very end of the calendar keeps its date in UTC."""
    if time is None:
        return None
    try:
        return time.astimezone(zone).date()
    except OverflowError:
        return time.date()
