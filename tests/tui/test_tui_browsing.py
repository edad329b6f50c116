import json
import threading

import pytest
from tui_driver import HOSTILE, SPELT_OUT, WIDE, prose, reviewing

import agent_economics as ae
from builders import POLICY, ROOT, arm, evidence, model_call, outcome, write_folder, write_json, write_study

SUPPORT, STUDY = ROOT / "examples/support", ROOT / "examples/compute-frontier"


def test_enter_leads_from_a_breach_to_its_task_and_its_events():
    with reviewing(SUPPORT) as user:
        assert "1 of 40 tasks behind gate.runtime-caps" in user.press("2 down enter")
        assert "Task ticket-13" in user.press("enter")
        assert user.press("end") and user.cursor.split()[0] == "21"
        assert "40 tasks   " in user.press("escape escape")
        assert user.cursor.startswith("ticket-31")


def test_a_finding_leads_to_its_task_and_a_pass_says_that_it_has_none():
    with reviewing(SUPPORT) as user:
        assert "behind diagnostic.repeated-tool-shape" in user.press("2 j j j j enter")
        assert user.cursor.startswith("ticket-13")
        user.press("2 j j enter")
        assert "No particular task" in user.notices


def test_a_failed_rate_leads_to_the_unacceptable_tasks_dearest_first(tmp_path):
    with reviewing(write_json(tmp_path / "b.json", arm([(True, 1), (False, 0.1), (False, 0.2)]))) as user:
        assert "2 of 3 tasks behind gate.acceptable-rate" in user.press("2 enter")
        assert user.cursor.startswith("t002")


def test_tasks_sort_and_filter_and_letters_in_the_filter_are_not_commands():
    with reviewing(SUPPORT) as user:
        assert "\u25b2Task" in user.press("3 s s") and user.cursor.startswith("ticket-01")
        assert "5 of 40 tasks" in user.press("/ n o enter S") and user.cursor.startswith("ticket-37")
        assert "No task matches." in user.press("escape / q r x 1")
        assert "40 tasks   " in user.press("escape") and user.cursor.startswith("ticket-40")


def test_a_key_typed_ahead_of_its_screen_acts_as_one_typed_after():
    with reviewing(SUPPORT) as hasty:
        seen = hasty.press("3 pagedown")
    with reviewing(SUPPORT) as patient:
        patient.press("3")
        assert patient.press("pagedown") == seen


def test_the_mouse_changes_screen_sorts_scrolls_and_opens():
    with reviewing(SUPPORT) as user:
        user.click("Tasks")
        assert "\u25bcCalls" in user.click("Calls") and user.cursor.startswith("ticket-13")
        user.click("ticket-31")
        assert "Task ticket-31" in user.click("ticket-31")
        assert "ticket-13" in user.click("Back")
        assert "ticket-13" not in user.wheel(10, 10)


def test_the_keyboard_reaches_what_does_not_fit():
    with reviewing(SUPPORT) as user:
        assert "tasks by full cost" not in user.text and "tasks by full cost" in user.press("end")
    with reviewing(STUDY) as user:
        assert "Tab, then arrows, for more" in user.text and "one-sided" not in user.text
        assert any("one-sided" in user.press(keys) for keys in ("tab", *["pagedown"] * 5))


def test_an_arm_opens_its_own_decision_and_transitions_show_both_sides(tmp_path):
    arms = {"now": [True, False] + [True] * 8, "same": [True, False] + [True] * 8, "other": [False] + [True] * 9}
    plan = write_study(tmp_path, {name: arm([(ok, 1) for ok in labels]) for name, labels in arms.items()})
    with reviewing(plan) as user:
        assert "HOLD" in user.text
        user.click("other")
        assert "arm other" in user.click("other") and "9 of 10 results" in prose(user.text)
        assert "No outcome changes." in user.press("escape 2")
        assert "breaks 1, fixes 1" in user.press("]")
        assert user.cursor.split() == ["harmful", "t000", "yes", "$1.00", "no", "$1.00"]
        assert ["acceptable,", "$1.00", "not", "acceptable,", "$1.00"] in [
            row.split() for row in user.text.splitlines()
        ]
        assert user.press("down") and user.cursor.split()[:2] == ["beneficial", "t001"]


def test_a_folder_offers_what_it_holds_and_results_ask_for_their_reference():
    with reviewing(ROOT / "examples") as user:
        assert "evidence folder" in user.text
        user.click("model-switch/results.csv")
        assert "Which arm is the reference?" in user.press("enter")
        assert "looks cheaper than 'large'" in user.press("enter")
        assert "Which do you want to review?" in user.press("escape escape")


def test_an_incomplete_plan_lists_its_problem_and_a_reload_sees_it_mended(tmp_path):
    plan = write_study(tmp_path)
    (tmp_path / "arm-1.json").rename(tmp_path / "away")
    with reviewing(plan) as user:
        assert all(words in user.text for words in ("INCOMPLETE", "arm-1.json", "Next: "))
        (tmp_path / "away").rename(tmp_path / "arm-1.json")
        assert "ADOPT" in user.press("r")


