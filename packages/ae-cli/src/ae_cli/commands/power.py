"""`power`: how many tasks a study needs."""

from argparse import Namespace

from ae_cli import exits
from ae_cli.arguments.keywords import keywords
from ae_cli.console.output import show_result, working
from agent_economics.commands.power import power


def run(args: Namespace) -> int:
    """Print the sizes."""
    with working("Scanning sizes"):
        result = power(**keywords(args))
    show_result(result, args.format)
    return exits.INCOMPLETE if result.problems else 0
