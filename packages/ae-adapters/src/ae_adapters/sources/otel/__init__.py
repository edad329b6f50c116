"""OpenTelemetry GenAI traces: OTLP as protobuf or JSON, and the forms of Jaeger, Tempo, Copilot and the console."""

from ae_adapters.families.spans.format import Format
from ae_adapters.sources.otel.documents import cuts_in, jobs_in

SOURCE = Format(
    kind="otel",
    records=jobs_in,
    cuts=cuts_in,
    keeps_spans=True,
    may_drop_models=False,
    calls_fix=(
        "Export traces, not only logs or metrics. Instrument the model client, or set gen_ai.operation.name and "
        "gen_ai.usage.* on its spans."
    ),
    scores_fix="The export has no gen_ai.evaluation.result event: add the logs that hold them, or leave the flag out.",
    content_fix=(
        "Turn on content capture, and export the log records with the spans. Many libraries need "
        "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY, or =true in older versions. "
        "docs/reference/sources.md lists other switches."
    ),
).source()
