"""What an import marks, refuses and records. All files are synthetic."""

import csv
import hashlib
import json
import threading

import pytest

import agent_economics as ae
from ae_adapters import ReadOptions, load_normalized_json_bundle
from ae_adapters.store.workspace.labelling import Labelling
from ae_adapters.store.workspace.outcome_sheet import OutcomeSheet
from agent_economics.reviewing.review import Review
from agent_economics.traces.workspace.lock import locked
from builders import model_call, write_csv

ANSWERS = {"hourly_cost_usd": 30, "minutes_by_hand": 12, "review_minutes": 1, "min_acceptable_rate": 0.5}
TASKS = ("a", "b", "c")
DESK = {"acceptable_if": "Status=Solved", "skip_if": "Status=Open,Pending"}


def calls(**fields):
    return [model_call(task, **{"model": "gpt-4o-mini"} | fields) for task in TASKS]


@pytest.fixture
def out(tmp_path):
    ae.init(calls(), out=tmp_path / "lean", **ANSWERS)
    return tmp_path / "lean"


@pytest.fixture
def label(tmp_path, out):
    """Imports a file with these columns, which have one cell for each task."""

    def run(columns, name="desk.csv", **keywords):
        rows = [
            dict(zip(("task_id", *columns), cells, strict=True)) for cells in zip(TASKS, *columns.values(), strict=True)
        ]
        return ae.label(out, write_csv(tmp_path / name, rows), **keywords)

    return run


def column(out, name="acceptable"):
    with (out / "outcomes.csv").open(encoding="utf-8-sig", newline="") as file:
        return [row.get(name, "") for row in csv.DictReader(file)]


def files(out):
    return {path.name: path.read_bytes() for path in out.iterdir()}


def provenance(out):
    return ae.load(out).provenance


def doubts(out):
    return {doubt.code: doubt.task_ids for doubt in provenance(out).doubts}


def status(*words):
    return {"Status": words}


SOLVED = status("Solved", "Solved", "Solved")
GOOD = {"acceptable": ("yes",) * 3}

# How a task ended


def test_open_and_handed_over_tickets_keep_their_numbers_and_their_queue(label, out):
    desk = status("Solved", "Open", "Solved") | {"Tags": ("", "vip", "web escalated"), "Refund": (0, 40, 0)}
    desk["Cost centre"] = ("x", "y", "x")
    more = {"handed_over_if": "Tags~escalated", "column": "incident_loss_usd=Refund", "attribute": "Cost centre"}
    report = label(desk, **DESK, **more).to_dict()
    assert (report["labelled"], report["pending"], report["handed_over"], report["warnings"]) == (2, 1, 1, [])
    read = [(row.acceptable, row.disposition, row.incident_loss_usd) for row in ae.load(out).outcomes]
    assert read == [(True, None, 0), (None, "pending", 40), (False, "handed_over", 0)]
    assert (column(out, "attribute:Cost centre"), provenance(out).warnings) == (["x", "y", "x"], ())


def test_a_word_is_found_in_lists_of_json_and_never_within_a_tag(tmp_path, out):
    items = [
        {"task_id": "a", "acceptable": True, "tags": ["not_escalated"], "labels": []},
        {"task_id": "b", "acceptable": True, "tags": ["web", "Escalated"], "labels": []},
        {"task_id": "c", "acceptable": True, "tags": [], "labels": [{"name": "bug"}, {"name": "needs info"}]},
    ]
    (tmp_path / "desk.json").write_text(json.dumps(items))
    ae.label(out, tmp_path / "desk.json", handed_over_if="tags~escalated", skip_if="labels.name~needs info")
    assert (column(out), column(out, "disposition")) == (["yes", "no", ""], ["", "handed_over", "pending"])


@pytest.mark.parametrize(
    "rule", [{"acceptable_if": "Status!=Lost"}, {"skip_if": "Status=Lost"}, {"handed_over_if": "Status!=Solved"}]
)
def test_a_blank_tested_cell_makes_no_task_acceptable(label, out, rule):
    label(GOOD | status("Solved", "", "Lost"), **rule)
    assert column(out)[:2] == ["yes", ""]


