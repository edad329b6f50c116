"""Trees of spans, from OpenTelemetry and the tracing platforms."""
