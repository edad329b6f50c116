"""`init`: from a trace export to the five files of an evidence folder."""

import sys
from argparse import Namespace
from contextlib import ExitStack

from ae_cli.arguments.keywords import keywords
from ae_cli.console import questions
from ae_cli.console.output import is_terminal, show_written, working
from agent_economics.commands.init import OpenQuestions, Replies, init


def run(args: Namespace) -> int:
    """Write or update the folder, and say what is left to fill in."""
    can_ask = args.format == "text" and all(map(is_terminal, (sys.stdin, sys.stdout, sys.stderr)))
    with ExitStack() as spinner:

        def ask(open_questions: OpenQuestions) -> Replies:
            spinner.close()
            return questions.ask(open_questions)

        progress = spinner.enter_context(working("Reading"))
        written = init(**keywords(args), progress=progress, ask=ask if can_ask else None)
    show_written(written, args.format)
    return 0
