"""What users stored with a release opens in every later one.

Each release wrote its own folder here, from synthetic data: 26e02d6 wrote version-1, and aca0b36 second-release.
Files there are only ever added.
"""

import json
from pathlib import Path

import pytest

from builders import write_json

FIRST, SECOND = (Path(__file__).with_name(name) for name in ("version-1", "second-release"))
DIGESTS = {
    release / name: digest
    for release in (FIRST, SECOND)
    for name, digest in json.loads((release / "digests.json").read_text()).items()
}
REPORTS = sorted([*FIRST.glob("reports/*.json"), *SECOND.glob("reports/*.json")])


def name_of(value):
    return value.name if isinstance(value, Path) else ""


def evidence_of(report):
    """The folder or bundle that a report is named after, with the flags that the report cannot show."""
    path = report.parents[1] / report.name.partition(".")[0]
    flags = ["--previous", report.with_name("answers.by.json")] if ".previous" in report.name else []
    return [path if path.is_dir() else path.with_suffix(".json"), *flags]


@pytest.mark.parametrize(("stored", "digest"), DIGESTS.items(), ids=name_of)
def test_stored_evidence_opens_with_its_digest_and_converts_to_it(cli, tmp_path, stored, digest):
    cli("convert", stored, "--out", tmp_path / "bundle.json")
    codes = ["more-labels-needed"] if stored.name == "sample-undecided" else []
    for path in (stored, tmp_path / "bundle.json"):
        report = cli("evaluate", path, "--format=json").json
        assert (report["manifest"]["evidence_digest"], [row["code"] for row in report["problems"]]) == (digest, codes)


@pytest.mark.parametrize("report", REPORTS, ids=name_of)
def test_a_stored_report_verifies(cli, report):
    done = cli("verify", report, *evidence_of(report))
    assert done.code == 0, done.out
    assert "sentences were not checked" in done.out.splitlines()[0]


def test_a_stored_sample_with_unused_labels_says_what_they_decide_today(cli):
    done = cli("verify", SECOND / "reports/sample-with-gaps.by.json", SECOND / "sample-with-gaps")
    assert done.out.startswith("# Verified: INCOMPLETE")
    assert "With them, evaluate gives SCALE." in done.out


def test_a_stored_green_that_unused_labels_refute_does_not_verify(cli):
    done = cli("verify", SECOND / "sample-refuted.report.json", SECOND / "sample-refuted")
    assert (done.code, "the report has 'SCALE', and the evidence gives 'ASSIST'" in done.out) == (2, True)


def test_a_stored_envelope_verifies(cli):
    done = cli("verify", SECOND / "answers.signed.json", SECOND / "answers", "--public-key", SECOND / "signer.pub")
    assert (done.code, "It was signed with the key" in done.out) == (0, True)


@pytest.mark.parametrize("moved_usd", [-0.01, 0.01])
def test_the_first_releases_split_of_costs_excuses_no_other_split(cli, tmp_path, moved_usd):
    report = json.loads((FIRST / "reports/five-files.json").read_text())
    report["metrics"]["model_cost_usd"] -= moved_usd
    report["metrics"]["tool_cost_usd"] += moved_usd
    done = cli("verify", write_json(tmp_path / "edited.json", report), FIRST / "five-files")
    assert (done.code, "metrics.tool" in done.out) == (2, True)
