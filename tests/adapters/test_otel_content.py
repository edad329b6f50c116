import json

import pytest
from google.protobuf import json_format
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from otel_spans import agent, as_base64, as_jaeger, as_json, chat, key_values, message, task, tool

import reading
from reading import Step, TaskContent

SESSION = "gen_ai.conversation.id"
ASKED = TaskContent(request="ask", answer="say")


def contents(folder, *files, **options):
    for number, data in enumerate(files):
        (folder / f"{number}.export").write_bytes(data if isinstance(data, bytes) else as_json(data))
    found = reading.content(folder, source="otel", **options)
    assert set(found) == {event.task_id for event in reading.read(folder, source="otel", **options).events}
    return dict(found)


def said(role, text):
    return {"role": role, "parts": [{"type": "text", "content": text}]}


def exchange(number, given, *returned, more=None, **placed):
    messages = {"gen_ai.input.messages": json.dumps(given), "gen_ai.output.messages": json.dumps(returned)}
    return chat(number, more=messages | (more or {}), **placed)


def turn(trace, request, answer, session="s"):
    return exchange(trace, [said("user", request)], said("assistant", answer), more={SESSION: session}, trace=trace)


CALL = {"role": "assistant", "parts": [{"type": "tool_call", "id": "c", "name": "find", "arguments": "key"}]}
RESULT = {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c", "response": "found"}]}
STEP = Step(kind="tool", name="find", input="key", result="found")
DIALECTS = {
    "OpenInference": {
        "llm.input_messages.0.message.role": "user",
        "llm.input_messages.0.message.content": "ask",
        "llm.output_messages.0.message.contents.0.message_content.text": "say",
    },
    "OpenLLMetry": {
        "gen_ai.prompt.0.role": "user",
        "gen_ai.prompt.0.content": "ask",
        "gen_ai.completion.0.content": "say",
    },
    "Vercel": {"ai.prompt": '{"system": "rules", "prompt": "ask"}', "ai.response.text": "say"},
    "Langfuse": {"langfuse.observation.input": '"ask"', "langfuse.observation.output": '{"content": "say"}'},
    "MLflow": {"mlflow.spanInputs": '{"question": "ask"}', "mlflow.spanOutputs": '"say"'},
    "ADK": {
        "gcp.vertex.agent.llm_request": json.dumps({"contents": [{"role": "user", "parts": [{"text": "ask"}]}]}),
        "gcp.vertex.agent.llm_response": json.dumps({"content": {"role": "model", "parts": [{"text": "say"}]}}),
    },
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_dialect_gives_the_request_and_the_answer(tmp_path, dialect):
    assert contents(tmp_path, [chat(1, more=DIALECTS[dialect])]) == {task(1): ASKED}


@pytest.mark.parametrize("encode", [as_json, as_jaeger, lambda spans: message(spans).SerializeToString()])
@pytest.mark.parametrize("tools", [[], [tool(3, parent=1)]], ids=["no span", "a span without content"])
def test_history_is_no_request_and_a_tool_is_shown_once(tmp_path, encode, tools):
    history = [said("system", "rules"), said("user", "old"), said("assistant", "older"), said("user", "ask")]
    calls = [
        exchange(2, history, CALL, parent=1),
        exchange(4, [*history, CALL, RESULT], said("assistant", "say"), parent=1),
    ]
    found = contents(tmp_path, encode([agent(1), *calls, *tools]))
    assert found == {task(1): TaskContent(request="ask", answer="say", steps=(STEP,))}


@pytest.mark.parametrize("protobuf", [False, True])
def test_content_may_come_as_log_records_in_another_file(tmp_path, protobuf):
    call, ids = chat(1), as_base64 if protobuf else str
    about = {"traceId": ids(call["trace"]), "spanId": ids(call["id"])}
    user, choice = (
        key_values({"body": body})[0]["value"] for body in ({"content": "ask"}, {"message": {"content": "say"}})
    )
    records = [
        about | {"attributes": key_values({"event.name": "gen_ai.user.message"}), "body": user},
        about | {"eventName": "gen_ai.choice", "body": choice},
    ]
    logs = {"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}
    data = json_format.ParseDict(logs, LogsData()).SerializeToString() if protobuf else json.dumps(logs).encode()
    assert contents(tmp_path, data, [call]) == {task(1): ASKED}


def test_an_export_without_content_says_so_and_still_shows_its_errors(tmp_path):
    thrown = [{"name": "exception", "attributes": key_values({"exception.message": "timed out"})}]
    (content,) = contents(
        tmp_path, [agent(1), chat(2, parent=1), tool(3, parent=1, failed=True, events=thrown)]
    ).values()
    assert (content.request, content.answer, content.errors) == ("", "", ("find failed: timed out",))
    assert "recorded no prompts" in content.note
    assert "CAPTURE_MESSAGE_CONTENT" in content.note


def test_the_runs_own_input_and_output_outrank_a_later_guardrail(tmp_path):
    run = agent(1, more={"input.value": '{"ticket": 7}', "output.value": "say"})
    guard = chat(2, more={"gen_ai.completion": "safe"}, parent=1)
    (content,) = contents(tmp_path, [run, guard]).values()
    assert (content.request, content.answer) == ('{"ticket": 7}', "say")


def test_every_task_unit_shows_its_turns_and_the_next_prompt_of_its_session(tmp_path):
    spans = [
        turn(1, "Refund me", "Sure?"),
        turn(2, "yes", "No", "other"),
        turn(3, "yes", "Done"),
        turn(4, "Wrong card", "Oh"),
    ]
    by_trace = contents(tmp_path, spans)
    assert [by_trace[task(trace)].next_prompt for trace in (1, 2, 3, 4)] == ["yes", "", "Wrong card", ""]
    assert [by_trace[task(trace)].previous_answer for trace in (1, 2, 3, 4)] == ["", "", "Sure?", "Done"]
    joined = contents(tmp_path, spans, task_unit="request")
    assert (joined[task(4)].previous_prompt, joined[task(4)].previous_answer) == ("yes", "Done")
    steps = (Step(kind="message", input="Sure?"), Step(kind="prompt", input="yes"))
    assert set(joined) == {task(1), task(2), task(4)}
    assert joined[task(1)] == TaskContent(request="Refund me", answer="Done", steps=steps, next_prompt="Wrong card")
    for unit in ("session", f"attribute:{SESSION}"):
        whole = contents(tmp_path, spans, task_unit=unit)["s"]
        assert [step.input for step in whole.steps] == ["Sure?", "yes", "Done", "Wrong card"]


def test_calls_that_are_each_a_trace_join_their_request(tmp_path):
    first = exchange(1, [said("user", "ask")], CALL, more={SESSION: "s"})
    second = exchange(2, [said("user", "ask"), CALL, RESULT], said("assistant", "say"), more={SESSION: "s"}, trace=2)
    found = contents(tmp_path, [first, second], task_unit="request")
    assert found == {task(1): TaskContent(request="ask", answer="say", steps=(STEP,))}


def test_joining_without_prompts_warns(tmp_path):
    contents(tmp_path, [chat(1), chat(2, trace=2)])
    assert "joined nothing" in " ".join(reading.read(tmp_path, task_unit="request").warnings)


def test_workers_find_the_same_content(tmp_path, monkeypatch):
    reading.use_smallest_batches(monkeypatch)
    data = b"\n".join(as_json([turn(trace, f"ask {trace}", "say")]) for trace in range(1, 9))
    found = contents(tmp_path, data, processes=2)
    assert [found[task(trace)].request for trace in range(1, 9)] == [f"ask {trace}" for trace in range(1, 9)]
