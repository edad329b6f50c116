"""A sample in the app: what the Label screen says, and how the other screens show it."""

import csv
import re
from random import Random

import pytest
from tui_driver import WIDE, prose, reviewing

import agent_economics as ae
from ae_cli.review_subjects import subject_at
from ae_kernel.numeric.figures import percent
from ae_kernel.sampling.order import in_sample_order
from ae_render.decision.sample_gauges import spans
from ae_tui.widgets.document import Document
from ae_tui.widgets.standing import Standing
from agent_economics.reviewing.review import Review
from builders import POLICY, evidence, model_call, write_csv, write_folder

SAMPLING = {"seed": 7, "confidence": 0.95, "max_outcome_cost_usd": 1, "max_business_value_usd": 10}
ASSUME = {"business_value_usd": 10, "human_minutes": 0, "remediation_cost_usd": 0, "incident_loss_usd": 0}
IDS = [f"t{number:03}" for number in range(200)]
ORDER = in_sample_order(IDS, SAMPLING["seed"])


def sampled(folder, labels=(), cells=lambda task: {}, rows=IDS, **policy):
    """The file is in the order of the IDs, and `labels` are those of the first tasks in the sample order."""
    given = dict(zip(ORDER, labels, strict=False))
    outcomes = [{"task_id": task, "acceptable": given.get(task)} | cells(task) for task in rows]
    settings = POLICY | {"sampling": SAMPLING, "assume": ASSUME} | policy
    return write_folder(folder, evidence(0, events=list(map(model_call, IDS)), outcomes=outcomes, policy=settings))


def labels_in(folder):
    rows = csv.DictReader((folder / "outcomes.csv").read_text(encoding="utf-8-sig").splitlines())
    return {row["task_id"]: row["acceptable"] for row in rows if row["acceptable"]}


def test_it_opens_on_the_first_task_of_the_order_and_gives_a_row_to_a_task_without_one(tmp_path):
    sampled(tmp_path, rows=[task for task in IDS if task != ORDER[1]])
    before = (tmp_path / "outcomes.csv").read_bytes()
    with reviewing(tmp_path) as user:
        assert "KEEP LABELLING" in user.text and f"Task 1 of 200  {ORDER[0]}" in user.text
        assert f"Task 4 of 200  {ORDER[3]}" in user.press("y n y")
        assert labels_in(tmp_path) == {ORDER[0]: "yes", ORDER[1]: "no", ORDER[2]: "yes"}
        assert "No label yet" in user.press("u u u")
    assert (tmp_path / "outcomes.csv").read_bytes() == before


@pytest.mark.parametrize(("key", "decision"), [("y", "SCALE"), ("n", "ASSIST")])
def test_the_screen_says_what_evaluate_says_after_every_label(key, decision, tmp_path):
    with reviewing(sampled(tmp_path)) as user:
        while (case := ae.evaluate(tmp_path).case).decision == "INCOMPLETE":
            rate = case.sampling.bounds.acceptable_rate
            assert f"About {case.sampling.more_labels} to go" in user.text and "DECIDED:" not in user.text
            assert f"{percent(rate.lower)} to {percent(rate.upper)}" in user.text
            user.press(key)
        assert case.decision == decision and f"DECIDED: {decision}" in user.text
        assert f"{case.sampling.labelled} labels" in user.notices
        assert "KEEP LABELLING" in user.press("u")


