"""A decision beside those of its segments, and beside an earlier one."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import agent_economics as ae
from ae_kernel.sampling.order import in_sample_order
from builders import BASELINE, POLICY, bundle, evidence, model_call, outcome, write_folder, write_json

SAMPLING = {"seed": 3, "confidence": 0.95, "max_outcome_cost_usd": 1, "max_business_value_usd": 10}


def queues(column="queue", **sizes):
    """Tasks by queue. Those of `billing` all fail."""
    names = [name for name, size in (sizes or {"billing": 20, "support": 180}).items() for _ in range(size)]
    rows = [outcome(f"t{n:02}", name != "billing", **{column: name.strip("_")}) for n, name in enumerate(names)]
    return evidence(len(rows), outcomes=rows)


def decisions(result):
    return {tuple(segment.key.values()): str(segment.decision) for segment in result.case.segments}


def test_a_failing_segment_is_named_and_changes_neither_decision_nor_digest(tmp_path):
    folder = write_folder(tmp_path, queues())
    whole, split = ae.evaluate(folder), ae.evaluate(folder, by="Queue")
    assert (split.decision, split.case.evidence_digest) == ("SCALE", whole.case.evidence_digest)
    assert decisions(split) == {("billing",): "STOP", ("support",): "SCALE"}
    assert "'billing' (20 tasks) does worse than the whole, and is STOP" in split.to_dict()["reasons"][1]
    assert split.case.warnings == ()
    assert "billing" not in whole.render("json")


def test_gating_on_segments_gives_the_worst_exit_code(cli, tmp_path):
    folder = write_folder(tmp_path, queues())
    flags = [("--ci", "--by", "queue"), ("--ci", "--by", "queue", "--gate-segments"), ("--ci", "--gate-segments")]
    assert [cli("evaluate", folder, *words).code for words in flags] == [0, 4, 64]


def test_a_small_segment_and_one_without_a_value_say_so(tmp_path):
    result = ae.evaluate(write_folder(tmp_path, queues(billing=2, _=30)), by="queue")
    assert [(row["key"], row["small"]) for row in result.to_dict()["segments"]] == [
        ({"queue": "billing"}, True),
        ({"queue": None}, False),
    ]
    assert "(only 2 tasks)" in result.to_markdown()


def test_a_thousand_segments_give_a_short_report(tmp_path):
    rows = [outcome(f"t{n:02}", n % 10 != 0, customer=f"c{n}") for n in range(1000)]
    text = ae.evaluate(write_folder(tmp_path, evidence(1000, outcomes=rows)), by="customer").to_markdown()
    assert "1,000 segments: 100 STOP, 900 SCALE." in text
    assert len(text.splitlines()) < 150


def test_periods_follow_a_tasks_start_in_the_time_zone():
    times = {"a": ["2026-12-31T23:30:00Z", "2027-01-05T00:00:00Z"], "b": ["2027-01-04T00:00:00Z"], "c": [None]}
    events = [model_call(task, step, timestamp=time) for task, own in times.items() for step, time in enumerate(own)]
    made = bundle(evidence(0, events=events, outcomes=list(map(outcome, times))))
    assert set(decisions(ae.evaluate(made, by=["week", "month"]))) == {
        ("2026-W53", "2026-12"),
        ("2027-W01", "2027-01"),
        (None, None),
    }
    assert set(decisions(ae.evaluate(made, by="day", timezone="Asia/Tokyo"))) == {
        ("2027-01-01",),
        ("2027-01-04",),
        (None,),
    }
    with pytest.raises(ae.UsageError, match="Europe/Berlin"):
        ae.evaluate(made, by="day", timezone="CEST+2")


def test_an_unknown_name_gets_those_that_exist(tmp_path):
    (problem,) = ae.evaluate(write_folder(tmp_path, queues()), by="qeue").problems
    assert (problem.code, "'queue'" in problem.fix) == ("unknown-attribute", True)


def test_a_bundle_keeps_only_the_attributes_that_are_named(tmp_path):
    folder = write_folder(tmp_path / "evidence", queues("attribute:queue"))
    ae.convert(folder, out=tmp_path / "plain.json")
    ae.convert(folder, out=tmp_path / "kept.json", attribute="attribute:queue")
    assert "billing" not in (tmp_path / "plain.json").read_text()
    assert ae.load(tmp_path / "kept.json").digest == ae.load(tmp_path / "plain.json").digest
    for kept in (tmp_path / "kept.json", ae.load(tmp_path / "kept.json")):
        assert decisions(ae.evaluate(kept, by="queue")) == decisions(ae.evaluate(folder, by="queue")) != {}


def test_naming_a_column_of_losses_does_not_lift_its_doubt_from_any_segment(tmp_path):
    folder = write_folder(tmp_path, evidence(outcomes=[outcome(f"t{n:02}", refunds=n % 2) for n in range(8)]))
    result = ae.evaluate(folder, by="refunds")
    assert (result.decision, set(decisions(result).values())) == ("INCOMPLETE", {"INCOMPLETE"})


def test_under_sampling_a_segment_uses_its_own_order_and_may_be_undecided(tmp_path):
    document = queues(billing=100, support=1850, rare=50)
    labelled = set(in_sample_order([row["task_id"] for row in document["outcomes"]], SAMPLING["seed"])[:200])
    for row in document["outcomes"]:
        row["acceptable"] = row["acceptable"] if row["task_id"] in labelled else None
    result = ae.evaluate(write_folder(tmp_path, document | {"policy": POLICY | {"sampling": SAMPLING}}), by="queue")
    found = decisions(result)
    assert (result.decision, found["support",], found["rare",]) == ("SCALE", "SCALE", "INCOMPLETE")
    assert found["billing",] in ("ASSIST", "STOP")
    assert sum(segment.sampling.labelled for segment in result.case.segments) == 200
    assert "not simultaneous" in result.to_markdown()


def test_verify_checks_segments_without_being_told_the_flags(tmp_path):
    folder = write_folder(tmp_path, queues())
    report = ae.evaluate(folder, by=["queue", "day"], timezone="Pacific/Honolulu").to_dict()
    assert ae.verify(report, folder).verified
    assert not ae.verify(report | {"segments": report["segments"][1:]}, folder).verified
    assert not ae.verify({key: value for key, value in report.items() if key != "segmented_by"}, folder).verified


def test_a_change_names_what_moved_most_and_the_rules_that_moved(tmp_path):
    before = write_json(tmp_path / "last.json", ae.evaluate(bundle()).to_dict())
    document = evidence(policy=POLICY | {"min_acceptable_rate": 0.5, "max_cap_breach_rate": 0.1})
    document["outcomes"][0] |= {"acceptable": False, "human_minutes": 2}
    report = ae.evaluate(bundle(document), previous=before).to_dict()
    assert report["change"]["settings_changed"] == ["policy", "checks"]
    assert report["change"]["metrics"]["acceptable"] == -1
    assert report["reasons"][1:] == [
        "The previous decision was also SCALE. Net value per task fell by $1.38. What moved most is the acceptable "
        "rate, from 100.0% to 87.5%.",
        "The rules changed too, so the two decisions are not alike.",
    ]
    changed = "policy.max_cap_breach_rate, policy.min_acceptable_rate, the checks."
    assert changed in ae.evaluate(bundle(document), previous=before).to_markdown()
    assert ae.verify(report, bundle(document), previous=before).verified
    assert "--previous" in ae.verify(report, bundle(document)).to_dict()["next_steps"][0]


ROWS = st.lists(st.tuples(st.booleans(), st.integers(0, 20), st.integers(0, 9)), min_size=1, max_size=5)


@given(ROWS, ROWS)
def test_the_effects_add_up_to_the_change_in_net_value(before, now):
    def made(rows):
        outcomes = [outcome(f"t{n:02}", ok, business_value_usd=v, human_minutes=m) for n, (ok, v, m) in enumerate(rows)]
        return bundle(evidence(len(rows), outcomes=outcomes, baseline=BASELINE))

    change = ae.evaluate(made(now), previous=ae.evaluate(made(before))).case.change
    net_usd = change.metrics["expected_net_value_per_attempt_usd"]
    assert sum(mover.effect_usd for mover in change.movers) == pytest.approx(net_usd, abs=1e-7)
    assert change.settings_changed == ()


def test_a_previous_report_without_figures_or_of_another_kind(tmp_path):
    refused = ae.evaluate(tmp_path / "absent")
    assert "no figures to compare" in ae.evaluate(bundle(), previous=refused).to_dict()["reasons"][-1]
    assert [problem.code for problem in ae.evaluate(bundle(), previous=POLICY).problems] == ["wrong-kind"]
    with pytest.raises(ae.UsageError, match="never overwritten"):
        ae.evaluate(bundle(), previous=write_json(tmp_path / "r.json", refused.to_dict()), output=tmp_path / "r.json")
