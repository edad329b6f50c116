"""`evaluate`: one decision."""

from argparse import Namespace
from pathlib import Path

from ae_cli import exits
from ae_cli.arguments.keywords import keywords
from ae_cli.console.output import announce, complain_of, show_result, warn, working
from ae_kernel import Decision
from agent_economics.commands.evaluate import evaluate, format_named
from agent_economics.errors import UsageError


def run(args: Namespace) -> int:
    """Print the report, or say where it is."""
    if args.gate_segments and not (args.ci and args.by):
        raise UsageError("--gate-segments needs --ci, and --by to name the segments.")
    with working("Evaluating"):
        result = evaluate(**keywords(args, "ci", "gate_segments"), format=args.format, checks=args.checks)
    args.held = args, result  # a cycle, so that the process can end without freeing millions of records one by one
    if args.output is None:
        show_result(result, args.format)
    else:
        complain_of(result.problems)
        _say_written(args.output, args.format, result.decision)
    if args.gate_segments:
        if result.worst_decision is not result.decision:
            warn(
                f"The whole is {result.decision}, but the exit code is that of the worst segment: {result.worst_decision}."
            )
        return exits.BY_DECISION[result.worst_decision]
    if args.ci or result.decision is Decision.INCOMPLETE:
        return exits.BY_DECISION[result.decision]
    return 0


def _say_written(file: Path, format: str, decision: Decision) -> None:
    if not file.is_file():
        return
    announce([file], f"{decision}: wrote {file}")
    named = format_named(file)
    if named not in (None, format):
        warn(f"{file.name} holds {format}, despite its name. For {named}, pass --format {named}.")
