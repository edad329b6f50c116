"""`evaluate`: one decision."""

from argparse import Namespace

from ae_cli import exits
from ae_cli.arguments.keywords import keywords
from ae_cli.console.output import show_result, warn, working
from ae_cli.console.report_file import format_of, say_written
from ae_kernel import Decision
from agent_economics.commands.evaluate import evaluate
from agent_economics.errors import UsageError


def run(args: Namespace) -> int:
    """Print the report, or say where it is."""
    if args.gate_segments and not (args.ci and args.by):
        raise UsageError("--gate-segments needs --ci, and --by to name the segments.")
    format = format_of(args, "decision")
    with working("Evaluating") as progress:
        result = evaluate(**keywords(args, "ci"), format=format, checks=args.checks, progress=progress)
    args.held = args, result  # a cycle, so that the process can end without freeing millions of records one by one
    if args.output is None:
        show_result(result, format)
    else:
        say_written(result, result.decision, args.output, "decision", format)
    if args.gate_segments:
        if result.worst_decision is not result.decision:
            warn(
                f"The whole is {result.decision}, but the exit code is that of the worst segment: {result.worst_decision}."
            )
        return exits.BY_DECISION[result.worst_decision]
    if args.ci or result.decision is Decision.INCOMPLETE:
        return exits.BY_DECISION[result.decision]
    return 0
