"""`label`: outcomes from a helpdesk, a CI run or a judge, into an evidence folder."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations, islice
from math import inf
from pathlib import Path
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from ae_adapters import ReadOptions
from ae_adapters.io.formats.cells import bare
from ae_adapters.io.memory import Readable
from ae_adapters.io.writing import write_together
from ae_adapters.store.bundles.csv_source import DISPOSITION
from ae_adapters.store.bundles.import_record import RECORD_NAME
from ae_adapters.store.bundles.loading import FILE_NAMES
from ae_adapters.store.labels.amounts import losses_left_behind
from ae_adapters.store.labels.merging import Import, Importer
from ae_adapters.store.labels.outcomes import Imported, some_tasks
from ae_adapters.store.labels.reading import read_table
from ae_adapters.store.labels.rules import COPIED_FIELDS, Condition, Operator, Rules, comparable, values_seen
from ae_adapters.store.labels.suspects import open_failures, slips
from ae_adapters.store.labels.table import LabelTable
from ae_adapters.store.workspace.outcome_sheet import OutcomeSheet
from ae_adapters.store.workspace.settings_templates import Draft
from ae_kernel import EvidenceError
from ae_kernel.phrases import SHOWN, counted, listed, quoted
from ae_kernel.sampling.order import in_sample_order
from agent_economics.errors import UsageError, within_means
from agent_economics.inputs.files import PathName, Table, protect, table_of
from agent_economics.inputs.reading import Encoding, IgnoreColumn, MaxInputBytes, Reading, read_options
from agent_economics.options import Option, command, names, path_option, switch
from agent_economics.results import Written
from agent_economics.traces.workspace.lock import locked
from agent_economics.traces.workspace.next_commands import evaluate_command
from agent_economics.traces.workspace.sample_order import counting, refuse_lopsided_verdicts, seed_of

_EXAMPLES = 5
_OF_ACCEPTABLE = (
    "a row is acceptable if every such flag holds, and else not (default: read the column acceptable). "
    "COLUMN!=A,B asks for none of the values, and COLUMN~A,B for one of them as a word in the cell"
)
_OF_COLUMN = (
    "copy a column into business_value_usd, remediation_cost_usd, incident_loss_usd (each also as _cents), "
    "or one of human_minutes, human_seconds and human_hours"
)
_JOIN_NUMBERS = (
    "If the file holds only numbers, such as refunds or time entries, add each task's total as a column of the export "
    "that says how the tasks ended, and import that."
)

Conditions = str | Iterable[str] | Mapping[str, object] | None
"""Each as `COLUMN=A,B`, `COLUMN!=A,B` or `COLUMN~A,B`, or a dictionary from a column to its value or to a list of them."""
Copies = str | Iterable[str] | Mapping[str, str] | None
"""Each as `FIELD=COLUMN`, or a dictionary from a field to its column."""


class _Examples(Struct, kw_only=True):
    skipped: list[str]
    unmatched_rows: list[str]
    unlabelled_tasks: list[str]


class _SampleFacts(Struct, kw_only=True):
    labelled: int
    unused_labels: int
    next_task_id: str | None


class _Facts(Struct, kw_only=True):
    field: str
    labelled: int
    acceptable: int
    overwritten: int
    skipped: int
    pending: int
    handed_over: int
    unmatched_rows: int
    unlabelled_tasks: int
    examples: _Examples
    values_seen: dict[str, dict[str, int]]
    sampling: _SampleFacts | None


def _condition(help: str) -> Option:
    return Option("COLUMN=A,B", help, repeats=True)


@command()
@within_means()
def label(
    evidence: Annotated[PathName, path_option("EVIDENCE", "the evidence folder that init wrote")],
    file: Annotated[Table, path_option("FILE", "the outcomes, as CSV, JSON lines or JUnit XML")],
    *,
    id: Annotated[str, Option("COLUMN", "the column with the task ID (default: task_id)")] = "task_id",
    acceptable_if: Annotated[Conditions, _condition(_OF_ACCEPTABLE)] = None,
    skip_if: Annotated[Conditions, _condition("a task is pending if any such flag holds, as an open ticket is")] = None,
    handed_over_if: Annotated[Conditions, _condition("a person finished the task if any such flag holds")] = None,
    column: Annotated[Copies, Option("FIELD=COLUMN", _OF_COLUMN, repeats=True)] = None,
    attribute: Annotated[
        str | Iterable[str] | None,
        Option("COLUMN", "copy this column, such as the queue, for evaluate --by", repeats=True),
    ] = None,
    as_judge: Annotated[bool, switch("these are a model's verdicts: write them under judge_acceptable")] = False,
    overwrite: Annotated[bool, switch("replace a label, a number or an attribute that differs")] = False,
    as_written: Annotated[bool, switch("import although a flag or the file looks like a slip")] = False,
    encoding: Encoding = (),
    ignore_column: IgnoreColumn = (),
    max_input_bytes: MaxInputBytes = None,
) -> Written:
    """Copy outcomes from CSV, a workbook, JSON lines, JUnit XML or a table into the folder's `outcomes.csv`.

    The folder records the import, and any doubt that it leaves. Raises `UsageError` and `EvidenceError`, and has then changed nothing.
    """
    options = read_options(Reading(encoding=encoding, ignore_column=ignore_column, max_input_bytes=max_input_bytes))
    rules = Rules(
        id_column=id,
        acceptable_if=_compatible(tuple(_conditions(acceptable_if, "--acceptable-if"))),
        skip_if=tuple(_conditions(skip_if, "--skip-if")),
        handed_over_if=tuple(_conditions(handed_over_if, "--handed-over-if")),
        copied=_copied(column),
        attributes=tuple(dict.fromkeys(map(str.strip, names(attribute)))),
        ignored=options.ignore_columns,
        target="judge_acceptable" if as_judge else "acceptable",
    )
    folder = Path(evidence)
    source = table_of(file, "labels")
    sheet_path = _sheet_in(folder)
    protect([source], [sheet_path, folder / RECORD_NAME])

    with locked(folder):
        # 1. Read the folder and the file.
        sheet = OutcomeSheet(sheet_path, options)
        importer = Importer(sheet, options)
        policy = Draft(folder / FILE_NAMES["policy"], options)
        seed = seed_of(policy)
        table, digest = _read(source, rules, sheet, options)
        imported = Imported(table, rules, sheet.values)
        if not as_written and (problems := list(slips(imported, importer, options))):
            raise EvidenceError(problems)

        # 2. Join them.
        given = Import(
            file=source.name,
            sha256=digest,
            rule=rules.in_words(),
            outcomes=imported.outcomes,
            attributes=imported.attributes,
            conditions_met=tuple(str(condition) for _, condition in rules.conditions if condition.occurs_in(table)),
        )
        conflicts = importer.take(given, overwrite=overwrite, as_written=as_written)
        if conflicts and not overwrite:
            raise EvidenceError(conflict.problem(sheet_path.name) for conflict in conflicts)
        if not as_judge:
            importer.reconsider(table.titles, imported.tasks.values())
            importer.reconsider(rules.ignored, sheet.values)
            importer.note(losses_left_behind(imported, sheet.values, _handover_minutes(policy)))
        order = None if seed is None else in_sample_order(sheet.values, seed)
        if order and as_judge:
            refuse_lopsided_verdicts(order, sheet, source.name)

        # 3. Write.
        write_together(importer.changes(), keep_old=True)

    facts = _facts(imported, sheet, len({conflict.task_id for conflict in conflicts}), order)
    lines = [*_lines(facts, sheet), *_outlook(facts, sheet), "", f"Next: {evaluate_command(folder, options)}"]
    warnings = [*imported.warnings(), *open_failures(imported), *_about_kept_labels(imported, sheet)]
    return Written(facts, lines, [*warnings, *importer.warnings])


def _sheet_in(folder: Path) -> Path:
    path = folder / FILE_NAMES["outcomes"]
    if not path.is_file():
        fix = "Give the folder that init wrote, and then the file of outcomes: label EVIDENCE FILE."
        raise EvidenceError(code="missing-file", where=str(folder), problem=f"is no folder with {path.name}", fix=fix)
    return path


def _read(source: Readable, rules: Rules, sheet: OutcomeSheet, options: ReadOptions) -> tuple[LabelTable, str]:
    """A file of refunds or time entries has no column to label by, so its refusal gives another next step."""
    try:
        return read_table(source, rules.wanted(), sheet.values, options)
    except EvidenceError as error:
        if rules.acceptable_if or not rules.copied:
            raise
        raise EvidenceError(
            replace(problem, fix=f"{problem.fix} {_JOIN_NUMBERS}") if problem.code == "missing-column" else problem
            for problem in error.problems
        ) from None


def _handover_minutes(policy: Draft) -> float:
    """Without answers nothing is assumed: the minutes are unknown, which is a gap of its own."""
    by_hand, review = (policy.number(key, under="answers") for key in ("minutes_by_hand", "review_minutes"))
    return inf if by_hand is None else by_hand + (review or 0)


def _about_kept_labels(imported: Imported, sheet: OutcomeSheet) -> Iterator[str]:
    kept = [task for task in imported.skipped if sheet.values[task].get(imported.rules.target) is not None]
    if kept:
        yield f"The file gives no label to {some_tasks(kept)}, whose earlier one stays."


def _facts(imported: Imported, sheet: OutcomeSheet, overwritten: int, order: Sequence[str] | None) -> _Facts:
    rules = imported.rules
    unlabelled = [task for task, row in sheet.values.items() if row.get(rules.target) is None]
    dispositions = [cells.get(DISPOSITION) for cells in imported.outcomes.values()]
    return _Facts(
        field=rules.target,
        labelled=len(imported.labels),
        acceptable=sum(imported.labels.values()),
        overwritten=overwritten,
        skipped=len(imported.skipped),
        pending=dispositions.count("pending"),
        handed_over=dispositions.count("handed_over"),
        unmatched_rows=len(imported.unmatched),
        unlabelled_tasks=len(unlabelled),
        examples=_Examples(
            skipped=imported.skipped[:_EXAMPLES],
            unmatched_rows=imported.unmatched[:_EXAMPLES],
            unlabelled_tasks=unlabelled[:_EXAMPLES],
        ),
        values_seen={name: dict(islice(values_seen(imported.table, name).items(), SHOWN)) for name in rules.tested},
        sampling=_sample_facts(order, sheet) if order else None,
    )


def _sample_facts(order: Sequence[str], sheet: OutcomeSheet) -> _SampleFacts:
    drawn = counting(order, sheet)
    labelled = {task for task, row in sheet.values.items() if row.get("acceptable") is not None}
    counted_labels = len(labelled.intersection(drawn))
    next_task = order[len(drawn)] if len(drawn) < len(order) else None
    return _SampleFacts(labelled=counted_labels, unused_labels=len(labelled) - counted_labels, next_task_id=next_task)


def _lines(facts: _Facts, sheet: OutcomeSheet) -> Iterator[str]:
    noun = "label" if facts.field == "acceptable" else "verdict"
    failed = facts.labelled - facts.acceptable
    yield f"{sheet.path} has {counted(facts.labelled, noun)} from this file: {facts.acceptable:,} acceptable, {failed:,} not."
    lacking = [task for task, row in sheet.values.items() if row.get(facts.field) is None]
    if facts.field == "acceptable":
        lacking = list(filter(sheet.lacks_label, lacking))
    remarks: tuple[tuple[str, int, list[str]], ...] = (
        ("Tasks whose values were replaced", facts.overwritten, []),
        ("Tasks handed over, which are not acceptable", facts.handed_over, []),
        ("Tasks skipped", facts.skipped, facts.examples.skipped),
        ("Of those, marked as pending", facts.pending, []),
        ("Rows that name no task", facts.unmatched_rows, facts.examples.unmatched_rows),
        (f"Tasks still without a {noun}", len(lacking), lacking[:_EXAMPLES]),
    )
    for what, count, examples in remarks:
        if count:
            some = f" ({'such as ' * (count > len(examples))}{listed(examples)})" if examples else ""
            yield f"  {what}: {count:,}{some}"
    yield from ("", "Values seen:")
    for name, counts in facts.values_seen.items():
        values = ", ".join(f"{quoted(value) if value else 'blank'} ({count:,})" for value, count in counts.items())
        yield f"  {name}: {values}"


def _outlook(facts: _Facts, sheet: OutcomeSheet) -> Iterator[str]:
    sample = facts.sampling
    if facts.field != "acceptable":
        yield from ("", "Verdicts never stand in for labels. They help a sample decide with fewer.")
    if sample is None:
        if facts.field == "acceptable" and any(map(sheet.lacks_label, sheet.values)):
            yield from ("", "A decision needs a label for every task, or a sample: see init --sample.")
        return
    yield from ("", f"The sample now counts {counted(sample.labelled, 'label')}.")
    if sample.next_task_id is not None:
        yield f"It ends at the first task that has no label and is not pending. That is {quoted(sample.next_task_id)}."
    if sample.unused_labels:
        yield f"The gaps keep {counted(sample.unused_labels, 'later label')} from counting. Fill them in review, which goes in order."


def _compatible(required: tuple[Condition, ...]) -> tuple[Condition, ...]:
    for first, second in combinations([condition for condition in required if condition.operator == "="], 2):
        shared = set(map(comparable, first.values)).intersection(map(comparable, second.values))
        if bare(first.column) == bare(second.column) and not shared:
            both = ",".join((*first.values, *second.values))
            raise UsageError(f"every --acceptable-if must hold, and no row can meet both. Write {first.column}={both}.")
    return required


def _conditions(given: Conditions, flag: str) -> Iterator[Condition]:
    if isinstance(given, Mapping):
        for column, value in given.items():
            values = value if isinstance(value, list | tuple | set | frozenset) else [value]
            yield Condition(column, tuple("" if item is None else str(item) for item in values))
        return
    for text in names(given):
        before, equals, _ = text.partition("=")
        operator: Operator = "~" if not equals else "!=" if before.endswith("!") else "="
        advice = f"{flag}: write {text!r} as COLUMN=A,B, COLUMN!=A,B or COLUMN~A,B, such as Status=Solved,Closed."
        column, listing = _pair(text, advice, operator)
        quoted_values = next(csv.reader([" ".join(listing.splitlines())], skipinitialspace=True))
        yield Condition(column, tuple(quoted_values or [""]), operator)


def _copied(given: Copies) -> dict[str, str]:
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        pairs = [_pair(text, f"--column: write {text!r} as FIELD=COLUMN.") for text in names(given)]
    for name, _ in pairs:
        if name not in COPIED_FIELDS:
            raise UsageError(f"--column takes FIELD=COLUMN, and {name!r} is not one of {', '.join(COPIED_FIELDS)}.")
    for (first, _), (second, _) in combinations(pairs, 2):
        field, _ = COPIED_FIELDS[first]
        if field == COPIED_FIELDS[second][0]:
            raise UsageError(f"--column fills {field} twice. Add the two columns up in one.")
    return dict(pairs)


def _pair(text: str, advice: str, operator: str = "=") -> tuple[str, str]:
    left, found, right = text.partition(operator)
    if not found or not left.strip() or left.endswith(("!", "<", ">", "~")) or right.startswith(("=", "~")):
        raise UsageError(advice)
    return left.strip(), right.strip()
