"""Work that is shared among processes gives the bytes of one pass."""

import json
import subprocess
import sys

import pytest

from ae_adapters.io.workers import START_METHOD, shared_map, usable_processes
from builders import evidence, write_folder, write_json, write_study

pytestmark = pytest.mark.skipif(usable_processes() < 2, reason="needs two processors")

# In a process of its own, since pytest's threads rule out a fork. Both ways of starting workers are tried.
PROGRAM = """
import sys, ae_cli
from ae_adapters.store.bundles import parallel_read as pieces
from ae_adapters.io import workers
workers.START_METHOD, workers._SPAWN_COST = sys.argv.pop(1), 1
pieces.PIECE_BYTES = 40
def not_here(*words):
    raise AssertionError("a piece was read in the parent")
if workers.START_METHOD == "spawn":  # a spawned worker loads the class anew
    pieces._Collector.add_normal = not_here
fill = pieces.fill_in_pieces
def spy(*words):
    print("whole" if (done := fill(*words)) is None else "in pieces", file=sys.stderr)
    return done
pieces.fill_in_pieces = spy
sys.exit(ae_cli.main(sys.argv[1:]))
"""


@pytest.fixture(params=sorted({START_METHOD, "spawn"}))
def how(cli, request):
    def run(path):
        words = ["evaluate", str(path), "--format=json"]
        done = subprocess.run(
            [sys.executable, "-c", PROGRAM, request.param, *words], capture_output=True, encoding="utf-8"
        )
        assert done.stdout == cli(*words).out
        return done.stderr.splitlines()[0], json.loads(done.stdout)

    return run


def varied(**last):
    document = evidence(12)
    for number, event in enumerate(document["events"]):
        event |= {
            "status": ["ok", "Error", ""][number % 3],
            "arguments": [{}, {"q": "x", "a_version": 2}][number % 5 < 2],
        }
    document["events"][-1] |= last
    return document


@pytest.fixture(params=["json", "csv"])
def write(request, tmp_path):
    return lambda doc: write_json(tmp_path / "b.json", doc) if request.param == "json" else write_folder(tmp_path, doc)


def test_pieces_give_the_same_report(how, write):
    way, report = how(write(varied(name="two\nlines,\n" * 20)))
    assert (way, report["decision"]) == ("in pieces", "SCALE")


def test_a_bad_value_is_reported_by_the_single_pass(how, write):
    way, report = how(write(varied(input_tokens=-1)))
    assert (way, report["decision"]) == ("whole", "INCOMPLETE")


def test_text_that_looks_like_a_cut_is_read_whole(how, tmp_path):
    document = varied(arguments={"rows": [{"task_id": "x" * 50}] * 9})
    assert how(write_json(tmp_path / "b.json", document))[0] == "whole"


def test_rows_keep_their_numbers_past_titles_and_blank_lines(how, tmp_path):
    traces = write_folder(tmp_path, varied(event_id="t00/1")) / "traces.csv"
    traces.write_bytes(
        b"March\r\n" + traces.read_bytes().replace(b"\nt05", b"\n\nt05").replace(b"\n", b"\r\n").replace(b"\r\r", b"\r")
    )
    way, report = how(tmp_path)
    assert (way, report["problems"][0]["where"]) == ("in pieces", "traces.csv, row 28")


def test_the_whole_file_settles_a_date_in_any_piece(how, tmp_path):
    document = varied(timestamp="25/03/2026 09:00")
    document["events"][0]["timestamp"] = "04/03/2026 09:00"
    way, report = how(write_folder(tmp_path, document))
    assert (way, report["decision"]) == ("in pieces", "SCALE")


FIRST_ERROR = """
import time
from ae_adapters.io.workers import shared_map
def work(number):
    time.sleep(0.3 * (number in (0, 3)))
    return number if number < 3 else [][number] if number == 3 else 1 / 0
try:
    for result in shared_map(work, range(6), 2):
        print(result)
except IndexError:
    print("the first error")
"""


@pytest.mark.skipif(START_METHOD != "fork", reason="a spawned worker cannot load the work of `python -c`")
def test_results_and_errors_come_in_the_order_of_the_items():
    done = subprocess.run([sys.executable, "-c", FIRST_ERROR], capture_output=True, encoding="utf-8")
    assert (done.stdout, done.stderr) == ("0\n1\n2\nthe first error\n", "")


@pytest.mark.skipif(START_METHOD != "fork", reason="needs fork")
def test_work_done_meanwhile_is_done_elsewhere_and_leaves_later_work_free_to_fork():
    program = """
import os
from ae_adapters.io.workers import can_fork, meanwhile
with meanwhile(lambda: os.getpid(), 2) as worker:
    print(worker() != os.getpid(), end=" ")
print(can_fork(2))
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "True True\n"


def test_work_that_cannot_be_sent_to_a_spawned_worker_is_done_here(monkeypatch):
    monkeypatch.setattr("ae_adapters.io.workers.START_METHOD", "spawn")
    assert list(shared_map(lambda number: number * 2, range(3), 2)) == [0, 2, 4]


SPAWNING = """
import sys, ae_cli
from ae_adapters.io import pool
from ae_adapters.io import workers
workers.START_METHOD, workers._SPAWN_COST = "spawn", 0
in_order = pool._in_order
def spy(*words):
    print("shared", file=sys.stderr)
    return in_order(*words)
pool._in_order = spy
ae_cli.run()
"""


def test_spawned_workers_decide_a_study_as_one_process_does(cli, tmp_path):
    plan = write_study(tmp_path / "study")
    cli("frontier", str(plan), "--output-dir", str(tmp_path / "alone"))
    command = [sys.executable, "-c", SPAWNING, "frontier", plan, "--output-dir", tmp_path / "shared"]
    assert subprocess.run(command, capture_output=True, text=True).stderr == "shared\n" * 2  # the arms, the bootstrap
    assert (tmp_path / "shared/frontier.json").read_bytes() == (tmp_path / "alone/frontier.json").read_bytes()
