"""Where the terminal app works on Parquet evidence."""

from contextlib import suppress
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp

from ae_adapters.io.executor import scratch_errors
from ae_adapters.io.progress import Progress, no_progress
from agent_economics.inputs.where import Where


class Workplace:
    """The user may quit while a thread still reads, and that thread then removes nothing. So `close` does."""

    def __init__(self, scratch: Path | None) -> None:
        self.progress: Progress = no_progress
        self._parent = scratch
        self._folder: Path | None = None

    def where(self) -> Where:
        """The scratch folder is made when it is first needed. Raises `EvidenceError` if it cannot be."""
        with scratch_errors():
            self._folder = self._folder or Path(mkdtemp(prefix="agent-economics-", dir=self._parent))
        return Where(scratch=self._folder, progress=self.progress)

    def close(self) -> None:
        """Remove the scratch files."""
        if self._folder is None:
            return
        with suppress(OSError):  # under another name, the thread can add no file while the others are removed
            self._folder = self._folder.rename(self._folder.with_suffix(".closed"))
        rmtree(self._folder, ignore_errors=True)
