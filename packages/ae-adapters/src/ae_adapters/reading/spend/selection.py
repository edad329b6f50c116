"""Keep the calls of some days."""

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


def selected(traces: Traces, wanted: Selection, zone: tzinfo) -> tuple[Traces, Selection]:
    """The traces of those days. A stated cost stays only if all of its calls do, so that it can still be compared."""
    first, last = wanted.since or date.min, wanted.until or date.max
    days = days_of(traces.events, zone)
    events = [event for event, day in zip(traces.events, days, strict=True) if day and first <= day <= last]
    untimed = sum(event.calls for event in traces.events if event.timestamp is None)
    warnings = []
    if untimed:
        warnings.append(f"--since and --until leave out {counted(untimed, 'call')} without a time.")
    if not events and (known := set(filter(None, days))):
        warnings.append(f"No call is on the chosen days. The calls run from {min(known)} to {max(known)}.")

    kept = {event.event_id for event in events} if traces.stated_costs else set()
    whole, cut = [], []
    for statement, covered in with_events(traces):
        inside = sum(event.event_id in kept for event in covered)
        if inside and inside == len(covered):
            whole.append(statement)
        elif inside:
            cut.append(statement.usd)
    if cut:
        warnings.append(
            f"The stated cost leaves out {usd(fsum(cut))} that the source states for calls both on and off the chosen days."
        )
    excess = among(excess_in(traces), events)  # sought first, since a call may follow one of an earlier day
    chosen = replace(
        traces, events=events, threads=None, excess=excess, stated_costs=whole, warnings=[*warnings, *traces.warnings]
    )
    return chosen, replace(wanted, calls_without_time=untimed)
