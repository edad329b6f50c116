"""LangSmith: runs from its SDKs, its API, its command-line tools and its bulk export."""

from ae_adapters.families.spans.format import Format
from ae_adapters.families.spans.notes import STREAM_FIX
from ae_adapters.sources.langsmith.reader import records_in

SOURCE = Format(
    kind="langsmith",
    records=records_in,
    parents_sum=True,
    calls_fix="Export all runs of each trace and not only its root, as langsmith trace export --full does.",
    usage_fix=f"Export with --full, and record usage_metadata on each llm run. {STREAM_FIX}",
    scores_fix="The export has no feedback: export feedback_stats with the runs, or leave the flag out.",
    content_fix="Export the runs with their inputs and outputs, as --full does.",
).source()
