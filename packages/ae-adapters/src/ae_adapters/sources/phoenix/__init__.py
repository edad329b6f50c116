"""Phoenix: the client's data frames as CSV, JSON or Parquet, and pages of the REST API."""

from ae_adapters.families.spans.format import Format
from ae_adapters.families.spans.notes import STREAM_FIX
from ae_adapters.sources.phoenix.reader import records_in

SOURCE = Format(
    kind="phoenix",
    records=records_in,
    keeps_spans=True,
    calls_fix="Export all spans of the project with all columns, as get_spans_dataframe does without a query.",
    usage_fix=(
        f"Record llm.token_count.prompt and llm.token_count.completion on the span, and export all columns. {STREAM_FIX}"
    ),
    scores_fix="The export has no annotation: give an export of the annotations with it, or leave the flag out.",
    content_fix="Export all columns, and leave OPENINFERENCE_HIDE_INPUTS and OPENINFERENCE_HIDE_OUTPUTS unset.",
).source()
