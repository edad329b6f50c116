"""Reading a task on the Label screen."""

import json
import shutil

import pytest
from tui_driver import HOSTILE, SPELT_OUT, WIDE, reviewing

from agent_economics.reviewing.review import Review
from builders import ROOT, evidence, outcome, write_folder
from reading import Step, TaskContent

LONG = TaskContent(
    request="".join(f"Requirement {number}\n" for number in range(300)),
    answer="I mended the parser. " * 400 + "Finis.",
    next_prompt="No, it still crashes.",
    files_edited=("src/parser.py",),
    steps=(
        Step(kind="edit", name="Edit", input="src/parser.py", result="Updated"),
        Step(kind="test", name="Bash", input="pytest", result="a Needle\n" + "..\n" * 90 + "1 failed", failed=True),
        Step(kind="command", name="Bash", input="grep needle notes.txt", rejected=True, failed=True),
    ),
    errors=("Bash: exit code 1",),
)


@pytest.fixture
def showing(tmp_path, monkeypatch):
    def start(content, **settings):
        monkeypatch.setattr(Review, "content", lambda *_: lambda task_id: content)
        folder = write_folder(tmp_path / "desk", evidence(2, outcomes=[outcome("t00", None), outcome("t01", None)]))
        return reviewing(folder, **settings)

    return start


@pytest.mark.parametrize("size", [(80, 24), WIDE])
def test_the_request_the_answer_and_the_next_prompt_share_the_first_screen(size, showing):
    with showing(LONG, size=size) as user:
        first = user.press("3")
        assert all(words in first for words in ("Requirement 0", "I mended", "still crashes", "last test failed"))
        assert "Finis." not in first
        last = user.press("end")
        places = [last.index(words) for words in ("src/parser.py", "2. Test FAILED", "1 failed", "REFUSED", "code 1")]
        assert places == sorted(places)
        assert "Requirement 15" in user.press("home enter")
        assert "Requirement" not in user.press("tab") and "Final answer" in user.text
        assert "Requirement 0" in user.press("shift+tab")


def test_a_search_finds_folded_text_and_goes_round_and_its_letters_label_nothing(showing):
    with showing(LONG) as user:
        assert "Match 1 of 2" in user.press("3 / n e e d l e") and "a Needle" in user.text
        assert "Match 2 of 2" in user.press("enter n") and "grep needle" in user.text
        assert "Match 1 of 2" in user.press("enter") and "Match 2 of 2" in user.press("N")
        assert "No match" in user.press("/ ( y") and "0 of 2 labelled" in user.press("escape")
        assert "Requirement 0" in user.press("/ a enter y") and "Enter unfolds" in user.text
        assert "Match" not in user.text and "2 of 2 labelled" in user.press("n")


def test_a_match_may_cross_the_end_of_a_row_and_wide_letters_are_all_shown(showing):
    with showing(TaskContent(request="a" * 70 + "-seam-of-two-rows", answer="\u6f22" * 100)) as user:
        assert user.press("3").count("\u6f22") == 100
        assert "Match 1 of 1" in user.press(f"/ {' '.join('seam-of-two-rows')}")


def test_every_part_of_a_task_stays_text(showing):
    step = Step(kind="tool", name=HOSTILE, input=HOSTILE, result=HOSTILE)
    texts = dict.fromkeys(("request", "answer", "next_prompt", "note"), HOSTILE)
    with showing(TaskContent(**texts, files_edited=(HOSTILE,), errors=(HOSTILE,), steps=(step,)), size=WIDE) as user:
        assert user.press("3").count(SPELT_OUT) == user.press("enter").count(SPELT_OUT) == 9


def test_without_a_source_it_says_what_to_pass(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with reviewing(write_folder(tmp_path / "my desk").name) as user:
        assert "agent-economics review 'my desk' --source EXPORT" in user.press("4")


@pytest.mark.parametrize("unit", ["prompt", "request", "session"])
def test_content_is_found_whatever_the_task_unit_of_init_and_is_never_stored(unit, tmp_path, cli, monkeypatch):
    source, folder = shutil.copytree(ROOT / "examples/claude-code", tmp_path / "source"), tmp_path / "mine"
    transcript = next(source.glob("*.jsonl"))
    records = [json.loads(row) for row in transcript.read_bytes().splitlines()]
    prompts = [row["message"] for row in records if row["type"] == "user" and type(row["message"]["content"]) is str]
    prompts[0]["content"], prompts[1]["content"] = "a secret", "continue"
    transcript.write_text("".join(f"{json.dumps(row)}\n" for row in records))
    cli("init", source, "--out", folder, "--task-unit", unit)
    monkeypatch.chdir(folder)
    with reviewing(folder, "--source", source) as user:
        assert "a secret" in user.press("3")
        assert ("The user went on" in user.text) == (unit != "prompt")
        user.press("y 1 x enter")
    assert (folder / "report.md").exists()
    assert not [path for path in folder.iterdir() if b"secret" in path.read_bytes()]


def test_a_task_that_the_source_lacks_is_said_to_be_absent(tmp_path):
    with reviewing(write_folder(tmp_path), "--source", ROOT / "examples/claude-code") as user:
        assert "has no task with this ID" in user.press("4")
