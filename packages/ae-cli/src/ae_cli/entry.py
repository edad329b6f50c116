"""The one place where errors become exit codes."""

import gc
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NoReturn

from ae_cli import exits
from ae_cli.cancelling import cancellable

if TYPE_CHECKING:
    from ae_kernel import CheckSpec


def main(argv: Sequence[str] | None = None, checks: "Iterable[CheckSpec] | None" = None) -> int:
    """Run one command and return its exit code. `checks` replaces the default checks in every command."""
    collecting = gc.isenabled()
    gc.disable()  # evidence has no cycles, and scanning millions of records for them takes a fifth of the time
    try:
        with cancellable():
            return _exit_code(list(sys.argv[1:] if argv is None else argv), checks)
    except KeyboardInterrupt:
        return exits.INTERRUPTED
    finally:
        if collecting:
            gc.enable()


def _exit_code(words: list[str], checks: "Iterable[CheckSpec] | None") -> int:
    """The program loads here, so that Ctrl-C is quiet from the start."""
    from ae_cli.arguments.parser import build_parser
    from ae_cli.console.output import complain, print_errors
    from ae_kernel import ContractError, EvidenceError
    from agent_economics.errors import UsageError, within_means

    try:
        args = build_parser(tuple(words)).parse_args(words)
        args.checks = checks
        from ae_cli.commands import running

        with within_means():
            return running.run(args)
    except SystemExit as done:  # --help and --version
        return 0 if done.code is None else int(done.code)
    except UsageError as error:
        complain(f"error: {error}")
        return exits.USAGE
    except EvidenceError as error:
        print_errors(error.problems)
        return exits.INCOMPLETE
    except ContractError as error:
        complain(str(error))
        return exits.INCOMPLETE


def run() -> NoReturn:
    """The console script. It skips the interpreter's clean-up, which is slow after a large input."""
    gc.disable()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the matrices are small, and idle threads spin
    code = main()
    with suppress(OSError, AttributeError):  # standard error may be full, or closed
        sys.stderr.flush()
    os._exit(code)


def review() -> NoReturn:
    """The console script `ae-tui`."""
    sys.argv.insert(1, "review")
    run()
