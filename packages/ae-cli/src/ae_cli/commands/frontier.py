"""`frontier`: which arm of a planned study to adopt."""

from argparse import Namespace

from ae_cli import exits
from ae_cli.arguments.keywords import keywords
from ae_cli.console.output import working
from ae_cli.console.study import show_opening
from agent_economics.commands.frontier import frontier


def run(args: Namespace) -> int:
    """Write the record of the study, and print how it opens."""
    with working("Comparing the arms"):
        study = frontier(**keywords(args), checks=args.checks)
    show_opening(study, args.output_dir)
    return exits.BY_DECISION[study.decision]
