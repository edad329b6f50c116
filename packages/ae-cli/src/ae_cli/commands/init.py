"""`init`: from a trace export to the five files of an evidence folder."""

from argparse import Namespace

from ae_cli.arguments.keywords import keywords
from ae_cli.console.output import show_written, working
from agent_economics.commands.init import init


def run(args: Namespace) -> int:
    """Write or update the folder, and say what is left to fill in."""
    with working("Reading") as progress:
        written = init(**keywords(args), progress=progress)
    show_written(written, args.format)
    return 0
