"""How long work tells how far it has come."""

from collections.abc import Callable

Progress = Callable[[int, int], None]
"""Is told how many bytes are read so far, and of how many."""


def no_progress(done: int, total: int) -> None:
    """For a caller that shows none."""
