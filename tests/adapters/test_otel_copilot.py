"""The span file of GitHub Copilot CLI. The records are synthetic."""

import json

import pytest
from otel_spans import START, USAGE, agent, chat, counts, doubted, read, tool

import reading

METRIC = {"type": "metric", "name": "duration", "status": "odd", "dataPoints": [{"startTime": [1, 0]}]}
BILLED = {USAGE + "cache_read_input_tokens": 60, "github.copilot.cost": 3.0}
SPANS = [chat(2, more=BILLED, parent=1), tool(3, parent=1, failed=True), agent(1, (100, 10))]


def record(one):
    start, end = ([int(START.timestamp() + at), int(at % 1 * 1e9)] for at in one["at"])
    ids = {"traceId": one["trace"], "spanId": one["id"], "parentSpanId": one["parent"] or None}
    rest = {"status": {"code": 2 * one["failed"]}, "attributes": one["attributes"]}
    return {"type": "span", "name": one["name"], "startTime": start, "endTime": end} | ids | rest


def lines(*records, end="\n"):
    return "".join(json.dumps(one) + end for one in records).encode()


FILE = lines(METRIC, *map(record, SPANS))


@pytest.mark.parametrize(
    "content",
    [FILE, b"\xef\xbb\xbf" + lines(*map(record, SPANS), METRIC, end="\r\n\r\n")],
)
def test_it_reads_as_the_same_spans_in_otlp(tmp_path, content):
    assert reading.recognises("otel", content)
    traces = read(tmp_path, content)
    assert (counts(traces), reading.stated_usd(traces)) == ([(40, 10, 60, 0)], None)
    assert traces.events == read(tmp_path, SPANS).events


def test_a_file_that_only_holds_such_a_record_is_not_recognised():
    assert not reading.recognises("otel", lines({"type": "note", "result": record(SPANS[0])}))


def test_a_last_line_that_is_cut_off_is_a_doubt(tmp_path):
    assert doubted(read(tmp_path, FILE[:-30]), "cut off")


@pytest.mark.parametrize("damaged", [b'{"type": "span", "na\n', lines(record(SPANS[0]) | {"startTime": "noon"})])
def test_damage_elsewhere_is_a_doubt(tmp_path, damaged):
    traces = read(tmp_path, FILE + damaged + FILE)
    assert (counts(traces), doubted(traces, "cannot be read")) == ([(40, 10, 60, 0)], True)
