"""`usage`: what the traces cost, before any label."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Annotated, Unpack

from msgspec.structs import replace

from ae_adapters import ReadOptions
from ae_adapters.io.memory import Readable
from ae_adapters.io.progress import Progress, no_progress
from ae_adapters.io.writing import write_atomic
from ae_adapters.reading.attributes import AGENT
from ae_adapters.reading.parts.adding import total_of
from ae_adapters.reading.parts.finishing import Finish
from ae_adapters.reading.spend.groups import OF_CALLS, Grouping
from ae_adapters.reading.spend.selection import Selection
from ae_adapters.reading.traces import Traces, read_in_parts
from ae_adapters.store.exports import (
    add_own_columns,
    own_columns,
    parquet_files,
    raw_paths,
    read_export,
    read_rates,
    require_attributes,
)
from ae_kernel import EvidenceError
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
from agent_economics.inputs.where import Scheduler, Scratch, Where
from agent_economics.options import Option, command, names, switch
from agent_economics.results import Refusal, Report, Result, format_option, writer_for
from agent_economics.traces.list_card import NOW
from agent_economics.traces.list_prices import list_name
from agent_economics.traces.spending import OWN_CARD, Answer, Question, answer_for, report_of
from agent_economics.traces.usage_cache import UsageCache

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
    scheduler: Scheduler = None,
    scratch: Scratch = None,
    no_cache: Annotated[bool, switch("read every file anew, and keep nothing for the next run", "large input")] = False,
    cache_folder: Path | None = None,
    progress: Progress = no_progress,
    **reading: Unpack[Reading],
) -> Result:
    """Count tokens, calls and known cost, by task and by model. It needs no labels.

    `paths` is a trace export, a list of them, or a table of events. Without `rates`, list prices are used. Gaps and
    unpriced models are part of the report. Input that cannot be read gives INCOMPLETE, with `problems`.

    `by` adds groups, by attributes or by `day`, `week`, `month`, `model` or `agent`. `since` and `until` keep the calls
    of those days, which begin in `timezone`. Raises `UsageError` for a bad date or zone.

    `price_as` adds the cost of the same tokens on other models, and `bill` sets the provider's bill beside the export.

    Only the command line passes a `cache_folder`. With it, files that have not changed are not read again.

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
            own_rates = read_rates(card, options) if card else None
            question = Question(
                card=own_rates, grouping=grouping, selection=selection, swaps=swaps, has_bill=bool(given_bill)
            )
            cache = None if no_cache or cache_folder is None else UsageCache(cache_folder)
            where = Where(scheduler=scheduler, scratch=scratch, progress=progress)
            heading, answer = _answers(exports, options, question, where, cache)
            found = report_of(heading, answer, question, card.name if card else OWN_CARD, given_bill)
            if cache:
                cache.keep_listings(answer.listed)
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


def _answers(
    exports: Sequence[Readable], options: ReadOptions, question: Question, where: Where, cache: UsageCache | None
) -> tuple[Traces, Answer]:
    """What holds for all the traces, and the total of their parts' answers."""
    with as_files(exports, options) as (files, file_options), where.executor(options.processes) as executor:
        paths, own = raw_paths(files, file_options), own_columns(exports, options)
        if paths and not own.attribute_names and not own.attributes:
            finish = Finish(
                partial(answer_for, question),
                Answer,
                facts={NOW: {datetime.now(UTC).isoformat()}},
                cache=cache.of_parts(paths, file_options, question) if cache else None,
                prepare=list_name if question.card is None else bool,
            )
            heading, answers = read_in_parts(paths, file_options, executor, False, finish)
        elif not paths and (parquet := parquet_files(files, file_options)):
            from ae_adapters.store.parquet.as_traces import read_in_ranges

            heading, answers = read_in_ranges(parquet, own, file_options, executor, partial(answer_for, question))
        else:
            heading = read_export(files, file_options, False, executor)
            add_own_columns(heading, own)
            answers = [answer_for(question, heading)]
    of_tasks = [name for name in options.attributes if name != AGENT or heading.agents is None]
    require_attributes(heading, of_tasks, "--by", OF_CALLS if AGENT in of_tasks else (*OF_CALLS, AGENT))
    return heading, total_of(Answer(), answers)
