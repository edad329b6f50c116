"""Avoidable spend in the app."""

from tui_driver import prose, reviewing

import agent_economics as ae
from builders import ROOT


def test_a_cause_shows_its_advice_and_opens_its_tasks(tmp_path):
    answers = {"hourly_cost_usd": 80, "minutes_by_hand": 20, "review_minutes": 2, "min_acceptable_rate": 0.8}
    ae.init(ROOT / "examples/team", out=tmp_path, **answers)
    spent = ae.usage(ROOT / "examples/team").to_dict()
    ae.label(tmp_path, [{"task_id": task["task_id"], "acceptable": True} for task in spent["tasks"]])
    cause = spent["avoidable"][1]
    with reviewing(tmp_path, "--by", "model") as user:
        assert cause["advice"] in prose(user.press("a down"))
        assert f"{len(cause['task_ids'])} tasks behind caches rebuilt after a pause" in user.press("enter")
        user.press("escape a")
        assert "with a call in claude-opus-4-6" in user.press("enter")
