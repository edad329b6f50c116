"""The sources that this build reads. `--from`, recognition, help and `capabilities` all read this one table."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

Holds = Literal["evidence", "traces", "results"]


class Source(Struct, frozen=True, kw_only=True):
    """One kind of file, and the module that reads it."""

    kind: str
    """Its name for `--from`."""
    holds: Holds
    module: str
    """It is imported on first use. For traces it is a `tracing.recognition.SourceModule`, and for results a
    `results.recognition.ResultsModule`."""
    described: Mapping[str, str]
    """What it reads, by each source ID that it may put in a report."""
    marks: tuple[bytes, ...] = ()
    """For traces: every such file has one of these near its start. Other files then do not load the module."""
    owns_folder_of: Mapping[str, bytes] = {}
    """For traces: no other source reads the folder of a file of this one whose path ends so, and that has this mark."""
    also_results: bool = False
    """For traces: whether its folders are results too. The module is then a `results.recognition.FolderModule`."""


# A call that two sources hold stays with the earlier one, so a proxy stands after the applications.
SOURCES = (
    Source(
        kind="csv",
        holds="evidence",
        module="ae_adapters.store.bundles.csv_source",
        described={"source.csv@1": "Events and outcomes as CSV, with a rate card, a baseline and a policy as JSON"},
    ),
    Source(
        kind="json",
        holds="evidence",
        module="ae_adapters.store.bundles.json_source",
        described={"source.normalized-json@1": "A bundle as one JSON object"},
    ),
    Source(
        kind="parquet",
        holds="evidence",
        module="ae_adapters.store.parquet.reading",
        described={"source.parquet@1": "Events and outcomes as Parquet, in one file or many parts"},
    ),
    Source(
        kind="claude-code",
        holds="traces",
        module="ae_adapters.sources.claude_code",
        described={
            "source.claude-code-jsonl@1": "One Claude Code transcript, or stream-json output",
            "source.claude-code-session-tree@1": "Claude Code transcripts with their subagents, or project folders",
        },
        marks=(b'"type"', b'"parentUuid"', b'"isSidechain"', b'"leafUuid"'),
    ),
    Source(
        kind="codex",
        holds="traces",
        module="ae_adapters.sources.codex",
        described={"source.codex@1": "Codex CLI rollouts with their subagents, or the output of codex exec --json"},
        marks=(b'"payload"', b'"thread.started"', b'"turn.', b'"instructions"'),
    ),
    Source(
        kind="gemini-cli",
        holds="traces",
        module="ae_adapters.sources.gemini_cli",
        described={"source.gemini-cli@1": "Gemini CLI chats with their subagents, as .json or .jsonl"},
        marks=(b'"projectHash"',),
    ),
    Source(
        kind="langfuse",
        holds="traces",
        module="ae_adapters.sources.langfuse",
        described={"source.langfuse@1": "Langfuse trace downloads, API pages and batch exports"},
        marks=(
            b"bservation",
            b"BSERVATION",
            b"sageDetails",
            b"usage_details",
            b"bookmarked",
            b"htmlPath",
            b"html_path",
            b"dataType",
        ),
    ),
    Source(
        kind="langsmith",
        holds="traces",
        module="ae_adapters.sources.langsmith",
        described={"source.langsmith@1": "LangSmith runs, from its SDKs, API, command-line tools or bulk export"},
        marks=(b"run_type", b"RUN_TYPE", b"Run Type", b"dotted_order", b'"custom_metadata"', b'"feedback_source"'),
    ),
    Source(
        kind="harbor",
        holds="traces",
        module="ae_adapters.sources.harbor",
        described={
            "source.harbor@1": "Harbor job folders, as traces and as results",
            "source.atif@1": "Agent trajectories in ATIF, with their subagents and continuations",
        },
        marks=(b'"ATIF-', b'"step_id"', b'"trial_name"', b'"n_total_trials"'),
        owns_folder_of={
            "result.json": b'"trial_name"',
            "config.json": b'"trial_name"',
            "agent/trajectory.json": b'"steps"',
        },
        also_results=True,
    ),
    Source(
        kind="phoenix",
        holds="traces",
        module="ae_adapters.sources.phoenix",
        described={"source.phoenix@1": "Phoenix spans and annotations, from the client's data frames or the REST API"},
        marks=(
            b"span_kind",
            b"SPAN_KIND",
            b"Span_Kind",
            b"Span Kind",
            b"annotator_kind",
            b'"start_time_unix_nano"',
            b'{"name":{"',
        ),
    ),
    Source(
        kind="otel",
        holds="traces",
        module="ae_adapters.sources.otel",
        described={"source.otel-genai@1": "OpenTelemetry GenAI spans: OTLP, Jaeger, Tempo and console exports"},
    ),
    Source(
        kind="litellm",
        holds="traces",
        module="ae_adapters.sources.litellm",
        described={"source.litellm@1": "LiteLLM logging payloads, and its spend logs as CSV, JSON or API pages"},
        marks=(b"call_type", b"request_id", b"response_cost"),
    ),
    Source(
        kind="results-table",
        holds="results",
        module="ae_adapters.store.results.table",
        described={"source.results-table@1": "One row for each attempt, as CSV, JSON lines or a JSON list"},
    ),
    Source(
        kind="inspect-ai",
        holds="results",
        module="ae_adapters.sources.inspect_ai.reader",
        described={"source.inspect-ai@1": "Inspect AI logs, as .eval or .json"},
    ),
    Source(
        kind="promptfoo",
        holds="results",
        module="ae_adapters.sources.promptfoo.reader",
        described={"source.promptfoo@1": "promptfoo output, as .json or .jsonl"},
    ),
)


def kinds_holding(*wanted: Holds) -> tuple[str, ...]:
    """The values of `--from` whose files hold one of these."""
    return tuple(source.kind for source in SOURCES if source.holds in wanted)


KINDS = tuple(source.kind for source in SOURCES)
TRACE_KINDS = kinds_holding("evidence", "traces")
RESULT_KINDS = (*kinds_holding("results"), *(source.kind for source in SOURCES if source.also_results))


def kind_of(name: str) -> str | None:
    """The value of `--from` that a kind's name or a source's ID stands for."""
    wanted = _short(name)
    for source in SOURCES:
        if wanted in (source.kind, *map(_short, source.described)):
            return source.kind
    return None


def _short(name: str) -> str:
    return name.lower().removeprefix("source.").removesuffix("@1")
