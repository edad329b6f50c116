"""Exports of several kinds in one run."""

import otel_spans as otel
import pytest
from ae_adapters.reading.joining import joined

import claude_code_builders as claude
import coding_agent_builders as agents
import reading
from ae_adapters import ReadOptions
from ae_adapters.reading.tasks import StatedCost
from ae_adapters.reading.traces import Traces
from ae_kernel import EvidenceError, TraceEvent
from agent_economics.workspace.task_contents import TaskContents
from reading import read


@pytest.fixture
def both(tmp_path):
    (tmp_path / "s1.jsonl").write_bytes(claude.lines(claude.prompt("p1"), claude.reply("a")))
    (tmp_path / "spans.json").write_bytes(otel.as_json([otel.chat(1, (200, 20))]))
    return tmp_path


def source(name, *events, **more):
    return Traces(source_id=name, events=list(events), **more)


def call(task, key, tokens=(10, 5)):
    return TraceEvent(task, key, "model", None, "", "large", *tokens)


def test_each_file_goes_to_its_reader(both):
    traces = read(both, attributes=("source",))
    assert (traces.source_id, len(traces.sources), traces.warnings) == ("source.mixed", 2, [])
    assert sorted(traces.attributes["source"].values()) == ["claude-code", "otel"]
    assert set(reading.content(both)) == set(traces.starts)


def test_the_label_screen_finds_the_tasks_of_each_source(both):
    (both / "codex").mkdir()
    (both / "codex/a.jsonl").write_bytes(agents.rollout(1, *agents.turn(2, "Mend the cart"), agents.count(1)))
    tasks = read(both).starts
    contents = TaskContents([both], ReadOptions(), tasks)
    assert (len(tasks), contents.of("2026-05-01-00000002").request) == (3, "Mend the cart")


def test_a_flag_holds_where_it_fits_and_is_refused_if_it_fits_nowhere(both):
    assert "--task-unit does not fit" in read(both, task_unit="trace").warnings[-1]
    for flags in ({"task_unit": "galaxy"}, {"evaluation": "absent"}):
        with pytest.raises(EvidenceError):
            read(both, **flags)


def test_equal_ids_of_two_sources_stay_apart():
    second = source("b", call("t", "e", (1, 2)), labels={"t": True})
    traces = joined({"a": source("a", call("t", "e")), "b": second})
    assert [(event.task_id, event.event_id) for event in traces.events] == [("t", "e"), ("b:t", "b:e")]
    assert traces.labels == {"b:t": True}


def test_a_response_counts_once_with_the_usage_and_cost_that_either_source_has():
    app = source("app", call("t", "e", (None, None)), response_ids={"e": "r"})
    proxy = source("proxy", call("u", "f"), response_ids={"f": "r"}, stated_costs=[StatedCost(2.0, ("u",))])
    traces = joined({"app": app, "proxy": proxy})
    assert (traces.events, traces.stated_costs) == ([call("t", "e")], [StatedCost(2.0, (), ("e",))])


def test_calls_that_only_look_alike_both_count_with_a_warning():
    traces = joined({"a": source("a", call("t", "e")), "b": source("b", call("u", "f"))})
    assert len(traces.events) == 2
    assert "may be counted twice" in traces.warnings[0]
