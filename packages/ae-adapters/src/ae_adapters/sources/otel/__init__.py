"""OpenTelemetry GenAI traces. protobuf loads only when a file is read."""

from ae_adapters.families.spans.reader import read, read_content
from ae_adapters.sources.otel.signatures import recognises

__all__ = ["read", "read_content", "recognises"]
