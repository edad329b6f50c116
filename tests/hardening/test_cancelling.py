"""A cancelled command leaves no draft and no scratch folder, and the next run removes the draft of a killed one."""

import signal
import sys
from pathlib import Path

import pytest
from real_process import ended, started

from ae_adapters.io.writing import write_atomic
from builders import evidence, write_folder

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals")

EXPORT = Path(__file__).parents[2] / "examples/claude-code"
ENDINGS = [("SIGINT", 130), ("SIGTERM", -15), ("SIGHUP", -1)]
AT_EVENTS = """
import sys
def watch(event, details):
    if event in {events!r} and {place!r} in str(details[0]):
        os.killpg(0, signal.{name})
sys.addaudithook(watch)
"""
WHILE_WORKERS_WRITE = """
import itertools, multiprocessing
from ae_adapters.io.executor import Executor
os.sched_getaffinity = lambda _: range(2)
def fill(scratch):
    for number in itertools.count() if scratch else ():
        assert multiprocessing.parent_process()
        open(f"{{scratch}}/{{number}}", "w").close()
def run(args):
    with Executor(2, scratch_in="scratch") as executor:
        scratch = executor.scratch
        results = executor.map(fill, [None, scratch], 100)
        next(results)
        while len(os.listdir(scratch)) < 500:
            pass
        os.killpg(0, signal.{name})
import ae_cli.commands.running
ae_cli.commands.running.run = run
"""


def at(name, place, events=("os.rename",)):
    return AT_EVENTS.format(name=name, place=place, events=events)


def hidden(folder):
    return list(folder.rglob(".*"))


@pytest.mark.parametrize(("name", "code"), ENDINGS)
@pytest.mark.parametrize("events", [("os.rename",), ("os.rename", "os.remove")], ids=["once", "again while cleaning"])
def test_cancelled_content_leaves_nothing(tmp_path, name, code, events):
    process = started(["content", EXPORT, "--out", "content.jsonl"], tmp_path, at(name, ".content", events))
    assert (ended(process), list(tmp_path.iterdir())) == ((code, ""), [])


def test_a_hangup_is_still_ignored_under_nohup(tmp_path):
    prelude = "signal.signal(signal.SIGHUP, signal.SIG_IGN)" + at("SIGHUP", ".content")
    assert ended(started(["content", EXPORT, "--out", "content.jsonl"], tmp_path, prelude))[0] == 0


@pytest.mark.parametrize(("name", "code"), ENDINGS)
def test_cancelled_parquet_runs_leave_no_scratch_and_no_draft(cli, tmp_path, name, code):
    pytest.importorskip("pyarrow")
    cli("convert", write_folder(tmp_path / "five", evidence(30)), "--format=parquet", "--out", tmp_path / "table")
    (tmp_path / "scratch").mkdir()
    for line, place in (
        ("evaluate table --scratch scratch", "scratch/"),
        ("convert five --format=parquet --out new", ".draft-"),
    ):
        assert ended(started(line.split(), tmp_path, at(name, place, ("open",)))) == (code, "")
    assert (hidden(tmp_path), list(tmp_path.glob("scratch/*"))) == ([], [])


@pytest.mark.parametrize(("name", "code"), ENDINGS)
def test_workers_end_before_their_scratch_folder_is_removed(tmp_path, name, code):
    pytest.importorskip("pyarrow")
    (tmp_path / "scratch").mkdir()
    process = started(["capabilities"], tmp_path, WHILE_WORKERS_WRITE.format(name=name))
    assert (ended(process), list(tmp_path.glob("scratch/*"))) == ((code, ""), [])


@pytest.mark.parametrize(
    "words", [("content", EXPORT), ("convert", "five", "--format=parquet")], ids=["file", "folder"]
)
def test_the_next_run_removes_the_draft_of_a_killed_one(cli, tmp_path, monkeypatch, words):
    pytest.importorskip("pyarrow")
    monkeypatch.chdir(tmp_path)
    write_folder(tmp_path / "five")
    assert ended(started([*words, "--out", "target"], tmp_path, at("SIGKILL", "target")))[0] == -signal.SIGKILL
    assert hidden(tmp_path)
    assert (cli(*words, "--out", "target").code, hidden(tmp_path)) == (0, [])


def test_a_draft_that_is_still_being_written_is_left_alone(tmp_path):
    target = tmp_path / "report.md"
    write_atomic(target, b"slow", last_check=lambda: write_atomic(target, b"quick"))
    assert (target.read_bytes(), hidden(tmp_path)) == (b"slow", [])
