"""Exports of several kinds in one run."""

import otel_spans as otel
import pytest

import claude_code_builders as claude
import coding_agent_builders as agents
import reading
from ae_adapters import ReadOptions
from ae_adapters.reading.merging import merged
from ae_adapters.reading.parts.rest import Rest
from ae_adapters.reading.tasks import Assembled, Score, StatedCost, Step, Task
from ae_kernel import EvidenceError, TraceEvent
from agent_economics.reviewing.task_contents import TaskContents
from reading import read


@pytest.fixture
def both(tmp_path):
    (tmp_path / "s1.jsonl").write_bytes(claude.lines(claude.prompt("p1"), claude.reply("a")))
    (tmp_path / "spans.json").write_bytes(otel.as_json([otel.chat(1, (200, 20))]))
    return tmp_path


def task(task_id, event_id, tokens=(10, 5), response_id="", **more):
    event = TraceEvent(task_id, event_id, "model", None, "", "large", *tokens)
    return Task(task_id, "a file", [Step(event, response_id)], **more)


def joined(**tasks):
    return merged({kind: Assembled(source_id=kind, tasks=[own]) for kind, own in tasks.items()}, Rest())


def events_of(export):
    return [step.event for each in export.tasks.values() for step in each.steps]


def test_each_file_goes_to_its_reader(both):
    traces = read(both, attributes=("source",))
    assert (traces.source_id, len(traces.sources), traces.warnings) == ("source.mixed", 2, [])
    assert sorted(traces.attributes["source"].values()) == ["claude-code", "otel"]
    assert set(reading.content(both)) == set(traces.starts)


def test_the_label_screen_finds_the_tasks_of_each_source(both):
    (both / "codex").mkdir()
    (both / "codex/a.jsonl").write_bytes(agents.rollout(1, *agents.turn(2, "Fix the cart"), agents.count(1)))
    tasks = read(both).starts
    contents = TaskContents([both], ReadOptions(), tasks)
    assert (len(tasks), contents.of("2026-05-01-00000002").request) == (3, "Fix the cart")


def test_a_flag_holds_where_it_fits_and_is_refused_if_it_fits_nowhere(both):
    assert [doubt.code for doubt in read(both, task_unit="trace").doubts] == ["split-tasks"]
    for flags in ({"task_unit": "galaxy"}, {"evaluation": "absent"}):
        with pytest.raises(EvidenceError):
            read(both, **flags)


def test_equal_ids_of_two_sources_stay_apart():
    export = joined(a=task("t", "e"), b=task("t", "e", (1, 2), scores=[Score("ok", 1)]))
    assert [(event.task_id, event.event_id) for event in events_of(export)] == [("t", "e"), ("b:t", "b:e")]
    assert [bool(each.scores) for each in export.tasks.values()] == [False, True]


def test_one_ticket_in_two_sources_is_one_task():
    export = joined(a=task("t", "e", key="ticket 7"), b=task("u", "f", (1, 2), key="ticket 7"))
    assert [(event.task_id, event.event_id) for event in events_of(export)] == [("t", "e"), ("t", "f")]


def test_a_response_counts_once_with_the_usage_and_cost_that_either_source_has():
    proxy = task("u", "f", response_id="r", stated_costs=[StatedCost(2.0, ("f",))])
    export = joined(app=task("t", "e", (None, None), response_id="r"), proxy=proxy)
    assert events_of(export) == [task("t", "e").steps[0].event]
    assert export.tasks["t"].stated_costs == [StatedCost(2.0, ("e",))]


def test_calls_that_only_look_alike_both_count_and_are_a_doubt():
    export = joined(a=task("t", "e"), b=task("u", "f"))
    assert len(events_of(export)) == 2
    assert [note.kind.doubt for note in export.notes] == ["split-tasks"]
