"""Parquet that is decided in ranges, and input that is read before the app starts."""

import os
import re
import signal
import subprocess
import sys
from contextlib import closing, contextmanager
from random import Random
from select import select
from time import monotonic

import pyarrow.parquet as pq
import pytest
from test_tui_breakdowns import desk
from test_tui_sampling import ORDER, labels_in, sampled
from tui_driver import prose, reviewing

import agent_economics as ae
from ae_adapters.io.workers import START_METHOD, usable_processes
from ae_cli.review_subjects import subject_at
from agent_economics.reviewing.review import Review
from builders import write_folder

pty = pytest.importorskip("pty")
termios = pytest.importorskip("termios")
shares_work = pytest.mark.skipif(START_METHOD != "fork" or usable_processes() < 2, reason="no worker is forked here")


@pytest.fixture
def in_ranges(monkeypatch):
    """Any Parquet counts as large, and must never be read whole."""
    monkeypatch.setattr("agent_economics.reviewing.opened.MOST_EVENTS_HELD", 0)
    monkeypatch.setattr("ae_adapters.store.parquet.reading.read_events", lambda *_: pytest.fail("every event was held"))


def as_parquet(folder, keeps_csv_outcomes=True):
    """The same evidence, with its rows shuffled over many row groups."""
    target = folder.with_name("warehouse")
    ae.convert(folder, out=target, format="parquet")
    rows = pq.read_table(target / "traces.parquet")
    shuffled = rows.take(Random(1).sample(range(len(rows)), len(rows)))
    pq.write_table(shuffled, target / "traces.parquet", row_group_size=16)
    if keeps_csv_outcomes:
        (target / "outcomes.parquet").unlink()
        (target / "outcomes.csv").write_bytes((folder / "outcomes.csv").read_bytes())
    return target


def test_small_parquet_has_every_screen(tmp_path):
    with reviewing(as_parquet(desk(tmp_path), keeps_csv_outcomes=False)) as user:
        assert "$5.00 for 100 tasks" in user.press("4")


