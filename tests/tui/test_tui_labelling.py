import csv
import errno

import pytest
from tui_driver import HOSTILE, SPELT_OUT, WIDE, reviewing

from builders import evidence, outcome, write_folder

NUMBERS = ("business_value_usd", "human_minutes", "remediation_cost_usd", "incident_loss_usd")


def unlabelled(folder, **cells):
    """Its Label screen is the third, since the evidence is incomplete."""
    write_folder(folder, evidence(4, outcomes=[outcome(f"t{n:02}", None, **cells) for n in range(4)]))
    return folder / "outcomes.csv"


def column(path, name):
    return [row[name] for row in csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines())]


def test_keys_typed_ahead_land_on_the_task_that_a_slow_typist_would_see(tmp_path):
    sheet = unlabelled(tmp_path)
    with reviewing(tmp_path) as user:
        assert "3 of 4 labelled" in user.press("3 y e 2 1 enter escape n space e 3 enter 4 enter escape y")
    assert column(sheet, "acceptable") == ["yes", "no", "", "yes"]
    assert column(sheet, "business_value_usd") == ["10", "21", "10", "3"]
    assert column(sheet, "human_minutes") == ["0", "0", "0", "4"]


def test_the_decision_follows_the_labels(tmp_path):
    unlabelled(tmp_path)
    with reviewing(tmp_path) as user:
        assert "Press 3 to label" in user.text
        assert "SCALE" in user.press("3 y y y y 1")
        assert "SCALE" not in user.press("4 n right n 1")


def test_a_click_elsewhere_saves_the_number_for_its_own_task(tmp_path):
    sheet = write_folder(tmp_path, evidence(4)) / "outcomes.csv"
    with reviewing(tmp_path, size=WIDE) as user:
        user.press("4 e 7")
        user.click("t02")
        user.press("e enter enter enter 9 9")
        assert "STOP" in user.click("Decision")
    assert column(sheet, "business_value_usd") == ["7", "10", "10", "10"]
    assert column(sheet, "incident_loss_usd") == ["0", "0", "99", "0"]


def test_other_cells_and_the_form_of_the_file_stay_and_undo_restores_them(tmp_path):
    sheet = unlabelled(tmp_path)
    header = f"\ufeffTask ID;note;acceptable;{';'.join(NUMBERS)}\r\n"
    before = (header + "".join(f't{n:02};"a;b";;1,50;0;0;0\r\n' for n in range(4))).encode()
    sheet.write_bytes(before)
    with reviewing(tmp_path) as user:
        user.press("3 n")
        assert sheet.read_bytes() == before.replace(b'";;', b'";no;', 1)
        assert "0 of 4 labelled" in user.press("y u u u") and "of 4  t00" in user.text
        assert "nothing to undo" in user.notices
    assert sheet.read_bytes() == before


def test_carry_fills_only_blanks_only_while_on_and_forgets_what_was_undone(tmp_path):
    sheet = unlabelled(tmp_path, business_value_usd=None)
    with reviewing(tmp_path) as user:
        assert "carry 5" in user.press("3 e 5 enter 8 enter escape c y")
        user.press("e 6 enter escape u y c y")
    assert column(sheet, "business_value_usd") == ["5", "5", "", ""]
    assert column(sheet, "human_minutes") == ["8", "0", "0", "0"]


@pytest.mark.parametrize("keys", ["q y enter escape", "- 1 enter escape", "7 escape"])
def test_a_bad_or_cancelled_number_is_not_saved(keys, tmp_path):
    before = unlabelled(tmp_path).read_bytes()
    with reviewing(tmp_path) as user:
        assert "0 of 4 labelled" in user.press(f"3 e {keys}")
        assert bool(user.notices) == ("enter" in keys)
    assert (tmp_path / "outcomes.csv").read_bytes() == before


def test_a_file_changed_by_someone_else_is_kept_until_a_reload(tmp_path):
    sheet = unlabelled(tmp_path)
    with reviewing(tmp_path) as user:
        user.press("3 y")
        sheet.write_bytes(theirs := sheet.read_bytes().replace(b"t03,,", b"t03,no,"))
        assert "1 of 4 labelled" in user.press("y u") and "of 4  t01" in user.text
        assert "changed by someone else" in user.notices and sheet.read_bytes() == theirs
        user.press("r y")
    assert column(sheet, "acceptable") == ["yes", "yes", "", "no"]


def test_a_save_that_fails_leaves_the_old_file_whole_and_the_task_unlabelled(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    unlabelled(tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with reviewing(tmp_path) as user, monkeypatch.context() as patch:
        patch.setattr("os.replace", full)
        assert "0 of 4 labelled" in user.press("3 y") and "No space left" in user.notices
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_change_that_comes_while_a_label_is_being_written_is_kept(tmp_path, monkeypatch):
    sheet = unlabelled(tmp_path)
    theirs = sheet.read_bytes().replace(b"t03,,", b"t03,no,")
    with reviewing(tmp_path) as user:
        monkeypatch.setattr("os.fsync", lambda _: sheet.write_bytes(theirs))
        assert "0 of 4 labelled" in user.press("3 y") and "changed by someone else" in user.notices
    assert sheet.read_bytes() == theirs


def test_a_hostile_task_id_is_text_in_the_problems_and_the_queue(tmp_path):
    write_folder(tmp_path, evidence(1, outcomes=[outcome(HOSTILE, None)]))
    with reviewing(tmp_path) as user:
        assert "[/x]" in user.text and "\x1b" not in user.text
        assert f"{SPELT_OUT}  acceptable: yes" in user.press("3 y")
    assert column(tmp_path / "outcomes.csv", "task_id") == [HOSTILE]


def test_an_open_task_is_not_counted_as_labelled(tmp_path):
    outcomes = [outcome(f"t{n:02}", None, disposition="pending" if n < 1 else None) for n in range(4)]
    write_folder(tmp_path, evidence(4, outcomes=outcomes))
    with reviewing(tmp_path) as user:
        assert "0 of 4 labelled, and 1 open." in user.press("3")
        assert "3 of 4 labelled, and 1 open." in user.press("y y y")
