import copy

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import agent_economics as ae
from ae_kernel.analysis.explain import explained
from builders import POLICY, decide, evidence, outcome, tool_call


def explain(document, checks=None):
    checks = checks or ae.default_checks()
    return explained(decide(document, checks), checks).explanation


def tasks_of(rows, **policy):
    ids = [f"t{number:02}" for number in range(len(rows))]
    return evidence(
        0,
        events=[tool_call(task, direct_cost_usd=row[0]) for task, row in zip(ids, rows, strict=True)],
        outcomes=[outcome(t, business_value_usd=r[1], incident_loss_usd=r[2]) for t, r in zip(ids, rows, strict=True)],
        policy=POLICY | policy,
    )


def scales(document, change):
    changed = copy.deepcopy(document)
    change(changed)
    return decide(changed).decision == "SCALE"


rows = st.tuples(st.sampled_from([0.01, 0.3, 1.7]), st.sampled_from([4, 9, 40]), st.sampled_from([0, 0, 0, 1, 2, 7]))
policies = st.sampled_from([{}, {"max_task_cost_usd": 9}, {"min_acceptable_rate": 0.1}, {"confidence_level": 0.8}])


@given(st.lists(rows, min_size=1, max_size=25), policies)
def test_each_change_loses_scale_and_a_little_less_does_not(rows, policy):
    document = tasks_of(rows, **policy)
    assume(decide(document).decision == "SCALE")
    least = explain(document).sensitivity

    def flip(count):
        ranked = lambda d: sorted(d["outcomes"], key=lambda row: -row["business_value_usd"])  # noqa: E731
        return lambda d: [row.update(acceptable=False) for row in ranked(d)[:count]]

    def lose(task, usd):
        return lambda d: (row := d["outcomes"][task]).update(incident_loss_usd=row["incident_loss_usd"] + usd)

    def reprice(factor):
        return lambda d: [event.update(direct_cost_usd=event["direct_cost_usd"] * factor) for event in d["events"]]

    assert not scales(document, flip(least.labels_to_flip))
    assert scales(document, flip(least.labels_to_flip - 1))
    assert not scales(document, lose(int(least.extra_loss_task_id[1:]), least.extra_loss_usd))
    assert all(scales(document, lose(task, max(least.extra_loss_usd * 0.9999 - 1e-8, 0))) for task in range(len(rows)))
    assert not scales(document, reprice(least.price_multiple))
    assert scales(document, reprice(least.price_multiple * 0.9999))


def test_the_incident_goes_where_it_tips_the_p95():
    least = explain(tasks_of([(1, 40, 0)] * 18 + [(1, 40, 3), (1, 40, 7)])).sensitivity
    assert (least.extra_loss_task_id, least.extra_loss_usd) == ("t18", 1.00001)


def test_no_factor_on_free_work_loses_scale():
    assert explain(tasks_of([(0, 10, 0)] * 4)).sensitivity.price_multiple is None


def flawless(view):
    failed = view.metrics.acceptable < view.metrics.attempts
    status, route = (ae.CheckStatus.FAIL, ae.Decision.STOP) if failed else (ae.CheckStatus.PASS, None)
    return ae.CheckOutput((ae.CheckResult("gate.flawless", status, "Counted.", route),))


def test_a_teams_own_gate_counts():
    mine = ae.CheckSpec("gate.flawless", "1", ae.CheckMode.GATE, frozenset(), flawless, ae.Decision.STOP)
    counts = [explain(evidence(), checks).sensitivity.labels_to_flip for checks in (None, (*ae.default_checks(), mine))]
    assert counts == [3, 1]


def brittle(view):
    message = f"Rework is {1 / (view.metrics.acceptable - 7):.0%}."
    return ae.CheckOutput((ae.CheckResult("gate.brittle", ae.CheckStatus.PASS, message),))


def test_a_gate_that_raises_on_changed_tasks_loses_scale_there_and_not_here():
    mine = ae.CheckSpec("gate.brittle", "1", ae.CheckMode.GATE, frozenset(), brittle, ae.Decision.STOP)
    checks = (mine, *ae.default_checks())
    assert explain(evidence(policy=POLICY | {"min_acceptable_rate": 0.8}), checks).sensitivity.labels_to_flip == 1


def test_two_caps_of_the_same_number_stay_apart():
    document = evidence(policy=POLICY | {"max_calls_per_task": 3, "max_trace_cost_per_task_usd": 3})
    document["events"] += [tool_call("t01", 3, calls=5), tool_call("t02", 3, direct_cost_usd=4)]
    assert [row.task_ids for row in explain(document).shortfalls] == [("t01",), ("t02",)]


def test_a_failed_gate_has_its_distance_and_its_tasks_worst_first():
    found = explain(tasks_of([(1, 40, 0)] * 8 + [(2.5, 40, 0), (3, 40, 4)]))
    assert found.sensitivity is None
    assert [(row.id, row.distance, row.task_ids) for row in found.shortfalls] == [
        ("gate.tail-cost", 2, ("t09",)),
        ("gate.runtime-caps", 1, ("t09", "t08")),
    ]


@pytest.mark.parametrize(
    ("rows", "sentence"),
    [([(1, 40, 0)] * 4, "Trace spend of 2.00001 times"), ([(1, 40, 6)] * 4, "misses the limit of $5.00 by $2.00")],
)
def test_the_report_explains(rows, sentence):
    assert sentence in ae.render_markdown(explained(decide(tasks_of(rows)), ae.default_checks()))