def test_an_unticked_box_marks_no_handover(label, out):
    label(GOOD | {"Escalated": ("", "", "yes")}, handed_over_if="Escalated=yes")
    assert column(out) == ["yes", "yes", "no"]


def test_a_pending_ticket_closes_with_its_new_numbers(label, out):
    label(status("Solved", "Solved", "Open") | {"m": (1, 1, 2)}, **DESK, column="human_minutes=m")
    label(SOLVED | {"m": (1, 1, 9)}, **DESK, column="human_minutes=m")
    assert (column(out)[2], column(out, "disposition")[2], column(out, "human_minutes")[2]) == ("yes", "", "9")


def test_a_reopened_ticket_loses_its_label_and_an_old_file_does_not_bring_it_back(label, out):
    label(SOLVED, **DESK)
    with pytest.raises(ae.EvidenceError, match="open again"):
        label(status("Solved", "Open", "Solved"), **DESK)
    label(status("Solved", "Open", "Solved"), **DESK, overwrite=True)
    with pytest.raises(ae.EvidenceError, match="--overwrite"):
        label(SOLVED, **DESK)
    assert (column(out), column(out, "disposition")) == (["yes", "", "yes"], ["", "pending", ""])


def test_verdicts_set_no_disposition(label, out):
    label(status("Solved", "Open", "Escalated"), **DESK, handed_over_if="Status=Escalated", as_judge=True)
    assert (column(out, "judge_acceptable"), column(out, "disposition")) == (["yes", "", "no"], ["", "", ""])


def test_a_skipped_test_is_pending_unless_another_run_gave_its_result(tmp_path, out):
    ae.label(out, [{"task_id": "a", "acceptable": False}])
    cases = "".join(f'<testcase name="{task}"><skipped/></testcase>' for task in "ab")
    (tmp_path / "junit.xml").write_text(f"<testsuite>{cases}</testsuite>")
    ae.label(out, tmp_path / "junit.xml")
    assert (column(out), column(out, "disposition")) == (["no", "", ""], ["", "pending", ""])


def test_a_column_of_the_user_that_is_called_disposition_is_kept(label, out):
    write_csv(out / "outcomes.csv", [{"task_id": task, "acceptable": "", "Disposition": "Sale"} for task in TASKS])
    label(status("Solved", "Open", "Solved"), **DESK)
    assert (column(out, "attribute:Disposition"), column(out, "disposition")) == (["Sale"] * 3, ["", "pending", ""])


@pytest.mark.parametrize(("task", "acceptable"), [("a", True), ("a", False), ("b", True)])
def test_a_label_replaces_a_disposition_and_undo_restores_it(label, out, task, acceptable):
    label(status("Open", "Escalated", ""), **DESK, handed_over_if="Status=Escalated")
    before = files(out)
    labelling = Labelling(OutcomeSheet(out / "outcomes.csv", ReadOptions()))
    assert (labelling.unlabelled, labelling.next_due()) == (1, 2)
    labelling.label(task, acceptable)
    saved = OutcomeSheet(out / "outcomes.csv", ReadOptions()).values[task]
    assert (saved["acceptable"], saved["disposition"], labelling.unlabelled) == (acceptable, None, 1)
    labelling.undo()
    assert (files(out), labelling.unlabelled) == (before, 1)


def test_a_pending_task_does_not_end_a_sample(label, out):
    ae.init(out=out, sample=True)
    first = column(out, "task_id")[0]
    report = label(status(*("Open" if task == first else "Solved" for task in TASKS)), **DESK).to_dict()
    assert report["sampling"] == {"labelled": 2, "unused_labels": 0, "next_task_id": None}


# Slips


