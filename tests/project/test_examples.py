import gzip
import subprocess
import sys

import pytest

import agent_economics as ae
from builders import ROOT, write_json

RUN = "20250101_mini-v1.0.0_model-a"
ROWS = {f"repo__issue-{n}": {"api_calls": 10 + n, "cost": 0.5, "resolved": n < 8} for n in range(10)}


def script(name, *words):
    return subprocess.run([sys.executable, ROOT / "examples" / name, *words], capture_output=True, text=True)


def content(file):
    """Each build of zlib may compress otherwise."""
    return gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()


def leaderboard(*entries):
    return {"leaderboards": [{"name": "Lite", "results": [{}]}, {"name": "bash-only", "results": list(entries)}]}


@pytest.mark.parametrize(
    ("generator", "files"),
    [
        ("support/generate_support.py", 5),
        ("compute-frontier/generate_study.py", 7),
        ("claude-code/generate_transcript.py", 2),
        ("model-switch/generate_results.py", 1),
        ("tickets/generate_tickets.py", 2),
        ("tickets/generate_switch.py", 7),
    ],
)
def test_an_example_is_what_its_generator_writes(tmp_path, generator, files):
    assert script(generator, tmp_path).returncode == 0
    written = [file.relative_to(tmp_path) for file in tmp_path.rglob("*.*")]
    assert len(written) == files
    for name in written:
        assert content(tmp_path / name) == content((ROOT / "examples" / generator).parent / name)


def test_the_swebench_mapper_writes_a_plan_that_runs(tmp_path):
    write_json(tmp_path / f"{RUN}.json", ROWS)
    write_json(tmp_path / f"{RUN}-mini.json", {task: row | {"resolved": False} for task, row in ROWS.items()})
    script("swebench/swebench_mapper.py", tmp_path, "--out", tmp_path / "out")
    case = ae.run_frontier(tmp_path / "out")
    assert (case.decision, case.reference_arm, case.predeclared) == ("HOLD", "model-a", False)


def test_the_swebench_mapper_reads_a_folder_and_the_leaderboard_alike(tmp_path):
    write_json(tmp_path / "runs" / f"{RUN}.json", ROWS)
    board = leaderboard(
        {"folder": RUN, "resolved": 80.0, "per_instance_details": ROWS},
        {"folder": "20250102_mini-v1.0.0_disagrees", "resolved": 50.0, "per_instance_details": ROWS},
        {"folder": "20250103_mini-v1.0.0_no-rows", "resolved": 50.0},
    )
    script("swebench/swebench_mapper.py", tmp_path / "runs", "--out", tmp_path / "a")
    done = script(
        "swebench/swebench_mapper.py", write_json(tmp_path / "leaderboards.json", board), "--out", tmp_path / "b"
    )
    assert "Left out 20250102_mini-v1.0.0_disagrees" in done.stdout
    assert [file.name for file in (tmp_path / "b/arms").iterdir()] == ["model-a.json"]
    first, second = (
        ae.evaluate_bundle(ae.load_normalized_json_bundle(tmp_path / n / "arms/model-a.json")) for n in "ab"
    )
    assert first.evidence_digest == second.evidence_digest
    assert (first.source, first.metrics.acceptable, first.metrics.total_effective_cost_usd) == (
        "source.public-swebench-mini-agent@1",
        8,
        5,
    )
    assert "not the pinned version" in second.warnings[-1]


@pytest.mark.parametrize("cost", [0, None])
def test_an_untracked_swebench_cost_is_not_free(tmp_path, cost):
    file = write_json(tmp_path / f"{RUN}.json", ROWS | {"x": {"api_calls": 3, "cost": cost, "resolved": True}})
    script("swebench/swebench_mapper.py", file, "--out", tmp_path)
    assert ae.evaluate_bundle(ae.load_normalized_json_bundle(tmp_path / "arms/model-a.json")).decision == "INCOMPLETE"


def test_the_swebench_mapper_refuses_other_files(tmp_path):
    done = script("swebench/swebench_mapper.py", write_json(tmp_path / "x.json", [1]), "--out", tmp_path)
    assert done.returncode == 2
    assert "Give leaderboards.json" in done.stderr
