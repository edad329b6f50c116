"""Files that change during a read, and file systems that do not number their files."""

import os
from pathlib import Path

import pytest

from ae_adapters import ReadOptions
from ae_adapters.io.folders import files_under
from ae_adapters.io.formats.logs import opened
from ae_adapters.io.writing import same_file
from ae_kernel import EvidenceError
from builders import write_folder


@pytest.mark.parametrize("change", ["shrinks", "grows", "is rewritten"])
def test_a_file_that_changes_during_its_read_replaces_a_green_report(cli, tmp_path, monkeypatch, change):
    traces = write_folder(tmp_path / "five") / "traces.csv"
    report = tmp_path / "report.md"
    words = ["evaluate", str(traces.parent), "--output", str(report)]
    assert cli(*words).code == 0
    rows = traces.read_bytes().splitlines(keepends=True)
    new_rows = {"shrinks": rows[:-1], "grows": [*rows, b"\n"], "is rewritten": rows}[change]
    real_fstat = os.fstat

    def fstat_then_change(descriptor):
        status = real_fstat(descriptor)
        if os.path.samestat(status, traces.stat()):
            traces.write_bytes(b"".join(new_rows))
            os.utime(traces, ns=(0, status.st_mtime_ns + 10**10))
        return status

    monkeypatch.setattr(os, "fstat", fstat_then_change)
    done = cli(*words)
    assert (done.code, "traces.csv: changed while it was being read" in done.err) == (2, True)
    assert report.read_text().startswith("# Decision: INCOMPLETE")


def test_a_transcript_that_shrinks_while_it_is_streamed_is_refused(tmp_path):
    path = tmp_path / "s.jsonl"
    path.write_bytes(b"{}\n" * 500_000)
    with opened(path, path.name, ReadOptions()) as stream:
        os.truncate(path, 3)
        with pytest.raises(EvidenceError, match="changed while"):
            list(stream)


@pytest.fixture
def no_inode_numbers(monkeypatch):
    real_stat = os.stat

    def stat(*arguments, **options):
        mode, _, *rest = real_stat(*arguments, **options)
        return os.stat_result((mode, 0, *rest))

    monkeypatch.setattr(os, "stat", stat)


@pytest.mark.skipif(os.name == "nt", reason="needs links")
def test_every_subfolder_is_read_once_without_inode_numbers(tmp_path, no_inode_numbers):
    for name in ("top", "a/one", "a/deep/two", "b/three"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "b/loop").symlink_to(tmp_path)
    (tmp_path / "b/nowhere").symlink_to("absent")
    assert [file.name for file in files_under(tmp_path)] == ["top", "a/one", "a/deep/two", "b/three"]


def test_two_files_without_inode_numbers_are_not_taken_for_one(tmp_path, no_inode_numbers):
    first, second = tmp_path / "input", tmp_path / "output"
    first.touch()
    second.touch()
    assert (same_file(first, second), same_file(first, Path(tmp_path, "..", tmp_path.name, "input"))) == (False, True)
