"""`content`: what each task said and did, as JSON lines for the user's own judge."""

from argparse import Namespace

from ae_cli.arguments.keywords import keywords
from ae_cli.console.output import announce, warn, working
from agent_economics.commands.content import content


def run(args: Namespace) -> int:
    """Write the file, and warn that it is private."""
    with working("Reading") as progress:
        written = content(**keywords(args), progress=progress)
    warn(*written.warnings)
    announce([args.out], *(written.render("json").splitlines() if args.format == "json" else written.lines))
    return 0
