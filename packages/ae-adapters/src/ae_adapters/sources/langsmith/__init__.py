"""LangSmith: runs from its SDKs, its API, its command-line tools and its bulk export."""

from ae_adapters.families.spans.platforms.reading import Platform
from ae_adapters.sources.langsmith.records import recognises, records_in

__all__ = ["read", "read_content", "recognises"]

_LANGSMITH = Platform(
    kind="langsmith",
    name="LangSmith",
    recognises=recognises,
    records=records_in,
    parents_sum=True,
    calls_fix="Export all runs of each trace and not only its root, as langsmith trace export --full does.",
    usage_fix=(
        "Export with --full, and record usage_metadata on each llm run. An OpenAI stream needs stream_options with "
        "include_usage."
    ),
    scores_fix="The export has no feedback: export feedback_stats with the runs, or leave the flag out.",
    content_fix="Export the runs with their inputs and outputs, as --full does.",
)
read, read_content = _LANGSMITH.read, _LANGSMITH.read_content
