"""Each runner calls a command's function, prints the result and returns the exit code. The table says which to use."""

import os
import sys
from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ae_cli import exits
from ae_cli.arguments.keywords import keywords
from ae_cli.commands.table import COMMANDS, function_of
from ae_cli.console.output import (
    complain_of,
    is_standard_output,
    is_terminal,
    print_errors,
    say,
    show_result,
    show_written,
    warn,
    working,
)
from ae_kernel import Decision
from ae_render.renderers import Subject
from agent_economics.errors import UsageError
from agent_economics.results import Result, format_named, writer_for

if TYPE_CHECKING:
    from agent_economics.traces.init import OpenQuestions, Replies


def run(args: Namespace) -> int:
    """Run the command that the arguments name."""
    code: int = globals()[COMMANDS[args.command].runner](args)
    return code


def _call(args: Namespace, spinner: ExitStack | None = None, **more: object) -> Any:
    """The result of the command's function. Closing `spinner` clears the terminal before it returns."""
    function, activity = function_of(args.command), COMMANDS[args.command].activity
    with spinner or ExitStack() as stack:
        progress = stack.enter_context(working(activity)) if activity else None
        return function(**keywords(args, function, progress=progress, **more))


def _code(result: Result) -> int:
    return exits.INCOMPLETE if result.problems else 0


def _format(args: Namespace, subject: Subject) -> str:
    return writer_for(subject, args.format, args.output).format


def _deliver(args: Namespace, result: Result, subject: Subject, gist: str) -> None:
    """Print the report, or say that it is in the file of `--output`."""
    format, file = _format(args, subject), args.output
    if file is None:
        show_result(result, format)
    elif is_standard_output(file):
        complain_of(result.problems)
    else:
        print_errors(result.problems)
        if not file.is_file():
            return
        say(f"{gist}: wrote {file}")
        named = format_named(subject, file)
        if named not in (None, format):
            warn(f"{file.name} holds {format}, despite its name. For {named}, leave out --format.")


def report(args: Namespace) -> int:
    """For a command that prints figures and decides nothing."""
    result = _call(args)
    show_result(result, args.format)
    return _code(result)


def write_folder(args: Namespace) -> int:
    """For a command that updates a folder, and says what comes next."""
    show_written(_call(args), args.format)
    return 0


def write_file(args: Namespace) -> int:
    """For a command that writes `--out`, which may be standard output."""
    show_written(_call(args), args.format, args.out)
    return 0


def convert(args: Namespace) -> int:
    """Its `--format` is that of the file."""
    show_written(_call(args), "text", args.out)
    return 0


def schema(args: Namespace) -> int:
    """A schema comes as JSON only."""
    show_result(_call(args), "json")
    return 0


def usage(args: Namespace) -> int:
    """Gaps and unpriced models are part of the report, and no failure. CSV has no place for problems and warnings."""
    result = _call(args, cache_folder=_cache_folder())
    is_csv = _format(args, "usage") == "csv"
    if is_csv and result.problems and (args.output is None or is_standard_output(args.output)):
        print_errors(result.problems)
    else:
        _deliver(args, result, "usage", "INCOMPLETE" if result.problems else "Usage")
    if is_csv and not result.problems:
        warn(*result.to_dict()["warnings"])
    return _code(result)


def _cache_folder() -> Path | None:
    """By the XDG rules, which take only an absolute path."""
    homes = (os.environ.get("XDG_CACHE_HOME", ""), os.path.expanduser("~/.cache"))  # noqa: PTH111 (the method may raise)
    return next((Path(home, "agent-economics") for home in homes if Path(home).is_absolute()), None)


def init(args: Namespace) -> int:
    """On a terminal, it asks what is open."""
    can_ask = args.format == "text" and all(map(is_terminal, (sys.stdin, sys.stdout, sys.stderr)))
    spinner = ExitStack()

    def ask(open_questions: "OpenQuestions") -> "Replies":
        from ae_cli.console import questions

        spinner.close()
        return questions.ask(open_questions)

    show_written(_call(args, spinner, ask=ask if can_ask else None), args.format)
    return 0


def evaluate(args: Namespace) -> int:
    """With `--ci`, the exit code is the decision's."""
    if args.gate_segments and not (args.ci and args.by):
        raise UsageError("--gate-segments needs --ci, and --by to name the segments.")
    result = _call(args)
    args.held = args, result  # a cycle, so that the process can end without freeing millions of records one by one
    _deliver(args, result, "decision", result.decision)
    decision = result.worst_decision if args.gate_segments else result.decision
    if decision is not result.decision:
        warn(f"The whole is {result.decision}, but the exit code is that of the worst segment: {decision}.")
    return exits.BY_DECISION[decision] if args.ci or decision is Decision.INCOMPLETE else 0


def compare(args: Namespace) -> int:
    """As Markdown, only the opening of the record is printed."""
    from ae_cli.console.study import show_opening

    study = _call(args)
    if args.output is None and _format(args, "study") == "markdown":
        show_opening(study, args.output_dir)
    else:
        _deliver(args, study, "study", study.decision)
    return _code(study)


def frontier(args: Namespace) -> int:
    """The record goes to `--output-dir`, and its opening is printed."""
    from ae_cli.console.study import show_opening

    study = _call(args)
    show_opening(study, args.output_dir)
    return exits.BY_DECISION[study.decision]


def verify(args: Namespace) -> int:
    """Any difference gives the code of INCOMPLETE."""
    result = _call(args)
    show_result(result, args.format)
    return 0 if result.verified else exits.INCOMPLETE


def sign(args: Namespace) -> int:
    """On a terminal, it asks for the passphrase of an encrypted key."""
    from getpass import getpass

    def ask() -> str | None:
        try:
            return getpass("Passphrase of the key: ") if is_terminal(sys.stdin) else None
        except EOFError:
            return None

    show_written(_call(args, passphrase=ask), args.format, args.out)
    return 0


def review(args: Namespace) -> int:
    """The terminal app loads only here."""
    from ae_cli.commands.review import run

    return run(args)
