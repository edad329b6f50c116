"""What `init` makes of an export: part by part for a new folder, and all at once beside the traces that one holds."""

import os
from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ae_adapters import ReadOptions
from ae_adapters.io.executor import Executor, scratch_errors
from ae_adapters.io.folders import exists
from ae_adapters.io.memory import Readable
from ae_adapters.reading.driver import Finish
from ae_adapters.reading.parts.adding import total_of
from ae_adapters.reading.spend.bill import Bill, Counted, OnTheBill, counted_in, on_the_bill
from ae_adapters.reading.spend.stated_costs import stated_together
from ae_adapters.reading.spend.usage import Prices, Spend, spend_in
from ae_adapters.reading.traces import Traces, identities_for, read_in_parts
from ae_adapters.store.bundles.json_source import lines_by_task
from ae_adapters.store.bundles.parts import Parts, parts_of, provenance_from
from ae_adapters.store.exports import raw_paths, read_export
from ae_adapters.store.workspace.merge_traces import grown
from ae_adapters.store.workspace.outcome_sheet import OutcomeSheet
from ae_adapters.store.workspace.repetition import shows_values, with_changes_marked
from ae_adapters.store.workspace.settings_templates import Draft, draft_rates, one_of_each_kind
from ae_kernel import EvidenceError, TaskIdentity, TraceEvent
from ae_kernel.costing.pricing import PriceList
from ae_kernel.evidence.join import by_task, in_order
from ae_kernel.evidence.records import Provenance, by_call
from ae_kernel.evidence.validation import conform_rates
from agent_economics.traces.list_card import Hosts, first_calls, list_card, split_by_host
from agent_economics.traces.list_prices import list_name
from agent_economics.traces.workspace.task_unit import slight_prompts

_PARQUET_PART_SIZE = 24
"""Each part becomes a file, of some 15,000 events."""


class Terms(Struct, frozen=True, kw_only=True):
    """What a worker needs beside its events."""

    rates: Draft
    retain_arguments: bool
    bill: Bill | None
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


class Read(Struct):
    """The total of all parts, and what is stored beside their events."""

    drafted: Drafted
    provenance: Provenance
    identities: Sequence[TaskIdentity]
    notes: list[str] = []
    """What the user should know of the traces that the folder held."""


def read_for_folder(
    exports: Sequence[Readable],
    options: ReadOptions,
    executor: Executor,
    terms: Terms,
    traces_file: Path | None,
    sheet: OutcomeSheet,
) -> Read:
    """Without a `traces_file`, the export is the folder's own. Raises `EvidenceError`."""
    if traces_file and not exists(traces_file) and (paths := raw_paths(exports, options)):
        finish = Finish(partial(_alone, terms), part_size=_PARQUET_PART_SIZE if terms.scratch else 1, prepare=list_name)
        heading, parts = read_in_parts(paths, options, executor, True, finish)
        whole = total_of(parts[0], parts[1:])
        export = whole.export = total_of(heading, [whole.export])
        export.excess = sorted(export.excess or (), key=by_call)
        identities = identities_for((task.task_id for task in whole.spend.tasks), export.identities)
        return Read(whole, provenance_from(export, terms.retain_arguments), identities)

    export = read_export(exports, options, True, executor)
    if not export.events:
        raise EvidenceError(
            code="empty-input", where=exports[0].name, problem="holds no call", fix="Export a finished run."
        )
    export, hosts, new = _prepared(terms, export)
    traces, notes = grown(traces_file, new, sheet, options) if traces_file else (export, [])
    provenance = replace(
        new.provenance,
        warnings=tuple(traces.warnings),
        doubts=tuple(traces.doubts),
        estimates=tuple(traces.estimates),
        excess=tuple(traces.excess or ()),
    )
    return Read(_drafted(terms, export, hosts, traces, bool(traces_file)), provenance, traces.identities, notes)


def price_list(rates: Draft) -> PriceList:
    """Raises `EvidenceError` if the card cannot be read."""
    return PriceList(conform_rates(rates.content, rates.path.name))


def _alone(terms: Terms, export: Traces) -> Drafted:
    export, hosts, new = _prepared(terms, export)
    tasks = by_task(new.events.rows)
    events = [event for task in sorted(tasks) for event in in_order(tasks[task])]
    traces = Traces(
        source_id="", events=events, edges=sorted(set(export.edges)), excess=list(new.provenance.excess or ())
    )
    return _drafted(terms, export, hosts, traces, is_stored=True)


def _prepared(terms: Terms, export: Traces) -> tuple[Traces, Hosts, Parts]:
    """The export under the names that the card will have, and its events under the privacy rule."""
    export, hosts = split_by_host(export, terms.rates.content)
    marked = with_changes_marked(export) if shows_values(export) else export
    parts = parts_of(marked, "the export", terms.retain_arguments)
    if parts.events.problems:
        raise EvidenceError(parts.events.problems)
    return export, hosts, parts


def _drafted(terms: Terms, export: Traces, hosts: Hosts, traces: Traces, is_stored: bool) -> Drafted:
    examples = [*one_of_each_kind(traces.events), *first_calls(traces.events, hosts)]
    rates = deepcopy(terms.rates)
    draft_rates(rates, examples, list_card(examples, hosts, export.rest).rates)
    card = price_list(rates)
    to_price = replace(traces, starts=export.starts, stated_costs=export.stated_costs, excess=())
    drafted = Drafted(
        export=_without_events(export, traces),
        spend=spend_in(to_price, Prices(name="", card=card)),
        examples=examples,
        hosts=dict(hosts),
        shows_values=shows_values(export),
        prompts=len(export.starts),
        slight_prompts=slight_prompts(export),
    )
    if terms.bill:
        drafted.counted, drafted.on_the_bill = (
            counted_in(traces.events, card),
            on_the_bill(terms.bill, traces.events, card),
        )
    if is_stored and terms.scratch:
        from ae_adapters.store.parquet.writing import write_events

        drafted.files = [f"{terms.scratch}/{os.urandom(8).hex()}"]
        with scratch_errors():
            write_events(Path(drafted.files[0]), traces.events, traces.edges, traces.excess or (), None)
        drafted.export.excess = []
    elif is_stored:
        drafted.lines, drafted.edges = lines_by_task(traces.events), traces.edges
    return drafted


def _without_events(export: Traces, stored: Traces) -> Traces:
    kept = (
        "source_id",
        "source_version",
        "sources",
        "identities",
        "labels",
        "verdicts",
        "gaps",
        "attributes",
        "attribute_names",
    )
    return Traces(
        events=[],
        excess=stored.excess,
        together=stated_together(export),
        **{name: getattr(export, name) for name in kept},
    )
