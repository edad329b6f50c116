"""Standard output and standard error."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from ae_adapters.io.progress import Progress, no_progress
from ae_adapters.io.writing import own_descriptor
from ae_kernel import EvidenceError, Problem
from ae_kernel.phrases import first_lines
from ae_render.primitives.escaping import visible
from agent_economics.results import Refusal, Result, Written

_STANDARD_OUTPUT = 1


def show(text: str, *, markdown: bool = False) -> None:
    """Print a result: Markdown formatted on a terminal, and all else as plain UTF-8."""
    if sys.stdout is None:  # it was closed when the program started
        return
    try:
        if markdown and sys.stdout.isatty():
            from ae_cli.console.terminal import print_markdown

            print_markdown(text)
        elif hasattr(sys.stdout, "buffer"):
            sys.stdout.flush()
            sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
        else:
            sys.stdout.write(text)
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python tries again as it exits
        if not isinstance(error, BrokenPipeError):  # a reader that has seen enough changes no decision
            problem = f"cannot be written ({error.strerror})"
            raise EvidenceError(
                code="unwritable-file", where="standard output", problem=problem, fix="Make room on the disk."
            ) from None


def say(*lines: str) -> None:
    """Print plain lines that may hold users' text."""
    show("".join(f"{visible(line)}\n" for line in lines))


def announce(written: Iterable[Path], *lines: str) -> None:
    """Print status lines about the written paths, unless one is standard output, where they would spoil the result."""
    if not any(map(_is_standard_output, written)):
        say(*lines)


def _is_standard_output(path: Path) -> bool:
    descriptor = own_descriptor(path)
    if descriptor is None:
        return False
    try:
        return os.path.sameopenfile(descriptor, _STANDARD_OUTPUT)
    except OSError:  # one of them is closed
        return False


def complain(message: str) -> None:
    """Print a message on standard error, if it can be. The report and the exit code must follow either way."""
    if sys.stderr is not None:
        with suppress(OSError):
            print(*map(visible, message.split("\n")), sep="\n", file=sys.stderr)


def is_terminal(stream: TextIO | None) -> bool:
    """Whether a person is watching this stream."""
    return stream is not None and stream.isatty()


def warn(*warnings: str) -> None:
    """Print warnings on standard error."""
    for warning in warnings:
        complain(f"warning: {visible(warning)}")


def complain_of(problems: Sequence[Problem]) -> None:
    """Print the first problems on standard error, and count the rest."""
    for line in first_lines([f"error: {problem}" for problem in problems]):
        complain(visible(line))


def show_result(result: Result, format: str) -> None:
    """Print a result's report, and its problems as errors."""
    complain_of(result.problems)
    is_shown = isinstance(result, Refusal) and format == "markdown" and is_terminal(sys.stdout)
    if not is_shown:
        for piece in result._pieces(format):
            show(piece, markdown=format == "markdown")


def show_written(written: Written, format: str, file: Path | None = None) -> None:
    """Print what a command wrote, and its warnings. If that `file` is standard output, only the warnings are."""
    warn(*written.warnings)
    if file is not None and _is_standard_output(file):
        return
    if format == "json":
        show(written.render(format))
    else:
        say(*written.lines)


@contextmanager
def working(activity: str) -> Iterator[Progress]:
    """Shows that long work goes on, on a terminal only."""
    if not is_terminal(sys.stderr):
        yield no_progress
        return
    from ae_cli.console.terminal import spinner

    with spinner(activity) as progress:
        yield progress
