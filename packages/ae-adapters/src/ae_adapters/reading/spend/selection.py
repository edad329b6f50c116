"""Keep the calls of some days."""

from collections.abc import Iterator
from datetime import date, tzinfo
from math import fsum

from msgspec import Struct
from msgspec.structs import replace

from ae_adapters.reading.spend.excess import among, excess_in
from ae_adapters.reading.spend.groups import days_of
from ae_adapters.reading.spend.stated_costs import with_events
from ae_adapters.reading.traces import Traces
from ae_kernel.numeric.figures import usd
from ae_kernel.phrases import counted


class Selection(Struct, kw_only=True):
    """The days whose calls count, with both ends included."""

    since: date | None
    until: date | None
    timezone: str
    calls_without_time: int = 0
    """They are left out, and so are gaps without a time, which count here as one call each."""


class LeftOut(Struct, array_like=True):
    """What a selection leaves out of some parts."""

    untimed_calls: int = 0
    is_any_kept: bool = False
    days: set[date] = set()
    """The first and the last of each part."""
    stated_usd: list[float] = []

    def warnings(self) -> Iterator[str]:
        """A sentence on each kind."""
        if self.untimed_calls:
            yield f"--since and --until leave out {counted(self.untimed_calls, 'call')} without a time."
        if self.days and not self.is_any_kept:
            yield f"No call is on the chosen days. The calls run from {min(self.days)} to {max(self.days)}."
        if self.stated_usd:
            amount = usd(fsum(self.stated_usd))
            yield f"The stated cost leaves out {amount} that the source states for calls both on and off the chosen days."


def selected(traces: Traces, wanted: Selection, zone: tzinfo) -> tuple[Traces, LeftOut]:
    """The traces of those days. A stated cost stays only if all of its calls do, so that it can still be compared."""
    first, last = wanted.since or date.min, wanted.until or date.max
    days = days_of(traces.events, zone)
    events = [event for event, day in zip(traces.events, days, strict=True) if day and first <= day <= last]
    kept = {event.event_id for event in events} if traces.stated_costs else set()
    whole, cut = [], []
    for statement, covered in with_events(traces):
        inside = sum(event.event_id in kept for event in covered)
        if inside and inside == len(covered):
            whole.append(statement)
        elif inside:
            cut.append(statement.usd)
    known = sorted(set(filter(None, days)))
    untimed = sum(event.calls for event in traces.events if event.timestamp is None)
    excess = among(excess_in(traces), events)  # sought first, since a call may follow one of an earlier day
    chosen = replace(traces, events=events, threads=None, excess=excess, stated_costs=whole)
    return chosen, LeftOut(untimed, bool(events), {*known[:1], *known[-1:]}, cut)
