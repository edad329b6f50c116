"""Compressed input, the limits, and writes that are whole or absent."""

import errno
import gzip
import os

import pytest

from ae_adapters import ReadOptions
from ae_adapters.io import files, writing
from ae_adapters.io.zstandard import zstd
from ae_adapters.store.bundles.loading import load_evidence, locate
from ae_kernel import EvidenceError
from builders import bundle, evidence, write_folder, write_json

PACKERS = [pytest.param(gzip.compress, id="gzip"), pytest.param(zstd.compress, id="zstd")]


@pytest.mark.parametrize("pack", PACKERS)
def test_compressed_files_give_the_same_digest(tmp_path, pack):
    paths = write_folder(tmp_path / "five"), write_json(tmp_path / "bundle.json", evidence())
    for path in (*paths[0].iterdir(), paths[1]):
        data = path.read_bytes()
        path.write_bytes(pack(data[:50]) + pack(data[50:]))
    assert {load_evidence(locate(path), ReadOptions()).digest for path in paths} == {bundle().digest}


@pytest.mark.parametrize("pack", [*PACKERS, bytes])
def test_the_size_limit_counts_unpacked_bytes(tmp_path, pack):
    path = tmp_path / "traces.csv"
    path.write_bytes(pack(b"x" * 5000))
    assert files.read_bytes(path, 5000) == b"x" * 5000
    with pytest.raises(EvidenceError, match=r"limit of 4,999 bytes.*--max-input-bytes"):
        files.read_bytes(path, 4999)


@pytest.mark.parametrize("pack", PACKERS)
def test_a_cut_off_archive_is_refused(pack):
    with pytest.raises(EvidenceError, match="damaged or cut off"):
        files.decompressed(pack(bytes(range(256)))[:-9], 1000, "traces.csv")


def test_a_cell_over_the_limit_is_refused(tmp_path):
    (write_folder(tmp_path) / "outcomes.csv").write_bytes(b"task_id,acceptable\n" + b"x" * (16 * 1024**2 + 1) + b",1")
    with pytest.raises(EvidenceError, match="row 2: a cell is over the limit of 16 MiB"):
        load_evidence(locate(tmp_path), ReadOptions())


def test_a_full_disk_leaves_the_old_file_and_no_draft(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "new folder" / "report.md"
    writing.write_atomic(path, b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(EvidenceError, match=r"report\.md: cannot be written \(No space"):
        writing.write_atomic(path, b"new")
    assert {file.name: file.read_bytes() for file in path.parent.iterdir()} == {"report.md": b"old"}


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX links and modes")
def test_a_write_keeps_the_link_and_the_mode(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    writing.write_atomic(link, b"new")
    assert (link.is_symlink(), target.read_bytes(), target.stat().st_mode & 0o777) == (True, b"new", 0o600)


def test_a_folder_is_not_written_over(tmp_path):
    (tmp_path / "out").mkdir()
    with pytest.raises(EvidenceError, match="out: cannot be written"):
        writing.write_atomic(tmp_path / "out", b"new")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
