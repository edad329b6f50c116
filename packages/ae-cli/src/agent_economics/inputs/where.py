"""Where large input is worked on."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from msgspec import Struct

from ae_adapters.io.executor import Executor
from ae_adapters.io.extras import require
from ae_adapters.io.progress import Progress, no_progress
from agent_economics.inputs.files import PathName
from agent_economics.options import Option, path_option

Scheduler = Annotated[
    str | None, Option("ADDRESS", "do the work on this Dask cluster, such as tcp://HOST:8786", group="large input")
]
Scratch = Annotated[
    PathName | None, path_option("DIR", "where to keep scratch files (default: the system's)", group="large input")
]


class Where(Struct, frozen=True, kw_only=True):
    """The flags that say where large input is worked on. They never change a result."""

    scheduler: str | None = None
    scratch: PathName | None = None
    progress: Progress = no_progress

    @contextmanager
    def executor(self, processes: int) -> Iterator[Executor]:
        """This machine's processes, or the cluster. Raises `EvidenceError` if that cannot be reached."""
        with Executor(processes, self.progress, self.scratch) as executor:
            if self.scheduler is not None:
                require("distributed", "cluster", "--scheduler")
                from agent_economics.inputs.cluster import cluster_map

                _ = executor.scratch  # it is made first, so that it goes only after the cluster's jobs
                executor.cluster = executor.enter_context(cluster_map(self.scheduler))
            yield executor
