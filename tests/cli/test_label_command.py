import csv
import json

import pytest

import agent_economics as ae
from ae_kernel.sampling.order import in_sample_order
from builders import RATES, model_call, write_csv, write_json

DESK = ("--id", "Ticket ID", "--acceptable-if", "Status=Solved,Closed", "--acceptable-if", "Reopens=0")


def folder_of(path, task_ids, **keywords):
    ae.init([model_call(task) for task in task_ids], out=path, **keywords)
    return path


@pytest.fixture
def out(tmp_path):
    return folder_of(tmp_path / "evidence", ["1001", "1002", "1003", "1004", "suite.one"])


@pytest.fixture
def label(cli, tmp_path, out):
    def run(text, *flags):
        (tmp_path / "import").write_text(text, encoding="utf-8")
        return cli("label", out, tmp_path / "import", *flags)

    return run


def rows(out):
    with (out / "outcomes.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def cells(out, name="acceptable"):
    return {row["task_id"]: row[name] for row in rows(out) if row[name]}


def suite(cases):
    return f'<?xml version="1.0"?><testsuites><testsuite>{cases}</testsuite></testsuites>'


def test_a_helpdesk_export_as_a_spreadsheet_saves_it(label, out):
    text = (
        "\ufeffTickets in March\n\nTicket ID;Status;Reopens;Cost centre;Time (h)\n"
        "#1001;SOLVED. ;0,0;a;0,25\n1002.0;Closed;2;b;1,5\n1003;Open;0;c;00:12:30\n77;Solved;0;d;?\nTotal;;;;1,75\n"
    )
    flags = (*DESK, "--skip-if", "status=open", "--column", "human_hours=Time (h)", "--format", "json")
    report = label(text, *flags).json
    counts = [report[key] for key in ("labelled", "acceptable", "skipped", "unmatched_rows", "unlabelled_tasks")]
    assert (counts, report["examples"]["unmatched_rows"], report["warnings"]) == ([2, 1, 1, 1, 3], ["77"], [])
    assert report["values_seen"]["Reopens"] == {"0": 2, "0,0": 1, "2": 1, "": 1}
    assert cells(out) == {"1001": "yes", "1002": "no"}
    assert cells(out, "human_minutes") == {"1001": "15", "1002": "90", "1003": "12.5"}


def test_a_blank_cell_decides_nothing_unless_it_is_named(label, out):
    text = "Ticket ID,Status,Reopens\n1001,Solved,\n1002,Escalated,\n1003,N/A,0\n"
    assert "blank for 2 tasks ('1001', '1003')" in label(text, *DESK).err
    assert cells(out) == {"1002": "no"}
    label(text, *DESK[:-1], "Reopens=0,")
    assert cells(out) == {"1001": "yes", "1002": "no"}


@pytest.mark.parametrize(
    ("text", "flags", "warning"),
    [
        ("task_id,s\n1001,Done\n", ("--acceptable-if", "s=Solved"), "never holds 'Solved'. It holds 'Done'"),
        ("task_id,acceptable,s\n1001,y,\n1002,,Open\n", ("--skip-if", "s=Open"), "is blank for 1 task"),
        ("task_id,acceptable,Refund\n1001,y,40\n", (), "'Refund' was not copied"),
        ("task_id,acceptable,x\n1001,y,\n", ("--column", "incident_loss_usd=x"), "'x' is blank for 1 task"),
        (suite('<error/><testcase name="1001"/>'), (), "outside any test case"),
    ],
)
def test_what_may_flatter_the_agent_is_warned_of(label, text, flags, warning):
    done = label(text, *flags)
    assert (done.code, warning in done.err) == (0, True)


@pytest.mark.parametrize(
    ("text", "flags", "code", "said"),
    [
        ("task_id,acceptable\n1002,y\n1001,no\n", (), 2, "--overwrite"),
        ("task_id,acceptable,m\n1001,y,3\n", ("--column", "human_minutes=m"), 2, "human_minutes is 7.0"),
        ("task_id,acceptable\n1002,y\n#1002,n\n", (), 2, "import, row 2 gives it acceptable true"),
        (
            "task_id,s\n1002,Solved\n1002,Open\n",
            ("--acceptable-if", "s=Solved", "--skip-if", "s=Open"),
            2,
            "disposition 'pending'",
        ),
        ("task_id,acceptable\nA,y\n", (), 2, "The file has 'A', and the evidence has '1001'"),
        ("task_id,acceptable\n", (), 2, "has no row"),
        ("task_id,acceptable\n1002,y\n1003,partly\n", (), 2, "row 3, column acceptable"),
        ("task_id,judge_acceptable\n1002,y\n", (), 2, "--as-judge"),
        ("Ticket ID,State,Reopens\n1002,Solved,0\n", DESK, 2, "no column 'Status' among 'Ticket ID', 'State'"),
        ('{"id": 1002, "acceptable": true}', (), 2, "--id COLUMN"),
        ('{"task_id": 1002, "acceptable": true}\n{"task_id": 10', (), 2, "line 2"),
        ('{"task_id": 1002, "acceptable": false, "acceptable": true}', (), 2, "more than once"),
        ('```json\n{"task_id": 1002, "acceptable": true}\n```', (), 2, "backticks"),
        (suite('<testcase name="1002"/>')[:-8], (), 2, "is not XML"),
        ('<!DOCTYPE a [<!ENTITY b "1002">]><a><testcase name="&b;"/></a>', (), 2, "entity"),
        (
            suite('<testcase classname="a" name="1002"/><testcase classname="b" name="1002"><error/></testcase>'),
            (),
            2,
            "gives task",
        ),
        ("task_id,s\n1002,a\n", ("--acceptable-if", "s>=a"), 64, "COLUMN=A,B"),
        ("task_id,s\n1002,a\n", ("--acceptable-if", "s=a", "--acceptable-if", "s=b"), 64, "Write s=a,b"),
        ("task_id,s\n1002,a\n", ("--column", "s=human_minutes"), 64, "human_seconds"),
        ("task_id,s\n1002,a\n", ("--column", "human_hours=s", "--column", "human_minutes=t"), 64, "twice"),
    ],
)
def test_a_refusal_writes_nothing(label, out, text, flags, code, said):
    label("task_id,acceptable,m\n1001,y,7\n", "--column", "human_minutes=m")
    before = (out / "outcomes.csv").read_bytes()
    done = label(text, *flags)
    assert (done.code, (out / "outcomes.csv").read_bytes()) == (code, before)
    assert said in done.err


def test_overwriting_replaces_values_and_never_clears_one(label, out):
    label("task_id,acceptable,m\n1001,y,7\n1002,y,8\n", "--column", "human_minutes=m")
    done = label("task_id,acceptable,m\n1001,n,\n1002,,9\n", "--column", "human_minutes=m", "--overwrite")
    assert (cells(out), cells(out, "human_minutes")) == ({"1001": "no", "1002": "yes"}, {"1001": "7", "1002": "9"})
    assert "('1002'), whose earlier one stays" in done.err


def test_the_same_import_twice_changes_nothing(label, out):
    arguments = ("task_id,acceptable,s\n1001,y,100\n1002,n,1\n1003,n,67.5\n", "--column", "human_seconds=s")
    label(*arguments)
    before = (out / "outcomes.csv").read_bytes()
    assert (label(*arguments).code, (out / "outcomes.csv").read_bytes()) == (0, before)


def test_a_label_clears_its_stale_mark_and_a_verdict_does_not(label, out):
    write_csv(out / "outcomes.csv", [row | {"acceptable": "yes", "stale_label": "yes"} for row in rows(out)[:2]])
    label("task_id,acceptable\n1001,y\n")
    label("task_id,acceptable\n1002,n\n", "--as-judge")
    assert (cells(out, "stale_label"), cells(out, "judge_acceptable")) == ({"1002": "yes"}, {"1002": "no"})
    assert cells(out) == {"1001": "yes", "1002": "yes"}


@pytest.mark.parametrize(
    "dump",
    [
        lambda items: "\n\n".join(map(json.dumps, items)),
        json.dumps,
        lambda items: json.dumps({"tickets": items}, indent=1),
    ],
)
def test_json_with_nested_keys(label, out, dump):
    items = [
        {"ticket": {"id": 1001}, "checks": [{"ok": True}], "loss": 1.125},
        {"ticket": {"id": 1002}, "checks": [{"ok": False}], "loss": float("nan")},
        {"ticket": {"id": 1003}, "checks": []},
    ]
    label(dump(items), "--id", "ticket.id", "--acceptable-if", "checks.0.ok=true", "--column", "incident_loss_usd=loss")
    assert (cells(out), cells(out, "incident_loss_usd")) == ({"1001": "yes", "1002": "no"}, {"1001": "1.1250"})


def test_junit_with_reruns_and_class_names(label, out):
    text = suite(
        '<testcase classname="suite" name="one"/><testcase name="1001"><flakyFailure/></testcase>'
        '<testcase classname="c" name="1002"><failure/></testcase><testcase classname="c" name="1002"/>'
        '<testcase name="1003" status="notrun"/>'
        '<testcase classname="c" name="1004"/><testcase classname="c" name="1004"><failure/></testcase>'
    )
    assert "2 tests passed only on a rerun" in label(text).err
    assert cells(out) == {"suite.one": "yes", "1001": "no", "1002": "no", "1004": "no"}
    label(text, "--acceptable-if", "result=passed,flaky", "--overwrite")
    assert cells(out) == {"suite.one": "yes", "1001": "yes", "1002": "yes", "1004": "no"}


def of_pytest(count, *names, suite_name="pytest"):
    cases = "".join(f'<testcase classname="test_agent" name="test_ticket[{name}]"/>' for name in names)
    return f'<testsuite name="{suite_name}" errors="0" failures="0" skipped="0" tests="{count}">{cases}</testsuite>'


@pytest.mark.parametrize(
    ("report", "first"),
    [
        pytest.param(of_pytest(2, 1001, 1001, 1002), "no", id="a rerun"),
        pytest.param(of_pytest(2, 1001, 1002, 1001, suite_name="agent"), "no", id="on workers, under another name"),
        pytest.param(of_pytest(9, 1001, 1001, 1002), "no", id="beside subtests"),
        pytest.param(of_pytest(4, 1001, 1001, 1001, 1002, 1002), "no", id="in a repeated suite"),
        pytest.param(of_pytest(3, 1001, 1001, 1002), "yes", id="a test given twice"),
        pytest.param(of_pytest(9, 1001, 1002, 1001, 1002), "yes", id="a repeated suite with subtests"),
        pytest.param(of_pytest(2, 1001, 1002) + of_pytest(1, 1001), "yes", id="two merged runs"),
        pytest.param(of_pytest(2, 1001, 1001, 1002, suite_name="j").replace(' errors="0"', ""), "yes", id="no pytest"),
    ],
)
def test_pytest_writes_a_failed_attempt_as_a_case_that_it_does_not_count(label, out, report, first):
    label(f"<testsuites>{report}</testsuites>", "--id", "parameter")
    assert cells(out) == {"1001": first, "1002": "yes"}


def test_attempts_of_pytest_with_other_properties_are_one_test(label, out):
    named = '><properties><property name="task_id" value="1003"/></properties></testcase></testsuite>'
    done = label(of_pytest(1, "a", "a").replace("/></testsuite>", named))
    assert (cells(out), "1 test passed only on a rerun" in done.err) == ({"1003": "no"}, True)


def test_the_escapes_of_pytest_are_undone_where_that_names_a_task(tmp_path):
    escaped = {"größe": r"gr\xf6\xdfe", "日😀": r"\u65e5\U0001f600", r"C:\new": r"C:\\new", r"\xe9": r"\xe9"}
    (tmp_path / "report.xml").write_text(of_pytest(4, *escaped.values()))
    for name, spelling, flags in (("a", "{}", {"id": "parameter"}), ("b", "test_agent::test_ticket[{}]", {})):
        task_ids = list(map(spelling.format, escaped))
        ae.label(folder_of(tmp_path / name, task_ids), tmp_path / "report.xml", **flags)
        assert cells(tmp_path / name) == dict.fromkeys(task_ids, "yes")


def test_an_id_that_two_tasks_could_own_names_neither(tmp_path):
    out = folder_of(tmp_path, ["#7", "7.0", "8"])
    report = ae.label(out, [{"task_id": 7, "acceptable": True}, {"task_id": 8, "acceptable": True}]).to_dict()
    assert (report["unmatched_rows"], cells(out)) == (1, {"8": "yes"})


def test_a_table_and_dictionaries_from_python(out):
    table = [{"key": 1001.0, "state": "a, b", "n": 0}, {"key": 1002, "state": "a", "n": 0}]
    ae.label(out, table, id="key", acceptable_if={"state": ["a, b"], "n": 0}, column={"human_minutes": "n"})
    assert (cells(out), cells(out, "human_minutes")) == ({"1001": "yes", "1002": "no"}, {"1001": "0", "1002": "0"})


def test_the_labels_cannot_be_their_own_judge(cli, out):
    assert cli("label", out, out / "outcomes.csv", "--as-judge").code == 64


@pytest.fixture
def order(tmp_path):
    write_json(tmp_path / "policy.json", {"sampling": {"seed": 3}})
    task_ids = [f"t{number}" for number in range(300)]
    folder_of(tmp_path, task_ids, sample=True)
    return in_sample_order(task_ids, 3)


def test_a_task_without_a_label_ends_the_sample(tmp_path, order):
    table = [{"task_id": task, "acceptable": None if task == order[4] else True} for task in order[:10]]
    assert ae.label(tmp_path, table).to_dict()["sampling"] == {
        "labelled": 4,
        "unused_labels": 5,
        "next_task_id": order[4],
    }


def test_verdicts_on_only_the_first_of_a_sample_are_refused(tmp_path, order):
    def judge(tasks):
        return ae.label(tmp_path, [{"task_id": task, "judge_acceptable": False} for task in tasks], as_judge=True)

    with pytest.raises(ae.EvidenceError, match="one end of the sample order"):
        judge(order[:40])
    assert judge(sorted(order)[:40]).to_dict()["labelled"] == 40
    assert judge(order).to_dict()["unlabelled_tasks"] == 0


@pytest.mark.parametrize(
    ("column", "cell", "flags", "said"),
    [
        ("Grade", "FAIL", ("--acceptable-if", "Grade=fail"), "takes 'FAIL' for a good result"),
        ("Grade", "failed", ("--acceptable-if", "Grade=passed,failed"), "takes 'failed' for a good result"),
        ("isEscalated", "true", ("--acceptable-if", "isEscalated=true"), "takes 'true' for a good result"),
        ("Resolved", "0", ("--acceptable-if", "Resolved=0"), "takes '0' for a good result"),
        ("llm_verdict", "good", ("--acceptable-if", "llm_verdict=good"), "--as-judge"),
        ("Work (h)", "2", ("--column", "human_minutes=Work (h)"), "--column 'human_hours=Work (h)'"),
        ("Refund", "40", ("--column", "business_value_usd=Refund"), "suggests a cost"),
    ],
)
def test_a_flag_that_looks_like_a_slip_is_refused_unless_it_is_meant(label, out, column, cell, flags, said):
    text = f"task_id,acceptable,{column}\n1001,y,{cell}\n"
    refused = label(text, *flags)
    assert (refused.code, said in refused.err, cells(out)) == (2, True, {})
    assert (label(text, *flags, "--as-written").code, cells(out)) == (0, {"1001": "yes"})


@pytest.mark.parametrize("rule", ["Escalated=no", "error_free=yes", "Not escalated=yes", "Status=Escalated", "ok=1"])
def test_a_sound_rule_is_not_taken_for_a_slip(label, rule):
    column, _, cell = rule.partition("=")
    assert label(f"task_id,{column}\n1001,{cell}\n", "--acceptable-if", rule).code == 0


def test_a_judge_s_file_is_not_imported_again_as_labels(tmp_path):
    verdicts = [{"task_id": f"t{n}", "acceptable": n % 7 > 0} for n in range(20)]
    folder = folder_of(tmp_path / "evidence", [row["task_id"] for row in verdicts])
    ae.label(folder, verdicts, as_judge=True)
    with pytest.raises(ae.EvidenceError, match="the very verdicts"):
        ae.label(folder, verdicts)
    ae.label(folder, [verdicts[0] | {"acceptable": True}, *verdicts[1:]])
    assert len(cells(folder)) == 20


def test_label_and_the_report_count_the_same_labels_of_a_sample(cli, tmp_path):
    answers = {"hourly_cost_usd": 60, "minutes_by_hand": 10, "review_minutes": 1, "min_acceptable_rate": 0.5}
    out = folder_of(tmp_path / "evidence", [f"t{n}" for n in range(200)], sample=True, **answers)
    write_json(out / "rates.json", RATES)
    states = ["open"] * 3 + ["escalated"] * 2 + ["solved"] * 35
    desk = [{"task_id": row["task_id"], "state": state} for row, state in zip(rows(out), states, strict=False)]
    flags = ("--acceptable-if", "state=solved", "--skip-if", "state=open", "--handed-over-if", "state=escalated")
    told = cli("label", out, write_csv(tmp_path / "desk.csv", desk), *flags, "--format=json").json["sampling"]
    reported = cli("evaluate", out, "--format=json").json["sampling"]
    assert (told["labelled"], reported["labelled"], reported["pending"]) == (37, 37, 3)
    assert "From 37 judged tasks" in cli("evaluate", out).out