@pytest.mark.parametrize(
    ("columns", "keywords", "said"),
    [
        (status("Solved", "Open", "Open - waiting"), {"skip_if": "Status=Open"}, "does not match 'Open - waiting'"),
        (status("Solved", "Open", "Pending"), {"skip_if": "Status=Open,Pendng"}, "does not match 'Pending'"),
        (status("Solved", "Offen", "Solved"), {"skip_if": "Status=New"}, "which no row has"),
        (status("Solved", "Lost", "On hold"), {"acceptable_if": "Status!=Lost"}, "seem to be open"),
        (status("Solved", "Lost", "Failed"), {"acceptable_if": "Status!=Lost"}, "takes 'Failed' for a good"),
        (status("Solved", "Solved", "Transferred"), {"acceptable_if": "Status!=Escalated"}, "which no row has"),
        ({"Tags": ("web", "", "to_human")}, {"handed_over_if": "Tags~escalated"}, "which no row has"),
        ({"Tags": ("web", "escalated", "web escalated")}, {"handed_over_if": "Tags=escalated"}, "COLUMN~WORD"),
        ({"Fee (cents)": (40, 0, 0)}, {"column": "business_value_usd=Fee (cents)"}, "business_value_cents="),
        ({"Fee (¥)": (40, 0, 0)}, {"column": "business_value_usd=Fee (¥)"}, "Convert it to US dollars"),
        ({"refund_eur": (40, 0, 0)}, {"column": "incident_loss_usd=refund_eur"}, "Convert it to US dollars"),
        ({"Fee": (4, 4, 4), "Currency": ("USD", "JPY", "USD")}, {"column": "business_value_usd=Fee"}, "'JPY'"),
        ({"work_ms": (4000, 0, 0)}, {"column": "human_seconds=work_ms"}, "another unit"),
        ({"judge_reasoning": ("Fine.",) * 3}, {}, "--as-judge"),
        ({"Graded by": ("Ann", "gpt-4o", "Ann")}, {}, "--as-judge"),
        ({"source": ("EVAL",) * 3}, {}, "--as-judge"),
        ({}, {"name": "judge-output.csv"}, "--as-judge"),
        ({"model": ("gpt-4o",) * 3}, {}, "whose calls are to 'gpt-4o-mini'"),
        ({"arm": ("lean", "lean", "claude-opus-4-5")}, {}, "grades 1 task"),
    ],
)
def test_a_slip_is_refused_unless_it_is_meant(label, out, columns, keywords, said):
    before = files(out)
    with pytest.raises(ae.EvidenceError) as refusal:
        label(GOOD | columns, **keywords)
    assert (said in str(refusal.value), files(out)) == (True, before)
    label(GOOD | columns, **keywords, as_written=True)
    assert column(out)[0] == "yes"


@pytest.mark.parametrize(
    ("columns", "keywords"),
    [
        (status("Solved", "Closed", "Escalated"), {"skip_if": "Status=Open,Pending"}),
        (status("Gelöst", "Gelöst", "Gelöst"), {"acceptable_if": "Status=Gelöst", "skip_if": "Status=Offen"}),
        (status("Solved", "Escalated", "Not escalated"), {"handed_over_if": "Status=Escalated"}),
        ({"Escalated": ("no", "no", "no")}, {"handed_over_if": "Escalated=yes"}),
        ({"Work (s)": ("00:12:30",) * 3}, {"column": "human_hours=Work (s)"}),
        ({"First reply time in minutes": (5, 6, 7), "Full resolution time in hours": (5, 6, 7)}, {}),
        ({"Requester wait time in minutes within business hours": (5, 6, 7), "Incident ID": (7, 8, 9)}, {}),
        ({"Fee (USD)": (4, 4, 4), "Currency": ("EUR",) * 3}, {"column": "business_value_usd=Fee (USD)"}),
        (
            {"Refund": (4, 0, 0), "Refund in cents": (400, 0, 0), "Refunded": (1, 0, 0)},
            {"column": "incident_loss_usd=Refund"},
        ),
        ({"judge_acceptable": ("no",) * 3, "judge_model": ("gpt-4o",) * 3}, {"name": "with-judge.csv"}),
        ({"Reviewer": ("Claude Martin",) * 3, "Source": ("web", "chat", "email")}, {}),
        ({"model": ("openai/GPT-4o mini 2024-07-18",) * 3}, {}),
        ({"Model": ("Phone 12", "Phone 13", "Tablet"), "arm": ("candidate",) * 3}, {}),
    ],
)
def test_a_sound_file_draws_no_alarm(label, out, columns, keywords):
    label(GOOD | columns, **keywords)
    assert (column(out)[0], doubts(out)) == ("yes", {})


