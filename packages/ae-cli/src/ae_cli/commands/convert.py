"""`convert`: any evidence as one bundle."""

from argparse import Namespace

from ae_cli.arguments.keywords import keywords
from ae_cli.console.output import announce, warn, working
from agent_economics.commands.convert import convert


def run(args: Namespace) -> int:
    """Write the bundle."""
    with working("Converting"):
        written = convert(**keywords(args), format=args.format)
    warn(*written.warnings)
    announce([args.out], *written.lines)
    return 0
