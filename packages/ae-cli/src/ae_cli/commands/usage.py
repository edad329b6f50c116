"""`usage`: what the traces cost, before any label."""

from argparse import Namespace

from ae_cli import exits
from ae_cli.arguments.keywords import keywords
from ae_cli.console.output import show_result, working
from agent_economics.commands.usage import usage


def run(args: Namespace) -> int:
    """Print the report. Gaps and unpriced models are part of it, and no failure."""
    with working("Reading") as progress:
        result = usage(**keywords(args), progress=progress)
    show_result(result, args.format)
    return exits.INCOMPLETE if result.problems else 0
