"""A study on the terminal."""

import shutil
import sys
from pathlib import Path

from ae_cli.console.output import complain_of, is_terminal, say, show
from ae_render.frontier.markdown_report import opening
from agent_economics.study.study_result import Study, artifacts_in


def show_opening(study: Study, folder: Path | None) -> None:
    """Print the first part of the record, with a table that fits the terminal, and say where the rest is."""
    complain_of(study.problems)
    width = shutil.get_terminal_size().columns if is_terminal(sys.stdout) else None
    show(opening(study.case, width) + "\n", markdown=True)
    if folder is not None:
        *others, last = (path.name for path in artifacts_in(folder))
        say("", f"Wrote {', '.join(others)} and {last} in {folder}")
