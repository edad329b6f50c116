"""The sources that this build reads."""

SOURCES = {
    "source.csv@1": "Events and outcomes as CSV, with a rate card, a baseline and a policy as JSON",
    "source.normalized-json@1": "A bundle as one JSON object",
    "source.claude-code-jsonl@1": "One Claude Code transcript, or stream-json output",
    "source.claude-code-session-tree@1": "Claude Code transcripts with their subagents, or project folders",
    "source.otel-genai@1": "OpenTelemetry GenAI spans: OTLP, Jaeger, Tempo and console exports",
    "source.results-table@1": "One row an attempt, as CSV, JSON lines or a JSON list",
    "source.inspect-ai@1": "Inspect AI logs, as .eval or .json",
    "source.promptfoo@1": "promptfoo output, as .json or .jsonl",
}

KINDS = {
    "csv": ("csv",),
    "json": ("normalized-json",),
    "claude-code": ("claude-code-jsonl", "claude-code-session-tree"),
    "otel": ("otel-genai",),
    "results-table": ("results-table",),
    "inspect-ai": ("inspect-ai",),
    "promptfoo": ("promptfoo",),
}
"""The values of `--from`, each with the sources that its reader yields."""
RESULT_KINDS = ("results-table", "inspect-ai", "promptfoo")
TRACE_KINDS = tuple(kind for kind in KINDS if kind not in RESULT_KINDS)


def kind_of(name: str) -> str | None:
    """The value of `--from` that a kind's name or a source's ID stands for."""
    name = name.lower().removeprefix("source.").removesuffix("@1")
    return next((kind for kind, sources in KINDS.items() if name in (kind, *sources)), None)
