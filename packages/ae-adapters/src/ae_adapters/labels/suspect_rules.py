"""Flags of `label` that the file's own words contradict, and that could pass an agent that fails."""

import re
from collections.abc import Iterator

from ae_adapters.formats.ignored_losses import speaks_of_losses
from ae_adapters.labels.rules import Condition, Rules, comparable, values_seen
from ae_adapters.labels.table import LabelTable
from ae_kernel import Problem
from ae_kernel.phrases import listed, quoted

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_UNIT_WORDS = {
    "human_seconds": {"s", "sec", "secs", "seconds"},
    "human_minutes": {"min", "mins", "minutes"},
    "human_hours": {"h", "hr", "hrs", "hours"},
}
_MODEL_WORDS = {"judge", "llm", "gpt", "claude", "gemini", "grader", "predicted", "autoeval"}
_FAILURES = {
    "fail",
    "failed",
    "failure",
    "error",
    "bad",
    "wrong",
    "incorrect",
    "unacceptable",
    "unresolved",
    "unsolved",
}
_BAD_NEWS = _FAILURES | {"escalated", "reopened", "refunded", "reverted", "hallucinated", "hallucination"}
_GOOD_NEWS = {"acceptable", "pass", "passed", "success", "correct", "resolved", "solved", "ok"}
_FILLERS = {"is", "was", "has", "had", "ticket", "task", "test", "tests"}
_YES, _NO = {"yes", "y", "true", "1"}, {"no", "n", "false", "0"}


def names_a_model(name: str) -> bool:
    """Whether a column or a score of this name may hold a model's verdicts."""
    return bool(_MODEL_WORDS & _words(name))


def suspect(where: str, problem: str, fix: str) -> Problem:
    """A refusal that the user can overrule."""
    return Problem(
        code="suspect-rule", where=where, problem=problem, fix=f"{fix} If it is right as it is, pass --as-written."
    )


def suspect_rules(table: LabelTable, rules: Rules) -> Iterator[Problem]:
    """One problem for each flag that looks like a slip."""

    def place(column: str) -> str:
        return f"{table.origin.name}, column {column}"

    for condition in rules.acceptable_if:
        if failures := _accepted_failures(table, condition):
            problem = f"--acceptable-if takes {listed(failures)} for a good result"
            yield suspect(place(condition.column), problem, "Name the values that mean success.")
        if rules.target == "acceptable" and names_a_model(condition.column):
            problem = "may hold a model's verdicts, which as labels can pass an agent that fails"
            yield suspect(place(condition.column), problem, "Import verdicts with --as-judge.")
    for name, column in rules.copied.items():
        units = [unit for unit, words in _UNIT_WORDS.items() if words & _words(column)]
        if name in _UNIT_WORDS and units and name not in units:
            problem = f"is read as {name}, but its name suggests another unit"
            yield suspect(place(column), problem, f"Pass --column {quoted(f'{units[0]}={column}')}.")
        if name == "business_value_usd" and speaks_of_losses(column):
            problem = "is read as what a task is worth, but its name suggests a cost"
            yield suspect(
                place(column), problem, "Copy it into incident_loss_usd, remediation_cost_usd or human_minutes."
            )


def _accepted_failures(table: LabelTable, condition: Condition) -> list[str]:
    """Only a name of one plain word says what yes means: `error_free` and `not escalated` do not."""
    subject = " ".join(_words(condition.column) - _FILLERS)
    failures = set(_FAILURES)
    if subject in _BAD_NEWS:
        failures |= _YES
    if subject in _GOOD_NEWS:
        failures |= _NO
    accepted = failures.intersection(map(comparable, condition.values))
    return [cell for cell in values_seen(table, condition.column) if comparable(cell) in accepted]


def _words(name: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(name)}
