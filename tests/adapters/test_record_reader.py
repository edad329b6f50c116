"""The one reader of records gives the same records in any layout, and notes whatever it cannot read."""

import gzip
import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ae_adapters import ReadOptions
from ae_adapters.io.folders import given_file
from ae_adapters.reading.export_file import Table, open_export
from reading import use_blocks_of


class Row(msgspec.Struct):
    text: str
    tokens: int


ROWS = [{"text": f'a "}}]\\ [{{ {number}', "tokens": number} for number in range(4)]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
LAYOUTS = {
    "lines": LINES,
    "windows": "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
    "list": json.dumps(ROWS),
    "indented list": json.dumps(ROWS, indent=2),
    "indented": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "joined": LINES.replace("\n", ""),
    "fenced": f"```json\n{LINES}```",
    "after a crash": LINES.replace("\n", "\n\0\0\0"),
    "decimal points": "".join(json.dumps(row | {"tokens": float(row["tokens"])}) + "\n" for row in ROWS),
}


def read(path, data, table=None):
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    with open_export(given_file(path), ReadOptions(), bool) as file:
        return msgspec.to_builtins(list(file.whole_records(Row, table))), [note.kind.code for note in file.notes]


@pytest.mark.parametrize("block", [3, 1 << 20])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_records(tmp_path, monkeypatch, layout, block):
    use_blocks_of(monkeypatch, block)
    assert read(tmp_path / "export", LAYOUTS[layout]) == (ROWS, [])
    assert read(tmp_path / "export", gzip.compress(LAYOUTS[layout].encode())) == (ROWS, [])


@given(st.sampled_from(["lines", "list", "indented list", "indented"]), st.integers(2, 30))
def test_a_cut_keeps_the_whole_records_and_is_noted(tmp_path_factory, layout, lacking):
    rows, notes = read(tmp_path_factory.mktemp("cut") / "export", LAYOUTS[layout][:-lacking])
    assert (rows, notes) == (ROWS[: len(rows)], ["cut-record"])
    assert len(rows) >= 3


@pytest.mark.parametrize("damage", ['{"text": "cut\n', "Traceback\n", '{"text": "a", "tokens": "many"}\n', "[1]\n"])
def test_damage_in_the_middle_hides_no_other_record(tmp_path, damage):
    first, rest = LINES.split("\n", 1)
    assert read(tmp_path / "export", f"{first}\n{damage}{rest}") == (ROWS, ["damaged-record"])


def test_rows_of_a_table_have_the_same_fates(tmp_path):
    table = Table({"text": "text", "tokens": "count"}, ("text", "tokens"))
    rows, notes = read(tmp_path / "export", 'Text;Tokens\na;1\nb;2;3\nc;4\n"d', table)
    assert (rows, notes) == ([{"text": "a", "tokens": 1}, {"text": "c", "tokens": 4}], ["damaged-record", "cut-record"])


def test_a_log_that_grows_is_read_up_to_its_size_at_opening(tmp_path):
    path = tmp_path / "export"
    path.write_text(LINES * 5000)
    with open_export(given_file(path), ReadOptions(), bool) as file, path.open("a") as writer:
        print('{"text": "half', file=writer, flush=True)
        assert (len(list(file.records(Row))), file.notes) == (20_000, [])
