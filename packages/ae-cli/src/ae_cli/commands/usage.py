"""`usage`: what the traces cost, before any label."""

from argparse import Namespace

from ae_adapters.tracing.exports import read_export, read_rates
from ae_adapters.tracing.usage import Prices, Usage, summarise
from ae_cli import exits
from ae_cli.console.output import refuse, show, working
from ae_cli.inputs import EXPORTS, expecting, read_options
from ae_kernel import EvidenceError
from ae_kernel.costing.pricing import PriceList
from ae_render.primitives.escaping import json_text
from ae_render.usage.markdown_report import render_usage_markdown


def run(args: Namespace) -> int:
    """Print the report. Gaps and unpriced models are part of it, and no failure."""
    try:
        with expecting(args, args.paths, EXPORTS):
            usage = _usage(args)
    except EvidenceError as error:
        refuse(error.problems, args.format)
        return exits.INCOMPLETE
    show(json_text(usage) if args.format == "json" else render_usage_markdown(usage), markdown=args.format != "json")
    return 0


def _usage(args: Namespace) -> Usage:
    options = read_options(args)
    given = read_rates(args.rates, options) if args.rates else None
    with working("Reading") as progress:
        traces, own = read_export(args.paths, options, progress, detail=False)
        if (card := own if given is None else given) is None:
            from agent_economics.list_prices import list_prices

            return summarise(traces, list_prices())
        name = args.rates.name if args.rates else "the evidence's rate card"
        return summarise(traces, Prices(name=name, cost_usd=PriceList(card).cost_usd))