@pytest.mark.parametrize("seed", range(4))
def test_the_running_decision_is_that_of_evaluate_whatever_is_edited(seed, tmp_path):
    draw = Random(seed)
    verdicts = {task: draw.random() < 0.9 for task in IDS}
    assume = ASSUME | {"incident_loss_usd": None} if seed == 3 else ASSUME
    sampled(tmp_path, [True] * 10 * seed, lambda task: {"judge_acceptable": verdicts[task]}, IDS[20:], assume=assume)
    desk = subject_at([tmp_path], Review([tmp_path])).labelling(None)
    labelling = desk.labelling
    for _ in range(40):
        task, step = ORDER[labelling.next_due()], draw.random()
        if step < 0.7:
            labelling.label(task, draw.random() < 0.93)
        elif step < 0.8:
            labelling.change(draw.choice(ORDER[:30]), {"human_minutes": draw.choice([1, 2, 2, 3])})
        else:
            labelling.undo()
        running, whole = desk.decide(labelling.edits()), ae.evaluate(tmp_path).case
        assert (running.decision, running.problems) == (whole.decision, whole.problems)
        assert (running.sampling, running.metrics, spans(running)) == (whole.sampling, whole.metrics, spans(whole))


def test_an_assist_says_that_stop_is_still_open_until_it_is_not(tmp_path):
    with reviewing(sampled(tmp_path, [True], max_calls_per_task=0)) as user:
        assert "STOP is still open" in user.text
        assert "DECIDED: ASSIST" in user.press("4") and "STOP is still open" in prose(user.text)
        assert "DECIDED: STOP" in user.press("n " * 35) and "still open" not in prose(user.text)


def test_a_skip_is_refused_and_a_label_beyond_a_gap_does_not_count(tmp_path):
    with reviewing(sampled(tmp_path)) as user:
        assert "A skip would end the sample" in user.press("space") and "Task 1 of" in user.text
        assert "No label counts beyond task 1" in user.press("right right")
        assert "No label yet" in user.press("y") and "Task 1 of" in user.text
        assert "3 labels so far" in user.press("y y") and "Task 4 of" in user.text


def test_the_verdict_of_the_judge_shows_only_once_the_task_is_labelled(tmp_path, monkeypatch):
    tours = []
    for verdict in (True, False):
        given = {ORDER[1]: verdict, ORDER[-1]: not verdict}
        folder = sampled(tmp_path / str(verdict) / "desk", [True], lambda task: {"judge_acceptable": given.get(task)})  # noqa: B023
        monkeypatch.chdir(folder.parent)
        with reviewing(folder.name, size=WIDE) as user:
            screens = [user.press(keys) for keys in ("", "1", "3", f"/ {' '.join(ORDER[1])} enter enter", "escape 4")]
            tours.append(screens)
            told = f"judge: {'yes' if verdict else 'no'}"
            assert told in user.press("y") and told in user.press("left") and told not in user.press("u")
    assert tours[0] == tours[1]


@pytest.mark.parametrize(
    ("keys", "policy", "words"),
    [
        ("e enter 9 enter escape y", {}, "max_outcome_cost_usd promises at most $1.00"),
        ("y", {"assume": ASSUME | {"human_minutes": None}}, "human_minutes is blank for 1 task"),
        ("", {"min_tasks": 500}, "min_tasks is 500"),
    ],
)
def test_what_would_block_the_decision_is_shown_at_once(keys, policy, words, tmp_path):
    with reviewing(sampled(tmp_path, **policy)) as user:
        assert "FIX FIRST" in user.press(keys) and words in prose(user.text)


def test_an_obstacle_is_shown_though_the_screen_is_measured_before_its_layout(tmp_path, monkeypatch):
    """Textual does so for a frame that was due already, and then tells no widget of its new size."""
    draw = Standing._draw

    def draw_and_measure(standing):
        draw(standing)
        compositor = standing.screen._compositor
        compositor._full_map_invalidated = True
        assert compositor.full_map is not None

    with reviewing(sampled(tmp_path, assume=ASSUME | {"human_minutes": None})) as user:
        rows = user.app.screen.query_one(Document).size.height
        monkeypatch.setattr(Standing, "_draw", draw_and_measure)
        assert "human_minutes is blank for 1 task" in prose(user.press("y"))
        document = user.app.screen.query_one(Document)
        assert document._laid_out_for.height == document.size.height < rows


