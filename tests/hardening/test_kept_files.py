"""No output replaces what another folder holds, and every command can still replace its own."""

import shutil
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from reader_cases import TERMS, results

from builders import evidence, write_csv, write_folder, write_json, write_study

EXPORT = Path(__file__).parents[2] / "examples/claude-code"
WRITERS = (
    "evaluate mine --format json --output",
    "evaluate mine --output",
    "usage mine/traces.csv --format csv --by model --output",
    "usage mine/traces.csv --format json --output",
    "compare results.csv --reference now --format json --output",
    "convert mine --out",
    "content export --out",
    "sign report.json --key key.pem --out",
)
KEPT = (
    *(f"theirs/{name}" for name in ("outcomes.csv", "policy.json", "baseline.json", "rates.json", "traces.csv")),
    *(f"study/{name}" for name in ("manifest.json", "tasks.json", "arm-0.json")),
    "theirs/imports.json",
    "theirs/outcomes.parquet",  # it has none, and this one would be read
    "mine/../theirs/outcomes.csv",
    "link-to-folder/policy.json",
    "link-to-labels.txt",
    "link-to-arm.md",
    "loose/labels.csv",
    "loose/limits.json",
    "loose/calls.csv",
    "results.csv",
)


def held():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def folders(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_folder(Path("mine"))
    write_folder(Path("theirs"), evidence(3))
    write_json(Path("theirs/imports.json"), {"imports": []})
    write_study(Path("study"))
    write_csv(Path("results.csv"), results("now") + results("lean"))
    write_csv(Path("tasks.csv"), [{"task_id": n, "rubric_version": 1, "input": n} for n in range(3)])
    shutil.copytree(EXPORT, "export", ignore=shutil.ignore_patterns("*.py", "__pycache__"))
    cli("evaluate", "mine", "--format=json", "--output", "report.json")
    pem = (serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    Path("key.pem").write_bytes(Ed25519PrivateKey.generate().private_bytes(*pem))
    Path("link-to-folder").symlink_to("theirs")
    Path("link-to-labels.txt").symlink_to("theirs/outcomes.csv")
    Path("link-to-arm.md").symlink_to("study/arm-0.json")
    Path("loose").mkdir()
    for name, copy in (("outcomes.csv", "labels.csv"), ("policy.json", "limits.json"), ("traces.csv", "calls.csv")):
        shutil.copy(f"theirs/{name}", f"loose/{copy}")


@pytest.mark.parametrize("writer", WRITERS)
def test_no_output_replaces_a_kept_file(cli, writer):
    before = held()
    runs = {target: cli(*writer.split(), target) for target in KEPT}
    assert [target for target, done in runs.items() if done.code != 64 or "Choose another" not in done.err] == []
    assert held() == before


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("target", ["out/policy.json", "out/outcomes.csv", "study/report/own.json"])
def test_a_command_replaces_its_own_output(cli, writer, target):
    assert cli(*writer.split(), target).code == 0
    write_folder(Path("mine"), evidence(5))
    assert cli(*writer.split(), target).code == 0


@pytest.mark.parametrize("target", ["out/traces.json", "out/bundle.json"])
def test_a_bundle_that_makes_its_folder_evidence_is_still_the_output_of_convert(cli, target):
    assert [cli("convert", source, "--out", target).code for source in ("mine", "theirs")] == [0, 0]


def test_a_link_in_the_output_folder_leads_no_report_to_a_policy(cli):
    Path("out").mkdir()
    Path("out/frontier.json").symlink_to("../theirs/policy.json")
    before = held()
    assert (cli("frontier", "study", "--output-dir", "out").code, held()) == (64, before)


def test_convert_writes_a_missing_arm_once_and_may_repeat_that(cli):
    Path("study/arm-1.json").unlink()
    codes = [cli("convert", source, "--out", "study/arm-1.json").code for source in ("mine", "mine", "theirs")]
    assert codes == [0, 0, 64]


def test_parquet_replaces_only_a_folder_that_convert_wrote(cli):
    parquet = pytest.importorskip("pyarrow.parquet")
    words = ("--format", "parquet", "--out", "table")
    assert [cli("convert", source, *words).code for source in ("theirs", "mine")] == [0, 0]
    exported = parquet.read_table("table/traces.parquet").replace_schema_metadata()
    parquet.write_table(exported, "table/traces.parquet")
    write_json(Path("settings/policy.json"), {"min_acceptable_rate": 0.99})
    before = held()
    assert [cli("convert", "theirs", *words[:-1], folder).code for folder in ("table", "settings")] == [2, 2]
    assert held() == before


def test_init_leaves_the_settings_of_a_study(cli):
    shutil.copy("theirs/policy.json", "study")
    before = held()
    assert (cli("init", "mine/traces.csv", "--out", "study").code, held()) == (64, before)


def test_a_plan_leaves_the_task_manifest_of_an_evidence_folder(cli):
    write_json(Path("theirs/task-manifest.json"), {"tasks": []})
    before = held()
    done = cli(*f"plan --tasks tasks.csv --reference now --arm lean {TERMS} --out theirs".split())
    assert (done.code, held()) == (64, before)
