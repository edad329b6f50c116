"""The parts of promptfoo's output that are read, from either of its two formats."""

from datetime import datetime
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from ae_adapters.families.attempts.decoding import HEAD_BYTES, decode, decode_rows, first_keys, is_list
from ae_adapters.families.sessions.threads import time_of
from ae_adapters.io.formats.json_text import as_utf8
from ae_adapters.io.options import ReadOptions
from ae_kernel import EvidenceError
from ae_kernel.evidence.records import Amount, Count
from ae_kernel.evidence.tables import Origin
from ae_kernel.phrases import counted


class Tokens(Struct, rename="camel"):
    """A row's usage. `prompt` includes the provider's cache; `cached` counts what promptfoo replayed."""

    prompt: Count | None = None
    completion: Count | None = None
    cached: Count | None = None
    total: Count | None = None
    num_requests: Count | None = None
    completion_details: dict[str, Any] | None = None
    assertions: "Tokens | None" = None


class Response(Struct, rename="camel"):
    """What the provider returned."""

    cached: bool | None = None
    cost: Amount | None = None
    token_usage: Tokens | None = None
    raw: Any = None


class _Provider(Struct):
    id: str | None = None
    label: str | None = None


class _Prompt(Struct):
    label: str | None = None
    display: str | None = None


class Case(Struct):
    """A test as the configuration gives it."""

    description: Any = None
    vars: dict[str, Any] | None = None
    metadata: dict[str, Any] | None = None
    assertions: Any = field(default=None, name="assert")


class _Grading(Struct, rename="camel"):
    tokens_used: Tokens | None = None


class Row(Struct, rename="camel"):
    """One attempt. Early versions lack the indexes, the test and the reason of a failure."""

    success: bool
    provider: _Provider | str
    prompt: _Prompt | None = None
    prompt_id: str | None = None
    prompt_idx: Count = 0
    test_idx: Count | None = None
    repeat_group_id: str | None = None
    repeat_index: Count | None = None
    test_case: Case | None = None
    vars: dict[str, Any] | None = None
    response: Response | None = None
    token_usage: Tokens | None = None
    cost: Amount | None = None
    score: float | None = None
    named_scores: dict[str, Any] | None = None
    grading_result: _Grading | None = None
    failure_reason: int | None = None
    error: Any = None

    @property
    def errored(self) -> bool:
        """`error` alone does not tell, since a failed assertion fills it too."""
        return self.failure_reason == 2 or (not self.failure_reason and bool(self.error) and not self.grading_result)

    @property
    def provider_id(self) -> str:
        """The provider's ID, without the query of an address, which may hold a key."""
        return (self.provider if isinstance(self.provider, str) else self.provider.id or "").partition("?")[0]

    @property
    def label(self) -> str:
        """The provider's label, or else its ID."""
        return (not isinstance(self.provider, str) and self.provider.label) or self.provider_id

    @property
    def template(self) -> str:
        """What tells this row's prompt from the others. It may be the prompt's text."""
        return (self.prompt and (self.prompt.label or self.prompt.display)) or self.prompt_id or ""


class _Stats(Struct):
    successes: Count = 0
    failures: Count = 0
    errors: Count = 0


class _Summary(Struct):
    results: list[Row]
    stats: _Stats | None = None
    timestamp: Any = None


class _Config(Struct):
    tests: Any = None


class _Document(Struct):
    results: _Summary | list[Row]
    stats: _Stats | None = None
    config: _Config | None = None
    timestamp: Any = None


class Output(Struct):
    """One file."""

    name: str
    rows: list[Row]
    origin: Origin
    listed_tests: int | None = None
    """How many tests its configuration lists at least, or `None` for a file of rows alone."""
    ran_at: datetime | None = None


def read_file(data: bytes, path: Path, options: ReadOptions) -> list[Output]:
    """The one output that a file holds. Raises `EvidenceError`."""
    name = path.name
    data = bytes(as_utf8(data, options.encoding_of(path, False), name))
    if is_list(data) or first_keys(data[:HEAD_BYTES]).isdisjoint(("results", "evalId", "config")):
        output = Output(name, *decode_rows(data, Row, name, "result"))
    else:
        output = _from_document(decode(data, _Document, name), name)
    if not output.rows:
        fix = "Write it with `promptfoo eval -o FILE.json`."
        raise EvidenceError(code="empty-input", where=name, problem="holds no results", fix=fix)
    return [output]


def _from_document(document: _Document, name: str) -> Output:
    summary = document.results if isinstance(document.results, _Summary) else _Summary(document.results, document.stats)
    stats = summary.stats or _Stats()
    if len(summary.results) < (ran := stats.successes + stats.failures + stats.errors):
        problem = f"holds {len(summary.results):,} of the run's {counted(ran, 'attempt')}"
        fix = "Export the whole run with `promptfoo export eval ID`."
        raise EvidenceError(code="unfinished-run", where=name, problem=problem, fix=fix)
    tests = document.config and document.config.tests
    listed_tests = len(tests) if isinstance(tests, list) else 0
    ran_at = time_of(summary.timestamp or document.timestamp)
    return Output(name, summary.results, Origin(name, "result"), listed_tests, ran_at)
