"""Spend and segments in the app, held to what `usage` and `evaluate` say."""

import re

import pytest
from tui_driver import HOSTILE, SPELT_OUT, WIDE, prose, reviewing, row_of

import agent_economics as ae
from builders import POLICY, evidence, model_call, outcome, tool_call, write_csv, write_folder

LONG = "returns and refunds for the enterprise customers of the northern region, after hours and at weekends"
QUEUES = ["billing"] * 20 + ["login"] * 70 + [LONG] * 5 + [HOSTILE] * 3 + [""] * 2
IDS = [f"t{number:03}" for number in range(len(QUEUES))]


def desk(folder, label=lambda number: number >= 10, **policy):
    """Half of the billing tickets fail, in a whole that is a SCALE. Tasks start just before midnight in UTC."""
    events, outcomes = [], []
    for number, (task, queue) in enumerate(zip(IDS, QUEUES, strict=True)):
        time = f"2026-03-{30 + number % 2}T23:30:00Z"
        events += [model_call(task, timestamp=time), tool_call(task, timestamp=time)]
        outcomes.append(outcome(task, label(number), queue=queue))
    return write_folder(folder / "desk", evidence(0, events=events, outcomes=outcomes, policy=POLICY | policy))


def test_a_failing_segment_opens_down_to_its_calls_and_back(tmp_path):
    with reviewing(desk(tmp_path), "--by", "queue") as user:
        assert "5 segments: 1 ASSIST, 4 SCALE. Overall: SCALE" in user.text
        assert user.cursor.split()[:5] == ["billing", "ASSIST", "20", "50.0%", "$1.00"]
        assert "The acceptable rate is 50.0%" in user.text and "chance" not in user.text
        assert "20 tasks of the segment billing (ASSIST)" in user.press("enter")
        assert "10 of 20 tasks" in user.press("/ n o enter")
        assert "Task t000" in user.press("enter") and "lookup" in user.text
        user.press("escape escape escape")
        assert user.cursor.startswith("billing")
        assert "does worse than the whole" in prose(user.press("1"))


def test_small_segments_say_so_and_names_stay_text(tmp_path):
    with reviewing(desk(tmp_path), "--by", "queue") as user:
        assert "3 of 5 segments" in user.press("/ s m a l l enter")
        assert "SCALE, small" in row_of(user.text, "(none)") and "chance may have made" in user.text
        assert LONG in prose(user.press("end"))
        assert f"{SPELT_OUT}: SCALE (small)" in user.press("up")
        assert f"3 tasks of the segment {SPELT_OUT}" in user.press("enter")


