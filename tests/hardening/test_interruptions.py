"""A kill, a full disk, a closed pipe and Ctrl-C, each in a real process."""

import os
import shutil
import signal
import sys
from itertools import count
from pathlib import Path

import pytest
from reader_cases import SETTINGS, TERMS, prepare, results
from real_process import caps, ended, started

from builders import evidence, write_csv, write_folder, write_json, write_study

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and resource limits")

# Each command runs on `old`, and then on `new` into the same place. A new report is a refusal.
WRITERS = {
    "evaluate": "evaluate {}/refused.json --output out/report.md",
    "convert": "convert {}/five --out out/bundle.json",
    "init": "init {}/five/traces.csv --out out",
    "plan-tasks": f"plan --tasks {{}}/tasks.csv --reference now --arm lean {TERMS} --out out",
    "plan-results": f"plan {{}}/results.csv --reference now {TERMS} {SETTINGS} --out out",
    "frontier": "frontier {}/study --output-dir out",
    "compare": "compare {}/refused.csv --reference now --output-dir out",
}
KILL_AT_STEP = """
import itertools, sys
steps = itertools.count()
def watch(event, details):
    if event in ("os.chmod", "os.rename", "os.remove") and "/out/" in str(details[0]) and next(steps) == {}:
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(watch)
"""
LABEL = """
from pathlib import Path
from ae_adapters import ReadOptions
from ae_adapters.store.workspace import labelling
from ae_adapters.store.workspace import outcome_sheet
labelling.Labelling(outcome_sheet.OutcomeSheet(Path("out/outcomes.csv"), ReadOptions())).label("t00", False)
"""


def held(folder, pattern="[!.]*"):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob(pattern) if path.is_file()}


@pytest.fixture(params=WRITERS)
def rewrite(request, tmp_path, cli, monkeypatch):
    """The second command, and what `out` holds before and after it. `before` is a copy of the first."""
    monkeypatch.chdir(tmp_path)
    prepare(tmp_path)
    for folder, size in ((Path("old"), 2), (Path("new"), 3)):
        sound = folder.name == "old"
        write_folder(folder / "five", evidence(size))
        write_json(folder / "refused.json", evidence() if sound else {})
        write_study(folder / "study", seed=5 if sound else None)
        write_csv(folder / "tasks.csv", [{"task_id": n, "rubric_version": 1, "input": n} for n in range(size)])
        rows = results("now", calls=size) + results("lean", calls=size)
        write_csv(folder / "results.csv", rows)
        write_csv(folder / "refused.csv", rows if sound else rows[1:])
    assert cli(*WRITERS[request.param].format("old").split()).code == 0
    shutil.copytree("out", "before")
    cli(*(words := WRITERS[request.param].format("new").split()))
    old, new = held(Path("before")), held(Path("out"))
    assert old != new
    return words, old, new


def restore():
    shutil.rmtree("out")
    shutil.copytree("before", "out")


def test_a_kill_at_any_step_leaves_whole_files_of_one_run(rewrite, cli):
    words, old, new = rewrite
    for step in count():
        restore()
        if ended(started(words, ".", KILL_AT_STEP.format(step)))[0] != -signal.SIGKILL:
            break
        left = held(Path("out"))
        if words[0] == "init":  # its files hold what users typed, so none is ever absent
            assert all(left[path] in (old[path], new[path]) for path in old)
        else:
            assert left and (left.items() <= old.items() or left.items() <= new.items())
        cli(*words)
        assert held(Path("out")) == new
    assert step > 1


@pytest.mark.parametrize("room", ["none", "for all but the largest file"])
def test_a_full_disk_leaves_the_old_files_and_no_draft(rewrite, room):
    words, old, new = rewrite
    restore()
    size = 1 if room == "none" else max(len(new[path]) for path in new if new[path] != old[path]) - 1
    code, errors = ended(started(words, ".", caps(FSIZE=size)))
    assert (code, "cannot be written" in errors, held(Path("out"), "*")) == (2, True, old)


def test_a_kill_while_labelling_leaves_the_old_sheet_or_the_new(tmp_path):
    sheet = write_folder(tmp_path / "out") / "outcomes.csv"
    old, seen = sheet.read_bytes(), set()
    for step in count():
        sheet.write_bytes(old)
        for draft in sheet.parent.glob(".*.tmp"):  # removing it would be one more step
            draft.unlink()
        code, _ = ended(started(["--version"], tmp_path, KILL_AT_STEP.format(step) + LABEL))
        seen.add(sheet.read_bytes())
        if code != -signal.SIGKILL:
            break
    assert seen == {old, old.replace(b"t00,true", b"t00,no")}


@pytest.fixture
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


@pytest.mark.parametrize(
    "line",
    [
        "--help",
        "capabilities",
        "evaluate five",
        "evaluate five --output /dev/stdout",
        "convert five --out /dev/stdout",
        "usage five --format json",
    ],
)
def test_a_closed_pipe_ends_quietly(tmp_path, closed_pipe, line):
    write_folder(tmp_path / "five")
    assert ended(started(line.split(), tmp_path, stdout=closed_pipe)) == (0, "")


