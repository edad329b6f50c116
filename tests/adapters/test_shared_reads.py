"""Work that is shared among processes gives the bytes of one pass."""

import json
import subprocess
import sys

import pytest

from ae_adapters.system.workers import usable_processes
from builders import evidence, write_folder, write_json

pytestmark = pytest.mark.skipif(usable_processes() < 2, reason="needs two processors and fork")

# In a process of its own, since pytest's threads rule out a fork.
PROGRAM = """
import sys, ae_cli
from ae_adapters.bundles import parallel_read as pieces
from ae_cli.commands import evaluate
pieces.PIECE_BYTES = evaluate._SHARE_FROM_EVENTS = 40
fill = pieces.fill_in_pieces
def spy(*words):
    print("whole" if (done := fill(*words)) is None else "in pieces", file=sys.stderr)
    return done
pieces.fill_in_pieces = spy
sys.exit(ae_cli.main(sys.argv[1:]))
"""


@pytest.fixture
def how(cli):
    def run(path):
        words = ["evaluate", str(path), "--format=json"]
        done = subprocess.run([sys.executable, "-c", PROGRAM, *words], capture_output=True, encoding="utf-8")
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
from ae_adapters.system.workers import shared_map
def work(number):
    time.sleep(0.3 * (number in (0, 3)))
    return number if number < 3 else [][number] if number == 3 else 1 / 0
try:
    for result in shared_map(work, range(6), 2):
        print(result)
except IndexError:
    print("the first error")
"""


def test_results_and_errors_come_in_the_order_of_the_items():
    done = subprocess.run([sys.executable, "-c", FIRST_ERROR], capture_output=True, encoding="utf-8")
    assert (done.stdout, done.stderr) == ("0\n1\n2\nthe first error\n", "")
