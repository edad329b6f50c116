"""`verify`: recompute a stored report from its evidence."""

from argparse import Namespace

from ae_cli import exits
from ae_cli.arguments.keywords import keywords
from ae_cli.console.output import show_result, working
from agent_economics.commands.verify import verify


def run(args: Namespace) -> int:
    """Say whether the report agrees, and exactly what does not."""
    with working("Recomputing") as progress:
        result = verify(**keywords(args), checks=args.checks, progress=progress)
    show_result(result, args.format)
    return 0 if result.verified else exits.INCOMPLETE
