"""The Label screen for a coding agent: the turn before, tasks that nobody can judge, and the time by hand."""

import csv
import json

from tui_driver import prose, reviewing

import agent_economics as ae
from claude_code_builders import prompt, reply, result, session, tool

ANSWERS = {"hourly_cost_usd": 90, "minutes_by_hand": 20, "review_minutes": 2, "min_acceptable_rate": 0.8}


def folder_of(tmp_path, **settings):
    records = []
    for name in map(str, range(40)):
        commit = reply(f"c{name}", tool(name, "Bash", command="git commit -m x"), model="claude-sonnet-4-5")
        answer = reply(name, {"type": "text", "text": f"Shall I do job {name}?"}, model="claude-sonnet-4-5")
        records += [prompt(name, f"Request {name}"), commit, result(name, "[main 1a2b3c4] x"), answer]
    ae.init(session(tmp_path / "in", *records), out=tmp_path / "out", **(ANSWERS | settings))
    return tmp_path / "out"


def cells(folder, *columns):
    rows = csv.DictReader((folder / "outcomes.csv").read_text("utf-8-sig").splitlines())
    return [tuple(row.get(column, "") for column in columns) for row in rows]


def ceiling_usd(folder):
    return json.loads((folder / "policy.json").read_text())["sampling"]["max_business_value_usd"]


def test_the_turn_before_shares_the_first_screen_with_the_task(tmp_path):
    with reviewing(folder_of(tmp_path), "--source", tmp_path / "in") as user:
        assert "The turn before" not in user.press("3")
        text = user.press("y")
        assert all(words in text for words in ("User: Request 0", "Agent: Shall I do job 0?", "job 1?", "Request 2"))


def test_a_task_that_cannot_be_told_stays_in_the_sample_at_its_worst_and_its_best(tmp_path):
    folder = folder_of(tmp_path, task_unit="change", sample=True)
    with reviewing(folder) as user:
        assert "Task 4 of 40" in user.press("y o y")
        standing = ae.evaluate(folder).case.sampling
        assert (standing.labelled, standing.pending, standing.unused_labels) == (2, 1, 0)
        user.press("left left y")
        assert cells(folder, "acceptable", "disposition")[1] == ("yes", "")
        user.press("u")
        assert cells(folder, "acceptable", "disposition")[1] == ("", "pending")
        user.press("u u left o")
        assert cells(folder, "acceptable", "disposition")[:2] == [("", "pending"), ("", "")]


def test_the_time_by_hand_sets_the_value_under_the_ceiling_and_follows_the_cost_of_an_hour(tmp_path):
    folder = folder_of(tmp_path, task_unit="change", sample=True)
    with reviewing(folder) as user:
        assert "a 2 min s 10 min d 40 min f 100 min otherwise 20 min" in prose(user.text)
        assert "f 100 min \u2713" in user.press("f")
        user.press("y a d u y s e 7 enter escape y")
    assert cells(folder, "business_value_usd", "guessed_minutes")[:3] == [("150", "100"), ("3", "2"), ("7", "")]
    case = ae.evaluate(folder).case
    assert ceiling_usd(folder) == 150 and [problem.code for problem in case.problems] == ["more-labels-needed"]
    assert not any("guessed_minutes" in warning for warning in case.warnings)
    ae.init(out=folder, hourly_cost_usd=60)
    assert cells(folder, "business_value_usd")[:3] == [("100",), ("2",), ("7",)] and ceiling_usd(folder) == 100


def test_a_sample_whose_ceiling_is_below_the_largest_key_has_none_of_them(tmp_path):
    folder = folder_of(tmp_path, sample=True)
    with reviewing(folder) as user:
        text = user.press("a")
    assert "By hand" not in text and "init --limit max_business_value_usd=150" in text
    assert set(cells(folder, "business_value_usd")) == {("",)}
