"""Refusals. Each one says where, what, and how to fix it."""

from collections.abc import Callable, Iterable
from typing import TypeVar

import msgspec

from ae_kernel.phrases import first_lines

T = TypeVar("T")


class Problem(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One reason why no decision can be made, and the next step. Programs tell problems apart by `code`."""

    code: str = ""
    """The kind of problem, such as `blank-outcome`. It never changes, and is `other` if none was given."""
    where: str
    problem: str
    fix: str
    task_ids: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.code:  # a field at its default is left out of JSON, and the code must always be there
            msgspec.structs.force_setattr(self, "code", "other")

    def __str__(self) -> str:
        return f"{self.where}: {self.problem}. {self.fix}"


class EvidenceError(ValueError):
    """The evidence cannot be used. Give one problem by its parts, or several as `problems`."""

    def __init__(
        self, problems: Iterable[Problem] = (), *, code: str = "", where: str = "", problem: str = "", fix: str = ""
    ) -> None:
        self.problems = varied_first(problems) or (Problem(code=code, where=where, problem=problem, fix=fix),)
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(first_lines(self.problems))


class ContractError(ValueError):
    """A check breaks the rules of the engine. The fault is in code, not in the evidence."""


class Gather:
    """Runs steps that may refuse, and keeps their problems so that all are reported at once."""

    def __init__(self, problems: Iterable[Problem] = ()) -> None:
        self.problems = list(problems)

    def __call__(self, step: Callable[..., T], *arguments: object) -> T | None:
        """The step's result, or `None` if it raised `EvidenceError`."""
        try:
            return step(*arguments)
        except EvidenceError as error:
            self.problems += error.problems
            return None


def problems_of(error: EvidenceError | ContractError) -> tuple[Problem, ...]:
    """Either error as problems for a report."""
    if isinstance(error, EvidenceError):
        return error.problems
    return (
        Problem(code="broken-check", where="checks", problem=str(error).rstrip("."), fix="Correct the check's code."),
    )


def varied_first(problems: Iterable[Problem]) -> tuple[Problem, ...]:
    """Order problems so that one fault repeated on many rows does not hide the others."""
    seen: dict[str, int] = {}
    ranked = []
    for problem in dict.fromkeys(problems):
        seen[problem.fix] = seen.get(problem.fix, 0) + 1
        ranked.append((seen[problem.fix] > 6, problem))
    return tuple(problem for _, problem in sorted(ranked, key=lambda pair: pair[0]))
