"""A decision on some days, what changed in each segment, and segments as gates."""

from xml.etree.ElementTree import fromstring

import pytest

import agent_economics as ae
from builders import evidence, model_call, outcome, write_csv, write_folder, write_json

ANSWERS = {"hourly_cost_usd": 30, "minutes_by_hand": 12, "review_minutes": 1, "min_acceptable_rate": 0.8}


def calls(count):
    """Ten tasks a day from 1 March, each late in the evening."""
    call = {"event_type": "model", "direct_cost_usd": 0.1}
    days = (f"2026-03-{1 + n // 10 % 28:02}T23:30:00Z" for n in range(count))
    return [call | {"task_id": f"t{n}", "event_id": f"e{n}", "timestamp": day} for n, day in enumerate(days)]


@pytest.fixture
def folder(tmp_path):
    """Twenty days. In the last ten, half of the billing tasks fail."""
    folder = tmp_path / "evidence"
    ae.init(calls(200), out=folder, **ANSWERS)
    rows = [
        {"task_id": f"t{n}", "acceptable": n < 100 or n % 4 != 1, "queue": ("returns", "billing")[n % 2]}
        for n in range(200)
    ]
    write_csv(folder / "outcomes.csv", rows)
    return folder


def test_a_period_keeps_the_tasks_that_began_in_it(folder):
    report = ae.evaluate(folder, since="2026-03-02", until="2026-03-10").to_dict()
    assert (report["metrics"]["attempts"], report["saving"]["total_usd"]) == (90, 486)
    assert report["period"] == {"since": "2026-03-02", "until": "2026-03-10", "timezone": "UTC"}
    berlin = ae.evaluate(folder, until="2026-03-10", timezone="Europe/Berlin").to_dict()
    assert (berlin["metrics"]["attempts"], berlin["saving"]["first_day"]) == (90, "2026-03-02")
    assert ae.verify(report, folder) and ae.verify(berlin, folder)
    assert not ae.verify(report | {"period": report["period"] | {"until": "2026-03-20"}}, folder)


def test_later_tasks_without_labels_leave_a_period_as_it_was(folder):
    report = ae.evaluate(folder, until="2026-03-20")
    ae.init(calls(250), out=folder)
    assert ae.evaluate(folder).decision == "INCOMPLETE"
    assert ae.verify(report, folder)


def test_a_period_is_the_same_from_a_bundle_and_from_parquet(folder, tmp_path):
    ae.convert(folder, out=tmp_path / "parquet", format="parquet")
    reports = [
        ae.evaluate(given, since="2026-03-11").to_dict() for given in (folder, ae.load(folder), tmp_path / "parquet")
    ]
    figures = [(report["manifest"]["evidence_digest"], report["saving"]) for report in reports]
    assert figures == [figures[0]] * 3
    assert reports[0]["metrics"]["attempts"] == 100


def test_an_empty_period_and_a_task_without_a_time_are_refused(folder, tmp_path):
    assert [problem.code for problem in ae.evaluate(folder, since="2027-01-01").problems] == ["outside-period"]
    undated = evidence(
        0, events=[model_call("a"), model_call("b", timestamp="")], outcomes=[outcome("a"), outcome("b")]
    )
    (problem,) = ae.evaluate(write_folder(tmp_path / "undated", undated), since="2026-01-01").problems
    assert (problem.code, problem.task_ids) == ("outside-period", ("b",))


def test_the_segment_that_moved_most_is_named(folder):
    before = ae.evaluate(folder, by="queue", until="2026-03-10")
    now = ae.evaluate(folder, by="queue", since="2026-03-11", previous=before).to_dict()
    moved = [
        (row["key"], row["previous_decision"], row["decision"], row["metrics"]["acceptable_rate"])
        for row in now["change"]["segments"]
    ]
    assert moved == [({"queue": "billing"}, "SCALE", "ASSIST", -0.5), ({"queue": "returns"}, "SCALE", "SCALE", 0)]
    assert any("queue 'billing'" in line and "from 100.0% to 50.0%" in line for line in now["reasons"])
    assert [row["saving"]["total_usd"] for row in now["segments"]] == [120, 270]


