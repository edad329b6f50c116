import json

import pytest

from claude_code_builders import calls, counts, prompt, read, reply, save, session, tasks, tool, usage

INIT = {"type": "system", "subtype": "init", "uuid": "i1"}
ROW = reply("a", tool("d", "Agent"), used=usage(10, 1), stop=None)


def closing(key, models, used=None, **fields):
    totals = {name: {"inputTokens": fresh, "outputTokens": output} for name, (fresh, output) in models.items()}
    return {"type": "result", "uuid": key, "modelUsage": totals, "usage": used or usage(), **fields}


def stream(folder, *records, name="run.jsonl"):
    return save(folder / name, "".join(json.dumps(row | {"session_id": "s1"}) + "\n" for row in records).encode())


def totals(traces):
    found = {}
    for call in calls(traces).values():
        found[call.model] = [a + b for a, b in zip(found.get(call.model, (0, 0)), counts(call), strict=False)]
    return found


def test_a_run_adds_up_to_its_result_with_calls_that_no_row_shows(tmp_path):
    path = stream(tmp_path, INIT, ROW, closing("r", {"big": (10, 600), "small": (500, 20)}))
    traces = read(path, save(tmp_path / "copy.jsonl", path.read_bytes()))
    assert totals(traces) == {"big": [10, 600], "small": [500, 20]}
    assert list(tasks(traces)) == ["run-i1"]
    assert not traces.gaps and not any(event.partial_usage for event in traces.events)


def test_a_run_without_a_result_is_a_lower_bound(tmp_path):
    traces = read(stream(tmp_path, INIT, ROW))
    assert calls(traces)["a"].partial_usage and list(traces.gaps) == ["toolu_d:gap"]
    assert "without a result" in traces.warnings[0]


def test_another_spelling_of_the_model_is_not_counted_twice(tmp_path):
    assert totals(read(stream(tmp_path, INIT, ROW, closing("r", {"big[1m]": (10, 60)})))) == {"big[1m]": [10, 60]}


@pytest.mark.parametrize("second", [(40, 90), (30, 30)], ids=["running", "afresh"])
def test_several_results_count_each_turn_once(tmp_path, second):
    turn = [INIT | {"uuid": "i2"}, reply("b", used=usage(30, 1)), closing("r2", {"big": second}, usage(30, 30))]
    traces = read(stream(tmp_path, INIT, ROW, closing("r1", {"big": (10, 60)}, usage(10, 60)), *turn))
    assert (totals(traces), tasks(traces)) == ({"big": [40, 90]}, {"run-i1": ["a"], "run-i2": ["b"]})


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("verbose", [False, True])
def test_json_output_is_read_like_a_stream(tmp_path, indent, verbose):
    rows = [row | {"session_id": "s1"} for row in (INIT, closing("r", {"big": (10, 60)}, num_turns=4))]
    save(tmp_path / "out.json", json.dumps(rows if verbose else rows[1], indent=indent).encode())
    (call,) = read(tmp_path).events
    assert (call.model, call.output_tokens, call.calls) == ("big", 60, 4)


def test_an_old_result_covers_only_the_main_loop(tmp_path):
    old = {"type": "result", "usage": usage(10, 60), "total_cost_usd": 0.5}
    traces = read(stream(tmp_path, INIT, ROW, old))
    assert (totals(traces), list(traces.gaps)) == ({"big": [10, 60]}, ["toolu_d:gap"])
    assert [event.direct_cost_usd for event in read(stream(tmp_path, old)).events] == [0.5]


@pytest.mark.parametrize("rows", [[], [reply("a")]])
def test_a_result_with_unusable_totals_is_a_gap(tmp_path, rows):
    assert read(stream(tmp_path, INIT, *rows, closing("r", {"big": (10, 5), "small": ("many", 1)}))).gaps


def test_a_run_beside_its_own_transcript_is_counted_once(tmp_path):
    stream(tmp_path, INIT, ROW, closing("r", {"big": (10, 60)}))
    session(tmp_path, prompt("p1"), reply("a", used=usage(10, 60)))
    traces = read(tmp_path)
    assert totals(traces) == {"big": [10, 60]}
    assert "run.jsonl: 1 run skipped" in traces.warnings[0]
