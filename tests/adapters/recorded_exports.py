"""The exports in `recorded`, which the real Phoenix and LiteLLM wrote for a synthetic agent. See `recorder/record.py`."""

import csv
import gzip
import io
import json
from pathlib import Path

PHOENIX = Path(__file__).parent / "recorded/phoenix"
LITELLM = Path(__file__).parent / "recorded/litellm"


def text_of(path):
    return gzip.decompress(path.read_bytes()).decode()


def records_of(path):
    text = text_of(path)
    return [json.loads(line) for line in text.splitlines()] if ".jsonl" in path.suffixes else json.loads(text)


def ledger_of(folder):
    """What the provider was asked for, and what it billed."""
    return [json.loads(line) for line in folder.with_name(f"{folder.name}-ledger.jsonl").read_text().splitlines()]


def phoenix_seeds():
    spans = records_of(PHOENIX / "spans.json.gz")[-4:]
    rows = records_of(PHOENIX / "frame.jsonl.gz")[-4:]
    otlp = records_of(PHOENIX / "otlp-pages/spans-2.json.gz")["data"][-1:]
    score = {"name": "ok", "annotator_kind": "CODE", "result": {"score": 1}, "span_id": spans[0]["context"]["span_id"]}
    documents = (
        {"data": [*spans, score], "next_cursor": "next"},
        {"data": otlp, "next_cursor": None},
        rows,
        {column: {row["context.span_id"]: row[column] for row in rows} for column in rows[0]},
        {"columns": list(rows[0]), "data": [list(row.values()) for row in rows]},
    )
    return [*(json.dumps(document).encode() for document in documents), _as_csv(rows, str)]


def litellm_seeds():
    payloads = [_slim(payload) for payload in records_of(LITELLM / "payloads.jsonl.gz")]
    rows = [_slim(row) for row in records_of(LITELLM / "spend-logs.json.gz")]
    rows = [rows[0], *rows[-2:]]
    lines = "\n".join(map(json.dumps, [payloads[0], *payloads[-2:]]))
    return [lines.encode(), json.dumps({"data": rows, "total": 3}).encode(), _as_csv(rows, json.dumps)]


def _slim(value):
    """Without blanks and LiteLLM's long copies of its own settings, so that a mutation hits what is read."""
    if not isinstance(value, dict):
        return value
    bulky = ("model_map_information", "litellm_metadata", "hidden_params", "traceback", "requester_custom_headers")
    return {key: _slim(held) for key, held in value.items() if held is not None and key not in bulky}


def _as_csv(rows, spell):
    text = io.StringIO()
    writer = csv.DictWriter(text, dict.fromkeys(key for row in rows for key in row))
    writer.writeheader()
    for row in rows:
        writer.writerow({key: spell(cell) if isinstance(cell, dict | list) else cell for key, cell in row.items()})
    return text.getvalue().encode()
