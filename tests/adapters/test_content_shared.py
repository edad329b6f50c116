import json

import pytest

from ae_adapters.reading.content import OnDemand, Step, TaskContent, shortened
from ae_adapters.reading.follow_ups import is_follow_up
from ae_adapters.reading.messages import Text, ToolCall, ToolResult, parts_in
from ae_adapters.reading.tool_kinds import tool_use

ARGUMENTS = {"q": 1}
CONVERSATIONS = {
    "OpenAI chat": [
        {"role": "user", "content": "ask"},
        {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "find", "arguments": ARGUMENTS}}]},
        {"role": "tool", "tool_call_id": "c", "content": [{"type": "text", "text": "found"}]},
        {"choices": [{"message": {"role": "assistant", "content": "say"}}]},
    ],
    "OpenAI responses": [
        {"role": "user", "content": [{"type": "input_text", "text": "ask"}]},
        {"type": "reasoning", "content": "hidden"},
        {"type": "function_call", "id": "fc", "call_id": "c", "name": "find", "arguments": ARGUMENTS},
        {"type": "function_call_output", "call_id": "c", "output": "found"},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "say"}]},
    ],
    "Anthropic": [
        {"role": "user", "content": "ask"},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "find", "input": ARGUMENTS}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": "found"}]},
        {"role": "assistant", "content": [{"type": "thinking", "text": "hidden"}, {"type": "text", "text": "say"}]},
    ],
    "Gemini": [
        {"role": "user", "parts": [{"text": "ask"}]},
        {"role": "model", "parts": [{"function_call": {"id": "c", "name": "find", "args": ARGUMENTS}}]},
        {"role": "user", "parts": [{"function_response": {"id": "c", "response": "found"}}]},
        {"content": {"role": "model", "parts": [{"text": "hidden", "thought": True}, {"text": "say"}]}},
    ],
    "Bedrock": [
        {"role": "user", "content": [{"text": "ask"}]},
        {"role": "assistant", "content": [{"toolUse": {"toolUseId": "c", "name": "find", "input": ARGUMENTS}}]},
        {"role": "user", "content": [{"toolResult": {"toolUseId": "c", "content": [{"text": "found"}]}}]},
        {"role": "assistant", "content": [{"text": "say"}]},
    ],
    "GenAI conventions": [
        {"role": "user", "parts": [{"type": "text", "content": "ask"}]},
        {"role": "assistant", "parts": [{"type": "tool_call", "id": "c", "name": "find", "arguments": ARGUMENTS}]},
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c", "response": "found"}]},
        {"role": "assistant", "parts": [{"type": "text", "content": "say"}]},
    ],
    "LangChain": [
        ["human", "ask"],
        {"type": "ai", "data": {"content": "", "tool_calls": [{"id": "c", "name": "find", "args": ARGUMENTS}]}},
        {"type": "constructor", "kwargs": {"type": "tool", "tool_call_id": "c", "content": "found"}},
        {"type": "constructor", "kwargs": {"type": "ai", "content": "say"}},
    ],
}


@pytest.mark.parametrize("shape", CONVERSATIONS)
def test_every_shape_gives_the_same_conversation(shape):
    expected = [
        Text("user", "ask"),
        ToolCall("c", "find", ARGUMENTS),
        ToolResult("c", "found"),
        Text("assistant", "say"),
    ]
    assert parts_in(json.dumps({"messages": CONVERSATIONS[shape]}), "user") == expected


@pytest.mark.parametrize(
    "command",
    [
        "pytest",
        "cd a && uv run pytest -q | tail",
        "CI=1 npm run test:unit",
        ".venv/bin/python -m unittest",
        "go test ./...",
    ],
)
def test_a_command_that_starts_a_test_runner_is_a_test(command):
    assert tool_use("Bash", {"command": command})[:2] == ("test", command)


@pytest.mark.parametrize(
    "command",
    [
        "pip install pytest",
        "cat pytest.ini",
        "test -f a",
        'git commit -m "a; pytest"',
        "cat <<E\npytest\nE",
        "make testdata",
    ],
)
def test_a_command_that_only_names_one_is_not(command):
    assert tool_use("Bash", {"command": command})[:2] == ("command", command)


def test_edits_name_their_files_and_other_tools_do_not():
    patch = "*** Begin Patch\n*** Update File: a.py\n*** Add File: b.py\n"
    assert tool_use("apply_patch", patch) == ("edit", patch, ("a.py", "b.py"))
    assert (
        tool_use("MultiEdit", {"file_path": "a", "edits": [{"old_string": "1", "new_string": "2"}]}).input
        == "a\n- 1\n+ 2"
    )
    assert tool_use("str_replace_editor", {"command": "view", "path": "a"}).files == ()
    assert tool_use("TodoWrite", {"path": "a"}).kind == "tool"
    assert tool_use("shell", '{"command": ["bash", "-lc", "ls -a"]}')[:2] == ("command", "ls -a")


@pytest.mark.parametrize(
    "prompt",
    [
        "y",
        "Yes, go ahead.",
        "continue please",
        "No, try again",
        "thanks!",
        "Let's do it",
        "Sí",
        "vas-y",
        "好的，继续。",  # noqa: RUF001
        "ДА",
    ],
)
def test_a_follow_up_holds_only_known_phrases(prompt):
    assert is_follow_up(prompt)


@pytest.mark.parametrize(
    "prompt",
    [
        "",
        "...",
        "Yes, and update the docs.",
        "continue with the parser",
        "that is wrong",
        "ok?",
        "/continue",
        "go test",
        "ok " * 30,
    ],
)
def test_any_other_word_makes_a_request(prompt):
    assert not is_follow_up(prompt)


def test_a_shortened_text_keeps_both_ends_within_the_limit():
    text = "start" + "x" * 500 + "end"
    short = shortened(TaskContent(request=text, answer="a", steps=(Step(kind="test", result=text),)), 100)
    assert short.request == short.steps[0].result
    assert (len(short.request), short.request[:5], short.request[-3:], short.answer) == (100, "start", "end", "a")
    assert "508 characters" in short.request


def test_only_a_lookup_loads():
    loaded = []
    values = OnDemand(["a", "b"], lambda task: loaded.append(task) or task.upper())
    assert (list(values), "a" in values, values.get("c"), loaded) == (["a", "b"], True, None, [])
    assert (values["b"], loaded) == ("B", ["b"])
