"""The three files that record a study."""

from pathlib import Path

from ae_adapters.system.files import write_together
from ae_cli.console.output import say
from ae_frontier import FrontierCase
from ae_render import render_frontier_json, render_frontier_markdown, render_frontier_svg

_RENDERERS = {
    "frontier.json": render_frontier_json,
    "frontier.md": render_frontier_markdown,
    "frontier.svg": render_frontier_svg,
}


def artifact_paths(folder: Path | None) -> list[Path]:
    """The files that would be written in `folder`."""
    return [folder / name for name in _RENDERERS] if folder else []


def write_artifacts(case: FrontierCase, folder: Path) -> None:
    """Write all three, so that an old one never stands beside a new one."""
    write_together((folder / name, render(case).encode()) for name, render in _RENDERERS.items())


def say_written(folder: Path) -> None:
    """Tell the user where they are."""
    say("", f"Wrote frontier.md, frontier.json and frontier.svg in {folder}")
