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
    """It is imported on first use. For traces it holds a `reading.tasks.Source` as `SOURCE`, and for results see
    `store.results.recognition.module_of`."""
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
    owns_folder_of: Mapping[str, str] = {}
    """For traces: no other source reads the folder of a file of this one whose path ends so, and that has this key."""
    also_results: bool = False
    """For traces: whether its folders are results too."""


class Home(Struct, frozen=True, kw_only=True):
    """A folder in which a program keeps its own files beside its logs. Their names are too common to skip elsewhere."""

    paths: tuple[str, ...]
    """It is known by a path that ends in one of these patterns."""
    marks: tuple[str, ...] = ()
    """A copy under another name is known by all the names in one of these."""
    own: str
    """Patterns for the files and folders in it that hold no call of their own, with spaces between them."""


_OF_SESSIONS = ("prompt", "request", "change", "session")
_OF_SPANS = ("trace", "request", "session", "attribute:KEY")
_CLAUDE_BOOKKEEPING = ("queue-operation", "last-prompt", "ai-title", "custom-title", "permission-mode", "pr-link")

NO_EXPORTS = (
    ".*",
    "*.md",
    *("*.py", "*.sh", "*.js", "*.ts"),
    *("*.meta.json", "*.meta.json.gz", "sessions-index.json", "calls.jsonl.record*"),
    *("job.log", "lock.json"),
    *("outcomes.csv", "rates.json", "baseline.json", "policy.json", "imports.json"),
)
"""The names of files that programs keep beside their exports, and that are known to hold no call."""
NO_EXPORT_FOLDERS = (
    "tool-results",
    *(".git", ".hg", ".svn", ".idea", ".vscode", ".ipynb_checkpoints", "__MACOSX"),
    *(".venv", "venv", "site-packages", "node_modules", "__pycache__", ".*_cache"),
)
"""Folders with what an agent's tools printed, which may be anything, and those of editors and installed packages."""
HOMES = (
    Home(
        paths=(".claude", ".config/claude"),
        marks=("projects history.jsonl", "projects shell-snapshots", "projects statsig", "projects file-history"),
        own="history.jsonl settings*.json* *-settings.json keybindings.json config.json policy-limits.json *-cache.json "
        "security_warnings_state_* __store.db* *.lock daemon* agent-memory agents cache chrome commands debug "
        "downloads feedback-bundles file-history hooks ide image-cache local output-styles paste-cache plans plugins "
        "rules session-env sessions shell-snapshots skills statsig tasks teams telemetry themes todos uploads usage-data "
        "workflows worktrees",
    ),
    Home(paths=("workflows", "workflows/*"), own="journal.jsonl wf_*.json"),
    Home(
        paths=(".codex",),
        marks=(
            "sessions archived_sessions",
            *(
                f"{logs} {files}"
                for logs in ("sessions", "archived_sessions")
                for files in (
                    "config.toml history.jsonl",
                    "config.toml auth.json",
                    "models_cache.json",
                    "session_index.jsonl",
                )
            ),
        ),
        own="history.json* session_index.jsonl *.toml* config.json auth.json hooks.json version.json internal_storage.json "
        "models_cache.json installation_id cap_sid *.sqlite* .tmp agents automations bin cache generated_images log "
        "memories packages plugins prompts rules shell_snapshots skills sqlite themes tmp vendor_imports worktrees",
    ),
    Home(
        paths=(".gemini",),
        marks=("tmp installation_id", "tmp google_accounts.json", "tmp oauth_creds.json"),
        own="settings.json* state.json projects.json google_account* oauth_creds.json *-oauth-tokens*.json "
        "trustedFolders.json trusted_hooks.json keybindings.json *_integrity.json installation_id user_id "
        "acknowledgments agents antigravity-browser-profile commands extensions history hooks policies skills",
    ),
    Home(paths=(".gemini/tmp",), own="bin"),
    Home(
        paths=(".gemini/tmp/*", f"tmp/{'[0-9a-f]' * 64}"),
        marks=(".project_root", "chats logs.json"),
        own="logs.json* checkpoint*.json shell_history *.output checkpoints images logs memory plans tool-outputs "
        "tasks tool_output tracker ????????-????-????-????-????????????",
    ),
)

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
            "type=system sessionId",
            "type=cost-state totalCostUSD",
            "type=cost-state modelUsage",
            "type=file-history-snapshot snapshot",
            *(f"type={kind} sessionId" for kind in _CLAUDE_BOOKKEEPING),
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
        keys=("sessionId projectHash", "response stats", "session_id stats"),
        signature=rb'(?m)^\{\s*(?:"session_id":\s*"[\w-]+",\s*"error":\s*\{\s*"type":\s*"|"error":\s*\{\s*"type":\s*"Fatal)\w*Error"',
        holds="traces",
        module="ae_adapters.sources.gemini_cli",
        described={"source.gemini-cli@1": "Gemini CLI chats with their subagents, or the JSON output of gemini -p"},
    ),
    Entry(
        kind="langfuse",
        title="Langfuse",
        units=_OF_SPANS,
        keys=(
            "id parentObservationId",
            "id traceId usageDetails",
            "id traceId providedModelName",
            "id traceId type completionStartTime",  # LiteLLM's payloads have the other three
            "id timestamp bookmarked",
            "id timestamp htmlPath",
            "name dataType observationId",
            "name dataType source projectId",
        ),
        holders=("trace", "traces", "observations", "scores", "data"),
        holds="traces",
        module="ae_adapters.sources.langfuse",
        described={"source.langfuse@1": "Langfuse trace downloads, API pages and batch exports"},
    ),
    Entry(
        kind="langsmith",
        title="LangSmith",
        units=_OF_SPANS,
        keys=(
            "run_type start_time",
            "run_type trace_id",
            "run_type inputs name",
            "dotted_order",
            "custom_metadata token_usage",
            "run_id key feedback_source",
        ),
        holders=("runs", "items", "metadata"),
        holds="traces",
        module="ae_adapters.sources.langsmith",
        described={"source.langsmith@1": "LangSmith runs, from its SDKs, API, command-line tools or bulk export"},
    ),
    Entry(
        kind="harbor",
        title="Harbor",
        units=("session", "trace"),
        keys=(
            "trial_name task_name",
            "trial_name task",
            "trial_name trials_dir",
            "n_total_trials stats",
            *("jobs_dir", "n_attempts", "job_name", "agents datasets", "agents tasks"),
            "agent steps",
        ),
        signature=rb'\A[^{]{0,9}\{\s*"schema_version"\s*:\s*"ATIF-',
        holds="traces",
        module="ae_adapters.sources.harbor",
        described={
            "source.harbor@1": "Harbor job folders, as traces and as results",
            "source.atif@1": "Agent trajectories in ATIF, with their subagents and continuations",
        },
        owns_folder_of={"result.json": "trial_name", "config.json": "trial_name", "agent/trajectory.json": "steps"},
        also_results=True,
    ),
    Entry(
        kind="mlflow",
        title="MLflow",
        units=_OF_SPANS,
        keys=(
            "trace_id trace_location",
            "trace_id trace_metadata",
            "trace_id trace client_request_id",
            "request_id request_metadata timestamp_ms",  # MLflow 2
        ),
        holders=("traces", "info"),
        signature=(  # a frame with long traces, or with only the columns trace_id and trace
            rb'\A[^{]{0,9}\{\s*"trace_id":\s*(?:\{\s*"\d+":\s*)?"tr-[0-9a-f]{32}"|tr-[0-9a-f]{32}[,;\t]"\{""info""'
        ),
        holds="traces",
        module="ae_adapters.sources.mlflow",
        described={"source.mlflow@1": "MLflow traces as JSON, and the data frame of search_traces as CSV or JSON"},
    ),
    Entry(
        kind="galileo",
        title="Galileo",
        units=_OF_SPANS,
        keys=(
            "id type project_id run_id",
            "id type user_metadata",
            "id type metrics/num_input_tokens",
            "type input redacted_input",
        ),
        holders=("records",),
        holds="traces",
        module="ae_adapters.sources.galileo",
        described={"source.galileo@1": "Galileo's sessions, traces and spans from export_records, as JSON or CSV"},
    ),
    Entry(
        kind="phoenix",
        title="Phoenix",
        units=_OF_SPANS,
        keys=(
            "context.trace_id span_kind",
            "context.trace_id context.span_id",
            "context span_kind start_time",
            "span_id trace_id start_time_unix_nano attributes",
            "annotator_kind result",
            "annotator_kind annotation_name",
        ),
        holders=("data", "spans"),
        signature=(  # frames whose keys are far apart, or are no keys: by column, by index, and split
            rb'\A(?:\xef\xbb\xbf)?\s*\{\s*(?:"name":\s*\{\s*"[0-9a-f]{16}":\s*"'
            rb'|"[0-9a-f]{16}":\s*\{[^{]*"(?:span_kind|annotator_kind)":'
            rb'|"columns":\s*\[[^\]]*"(?:context\.trace_id|annotator_kind)")'
        ),
        holds="traces",
        module="ae_adapters.sources.phoenix",
        described={"source.phoenix@1": "Phoenix spans and annotations, from the client's data frames or the REST API"},
    ),
    Entry(
        kind="otel",
        title="OpenTelemetry",
        units=_OF_SPANS,
        keys=(
            *("resourceSpans", "resourceLogs", "resourceMetrics"),
            *("scopeSpans", "instrumentationLibrarySpans"),  # Tempo
            "spanID operationName",  # Jaeger
            "type=span traceId spanId startTime",  # GitHub Copilot CLI
        ),
        holders=("trace", "result", "batches", "data", "spans"),
        signature=(
            rb'\A[\0-\x08](?s:...)(?:\x28\xb5\x2f\xfd|(?:\n|\{")(?s:.*?)(?:service\.name|"resource_?[SsLl]))'  # frames
            rb"|\A(?:[\0-\x08](?s:...))?\n(?=[^\0-\x08\x10-\x1a]{0,4096}+[\0-\x08\x10-\x1a])"  # protobuf
            rb"(?s:.*?)(?:\n\x10(?s:.{16})\x12\x08|gen_ai\.(?:evaluation\.|choice|\w+\.message))"
            rb'|(?:\A(?:\xef\xbb\xbf)?[\s\[]*|\n)\{\s*"name": ".*",\s*"context": \{\s*"trace_id": "0x'  # the console
            rb'|\n\{"type": ?"span", ?"traceId"'  # Copilot's spans, after many metrics
        ),
        holds="traces",
        module="ae_adapters.sources.otel",
        described={"source.otel-genai@1": "OpenTelemetry GenAI spans: OTLP, Jaeger, Tempo and console exports"},
    ),
    Entry(
        kind="litellm",
        title="LiteLLM",
        units=_OF_SPANS,
        keys=(
            "call_type request_id spend",
            "call_type id startTime",
            "request_id spend startTime prompt_tokens",
            "response_cost startTime prompt_tokens",
        ),
        holders=("data",),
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
        module="ae_adapters.sources.promptfoo",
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
