"""SIGTERM and SIGHUP end a command as Ctrl-C does, so that it removes its drafts and scratch files first."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_GRACE_SECONDS = 10
"""A closing terminal and an impatient user both send a second signal, which must not cut the clean-up short."""


@contextmanager
def cancellable() -> Iterator[None]:
    """The signals raise `KeyboardInterrupt` in the block. After it, SIGTERM or SIGHUP ends the process as usual.

    A signal that is ignored, as under nohup, or that has the caller's own handler, stays as it is.
    """
    received: dict[int, float] = {}

    def cancel(number: int, _frame: object) -> None:
        now = time.monotonic()
        is_cleaning_up = bool(received) and now - min(received.values()) < _GRACE_SECONDS
        received.setdefault(number, now)
        if not is_cleaning_up:
            raise KeyboardInterrupt

    replaced = {}
    try:
        with suppress(ValueError):  # only the main thread can handle signals
            for number in _SIGNALS:
                if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
                    replaced[number] = signal.signal(number, cancel)
        yield
    finally:
        for number, handler in replaced.items():
            signal.signal(number, handler)
        for number in received.keys() - {signal.SIGINT}:
            signal.raise_signal(number)
