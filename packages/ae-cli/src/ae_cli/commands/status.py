"""`status`: follow a study whose runs are under way."""

from argparse import Namespace

from ae_cli import exits
from ae_cli.arguments.keywords import keywords
from ae_cli.console.output import show_result, working
from agent_economics.commands.status import status


def run(args: Namespace) -> int:
    """Print where the study stands."""
    with working("Reading"):
        result = status(**keywords(args))
    show_result(result, args.format)
    return exits.INCOMPLETE if result.problems else 0
