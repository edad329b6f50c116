"""The parts of an Inspect AI log that are read, from either of its two formats."""

import io
import zlib
from collections.abc import Iterator
from typing import Any

from msgspec import Raw, Struct, field

from ae_adapters.families.attempts.decoding import decode
from ae_adapters.io.files import ZIP, too_large
from ae_adapters.io.formats.json_text import as_utf8
from ae_kernel import EvidenceError
from ae_kernel.evidence.records import Count

Usage = dict[str, Any]
"""The tokens and the cost of one call, or of all of a sample's calls to one model."""


class ModelArgs(Struct):
    """The arguments of a model, or the extra fields of a request, that change its price."""

    cache_ttl: Any = None
    service_tier: Any = None


class GenerateConfig(Struct):
    """The settings of a call that change its price."""

    batch: Any = None
    extra_body: ModelArgs | None = None


class _Attempts(Struct):
    iterations: list[dict[str, Any]] | None = None


class _Exchange(Struct):
    """What went to the provider and came back, where the log keeps that."""

    response: Raw = Raw(b"null")


class _Fallback(Struct):
    fallback_model: str
    metadata: _Attempts | None = None


class Event(Struct):
    """An entry of a transcript. The kinds of entry use one key for values of different types."""

    event: str = ""
    id: Any = None
    span_id: str | None = None
    parent_id: str | None = None
    type: Any = None
    name: Any = None
    action: Any = None
    function: Any = None
    model: Any = None
    role: Any = None
    timestamp: Any = None
    config: GenerateConfig | None = None
    cache: Any = None
    error: Any = None
    pending: bool | None = None
    output: "Output | list[Any] | str | float | bool | None" = None
    sample: dict[str, Any] | None = None
    call: _Exchange | None = None
    events: "list[Event] | None" = None


class Output(Struct):
    """A model's answer."""

    usage: Usage | None = None
    fallback: _Fallback | None = None
    error: Any = None


class Failure(Struct):
    """An error, and for a retried sample the last events before it."""

    message: str = ""
    events: list[Event] | None = None


class Score(Struct):
    """What one scorer said."""

    value: Any = None


class Sample(Struct):
    """One attempt."""

    id: int | str
    epoch: Count = 1
    started_at: Any = None
    input: str | list[dict[str, Any]] = ""
    choices: Any = None
    target: Any = None
    files: Any = None
    setup: Any = None
    sandbox: Any = None
    metadata: dict[str, Any] | None = None
    scores: dict[str, Score] | None = None
    score: Score | None = None
    """Where the first logs, which had one scorer, keep its score."""
    model_usage: dict[str, Usage] = {}
    events: list[Event] = []
    transcript: Event | None = None
    """Where early logs keep the events."""
    error: Failure | None = None
    error_retries: list[Failure] | None = None
    invalidation: Any = None
    attachments: dict[str, str] = {}


class _Dataset(Struct):
    sample_ids: list[int | str] | None = None


class _Config(Struct):
    epochs: Count | None = None


class _Scorer(Struct):
    name: str = ""


class _Role(Struct):
    model: str = ""
    args: ModelArgs | None = None


class Spec(Struct):
    """How the run was set up."""

    created: Any = None
    packages: dict[str, str] = {}
    model: str = ""
    model_args: ModelArgs | None = None
    model_generate_config: GenerateConfig | None = None
    model_roles: dict[str, _Role | list[_Role]] | None = None
    dataset: _Dataset = field(default_factory=_Dataset)
    config: _Config = field(default_factory=_Config)
    scorers: list[_Scorer] | None = None


class _Results(Struct):
    total_samples: Count = 0


class Log(Struct):
    """A run. In a `.eval` file the samples are members of their own."""

    eval: Spec
    status: str = "started"
    results: _Results | None = None
    samples: list[Sample] | None = None

    def planned_attempts(self) -> int | None:
        """How many attempts the run was to make, if the log says."""
        if self.results and self.results.total_samples:
            return self.results.total_samples
        return len(self.eval.dataset.sample_ids or ()) * (self.eval.config.epochs or 1) or None


def open_log(data: bytes, name: str, encoding: str | None, limit: int) -> tuple[Log, Iterator[Sample]]:
    """The log, and its samples one at a time. Either may raise `EvidenceError`."""
    if not data.startswith(ZIP):
        log = decode(bytes(as_utf8(data, encoding, name)), Log, name)
        return log, iter(log.samples or ())
    members = _members(data, name, limit)
    first, header = next(members, ("", b""))
    if first != "header.json":  # Inspect writes it last
        return Log(Spec()), iter(())
    samples = (decode(content, Sample, f"{name}, {member}") for member, content in members)
    return decode(header, Log, f"{name}, {first}"), samples


def _members(data: bytes, name: str, limit: int) -> Iterator[tuple[str, bytes]]:
    """The header, then the samples. `summaries.json` would not do: it cuts inputs short and has no single calls."""
    from ae_adapters.io.zstandard import zipfile, zstd

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            names = set(archive.namelist())  # of a member that was written twice, the last counts
            wanted = sorted(
                n for n in names if n == "header.json" or (n.startswith("samples/") and n.endswith(".json"))
            )
            if any(archive.getinfo(member).compress_type in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA) for member in wanted):
                problem = "is packed with neither Deflate nor Zstandard"
                raise EvidenceError(
                    code="damaged-input", where=name, problem=problem, fix="Give the log as Inspect wrote it."
                )
            if sum(archive.getinfo(member).file_size for member in wanted) > limit:
                raise too_large(name, limit)
            for member in wanted:
                with archive.open(member) as stream:  # a plain `read` unpacks far more than the stated size
                    yield member, stream.read(archive.getinfo(member).file_size + 1)
    except EvidenceError:
        raise
    except (zipfile.BadZipFile, zlib.error, zstd.ZstdError, EOFError, OSError, RuntimeError, ValueError, OverflowError):
        fix = "Let the run finish, and copy the log again."
        raise EvidenceError(code="cut-off", where=name, problem="the archive is damaged or cut off", fix=fix) from None
