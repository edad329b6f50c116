"""A sound file in the wrong place is named for what it is, and nobody is told to mend it."""

import shutil
from pathlib import Path

import pytest

from builders import evidence, write_csv, write_folder, write_json, write_study
from claude_code_builders import prompt, reply, session


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    write_folder(Path("five"))
    write_json(Path("whole.json"), evidence())
    write_study(Path("study"))
    session(Path("sessions"), prompt("p1"), reply("m1"))
    write_csv(Path("results.csv"), [{"arm": arm, "task_id": "t", "acceptable": True, "cost_usd": 1} for arm in "ab"])
    shutil.make_archive("export", "zip", "sessions")
    shutil.make_archive("export", "gztar", "sessions")
    cli("evaluate", "five", "--format", "json", "--output", "report.json")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("evaluate results.csv", "Run compare"),
        ("evaluate study", "Run frontier"),
        ("evaluate report.json", "holds a report"),
        ("evaluate five/policy.json", "Pass it as --policy"),
        ("evaluate five/rates.json", "Pass it as --rates"),
        ("evaluate five/outcomes.csv", "Pass it as --outcomes"),
        ("evaluate five --policy five/baseline.json", "holds a baseline, not a policy"),
        ("usage results.csv", "Run compare"),
        ("usage results.csv --from results-table", "Run compare"),
        ("usage export.zip", "Unpack it"),
        ("usage sessions --rates five/policy.json", "holds a policy, not a rate card"),
        ("usage export.tar.gz --from claude-code", "Unpack it"),
        ("compare export.zip --reference a", "Unpack it"),
        ("init export.tar.gz --out new", "Unpack it"),
        ("frontier results.csv --output-dir new", "Run compare"),
        ("frontier five --output-dir new", "is an evidence folder, not a plan"),
        ("frontier report.json --output-dir new", "holds a report, not a plan"),
        ("compare sessions --reference a", "holds a trace export"),
        (
            "plan results.csv --reference a --out new --baseline five/baseline.json --policy five/rates.json",
            "as --rates",
        ),
    ],
)
def test_the_file_is_named_with_the_command_that_reads_it(cli, line, said):
    done = cli(*line.split())
    assert (done.code, done.err.count("error:")) == (2, 1)
    assert said in done.err


def test_a_damaged_file_of_the_right_kind_keeps_its_own_problem(cli):
    write_json(Path("five/policy.json"), evidence()["policy"] | {"cost_per_attempt_usd": 1})
    assert "unknown key 'cost_per_attempt_usd'" in cli("evaluate", "five", "--policy", "five/policy.json").err


def test_a_folder_without_a_plan_is_named(cli):
    Path("empty").mkdir()
    assert "empty: holds no manifest.json" in cli("frontier", "empty", "--output-dir", "new").err


def test_another_tools_export_points_to_mappers(cli):
    write_json(Path("other.json"), {"data": [], "meta": {}})
    done = cli("usage", "other.json")
    assert "needs a mapper" in done.err
    assert "Remove it" not in done.err


def test_an_output_below_a_file_names_that_file(cli):
    assert "report.json: is a file, where a folder is needed" in cli("init", "sessions", "--out", "report.json").err


@pytest.mark.parametrize(
    ("typed", "meant"), [("--out", "--output"), ("--fromat", "--format"), ("--output-dir", "--output")]
)
def test_an_unknown_flag_points_to_the_commands_own(cli, typed, meant):
    done = cli("evaluate", "five", typed, "x")
    assert done.code == 64
    assert f"did you mean {meant}?" in done.err
    assert "agent-economics evaluate --help" in done.err


def test_a_report_named_for_another_format_draws_a_warning(cli):
    assert "despite its name" in cli("evaluate", "five", "--output", "r.json", "--format", "markdown").err
    assert not cli("evaluate", "five", "--output", "r.json").err
    assert not cli("evaluate", "five", "--output", "r.txt").err


def test_a_threshold_is_refused_where_there_is_no_score(cli):
    assert cli("evaluate", "five", "--threshold", "0.5").code == 2
