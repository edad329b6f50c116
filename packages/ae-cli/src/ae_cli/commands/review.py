"""`review`: the terminal app."""

import gc
import sys
from argparse import Namespace
from functools import partial

from ae_cli.arguments.keywords import keywords
from ae_cli.console.output import is_terminal
from ae_cli.review_subjects import subject_at
from ae_tui.app import ReviewApp
from agent_economics.commands.review import Review
from agent_economics.errors import UsageError

_TURN_SECONDS = 0.0005  # how long a worker may keep a key waiting, each time that the key needs the interpreter


def run(args: Namespace) -> int:
    """Show the app until the user quits."""
    app = app_for(args)
    if not (is_terminal(sys.stdin) and is_terminal(sys.stdout)):
        raise UsageError("review needs a terminal. For a report, run evaluate, frontier or compare.")
    gc.enable()
    sys.setswitchinterval(_TURN_SECONDS)
    app.run()
    return app.return_code or 0


def app_for(args: Namespace) -> ReviewApp:
    """The app on these flags."""
    review = Review(**keywords(args), checks=args.checks)
    name = ", ".join(path.resolve().name for path in review.paths)
    return ReviewApp(name, partial(subject_at, review.paths, review), review.checks)