def test_large_parquet_opens_down_to_a_tasks_calls_and_exports_the_same_report(tmp_path, in_ranges, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = desk(tmp_path)
    with reviewing(folder, "--by", "queue") as user:
        segments, calls = user.text.splitlines()[1:], user.press("enter enter")
    warehouse = as_parquet(folder)
    (tmp_path / "scratch").mkdir()
    with reviewing(warehouse, "--by", "queue", "--scratch", tmp_path / "scratch") as user:
        assert user.text.splitlines()[1:] == segments
        assert user.press("enter enter") == calls
        assert "agent-economics usage" in user.press("escape escape 5")
        user.press("x enter")
    expected = ae.evaluate(warehouse, by="queue", explain=True).render("markdown")
    assert (tmp_path / "report.md").read_text(encoding="utf-8") == expected
    assert not list((tmp_path / "scratch").iterdir())


def test_a_part_that_goes_missing_is_named_when_a_task_is_opened(tmp_path, in_ranges):
    warehouse = as_parquet(desk(tmp_path))
    with reviewing(warehouse) as user:
        (warehouse / "traces.parquet").unlink()
        assert "there is no such file" in user.press("3 enter")
        assert "100 tasks" in user.press("3")


def test_a_sample_of_large_parquet_is_labelled_in_order(tmp_path, in_ranges):
    warehouse = as_parquet(sampled(tmp_path / "sample"))
    with reviewing(warehouse) as user:
        assert "3 labels so far" in user.press("y y n")
    assert labels_in(warehouse).keys() == set(ORDER[:3])


@pytest.mark.parametrize(("rate", "decision"), [(1, "SCALE"), (0, "STOP")])
def test_the_running_decision_on_large_parquet_is_that_of_evaluate(rate, decision, tmp_path, in_ranges):
    folder = sampled(tmp_path / "sample")
    warehouse = as_parquet(folder)
    with closing(Review([warehouse])) as review:
        label_desk = subject_at([warehouse], review).labelling(None)
        labelling = label_desk.labelling
        for count, task in enumerate(ORDER[:60]):
            labelling.label(task, bool(rate))
            if count in (3, 4):
                labelling.change(ORDER[0], {"human_minutes": 1000 if count == 3 else 1})
            running = label_desk.decide(labelling.edits())
            whole = ae.evaluate(folder, outcomes=warehouse / "outcomes.csv").case
            assert (running.decision, running.problems) == (whole.decision, whole.problems)
            assert (running.sampling, running.metrics) == (whole.sampling, whole.metrics)
            if whole.decision == decision:
                break
    assert running.decision == decision


def test_outcomes_in_parquet_name_the_way_to_label(tmp_path):
    with reviewing(as_parquet(sampled(tmp_path / "sample"), keeps_csv_outcomes=False)) as user:
        assert "export the outcomes as outcomes.csv" in prose(user.text) and "4 Label" not in user.text


@contextmanager
def in_a_terminal(prelude, *words, attach="os.login_tty(0)"):
    """The real command. It gives the process, the terminal, and a function that waits for some text."""
    program = f"import os; {attach}\n{prelude}\nfrom ae_cli.entry import review; review()"
    master, slave = pty.openpty()
    termios.tcsetwinsize(slave, (24, 80))
    settings = os.environ | {"TERM": "xterm-256color"}
    process = subprocess.Popen([sys.executable, "-c", program, *map(str, words)], stdin=slave, env=settings)

    def wait_for(text):
        drawn = b""
        while text.encode() not in re.sub(rb"\x1b\[[0-?]*[ -/]*[@-~]", b"", drawn):
            assert select([master], [], [], 60)[0], drawn[-2000:]
            drawn += os.read(master, 1 << 16)

    try:
        yield process, master, wait_for
    finally:
        process.send_signal(signal.SIGKILL)
        process.wait()
        os.close(master)
        os.close(slave)


def exit_code(process, terminal):
    """Keeps reading, since the app cannot end while the terminal's buffer is full. None if it runs on for a minute."""
    deadline = monotonic() + 60
    while process.poll() is None and monotonic() < deadline:
        if select([terminal], [], [], 0.05)[0]:
            os.read(terminal, 1 << 16)
    return process.returncode


IS_LARGE = "import agent_economics.reviewing.review as command; command._LARGE_BYTES = 0\n"
IN_PIECES = "from ae_adapters.store.bundles import parallel_read; parallel_read.PIECE_BYTES = 100\n"


@shares_work
def test_large_input_is_read_by_forked_workers_and_keys_wait_for_the_app(tmp_path):
    mark = f"os.register_at_fork(after_in_child=lambda: open({str(tmp_path / 'forked')!r}, 'w').close())"
    with in_a_terminal(IS_LARGE + IN_PIECES + mark, desk(tmp_path)) as (_, terminal, wait_for):
        wait_for("q quits")
        os.write(terminal, b"3\r")
        wait_for("Task t000")
    assert (tmp_path / "forked").exists()


@shares_work
@pytest.mark.parametrize(("key", "code"), [(b"q", 0), (b"\x03", 130)])
def test_the_first_read_can_be_quit_and_leaves_the_terminal_as_it_was(key, code, tmp_path):
    never_ends = "import time; command.Review.decision = lambda *_: time.sleep(120)"
    with in_a_terminal(IS_LARGE + never_ends, write_folder(tmp_path)) as (process, terminal, wait_for):
        wait_for("q quits")
        os.write(terminal, key)
        assert exit_code(process, terminal) == code
        mode = termios.tcgetattr(terminal)
        assert mode[3] & termios.ECHO and mode[6][termios.VQUIT] != b"q"


@shares_work
def test_q_is_not_lost_on_a_terminal_that_sends_no_signals(tmp_path):
    slow = "import time; read = command.Review.decision; command.Review.decision = lambda *a: time.sleep(1) or read(*a)"
    attach = "os.setsid(); os.dup2(0, 1); os.dup2(0, 2)"
    with in_a_terminal(IS_LARGE + slow, write_folder(tmp_path), attach=attach) as (process, terminal, wait_for):
        wait_for("q quits")
        os.write(terminal, b"q")
        wait_for("Quit")
        assert exit_code(process, terminal) == 0


def test_workers_can_be_spawned_from_within_the_app(tmp_path):
    spawning = "from ae_adapters.io import workers; workers.START_METHOD, workers._SPAWN_COST = 'spawn', 1"
    with in_a_terminal(IN_PIECES + spawning, desk(tmp_path)) as (_, terminal, wait_for):
        wait_for("Where the money goes")
        os.write(terminal, b"r5")
        wait_for("$5.00 for 100 tasks")
