"""The command line. Its commands are those of `commands.table`, and their flags are what their functions declare."""

import sys
from argparse import Action, ArgumentParser, HelpFormatter
from collections.abc import Sequence
from functools import partial
from typing import Any, NoReturn

from ae_cli.arguments.keywords import add_flags
from ae_cli.commands.table import COMMANDS, function_of
from ae_cli.console.output import say, show
from ae_kernel.phrases import nearest
from agent_economics.errors import UsageError
from agent_economics.options import declared_by
from agent_economics.version import VERSION


class _Parser(ArgumentParser):
    """Refuses abbreviations, which a new flag could break, and keeps exit code 2 for INCOMPLETE."""

    def __init__(self, **settings: Any) -> None:
        # Without a width, argparse imports shutil and its compression modules to check each flag.
        super().__init__(allow_abbrev=False, formatter_class=partial(HelpFormatter, width=80), **settings)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}\nRun {self.prog} --help to see what it takes.")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """A command refuses what it does not know itself, so that the message points to its own flags."""
        known, unknown = super().parse_known_args(args, namespace)
        if unknown:
            meant = _flag_like(unknown[0].partition("=")[0], list(self._option_string_actions))
            self.error(f"unrecognized arguments: {' '.join(unknown)}" + (f" (did you mean {meant}?)" if meant else ""))
        return known, unknown

    def print_help(self, file: object = None) -> None:
        self.formatter_class = HelpFormatter
        show(self.format_help())


def _flag_like(word: str, known: list[str]) -> str | None:
    if not word.startswith("--"):
        return None
    related = [flag for flag in known if flag.startswith(word) or word.startswith(f"{flag}-")]
    related += [flag for flag in known if sorted(flag) == sorted(word)]
    return nearest(word, related, cutoff=0) or nearest(word, known, cutoff=0.75)


class _Version(Action):
    def __call__(self, *_: object) -> NoReturn:
        say(f"agent-economics {VERSION}")
        sys.exit(0)


def build_parser(words: Sequence[str] | None = None) -> ArgumentParser:
    """The parser of every command or, which loads far less, of the one that these words name."""
    parser = _Parser(prog="agent-economics", description="Decide, from exported traces, what an AI agent is worth.")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    named = next((word for word in words or () if word in COMMANDS), None)
    is_first = words and words[0] == named
    for name, command in COMMANDS.items():
        if name == named or not is_first:
            own = commands.add_parser(name, help=command.summary, description=command.summary, epilog=command.epilog)
            if name == named or words is None:
                _add_options(own, name)
    return parser


def _add_options(parser: ArgumentParser, name: str) -> None:
    """Those that the command's function declares, and those that only say how the result is delivered."""
    add_flags(parser, declared_by(function_of(name)))
    if formats := COMMANDS[name].formats:
        about = f"the form of the output (default: {formats[0]})"
        parser.add_argument("--format", choices=formats, default=formats[0], help=about)
    if name == "evaluate":
        parser.add_argument("--ci", action="store_true", help="exit with the decision's code")
