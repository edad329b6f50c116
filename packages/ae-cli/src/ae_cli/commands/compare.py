"""`compare`: bounds on each candidate, from results alone."""

from argparse import Namespace
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from ae_adapters.results import read_results
from ae_adapters.results.attempts import ArmResults
from ae_adapters.tracing.exports import read_rates
from ae_cli import exits
from ae_cli.artifacts import artifact_paths, say_written, write_artifacts
from ae_cli.commands.frontier import show_opening
from ae_cli.console.output import complain_of, protect, show, working
from ae_cli.inputs import RESULTS, expecting, given_fields, read_options
from ae_frontier import FrontierCase
from ae_frontier.from_results.compare import Question, explore
from ae_kernel import EvidenceError
from ae_kernel.evidence.records import RateCard
from ae_render import render_frontier_json


def run(args: Namespace) -> int:
    """Print the comparison, and write its artifacts if asked."""
    protect([*args.results, *filter(None, [args.rates])], *artifact_paths(args.output_dir))
    try:
        with working("Comparing the arms"):
            case = compare(args.results, args)
    except EvidenceError as error:
        case = FrontierCase(reference_arm=args.reference, problems=error.problems)
    complain_of(case.problems)
    if args.output_dir:
        write_artifacts(case, args.output_dir)
    if args.format == "json":
        show(render_frontier_json(case))
    else:
        show_opening(case)
        if args.output_dir:
            say_written(args.output_dir)
    return exits.INCOMPLETE if case.problems else 0


def compare(paths: Sequence[Path], args: Namespace, keep_tasks: bool = False) -> FrontierCase:
    """The case for these results under the flags. Raises `EvidenceError`."""
    options = read_options(args)
    with expecting(args, paths, RESULTS):
        arms = read_results(paths, options)
        rates, notes = (read_rates(args.rates, options), ()) if args.rates else _listed_rates(arms)
    question = replace(Question(**given_fields(args, Question)), rates=rates, assume=dict(args.assume), notes=notes)
    return explore(arms, question, keep_tasks=keep_tasks, processes=options.processes)


def _listed_rates(arms: Mapping[str, ArmResults]) -> tuple[RateCard, tuple[str, ...]]:
    """One list price for each model whose calls have no cost, as at its last call, and a warning that says so."""
    events = (event for results in arms.values() for attempt in results.attempts for event in attempt.events)
    calls = [event for event in events if event.event_type == "model" and event.direct_cost_usd is None]
    if not calls:
        return {}, ()
    from agent_economics import list_prices

    last = {e.model: e.timestamp for e in sorted(calls, key=lambda e: (e.timestamp is not None, e.timestamp))}
    card = {model: rate for model in sorted(last) if (rate := list_prices.list_rate(model, last[model]))}
    if not card:
        return {}, ()
    matches = ", ".join(f"{model} as {list_prices.matched_model(model)}" for model in card)
    return card, (
        f"List prices from {list_prices.NAME} stand in for absent costs: {matches}. Give yours with --rates.",
    )