def test_a_doubt_is_shown_before_the_first_label_and_withholds_the_scale_unless_accepted(tmp_path):
    sampled(tmp_path, cells=lambda task: {"refunds paid": 5})
    code = ae.evaluate(tmp_path).case.doubts[0].code
    with reviewing(tmp_path) as user:
        assert f"--accept {code}" in prose(user.text) and "KEEP LABELLING" in user.text
        assert "FIX FIRST" in user.press("y " * 25)
        assert f"--accept {code}" in prose(user.press("1"))
    with reviewing(tmp_path, "--accept", code) as user:
        assert "SCALE" in user.text and f"Accepted doubt {code}" in user.press("w")


def test_stale_labels_come_up_first_and_undo_makes_them_stale_again(tmp_path):
    sampled(tmp_path, [True] * 40, lambda task: {"stale_label": True if task == ORDER[7] else None})
    with reviewing(tmp_path) as user:
        assert "Task 8 of" in user.text and "calls changed" in user.text and "1 stale" in prose(user.text)
        assert "DECIDED: SCALE" in user.press("y") and ae.evaluate(tmp_path).decision == "SCALE"
        assert "DECIDED:" not in user.press("u") and "calls changed" in user.text
    assert [problem.code for problem in ae.evaluate(tmp_path).problems] == ["stale-label"]


def test_undo_outlasts_a_look_at_the_decision_but_not_a_change_by_someone_else(tmp_path):
    with reviewing(sampled(tmp_path)) as user:
        assert "1 label so far" in user.press("y y 1 4 u")
        write_csv(tmp_path / "outcomes.csv", [{"task_id": task, "acceptable": True} for task in ORDER[:5]])
        assert "5 labels so far" in user.press("1 4 u") and "nothing to undo" in user.notices


@pytest.mark.parametrize("labels", [0, 5])
def test_the_other_screens_show_what_is_not_known(labels, tmp_path):
    with reviewing(sampled(tmp_path, [True] * labels, max_cap_breach_rate=0.01), size=WIDE) as user:
        decision = user.press("1")
        assert re.search(r"Undecided +Share of acceptable results .* to 100.0% +at least 75.0%", decision)
        assert re.search(r"Met so far +Share of tasks over a cap", decision)
        assert ("as estimated" in decision) == bool(labels)
        assert "UNDECIDED gate.acceptable-rate" in user.press("2") and "NOT RUN" not in user.text
        assert f"{200 - labels} of 200 tasks" in user.press("3 / u n l a b e l l e d enter") or not labels
        assert user.cursor.split()[1:9] == ["unlabelled", "1", "$0.03", "-", "-", "-", "-", "-"]
        assert "only its trace cost is known" in user.press("enter")
        assert "max_outcome_cost_usd" in user.press("escape w") and "max_business_value_usd" in user.text


def test_a_sample_that_is_labelled_to_its_end_is_decided_as_a_census(tmp_path):
    with reviewing(sampled(tmp_path, [True, False, True, True] * 49 + [False, True, True])) as user:
        assert "Task 200 of 200" in user.text and "About 1 to go" in user.text
        assert "DECIDED: SCALE" in user.press("y") and ae.evaluate(tmp_path).decision == "SCALE"
        assert "DECIDED: ASSIST" in user.press("n") and ae.evaluate(tmp_path).decision == "ASSIST"


@pytest.mark.parametrize("name", ["report.md", "report.json"])
@pytest.mark.parametrize("labels", [2, 30])
def test_an_export_has_the_bytes_of_evaluate(labels, name, tmp_path, monkeypatch):
    folder = sampled(tmp_path / "desk", [True] * (labels - 1))
    monkeypatch.chdir(tmp_path)
    with reviewing(folder) as user:
        user.press(f"4 y 1 x {' '.join(name)} enter")
    ae.evaluate(folder, explain=labels == 30, output=f"whole-{name}")
    assert (tmp_path / name).read_bytes() == (tmp_path / f"whole-{name}").read_bytes()
