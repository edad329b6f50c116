"""Langfuse: trace downloads, pages of its API, and batch or blob storage exports."""

from ae_adapters.families.spans.platforms.reading import Platform
from ae_adapters.sources.langfuse.records import recognises, records_in

__all__ = ["read", "read_content", "recognises"]

_LANGFUSE = Platform(
    kind="langfuse",
    name="Langfuse",
    recognises=recognises,
    records=records_in,
    chosen_ids=True,
    calls_fix="Export the observations table, or download whole traces. The traces table has no calls.",
    usage_fix=(
        "Send usage_details with each generation, and export the field group usage. "
        "An OpenAI stream needs stream_options with include_usage."
    ),
    scores_fix="The export has no score: give an export of the scores table with it, or leave the flag out.",
    content_fix="Record input and output in Langfuse, and export the field group io.",
)
read, read_content = _LANGFUSE.read, _LANGFUSE.read_content
