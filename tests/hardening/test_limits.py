"""Input over a limit is refused by the limit's name, in far less memory than it would fill."""

import gzip
import json
import re
import struct
import sys

import pytest
from reader_cases import SETTINGS, TERMS, eval_log, prepare, readers, results
from real_process import caps, ended, started

import claude_code_builders as claude
from ae_adapters.io.zstandard import zipfile, zstd
from builders import write_csv, write_json

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")

MIB = 1024**2
CAPS = caps(AS=768 * MIB, CPU=30)
TABLES = ["traces", "outcomes", "tasks", "table"]
DOCUMENTS = ["rates", "baseline", "policy", "bundle", "plan", "manifest", "inspect", "promptfoo", "claude-code", "otel"]
DOCUMENTS += ["report", "frontier-report"]
# One process runs all of a reader's commands, since starting takes longer than refusing.
EACH = "import sys\nfor words in {}: print('exit', ae_cli.main(words), file=sys.stderr)"


@pytest.fixture
def cases(tmp_path):
    prepare(tmp_path)
    return readers(tmp_path)


@pytest.fixture
def refuses(tmp_path):
    def check(lines, cause, *flags):
        prelude = CAPS + "\n" + EACH.format([[*words, *flags] for words in lines])
        code, errors = ended(started(["--version"], tmp_path, prelude))
        answers = errors.split("exit 2\n")
        assert (code, [cause in answer for answer in answers]) == (0, [True] * len(lines) + [False]), errors[-2000:]

    return check


@pytest.mark.parametrize("name", [*TABLES, *DOCUMENTS, "eval"])
def test_a_file_over_the_size_limit(tmp_path, cases, refuses, name):
    with (tmp_path / cases[name].path).open("wb") as file:
        file.write(cases[name].seeds[0])
        file.truncate(2048 * MIB + 1)  # sparse
    refuses(cases[name].lines(), "limit of 2,147,483,648 bytes")


@pytest.mark.parametrize("name", [*TABLES, *DOCUMENTS])
def test_a_small_file_that_unpacks_to_over_the_limit(tmp_path, cases, refuses, name):
    for pack in (gzip.compress, zstd.compress):
        (tmp_path / cases[name].path).write_bytes(pack(cases[name].seeds[0]) + pack(b"\n" * MIB) * 3000)
        refuses(cases[name].lines(), "limit of 9,000,000 bytes", "--max-input-bytes=9000000")


def test_unpacking_up_to_the_default_limit_holds_nothing(tmp_path, refuses):
    (tmp_path / "bundle.json").write_bytes(zstd.compress(b" " * MIB) * 3000)
    refuses([["evaluate", "bundle.json"]], "limit of 2,147,483,648 bytes")


def test_archive_members_count_together(tmp_path, cases, refuses):
    (tmp_path / "run.eval").write_bytes(eval_log(*[b" " * MIB] * 9, packing=zipfile.ZIP_ZSTANDARD))
    refuses(cases["eval"].lines(), "limit of 9,000,000 bytes", "--max-input-bytes=9000000")


def test_an_archive_member_that_understates_its_size(tmp_path, cases, refuses):
    packer = zstd.ZstdCompressor()
    bomb = b"".join(packer.compress(bytes(MIB)) for _ in range(1024)) + packer.flush()
    archive = bytearray(eval_log(bomb))
    struct.pack_into("<H", archive, archive.index(b"PK\1\2") + 10, zipfile.ZIP_ZSTANDARD)  # it keeps the stored size
    (tmp_path / "run.eval").write_bytes(archive)
    refuses(cases["eval"].lines(), "the archive is damaged")


def test_an_archive_packed_by_a_method_that_cannot_be_bounded(tmp_path, cases, refuses):
    (tmp_path / "run.eval").write_bytes(eval_log(b"{}", packing=zipfile.ZIP_BZIP2))
    refuses(cases["eval"].lines(), "neither Deflate nor Zstandard")