@pytest.mark.parametrize("seed", range(4))  # under some, a new task is first, and no label counts
def test_labels_that_new_tasks_set_aside_are_no_change(tmp_path, seed):
    write_json(tmp_path / "policy.json", {"sampling": {"seed": seed}})
    ae.init(calls(2000), out=tmp_path, sample=True, **ANSWERS)
    order = ae.evaluate(tmp_path).case.sampling.next_task_ids
    ae.label(tmp_path, [{"task_id": task, "acceptable": n != 0} for n, task in enumerate(order)])
    before = ae.evaluate(tmp_path)
    ae.init(calls(6000), out=tmp_path)
    change = ae.evaluate(tmp_path, previous=before).to_dict()["change"]
    assert (change["labels_set_aside"], change["movers"]) == (True, [])
    assert (change["metrics"]["acceptable_rate"], change["metrics"]["attempts"]) == (None, 4000)


def test_junit_fails_for_a_gated_segment_and_the_report_verifies(folder):
    def failures(result):
        return [
            case.get("name")
            for case in fromstring(result.render("junit")).iter("testcase")
            if case.find("failure") is not None
        ]

    shown, gated = (ae.evaluate(folder, by="queue", gate_segments=flag) for flag in (False, True))
    assert (failures(shown), failures(gated)) == ([], ["segment with queue 'billing'"])
    assert gated.to_dict()["segmented_by"]["worst_decision"] == "ASSIST"
    assert ae.verify(gated, folder)


def test_a_gate_on_a_blank_column_does_not_pass(folder, cli):
    write_csv(folder / "outcomes.csv", [{"task_id": f"t{n}", "acceptable": True, "queue": ""} for n in range(200)])
    done = cli("evaluate", folder, "--by", "queue", "--ci", "--gate-segments", "--format", "json")
    assert (done.code, [problem["code"] for problem in done.json["problems"]]) == (2, ["blank-segments"])


def test_a_helpdesks_own_column_called_disposition_is_not_ours(folder, tmp_path):
    digest = ae.evaluate(folder).case.evidence_digest
    rows = [
        {"task_id": f"t{n}", "acceptable": n < 100 or n % 4 != 1, "Disposition": ("Resolved", "Pending")[n % 2]}
        for n in range(200)
    ]
    write_csv(folder / "outcomes.csv", rows)
    ae.convert(folder, out=tmp_path / "parquet", format="parquet", attribute="Disposition")
    for given in (folder, tmp_path / "parquet"):
        case = ae.evaluate(given, by="Disposition").case
        assert (case.evidence_digest, len(case.segments)) == (digest, 2)


def test_a_derived_limit_that_decides_is_named_with_its_command(folder):
    ae.init([calls(1)[0] | {"direct_cost_usd": 61}], out=folder)
    steps = " ".join(ae.evaluate(folder).to_dict()["next_steps"])
    assert "was derived" in steps and "--limit max_trace_cost_per_task_usd=NUMBER" in steps
    ae.init(out=folder, limit={"max_trace_cost_per_task_usd": 50})
    assert "was derived" not in " ".join(ae.evaluate(folder).to_dict()["next_steps"])


def test_an_assumed_cost_is_not_called_exact(tmp_path):
    events = [call | {"direct_cost_usd": None} if n < 5 else call for n, call in enumerate(calls(1005))]
    ae.init(events, out=tmp_path, sample=True, assume={"unknown_event_cost_usd": 5}, **ANSWERS)
    assert "which cost $100.00. Another $25.00 is assumed" in ae.evaluate(tmp_path).to_markdown().replace("\\", "")


@pytest.mark.parametrize("are_all_valued", [False, True])
def test_segments_whose_values_came_with_the_labels_of_a_sample_say_so(tmp_path, are_all_valued):
    ae.init(calls(200), out=tmp_path, sample=True, **ANSWERS)
    first = ae.evaluate(tmp_path).case.sampling.next_task_ids[:20]
    tasks = [f"t{n}" for n in range(200)] if are_all_valued else first
    rows = [{"task_id": task, "acceptable": True if task in first else None, "queue": "web"} for task in tasks]
    ae.label(tmp_path, rows, attribute="queue")
    report = ae.evaluate(tmp_path, by="queue").render("markdown")
    assert ("only their labelled tasks" in report) is not are_all_valued
