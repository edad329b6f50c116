import gc

import pytest
from tui_driver import WIDE, reviewing

from ae_kernel import (
    AssuranceCase,
    CheckMode,
    CheckOutput,
    CheckResult,
    CheckSpec,
    CheckStatus,
    Decision,
    default_checks,
)
from builders import ROOT, evidence, write_json, write_study


def test_an_arms_scale_is_explained(tmp_path):
    with reviewing(write_study(tmp_path), size=WIDE) as user:
        assert "Turning 23 acceptable labels" in user.press("enter")


def test_a_large_scale_is_explained_on_request(tmp_path, monkeypatch):
    monkeypatch.setattr("ae_tui.subjects._QUICK_TASKS", 7)
    with reviewing(write_json(tmp_path / "bundle.json", evidence(8)), size=WIDE) as user:
        assert "Press e to search" in user.text
        assert "Turning 3 acceptable labels" in user.press("e")


@pytest.mark.parametrize(("observed", "limit"), [(1, float("inf")), (float("nan"), 1)])
def test_a_gate_whose_figure_is_not_finite_is_not_drawn(tmp_path, observed, limit):
    def run(view):
        return CheckOutput((CheckResult("gate.ours", CheckStatus.PASS, "Fine.", observed=observed, limit=limit),))

    ours = CheckSpec("gate.ours", "1", CheckMode.GATE, frozenset(), run, Decision.ASSIST)
    with reviewing(
        write_json(tmp_path / "bundle.json", evidence()), size=WIDE, checks=(*default_checks(), ours)
    ) as user:
        assert "\u25cf" not in next(row for row in user.text.splitlines() if "Passes ours" in row)


@pytest.mark.parametrize("second_limit", [5, 9])
def test_a_gate_with_two_limits_shows_two_gauges(tmp_path, second_limit):
    def run(view):
        median = CheckResult("gate.latency", CheckStatus.PASS, "The median is fine.", observed=2, limit=5)
        slow = [
            CheckResult("gate.latency", CheckStatus.FAIL, f"{task} is slow.", Decision.ASSIST, task, 12, second_limit)
            for task in ("t00", "t01")
        ]
        return CheckOutput((median, *slow))

    ours = CheckSpec("gate.latency", "1", CheckMode.GATE, frozenset(), run, Decision.ASSIST)
    with reviewing(
        write_json(tmp_path / "bundle.json", evidence()), size=WIDE, checks=(*default_checks(), ours)
    ) as user:
        rows = [row.split() for row in user.text.splitlines() if "/2 latency " in row and "\u25cf" in row]
    assert [[*row[:2], row[-4], row[-1]] for row in rows] == [
        ["Passes", "1/2", "2", "5"],
        ["Fails", "2/2", "12", str(second_limit)],
    ]


def test_a_transition_says_what_a_task_costs_beyond_its_events():
    with reviewing(ROOT / "examples/compute-frontier") as user:
        text = user.press("2")
    assert all(
        words in text for words in ("not acceptable, $0.551", "$0.0507 for the events below", "$0.50 for people")
    )


def test_reloading_does_not_pile_up_the_evidence(tmp_path):
    def held():
        """A frozen object is not listed, so all are thawed. None is collected here."""
        gc.unfreeze()
        count = sum(isinstance(item, AssuranceCase) for item in gc.get_objects())
        gc.freeze()
        return count

    with reviewing(write_json(tmp_path / "bundle.json", evidence())) as user:
        before = held()
        for _ in range(4):
            user.press("r")
        assert held() <= before + 1
