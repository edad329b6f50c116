"""The terminal app in a pseudo-terminal of 140 by 45 cells."""

import os
import pty
import re
import subprocess
import termios
from contextlib import suppress
from select import select
from time import perf_counter

from measure import ENVIRONMENT, children_cpu_seconds, command

_CODES = re.compile(rb"\x1b\[[0-?]*[ -/]*[@-~]")
_GIVE_UP_SECONDS = 60


class Terminal:
    """Runs `review` while its block lasts."""

    def __init__(self, *words: object) -> None:
        self._master, slave = pty.openpty()
        termios.tcsetwinsize(slave, (45, 140))
        settings = ENVIRONMENT | {"TERM": "xterm-256color", "COLUMNS": "140", "LINES": "45"}
        self._start = perf_counter()
        self._process = subprocess.Popen(
            command("review", *words), stdin=slave, stdout=slave, stderr=slave, env=settings, start_new_session=True
        )
        os.close(slave)
        self._drawn = b""

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
        os.close(self._master)

    def cpu_seconds_at_exit(self) -> float:
        """Quit, and give the processor time that the app took, with its workers."""
        before = children_cpu_seconds()
        os.write(self._master, b"q")
        while self._process.poll() is None:
            with suppress(OSError):  # the app has closed its end
                self._read(0.05)
        return children_cpu_seconds() - before

    def seconds_until(self, text: str) -> float:
        """From the start, or the last keys, until this text is drawn. Raises `TimeoutError` if it never is."""
        while text.encode() not in _CODES.sub(b"", self._drawn):
            if perf_counter() - self._start > _GIVE_UP_SECONDS:
                raise TimeoutError(f"{text!r} was not drawn")
            self._drawn += self._read(1)
        return perf_counter() - self._start

    def press(self, keys: str, until: str, rest_seconds: float = 0.3) -> float:
        """Let the screen come to rest, and then time the keys until this text is drawn."""
        while self._read(rest_seconds):
            pass
        self._drawn = b""
        self._start = perf_counter()
        os.write(self._master, keys.encode())
        return self.seconds_until(until)

    def _read(self, seconds: float) -> bytes:
        return os.read(self._master, 1 << 16) if select([self._master], [], [], seconds)[0] else b""