@pytest.mark.parametrize("stream", ["closed pipe", "full disk", "absent"])
def test_a_refusal_replaces_a_green_report_though_nothing_can_be_printed(tmp_path, closed_pipe, stream):
    (tmp_path / "report.md").write_text("# SCALE")
    prelude = "import sys; sys.stdout = sys.stderr = None" * (stream == "absent")  # as Python starts without them
    with Path("/dev/full").open("w") as full:
        sink = full if stream == "full disk" else closed_pipe
        process = started(["evaluate", "none.json", "--output=report.md"], tmp_path, prelude, stdout=sink, stderr=sink)
    assert (ended(process)[0], "INCOMPLETE" in (tmp_path / "report.md").read_text()) == (2, True)


# Small pieces make a small file a large one.
IN_PIECES = """
import multiprocessing, time
from ae_adapters.store.bundles import parallel_read as pieces
os.sched_getaffinity = lambda _: range(2)
pieces.PIECE_BYTES = 500
"""
# The piece that holds the task does the action, and no piece from there on ever ends. The pieces before it do end,
# since an error waits for its turn.
IN_WORKERS = """
add_normal = pieces._Collector.add_normal
def stuck(collector, columns):
    assert multiprocessing.parent_process(), "the piece is not read in a worker"
    if {task!r} in columns["task_id"]:
        {action}
    if max(columns["task_id"]) >= {task!r}:
        time.sleep(1000)
    add_normal(collector, columns)
pieces._Collector.add_normal = stuck
"""


def in_a_worker(action, task="t00"):
    return IN_PIECES + IN_WORKERS.format(action=action, task=task)


CTRL_C = "os.killpg(0, signal.SIGINT)"


@pytest.mark.parametrize(
    ("sent", "code"),
    [
        (CTRL_C, 130),
        ("os.kill(os.getppid(), signal.SIGINT)", 130),
        ("os.kill(os.getppid(), signal.SIGTERM)", -signal.SIGTERM),
        ("os.kill(os.getppid(), signal.SIGKILL)", -signal.SIGKILL),
    ],
    ids=["Ctrl-C", "interrupt", "terminate", "kill"],
)
def test_a_signal_while_workers_run_ends_them_all_quietly(tmp_path, sent, code):
    write_folder(tmp_path, evidence(300))
    assert ended(started(["evaluate", "."], tmp_path, in_a_worker(sent))) == (code, "")


@pytest.mark.parametrize("side", ["after_in_child", "after_in_parent"])
def test_ctrl_c_as_a_worker_starts_ends_quietly(tmp_path, side):
    write_folder(tmp_path, evidence(300))
    prelude = in_a_worker("pass") + f"os.register_at_fork({side}=lambda: {CTRL_C})"
    assert ended(started(["evaluate", "."], tmp_path, prelude)) == (130, "")


def test_ctrl_c_while_the_program_loads_ends_quietly(tmp_path):
    prelude = f"import sys; sys.addaudithook(lambda event, of: event == 'import' and of[0] == 'msgspec' and {CTRL_C})"
    assert ended(started(["capabilities"], tmp_path, prelude)) == (130, "")


def test_ctrl_c_while_the_module_loads_ends_quietly(tmp_path):
    hook = f"sys.addaudithook(lambda event, of: event == 'import' and of[0] == 'msgspec' and {CTRL_C})"
    prelude = f"import runpy, sys; {hook}; runpy.run_module('agent_economics', run_name='__main__')"
    assert ended(started(["capabilities"], tmp_path, prelude)) == (130, "")


KILLED_WHILE_SENDING = """
from multiprocessing.connection import Connection
send = Connection._send
def half(self, data):
    if multiprocessing.parent_process() and len(data) > 100:
        send(self, data[: len(data) // 2])
        os.kill(os.getpid(), signal.SIGKILL)
    send(self, data)
Connection._send = half
"""


@pytest.mark.parametrize(
    "prelude",
    [
        in_a_worker("os.kill(os.getpid(), signal.SIGKILL)"),
        in_a_worker("raise MemoryError"),
        in_a_worker("raise MemoryError", task="t09"),
        IN_PIECES + KILLED_WHILE_SENDING,
    ],
    ids=["killed at work", "out of memory", "out of memory in a later piece", "killed while sending"],
)
def test_a_worker_that_dies_gives_a_refusal(tmp_path, prelude):
    write_folder(tmp_path, evidence(300))
    code, errors = ended(started(["evaluate", "."], tmp_path, prelude))
    assert (code, errors.count("\n"), "does not fit in memory" in errors) == (2, 1, True)


def test_a_system_that_allows_no_more_processes_gets_one_pass(tmp_path):
    write_folder(tmp_path, evidence(300))
    prelude = IN_PIECES + "def refuse(): raise BlockingIOError\nos.fork = refuse"
    assert ended(started(["evaluate", ".", "--ci"], tmp_path, prelude)) == (0, "")


def test_a_spawned_worker_that_dies_as_it_starts_leaves_no_hang(tmp_path):
    """The read is done in one pass or refused, depending on how early the death is seen."""
    write_folder(tmp_path, evidence(3000))  # more than a pipe holds
    spawn = "from ae_adapters.io import workers; workers.START_METHOD = 'spawn'"
    prelude = f"{IN_PIECES}{spawn}; multiprocessing.set_executable({shutil.which('false')!r})"
    prelude = f"from multiprocessing import resource_tracker; resource_tracker.ensure_running(){prelude}"
    code, errors = ended(started(["evaluate", "."], tmp_path, prelude))
    assert (code, "does not fit in memory" in errors) in ((0, False), (2, True))
