"""Phoenix: the client's data frames as CSV, JSON or Parquet, and pages of the REST API."""

from ae_adapters.families.spans.platforms.reading import Platform
from ae_adapters.sources.phoenix.records import recognises, records_in

__all__ = ["read", "read_content", "recognises"]

_PHOENIX = Platform(
    kind="phoenix",
    name="Phoenix",
    recognises=recognises,
    records=records_in,
    keeps_spans=True,
    calls_fix="Export all spans of the project with all columns, as get_spans_dataframe does without a query.",
    usage_fix=(
        "Record llm.token_count.prompt and llm.token_count.completion on the span, and export all columns. "
        "An OpenAI stream needs stream_options with include_usage."
    ),
    scores_fix="The export has no annotation: give an export of the annotations with it, or leave the flag out.",
    content_fix="Export all columns, and leave OPENINFERENCE_HIDE_INPUTS and OPENINFERENCE_HIDE_OUTPUTS unset.",
)
read, read_content = _PHOENIX.read, _PHOENIX.read_content
