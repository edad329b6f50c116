"""`sign`: wrap a report or a plan in a signed envelope."""

import sys
from argparse import Namespace
from getpass import getpass

from ae_cli.arguments.keywords import keywords
from ae_cli.console.output import announce, is_terminal, show_written
from agent_economics.commands.sign import sign


def run(args: Namespace) -> int:
    """Write the envelope, and say how it is checked."""
    written = sign(**keywords(args), passphrase=_ask)
    if args.format == "json":
        show_written(written, args.format)
    else:
        announce([args.out], *written.lines)
    return 0


def _ask() -> str | None:
    try:
        return getpass("Passphrase of the key: ") if is_terminal(sys.stdin) else None
    except EOFError:
        return None
