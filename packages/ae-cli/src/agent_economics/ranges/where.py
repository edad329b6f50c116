"""Where large evidence is worked on."""

from msgspec import Struct

from ae_adapters.io.progress import Progress, no_progress
from agent_economics.inputs.files import PathName


class Where(Struct, frozen=True, kw_only=True):
    """The flags that say where large evidence is worked on. They never change a result."""

    scheduler: str | None = None
    scratch: PathName | None = None
    progress: Progress = no_progress
