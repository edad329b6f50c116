"""Imports that could pass an agent that fails: flags that the file contradicts, a judge's verdicts, another run's grades."""

import re
import shlex
from collections.abc import Collection, Container, Iterator, Sequence
from itertools import chain
from pathlib import Path

from ae_adapters.io.formats.cells import YES_OR_NO, bare
from ae_adapters.io.formats.ignored_losses import speaks_of_losses
from ae_adapters.io.options import ReadOptions
from ae_adapters.reading.name_hints import (
    FAILURES,
    GOOD_NEWS,
    is_model_name,
    may_mean_model,
    names_a_failure,
    names_a_judge,
    words_of,
)
from ae_adapters.store.bundles.loading import holds_evidence
from ae_adapters.store.exports import read_export
from ae_adapters.store.labels.amounts import wrong_unit
from ae_adapters.store.labels.merging import Importer
from ae_adapters.store.labels.outcomes import Imported, some_tasks, suspect
from ae_adapters.store.labels.rules import Condition, comparable, filled, values_seen
from ae_kernel import Problem
from ae_kernel.errors import Gather
from ae_kernel.evidence.records import OUTCOME_NUMBERS
from ae_kernel.phrases import listed, nearest, printable, quoted

Slip = tuple[str, str, str]
"""The column, the problem and the fix."""

_FILLERS = {"is", "was", "has", "had", "ticket", "task", "test", "tests"}
_YES, _NO = {"yes", "y", "true", "1"}, {"no", "n", "false", "0"}
_NEGATIONS = {"not", "no", "non", "never", "de", "un"}
_ENDED = FAILURES | GOOD_NEWS | {"closed", "done", "completed", "merged", "escalated", "rejected", "cancelled"}
_STILL_OPEN = re.compile(r"(?:open|pending|waiting|awaiting|on[ _-]hold|hold|in[ _-]progress)(?![^\W_]).*")
_LETTERS = re.compile(r"[^\W\d_]+")
_JUDGE = {"judge", "judged", "judges", "autoeval"}
_PEOPLE = {"human", "humans", "people", "manual", "reviewed", "checked", "corrected"}
_GRADERS = _JUDGE | {"grader", "evaluator", "annotator", "reviewer", "rater", "scorer", "labeler", "labeller"}
_GRADED = {"graded", "evaluated", "reviewed", "rated", "scored", "labeled", "labelled"}
_A_JUDGES_OWN = {"model", "llm", "reasoning", "rationale", "explanation", "prompt"}
_MODEL_SOURCES = {"llm", "model", "eval", "autoeval", "llmjudge"}
_MODEL_COLUMNS = {"model", "modelname", "modelid", "modelnameorpath", "agentmodel", "llm"}
_RUN_COLUMNS = _MODEL_COLUMNS | {"arm", "variant", "config", "configuration", "candidate", "run", "experiment"}


def slips(imported: Imported, importer: Importer, options: ReadOptions) -> Iterator[Problem]:
    """One problem for each flag, and each sign in the file, that looks like a slip."""
    met_before = {condition for entry in importer.record.imports for condition in entry.conditions_met}
    table, rules = imported.table, imported.rules
    for column, problem, fix in chain(
        _wrong_successes(imported),
        _missed_rows(imported, met_before),
        _open_successes(imported),
        _wrong_copies(imported),
    ):
        yield suspect(f"{table.origin.name}, column {column}", problem, fix)
    counted_once = [task for task in imported.repeated if any(map(imported.outcomes[task].get, OUTCOME_NUMBERS))]
    if counted_once:
        columns = listed(list(rules.copied.values()))
        problem = f"has several rows with the same {columns} for {some_tasks(counted_once)}, which would count once"
        yield suspect(
            table.origin.name, problem, "If each row is a part, such as a time entry, add them up in one row."
        )
    if rules.target == "acceptable":
        yield from _from_a_judge(imported)
        yield from _of_another_run(imported, importer.sheet.path.parent, options)


def _wrong_successes(imported: Imported) -> Iterator[Slip]:
    for condition in imported.rules.acceptable_if:
        failures = set(FAILURES)
        if names_a_failure(condition.column):
            failures |= _YES
        if " ".join(words_of(condition.column) - _FILLERS) in GOOD_NEWS:
            failures |= _NO
        cells = filled(imported.table.columns[condition.column])
        if condition.operator == "!=":  # another flag may rule those rows out
            cells = _cells(imported, condition.column, True)
        if accepted := [cell for cell in cells if comparable(cell) in failures and condition.holds(cell)]:
            problem = f"--acceptable-if takes {listed(accepted)} for a good result"
            yield condition.column, problem, "Name the values that mean success."
        if imported.rules.target == "acceptable" and names_a_judge(condition.column):
            problem = "may hold a model's verdicts, which as labels can pass an agent that fails"
            yield condition.column, problem, "Import verdicts with --as-judge."


