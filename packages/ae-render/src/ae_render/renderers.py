"""The renderers of this build. `--format`, help, the files of a study and `capabilities` all read this one table."""

from collections.abc import Iterable
from importlib import import_module
from typing import Any, Literal

from msgspec import Struct

Subject = Literal["decision", "study", "usage", "power", "status"]
_JSON = "primitives.escaping:json_text"


class Renderer(Struct, frozen=True):
    """One form of one kind of report."""

    subject: Subject
    format: str
    """Its name for `--format`."""
    description: str
    function: str = ""
    """As `module:name` within this package. It is imported on first use. Without one, the outline is shown."""

    @property
    def id(self) -> str:
        """Such as `renderer.usage-csv@1`."""
        family = "" if self.subject == "decision" else f"{self._folder}-"
        return f"renderer.{family}{self.format}@1"

    @property
    def _folder(self) -> str:
        return "frontier" if self.subject == "study" else self.subject

    @property
    def suffix(self) -> str:
        """How the name of a file in this format ends."""
        return {"markdown": ".md", "junit": ".xml"}.get(self.format, f".{self.format}")

    def render(self, result: object) -> str:
        """The report's text."""
        return "".join(self.pieces(result))

    def pieces(self, result: object) -> Iterable[str]:
        """The same text. A report that can be very long comes in several pieces."""
        if self.function:
            made = _imported(self.function)(result)
            return [made] if isinstance(made, str) else made
        outline = _imported(f"{self._folder}.outline:outline_of")(result)
        if self.format == "html":
            return [_imported("html.page:page_of")(outline, self.id)]
        return [_imported("primitives.markdown:markdown_of")(outline)]


def _imported(function: str) -> Any:
    module, _, name = function.partition(":")
    return getattr(import_module(f"ae_render.{module}"), name)


RENDERERS = (
    Renderer("decision", "markdown", "One decision, for people"),
    Renderer("decision", "json", "One decision, complete, for programs", "decision.json_report:json_in_pieces"),
    Renderer("decision", "junit", "One decision as a test report, for CI", "decision.junit:render_junit"),
    Renderer("decision", "html", "One decision, as a page to send"),
    Renderer("study", "markdown", "A study's decision record"),
    Renderer("study", "json", "A study, complete, for programs", "frontier.json_report:render_frontier_json"),
    Renderer(
        "study",
        "svg",
        "Cost against quality, and each bound against its limit",
        "frontier.svg_report:render_frontier_svg",
    ),
    Renderer("study", "html", "A study, as a page to send"),
    Renderer("usage", "markdown", "Tokens, calls and cost, for people"),
    Renderer("usage", "json", "Tokens, calls and cost, for programs", _JSON),
    Renderer("usage", "csv", "Groups or tasks, for a spreadsheet", "usage.csv_report:render_usage_csv"),
    Renderer("usage", "html", "Tokens, calls and cost, as a page to send"),
    Renderer("power", "markdown", "The size of a study, for people", "frontier.power_report:render_power_markdown"),
    Renderer("power", "json", "The size of a study, for programs", _JSON),
    Renderer(
        "status", "markdown", "A study that is under way, for people", "frontier.status_report:render_status_markdown"
    ),
    Renderer("status", "json", "A study that is under way, for programs", _JSON),
)


def renderers_of(subject: Subject) -> dict[str, Renderer]:
    """The renderers of one kind of report, by format."""
    return {renderer.format: renderer for renderer in RENDERERS if renderer.subject == subject}
