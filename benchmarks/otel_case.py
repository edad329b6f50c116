"""`usage` on OpenTelemetry spans, beside a parse that looks at none of them."""

from collections.abc import Iterator
from pathlib import Path

from measure import Figure, against, command, python
from spans import write_json_lines, write_protobuf
from transcripts import write_rates

_PARSE_PROTOBUF = """
import sys
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData
TracesData.FromString(open(sys.argv[1], "rb").read())
"""
_PARSE_JSON = """
import json, sys
for line in open(sys.argv[1], "rb"):
    json.loads(line)
"""


def otel(folder: Path) -> Iterator[Figure]:
    """200,000 spans in traces of ten, as protobuf and as JSON lines."""
    rates = write_rates(folder / "rates.json")
    forms = (
        ("protobuf", write_protobuf, _PARSE_PROTOBUF, 6.5, 0.5),
        ("JSON lines", write_json_lines, _PARSE_JSON, None, None),
    )
    for name, write, parse, time_target, memory_target in forms:
        path = write(folder / "spans", 20_000, 10)
        ours = command("usage", path, "--rates", rates, "--format", "json")
        yield from against(name, ours, python(parse, path), time_target, memory_target)
