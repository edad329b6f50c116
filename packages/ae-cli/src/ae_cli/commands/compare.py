"""`compare`: bounds on each candidate, from results alone."""

from argparse import Namespace

from ae_cli import exits
from ae_cli.arguments.keywords import keywords
from ae_cli.console.output import show_result, working
from ae_cli.console.report_file import format_of, say_written
from ae_cli.console.study import show_opening
from agent_economics.commands.compare import compare


def run(args: Namespace) -> int:
    """Print the comparison."""
    format = format_of(args, "study")
    with working("Comparing the arms"):
        study = compare(**keywords(args), format=format)
    if args.output is not None:
        say_written(study, study.decision, args.output, "study", format)
    elif format == "markdown":
        show_opening(study, args.output_dir)
    else:
        show_result(study, format)
    return exits.INCOMPLETE if study.problems else 0
