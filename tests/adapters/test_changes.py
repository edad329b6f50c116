"""The task unit `change`: a session's prompts up to and including each commit."""

import csv
import json
from collections import Counter

import pytest

import agent_economics as ae
import coding_agent_builders as other
import reading
from ae_adapters.families.sessions.tool_calls import attempt_of
from claude_code_builders import prompt, read, reply, result, save, session, subagent, tasks, tool

COMMIT, MADE = "git add . && git commit -m 'Fix the cart'", "[main 1a2b3c4] Fix the cart\n 1 file changed"


@pytest.mark.parametrize(
    "command",
    [
        COMMIT,
        'git -C "my shop" -c user.name=Kim --no-pager commit --amend',
        "cd shop; HUSKY=0 /usr/bin/git commit -am done",
        "git add -A \\\n  && git \\\n commit -m x",
        'git commit -m "$(cat <<\'EOF\'\nSay "don\'t" to --dry-run\nEOF\n)"',
        "cat <<EOF | git commit -F -\nFix it\nEOF",
        "# it's ready\nif make test; then git commit -m 'x'; fi",
        "bash -lc 'git add . && git commit -m x'",
        "(cd shop && git commit)",
        ["bash", "-lc", COMMIT],
        ["git", "commit", "-m", "a b"],
    ],
)
def test_a_command_that_commits(command):
    assert attempt_of("shell", {"command": command}).commits


@pytest.mark.parametrize(
    "command",
    [
        "echo git commit",
        "grep -r 'x; git commit' docs",
        "git log --grep commit",
        "git commit --dry-run",
        "git commit-tree abc",
        "ls # and then; git commit",
        "python - <<'EOF'\ngit commit -m x\nEOF",
        'gh pr create --body "Run this:\ngit commit"',
        "cat notes.txt 2> errors.txt",
    ],
)
def test_a_command_that_only_mentions_a_commit(command):
    assert attempt_of("Bash", {"command": command}) is None


def turn(name, command=None, output=MADE, error=False, edits=False):
    records = [prompt(name, f"Ask {name}")]
    if edits:
        records += [reply(f"{name}e", tool(f"{name}e", "Edit", file_path="cart.py")), result(f"{name}e", error=error)]
    if command:
        records += [reply(f"{name}c", tool(name, "Bash", command=command)), result(name, output, error)]
    return [*records, reply(name, {"type": "text", "text": f"Did {name}"})]


def changes(folder):
    """The prompts of each task, by its first."""
    found = tasks(read(folder, task_unit="change"))
    return {task: "".join(key for key in keys if len(key) == 1) for task, keys in found.items()}


@pytest.mark.parametrize(
    ("command", "output", "error", "is_commit"),
    [
        (COMMIT, MADE, False, True),
        (COMMIT, "Exit code 1\nruff....Failed", True, False),
        (f"{COMMIT} && git push", f"{MADE}\nerror: failed to push", True, True),
        (f"{COMMIT} | tail -3", "nothing to commit, working tree clean", False, False),
        (f"{COMMIT} 2>&1 | tail", "ruff...Failed\n- hook id: ruff", False, False),
        ("git commit -qm x && git status", "nothing to commit, working tree clean", False, True),
    ],
)
def test_only_a_commit_that_was_made_ends_a_change(command, output, error, is_commit, tmp_path):
    session(tmp_path, *turn("a"), *turn("b", command, output, error), *turn("c", edits=True))
    assert changes(tmp_path) == ({"a": "ab", "c": "c"} if is_commit else {"a": "abc"})


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        (turn("c", "git push"), {"a": "abc"}),
        (turn("c", edits=True, error=True), {"a": "abc"}),
        (turn("c", edits=True), {"a": "a", "b": "bc"}),
        (turn("c", "sed -i s/a/b/ cart.py"), {"a": "a", "b": "bc"}),
    ],
)
def test_prompts_after_the_last_commit_join_it_if_they_edit_no_file(last, expected, tmp_path):
    session(tmp_path, *turn("a", COMMIT), *turn("b"), *last)
    assert changes(tmp_path) == expected


def test_a_subagents_commit_ends_the_change_of_the_prompt_that_started_it(tmp_path):
    delegation = (reply("bd", tool("d", "Agent", prompt="Commit")), result("d", agentId="x"))
    session(tmp_path, *turn("a"), *turn("b"), *delegation, *turn("c", edits=True))
    subagent(tmp_path, "x", prompt("x", "Commit"), reply("xc", tool("x", "Bash", command=COMMIT)), result("x", MADE))
    assert changes(tmp_path) == {"a": "ab", "c": "c"}


@pytest.mark.parametrize(("output", "expected"), [(MADE, {"a": "a", "b": "b"}), ("fatal: no", {"a": "ab"})])
def test_the_persons_own_commit_ends_a_change(output, expected, tmp_path):
    own = prompt("in", f"<bash-input>{COMMIT}</bash-input>"), prompt("out", f"<bash-stdout>{output}</bash-stdout>")
    session(tmp_path, *turn("a", edits=True), *own, *turn("b", edits=True))
    assert changes(tmp_path) == expected


def test_a_resumed_copy_takes_the_prompts_that_led_to_its_commit(tmp_path):
    history = [*turn("a", COMMIT), *turn("b")]
    session(tmp_path, *history)
    session(tmp_path, *history, *turn("c", COMMIT), name="s2")
    assert changes(tmp_path) == {"a": "a", "b": "bc"}


