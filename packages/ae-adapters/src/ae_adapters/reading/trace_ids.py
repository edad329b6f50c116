"""The short form in which a trace ID names its task."""

import re

RANDOM_ID = re.compile(r"[0-9A-Fa-f]{8}(?:-?[0-9A-Fa-f]{4}){4}[0-9A-Fa-f]{8}")
"""An ID of OpenTelemetry, or a UUID."""


def short_trace_id(trace: str) -> str:
    """Both ends of the ID, since some IDs begin with a time."""
    return f"{trace[:8]}-{trace[-8:]}" if len(trace) > 17 else trace
