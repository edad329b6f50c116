"""A study on the terminal."""

from pathlib import Path

from ae_cli.console.output import complain_of, say, show
from ae_render.frontier.outline import opening
from agent_economics.study.study_result import Study, artifacts_in


def show_opening(study: Study, folder: Path | None) -> None:
    """Print the first part of the record, and say where the rest is."""
    complain_of(study.problems)
    show(opening(study.case), markdown=True)
    if folder is not None:
        *others, last = (path.name for path in artifacts_in(folder))
        say("", f"Wrote {', '.join(others)} and {last} in {folder}")