def test_a_growing_session_keeps_its_ids_and_labels_and_marks_only_the_change_that_moved(tmp_path):
    def rows_after(*records):
        ae.init(session(tmp_path / "in", *records), out=tmp_path / "out", task_unit="change")
        rows = csv.DictReader(sheet.read_text("utf-8-sig").splitlines())
        return {row["task_id"][-1]: (row["acceptable"], row.get("stale_label", "")) for row in rows}

    sheet, history = tmp_path / "out/outcomes.csv", [*turn("a"), *turn("b", COMMIT), *turn("c", COMMIT), *turn("d")]
    assert rows_after(*history) == {"a": ("", ""), "c": ("", "")}
    sheet.write_bytes(sheet.read_bytes().replace(b",,,,,,", b",yes,,,,,"))
    assert rows_after(*history, *turn("e", COMMIT)) == {"a": ("yes", ""), "c": ("yes", "yes"), "d": ("", "")}


def calls_by_task(path, **options):
    events = reading.read(path, task_unit="change", **options).events
    return list(Counter(event.task_id for event in events if event.event_type == "model").values())


def codex_call(name, given, output):
    call = other.item("function_call", name=name, arguments=given if name == "exec" else json.dumps(given), call_id="c")
    return call, other.item("function_call_output", call_id="c", output=output)


RUNNING = codex_call("exec_command", {"cmd": COMMIT}, "Process running with session ID 7\nOutput:")
PATCH = codex_call("shell", {"command": ["apply_patch", "*** Begin Patch"]}, "Success")


@pytest.mark.parametrize(
    ("work", "expected"),
    [
        (codex_call("exec_command", {"cmd": COMMIT}, f"Process exited with code 0\n{MADE}"), [2, 1]),
        (codex_call("exec_command", {"cmd": COMMIT}, "Process exited with code 128"), [3]),
        (codex_call("shell", {"command": ["bash", "-lc", COMMIT]}, "exec command rejected by user"), [3]),
        (codex_call("exec", f"text(await tools.exec_command({{cmd: {json.dumps(COMMIT)}}}))", MADE), [2, 1]),
        ((*RUNNING, *codex_call("write_stdin", {"session_id": 7}, f"Process exited with code 0\n{MADE}")), [2, 1]),
        ((*RUNNING, *codex_call("write_stdin", {"session_id": 7}, "Process exited with code 1")), [3]),
    ],
)
@pytest.mark.parametrize("by_subagent", [False, True])
def test_changes_in_codex(work, expected, by_subagent, tmp_path, monkeypatch):
    reading.use_smallest_batches(monkeypatch)
    if by_subagent:
        save(tmp_path / "child.jsonl", other.rollout(9, *other.turn(10), *work, source=other.child_of(1)))
    second = (*other.turn(3), *(other.spawn(9) if by_subagent else work), other.count(2))
    records = (*other.turn(2), other.count(1), *second, *other.turn(4), *PATCH, other.count(3))
    save(tmp_path / "main.jsonl", other.rollout(1, *records))
    assert calls_by_task(tmp_path, detail=False, processes=2) == expected


@pytest.mark.parametrize(("output", "expected"), [(f"Output: {MADE}", [2, 1]), ("Output: no\nExit Code: 1", [3])])
def test_changes_in_gemini_cli(output, expected, tmp_path):
    def using(key, name, text, **arguments):
        answer = [{"functionResponse": {"response": {"output": text}}}]
        call = {"id": key, "name": name, "args": arguments, "status": "success", "result": answer}
        return other.asked(f"ask-{key}"), other.answered(key, toolCalls=[call])

    turns = (
        *using("a", "read_file", "", file_path="cart.py"),
        *using("b", "run_shell_command", output, command=COMMIT),
        *using("c", "replace", "Done", file_path="cart.py"),
    )
    assert calls_by_task(save(tmp_path / "chat.json", other.document(*turns))) == expected


def test_content_has_the_turn_before_the_task(tmp_path):
    session(tmp_path / "claude", *turn("a"), *turn("b", COMMIT), *turn("c", edits=True))
    first, second = reading.content(tmp_path / "claude", task_unit="change").values()
    assert (first.previous_prompt, second.previous_prompt, second.previous_answer) == ("", "Ask b", "Did b")
    chat = other.document(other.asked("u", "Plan it"), other.answered("a"), other.asked("v"), other.answered("b"))
    first, second = reading.content(save(tmp_path / "chat.json", chat)).values()
    assert (first.previous_prompt, second.previous_prompt, second.previous_answer) == ("", "Plan it", "Done")


@pytest.mark.parametrize(
    ("edits", "unit", "files", "is_suggested"),
    [(2, None, 1, True), (6, None, 1, False), (2, "request", 1, False), (2, None, 8, False)],
)
def test_init_suggests_it_when_many_prompts_edit_nothing(edits, unit, files, is_suggested, tmp_path):
    turns = [turn(name, edits=number < edits) for number, name in enumerate("abcdefgh")]
    for number in range(files):
        session(tmp_path / "in", *(record for each in turns[number::files] for record in each), name=f"s{number}")
    text = " ".join(ae.init(tmp_path / "in", out=tmp_path / "out", task_unit=unit).lines)
    assert ("6 of 8 prompts" in text) is ("--task-unit change" in text) is is_suggested
