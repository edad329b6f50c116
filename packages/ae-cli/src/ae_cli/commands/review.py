"""`review`: the terminal app."""

import gc
import sys
from argparse import Namespace
from contextlib import closing, suppress
from multiprocessing import resource_tracker

from ae_adapters.io import workers
from ae_cli.arguments.keywords import keywords
from ae_cli.console.output import is_terminal, working
from ae_cli.review_subjects import subject_at
from ae_kernel import EvidenceError
from ae_tui.app import ReviewApp
from ae_tui.subjects import Subject
from agent_economics.errors import UsageError
from agent_economics.reviewing.review import Review

_TURN_SECONDS = 0.0005  # how long a worker may keep a key waiting, each time that the key needs the interpreter


def run(args: Namespace) -> int:
    """Show the app until the user quits."""
    with closing(review_for(args)) as review:
        if not (is_terminal(sys.stdin) and is_terminal(sys.stdout)):
            raise UsageError("review needs a terminal. For a report, run evaluate, frontier or compare.")
        is_worth_forking = workers.can_fork(workers.usable_processes()) and review.is_large()
        app = app_for(review, _read_ahead(review) if is_worth_forking else None)
        if workers.START_METHOD == "spawn" and sys.platform != "win32":
            resource_tracker.ensure_running()  # it needs the real standard error, which the app replaces
        gc.freeze()
        gc.enable()
        sys.setswitchinterval(_TURN_SECONDS)
        app.run()
    return app.return_code or 0


def review_for(args: Namespace) -> Review:
    """What these flags ask for."""
    return Review(**keywords(args, Review.__init__))


def app_for(review: Review, first: Subject | None = None) -> ReviewApp:
    """The app. It opens on the `first` subject if there is one, and lets go of that when it reloads."""
    unshown = [] if first is None else [first]

    def load() -> Subject:
        return unshown.pop() if unshown else subject_at(review.paths, review)

    return ReviewApp(", ".join(path.resolve().name for path in review.paths), load, review.checks)


def _read_ahead(review: Review) -> Subject | None:
    """Read before the app starts its threads, beside which no worker can be forked. The app shows any refusal."""
    from ae_cli.console.quit_key import q_quits

    with q_quits(), working("Reading (q quits)") as progress, review.telling(progress), suppress(EvidenceError):
        return subject_at(review.paths, review)
    return None
