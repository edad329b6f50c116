"""Who does large work, and where its scratch files lie: this machine's processes, or the workers of a cluster."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from typing import Any, TypeVar

from ae_adapters.io.drafts import temporary_folder
from ae_adapters.io.progress import Progress, no_progress
from ae_adapters.io.workers import shared_map
from ae_kernel import EvidenceError

T = TypeVar("T")
R = TypeVar("R")

Map = Callable[[Callable[[Any], Any], Sequence[Any]], Iterator[Any]]
"""Gives a function's result for each item, in order."""


class Executor(ExitStack):
    """Runs one step after another, and tells how far the whole has come. Its workers and files go with its block."""

    def __init__(
        self, processes: int = 1, progress: Progress = no_progress, scratch_in: str | os.PathLike[str] | None = None
    ) -> None:
        super().__init__()
        self.cluster: Map | None = None
        self._processes, self._progress, self._scratch_in = processes, progress, scratch_in
        self._percent = 0

    @cached_property
    def scratch(self) -> str:
        """A private folder, made on first use. Raises `EvidenceError`."""
        with scratch_errors():
            return str(self.enter_context(temporary_folder("agent-economics-", self._scratch_in)))

    def map(self, function: Callable[[T], R], items: Sequence[T], percent: int, is_large: bool = True) -> Iterator[R]:
        """Each item's result, in order. The step takes about so many `percent` of the whole time.

        Work that is not large stays in this process, unless the user has named a cluster.
        """
        if self.cluster:
            results = self.cluster(function, items)
        else:  # the workers end before the folder goes, since one that lived on could add a file to it
            results = self.enter_context(closing(shared_map(function, items, self._processes if is_large else 1)))
        start, share = self._percent, min(percent, 100 - self._percent)
        for done, result in enumerate(results, 1):
            self._percent = start + share * done // len(items)
            self._progress(self._percent, 100)
            yield result


@contextmanager
def scratch_errors() -> Iterator[None]:
    """Turns what keeps the scratch folder from being used into a refusal."""
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        fix = "Make room there, or name another folder with --scratch. On a cluster, every worker must see it."
        raise EvidenceError(
            code="unwritable-file", where="the scratch folder", problem=f"cannot be used ({cause})", fix=fix
        ) from None
