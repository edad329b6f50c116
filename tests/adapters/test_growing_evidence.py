"""A task that lies in several exports costs what it would in one."""

import json
from itertools import permutations

import pytest
from otel_spans import agent, chat, key_values, tool

import agent_economics as ae
from builders import write_json

RUN = [agent(1, (300, 30)), chat(2, parent=1), tool(3, parent=1), chat(4, parent=1), chat(5, parent=1)]
RATES = {"m": {"input_per_million_usd": 10_000, "output_per_million_usd": 0}}  # $1 a call


def export(path, spans):
    rows = [
        {
            "traceId": row["trace"],
            "spanId": row["id"],
            "parentSpanId": row["parent"],
            "startTimeUnixNano": str(int((1_780_000_000 + row["at"][0]) * 10**9)),
            "endTimeUnixNano": str(int((1_780_000_000 + row["at"][1]) * 10**9)),
            "attributes": key_values(row["attributes"]),
        }
        for row in spans
    ]
    return write_json(path, {"resourceSpans": [{"scopeSpans": [{"spans": rows}]}]})


def after(tmp_path, exports):
    for spans in exports:
        ae.init(export(tmp_path / "spans.json", spans), out=tmp_path / "evidence")
    totals = ae.usage(tmp_path / "evidence", rates=RATES).to_dict()["totals"]
    return totals["known_cost_usd"], totals["tool_calls"], totals["unknown_cost_events"]


@pytest.mark.parametrize("exports", list(permutations([RUN[1:3], RUN[2:4], RUN[4:], RUN[1:3]], 4)))
def test_overlapping_parts_in_any_order_count_each_call_once(tmp_path, exports):
    assert after(tmp_path, exports) == (3, 1, 0)


@pytest.mark.parametrize("exports", list(permutations([RUN[:1], RUN[1:]])))
def test_an_agents_total_does_not_repeat_the_calls_of_another_export(tmp_path, exports):
    assert after(tmp_path, exports) == (3, 1, 0)


@pytest.mark.parametrize("exports", list(permutations([RUN[:1], RUN[1:3]])))
def test_what_a_total_holds_beyond_those_calls_is_unknown(tmp_path, exports):
    assert after(tmp_path, exports) == (1, 1, 1)


@pytest.mark.parametrize("exports", list(permutations([RUN[:2], RUN])))
def test_a_whole_export_settles_the_gaps_of_a_cut_one(tmp_path, exports):
    assert after(tmp_path, exports) == (3, 1, 0)


def test_reading_an_export_again_changes_nothing(tmp_path):
    after(tmp_path, [RUN[1:3], RUN[3:]])
    events = json.loads((tmp_path / "evidence/traces.json").read_text())["events"]
    after(tmp_path, [RUN[1:3]])
    assert json.loads((tmp_path / "evidence/traces.json").read_text())["events"] == events