@pytest.mark.parametrize("name", [name for name in DOCUMENTS if name != "claude-code"])
def test_json_nested_too_deep(tmp_path, cases, refuses, name):
    front, _, back = cases[name].seeds[0].rpartition(b"}")
    (tmp_path / cases[name].path).write_bytes(front + b',"arm":' + b"[" * MIB + b"]" * MIB + b"}" + back)
    refuses(cases[name].lines(), "cannot be read" if name == "otel" else "nested deeper than the JSON decoder's limit")


def test_a_transcript_line_nested_too_deep_is_a_gap(tmp_path, cli):
    data = claude.lines(claude.prompt("p"), claude.reply("a", deep="DEEP"), claude.reply("b"))
    path = claude.save(tmp_path / "s1.jsonl", data.replace(b'"DEEP"', b"[" * MIB + b"]" * MIB))
    report = cli("usage", path, "--format=json").json
    assert (len(report["gaps"]), "record that cannot be read" in str(report["warnings"])) == (1, True)


@pytest.mark.parametrize("name", ["inspect", "promptfoo", "report", "frontier-report"])
def test_a_value_that_decodes_but_is_too_deep_to_walk_gives_no_traceback(tmp_path, cases, cli, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    deep = b'{"a":' * 600 + b"1" + b"}" * 600
    seed = cases[name].seeds[0]
    data = re.sub(rb'("(?:content|q)": )(?:"[^"]*"|\d+)', rb"\1" + deep, seed)
    (tmp_path / cases[name].path).write_bytes(
        re.sub(rb'("(?:reasons|warnings|next_steps)": )\[\]', rb"\1[%b]" % deep, data)
    )
    assert all(cli(*words).code in (0, 2) for words in cases[name].lines())


@pytest.mark.parametrize("row", [0, 1], ids=["header", "row"])
@pytest.mark.parametrize("name", TABLES)
def test_a_cell_over_the_limit(tmp_path, cases, refuses, name, row):
    rows = cases[name].seeds[0].splitlines()
    rows[row] += b"x" * (16 * MIB + 1)
    (tmp_path / cases[name].path).write_bytes(b"\n".join(rows))
    refuses(cases[name].lines(), "limit of 16 MiB")


@pytest.mark.parametrize("count", [201, 2000])
def test_too_many_arms(tmp_path, cases, refuses, count):
    names = ["now", *(f"arm-{number}" for number in range(count - 1))]
    write_csv(tmp_path / "r.csv", [row for name in names for row in results(name)])
    write_json(
        tmp_path / "study/plan.json", json.loads(cases["plan"].seeds[0]) | {"arms": dict.fromkeys(names, "arm-0.json")}
    )
    (tmp_path / "tasks.csv").write_bytes(cases["tasks"].seeds[0])
    lines = [
        "compare r.csv --reference now",
        f"plan r.csv --reference now {TERMS} {SETTINGS} --out out",
        f"plan --tasks tasks.csv --reference now {TERMS} --out out --arm {' '.join(names)}",
    ]
    refuses([*map(str.split, lines), *cases["plan"].lines()], f"{count:,} arms, over the limit of 200")


def test_too_many_resamples(tmp_path, cases, refuses):
    write_json(tmp_path / "study/plan.json", json.loads(cases["plan"].seeds[0]) | {"bootstrap_samples": 1_000_001})
    (tmp_path / "tasks.csv").write_bytes(cases["tasks"].seeds[0])
    refuses([*cases["plan"].lines(), [*cases["tasks"].lines()[0], "--bootstrap-samples=1000001"]], "limit of 1,000,000")


@pytest.mark.parametrize("name", ["bundle", "policy", "tasks", "table", "plan", "report"])
def test_a_file_within_the_limit_that_does_not_fit_in_memory(tmp_path, cases, refuses, name):
    with (tmp_path / cases[name].path).open("wb") as file:
        file.truncate(1024 * MIB)
    refuses(cases[name].lines(), "memory")