def test_a_condition_that_an_earlier_import_met_need_not_match_again(label, out):
    label(GOOD | {"Tags": ("web", "escalated", "")}, handed_over_if="Tags~escalated")
    ae.label(out, [{"task_id": "c", "acceptable": True, "Tags": "web"}], handed_over_if="Tags~escalated")
    assert column(out) == ["yes", "no", "yes"]


def test_grades_that_name_the_folder_beside_this_one(label, out):
    ae.init(calls(), out=out.with_name("rich"))
    with pytest.raises(ae.EvidenceError, match="for 'rich', and the folder is 'lean'"):
        label(GOOD | {"variant": ("rich",) * 3})


def test_two_equal_time_entries_do_not_count_once(out):
    entry = {"task_id": "a", "acceptable": True, "Minutes": 5}
    with pytest.raises(ae.EvidenceError, match="would count once"):
        ae.label(out, [entry, entry], column="human_minutes=Minutes")


def test_cents_are_converted(label, out):
    label(GOOD | {"Fee (cents)": (40, 150, 0)}, column="business_value_cents=Fee (cents)")
    assert column(out, "business_value_usd") == ["0.4", "1.5", "0"]


# The record


@pytest.mark.parametrize("settle", [{"column": "incident_loss_usd=Refund"}, {"ignore_column": "Refund"}])
def test_a_refund_that_was_not_copied_is_a_doubt_until_an_import_settles_it(label, out, settle):
    desk = GOOD | {"Refund": (0, "0.50", 0)}
    assert "--column 'incident_loss_usd=Refund'" in label(desk).to_dict()["warnings"][0]
    label(GOOD, name="tests.csv")
    assert (doubts(out), ae.evaluate(out).decision) == ({"ignored-losses": ("b",)}, "INCOMPLETE")
    label(desk, **settle)
    assert (doubts(out), ae.evaluate(out).decision) == ({}, "SCALE")


@pytest.mark.parametrize(("minutes", "expected"), [(13, {}), (90, {"ignored-losses": ("c",)})])
def test_uncopied_minutes_of_a_handover_are_a_doubt_above_what_is_assumed(label, out, minutes, expected):
    label(GOOD | {"Tags": ("", "", "human"), "Time spent": (0, 0, minutes)}, handed_over_if="Tags~human")
    assert doubts(out) == expected


def test_an_import_is_recorded_outside_the_digest_and_only_once(tmp_path, label, out):
    label(status("Solved", "Open", "Lost"), **DESK)
    before, digest = files(out), ae.load(out).digest
    label(status("Solved", "Open", "Lost"), **DESK)
    (source,) = provenance(out).label_sources
    assert (files(out), source.file, source.labels) == (before, "desk.csv", 2)
    assert source.sha256 == hashlib.sha256((tmp_path / "desk.csv").read_bytes()).hexdigest()
    assert source.rule == "acceptable if Status is Solved; pending if Status is Open or Pending"
    (out / "imports.json").unlink()
    assert (ae.load(out).digest, provenance(out).label_sources) == (digest, ())


def test_convert_keeps_the_sources_and_the_doubts(tmp_path, label, out):
    label(GOOD | {"Refund": (0, 5, 0)})
    ae.convert(out, out=tmp_path / "bundle.json")
    ae.convert(out, out=tmp_path / "parquet", format="parquet")
    assert load_normalized_json_bundle(tmp_path / "bundle.json").provenance == provenance(out)
    assert provenance(tmp_path / "parquet").label_sources == provenance(out).label_sources
    assert [problem.code for problem in ae.evaluate(tmp_path / "parquet").problems] == ["ignored-losses"]


def test_a_damaged_record_gives_no_green(label, out):
    label(GOOD)
    (out / "imports.json").write_text("{}")
    assert [problem.where for problem in ae.evaluate(out).problems] == ["imports.json"]


def test_two_arms_with_labels_from_one_file_are_a_doubt(tmp_path):
    tasks = [f"t{number}" for number in range(120)]
    grades = write_csv(tmp_path / "grades.csv", [{"task_id": task, "acceptable": "yes"} for task in tasks])
    arms = [tmp_path / "now", tmp_path / "lean"]
    for arm, cost_usd in zip(arms, (3.0, 0.1), strict=True):
        ae.init([model_call(task, direct_cost_usd=cost_usd) for task in tasks], out=arm, **ANSWERS)
        ae.label(arm, grades)

    def study(name):
        ae.plan(arms, reference="now", out=tmp_path / name, max_breakage_rate=0.05, min_cost_reduction_rate=0.25)
        return ae.frontier(tmp_path / name)

    assert "shared-labels" in ae.compare(arms, reference="now").to_markdown()
    assert {problem.code for problem in study("first").problems} == {"shared-labels"}
    ae.label(arms[1], [{"task_id": task, "acceptable": True, "run": "lean"} for task in tasks])
    assert study("second").decision == "ADOPT"