def test_a_name_chosen_in_the_app_gives_the_report_of_evaluate_and_outlasts_a_reload(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = desk(tmp_path)
    with reviewing(folder) as user:
        assert all(name in user.press("6") for name in ("queue", "day", "month")) and "model" not in user.text
        assert "By queue " in user.press("enter")
        assert "By queue and month (UTC)" in user.press("b end space")
        assert "By queue and month (UTC)" in user.press("r")
        user.press("x enter")
        assert "By month (UTC)" in user.press("b space")
        assert "By month (UTC)" in user.press("b escape")
    expected = ae.evaluate(folder, by=["queue", "month"], explain=True).render("markdown")
    assert (tmp_path / "report.md").read_text(encoding="utf-8") == expected


@pytest.mark.parametrize("name", ["model", "day", "week", "month", "queue"])
def test_spend_has_the_groups_of_usage(name, tmp_path):
    folder = desk(tmp_path)
    groups = ae.usage(folder, by=name, timezone="Asia/Tokyo").to_dict()["groups"]
    with reviewing(folder, "--by", name, "--timezone", "Asia/Tokyo", size=WIDE) as user:
        assert f"{len(groups)} group" in user.press("5") and "$5.00 for 100 tasks" in user.text
        for group in groups:
            tasks, calls, cost = re.search(r" (\d+) +(\d+) +\$([\d.]+) ", user.cursor).groups()
            assert (int(tasks), int(calls)) == (group["tasks"], group["model_calls"])
            assert float(cost) == pytest.approx(group["known_cost_usd"])
            assert f"{tasks} tasks with a call in" in user.press("enter")
            user.press("escape down")


def test_days_begin_in_the_zone_that_is_given(tmp_path):
    with reviewing(desk(tmp_path), "--by", "day", "--timezone", "Europe/Berlin") as user:
        for text in (user.text, user.press("5")):
            assert "By day (Europe/Berlin)" in text and "2026-04-01" in text and "2026-03-30" not in text


def test_spend_needs_no_labels(tmp_path):
    with reviewing(desk(tmp_path, lambda number: None)) as user:
        assert "INCOMPLETE" in user.text and "Segments" not in user.text
        assert "By queue" in user.press("b enter") and "$3.50" in row_of(user.text, "login")


def test_an_unknown_name_gets_those_that_exist(tmp_path):
    with reviewing(desk(tmp_path), "--by", "quue") as user:
        assert "Did you mean 'queue'?" in user.text
        assert "By queue" in user.press("b enter") and "5 segments" in user.press("6")


def test_a_bundle_offers_its_attributes(tmp_path):
    ae.convert(desk(tmp_path), out=tmp_path / "desk.json", attribute=["queue"])
    with reviewing(tmp_path / "desk.json") as user:
        assert "By queue  5 segments" in user.press("b enter")


def test_a_sample_leaves_segments_undecided(tmp_path):
    sampling = {"seed": 7, "confidence": 0.95, "max_outcome_cost_usd": 1, "max_business_value_usd": 10}
    with reviewing(desk(tmp_path, lambda number: None, sampling=sampling), "--by", "queue") as user:
        assert "5 segments: 5 undecided" in user.text
        user.press("4 y y y 6 / l o g i n enter")
        assert user.cursor.split()[:2] == ["login", "undecided"] and "~100.0%" in user.cursor
        assert "needs about" in prose(user.text) and "Its confidence is its own" in prose(user.text)


def test_a_thousand_segments_sort_and_filter(tmp_path):
    document = evidence(1000)
    document["outcomes"] = [row | {"customer": f"c{number:04}"} for number, row in enumerate(document["outcomes"])]
    document["outcomes"][777]["acceptable"] = False
    with reviewing(write_folder(tmp_path, document), "--by", "customer") as user:
        assert "1,000 segments: 1 STOP, 999 SCALE" in user.text and user.cursor.startswith("c0777")
        user.press("s S")
        assert user.cursor.startswith("c0999")
        assert "10 of 1,000 segments" in user.press("/ c 0 1 2 enter")
        assert "1,000 groups" in user.press("5") and "others" not in user.press("end")


def test_the_decision_says_what_moved_since_the_previous_report(tmp_path):
    folder = write_folder(tmp_path / "desk")
    ae.evaluate(folder, output=tmp_path / "last.json", format="json")
    write_csv(folder / "outcomes.csv", [outcome(f"t0{number}", number > 0) for number in range(8)])
    with reviewing(folder, "--previous", tmp_path / "last.json", size=WIDE) as user:
        assert "What moved most is the acceptable rate" in prose(user.text)
        assert re.search(r"Acceptable rate .* -\$1.25 +100.0% to 87.5%", user.text)


@pytest.mark.parametrize("look", ["narrow-dark", "wide-light"])
def test_breakdown_screen(look, tmp_path, pinned):
    with reviewing(desk(tmp_path), "--by", "queue", size=WIDE if look == "wide-light" else (80, 24)) as user:
        user.press("t" * (look == "wide-light"))
        for name, keys in {"segments": "", "spend": "5", "names": "b"}.items():
            user.press(keys)
            assert user.picture() == pinned("svg")(name=name)
