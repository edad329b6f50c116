"""`label`: outcomes from a helpdesk, a CI run or a judge, into an evidence folder."""

from argparse import Namespace

from ae_cli.arguments.keywords import keywords
from ae_cli.console.output import show_written, working
from agent_economics.commands.label import label


def run(args: Namespace) -> int:
    """Copy the outcomes, and say what became of each row."""
    given = keywords(args)
    del given["processes"]
    with working("Reading"):
        written = label(**given)
    show_written(written, args.format)
    return 0
