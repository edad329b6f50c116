"""The key that quits the terminal app, for work that is done before the app has the keyboard. It needs POSIX."""

import os
import signal
import sys
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def q_quits() -> Iterator[None]:
    """Makes `q` the terminal's own quit key, which needs no thread. Other keys are not echoed, and wait for the app."""
    own_process = os.getpid()

    def leave(*_: object) -> None:
        if os.getpid() == own_process:  # workers get the signal too, and are ended by their pool
            sys.exit(0)

    handler_before = signal.signal(signal.SIGQUIT, leave)
    mode_before = termios.tcgetattr(sys.stdin)
    mode = termios.tcgetattr(sys.stdin)
    mode[tty.IFLAG] &= ~termios.ICRNL
    mode[tty.LFLAG] &= ~(termios.ECHO | termios.ICANON)
    with suppress(OSError):  # a terminal that is not this process's own would swallow the key, and send no signal
        if os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp():
            mode[tty.CC][termios.VQUIT] = b"q"
    try:
        termios.tcsetattr(sys.stdin, termios.TCSANOW, mode)
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSANOW, mode_before)
        signal.signal(signal.SIGQUIT, handler_before)
