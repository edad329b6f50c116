"""`usage`: what the traces cost, before any label."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Unpack

from msgspec.structs import replace

from ae_adapters import ReadOptions
from ae_adapters.io.memory import Readable
from ae_adapters.io.progress import Progress, no_progress
from ae_adapters.io.writing import write_atomic
from ae_adapters.reading.attributes import AGENT
from ae_adapters.reading.spend.bill import Bill, Reconciliation
from ae_adapters.reading.spend.groups import OF_CALLS, Grouping
from ae_adapters.reading.spend.repricing import Repriced, repriced, swaps_for
from ae_adapters.reading.spend.selection import Selection, selected
from ae_adapters.reading.spend.usage import Prices, Usage, summarise
from ae_adapters.reading.traces import Traces
from ae_adapters.store.exports import add_own_columns, read_export, read_rates, require_attributes
from ae_kernel import EvidenceError, TraceEvent
from ae_kernel.costing.pricing import PriceList
from ae_kernel.evidence.records import RateCard
from ae_kernel.numeric.figures import usd
from ae_kernel.phrases import counted
from agent_economics.errors import UsageError, within_means
from agent_economics.inputs.bills import BillFile, bill_of
from agent_economics.inputs.breakdown import Since, Timezone, Until, breakdown_of
from agent_economics.inputs.expecting import EXPORTS, expecting
from agent_economics.inputs.exports import as_files, exports_of
from agent_economics.inputs.files import (
    Exports,
    ListedRates,
    Output,
    optional_path,
    protect_output,
    protect_within,
    settings_of,
)
from agent_economics.inputs.reading import Reading, read_options
from agent_economics.options import Option, command, names
from agent_economics.results import Refusal, Report, Result, format_option, writer_for

_OF_BY = "group by day, week, month, model, agent, or an attribute such as project or attribute:KEY. It may repeat"
_OF_PRICE_AS = "also price the tokens of one model at the prices of another. It may repeat"


@command()
def usage(
    paths: Exports,
    *,
    rates: ListedRates = None,
    by: Annotated[str | Iterable[str] | None, Option("NAME", _OF_BY, repeats=True, group="breakdowns")] = None,
    since: Since = None,
    until: Until = None,
    timezone: Timezone = None,
    price_as: Annotated[
        Mapping[str, str] | str | Iterable[str] | None, Option("MODEL=OTHER", _OF_PRICE_AS, repeats=True)
    ] = None,
    bill: BillFile = None,
    output: Output = None,
    format: Annotated[str | None, format_option("usage")] = None,
    progress: Progress = no_progress,
    **reading: Unpack[Reading],
) -> Result:
    """Count tokens, calls and known cost, by task and by model. It needs no labels.

    `paths` is a trace export, a list of them, or a table of events. Without `rates`, list prices are used. Gaps and
    unpriced models are part of the report. Input that cannot be read gives INCOMPLETE, with `problems`.

    `by` adds groups, by attributes or by `day`, `week`, `month`, `model` or `agent`. `since` and `until` keep the calls
    of those days, which begin in `timezone`. Raises `UsageError` for a bad date or zone.

    `price_as` adds the cost of the same tokens on other models, and `bill` sets the provider's bill beside the export.

    `output` is written even for INCOMPLETE, in the `format` that its name suggests unless one is given. Raises
    `EvidenceError` if it cannot be written.
    """
    breakdown = breakdown_of(by, timezone, since, until)
    grouping = Grouping(names=breakdown.names, timezone=breakdown.timezone, zone=breakdown.period.zone)
    first, last = breakdown.period.since, breakdown.period.until
    selection = Selection(since=first, until=last, timezone=breakdown.timezone) if first or last else None
    options = replace(read_options(reading), attributes=tuple(name for name in grouping.names if name not in OF_CALLS))
    swaps = _swaps_in(price_as)
    target = optional_path(output)
    writer = writer_for("usage", format, target)
    result: Result
    try:
        exports = exports_of(paths, options)
        card = settings_of(rates, "rates")
        given_bill = bill_of(bill, options, [target])
        protect_output([*exports, card], [target])
        protect_within(exports, target)
        with expecting(exports, EXPORTS, {"rates": card}), within_means():
            found = _summarised(exports, card, options, progress, grouping, selection, swaps, given_bill)
    except EvidenceError as error:
        result = Refusal(error.problems)
    else:
        totals = found.totals
        gist = f"{counted(totals.tasks, 'task')}, {usd(totals.known_cost_usd)} of known cost"
        result = Report("usage", found, gist, metrics=totals)
    if target is not None:
        has_no_rows = result.problems and writer.format == "csv"
        write_atomic(target, b"" if has_no_rows else result.render(writer.format).encode())
    return result


def _swaps_in(given: Mapping[str, str] | str | Iterable[str] | None) -> dict[str, str]:
    """The other model for each one that is named."""
    swaps: dict[str, str] = {}
    for text in [f"{model}={other}" for model, other in given.items()] if isinstance(given, Mapping) else names(given):
        model, _, other = (part.strip() for part in text.partition("="))
        if not model or not other:
            raise UsageError(f"--price-as: {text!r} is not MODEL=OTHER, such as gpt-5=gpt-5-mini.")
        if swaps.setdefault(model, other) != other:
            raise UsageError(f"--price-as names {model!r} twice. Run it once for each other model.")
    return swaps


def _summarised(
    exports: Sequence[Readable],
    rates: Readable | None,
    options: ReadOptions,
    progress: Progress,
    grouping: Grouping,
    selection: Selection | None,
    swaps: Mapping[str, str],
    bill: Bill | None,
) -> Usage:
    given_card = read_rates(rates, options) if rates else None
    with as_files(exports, options) as (files, file_options):
        traces, own_card = read_export(files, file_options, progress, detail=False)
    add_own_columns(traces, exports, options)
    of_tasks = [name for name in options.attributes if name != AGENT or traces.agents is None]
    require_attributes(traces, of_tasks, "--by", OF_CALLS if AGENT in of_tasks else (*OF_CALLS, AGENT))
    card = own_card if given_card is None else given_card
    traces, prices = priced_by(traces, card, rates)
    days = (selection.since, selection.until) if selection else ()
    billed = Reconciliation(bill, traces.events, prices.card, *days).billed() if bill else None
    if selection:
        traces, selection = selected(traces, selection, grouping.zone)
    found = replace(summarise(traces, prices, grouping), selection=selection, bill=billed)
    if swaps:
        found.repriced = _repriced(traces.events, swaps_for(swaps, found.models), found, prices.card, card or {})
    return found


def _repriced(
    events: Sequence[TraceEvent], swaps: Mapping[str, str], found: Usage, prices: PriceList, card: RateCard
) -> Repriced:
    """The other models take their prices from the card, or else from the list."""
    from agent_economics.traces.list_card import list_card

    moved = (replace(event, model=swaps[event.model], direct_cost_usd=None) for event in events if event.model in swaps)
    listed = list_card((event for event in moved if event.model not in card), {})
    result = repriced(events, swaps, prices, PriceList({**card, **listed.rates}), found.totals.known_cost_usd)
    for row in result.rows:
        row.matched_model = listed.matched(row.priced_as) if row.priced_as in listed.rates else None
    return result


def priced_by(traces: Traces, card: RateCard | None, file: Readable | None) -> tuple[Traces, Prices]:
    """The traces and their prices: those of the card, which may come from a `file` of its own, or else list prices."""
    if card is not None:
        return traces, Prices(name=file.name if file else "the evidence's rate card", card=PriceList(card))
    from agent_economics.traces.list_card import list_card, split_by_host
    from agent_economics.traces.list_prices import NAME

    traces, hosts = split_by_host(traces)
    listed = list_card(traces.events, hosts)
    return traces, Prices(name=NAME, card=PriceList(listed.rates), matched=listed.matched, warnings=listed.warnings)
