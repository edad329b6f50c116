"""Labelling a study from a sample in one sitting."""

from tui_driver import prose, reviewing

import agent_economics as ae
from sampled_runs import TERMS, label, rows, run


def test_it_asks_for_what_is_needed_says_when_to_stop_and_shows_the_broken_task(tmp_path):
    old = run(tmp_path / "old", 0.5)
    new = run(tmp_path / "new", 0.1, old)
    ae.plan([old, new], reference="old", out=tmp_path, **TERMS | {"max_breakage_rate": 0.3})
    label(new, 12)
    task = rows(new)[12]["task_id"]
    with reviewing(tmp_path) as user:
        assert "KEEP LABELLING" in user.text and f"Task {task}" in user.text
        assert f"Task {task}" in user.press("n"), "the reference's answer to the same task comes next"
        user.press("n u y")
        assert (rows(old)[12]["acceptable"], rows(new)[12]["acceptable"]) == ("yes", "no")
        assert any("STOP: ADOPT" in user.press("y") for _ in range(60))
        labelled = sum(bool(row["acceptable"]) for row in rows(new))
        user.press("y")
        assert sum(bool(row["acceptable"]) for row in rows(new)) == labelled
        assert "Switch from 'old' to 'new'" in prose(user.press("1"))
        assert user.press("2") and user.cursor.split()[:2] == ["harmful", task]
    assert ae.frontier(tmp_path).decision == "ADOPT"
