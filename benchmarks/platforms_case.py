"""`usage` on the exports of the tracing platforms, LiteLLM and Harbor, beside a parse of their JSON."""

from collections.abc import Iterator
from pathlib import Path

import platforms as synthetic
from measure import Figure, against, command, python
from transcripts import write_rates

_RECORDS = 50_000
_TRIALS = 1_000
_PARSE_LINES = """
import json, sys
for line in open(sys.argv[1], "rb"):
    json.loads(line)
"""
_PARSE_FILES = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.json"):
    json.loads(path.read_bytes())
"""


def platforms(folder: Path) -> Iterator[Figure]:
    """50,000 spans of each platform in traces of ten, and 50,000 requests of LiteLLM in traces of five."""
    exports = (
        ("Langfuse", synthetic.write_langfuse, synthetic.SPANS_A_RUN),
        ("LangSmith", synthetic.write_langsmith, synthetic.SPANS_A_RUN),
        ("Phoenix", synthetic.write_phoenix, synthetic.SPANS_A_RUN),
        ("MLflow", synthetic.write_mlflow, synthetic.SPANS_A_RUN),
        ("Galileo", synthetic.write_galileo, synthetic.SPANS_A_RUN),
        ("LiteLLM", synthetic.write_litellm, synthetic.CALLS_A_RUN),
    )
    for name, write, records_a_run in exports:
        path = write(folder / "export.jsonl", _RECORDS // records_a_run)
        yield from against(name, _usage(path, folder), python(_PARSE_LINES, path))


def harbor(folder: Path) -> Iterator[Figure]:
    """A job of 1,000 trials with five model calls each."""
    job = synthetic.write_harbor(folder / "job", _TRIALS)
    yield from against("Harbor", _usage(job, folder), python(_PARSE_FILES, job))


def _usage(export: Path, folder: Path) -> list[str]:
    return command("usage", export, "--rates", write_rates(folder / "rates.json"), "--format", "json")
