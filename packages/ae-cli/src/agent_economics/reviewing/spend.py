"""Where the money goes: the groups of `usage --by`, and the tasks in each."""

from ae_adapters.reading.spend.groups import Grouping, task_ids_by_key
from ae_adapters.reading.spend.usage import Usage, summarise
from ae_adapters.reading.traces import Traces
from ae_kernel.evidence.records import RateCard
from agent_economics.inputs.breakdown import Breakdown
from agent_economics.traces.spending import priced_by


def spend_of(traces: Traces, card: RateCard | None, breakdown: Breakdown) -> tuple[Usage, list[set[str]]]:
    """The report of `usage`, and for each of its groups the tasks that have a call in it."""
    grouping = Grouping(names=breakdown.names, timezone=breakdown.timezone, zone=breakdown.period.zone)
    traces, prices, _ = priced_by(traces, card)
    usage = summarise(traces, prices, grouping)
    task_ids = task_ids_by_key(traces, grouping)
    return usage, [task_ids.get(tuple(group.key.values()), set()) for group in usage.groups or ()]