# A second run


@pytest.mark.parametrize(
    ("first", "second", "is_stale"),
    [
        ({}, {}, False),
        ({"output_tokens": 1, "partial_usage": True}, {}, False),
        ({"input_tokens": None, "output_tokens": None}, {}, False),
        ({}, {"input_tokens": None, "output_tokens": None}, False),
        ({}, {"model": "gpt-4o"}, True),
        ({}, {"input_tokens": 7}, True),
        ({"timestamp": "2026-05-01T10:00:00Z"}, {"timestamp": "2026-05-01T10:00:05Z"}, True),
        ({"timestamp": "2026-05-01T10:00:00Z", "partial_usage": True}, {"timestamp": "2026-05-09T10:00:00Z"}, True),
    ],
)
def test_a_label_is_stale_when_its_calls_change_under_the_same_ids(tmp_path, first, second, is_stale):
    ae.init(calls(**first), out=tmp_path, **ANSWERS)
    ae.label(tmp_path, [{"task_id": task, "acceptable": True} for task in TASKS])
    ae.init(calls(**second), out=tmp_path)
    assert doubts(tmp_path) == ({"stale-label": TASKS} if is_stale else {})


def test_ids_that_a_spreadsheet_rewrote_keep_their_calls_and_their_labels(tmp_path):
    ae.init([model_call("1001"), model_call("1002")], out=tmp_path)
    write_csv(tmp_path / "outcomes.csv", [{"task_id": task, "acceptable": "yes"} for task in ("1001.0", "1002.0")])
    ae.init([model_call("1002", 2)], out=tmp_path)
    assert (column(tmp_path, "task_id"), column(tmp_path, "stale_label")) == (["1001", "1002"], ["", "yes"])
    assert ae.usage(tmp_path).to_dict()["totals"]["model_calls"] == 3


def test_a_doubt_outlasts_a_spreadsheet_that_rewrites_its_id(tmp_path):
    ae.init([model_call("1001")], out=tmp_path, **ANSWERS)
    ae.label(tmp_path, [{"task_id": "1001", "acceptable": True, "Refund": 50}])
    write_csv(tmp_path / "outcomes.csv", [{"task_id": "1001.0", "acceptable": "yes"}])
    ae.label(tmp_path, [{"task_id": "1001", "acceptable": True}])
    assert list(doubts(tmp_path)) == ["ignored-losses"]


def test_only_a_new_file_confirms_a_stale_label(label, out):
    label(GOOD)
    ae.init(calls(model="gpt-4o"), out=out)
    label(GOOD)
    assert doubts(out) == {"stale-label": TASKS}
    label({"acceptable": ("yes", "no", "yes")})
    assert (doubts(out), column(out)) == ({}, ["yes", "no", "yes"])


