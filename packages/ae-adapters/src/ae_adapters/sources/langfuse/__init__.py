"""Langfuse: trace downloads, pages of its API, and batch or blob storage exports."""

from ae_adapters.families.spans.format import Format
from ae_adapters.families.spans.notes import STREAM_FIX
from ae_adapters.sources.langfuse.reader import records_in

SOURCE = Format(
    kind="langfuse",
    records=records_in,
    chosen_ids=True,
    calls_fix="Export the observations table, or download whole traces. The traces table has no calls.",
    usage_fix=f"Send usage_details with each generation, and export the field group usage. {STREAM_FIX}",
    scores_fix="The export has no score: give an export of the scores table with it, or leave the flag out.",
    content_fix="Record input and output in Langfuse, and export the field group io.",
).source()
