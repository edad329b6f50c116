"""Runs and studies in the app, down to a broken task's two runs."""

import csv
import re

import pytest
from tui_driver import HOSTILE, SPELT_OUT, WIDE, prose, reviewing, row_of

import agent_economics as ae
from builders import ROOT, arm, two_arms, write_csv, write_folder, write_json, write_study

SWITCH = ROOT / "examples/tickets/switch"
ANSWERS = {"hourly_cost_usd": 30, "minutes_by_hand": 12, "review_minutes": 0, "min_acceptable_rate": 0.8}
SOURCES = ("--source", SWITCH / "large.jsonl.gz", "--source", SWITCH / "medium.jsonl.gz")


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """The files of the guide to a switch."""
    out = tmp_path_factory.mktemp("out")
    for name in ("large", "medium"):
        ae.init(SWITCH / f"{name}.jsonl.gz", out=out / name, task_unit="attribute:ticket", **ANSWERS)
        ae.label(out / name, SWITCH / f"{name}-grades.csv", id="Ticket", acceptable_if={"Grade": ["pass"]})
    terms = {"max_breakage_rate": 0.05, "min_cost_reduction_rate": 0.25, "arm": ["medium", "small"]}
    ae.plan(tasks=SWITCH / "tasks.csv", out=out / "study", reference="large", **terms)
    ae.plan([out / "large", out / "medium"], out=out / "study", reference="large")
    return out


@pytest.mark.parametrize("look", ["narrow-dark", "wide-light"])
def test_the_guides_study_shows_a_broken_tickets_two_runs(look, out, pinned):
    with reviewing(out / "study", "--drop", "small", *SOURCES, size=WIDE if look == "wide-light" else (80, 24)) as user:
        assert "ADOPT medium" in user.press("t" * (look == "wide-light"))
        assert "1 of 10  harmful  Task T-146" in user.press("2 enter")
        assert row_of(user.text, "Final answer").count("Final answer") == 2
        assert user.picture() == pinned("svg")
        assert row_of(user.press("c"), "gpt-4.1-mini").count("gpt-4.1") == 2
        assert "Task T-179" in user.press("]")
        user.press("escape")
        assert "T-179" in user.cursor


def test_a_study_without_its_stopped_arm_names_the_flag(out):
    with reviewing(out / "study") as user:
        assert "--drop ARM" in prose(user.text)


def test_runs_that_pairing_renamed_still_show_their_own_text(tmp_path):
    for name in ("large", "medium"):
        ae.init(SWITCH / f"{name}.jsonl.gz", out=tmp_path / name, attribute="attribute:ticket", **ANSWERS)
        file = tmp_path / name / "outcomes.csv"
        rows = csv.DictReader(file.read_text(encoding="utf-8-sig").splitlines())
        write_csv(file, [row | {"acceptable": (name, row["attribute:ticket"]) != ("medium", "T-1")} for row in rows])
    runs = tmp_path / "large", tmp_path / "medium"
    with reviewing(*runs, "--reference", "large", "--pair-by", "ticket", *SOURCES, size=WIDE) as user:
        assert "1 of 1  harmful  Task T-1" in user.press("2 enter")
        assert row_of(user.text, "Where is my order").count("A-40001") == 2


def test_another_arms_export_is_not_taken_for_this_ones(out):
    swapped = ("--source", f"medium={SWITCH / 'large.jsonl.gz'}", "--task-unit", "attribute:ticket")
    with reviewing(out / "large", out / "medium", "--reference", "large", *swapped, size=WIDE) as user:
        assert "does not have this run's calls" in user.press("2 enter") and "Final answer" not in user.text


def test_an_export_that_fits_no_arm_gets_the_arms(out):
    with reviewing(
        out / "large", out / "medium", "--reference", "large", "--source", SWITCH / "small.jsonl.gz"
    ) as user:
        assert "--source ARM=EXPORT, where ARM is one of 'large', 'medium'" in prose(user.text)


def test_a_folder_and_a_bundle_pair_by_an_attribute(tmp_path):
    old, new = arm([(True, 1)] * 4), arm([(False, 0.25), (True, 0.5), (True, 0.5)])
    tickets = [HOSTILE, "b", "c", "d"]
    old["outcomes"] = [row | {"ticket": ticket} for row, ticket in zip(old["outcomes"], tickets, strict=True)]
    new["attributes"] = {"ticket": {"t000": "c", "t001": "b", "t002": HOSTILE}}
    runs = write_folder(tmp_path / "old", old), write_json(tmp_path / "new.json", new)
    with reviewing(*runs, "--reference", "old", "--pair-by", "ticket") as user:
        assert "--paired-only" in user.text
    with reviewing(*runs, "--pair-by", "ticket", "--paired-only") as user:
        assert "Which arm is the reference?" in user.text
        assert "1 of 1  harmful  Task c" in user.press("down enter 2 enter")
        assert (
            re.findall(r"\$\S+", row_of(user.text, "lookup")) == ["$1.00", "$0.25"]
            and "--source ARM=EXPORT" in user.text
        )


def test_hostile_and_long_names_keep_the_two_runs_level(tmp_path):
    arms = {HOSTILE: arm([(True, 1)] * 3), "long " * 30 + "name": arm([(False, 0.5)] * 3)}
    with reviewing(write_study(tmp_path, arms)) as user:
        assert "Candidate: long long" in row_of(user.press("2 enter"), f"Reference: {SPELT_OUT}")
        assert row_of(user.text, "lookup").count("lookup") == 2


def test_a_flag_for_another_kind_of_input_is_refused(tmp_path):
    with reviewing(write_study(tmp_path / "study", two_arms(4)), "--by", "day") as user:
        assert "is for one evidence folder or bundle, and this is a planned study" in user.text
    with reviewing(write_folder(tmp_path / "desk"), "--drop", "small") as user:
        assert "is for a planned study" in user.text
