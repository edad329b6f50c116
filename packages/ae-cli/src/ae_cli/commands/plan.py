"""`plan`: freeze a study, before any run or from results."""

from argparse import Namespace

from ae_cli.arguments.keywords import keywords
from ae_cli.console.output import show_written, working
from agent_economics.commands.plan import plan


def run(args: Namespace) -> int:
    """Write the plan and its task manifest, and say what comes next."""
    with working("Planning"):
        written = plan(**keywords(args), checks=args.checks)
    show_written(written, args.format)
    return 0
