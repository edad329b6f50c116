import gzip
import json

import pytest

import reading
from ae_kernel import EvidenceError
from claude_code_builders import lines, progress, prompt, read, reply, result, save, session, subagent, tasks, tool
from reading import Step, TaskContent


def say(key, text):
    return reply(key, {"type": "text", "text": text})


def contents(*paths, **options):
    found = reading.content(*paths, source="claude-code", **options)
    assert set(found) == {event.task_id for event in read(*paths, **options).events}
    return {task.removeprefix("2026-03-02-"): content for task, content in found.items()}


def told(content):
    return [(step.kind, step.input) for step in content.steps]


WORK = [
    prompt("p1", "Fix the sum<system-reminder>noise</system-reminder>"),
    say("a", "Looking."),
    reply("b", tool("t", "Bash", command="pytest")),
    result("t", "\x1b[31m1 failed\x1b[0m", error=True),
    reply("c", tool("e", "Edit", file_path="sum.py", old_string="a - b", new_string="a + b")),
    result("e", '{"kept":  "as text"}\n<system-reminder>noise</system-reminder>'),
    say("d", "Fixed."),
    prompt("m", "noise", isMeta=True),
    prompt("x", "<command-name>/cost</command-name>"),
    prompt("y", "<local-command-stdout>noise</local-command-stdout>"),
    prompt("p2", "Still broken"),
]
FORMS = {
    "plain": lambda data: data,
    "gzip": gzip.compress,
    "marked": lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n"),
    "document": lambda data: json.dumps([json.loads(line) for line in data.splitlines()], indent=1).encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_task_shows_its_work_and_none_of_the_clients_noise(tmp_path, form):
    assert contents(save(tmp_path / "s1.jsonl", FORMS[form](lines(*WORK)))) == {
        "p1": TaskContent(
            request="Fix the sum",
            answer="Fixed.",
            files_edited=("sum.py",),
            steps=(
                Step(kind="message", input="Looking."),
                Step(kind="test", name="Bash", input="pytest", result="1 failed", failed=True),
                Step(kind="edit", name="Edit", input="sum.py\n- a - b\n+ a + b", result='{"kept":  "as text"}'),
            ),
            errors=("Bash failed: 1 failed",),
            next_prompt="Still broken",
        )
    }


def test_a_rejected_edit_changes_no_file_and_leaves_no_answer(tmp_path):
    refusal = result("w", "The user doesn't want to proceed with this tool use.", error=True)
    stop = prompt("i", "[Request interrupted by user for tool use]")
    records = [
        prompt("p1"),
        say("a", "I will."),
        reply("b", tool("w", "Write", file_path="a", content="1")),
        refusal,
        stop,
    ]
    content = contents(session(tmp_path, *records))["p1"]
    assert (content.answer, content.files_edited) == ("", ())
    assert content.errors == ("The user rejected Write: a + 1", "The user interrupted the agent.")


def test_a_prompt_typed_during_the_turn_and_half_an_emoji_are_shown(tmp_path):
    queued = {"type": "attachment", "attachment": {"commandMode": "prompt", "prompt": "Use tabs"}}
    content = contents(session(tmp_path, prompt("p1"), queued, say("a", "Done \ud83d")))["p1"]
    assert (told(content), content.answer) == ([("prompt", "Use tabs")], "Done \ufffd")


def test_a_subagents_steps_follow_the_call_that_began_it_once(tmp_path):
    edit = reply("s", tool("e", "Write", file_path="a.py", content="1"))
    records = [reply("a", tool("d", "Task", prompt="Go")), progress("d", "x", edit), result("d", "Wrote", agentId="x")]
    session(tmp_path, prompt("p1"), *records, say("b", "Done."), prompt("p2"), reply("c"))
    subagent(tmp_path, "x", prompt("q", "Go"), edit, result("e", "ok"), say("t", "Wrote"))
    subagent(tmp_path, "w", prompt("r", "Warmup"), say("u", "Ready"))
    found = contents(tmp_path)
    steps = [(step.kind, step.subagent, step.result) for step in found["p1"].steps]
    assert steps == [("tool", False, "Wrote"), ("edit", True, "ok"), ("message", True, "")]
    assert (found["p1"].answer, found["p1"].files_edited, found["p2"].steps) == ("Done.", ("a.py",), ())


def test_a_subagent_without_its_session_is_judged_by_its_own_conversation(tmp_path):
    (content,) = contents(subagent(tmp_path, "x", prompt("q", "Go"), say("t", "Went"))).values()
    assert (content.request, content.answer) == ("Go", "Went")


def test_what_a_fork_copied_is_shown_once_and_in_the_task_that_paid(tmp_path):
    shared = [prompt("p1", "One"), say("a", "First") | {"uuid": "a"}]
    session(tmp_path, *shared)
    session(tmp_path, *shared, prompt("p2", "Two"), say("b", "Second"), name="s2")
    assert contents(tmp_path)["p1"] == TaskContent(request="One", answer="First", next_prompt="Two")
    assert contents(tmp_path, task_unit="session")["s2"] == TaskContent(request="Two", answer="Second")


def test_a_run_says_that_it_lacks_the_prompt_and_how_it_ended(tmp_path):
    records = [
        {"type": "system", "subtype": "init"},
        say("a", "Half"),
        {"type": "result", "subtype": "error_max_turns"},
    ]
    data = "".join(json.dumps(record | {"session_id": "r"}) + "\n" for record in records)
    (content,) = contents(save(tmp_path / "run.jsonl", data.encode())).values()
    assert (content.request, content.answer, content.errors) == ("", "Half", ("The run ended with error_max_turns.",))
    assert "--replay-user-messages" in content.note


def test_follow_ups_join_the_task_before_only_when_asked(tmp_path):
    pictured = [{"type": "text", "text": "yes"}, {"type": "image"}]
    turns = [
        prompt("p0", "continue"),
        reply("z"),
        prompt("p1", "Plan it"),
        say("a", "Shall I?"),
        prompt("p2", "Yes, go ahead"),
    ]
    path = session(tmp_path, *turns, say("b", "Done."), prompt("p3", pictured), reply("c"))
    assert list(tasks(read(path))) == ["p1", "p2", "p3", "p0"]
    assert tasks(read(path, task_unit="request")) == {"p0": ["z"], "p1": ["a", "b"], "p3": ["c"]}
    content = contents(path, task_unit="request")["p1"]
    assert told(content) == [("message", "Shall I?"), ("prompt", "Yes, go ahead")]
    assert (content.request, content.answer, content.next_prompt) == ("Plan it", "Done.", "yes\n[image]")


def test_a_session_may_grow_after_it_was_opened_but_not_be_rewritten(tmp_path):
    first = [prompt("p1", "One"), say("a", "First")]
    grown, rewritten = (reading.content(session(tmp_path, *first)) for _ in range(2))
    session(tmp_path, *first, prompt("p2"), say("b", "Second"))
    assert grown["2026-03-02-p1"].answer == "First"
    session(tmp_path, prompt("p9"), say("z", "Other"))
    with pytest.raises(EvidenceError, match="rewritten"):
        rewritten["2026-03-02-p1"]
