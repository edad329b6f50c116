"""What a user can say about how files are read."""

from pathlib import Path

from msgspec import Struct

from ae_adapters.catalog import KINDS, kind_of
from ae_adapters.io.memory import MemoryFile, Readable
from ae_kernel import EvidenceError
from ae_kernel.evidence.period import Period

DEFAULT_MAX_INPUT_BYTES = 2 * 1024**3


class ReadOptions(Struct, frozen=True, kw_only=True):
    """The reading flags of the command line, under the same names."""

    encodings: tuple[str, ...] = ()
    """Each is `NAME`, for every CSV file or for a lone bundle, or `FILE=NAME`, for the file of that name."""
    ignore_columns: tuple[str, ...] = ()
    retain_arguments: bool = False
    max_input_bytes: int = DEFAULT_MAX_INPUT_BYTES
    source: str | None = None
    """`--from`: the kind of file, where its content should not decide."""
    task_unit: str | None = None
    """What makes one task in a trace source; `None` is that source's default."""
    evaluation: str | None = None
    """The evaluation or scorer whose result says whether a task is acceptable."""
    threshold: float | None = None
    """The least score that is acceptable, where scores are not just pass or fail."""
    good_score: str | None = None
    """Whether a `high` or a `low` score is the good one. Without it a high one is, unless the name says otherwise."""
    as_written: bool = False
    """Whether scores are labels even where a model seems to have given them."""
    processes: int = 1
    """How many processes may share a large read."""
    attributes: tuple[str, ...] = ()
    """The attributes of tasks to read, such as `project` or `attribute:queue`. No other is."""
    period: Period = Period()
    """Only the tasks that began in it are evidence."""
    spend_only: bool = False
    """Whether the scores of an eval log are left unread, so that none has to be chosen."""
    exports_only: bool = False
    """Whether an evidence folder stands for the raw exports that lie in it."""
    under_way: bool = False
    """Whether results may be of runs that have not finished. Only their finished attempts are then read."""

    def __post_init__(self) -> None:
        if self.source is not None and kind_of(self.source) is None:
            raise EvidenceError(
                code="bad-option", where="source", problem=f"{self.source!r} is unknown", fix=f"Use {', '.join(KINDS)}."
            )
        for name in (text.rpartition("=")[2] for text in self.encodings):
            try:
                "".encode(name)
            except (LookupError, ValueError):
                raise EvidenceError(
                    code="bad-option", where="encoding", problem=f"{name!r} is unknown", fix="Try cp1252 or utf-16."
                ) from None

    @property
    def kind(self) -> str | None:
        """The kind of file that the user named, if any."""
        return kind_of(self.source) if self.source else None

    def encoding_of(self, path: Readable, general: bool) -> str | None:
        """The encoding given for this file; with `general`, also one given for no file in particular."""
        if isinstance(path, MemoryFile):
            return None
        given = {Path(file).name: name for file, _, name in (text.rpartition("=") for text in self.encodings)}
        return given.get(path.name, given.get("") if general else None)
