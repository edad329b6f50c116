"""The sources that this build reads. `--from`, recognition, help and `capabilities` all read this one table."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

Holds = Literal["evidence", "traces", "results"]


class Entry(Struct, frozen=True, kw_only=True):
    """One kind of file, and the module that reads it."""

    kind: str
    """Its name for `--from`."""
    holds: Holds
    module: str
    """It is imported on first use. For traces it holds a `reading.tasks.Source` as `SOURCE`, and for results it is a
    `store.results.recognition.ResultsModule`."""
    described: Mapping[str, str]
    """What it reads, by each source ID that it may put in a report."""
    title: str = ""
    """For traces: its name in a sentence."""
    units: tuple[str, ...] = ()
    """For traces: the values of `--task-unit` that it takes."""
    keys: tuple[str, ...] = ()
    """For traces: one of a file's first records, or its header, has all the keys in one of these. Case and punctuation
    do not matter, and `type=user` asks for a value."""
    holders: tuple[str, ...] = ()
    """For traces: the keys under which such a record may lie, as in a page."""
    signature: bytes | None = None
    """For traces: a pattern for the start of a file that has no such keys, such as protobuf."""
    owns_folder_of: Mapping[str, bytes] = {}
    """For traces: no other source reads the folder of a file of this one whose path ends so, and that has this mark."""
    also_results: bool = False
    """For traces: whether its folders are results too. The module is then a `results.recognition.FolderModule`."""


_OF_SESSIONS = ("prompt", "request", "session")
_OF_SPANS = ("trace", "request", "session", "attribute:KEY")

NO_EXPORTS = (
    ".*",
    "*.md",
    "*.meta.json",
    *("outcomes.csv", "rates.json", "baseline.json", "policy.json", "imports.json"),
)
"""The names of files that programs keep beside their exports, and that are known to hold no call."""
SAVED_OUTPUT = ("tool-results",)
"""Folders with what an agent's tools printed, which may be anything."""

# A call that two sources hold stays with the earlier one, so a proxy stands after the applications.
SOURCES = (
    Entry(
        kind="csv",
        holds="evidence",
        module="ae_adapters.store.bundles.csv_source",
        described={"source.csv@1": "Events and outcomes as CSV, with a rate card, a baseline and a policy as JSON"},
    ),
    Entry(
        kind="json",
        holds="evidence",
        module="ae_adapters.store.bundles.json_source",
        described={"source.normalized-json@1": "A bundle as one JSON object"},
    ),
    Entry(
        kind="parquet",
        holds="evidence",
        module="ae_adapters.store.parquet.reading",
        described={"source.parquet@1": "Events and outcomes as Parquet, in one file or many parts"},
    ),
    Entry(
        kind="claude-code",
        title="Claude Code",
        units=_OF_SESSIONS,
        keys=(
            "parentUuid",
            "isSidechain",
            "leafUuid",
            "type=user message",
            "type=assistant message",
            "type=system session_id",
            "type=result modelUsage",
            "type=result total_cost_usd",
        ),
        holds="traces",
        module="ae_adapters.sources.claude_code",
        described={
            "source.claude-code-jsonl@1": "One Claude Code transcript, or stream-json output",
            "source.claude-code-session-tree@1": "Claude Code transcripts with their subagents, or project folders",
        },
    ),
    Entry(
        kind="codex",
        title="Codex",
        units=_OF_SESSIONS,
        keys=(
            *(f"type={kind} payload" for kind in ("session_meta", "turn_context", "response_item", "event_msg")),
            *("type=thread.started", "type=turn.started", "type=turn.completed"),
            "id timestamp instructions",
        ),
        holds="traces",
        module="ae_adapters.sources.codex",
        described={"source.codex@1": "Codex CLI rollouts with their subagents, or the output of codex exec --json"},
    ),
    Entry(
        kind="gemini-cli",
        title="Gemini CLI",
        units=_OF_SESSIONS,
        keys=("sessionId projectHash",),
        holds="traces",
        module="ae_adapters.sources.gemini_cli",
        described={"source.gemini-cli@1": "Gemini CLI chats with their subagents, as .json or .jsonl"},
    ),
    Entry(
        kind="langfuse",
        title="Langfuse",
        units=_OF_SPANS,
        keys=("traceId parentObservationId",),
        holds="traces",
        module="ae_adapters.sources.langfuse",
        described={"source.langfuse@1": "Langfuse trace downloads, API pages and batch exports"},
    ),
    Entry(
        kind="langsmith",
        title="LangSmith",
        units=_OF_SPANS,
        keys=("run_type",),
        holds="traces",
        module="ae_adapters.sources.langsmith",
        described={"source.langsmith@1": "LangSmith runs, from its SDKs, API, command-line tools or bulk export"},
    ),
    Entry(
        kind="harbor",
        title="Harbor",
        keys=("trial_name", "n_total_trials"),
        holds="traces",
        module="ae_adapters.sources.harbor",
        described={
            "source.harbor@1": "Harbor job folders, as traces and as results",
            "source.atif@1": "Agent trajectories in ATIF, with their subagents and continuations",
        },
        owns_folder_of={
            "result.json": b'"trial_name"',
            "config.json": b'"trial_name"',
            "agent/trajectory.json": b'"steps"',
        },
        also_results=True,
    ),
    Entry(
        kind="phoenix",
        title="Phoenix",
        units=_OF_SPANS,
        keys=("span_kind",),
        holds="traces",
        module="ae_adapters.sources.phoenix",
        described={"source.phoenix@1": "Phoenix spans and annotations, from the client's data frames or the REST API"},
    ),
    Entry(
        kind="otel",
        title="OpenTelemetry",
        units=_OF_SPANS,
        keys=("resourceSpans", "resourceLogs"),
        holds="traces",
        module="ae_adapters.sources.otel",
        described={"source.otel-genai@1": "OpenTelemetry GenAI spans: OTLP, Jaeger, Tempo and console exports"},
    ),
    Entry(
        kind="litellm",
        title="LiteLLM",
        units=_OF_SPANS,
        keys=("call_type",),
        holds="traces",
        module="ae_adapters.sources.litellm",
        described={"source.litellm@1": "LiteLLM logging payloads, and its spend logs as CSV, JSON or API pages"},
    ),
    Entry(
        kind="results-table",
        holds="results",
        module="ae_adapters.store.results.table",
        described={"source.results-table@1": "One row for each attempt, as CSV, JSON lines or a JSON list"},
    ),
    Entry(
        kind="inspect-ai",
        holds="results",
        module="ae_adapters.sources.inspect_ai.reader",
        described={"source.inspect-ai@1": "Inspect AI logs, as .eval or .json"},
    ),
    Entry(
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
TRACE_SOURCES = {source.kind: source for source in SOURCES if source.holds == "traces"}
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
