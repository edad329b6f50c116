"""Input from pipes and workbooks, and output to the process's own streams."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import otel_spans as otel
import pytest
from reader_cases import results
from real_process import PROGRAM, ended, started

from builders import evidence, write_csv, write_folder, write_json

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs /dev/stdin and /dev/stdout")

USAGE = {"input_tokens": 5, "output_tokens": 7}
TRANSCRIPT = [
    {"type": "user", "uuid": "u", "parentUuid": None, "sessionId": "s", "message": {"role": "user", "content": "Hi"}},
    {"type": "assistant", "uuid": "a", "parentUuid": "u", "message": {"id": "msg_1", "model": "m", "usage": USAGE}},
]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_folder(Path("five"))
    write_json(Path("whole.json"), evidence())
    write_csv(Path("results.csv"), results("now") + results("lean"))
    Path("claude-code").write_text("".join(json.dumps(record) + "\n" for record in TRANSCRIPT))
    Path("otel").write_bytes(otel.as_json([otel.chat(1)]))


def piped(line, file):
    command = [sys.executable, "-c", PROGRAM.format(""), *line.split()]
    return subprocess.run(command, input=Path(file).read_text(), capture_output=True, text=True)


@pytest.mark.parametrize(
    ("name", "stream"),
    [("/dev/stdout", "stdout"), ("/dev/fd/1", "stdout"), ("link", "stdout"), ("/dev/stderr", "stderr")],
)
@pytest.mark.parametrize("line", ["evaluate five --format json --output", "convert five --out"])
def test_output_to_an_own_stream_is_added_to_its_log_and_nothing_else_is(cli, line, name, stream):
    cli(*line.split(), "expected.json")
    Path("link").symlink_to("/dev/stdout")
    Path("log").write_bytes(b"earlier\n")
    with Path("log").open("ab") as log:
        assert ended(started([*line.split(), name], ".", **{stream: log}))[0] == 0
    assert Path("log").read_bytes() == b"earlier\n" + Path("expected.json").read_bytes()


@pytest.mark.parametrize(
    ("line", "file"),
    [
        ("evaluate {}", "whole.json"),
        ("evaluate five --traces {}", "five/traces.csv"),
        ("evaluate five --outcomes {}", "five/outcomes.csv"),
        ("evaluate five --rates {}", "five/rates.json"),
        ("usage {}", "five/traces.csv"),
        ("usage {} --from otel", "otel"),
        ("usage {} --from claude-code", "claude-code"),
        ("compare {} --reference now", "results.csv"),
    ],
)
def test_a_pipe_gives_the_report_of_a_file(cli, line, file):
    Path("stdin").write_bytes(Path(file).read_bytes())
    expected = cli(*line.format("stdin").split(), "--format=json")
    done = piped(line.format("/dev/stdin") + " --format=json", file)
    assert (done.returncode, done.stdout) == (0, expected.out)


@pytest.mark.parametrize("kind", ["otel", "claude-code"])
def test_a_piped_export_is_refused_with_the_flag_that_reads_it(kind):
    done = piped("usage /dev/stdin", kind)
    assert (done.returncode, f"Pass --from {kind}" in done.stderr) == (2, True)


READERS = [
    "evaluate {}",
    "evaluate five --outcomes {}",
    "evaluate five --rates {}",
    "usage {}",
    "usage {} --from otel",
    "usage {} --from claude-code",
    "init {} --out out",
    "compare {} --reference now",
]


@pytest.mark.parametrize("line", READERS)
def test_a_dash_is_refused_with_the_way_to_give_standard_input(cli, line):
    done = cli(*line.format("-").split())
    assert (done.code, "/dev/stdin" in done.err) == (2, True)


@pytest.mark.parametrize("line", READERS)
def test_a_workbook_is_named_as_one(cli, line):
    with zipfile.ZipFile("book.xlsx", "w") as book:
        book.writestr("[Content_Types].xml", "<Types/>")
        book.writestr("xl/workbook.xml", "<workbook/>")
    done = cli(*line.format("book.xlsx").split())
    assert (done.code, "book.xlsx: is a spreadsheet workbook" in done.err) == (2, True)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
@pytest.mark.parametrize(
    ("line", "file"),
    [("usage folder", "otel"), ("usage folder", "claude-code"), ("compare folder --reference now", "results.csv")],
)
def test_utf_16_in_a_folder_is_refused_with_the_flag_that_reads_it(cli, line, file, encoding):
    Path("folder").mkdir()
    name = file if "." in file else f"{file}.jsonl"
    Path("folder", name).write_text(Path(file).read_text(), encoding)
    done = cli(*line.split())
    assert (done.code, "--encoding" in done.err) == (2, True)
    assert cli(*line.split(), f"--encoding={name}={encoding}").code == 0