def scored(tmp_path, values, name="resolved", source="ANNOTATION"):
    """A Langfuse export, in which each trace has a call and a score."""
    times = {"startTime": "2026-05-04T09:00:01Z", "endTime": "2026-05-04T09:00:02Z"}
    call = {
        "type": "GENERATION",
        "model": "gpt-4o",
        "usageDetails": {"input": 9, "output": 9},
        "metadata": {"ticket": "T"},
    }
    rows = []
    for task, value in zip(TASKS, values, strict=True):
        rows.append({"id": f"call-{task}", "traceId": task, "parentObservationId": None} | times | call)
        score = {"name": name, "dataType": "NUMERIC", "value": value, "source": source}
        rows.append({"id": f"score-{task}", "traceId": task, "observationId": None} | score)
    (tmp_path / "export.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return tmp_path / "export.jsonl"


@pytest.mark.parametrize(("values", "threshold"), [((0, 1, 0), None), ((0.2, 0.9, 0.1), 0.2)])
def test_a_score_of_failures_needs_its_direction(tmp_path, values, threshold):
    export, out = scored(tmp_path, values, "hallucination"), tmp_path / "e"
    with pytest.raises(ae.EvidenceError, match="--good-score low"):
        ae.init(export, out=out, evaluation="hallucination", threshold=threshold)
    ae.init(export, out=out, evaluation="hallucination", threshold=threshold, good_score="low")
    assert column(out) == ["yes", "no", "yes"]


def test_scores_of_a_model_are_verdicts_unless_taken_as_written(tmp_path):
    export, out = scored(tmp_path, (1, 0, 1), source="EVAL"), tmp_path / "e"
    ae.init(export, out=out, evaluation="resolved")
    assert (column(out), column(out, "judge_acceptable")) == (["", "", ""], ["yes", "no", "yes"])
    ae.init(export, out=out, evaluation="resolved", as_written=True)
    assert column(out) == ["yes", "no", "yes"]


def test_a_corrected_score_is_a_doubt_until_it_is_taken(tmp_path):
    out = tmp_path / "e"
    ae.init(scored(tmp_path, (1, 1, 1)), out=out, evaluation="resolved", **ANSWERS)
    ae.init(scored(tmp_path, (1, 0, 1)), out=out, evaluation="resolved")
    assert (doubts(out), column(out)) == ({"label-conflict": ("b",)}, ["yes"] * 3)
    before = files(out)
    ae.init(scored(tmp_path, (1, 0, 1)), out=out, evaluation="resolved")
    assert files(out) == before
    ae.init(scored(tmp_path, (1, 0, 1)), out=out, evaluation="resolved", overwrite=True)
    assert (doubts(out), column(out)) == ({}, ["yes", "no", "yes"])
    assert [(source.file, source.labels) for source in provenance(out).label_sources] == [("export.jsonl", 3)]


def test_a_folder_remembers_its_task_unit(tmp_path):
    export, out = scored(tmp_path, (1, 1, 1)), tmp_path / "e"
    ae.init(export, out=out, task_unit="attribute:ticket")
    ae.init(export, out=out)
    with pytest.raises(ae.EvidenceError, match="made with --task-unit attribute:ticket"):
        ae.init(export, out=out, task_unit="trace")
    assert "no task with this ID" not in (Review([out], source=[export]).content(out, ["T"])("T").note or "")
    ae.init([model_call("by hand")], out=out)
    assert column(out, "task_id") == ["T", "by hand"]


# Several writers


def test_a_writer_waits_for_another_and_leaves_no_lock(label, out):
    waiting = threading.Thread(target=label, args=[GOOD])
    with locked(out):
        waiting.start()
        waiting.join(0.5)
        assert column(out) == ["", "", ""]
    waiting.join()
    assert (column(out), [name for name in files(out) if name.startswith(".")]) == (["yes"] * 3, [])


@pytest.mark.parametrize("replaced", range(2))
def test_an_interrupted_init_does_not_forget_which_labels_are_stale(label, out, monkeypatch, replaced):
    label(GOOD)
    replace, done = type(out).replace, []

    def failing(draft, target):
        if len(done) == replaced:
            raise KeyboardInterrupt
        done.append(replace(draft, target))

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(type(out), "replace", failing)
        ae.init(calls(input_tokens=7), out=out)
    ae.init(calls(input_tokens=7), out=out)
    assert doubts(out) == {"stale-label": TASKS}


def test_open_tickets_that_count_as_failures_draw_a_step_that_works(label, out):
    desk = {"Status": ("Solved", "On hold", "Failed")}
    (warning,) = label(desk, acceptable_if="Status=Solved").warnings
    assert warning.endswith("--skip-if 'Status=On hold' --overwrite.")
    assert not label(desk, acceptable_if="Status=Solved", skip_if="Status=On hold", overwrite=True).warnings
    assert column(out, "disposition") == ["", "pending", ""]


def test_a_file_of_refunds_alone_is_told_to_join_the_outcomes(label):
    with pytest.raises(ae.EvidenceError, match="add each task's total as a column"):
        label({"Amount": (5, 0, 20)}, column="incident_loss_usd=Amount")
