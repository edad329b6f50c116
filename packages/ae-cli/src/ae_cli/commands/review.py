"""`review`: the terminal app."""

import gc
import sys
from argparse import Namespace
from functools import partial

from ae_adapters.system.files import os_errors
from ae_cli.console.output import is_terminal
from ae_cli.exits import UsageError
from ae_cli.opening import subject_at
from ae_tui.app import ReviewApp


def run(args: Namespace) -> int:
    """Show the app until the user quits."""
    for path in (*args.paths, *args.prompt_sources):
        with os_errors(path.name):
            path.stat()
    if not (is_terminal(sys.stdin) and is_terminal(sys.stdout)):
        raise UsageError("error: review needs a terminal. For a report, run evaluate, frontier or compare.")
    app = app_for(args)
    gc.enable()
    app.run()
    return app.return_code or 0


def app_for(args: Namespace) -> ReviewApp:
    """The app on these flags."""
    name = ", ".join(path.resolve().name for path in args.paths)
    return ReviewApp(name, partial(subject_at, args.paths, args), args.checks)
