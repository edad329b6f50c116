"""`usage`: what the traces cost, before any label."""

from collections.abc import Sequence
from typing import Unpack

from ae_adapters import ReadOptions
from ae_adapters.system.memory import Readable
from ae_adapters.tracing.exports import read_export, read_rates
from ae_adapters.tracing.traces import Progress, no_progress
from ae_adapters.tracing.usage import Prices, Usage, summarise
from ae_kernel import EvidenceError
from ae_kernel.costing.pricing import PriceList
from ae_kernel.numeric.figures import usd
from ae_kernel.phrases import counted
from agent_economics.errors import within_means
from agent_economics.inputs.expecting import EXPORTS, expecting
from agent_economics.inputs.files import Settings, Table, settings_of, tables_of
from agent_economics.inputs.reading import Reading, read_options
from agent_economics.results import Refusal, Report, Result


def usage(
    paths: Table, *, rates: Settings | None = None, progress: Progress = no_progress, **reading: Unpack[Reading]
) -> Result:
    """Count tokens, calls and known cost, by task and by model. It needs no labels.

    `paths` is a trace export, a list of them, or a table of events. Without `rates`, list prices are used. Gaps and
    unpriced models are part of the report. Input that cannot be read gives INCOMPLETE, with `problems`.
    """
    options = read_options(reading)
    try:
        exports = tables_of(paths, "traces")
        card = settings_of(rates, "rates")
        with expecting(exports, EXPORTS, {"rates": card}), within_means():
            found = _summarised(exports, card, options, progress)
    except EvidenceError as error:
        return Refusal(error.problems)
    totals = found.totals
    return Report("usage", found, f"{counted(totals.tasks, 'task')}, {usd(totals.known_cost_usd)} of known cost")


def _summarised(exports: Sequence[Readable], rates: Readable | None, options: ReadOptions, progress: Progress) -> Usage:
    given_card = read_rates(rates, options) if rates else None
    traces, own_card = read_export(exports, options, progress, detail=False)
    card = own_card if given_card is None else given_card
    if card is None:
        from agent_economics.list_prices import list_prices, split_by_host

        traces, hosts = split_by_host(traces)
        return summarise(traces, list_prices(hosts))
    name = rates.name if rates else "the evidence's rate card"
    return summarise(traces, Prices(name=name, cost_usd=PriceList(card).cost_usd))
