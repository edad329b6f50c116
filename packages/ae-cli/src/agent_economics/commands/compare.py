"""`compare`: bounds on each candidate, from results alone."""

from collections.abc import Mapping, Sequence
from typing import Unpack

from msgspec.structs import replace

from ae_adapters import ReadOptions
from ae_adapters.results import read_results
from ae_adapters.results.attempts import ArmResults
from ae_adapters.system.memory import Readable
from ae_adapters.tracing.exports import read_rates
from ae_frontier import FrontierCase
from ae_frontier.from_results.compare import Question, explore
from ae_kernel import EvidenceError
from ae_kernel.evidence.records import RateCard
from agent_economics.errors import within_means
from agent_economics.inputs.expecting import RESULTS, expecting
from agent_economics.inputs.files import PathName, Settings, Table, optional_path, protect, settings_of, tables_of
from agent_economics.inputs.reading import Reading, read_options
from agent_economics.inputs.values import assumptions, stated
from agent_economics.studies.study_result import Study, artifacts_in, write_artifacts


def compare(
    results: Table,
    *,
    reference: str,
    rates: Settings | None = None,
    max_net_loss_rate: float | None = None,
    confidence_level: float | None = None,
    human_hourly_cost_usd: float | None = None,
    assume: Mapping[str, float | None] | None = None,
    output_dir: PathName | None = None,
    **reading: Unpack[Reading],
) -> Study:
    """Bound each configuration's harm and saving against the `reference`. Without a plan, it never says ADOPT.

    `results` is a table, an eval log, a folder of them, or a list of any of these. Results that cannot be used give
    INCOMPLETE, with `problems`. Raises `UsageError`, and `EvidenceError` if it cannot write in `output_dir`.
    """
    options = read_options(reading)
    folder = optional_path(output_dir)
    terms = stated(
        max_net_loss_rate=max_net_loss_rate,
        confidence_level=confidence_level,
        human_hourly_cost_usd=human_hourly_cost_usd,
    )
    question = Question(reference=reference, assume=assumptions(assume), **terms)
    try:
        files = tables_of(results, "results")
        card = settings_of(rates, "rates")
        protect([*files, card], artifacts_in(folder))
        case = answer(question, files, card, options)
    except EvidenceError as error:
        case = FrontierCase(reference_arm=reference, problems=error.problems)
    write_artifacts(case, folder)
    return Study(case)


def answer(
    question: Question,
    files: Sequence[Readable],
    rates: Readable | None,
    options: ReadOptions,
    keep_tasks: bool = False,
) -> FrontierCase:
    """The case for these results. Raises `EvidenceError`."""
    with within_means():
        with expecting(files, RESULTS, {"rates": rates}):
            arms = read_results(files, options)
            card, notes = (read_rates(rates, options), ()) if rates else _listed_rates(arms)
        priced = replace(question, rates=card, notes=notes)
        return explore(arms, priced, keep_tasks=keep_tasks, processes=options.processes)


def _listed_rates(arms: Mapping[str, ArmResults]) -> tuple[RateCard, tuple[str, ...]]:
    """One list price for each model whose calls have no cost, as at its last call, and a warning that says so."""
    events = (event for results in arms.values() for attempt in results.attempts for event in attempt.events)
    calls = [event for event in events if event.event_type == "model" and event.direct_cost_usd is None]
    if not calls:
        return {}, ()
    from agent_economics import list_prices

    calls.sort(key=lambda call: (call.timestamp is not None, call.timestamp))
    last_called = {call.model: call.timestamp for call in calls}
    rates = {model: list_prices.list_rate(model, last_called[model]) for model in sorted(last_called)}
    card = {model: rate for model, rate in rates.items() if rate is not None}
    if not card:
        return {}, ()
    matches = ", ".join(f"{model} as {list_prices.matched_model(model)}" for model in card)
    note = f"List prices from {list_prices.NAME} stand in for absent costs: {matches}. Give yours with --rates."
    return card, (note,)
