"""`usage`: what the traces cost, before any label."""

from argparse import Namespace

from ae_cli import exits
from ae_cli.arguments.keywords import keywords
from ae_cli.console.output import complain_of, show, show_result, warn, working
from ae_cli.console.report_file import format_of, say_written
from agent_economics.commands.usage import usage
from agent_economics.results import Result


def run(args: Namespace) -> int:
    """Print the report. Gaps and unpriced models are part of it, and no failure."""
    format = format_of(args, "usage")
    with working("Reading") as progress:
        result = usage(**keywords(args), format=format, progress=progress)
    if args.output is not None:
        say_written(result, "INCOMPLETE" if result.problems else "Usage", args.output, "usage", format)
        if format == "csv" and not result.problems:
            warn(*result.to_dict()["warnings"])
    elif format == "csv":
        _show_csv(result)
    else:
        show_result(result, format)
    return exits.INCOMPLETE if result.problems else 0


def _show_csv(result: Result) -> None:
    """A table has no place for problems and warnings, so they go to standard error."""
    complain_of(result.problems)
    if not result.problems:
        warn(*result.to_dict()["warnings"])
        show(result.render("csv"))
