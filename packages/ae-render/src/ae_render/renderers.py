"""The renderers of this build. `--format`, help, the files of a study and `capabilities` all read this one table."""

from collections.abc import Iterable
from importlib import import_module
from typing import Literal

from msgspec import Struct

Subject = Literal["decision", "study", "usage", "power", "status"]
_OUTLINE = "outline_of"


class Renderer(Struct, frozen=True):
    """One form of one kind of report."""

    id: str
    subject: Subject
    format: str
    """Its name for `--format`."""
    function: str
    """As `module:name` within this package. It is imported on first use, and gives text or an outline."""
    description: str

    @property
    def suffix(self) -> str:
        """How the name of a file in this format ends."""
        return {"markdown": ".md", "junit": ".xml"}.get(self.format, f".{self.format}")

    def render(self, result: object) -> str:
        """The report's text."""
        return "".join(self.pieces(result))

    def pieces(self, result: object) -> Iterable[str]:
        """The same text. A report that can be very long comes in several pieces."""
        module, _, name = self.function.partition(":")
        made = getattr(import_module(f"ae_render.{module}"), name)(result)
        if name != _OUTLINE:
            return [made] if isinstance(made, str) else made
        if self.format == "html":
            return [import_module("ae_render.html.page").page_of(made, self.id)]
        return [import_module("ae_render.primitives.markdown").markdown_of(made)]


RENDERERS = (
    Renderer(
        "renderer.markdown@1",
        "decision",
        "markdown",
        "decision.outline:outline_of",
        "One decision, for people",
    ),
    Renderer(
        "renderer.json@1",
        "decision",
        "json",
        "decision.json_report:json_in_pieces",
        "One decision, complete, for programs",
    ),
    Renderer(
        "renderer.junit@1", "decision", "junit", "decision.junit:render_junit", "One decision as a test report, for CI"
    ),
    Renderer(
        "renderer.html@1",
        "decision",
        "html",
        "decision.outline:outline_of",
        "One decision, as a page to send",
    ),
    Renderer(
        "renderer.frontier-markdown@1",
        "study",
        "markdown",
        "frontier.outline:outline_of",
        "A study's decision record",
    ),
    Renderer(
        "renderer.frontier-json@1",
        "study",
        "json",
        "frontier.json_report:render_frontier_json",
        "A study, complete, for programs",
    ),
    Renderer(
        "renderer.frontier-svg@1",
        "study",
        "svg",
        "frontier.svg_report:render_frontier_svg",
        "Cost against quality, and each bound against its limit",
    ),
    Renderer("renderer.frontier-html@1", "study", "html", "frontier.outline:outline_of", "A study, as a page to send"),
    Renderer(
        "renderer.usage-markdown@1",
        "usage",
        "markdown",
        "usage.outline:outline_of",
        "Tokens, calls and cost, for people",
    ),
    Renderer(
        "renderer.usage-json@1",
        "usage",
        "json",
        "primitives.escaping:json_text",
        "Tokens, calls and cost, for programs",
    ),
    Renderer(
        "renderer.usage-csv@1",
        "usage",
        "csv",
        "usage.csv_report:render_usage_csv",
        "Groups or tasks, for a spreadsheet",
    ),
    Renderer(
        "renderer.usage-html@1",
        "usage",
        "html",
        "usage.outline:outline_of",
        "Tokens, calls and cost, as a page to send",
    ),
    Renderer(
        "renderer.power-markdown@1",
        "power",
        "markdown",
        "frontier.power_report:render_power_markdown",
        "The size of a study, for people",
    ),
    Renderer(
        "renderer.power-json@1", "power", "json", "primitives.escaping:json_text", "The size of a study, for programs"
    ),
    Renderer(
        "renderer.status-markdown@1",
        "status",
        "markdown",
        "frontier.status_report:render_status_markdown",
        "A study that is under way, for people",
    ),
    Renderer(
        "renderer.status-json@1",
        "status",
        "json",
        "primitives.escaping:json_text",
        "A study that is under way, for programs",
    ),
)


def renderers_of(subject: Subject) -> dict[str, Renderer]:
    """The renderers of one kind of report, by format."""
    return {renderer.format: renderer for renderer in RENDERERS if renderer.subject == subject}
