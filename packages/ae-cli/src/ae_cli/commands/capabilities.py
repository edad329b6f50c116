"""`capabilities`: what this build reads, checks and writes."""

from argparse import Namespace

from ae_cli.console.output import show_result
from agent_economics.commands.capabilities import capabilities


def run(args: Namespace) -> int:
    """Print the lists."""
    show_result(capabilities(checks=args.checks), args.format)
    return 0
