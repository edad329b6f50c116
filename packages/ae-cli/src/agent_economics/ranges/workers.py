"""Who does the work, and where its scratch files lie."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory
from typing import Any

from ae_adapters.parquet.scatter import scratch_error
from ae_adapters.system.extras import require
from ae_adapters.system.workers import shared_map
from agent_economics.ranges.where import Where

Map = Callable[[Callable[[Any], Any], Sequence[Any]], Iterator[Any]]
"""Gives a function's result for each item, in order."""


@contextmanager
def workers(where: Where, processes: int) -> Iterator[tuple[Map, str]]:
    """A map over this machine's processes or a cluster's, and a folder that is removed however the work ends."""
    with ExitStack() as cleanup:
        try:
            folder = TemporaryDirectory(prefix="agent-economics-", dir=where.scratch, ignore_cleanup_errors=True)
        except OSError as error:
            raise scratch_error(error) from None
        scratch = os.path.abspath(cleanup.enter_context(folder))  # noqa: PTH100
        if where.scheduler is None:
            yield (lambda function, items: shared_map(function, items, processes)), scratch
            return
        require("distributed", "cluster", "--scheduler")
        from agent_economics.ranges.cluster import cluster_map

        yield cleanup.enter_context(cluster_map(where.scheduler)), scratch
