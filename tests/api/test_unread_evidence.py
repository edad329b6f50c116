"""What lies beside the evidence and is not read, and spend that is only estimated, withhold a green where they could change it."""

import json
import os

import pytest

import agent_economics as ae
from ae_adapters import ReadOptions
from ae_adapters.store.exports import read_export
from builders import evidence, outcome, two_arms, write_csv, write_folder, write_json, write_study


def codes(result):
    return [problem.code for problem in result.problems]


def estimate(code, usd):
    doubt = {"code": code, "where": "a.jsonl", "problem": "2 compactions", "fix": "Check the bill."}
    return {"provenance": {"source_id": "source.codex", "estimates": [{"doubt": doubt, "extra_usd": usd}]}}


@pytest.mark.parametrize(("age_seconds", "found"), [(60, ["unread-file"]), (-60, [])])
def test_a_newer_copy_with_other_labels_is_a_doubt_and_a_backup_is_none(tmp_path, age_seconds, found):
    write_folder(tmp_path)
    copy = write_csv(tmp_path / "outcomes (1).csv", [outcome(f"t0{n}", n > 0) for n in range(8)])
    os.utime(tmp_path / "outcomes.csv", (0, copy.stat().st_mtime - age_seconds))
    assert codes(ae.evaluate(tmp_path)) == found


def test_a_part_that_the_manifest_lists_and_how_much_would_lose_the_green(tmp_path):
    folder = tmp_path / "parquet"
    ae.convert(write_folder(tmp_path / "csv"), out=folder, format="parquet")
    (folder / "traces").mkdir()
    (folder / "traces.parquet").rename(folder / "traces/a.parquet")
    write_json(folder / "traces/manifest", {"entries": [{"url": "s3://bucket/traces/a.parquet"}]})
    assert ae.evaluate(folder).decision == "SCALE"
    (folder / "traces/manifest").write_text("s3://bucket/traces/a.parquet\ns3://bucket/traces/b.parquet\n")
    (problem,) = ae.evaluate(folder).problems
    assert (problem.code, "'b.parquet'" in problem.problem) == ("absent-part", True)
    assert "cost $0.40, and $15.60 more would lose the SCALE" in problem.problem  # each task reaches its cap of $2


@pytest.mark.parametrize(("usd", "found"), [(1, []), (100, ["unrecorded-spend"])])
def test_unrecorded_spend_is_a_doubt_only_if_its_estimate_loses_the_green(tmp_path, usd, found):
    assert (
        codes(ae.evaluate(write_json(tmp_path / "bundle.json", evidence(**estimate("unrecorded-spend", usd))))) == found
    )


@pytest.mark.parametrize(
    ("arm", "usd", "found"), [("now", -1, []), ("now", -50, ["overstated-cost"]), ("lean", -50, [])]
)
def test_an_overstated_cost_is_a_doubt_only_if_it_makes_the_saving(tmp_path, arm, usd, found):
    arms = two_arms()
    arms[arm] |= estimate("overstated-cost", usd)
    assert codes(ae.frontier(write_study(tmp_path, arms))) == found


def export(path, numbers, encoding="utf-8"):
    """Of Langfuse, with one call in each trace."""
    call = {
        "type": "GENERATION",
        "parentObservationId": None,
        "model": "gpt-4o",
        "usageDetails": {"input": 9, "output": 1},
    }
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(call | {"id": f"o{n}", "traceId": f"t{n}"}) + "\n" for n in numbers), encoding)


def places_in_doubt(folder):
    return [doubt.where for doubt in read_export([folder], ReadOptions(), False).doubts]


def test_a_second_init_in_place_reads_the_folder_as_the_first_did(tmp_path):
    export(tmp_path / "monday.jsonl", [1])
    (tmp_path / "rest.7z").write_bytes(b"7z\xbc\xaf\x27\x1c")
    ae.init(tmp_path, out=tmp_path)
    export(tmp_path / "later/tuesday.jsonl", [2, 3])
    assert places_in_doubt(tmp_path) == ["rest.7z", "tuesday.jsonl"]
    assert ae.init(tmp_path, out=tmp_path).to_dict()["tasks"] == 3
    assert places_in_doubt(tmp_path) == ["rest.7z"]
    (tmp_path / "rest.7z").unlink()
    ae.init(tmp_path, out=tmp_path)
    assert places_in_doubt(tmp_path) == []


def test_a_new_export_that_cannot_be_read_is_a_doubt_until_init_has_read_it(tmp_path):
    export(tmp_path / "monday.jsonl", [1])
    ae.init(tmp_path, out=tmp_path)
    export(tmp_path / "tuesday.jsonl", [2], "utf-16")
    assert places_in_doubt(tmp_path) == ["tuesday.jsonl"]
    ae.init(tmp_path, out=tmp_path, encoding="tuesday.jsonl=utf-16")
    assert places_in_doubt(tmp_path) == []


def test_init_says_why_the_doubt_about_an_earlier_export_stays(tmp_path):
    export(tmp_path / "logs/monday.jsonl", [1])
    (tmp_path / "logs/tuesday.jsonl").touch()
    ae.init(tmp_path / "logs", out=tmp_path / "evidence")
    export(tmp_path / "logs/tuesday.jsonl", [2])
    written = ae.init(tmp_path / "logs/tuesday.jsonl", out=tmp_path / "evidence")
    assert any(warning.startswith("The doubt about tuesday.jsonl stays") for warning in written.warnings)
    ae.init(tmp_path / "logs", out=tmp_path / "evidence")
    assert places_in_doubt(tmp_path / "evidence") == []
