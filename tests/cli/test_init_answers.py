import csv
import io
import json
import shlex
import sys

import pytest

import agent_economics as ae
from ae_cli.console import questions
from ae_kernel.sampling.order import in_sample_order
from agent_economics.commands.init import OpenQuestions, Replies
from agent_economics.workspace.answers import Answers
from builders import POLICY, RATES, ROOT, model_call, tool_call, write_csv, write_json

ANSWERS = ("--hourly-cost-usd", "$90", "--minutes-by-hand", 20, "--review-minutes", 2, "--min-acceptable-rate", "80%")
GIVEN = Answers(hourly_cost_usd=90, minutes_by_hand=20, review_minutes=2, min_acceptable_rate=0.8)


@pytest.fixture
def out(tmp_path):
    folder = tmp_path / "evidence"
    folder.mkdir()
    write_json(folder / "rates.json", {"large": RATES["large"]})
    return folder


@pytest.fixture
def init(cli, tmp_path, out):
    def run(tasks, *flags, extra=()):
        events = [event for n in range(tasks) for event in (model_call(f"t{n}"), tool_call(f"t{n}"))]
        return cli("init", write_csv(tmp_path / "export.csv", [*events, *extra]), "--out", out, *flags)

    return run


def rows(out):
    with (out / "outcomes.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def policy(out):
    return json.loads((out / "policy.json").read_text())


def label_first(out, count):
    labelled = [row | {"acceptable": "yes" * (n < count), "note": row["task_id"]} for n, row in enumerate(rows(out))]
    write_csv(out / "outcomes.csv", labelled)


def test_four_answers_leave_only_the_labels(init, out):
    left = init(3, *ANSWERS, "--format", "json").json["left_to_fill"]
    assert left == ["outcomes.csv: acceptable (true or false), for 3 tasks"]
    label_first(out, 3)
    report = ae.evaluate(out).to_dict()
    assert (report["decision"], report["baseline"]["cost_per_attempt_usd"]) == ("SCALE", 30)
    assert (report["metrics"]["human_cost_usd"], report["metrics"]["tool_cost_usd"]) == (9, 0)


def test_some_answers_are_refused_with_the_rest(init, out):
    done = init(1, *ANSWERS[:4])
    assert (done.code, (out / "policy.json").exists()) == (64, False)
    assert "--review-minutes, --min-acceptable-rate" in done.err


def test_answers_and_assumptions_overwrite_nothing_and_say_so(init, out):
    write_json(out / "policy.json", POLICY | {"max_p95_task_cost_usd": None, "assume": {"calls": 4}})
    done = init(1, *ANSWERS, "--assume", "calls=9", "--assume", "missing_output_tokens=50")
    held = policy(out)
    assert (held["min_acceptable_rate"], held["max_p95_task_cost_usd"]) == (0.75, 30)
    assert (held["assume"]["calls"], held["assume"]["missing_output_tokens"]) == (4, 50)
    assert "min_acceptable_rate stays 0.75, not 0.8" in done.err
    assert "assume.calls stays 4, not 9" in done.err
    assert "80" not in done.out.replace(str(out), "")


def test_the_suggested_assumption_fills_the_gap(init):
    partial = [model_call("t0", 3, partial_usage=True)]
    assert "--assume missing_output_tokens=NUMBER" in init(1, "--sample", *ANSWERS, extra=partial).out
    assert "Left to fill" not in init(1, "--assume", "missing_output_tokens=0", extra=partial).out


@pytest.mark.parametrize("runs", [[("--sample", *ANSWERS)], [ANSWERS, ("--sample",)], [("--sample",), ANSWERS]])
def test_a_sample_decides_whichever_came_first(init, out, runs):
    for flags in runs:
        init(400, *flags)
    terms = policy(out)["sampling"]
    assert (terms["confidence"], terms["max_outcome_cost_usd"], terms["max_business_value_usd"]) == (0.95, 33, 30)
    label_first(out, 120)
    report = ae.evaluate(out).to_dict()
    assert (report["decision"], report["sampling"]["labelled"]) == ("SCALE", 120)


def test_the_ceilings_cover_what_is_assumed(init, out):
    init(2, "--sample", *ANSWERS, "--assume", "business_value_usd=50", "--assume", "incident_loss_usd=40")
    terms = policy(out)["sampling"]
    assert (terms["max_outcome_cost_usd"], terms["max_business_value_usd"]) == (73, 50)


def test_a_sample_without_answers_lists_its_ceilings_and_no_label(init):
    left = "\n".join(init(2, "--sample", "--format", "json").json["left_to_fill"])
    assert "sampling.max_outcome_cost_usd, sampling.max_business_value_usd" in left
    assert "outcomes.csv" not in left


def test_new_tasks_take_their_place_in_the_sample_and_are_counted(init, out):
    write_json(out / "policy.json", {"sampling": {"seed": 7}})
    init(30, "--sample", *ANSWERS)
    label_first(out, 10)
    before = rows(out)
    done = init(60)
    order = in_sample_order([f"t{n}" for n in range(60)], 7)
    assert [row["task_id"] for row in rows(out)] == order
    assert [row for row in rows(out) if row["note"]] == before
    assert f"Label {order.index(before[9]['task_id']) - 9} new tasks" in done.err


def test_a_sample_is_refused_beside_a_confidence_level(init, out):
    write_json(out / "policy.json", POLICY | {"confidence_level": 0.9})
    assert init(2, "--sample").code == 2
    assert "sampling" not in policy(out)


def test_many_tasks_are_told_of_the_sample(init):
    assert ["--sample" in init(tasks).out for tasks in (100, 101)] == [False, True]


def test_a_task_over_the_cap_is_named_before_any_label(init):
    done = init(2, *ANSWERS, extra=[model_call("t1", 3, input_tokens=10**7)])
    assert all(word in done.err for word in ("'t1'", "max_cap_breach_rate"))


def test_the_next_command_labels_with_the_same_tasks(cli, out):
    export = ROOT / "examples/claude-code"
    *_, review, evaluate = cli("init", export, "--out", out, "--sample", "--task-unit", "session").out.splitlines()
    assert shlex.split(review)[2:] == ["review", str(out), "--source", str(export), "--task-unit", "session"]
    assert shlex.split(evaluate)[2:] == ["evaluate", str(out)]


def test_a_policy_that_is_edited_during_the_questions_is_kept(out):
    def edit(_):
        write_json(out / "policy.json", POLICY)
        return Replies(answers=GIVEN, sample=False)

    with pytest.raises(ae.EvidenceError, match="changed by someone else"):
        ae.init([model_call("t0")], out=out, ask=edit)
    assert policy(out) == POLICY


@pytest.mark.parametrize(
    ("typed", "answers", "sample", "said"),
    [
        ("$90\n20 min\n2\n80 %\ny\n", GIVEN, True, "Label only a sample?"),
        ("lots\n90\n0\n20\n2\n80\n0.8\nmaybe\n\n", GIVEN, False, "such as 0.8 or 80%"),
        ("90\n\nyes\n", None, True, "--hourly-cost-usd 90 --minutes-by-hand NUMBER"),
        ("90\n20\n", None, False, "--minutes-by-hand 20 --review-minutes NUMBER"),
        ("90\n20\n2\n.8\n", GIVEN, False, "Label only a sample?"),
    ],
)
def test_the_questions(monkeypatch, capsys, typed, answers, sample, said):
    monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
    replies = questions.ask(OpenQuestions(answers=True, sample=True, unlabelled=500))
    assert replies == Replies(answers=answers, sample=sample)
    assert said in capsys.readouterr().err
