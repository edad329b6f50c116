"""Standard output and standard error."""

import os
import sys
from collections.abc import Iterator, Sequence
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


def is_standard_output(path: Path) -> bool:
    """Whether what is written to this path goes to standard output, where a status line would spoil it."""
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


def print_errors(problems: Sequence[Problem]) -> None:
    """Print the first problems on standard error, and count the rest."""
    for line in first_lines([f"error: {problem}" for problem in problems]):
        complain(visible(line))


def complain_of(problems: Sequence[Problem]) -> None:
    """Print the problems of a report on standard output as errors too, unless that would show them twice."""
    if not streams_meet():
        print_errors(problems)


def streams_meet() -> bool:
    """Whether standard output and standard error are one terminal, pipe or file."""
    try:
        output, errors = (os.fstat(stream.fileno()) for stream in (sys.stdout, sys.stderr))
    except (OSError, ValueError, AttributeError):  # one is closed, or is no file
        return False
    if not output.st_ino:  # Windows numbers neither consoles nor pipes
        return is_terminal(sys.stdout) and is_terminal(sys.stderr)
    return os.path.samestat(output, errors)


def show_result(result: Result, format: str) -> None:
    """Print a result's report, and its problems as errors. A refusal has no more to say than those."""
    if isinstance(result, Refusal) and format == "markdown" and streams_meet():
        print_errors(result.problems)
        return
    complain_of(result.problems)
    for piece in result._pieces(format):
        show(piece, markdown=format == "markdown")


def show_written(written: Written, format: str, file: Path | None = None) -> None:
    """Print what a command wrote, and its warnings. If that `file` is standard output, only the warnings are."""
    if file is not None and is_standard_output(file):
        warn(*written.warnings)
    elif format == "json":
        if not streams_meet():
            warn(*written.warnings)
        show(written.render(format))
    else:
        warn(*written.warnings)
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
