"""Paths that the system refuses, and names that are no text."""

import os
import sys
from pathlib import Path

import pytest
from reader_cases import SETTINGS, TERMS, prepare, results

from agent_economics import EvidenceError, load_normalized_json_bundle
from builders import RATES, evidence, model_call, write_csv, write_folder, write_json

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's file names")

TOO_LONG = "n" * 300  # like a folder that may not be entered, it fails even the question whether it exists
ODD = os.fsdecode(b"caf\xe9")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    prepare(tmp_path)
    write_folder(Path("five"))
    write_json(Path("whole.json"), evidence())


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("evaluate whole.json --rates {}.json --format json", 0),
        ("convert whole.json --rates {}.json --out out.json", 0),
        ("usage five --rates {}.json --format json", 0),
        ("usage {}-traces.csv --format json", 0),
        ("init {}-traces.csv --out out", 0),
        ("compare {}.csv --reference now --format json", 0),
        ("compare {0}.csv --reference {0} --format json", 2),
        (f"plan {{}}.csv --reference now {TERMS} {SETTINGS} --out out", 0),
    ],
)
def test_a_name_that_is_no_text_is_spelt_out(cli, line, code):
    write_json(Path(f"{ODD}.json"), RATES)
    write_csv(Path(f"{ODD}-traces.csv"), [model_call("t", remark="x")])
    write_csv(Path(f"{ODD}.csv"), results("now", remark="x") + results("lean", remark="x"))
    done = cli(*line.format(ODD).split())
    assert (done.code, "udce9" in done.out + done.err) == (code, True)


@pytest.mark.parametrize(
    "line",
    [
        "convert {} --out out.json",
        "usage {}",
        "init {} --out out",
        "init five/traces.csv {} --out out",
        "init five/traces.csv --out {}",
        "evaluate five --traces {}",
    ],
)
@pytest.mark.parametrize(
    ("path", "cause"),
    [(TOO_LONG, "File name too long"), ("loop", "Too many levels of symbolic links")],
    ids=["too long", "a link to itself"],
)
def test_a_path_that_the_system_refuses_is_named(cli, line, path, cause):
    Path("loop").symlink_to("loop")
    done = cli(*line.format(path).split())
    assert (done.code, f"cannot be read ({cause})" in done.err) == (2, True)


def test_such_a_path_replaces_a_green_report(cli):
    assert cli("evaluate", "five", "--output=report.md").code == 0
    assert cli("evaluate", TOO_LONG, "--output=report.md").code == 2
    assert Path("report.md").read_text().startswith("# Decision: INCOMPLETE")


def test_a_loader_refuses_such_a_path():
    with pytest.raises(EvidenceError, match="File name too long"):
        load_normalized_json_bundle(TOO_LONG)
