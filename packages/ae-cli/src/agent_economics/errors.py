"""What a call can get wrong, apart from its evidence."""

from collections.abc import Iterator
from contextlib import contextmanager

from ae_adapters.io.files import os_errors
from ae_adapters.io.formats.json_text import too_deep
from ae_kernel import EvidenceError


class UsageError(ValueError):
    """The arguments are wrong, whatever the files hold. The command line exits with 64 for it."""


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
