"""Who does the work, and where its scratch files lie."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from ae_adapters.io.drafts import temporary_folder
from ae_adapters.io.extras import require
from ae_adapters.io.workers import shared_map
from ae_adapters.store.parquet.scatter import scratch_error
from agent_economics.inputs.where import Where

Map = Callable[[Callable[[Any], Any], Sequence[Any]], Iterator[Any]]
"""Gives a function's result for each item, in order."""


@contextmanager
def workers(where: Where, processes: int) -> Iterator[tuple[Map, str]]:
    """A map over this machine's processes or a cluster's, and a folder that is removed however the work ends."""
    with ExitStack() as cleanup:
        try:
            scratch = str(cleanup.enter_context(temporary_folder("agent-economics-", where.scratch)))
        except OSError as error:
            raise scratch_error(error) from None
        if where.scheduler is None:

            def each(function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
                """Its workers end before the folder goes, since one that lived on could add a file to it."""
                return cleanup.enter_context(closing(shared_map(function, items, processes)))

            yield each, scratch
            return
        require("distributed", "cluster", "--scheduler")
        from agent_economics.inputs.cluster import cluster_map

        yield cleanup.enter_context(cluster_map(where.scheduler)), scratch