def _missed_rows(imported: Imported, met_before: Container[str]) -> Iterator[Slip]:
    """A condition that rules rows out must find them, since each row that it misses may count as a success."""
    table = imported.table
    for flag, condition in imported.rules.conditions:
        if flag == "--acceptable-if" and condition.operator != "!=":
            continue
        cells = filled(table.columns[condition.column])
        unnamed = _unnamed(imported, condition.column, cells)
        if near := _near_misses(condition, cells, unnamed):
            problem = f"{flag} names {listed(condition.values)}, which does not match {listed(near)}"
            yield condition.column, problem, "Name each value in full. COLUMN~WORD finds a word within a cell."
        elif not condition.occurs_in(table) and str(condition) not in met_before:
            have_all_ended = flag == "--skip-if" and bool(cells) and _ENDED.issuperset(map(comparable, unnamed))
            if not have_all_ended and not _all_say_the_opposite(condition, cells):
                problem = f"{flag} names {listed(condition.values)}, which no row has"
                yield condition.column, problem, f"Choose from {listed(values_seen(table, condition.column), 20)}."


def _unnamed(imported: Imported, column: str, cells: Sequence[str]) -> list[str]:
    conditions = [condition for _, condition in imported.rules.conditions if condition.column == column]
    return [cell for cell in cells if not any(condition.names(cell) for condition in conditions)]


def _near_misses(condition: Condition, cells: Sequence[str], unnamed: Sequence[str]) -> list[str]:
    """The cells that have a value among other words, or that a value which never occurs may misspell."""
    words = {cell: _LETTERS.findall(comparable(cell)) for cell in unnamed}
    texts = {cell: f" {' '.join(own)} " for cell, own in words.items() if _NEGATIONS.isdisjoint(own)}
    spellings = {part for text in texts.values() for part in (text.strip(), *text.split())}
    sought = []
    for value in condition.values:
        if re.search(r"\d", value) or not (phrase := " ".join(_LETTERS.findall(comparable(value)))):
            continue  # Tier 1 is no misspelling of Tier 2
        sought.append(phrase)
        occurs = any(map(Condition(condition.column, (value,), condition.operator).names, cells))
        if not occurs and (meant := nearest(phrase, spellings - {phrase.removeprefix("un")}, cutoff=0.8)):
            sought.append(meant)
    return [cell for cell, text in texts.items() if any(f" {phrase} " in text for phrase in sought)]


def _all_say_the_opposite(condition: Condition, cells: Sequence[str]) -> bool:
    """As when the condition asks for yes, and every row says no."""
    said = {YES_OR_NO.get(comparable(cell)) for cell in cells}
    asked = {YES_OR_NO.get(comparable(value)) for value in condition.values} - {None}
    return (said, asked) in (({False}, {True}), ({True}, {False}))


def _open_successes(imported: Imported) -> Iterator[Slip]:
    for column in dict.fromkeys(condition.column for _, condition in imported.rules.conditions):
        if still_open := _still_open(imported, column, True):
            problem = f"rows that say {listed(still_open)} would be acceptable, although they seem to be open"
            yield column, problem, "Name those values in --skip-if."


def open_failures(imported: Imported) -> Iterator[str]:
    """Open tickets that count as failures can win no green, and may still cost a good agent its own."""
    for column in dict.fromkeys(condition.column for condition in imported.rules.acceptable_if):
        if imported.rules.target == "acceptable" and (still_open := _still_open(imported, column, False)):
            condition = shlex.quote(f"{column}={','.join(still_open)}")
            yield (
                f"Rows that say {listed(still_open)} count as not acceptable. If they are still open, run label again "
                f"with --skip-if {printable(condition)} --overwrite."
            )


def _cells(imported: Imported, title: str, *labels: bool) -> list[str]:
    """Those that are filled in the rows with one of these labels, or with any label."""
    cells = imported.table.columns.get(title) or imported.table.cells_of(title)
    wanted = labels or (True, False)
    return filled(cells[row] for row, task in imported.tasks.items() if imported.labels.get(task) in wanted)


