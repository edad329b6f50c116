import json

import pytest
from tui_driver import WIDE, reviewing

import agent_economics as ae
from builders import ROOT, evidence, outcome, write_folder, write_json

SUPPORT, STUDY = ROOT / "examples/support", ROOT / "examples/compute-frontier"
TOURS = {
    "evidence": (SUPPORT, {"decision": "", "checks": "2", "tasks": "3", "task": "enter", "label": "escape 4"}),
    "study": (STUDY, {"frontier": "", "transitions": "2", "two-runs": "enter", "arm": "escape 1 enter", "help": "?"}),
    "results": (ROOT / "examples/model-switch/results.csv", {"choice": "", "frontier": "enter", "warnings": "w"}),
}


@pytest.mark.parametrize("tour", TOURS)
@pytest.mark.parametrize("look", ["narrow-dark", "wide-light"])
def test_screen(tour, look, pinned, monkeypatch):
    path, stops = TOURS[tour]
    monkeypatch.chdir(ROOT)  # the Label screen quotes the path as it was given
    with reviewing(path.relative_to(ROOT), size=WIDE if look == "wide-light" else (80, 24)) as user:
        user.press("t" * (look == "wide-light"))
        for name, keys in stops.items():
            user.press(keys)
            assert user.picture() == pinned("svg")(name=name)


def test_incomplete_screen(tmp_path, pinned):
    folder = write_folder(tmp_path / "desk", evidence(2, outcomes=[outcome("t00", None), outcome("t07")]))
    with reviewing(folder) as user:
        assert user.picture() == pinned("svg")


@pytest.mark.parametrize("look", ["narrow-dark", "wide-light"])
def test_sample_screen(look, tmp_path, pinned):
    source = ROOT / "examples/claude-code"
    answers = {"hourly_cost_usd": 60, "minutes_by_hand": 20, "review_minutes": 2, "min_acceptable_rate": 0.6}
    ae.init(source, out=tmp_path / "mine", sample=True, **answers)
    policy = json.loads((tmp_path / "mine/policy.json").read_bytes())
    policy["sampling"]["seed"] = 1
    write_json(tmp_path / "mine/policy.json", policy)
    with reviewing(tmp_path / "mine", "--source", source, size=WIDE if look == "wide-light" else (80, 24)) as user:
        user.press("y" + " t" * (look == "wide-light"))
        assert user.picture() == pinned("svg")(name="label")
        user.press("1")
        assert user.picture() == pinned("svg")(name="decision")


def test_the_readme_shows_the_app_as_it_is(request):
    with reviewing(SUPPORT, size=(120, 35)) as user:
        picture, path = user.picture(), ROOT / "docs/guides/review.svg"
    if request.config.getoption("--snapshot-update"):
        path.write_bytes(picture)
    assert path.read_bytes() == picture, "Run pytest --snapshot-update."
    assert b"http" not in picture.replace(b'xmlns="http://www.w3.org/2000/svg"', b"")
    assert "(docs/guides/review.svg)" in (ROOT / "README.md").read_text(encoding="utf-8")


def test_every_status_has_a_word_without_colour():
    with reviewing(SUPPORT, colour=False) as user:
        assert user.app.no_color
        assert "ASSIST" in user.text
        user.press("pagedown")
        assert all(words in user.text for words in ("Fails  Most calls", "Passes Value of a task"))


def test_a_resize_draws_the_screen_anew():
    with reviewing(STUDY) as user:
        narrow = user.text
        assert "limit " in narrow and "does not govern  " in user.resize(*WIDE)
        user.resize(12, 5)
        assert user.resize(80, 24).splitlines()[:3] == narrow.splitlines()[:3]
