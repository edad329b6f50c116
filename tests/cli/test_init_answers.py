import csv
import io
import json
import shlex
import sys

import pytest

import agent_economics as ae
from ae_cli.console import questions
from ae_kernel.sampling.order import in_sample_order
from agent_economics.traces.init import OpenQuestions, Replies
from builders import POLICY, RATES, ROOT, model_call, tool_call, write_csv, write_json

ANSWERS = ("--hourly-cost-usd", "$90", "--minutes-by-hand", 20, "--review-minutes", 2, "--min-acceptable-rate", "80%")
GIVEN = {"hourly_cost_usd": 90, "minutes_by_hand": 20, "review_minutes": 2, "min_acceptable_rate": 0.8}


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


def baseline(out):
    return json.loads((out / "baseline.json").read_text())


def limits(out):
    keys = ("max_cost_per_acceptable_outcome_usd", "max_p95_task_cost_usd", "max_trace_cost_per_task_usd")
    return [policy(out)[key] for key in keys]


def test_the_limits_follow_from_the_answers(init, out):
    init(1, *ANSWERS)
    assert (policy(out)["answers"], limits(out)) == (GIVEN, [37.5, 90, 300])


def test_what_is_given_replaces_its_own_value_and_other_typed_ones_stay(init, out):
    write_json(out / "policy.json", POLICY | {"max_p95_task_cost_usd": None, "assume": {"calls": 4}})
    done = init(1, *ANSWERS, "--assume", "calls=9")
    held = policy(out)
    assert (held["min_acceptable_rate"], held["max_p95_task_cost_usd"], held["assume"]["calls"]) == (0.8, 90, 9)
    assert held["max_trace_cost_per_task_usd"] == POLICY["max_trace_cost_per_task_usd"]
    assert "max_trace_cost_per_task_usd stays" in done.err


def test_one_new_answer_moves_all_that_was_derived_without_an_export(init, cli, out):
    init(2, "--sample", *ANSWERS, "--limit", "max_p95_task_cost_usd=$7")
    traces = (out / "traces.json").read_bytes()
    done = cli("init", "--out", out, "--minutes-by-hand", 10, "--name", "Triage bot")
    held = policy(out)
    assert (limits(out), held["assume"]["business_value_usd"], held["name"]) == ([18.75, 7, 150], 15, "Triage bot")
    assert (held["sampling"]["max_outcome_cost_usd"], held["sampling"]["max_business_value_usd"]) == (18, 15)
    assert (baseline(out)["cost_per_attempt_usd"], (out / "traces.json").read_bytes()) == (15, traces)
    assert "max_p95_task_cost_usd stays 7, not 45" in done.err
    cli("init", "--out", out, "--limit", "max_p95_task_cost_usd=null")
    assert limits(out) == [18.75, 45, 150]


def test_repeated_answers_keep_a_minimum_that_was_typed_since(init, out):
    init(1, *ANSWERS)
    write_json(out / "policy.json", policy(out) | {"min_acceptable_rate": 0.9})
    assert "min_acceptable_rate stays 0.9" in init(1, *ANSWERS).err
    init(1, "--min-acceptable-rate", 0.5)
    assert (policy(out)["min_acceptable_rate"], limits(out)[0]) == (0.5, 60)


def test_people_earn_the_assumed_value_too(init, cli, out):
    init(1, *ANSWERS)
    cli("init", "--out", out, "--assume", "business_value_usd=100")
    cli("init", "--out", out, "--minutes-by-hand", 10)
    assert (baseline(out)["cost_per_attempt_usd"], baseline(out)["value_per_acceptable_outcome_usd"]) == (15, 100)


def test_a_folder_without_stored_answers_changes_only_when_it_is_given_one(init, cli, out):
    init(1, *ANSWERS)
    keys = ("max_cost_per_acceptable_outcome_usd", "max_p95_task_cost_usd", "max_trace_cost_per_task_usd")
    older = {key: value for key, value in policy(out).items() if key != "answers"} | dict.fromkeys(keys, 30)
    write_json(out / "policy.json", older)
    init(1)
    assert policy(out) == older
    cli("init", "--out", out, "--review-minutes", 2)
    assert (policy(out)["answers"], limits(out)) == (GIVEN, [37.5, 90, 300])


def test_a_derived_ceiling_rises_to_a_known_outcome_and_a_typed_one_stays(init, cli, out):
    init(2, "--sample", *ANSWERS)
    for position, loss_usd in enumerate((500, 900)):
        held = rows(out)
        held[position] |= {"acceptable": "no", "incident_loss_usd": loss_usd}
        write_csv(out / "outcomes.csv", held)
        cli("init", "--out", out)
        assert policy(out)["sampling"]["max_outcome_cost_usd"] == loss_usd + 3
    cli("init", "--out", out, "--limit", "max_outcome_cost_usd=5000")
    cli("init", "--out", out, "--hourly-cost-usd", 60)
    assert policy(out)["sampling"]["max_outcome_cost_usd"] == 5000


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("--limit", "max_p95_cost=3"), "Did you mean max_p95_task_cost_usd?"),
        (("--limit", "max_p95_task_cost_usd=-1"), "from 0"),
        (("--limit", "max_outcome_cost_usd=50"), "--sample"),
        (("--attribute", "project"), "init EXPORT"),
        (("--assume", "handed_over=perhaps"), "true or false"),
    ],
)
def test_a_wrong_update_changes_nothing(init, cli, out, flags, said):
    init(1, *ANSWERS)
    before = policy(out)
    done = cli("init", "--out", out, "--minutes-by-hand", 5, *flags)
    assert (done.code, policy(out)) == (64, before)
    assert said in done.err


@pytest.mark.parametrize(("typed", "ceiling_usd"), [("$2000\n", 2000), ("1\n", 33), ("\n", 33)])
def test_a_new_sample_asks_what_the_worst_result_could_cost(monkeypatch, out, typed, ceiling_usd):
    monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
    ae.init([model_call("t0")], out=out, sample=True, ask=questions.ask, **GIVEN)
    assert policy(out)["sampling"]["max_outcome_cost_usd"] == ceiling_usd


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
    done = init(2, *ANSWERS, extra=[model_call("t1", 3, input_tokens=10**9)])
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
        ("90\n\nyes\n", {}, True, "--hourly-cost-usd 90 --minutes-by-hand NUMBER"),
        ("90\n20\n", {}, False, "--minutes-by-hand 20 --review-minutes NUMBER"),
        ("90\n20\n2\n.8\n", GIVEN, False, "Label only a sample?"),
    ],
)
def test_the_questions(monkeypatch, capsys, typed, answers, sample, said):
    monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
    replies = questions.ask(OpenQuestions(answers=True, sample=True, unlabelled=500))
    assert replies == Replies(answers=answers, sample=sample)
    assert said in capsys.readouterr().err


def test_a_name_in_another_encoding_is_refused(init):
    done = init(1, *ANSWERS, "--name", "B\udcfcrobot")
    assert (done.code, "not UTF-8" in done.err) == (64, True)
