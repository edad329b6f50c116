"""Standard output, standard error and output files."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from ae_adapters.formats.json_text import too_deep
from ae_adapters.system.files import os_errors, own_descriptor, same_file, write_atomic
from ae_adapters.tracing.traces import Progress, no_progress
from ae_cli.exits import UsageError
from ae_kernel import EvidenceError, Problem
from ae_kernel.phrases import first_lines
from ae_render.primitives.escaping import json_text, visible
from ae_render.primitives.markdown import document, problem_list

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


def deliver(text: str, path: Path | None, *, markdown: bool) -> None:
    """Write a report to its file, or print it."""
    if path is None:
        show(text, markdown=markdown)
    else:
        write_atomic(path, text.encode())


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


def refuse(problems: Sequence[Problem], form: str) -> None:
    """Answer bad input to a command that decides nothing: a report in that format, and the problems as errors."""
    complain_of(problems)
    if form == "json":
        show(json_text({"decision": "INCOMPLETE", "problems": problems}))
    elif not is_terminal(sys.stdout):  # a terminal shows them already
        show(document("# INCOMPLETE", problem_list(problems)))


def protect(inputs: Iterable[Path], *outputs: Path | None) -> None:
    """Refuse to write over an input, under whatever name or link."""
    for source in inputs:
        for target in filter(None, outputs):
            if same_file(source, target):
                raise UsageError(f"error: {target} is an input, and is never overwritten. Choose another output.")


@contextmanager
def working(activity: str) -> Iterator[Progress]:
    """Shows that long work goes on, on a terminal only."""
    with within_means():
        if is_terminal(sys.stderr):
            from ae_cli.console.terminal import spinner

            with spinner(activity) as progress:
                yield progress
        else:
            yield no_progress


@contextmanager
def within_means() -> Iterator[None]:
    """Turns what the system denies into a refusal: memory, stack, or even a look at a path."""
    try:
        with os_errors():
            yield
    except MemoryError:
        fix = "Run it on a machine with more memory, or on fewer tasks."
        raise EvidenceError(code="out-of-memory", where="input", problem="does not fit in memory", fix=fix) from None
    except RecursionError:  # a value can be shallow enough to decode, and too deep to walk
        raise too_deep("input") from None
