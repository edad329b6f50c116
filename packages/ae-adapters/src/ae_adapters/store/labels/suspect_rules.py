"""Flags of `label` that the file's own words contradict, and that could pass an agent that fails."""

import re
import shlex
from collections.abc import Container, Iterator, Sequence

from ae_adapters.io.formats.cells import YES_OR_NO
from ae_adapters.io.formats.ignored_losses import speaks_of_losses
from ae_adapters.reading.name_hints import FAILURES, GOOD_NEWS, names_a_failure, names_a_judge, words_of
from ae_adapters.store.labels.outcomes import Imported, some_tasks
from ae_adapters.store.labels.rules import Condition, comparable, filled, values_seen
from ae_adapters.store.labels.units import wrong_unit
from ae_kernel import Problem
from ae_kernel.evidence.records import OUTCOME_NUMBERS
from ae_kernel.phrases import listed, nearest, printable

_FILLERS = {"is", "was", "has", "had", "ticket", "task", "test", "tests"}
_YES, _NO = {"yes", "y", "true", "1"}, {"no", "n", "false", "0"}
_NEGATIONS = {"not", "no", "non", "never", "de", "un"}
_ENDED = FAILURES | GOOD_NEWS | {"closed", "done", "completed", "merged", "escalated", "rejected", "cancelled"}
_STILL_OPEN = re.compile(r"(?:open|pending|waiting|awaiting|on[ _-]hold|hold|in[ _-]progress)(?![^\W_]).*")
_LETTERS = re.compile(r"[^\W\d_]+")


def suspect(where: str, problem: str, fix: str) -> Problem:
    """A refusal that the user can overrule."""
    return Problem(
        code="suspect-rule", where=where, problem=problem, fix=f"{fix} If it is right as it is, pass --as-written."
    )


def suspect_rules(imported: Imported, met_before: Container[str]) -> Iterator[Problem]:
    """One problem for each flag that looks like a slip. `met_before` has the conditions that earlier imports met."""
    table, rules = imported.table, imported.rules
    slips = [
        *_wrong_successes(imported),
        *_missed_rows(imported, met_before),
        *_open_successes(imported),
        *_wrong_copies(imported),
    ]
    for column, problem, fix in slips:
        yield suspect(f"{table.origin.name}, column {column}", problem, fix)
    counted_once = [task for task in imported.repeated if any(map(imported.outcomes[task].get, OUTCOME_NUMBERS))]
    if counted_once:
        columns = listed(list(rules.copied.values()))
        problem = f"has several rows with the same {columns} for {some_tasks(counted_once)}, which would count once"
        yield suspect(
            table.origin.name, problem, "If each row is a part, such as a time entry, add them up in one row."
        )


Slip = tuple[str, str, str]
"""The column, the problem and the fix."""


def _wrong_successes(imported: Imported) -> Iterator[Slip]:
    for condition in imported.rules.acceptable_if:
        failures = set(FAILURES)
        if names_a_failure(condition.column):
            failures |= _YES
        if " ".join(words_of(condition.column) - _FILLERS) in GOOD_NEWS:
            failures |= _NO
        cells = filled(imported.table.columns[condition.column])
        if condition.operator == "!=":  # another flag may rule those rows out
            cells = _in_acceptable_rows(imported, condition.column)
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
        cells = _unnamed(imported, column, _in_acceptable_rows(imported, column))
        if still_open := [cell for cell in cells if _STILL_OPEN.fullmatch(comparable(cell))]:
            problem = f"rows that say {listed(still_open)} would be acceptable, although they seem to be open"
            yield column, problem, "Name those values in --skip-if."


def open_failures(imported: Imported) -> Iterator[str]:
    """Open tickets that count as failures can win no green, and may still cost a good agent its own."""
    failed = [row for row, task in imported.tasks.items() if imported.outcomes.get(task, {}).get("acceptable") is False]
    for column in dict.fromkeys(condition.column for condition in imported.rules.acceptable_if):
        cells = _unnamed(imported, column, filled(imported.table.columns[column][row] for row in failed))
        if still_open := [cell for cell in cells if _STILL_OPEN.fullmatch(comparable(cell))]:
            condition = shlex.quote(f"{column}={','.join(still_open)}")
            yield (
                f"Rows that say {listed(still_open)} count as not acceptable. If they are still open, run label again "
                f"with --skip-if {printable(condition)} --overwrite."
            )


def _in_acceptable_rows(imported: Imported, column: str) -> list[str]:
    cells = imported.table.columns[column]
    return filled(cells[row] for row, task in imported.tasks.items() if imported.labels.get(task))


def _wrong_copies(imported: Imported) -> Iterator[Slip]:
    for name, column in imported.rules.copied.items():
        if found := wrong_unit(imported, name, column):
            yield column, *found
        if name.startswith("business_value") and speaks_of_losses(column):
            problem = "is read as what a task is worth, but its name suggests a cost"
            yield column, problem, "Copy it into incident_loss_usd, remediation_cost_usd or human_minutes."
