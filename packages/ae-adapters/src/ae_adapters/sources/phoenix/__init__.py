"""Phoenix: the client's data frames as CSV, JSON or Parquet, and pages of the REST API."""

from ae_adapters.families.spans.assembler import Rules
from ae_adapters.families.spans.format import Format
from ae_adapters.sources.phoenix.reader import records_in

_RULES = Rules(
    keeps_spans=True,
    calls_fix="Export all spans of the project with all columns, as get_spans_dataframe does without a query.",
    usage_fix=(
        "Record llm.token_count.prompt and llm.token_count.completion on the span, and export all columns. "
        "An OpenAI stream needs stream_options with include_usage."
    ),
)
SOURCE = Format(
    kind="phoenix",
    records=records_in,
    rules=_RULES,
    scores_fix="The export has no annotation: give an export of the annotations with it, or leave the flag out.",
    content_fix="Export all columns, and leave OPENINFERENCE_HIDE_INPUTS and OPENINFERENCE_HIDE_OUTPUTS unset.",
).source()
