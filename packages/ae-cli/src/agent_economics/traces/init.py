"""`init`: from a trace export to the five files of an evidence folder."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Unpack

from msgspec import Struct
from msgspec.structs import replace

from ae_adapters import ReadOptions
from ae_adapters.io.folders import exists
from ae_adapters.io.memory import Readable
from ae_adapters.io.progress import Progress, no_progress
from ae_adapters.io.writing import own_descriptor, same_file
from ae_adapters.reading.attribute_names import spelt_as
from ae_adapters.reading.driver import holds_export
from ae_adapters.reading.spend.bill import Bill, billed, estimate_of
from ae_adapters.reading.spend.usage import Prices, summarise, usage_of
from ae_adapters.reading.traces import Traces
from ae_adapters.store.bundles.import_record import RECORD_NAME
from ae_adapters.store.bundles.loading import FILE_NAMES
from ae_adapters.store.bundles.siblings import exports_in
from ae_adapters.store.exports import is_trace_export, require_attributes
from ae_adapters.store.labels.scores import import_scores
from ae_adapters.store.workspace.repetition import repetition_threshold
from ae_adapters.store.workspace.settings_templates import draft_baseline, draft_policy, draft_rates
from ae_kernel.evidence.records import HIGHER_BILL, Answers
from ae_kernel.numeric.figures import usd
from ae_kernel.phrases import counted
from agent_economics.errors import UsageError, within_means
from agent_economics.inputs.bills import BillFile, bill_of
from agent_economics.inputs.expecting import EXPORTS, expecting
from agent_economics.inputs.exports import as_files, exports_of
from agent_economics.inputs.files import PathName, Table, paths_among, protect
from agent_economics.inputs.reading import Reading, read_options
from agent_economics.inputs.values import (
    Assume,
    Number,
    Numbers,
    dollars,
    minutes,
    required_share,
    within,
)
from agent_economics.inputs.where import Scheduler, Scratch, Where
from agent_economics.options import Option, command, flag_of, names, path_option, switch
from agent_economics.results import Written
from agent_economics.traces.list_card import early_tiers, list_card
from agent_economics.traces.list_prices import list_name
from agent_economics.traces.workspace.answers import Wishes, wishes_of
from agent_economics.traces.workspace.drafting import Terms, price_list
from agent_economics.traces.workspace.folder import TypedFiles, needed_assumptions
from agent_economics.traces.workspace.intake import Read, read_for_folder
from agent_economics.traces.workspace.like import Model
from agent_economics.traces.workspace.next_commands import evaluate_command, review_command
from agent_economics.traces.workspace.sample_order import overtaken, put_in_order, refuse_lopsided_verdicts, seed_of
from agent_economics.traces.workspace.settings import update_settings
from agent_economics.traces.workspace.storing import has_own_traces, is_parts, save, traces_file_in
from agent_economics.traces.workspace.task_unit import DEFAULT, suggestion, with_remembered_unit

_MANY_TASKS = 100
_BILL_NEEDS_EXPORT = "--bill is set beside an export, and kept with its traces. Name it: init EXPORT --bill FILE."
_HOURLY = within(dollars, "a number above 0 and at most 1000000", gt=0, le=1e6)
_BY_HAND = within(minutes, "a number above 0 and at most 1000000", gt=0, le=1e6)
_REVIEW = within(minutes, "a number from 0 to 1000000", ge=0, le=1e6)
_RATE = within(required_share, "a share from 0 to 1, such as 0.8 or 80%", ge=0, le=1)
_OF_LIMIT = "set a limit or a ceiling of the policy, such as max_p95_task_cost_usd=25. With null, it is derived again"
_OF_GOOD_SCORE = (
    "which end of --evaluation is good. With low, 0 and no are acceptable, and --threshold is the highest such score"
)
_OF_LIKE = "copy this folder's answers, limits, baseline, task unit and sample order, so that the two can be compared"
_OF_ATTRIBUTE = "write this attribute, such as project or attribute:KEY, as a column of outcomes.csv. It may repeat"


class OpenQuestions(Struct, frozen=True, kw_only=True):
    """Whether the four answers are wanted, whether to offer a sample, and whether one begins that lacks its ceiling."""

    answers: bool
    sample: bool
    unlabelled: int
    worst_cost: bool = False


class Replies(Struct, frozen=True, kw_only=True):
    """What the user said."""

    answers: Mapping[str, float]
    """All four, or none."""
    sample: bool
    worst_cost_usd: float = 0.0


Ask = Callable[[OpenQuestions], Replies]


class _Facts(Struct, kw_only=True):
    source: str | None
    """It is `None` if no export was read."""
    tasks: int
    new_tasks: int
    list_prices: dict[str, str | None]
    """The listed model that each newly priced name was taken for."""
    derived: list[str]
    left_to_fill: list[str]


@command()
@within_means()
def init(
    paths: Annotated[
        Table | None,
        path_option(
            "PATH", "trace exports, as files or folders. Without one, only the folder's settings change", repeats=True
        ),
    ] = None,
    *,
    out: Annotated[PathName, path_option("DIR", "the evidence folder to write or update")],
    hourly_cost_usd: Annotated[
        Number, Option("USD", "what an hour of a person's time costs", _HOURLY, group="four answers")
    ] = None,
    minutes_by_hand: Annotated[
        Number, Option("N", "how long a task takes a person, without the agent", _BY_HAND, group="four answers")
    ] = None,
    review_minutes: Annotated[
        Number, Option("N", "how long a person checks the agent's result", _REVIEW, group="four answers")
    ] = None,
    min_acceptable_rate: Annotated[
        Number, Option("RATE", "the share of tasks that must be acceptable", _RATE, group="four answers")
    ] = None,
    assume: Assume = None,
    limit: Annotated[Numbers, Option("KEY=VALUE", _OF_LIMIT, repeats=True)] = None,
    name: Annotated[str | None, Option("TEXT", "what reports call the agent")] = None,
    sample: Annotated[bool, switch("decide from labels on a random sample, and put the rows in its order")] = False,
    like: Annotated[PathName | None, path_option("DIR", _OF_LIKE)] = None,
    as_judge: Annotated[
        bool, switch("--evaluation holds a model's verdicts: write them under judge_acceptable")
    ] = False,
    good_score: Annotated[str | None, Option(help=_OF_GOOD_SCORE, choices=("high", "low"))] = None,
    overwrite: Annotated[bool, switch("replace a label that differs from --evaluation")] = False,
    as_written: Annotated[bool, switch("take --evaluation for labels although a model seems to have given it")] = False,
    attribute: Annotated[str | Iterable[str] | None, Option("NAME", _OF_ATTRIBUTE, repeats=True)] = None,
    bill: BillFile = None,
    parquet: Annotated[bool, switch("write the events as Parquet, for an export beyond memory", "large input")] = False,
    scheduler: Scheduler = None,
    scratch: Scratch = None,
    progress: Progress = no_progress,
    ask: Ask | None = None,
    **reading: Unpack[Reading],
) -> Written:
    """Write or update an evidence folder from trace exports, and say what is left to fill in.

    A new answer or assumption replaces the old one and all that was derived from it, and any other value that was typed
    stays. Without `paths`, only the settings change. The columns that `attribute` names fill blanks only.
    `evaluation` is imported as `label` imports a file, and `good_score` says whether a `high` or a `low` score is good.
    The command line passes `ask`, which is called before anything is written.
    Raises `UsageError` and `EvidenceError`, and has then changed nothing.
    """
    named = tuple(dict.fromkeys(header.strip() for header in names(attribute)))
    options = replace(read_options(reading), attributes=named, good_score=good_score, as_written=as_written)
    _check_score_flags(options, as_judge=as_judge, good_score=good_score, overwrite=overwrite, as_written=as_written)
    answers = {
        "hourly_cost_usd": hourly_cost_usd,
        "minutes_by_hand": minutes_by_hand,
        "review_minutes": review_minutes,
        "min_acceptable_rate": min_acceptable_rate,
    }
    wishes = wishes_of(answers, assume, limit, name, sample)
    folder = Path(out)
    model = None if like is None else Model(Path(like), options)
    if paths is None or (isinstance(paths, list) and not paths):
        if bill is not None:
            raise UsageError(_BILL_NEEDS_EXPORT)
        if parquet:
            raise UsageError("--parquet says how an export is written. Name it: init EXPORT --parquet.")
        return _update(folder, wishes, options, ask, model)
    options = model.with_task_unit(options) if model else options
    exports = exports_of(paths, options)
    options = replace(options, exports_only=_holds_own_exports(exports, folder))
    traces_file = traces_file_in(folder, () if options.exports_only else exports, parquet)
    protect(exports, [traces_file, *(folder / file for file in (*FILE_NAMES.values(), RECORD_NAME))])
    if bill is not None and not traces_file:
        raise UsageError(_BILL_NEEDS_EXPORT)
    given_bill = bill_of(bill, options, [])
    typed = _typed_files(folder, options, model)
    if traces_file:
        options = _with_task_unit(options, typed, traces_file, exports)

    # 1. Read the export, and join it with the traces that the folder holds.
    refreshed = [header for header in typed.keyed_columns() if spelt_as(header, named) is None]
    wanted = replace(options, attributes=(*named, *refreshed))
    with Where(scheduler=scheduler, scratch=scratch, progress=progress).executor(options.processes) as executor:
        terms = Terms(
            rates=typed.rates,
            retain_arguments=options.retain_arguments,
            bill=given_bill,
            is_stored=traces_file is not None,
            scratch=executor.scratch if is_parts(traces_file) else None,
        )
        with expecting(exports, EXPORTS), as_files(exports, wanted) as (files, file_options):
            read = read_for_folder(files, file_options, executor, terms, traces_file, typed.sheet)
        drafted, export, merge_notes = read.drafted, read.drafted.export, read.notes
        require_attributes(export, [key for key in named if not spelt_as(key, typed.sheet.own_headers)], "--attribute")

        # 2. Add what the four typed files lack.
        listed = list_card(drafted.examples, drafted.hosts)
        priced = draft_rates(typed.rates, drafted.examples, listed.rates)
        read.provenance = replace(
            read.provenance, warnings=tuple(dict.fromkeys([*read.provenance.warnings, *early_tiers(listed.early)]))
        )
        usage = usage_of(export, drafted.spend, "", None)
        new_tasks = {task.task_id for task in usage.tasks}.difference(typed.sheet.values)
        needed = needed_assumptions(usage, drafted.examples)
        typed.add_rows(usage)
        if options.evaluation is not None:
            import_scores(typed.importer, export, exports, options, as_judge, overwrite)
        merge_notes += typed.add_attributes(export, named, bool(new_tasks))
        draft_baseline(typed.baseline)
        draft_policy(typed.policy, list(needed), repetition_threshold(drafted.shows_values))
        if model:
            model.copy_terms(typed)

        # 3. Take the answers and the limits, and follow the order of a sample.
        wishes = _with_replies(wishes, ask, typed)
        derived = update_settings(typed, wishes)
        if wishes.answers and usage.unpriced_tools:  # tools have a price now
            examples = Traces(source_id="", events=drafted.examples, excess=())
            usage.unpriced_tools = summarise(examples, Prices(name="", card=price_list(typed.rates))).unpriced_tools
        seed = seed_of(typed.policy)
        if seed is not None:
            order = put_in_order(typed.sheet, {task.task_id for task in usage.tasks}, seed)
            merge_notes += overtaken(order, new_tasks, typed.sheet)
            if as_judge or export.verdicts:
                refuse_lopsided_verdicts(order, typed.sheet, "--evaluation")
        bill_lines = _hold_against(given_bill, read) if given_bill else []

        # 4. Write.
        save(typed, traces_file, read)

    facts = _Facts(
        source=usage.source,
        tasks=usage.totals.tasks,
        new_tasks=len(new_tasks),
        list_prices={model: listed.matched(model) for model in priced},
        derived=derived,
        left_to_fill=list(typed.left_to_fill(usage, needed)),
    )
    warnings = [
        *read.provenance.warnings,
        *drafted.spend.stated.disagreement(),
        *merge_notes,
        *typed.warnings(),
        *typed.kept_values(),
        *typed.cap_warnings(usage),
    ]
    is_unlabelled = typed.unlabelled() == len(typed.sheet.values)
    of_unit = (
        suggestion(export, drafted.slight_prompts, drafted.prompts, options) if traces_file and is_unlabelled else ()
    )
    lines = [*_lines(folder, facts), *bill_lines, *of_unit, *_advice(typed), ""]
    if typed.unlabelled() and (typed.is_sampled or not typed.is_policy_blank):
        lines.append(f"Next: {review_command(folder, _sources(exports, options), reading, options)}")
        lines.append(f"Then: {evaluate_command(folder, options)}")
    else:
        lines.append(f"Next: {evaluate_command(folder, options)}")
    return Written(facts, lines, warnings)


def _typed_files(folder: Path, options: ReadOptions, model: Model | None) -> TypedFiles:
    typed = TypedFiles(folder, options)
    if model:
        model.copy_prices(typed)
    return typed


def _check_score_flags(options: ReadOptions, **given: object) -> None:
    for keyword, value in given.items():
        if value and options.evaluation is None:
            raise UsageError(f"{flag_of(keyword)} needs the name of the score that it is about: add --evaluation NAME.")


def _with_task_unit(
    options: ReadOptions, typed: TypedFiles, traces_file: Path, exports: Sequence[Readable]
) -> ReadOptions:
    """The options with the task unit that the folder remembers from now on."""
    record = typed.importer.record
    unit = record.task_unit if exists(traces_file) else None
    options = with_remembered_unit(options, unit, exports)
    if unit is None and is_trace_export(exports, options):
        unit = options.task_unit or DEFAULT
    typed.importer.record = replace(record, task_unit=unit)
    return options


def _update(folder: Path, wishes: Wishes, options: ReadOptions, ask: Ask | None, model: Model | None) -> Written:
    """Change the settings alone. No trace is read, so it is quick on evidence of any size."""
    if options.attributes or options.evaluation or options.task_unit:
        raise UsageError("--attribute, --evaluation and --task-unit are read from an export. Name it: init EXPORT.")
    if not exists(folder / FILE_NAMES["policy"]):
        raise UsageError(f"{folder} holds no policy.json to update. To make the folder, name an export: init EXPORT.")
    typed = _typed_files(folder, options, model)
    if model:
        model.copy_terms(typed)
    derived = update_settings(typed, _with_replies(wishes, ask, typed))
    seed = seed_of(typed.policy)
    if seed is not None:
        put_in_order(typed.sheet, typed.sheet.values, seed)
    typed.save(only_present=True)
    left = list(typed.blank_settings())
    facts = _Facts(
        source=None, tasks=len(typed.sheet.values), new_tasks=0, list_prices={}, derived=derived, left_to_fill=left
    )
    lines = [*_lines(folder, facts), "", f"Next: {evaluate_command(folder, options)}"]
    return Written(facts, lines, list(typed.kept_values()))


def _hold_against(bill: Bill, read: Read) -> list[str]:
    """Keep the bill with the traces, in place of any earlier one. Returns what to say of it."""
    assert read.drafted.on_the_bill is not None
    both = billed(bill, read.drafted.counted)
    others = (own for own in read.provenance.estimates if own.doubt.code != HIGHER_BILL)
    read.provenance = replace(read.provenance, estimates=(*others, estimate_of(both, read.drafted.on_the_bill)))
    days = f"From {both.first_day} to {both.last_day}"
    figures = f"{days}, the bill comes to {usd(both.billed_usd)} and the traces to {usd(both.counted_usd)}."
    return ["", figures + " A SCALE that depends on the difference is withheld." * both.is_higher]


def _holds_own_exports(exports: Sequence[Readable], folder: Path) -> bool:
    """Whether the one export is the evidence folder, which then stands for the exports that lie in it."""
    given = paths_among(exports)
    is_in_place = len(given) == 1 and same_file(given[0], folder)
    return is_in_place and has_own_traces(folder) and any(exports_in(folder))


def _with_replies(wishes: Wishes, ask: Ask | None, typed: TypedFiles) -> Wishes:
    """What the caller gave, with the replies to whatever is open."""
    questions = OpenQuestions(
        answers=not wishes.answers and typed.is_policy_blank,
        sample=not wishes.sample and _sample_would_help(typed),
        unlabelled=typed.unlabelled(),
        worst_cost=wishes.sample and not typed.is_sampled and "max_outcome_cost_usd" not in wishes.limits,
    )
    if ask is None or not (questions.answers or questions.sample or questions.worst_cost):
        return wishes
    replies = ask(questions)
    return replace(
        wishes,
        answers=wishes.answers or replies.answers,
        sample=wishes.sample or replies.sample,
        worst_cost_usd=replies.worst_cost_usd,
    )


def _sample_would_help(typed: TypedFiles) -> bool:
    can_sample = not typed.is_sampled and typed.policy.content.get("confidence_level") is None
    return can_sample and typed.unlabelled() > _MANY_TASKS


def _lines(folder: Path, facts: _Facts) -> list[str]:
    lines = [f"Wrote {folder}: {counted(facts.tasks, 'task')} ({facts.new_tasks:,} new), read by {facts.source}."]
    if facts.source is None:
        lines = [f"Updated the settings of {folder}."]
    if facts.list_prices:
        lines += ["", f"List prices from {list_name()}, at the date of each call. Check them against your bill:"]
    lines += [f"  {model} as {matched}" for model, matched in facts.list_prices.items()]
    if facts.derived:
        lines += ["", "From your answers:", *(f"  {line}" for line in facts.derived)]
    if facts.left_to_fill:
        lines += ["", "Left to fill in:", *(f"  {line}" for line in facts.left_to_fill)]
    return lines


def _advice(typed: TypedFiles) -> Iterator[str]:
    if typed.is_policy_blank:
        flags = ", ".join(map(flag_of, Answers.__struct_fields__))
        yield from ("", f"Four answers fill in the baseline, the limits and the numbers. Run init again with {flags}.")
    if _sample_would_help(typed):
        yield from ("", "You need not label every task. With init --sample, 20 to 100 labels often decide for all.")
    if typed.is_sampled and typed.unlabelled():
        yield from (
            "",
            "The rows of outcomes.csv are in sample order. Label from the top, and skip none, until review says stop.",
        )


def _sources(exports: Sequence[Readable], options: ReadOptions) -> list[Path]:
    """The exports from which `review` can show what each task was about. A pipe cannot be read again."""
    paths = [path for path in paths_among(exports) if own_descriptor(path) is None and not path.is_fifo()]
    return paths if paths and holds_export(paths, options) else []