def _still_open(imported: Imported, column: str, label: bool) -> list[str]:
    cells = _unnamed(imported, column, _cells(imported, column, label))
    return [cell for cell in cells if _STILL_OPEN.fullmatch(comparable(cell))]


def _wrong_copies(imported: Imported) -> Iterator[Slip]:
    for name, column in imported.rules.copied.items():
        if found := wrong_unit(imported, name, column):
            yield column, *found
        if name.startswith("business_value") and speaks_of_losses(column):
            problem = "is read as what a task is worth, but its name suggests a cost"
            yield column, problem, "Copy it into incident_loss_usd, remediation_cost_usd or human_minutes."


def _from_a_judge(imported: Imported) -> Iterator[Problem]:
    """A problem if the file's name or a column says that a model gave its labels."""
    table = imported.table
    as_labels = "which as labels can pass an agent that fails"
    fix = "Import verdicts with --as-judge."
    others = [title for title in table.titles if bare(title) not in map(bare, imported.rules.tested)]
    # People's labels may stand beside a judge's verdicts, and then the signs of a judge are about those.
    has_both = any(_are_verdicts(imported, title) for title in others if names_a_judge(title))
    words = words_of(table.origin.name)
    if not has_both and not words & _PEOPLE and (words & _JUDGE or {"llm", "verdicts"} <= words):
        yield suspect(table.origin.name, f"by its name it holds a model's verdicts, {as_labels}", fix)
    for title in others:
        if not (has_both and names_a_judge(title)) and _shows_a_judge(imported, title):
            problem = f"shows that the file holds a model's verdicts, {as_labels}"
            yield suspect(f"{table.origin.name}, column {title}", problem, fix)
            break


def _are_verdicts(imported: Imported, title: str) -> bool:
    cells = _cells(imported, title)
    return bool(cells) and all(comparable(cell) in YES_OR_NO for cell in cells)


def _shows_a_judge(imported: Imported, title: str) -> bool:
    words = words_of(title)
    if words & _JUDGE and words & _A_JUDGES_OWN:
        return bool(_cells(imported, title))
    names_the_grader = bool(words & _GRADERS or (words & _GRADED and "by" in words) or {"eval", "model"} <= words)
    if not names_the_grader and "source" not in words:
        return False
    cells = _cells(imported, title)
    return any(bare(cell) in _MODEL_SOURCES or (names_the_grader and is_model_name(cell)) for cell in cells)


def _of_another_run(imported: Imported, folder: Path, options: ReadOptions) -> Iterator[Problem]:
    """A problem for each column that names a model which the traces lack, or an evidence folder beside this one."""
    table = imported.table
    titles = [title for title in table.titles if bare(title.rpartition(".")[2]) in _RUN_COLUMNS]
    if not titles:
        return
    traces = Gather()(read_export, [folder], options, False)
    models = sorted({event.model for event in traces.events if event.model}) if traces else []
    for title in titles:
        named = _cells(imported, title)
        # A helpdesk's column Model names products. One that names the run's model is the same in every row.
        is_of_models = bare(title) in _MODEL_COLUMNS and len(named) == 1 < len(imported.labels)
        foreign = [name for name in named if _is_foreign(name, folder.resolve(), models, is_of_models)]
        if tasks := _graded_only_under(imported, title, foreign):
            held = f", whose calls are to {listed(models)}" if models else ""
            problem = f"grades {some_tasks(tasks)} for {listed(foreign)}, and the folder is {quoted(folder.resolve().name)}{held}"
            yield suspect(f"{table.origin.name}, column {title}", problem, "Give the grades of this folder's own run.")


def _is_foreign(name: str, folder: Path, models: Collection[str], is_of_models: bool) -> bool:
    if bare(name) == bare(folder.name) or any(name == model or may_mean_model(name, model) for model in models):
        return False
    if models and (is_of_models or is_model_name(name)):
        return True
    return any(bare(other.name) == bare(name) and holds_evidence(other) for other in folder.parent.glob("*"))


def _graded_only_under(imported: Imported, title: str, names: Collection[str]) -> list[str]:
    """A task that also has a row for this run is rightly graded, since its rows agree."""
    cells, foreign = imported.table.cells_of(title), set(names)
    own = {task for row, task in imported.tasks.items() if cells[row].strip() not in foreign}
    return [task for task in imported.labels if task not in own]
