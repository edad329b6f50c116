"""What the functions return."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from ae_kernel import Problem
from ae_kernel.phrases import counted
from ae_render.primitives.escaping import json_text, markdown_text, visible
from ae_render.primitives.markdown import document, problem_list
from ae_render.renderers import Renderer, Subject, renderers_of
from agent_economics.errors import UsageError
from agent_economics.options import Option

_LONGEST_SUMMARY = 160


class Result(ABC):
    """What a command found or did. A notebook shows it as its report."""

    problems: Sequence[Problem] = ()
    """Why the command gives no answer. It is empty if there is one."""
    metrics: Any = None
    """The main figures, if the result has any."""

    @abstractmethod
    def render(self, format: str) -> str:
        """The report in one of the command's formats. Raises `UsageError` for any other."""

    def _pieces(self, format: str) -> Iterable[str]:
        """The text of `render`, in pieces if it can be very long."""
        return [self.render(format)]

    @abstractmethod
    def _summary(self) -> str:
        """The gist, in a few words."""

    def to_dict(self) -> dict[str, Any]:
        """The command's JSON."""
        report: dict[str, Any] = json.loads(self.render("json"))
        return report

    def table(self, name: str) -> list[dict[str, Any]]:
        """A list of the JSON as flat rows, which pandas and Polars take. Raises `UsageError` if it has no such list."""
        from agent_economics.tables import tables_in

        tables = tables_in(self.to_dict())
        if name not in tables:
            raise UsageError(f"this result has no table {name!r}. Its tables are: {', '.join(tables) or 'none'}.")
        return tables[name]

    def to_markdown(self) -> str:
        """The report for people."""
        return self.render("markdown")

    def _repr_markdown_(self) -> str:
        return self.to_markdown()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {visible(self._summary())[:_LONGEST_SUMMARY]}>"


class Report(Result):
    """Figures that decide nothing, such as those of `usage` and `power`."""

    def __init__(self, subject: Subject, figures: Struct, summary: str, metrics: Struct | None = None) -> None:
        self._subject, self._figures, self._gist = subject, figures, summary
        self.metrics = figures if metrics is None else metrics

    def render(self, format: str) -> str:
        return renderer(self._subject, format).render(self._figures)

    def _summary(self) -> str:
        return self._gist


class PlainResult(Result):
    """A result that has no renderer of its own, and comes as JSON and as Markdown."""

    @abstractmethod
    def _data(self) -> object:
        """What its JSON holds."""

    @abstractmethod
    def _markdown(self) -> str:
        """Its report for people."""

    def render(self, format: str) -> str:
        if format not in ("markdown", "json"):
            raise UsageError(f"there is no format {format!r}. Choose markdown or json.")
        return json_text(self._data()) if format == "json" else self._markdown()


class Refusal(PlainResult):
    """The answer to bad input, from a command that makes no decision of its own."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        self.problems = problems

    def render(self, format: str) -> str:
        if format != "html":
            return super().render(format)
        from ae_render.html.page import page_of
        from ae_render.outline import refusal

        return page_of(refusal(self.problems), "renderer.html@1")

    def _data(self) -> object:
        return {"decision": "INCOMPLETE", "problems": self.problems}

    def _markdown(self) -> str:
        return document("# INCOMPLETE", problem_list(self.problems))

    def _summary(self) -> str:
        return incomplete_summary(self.problems)


class Written(PlainResult):
    """What a command wrote, and what comes next."""

    def __init__(self, facts: Struct, lines: Sequence[str], warnings: Sequence[str]) -> None:
        self._facts = facts
        self.lines = lines
        """What the command prints. An indented line is an item of a list."""
        self.warnings = warnings

    def _data(self) -> object:
        facts = {name: getattr(self._facts, name) for name in self._facts.__struct_fields__}
        return facts | {"warnings": self.warnings}

    def _markdown(self) -> str:
        lines = [*self.lines, *(f"Warning: {warning}" for warning in self.warnings)]
        return document(*(f"{'- ' * line.startswith(' ')}{markdown_text(line)}" for line in lines))

    def _summary(self) -> str:
        return self.lines[0]


def renderer(subject: Subject, format: str) -> Renderer:
    """The renderer of this kind of report in this format. Raises `UsageError` if there is none."""
    known = renderers_of(subject)
    if format not in known:
        raise UsageError(f"there is no format {format!r}. Choose one of {', '.join(known)}.")
    return known[format]


def format_option(subject: Subject) -> Option:
    """`--format`, for a command that can write this kind of report to `--output`."""
    about = "the form of the output (default: what the name of --output selects, or else markdown)"
    return Option(help=about, choices=tuple(renderers_of(subject)))


def format_named(subject: Subject, file: Path | None) -> str | None:
    """The format that a file's name suggests."""
    by_suffix = {known.suffix: known.format for known in renderers_of(subject).values()}
    return by_suffix.get(file.suffix.lower()) if file else None


def writer_for(subject: Subject, format: str | None, file: Path | None) -> Renderer:
    """The renderer of the format, or else of the one that the file's name suggests. Raises `UsageError`."""
    return renderer(subject, format or format_named(subject, file) or "markdown")


def incomplete_summary(problems: Sequence[Problem]) -> str:
    """The gist of a result that has problems."""
    return f"INCOMPLETE, {counted(len(problems), 'problem')}. {problems[0]}"
