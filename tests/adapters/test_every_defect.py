"""One fault has one outcome, whichever program wrote the file. Each defect is put to each source of traces."""

import bz2
import gzip
import lzma
import re

import pytest

import agent_economics as ae
import galileo_builders
import mlflow_builders
from ae_adapters.catalog import TRACE_SOURCES
from builders import ROOT
from reading import read

RAW = ROOT / "tests/compatibility/raw"
RECORDED = ROOT / "tests/adapters/recorded"
LINES = {
    "claude-code": RAW / "claude-code/shop/5e551002.jsonl",
    "codex": RAW / "codex/rollout-main.jsonl",
    "gemini-cli": RAW / "gemini-cli/session-lines.jsonl",
    "langfuse": RAW / "langfuse.jsonl",
    "langsmith": RAW / "langsmith.jsonl",
    "mlflow": mlflow_builders.lines(),
    "galileo": galileo_builders.lines(),
    "phoenix": RECORDED / "phoenix/frame.jsonl.gz",
    "otel": RAW / "otel.jsonl",
    "litellm": RECORDED / "litellm/payloads.jsonl.gz",
}
COUNT = re.compile(rb'(?i)("(?:[\w.]*token[\w.]*|input|output|intValue)\\?":\s*)"?(\d+)(?:\.0)?"?(?=[,}])')
PRIVATE = "secret-merger"


def test_every_source_of_lines_is_here():
    assert set(LINES) == set(TRACE_SOURCES) - {"harbor"}, "a trial is a folder of documents, and has its own tests"


class Export:
    def __init__(self, source, folder):
        data = source if isinstance(source, bytes) else source.read_bytes()
        self.lines = (gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data).splitlines(keepends=True)
        self.folder = folder
        self.path = folder / PRIVATE / "export.jsonl"
        self.path.parent.mkdir()
        self.clean = self.read(self.lines)

    def read(self, lines=None):
        if lines is not None:
            self.path.write_bytes(b"".join(lines))
        return read(self.folder)

    def new_doubts(self, lines=None):
        return {doubt.code for doubt in self.read(lines).doubts if doubt not in self.clean.doubts}

    def is_unchanged_by(self, lines=None):
        traces = self.read(lines)
        return traces.events == self.clean.events and len(traces.doubts) == len(self.clean.doubts)


@pytest.fixture(params=LINES)
def export(request, tmp_path):
    return Export(LINES[request.param], tmp_path)


def test_a_cut_record_is_a_doubt(export):
    *whole, last = export.lines
    assert "missing-records" in export.new_doubts([*whole, last[: len(last) // 2]])


@pytest.mark.parametrize("damage", [lambda line: line[:40] + b"\n", lambda line: line.replace(b":", b";", 3)])
def test_a_damaged_record_is_a_doubt_and_the_rest_is_read(export, damage):
    *before, damaged, last = export.lines
    assert "missing-records" in export.new_doubts([*before, damage(damaged), last])


def test_a_file_that_may_hold_spend_is_a_doubt(export):
    (export.folder / "bill.txt").write_text("model tokens cost\nlarge 900000 12.50\n")
    assert export.new_doubts() == {"unread-file"}


def test_any_other_file_is_named(export):
    (export.folder / "logo.png").write_bytes(b"\x89PNG\r\n" + bytes(100))
    assert export.is_unchanged_by()
    assert any("logo.png" in warning for warning in export.read().warnings)


def test_a_first_line_of_another_kind_hides_nothing(export):
    assert export.read([b'{"exported_at": "2026-11-02"}\n', *export.lines]).events == export.clean.events


def test_a_count_with_a_decimal_point_is_a_count(export):
    whole, pointed = ([COUNT.sub(form, line) for line in export.lines] for form in (rb"\1\2", rb"\1\2.0"))
    assert whole != pointed
    assert export.is_unchanged_by(whole)
    assert export.is_unchanged_by(pointed)


@pytest.mark.parametrize(
    "saved",
    [
        lambda lines: [b"\xef\xbb\xbf", *(line.replace(b"\n", b"\r\n") for line in lines)],
        lambda lines: [line + b"\n" for line in lines],
        lambda lines: [*lines[:-1], lines[-1].rstrip()],
        lambda lines: [gzip.compress(b"".join(lines))],
        lambda lines: [b"[\n", b",\n".join(line.rstrip() for line in lines), b"\n]"],
    ],
    ids=["windows", "blank lines", "no last newline", "gzip", "one list"],
)
def test_another_way_to_save_it_changes_nothing(export, saved):
    assert export.is_unchanged_by(saved(export.lines))


def test_a_copy_counts_once(export):
    (export.folder / "copy.jsonl").write_bytes(export.path.read_bytes())
    assert export.is_unchanged_by()


def test_no_report_names_a_folder(export):
    export.read([*export.lines, b'{"cut'])
    assert PRIVATE not in str(ae.usage(export.folder).to_dict())


@pytest.mark.parametrize(
    "left",
    [
        lambda data: b"",
        lambda data: bytes(len(data)),
        lambda data: data[:12],
        lambda data: gzip.compress(data)[:20],
        lambda data: gzip.compress(gzip.compress(data)),
        bz2.compress,
        lzma.compress,
        lambda data: b'{"message": "Too many requests"}',
        lambda data: b"<html><title>502 Bad Gateway</title></html>",
        lambda data: b"version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 12\n",
    ],
    ids=["empty", "zeros", "a few bytes", "cut gzip", "gzip twice", "bzip2", "xz", "error", "error page", "pointer"],
)
def test_a_part_that_cannot_be_recognised_is_a_doubt(export, left):
    (export.folder / "part-2.json").write_bytes(left(b"".join(export.lines)))
    assert export.new_doubts()
