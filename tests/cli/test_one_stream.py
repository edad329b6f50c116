"""A person sees a refusal once, and a log gets it wherever the report goes."""

import os
import subprocess
import sys

import pytest

from builders import ROOT

REFUSED = {
    "evaluate": ["evaluate", "lost.json"],
    "evaluate-json": ["evaluate", "lost.json", "--format", "json"],
    "evaluate-to-a-file": ["evaluate", "lost.json", "--output", "report.md"],
    "evaluate-to-the-stream": ["evaluate", "lost.json", "--output", "/dev/stdout"],
    "usage": ["usage", "lost.json"],
    "usage-csv": ["usage", "lost.json", "--format", "csv"],
    "compare": ["compare", "lost.json", "--reference", "now"],
    "frontier": ["frontier", "lost.json", "--output-dir", "record"],
    "status": ["status", "lost.json"],
    "convert": ["convert", "lost.json", "--out", "bundle.json"],
}
CAUSE = "no such file"

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows does not say whether two pipes are one")


def run(folder, words, stdout=subprocess.PIPE, stderr=subprocess.PIPE):
    command = [sys.executable, "-m", "agent_economics", *map(str, words)]
    return subprocess.run(command, cwd=folder, stdout=stdout, stderr=stderr, text=True, check=False)


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_is_printed_once_in_one_stream_and_as_errors_in_two(tmp_path, name):
    together = run(tmp_path, REFUSED[name], stderr=subprocess.STDOUT)
    assert (together.returncode, together.stdout.count(CAUSE)) == (2, 1)
    apart = run(tmp_path, REFUSED[name])
    assert (apart.returncode, apart.stderr.count(CAUSE), apart.stderr[:6]) == (2, 1, "error:")


@pytest.mark.parametrize("command", ["evaluate", "usage"])
@pytest.mark.parametrize("errors_too", [True, False])
def test_a_terminal_shows_a_refusal_once(tmp_path, command, errors_too):
    screen, terminal = os.openpty()
    run(tmp_path, REFUSED[command], stdout=terminal, stderr=terminal if errors_too else subprocess.DEVNULL)
    os.write(terminal, b"the end")
    shown = b""
    while not shown.endswith(b"the end"):
        shown += os.read(screen, 1 << 16)
    os.close(terminal)
    os.close(screen)
    assert shown.decode().count(CAUSE) == 1


@pytest.mark.parametrize("format", ["text", "json"])
def test_a_warning_is_printed_once_in_one_stream(tmp_path, format):
    words = ["content", ROOT / "examples/claude-code", "--out", "content.jsonl", "--format", format]
    assert run(tmp_path, words, stderr=subprocess.STDOUT).stdout.count("may include secrets") == 1
    assert "may include secrets" in run(tmp_path, words).stderr
