"""How long work tells how far it has come."""

from collections.abc import Callable

Progress = Callable[[int, int], None]
"""Is told how much of the work is done, and how much there is."""


def no_progress(done: int, total: int) -> None:
    """For a caller that shows none."""
