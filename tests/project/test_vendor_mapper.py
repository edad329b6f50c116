import ast
import json
import runpy
import subprocess
import sys

import pytest

import ae_adapters
import ae_kernel
from ae_adapters import assert_equivalent, load_normalized_json_bundle
from ae_kernel import EvidenceError, evaluate_bundle
from builders import ROOT
from platform_builders import as_lines

FOLDER = ROOT / "examples/vendor-mapper"
SCRIPT, LOG = FOLDER / "gateway_mapper.py", FOLDER / "gateway.jsonl"
ROWS = [json.loads(line) for line in LOG.read_text().splitlines()]
to_bundle = runpy.run_path(str(SCRIPT))["to_bundle"]


def script(*words):
    return subprocess.run([sys.executable, SCRIPT, *words], capture_output=True, text=True)


@pytest.fixture
def mapped(tmp_path):
    def bundle_of(rows):
        (tmp_path / "log.jsonl").write_bytes(as_lines(rows))
        return to_bundle([tmp_path / "log.jsonl"], FOLDER / "evidence")

    return bundle_of


def test_the_script_writes_the_same_evidence_as_the_csv(tmp_path, cli):
    script(LOG, "--evidence", FOLDER / "evidence", "--out", tmp_path / "mapped.json")
    cli("convert", FOLDER / "evidence", "--out", tmp_path / "csv.json")
    actual, expected = (load_normalized_json_bundle(tmp_path / name) for name in ("mapped.json", "csv.json"))
    assert_equivalent(actual, expected)
    case = evaluate_bundle(actual)
    assert (case.decision, case.source, case.warnings) == ("ASSIST", "source.gateway@1", ())


def test_the_mapper_imports_only_public_names():
    for node in ast.walk(ast.parse(SCRIPT.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module not in sys.stdlib_module_names | {"collections.abc"}:
            package = {"ae_kernel": ae_kernel, "ae_adapters": ae_adapters}[node.module]
            assert {alias.name for alias in node.names} <= set(package.__all__)


def test_order_copies_and_unknown_kinds_change_nothing(mapped):
    assert_equivalent(mapped([*ROWS[::-1], *ROWS, ROWS[0] | {"id": "z", "kind": "note"}]), mapped(ROWS))


@pytest.mark.parametrize(
    "rows",
    [ROWS[1:], ROWS[:-1], [*ROWS[:2], ROWS[2] | {"usage": None}, *ROWS[3:]]],
    ids=["a lost call", "a lost end", "lost usage"],
)
def test_spend_that_is_not_known_blocks_the_decision(mapped, rows):
    assert evaluate_bundle(mapped(rows)).decision == "INCOMPLETE"


@pytest.mark.parametrize("row", [3, ROWS[0] | {"usage": ROWS[0]["usage"] | {"cached_tokens": 9000}}])
def test_a_bad_line_is_named(mapped, row):
    with pytest.raises(EvidenceError, match="line 2"):
        mapped([ROWS[0], row])


def test_no_content_reaches_the_output(tmp_path):
    assert script(LOG, "--out", tmp_path / "traces.json").returncode == 0
    written = (tmp_path / "traces.json").read_text()
    assert not any(text in written for text in (ROWS[0]["prompt"], ROWS[1]["arguments"]["order"]))


def test_the_script_never_overwrites_its_input(tmp_path):
    file = tmp_path / "log.jsonl"
    file.write_bytes(LOG.read_bytes())
    done = script(file, "--out", file)
    assert (done.returncode, done.stderr) == (2, "log.jsonl: is an input. Give --out another path.\n")
    assert file.read_bytes() == LOG.read_bytes()