def test_a_failed_reload_leaves_no_old_verdict_to_see_or_export(tmp_path):
    path = tmp_path / "results.csv"
    path.write_bytes((ROOT / "examples/model-switch/results.csv").read_bytes())
    with reviewing(path, "--reference", "large") as user:
        assert "EXPLORATORY" in user.text
        path.write_text("arm,task_id,acceptable,cost_usd\nlarge,a,perhaps,1\n")
        shown = user.press("r 2 1 x")
        assert "INCOMPLETE" in shown and "EXPLORATORY" not in shown and "Export the report" not in shown


@pytest.mark.parametrize("subject", ["evidence", "incomplete", "study"])
def test_no_warning_or_assumption_is_out_of_sight(subject, tmp_path):
    def doubtful(cost):
        document = arm([(True, cost)] * 4)
        document["outcomes"][0]["human_minutes"] = None
        document["outcomes"][1]["incident_loss_usd"] = None if subject == "incomplete" else 0
        provenance = {"source_id": "source.own", "source_version": "1", "warnings": [f"doubt {n}" for n in range(60)]}
        return document | {"policy": POLICY | {"assume": {"human_minutes": 0}}, "provenance": provenance}

    path = write_json(tmp_path / "b.json", doubtful(1))
    with reviewing(write_study(tmp_path, {"a": doubtful(1), "b": doubtful(2)}) if subject == "study" else path) as user:
        assert "Warnings (6" in user.text
        assert subject == "incomplete" or "1 assumption in all: press w" in user.text
        assert "doubt 59" in user.press("w end")
        assert subject == "incomplete" or "(human_minutes)" in user.text


def test_evidence_is_text_on_every_screen(tmp_path):
    def hostile(acceptable):
        events = [model_call(HOSTILE, name=HOSTILE, status=HOSTILE, calls=11, arguments={HOSTILE: 1})]
        provenance = {"source_id": HOSTILE, "source_version": "1", "warnings": [HOSTILE]}
        return evidence(0, events=events, outcomes=[outcome(HOSTILE, acceptable)], provenance=provenance)

    with reviewing(write_study(tmp_path, {f"a{HOSTILE}": hostile(True), HOSTILE: hostile(False)}), size=WIDE) as user:
        for keys in ("", "2", "enter tab tab tab enter", "escape w", "1 enter", "2", "3", "enter"):
            shown = user.press(keys)
            assert SPELT_OUT in shown and "\x1b" not in shown and "\u202e" not in shown, keys
            assert {strip.cell_length for strip in user.app.screen._compositor.render_strips()} == {WIDE[0]}


def test_an_export_equals_the_report_and_overwrites_nothing(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    with reviewing(SUPPORT) as user:
        user.press("x enter x enter x a . j s o n enter")
        assert "is not overwritten" in user.press("x a . j s o n enter")
        assert "names no format" in user.press("escape x [ / x ] enter")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.json", "report-2.md", "report.md"]
    assert (tmp_path / "report.md").read_text(encoding="utf-8") == cli("evaluate", SUPPORT, "--explain").out
    assert (
        json.loads((tmp_path / "a.json").read_bytes()) == cli("evaluate", SUPPORT, "--explain", "--format", "json").json
    )


def _gate(run):
    return ae.CheckSpec("gate.own", "2", ae.CheckMode.GATE, frozenset({ae.Coverage.TAIL_RISK}), run, ae.Decision.STOP)


def _refuse(view):
    result = ae.CheckResult("gate.own", ae.CheckStatus.FAIL, "Our [/own] rule.", ae.Decision.STOP, task_id="t03")
    return ae.CheckOutput(results=(result,))


def test_a_teams_own_gate_is_shown_with_its_fingerprint_and_its_task(tmp_path):
    with reviewing(write_folder(tmp_path), checks=(*ae.default_checks(), _gate(_refuse))) as user:
        assert all(words in user.text for words in ("STOP", "Our [/own] rule."))
        assert "Fails  own" in user.press("pagedown")
        assert ae.implementation_fingerprint(_refuse) in user.press("2")
        assert user.press("enter") and user.cursor.startswith("t03")


def test_missing_coverage_is_named(tmp_path):
    with reviewing(write_folder(tmp_path), checks=ae.default_checks()[1:]) as user:
        assert "INCOMPLETE" in user.text and "No gate covers outcome_quality" in user.press("2")


@pytest.mark.parametrize("keys", ["2 down q", "ctrl+c"])
def test_a_long_load_can_be_quit(keys, monkeypatch):
    done = threading.Event()
    monkeypatch.setattr("ae_cli.commands.review.subject_at", lambda *_: done.wait(120))
    try:
        with reviewing(SUPPORT, wait=False) as user:
            user.press(keys, wait=False)
            user.until_exit()
            assert user.app.return_code == 0
    finally:
        done.set()


def test_review_in_a_pipe_names_the_commands_for_a_report(cli):
    done = cli("review", SUPPORT)
    assert done.code == 64 and "run evaluate" in done.err
