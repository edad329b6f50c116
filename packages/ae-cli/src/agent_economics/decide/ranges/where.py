"""Where large evidence is worked on."""

from typing import Annotated

from msgspec import Struct

from ae_adapters.io.progress import Progress, no_progress
from agent_economics.inputs.files import PathName
from agent_economics.options import Option, path_option

Scheduler = Annotated[
    str | None, Option("ADDRESS", "do the work on this Dask cluster, such as tcp://HOST:8786", group="Parquet evidence")
]
Scratch = Annotated[
    PathName | None,
    path_option(
        "DIR", "where to keep the scratch files of Parquet evidence (default: the system's)", group="Parquet evidence"
    ),
]


class Where(Struct, frozen=True, kw_only=True):
    """The flags that say where large evidence is worked on. They never change a result."""

    scheduler: str | None = None
    scratch: PathName | None = None
    progress: Progress = no_progress
