"""What `init` makes of one part of an export: its rows, what its rate card needs, and its events as they are stored."""

import os
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ae_adapters.io.executor import scratch_errors
from ae_adapters.reading.spend.bill import Bill, Counted, OnTheBill, counted_in, on_the_bill
from ae_adapters.reading.spend.excess import excess_in
from ae_adapters.reading.spend.stated_costs import stated_together
from ae_adapters.reading.spend.usage import Prices, Spend, spend_in
from ae_adapters.reading.traces import Traces
from ae_adapters.store.bundles.json_source import lines_by_task
from ae_adapters.store.workspace.merge_traces import Growth, grown
from ae_adapters.store.workspace.repetition import shows_values, with_changes_marked
from ae_adapters.store.workspace.settings_templates import Draft, draft_rates, one_of_each_kind
from ae_kernel import EvidenceError, TraceEvent
from ae_kernel.costing.pricing import PriceList
from ae_kernel.evidence.records import Excess
from ae_kernel.evidence.tables import EventTable, Origin
from ae_kernel.evidence.validation import conform_rates
from agent_economics.traces.list_card import Hosts, first_calls, list_card, split_by_host
from agent_economics.traces.workspace.task_unit import slight_prompts

_OF_THE_EXPORT = (
    *("source_id", "source_version", "sources", "warnings", "doubts", "estimates", "gaps"),
    *("identities", "labels", "verdicts", "attributes", "attribute_names"),
)


class Terms(Struct, frozen=True, kw_only=True):
    """What a worker needs beside its events."""

    rates: Draft
    retain_arguments: bool
    bill: Bill | None
    is_stored: bool
    """Whether the events are written at all. They are not if they are the folder's own."""
    scratch: str | None
    """Where to write Parquet. Without it, events are kept as JSON."""


class Drafted(Struct, kw_only=True):
    """What the folder needs of some parts. It holds their events only as they are stored."""

    export: Traces
    """Without events."""
    spend: Spend
    examples: list[TraceEvent]
    """They call for the same rate card and assumptions as all events do."""
    hosts: dict[str, str]
    growth: Growth
    shows_values: bool
    prompts: int
    slight_prompts: int
    counted: Counted = {}
    on_the_bill: OnTheBill | None = None
    lines: dict[str, bytes] = {}
    """The events of each task as JSON."""
    edges: list[tuple[str, str]] = []
    files: list[str] = []
    """Of Parquet, in the scratch folder. They hold their edges."""


def price_list(rates: Draft) -> PriceList:
    """Raises `EvidenceError` if the card cannot be read."""
    return PriceList(conform_rates(rates.content, rates.path.name))


def drafted_alone(terms: Terms, export: Traces) -> Drafted:
    """For a part of an export that has no older traces beside it."""
    export, hosts, new = prepared(terms, export)
    return drafted(terms, export, hosts, *grown(new, Traces(source_id="", events=[]), ()))


def prepared(terms: Terms, export: Traces) -> tuple[Traces, Hosts, Traces]:
    """The export under the names that the card will have, the hosts of those, and its events under the privacy rule."""
    export, hosts = split_by_host(export, terms.rates.content)
    events = EventTable(Origin("the export", "event"), terms.retain_arguments)
    events.add_rows((with_changes_marked(export) if shows_values(export) else export).events)
    if events.problems:
        raise EvidenceError(events.problems)
    return export, hosts, replace(export, events=events.rows, excess=excess_in(export))


def drafted(terms: Terms, export: Traces, hosts: Hosts, traces: Traces, growth: Growth) -> Drafted:
    """`traces` are those that the folder will hold for the export's tasks. Raises `EvidenceError`."""
    examples = [*one_of_each_kind(traces.events), *first_calls(traces.events, hosts)]
    rates = deepcopy(terms.rates)
    draft_rates(rates, examples, list_card(examples, hosts, export.rest).rates)
    card = price_list(rates)
    to_price = replace(traces, starts=export.starts, stated_costs=export.stated_costs, excess=())
    found = Drafted(
        export=_without_events(export, () if terms.scratch else traces.excess or ()),
        spend=spend_in(to_price, Prices(name="", card=card)),
        examples=examples,
        hosts=dict(hosts),
        growth=growth,
        shows_values=shows_values(export),
        prompts=len(export.starts),
        slight_prompts=slight_prompts(export),
    )
    if terms.bill:
        found.counted = counted_in(traces.events, card)
        found.on_the_bill = on_the_bill(terms.bill, traces.events, card)
    if terms.scratch and traces.events:
        from ae_adapters.store.parquet.writing import write_events

        found.files = [f"{terms.scratch}/{os.urandom(8).hex()}"]
        with scratch_errors():
            write_events(Path(found.files[0]), traces.events, traces.edges, traces.excess or (), None)
    elif terms.is_stored:
        found.lines, found.edges = lines_by_task(traces.events), traces.edges
    return found


def _without_events(export: Traces, excess: Sequence[Excess]) -> Traces:
    kept = {name: getattr(export, name) for name in _OF_THE_EXPORT}
    return Traces(events=[], excess=list(excess), together=stated_together(export), **kept)
