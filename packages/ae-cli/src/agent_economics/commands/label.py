"""`label`: outcomes from a helpdesk, a CI run or a judge, into an evidence folder."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from msgspec import Struct

from ae_adapters.bundles.csv_source import STALE_LABEL
from ae_adapters.bundles.loading import FILE_NAMES
from ae_adapters.labels.merging import merge
from ae_adapters.labels.outcomes import Imported
from ae_adapters.labels.reading import read_table
from ae_adapters.labels.rules import values_seen
from ae_adapters.labels.suspect_rules import suspect, suspect_rules
from ae_adapters.workspace.outcome_sheet import OutcomeSheet
from ae_adapters.workspace.settings_templates import Draft
from ae_kernel import EvidenceError, Problem
from ae_kernel.phrases import SHOWN, counted, listed, quoted
from ae_kernel.sampling.order import in_sample_order
from agent_economics.errors import within_means
from agent_economics.inputs.files import PathName, Table, protect, table_of
from agent_economics.inputs.label_rules import Conditions, Copies, rules_of
from agent_economics.inputs.reading import Reading, read_options
from agent_economics.results import Written
from agent_economics.workspace.next_commands import evaluate_command
from agent_economics.workspace.sample_order import counting, refuse_lopsided_verdicts, seed_of

_EXAMPLES = 5
_LEAST_COPIED_VERDICTS = 20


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
    unmatched_rows: int
    unlabelled_tasks: int
    examples: _Examples
    values_seen: dict[str, dict[str, int]]
    sampling: _SampleFacts | None


@within_means()
def label(
    evidence: PathName,
    file: Table,
    *,
    id: str = "task_id",
    acceptable_if: Conditions = None,
    skip_if: Conditions = None,
    column: Copies = None,
    as_judge: bool = False,
    overwrite: bool = False,
    as_written: bool = False,
    encoding: str | Iterable[str] = (),
    ignore_column: str | Iterable[str] = (),
    max_input_bytes: int | None = None,
) -> Written:
    """Copy outcomes from CSV, JSON lines, JUnit XML or a table into the folder's `outcomes.csv`.

    Raises `UsageError` and `EvidenceError`, and has then changed nothing.
    """
    rules = rules_of(id, acceptable_if, skip_if, column, as_judge)
    options = read_options(Reading(encoding=encoding, ignore_column=ignore_column, max_input_bytes=max_input_bytes))
    folder = Path(evidence)
    source = table_of(file, "labels")
    sheet_path = _sheet_in(folder)
    protect([source], [sheet_path])

    # 1. Read the folder and the file.
    sheet = OutcomeSheet(sheet_path, options)
    seed = seed_of(Draft(folder / FILE_NAMES["policy"], options))
    table = read_table(source, rules.wanted(), sheet.values, options)
    imported = Imported(table, rules, sheet.values)
    slips = [*suspect_rules(table, rules), *_verdicts_as_labels(imported, sheet, source.name)]
    if slips and not as_written:
        raise EvidenceError(slips)
    warnings = [*imported.warnings(), *_about_held_labels(imported, sheet, rules.target)]

    # 2. Join them, and write the result whole.
    overwritten = merge(sheet, imported.outcomes, overwrite)
    order = None if seed is None else in_sample_order(sheet.values, seed)
    if order and as_judge:
        refuse_lopsided_verdicts(order, sheet, source.name)
    sheet.save()

    unlabelled = [task for task, row in sheet.values.items() if row.get(rules.target) is None]
    facts = _Facts(
        field=rules.target,
        labelled=len(imported.outcomes),
        acceptable=sum(cells[rules.target] is True for cells in imported.outcomes.values()),
        overwritten=len(overwritten),
        skipped=len(imported.skipped),
        unmatched_rows=len(imported.unmatched),
        unlabelled_tasks=len(unlabelled),
        examples=_Examples(
            skipped=imported.skipped[:_EXAMPLES],
            unmatched_rows=imported.unmatched[:_EXAMPLES],
            unlabelled_tasks=unlabelled[:_EXAMPLES],
        ),
        values_seen={name: dict(islice(values_seen(table, name).items(), SHOWN)) for name in rules.tested},
        sampling=_sample_facts(order, sheet) if order else None,
    )
    lines = [*_lines(facts, sheet_path), *_outlook(facts), "", f"Next: {evaluate_command(folder, options)}"]
    return Written(facts, lines, warnings)


def _sheet_in(folder: Path) -> Path:
    path = folder / FILE_NAMES["outcomes"]
    if not path.is_file():
        fix = "Give the folder that init wrote, and then the file of outcomes: label EVIDENCE FILE."
        raise EvidenceError(code="missing-file", where=str(folder), problem=f"is no folder with {path.name}", fix=fix)
    return path


def _verdicts_as_labels(imported: Imported, sheet: OutcomeSheet, file: str) -> Iterator[Problem]:
    """People hardly ever label just the tasks that the judge saw, and agree with it on every one."""
    held = ((task, row.get("judge_acceptable")) for task, row in sheet.values.items())
    verdicts = {task: verdict for task, verdict in held if verdict is not None}
    labels = {task: cells.get("acceptable") for task, cells in imported.outcomes.items()}
    if len(verdicts) >= _LEAST_COPIED_VERDICTS and labels == verdicts:
        problem = f"its {len(labels):,} labels are the very verdicts that the folder holds from a judge"
        yield suspect(file, problem, "Give a file of labels that people or tests gave.")


def _about_held_labels(imported: Imported, sheet: OutcomeSheet, field: str) -> Iterator[str]:
    kept = [task for task in imported.skipped if sheet.values[task].get(field) is not None]
    if kept:
        yield f"The file gives no label to {counted(len(kept), 'task')} ({listed(kept)}), whose earlier one stays."
    stale = [task for task in imported.outcomes if field == "acceptable" and sheet.cell(task, STALE_LABEL).strip()]
    if stale:
        yield (
            f"The label of {counted(len(stale), 'task')} ({listed(stale)}) is no longer stale. "
            "Make sure that this file is newer than their last calls."
        )


def _sample_facts(order: Sequence[str], sheet: OutcomeSheet) -> _SampleFacts:
    drawn = len(counting(order, sheet))
    labels = sum(row.get("acceptable") is not None for row in sheet.values.values())
    next_task = order[drawn] if drawn < len(order) else None
    return _SampleFacts(labelled=drawn, unused_labels=labels - drawn, next_task_id=next_task)


def _lines(facts: _Facts, sheet: Path) -> Iterator[str]:
    noun = "label" if facts.field == "acceptable" else "verdict"
    failed = facts.labelled - facts.acceptable
    yield f"{sheet} has {counted(facts.labelled, noun)} from this file: {facts.acceptable:,} acceptable, {failed:,} not."
    remarks: tuple[tuple[str, int, list[str]], ...] = (
        ("Tasks whose values were replaced", facts.overwritten, []),
        ("Tasks skipped", facts.skipped, facts.examples.skipped),
        ("Rows that name no task", facts.unmatched_rows, facts.examples.unmatched_rows),
        (f"Tasks still without a {noun}", facts.unlabelled_tasks, facts.examples.unlabelled_tasks),
    )
    for what, count, examples in remarks:
        if count:
            some = f" ({'such as ' * (count > len(examples))}{listed(examples)})" if examples else ""
            yield f"  {what}: {count:,}{some}"
    yield from ("", "Values seen:")
    for name, counts in facts.values_seen.items():
        values = ", ".join(f"{quoted(value) if value else 'blank'} ({count:,})" for value, count in counts.items())
        yield f"  {name}: {values}"


def _outlook(facts: _Facts) -> Iterator[str]:
    sample = facts.sampling
    if facts.field != "acceptable":
        yield from ("", "Verdicts never stand in for labels. They help a sample decide with fewer.")
    if sample is None:
        if facts.unlabelled_tasks and facts.field == "acceptable":
            yield from ("", "A decision needs a label for every task, or a sample: see init --sample.")
        return
    yield from ("", f"The sample now counts {counted(sample.labelled, 'label')}.")
    if sample.next_task_id is not None:
        yield f"It ends at the first task without a label, even a skipped one. That is {quoted(sample.next_task_id)}."
    if sample.unused_labels:
        yield f"The gaps keep {counted(sample.unused_labels, 'later label')} from counting. Fill them in review, which goes in order."
