"""A decision on every task from labels on some."""

import runpy
from functools import partial
from xml.etree.ElementTree import fromstring

import pytest
from hypothesis import given
from hypothesis import strategies as st

import agent_economics as ae
from ae_kernel.sampling.betting import wealth
from ae_kernel.sampling.order import in_sample_order
from builders import POLICY, ROOT, bundle, decide, evidence, model_call, outcome, write_folder, write_study

SAMPLING = {"seed": 7, "confidence": 0.95, "max_outcome_cost_usd": 1, "max_business_value_usd": 10}
SIMULATION = runpy.run_path(str(ROOT / "benchmarks/sampling_errors.py"))


def sampled(labels, tasks=1000, **policy):
    """Tasks of $0.03, whose outcomes stand in the sample order. A label is a verdict or an outcome's fields."""
    order = in_sample_order([f"t{number}" for number in range(tasks)], SAMPLING["seed"])
    rows = [{"task_id": task, "acceptable": None} for task in order]
    for row, label in zip(rows, labels, strict=False):
        if label is not None:
            row |= outcome(row["task_id"], **label if isinstance(label, dict) else {"acceptable": label})
    return evidence(
        0, events=list(map(model_call, order)), outcomes=rows, policy=POLICY | {"sampling": SAMPLING} | policy
    )


def codes(case):
    return [problem.code for problem in case.problems]


def statuses(case, gate):
    return [result.status for result in case.results if result.check_id == f"gate.{gate}"]


def test_the_order_and_the_wealth_are_those_of_the_manual():
    assert in_sample_order([f"t{number}" for number in range(6)], 7) == ["t3", "t1", "t2", "t0", "t5", "t4"]
    assert wealth((1, 0, 1), 10, 4.5) == pytest.approx(0.980812332257, rel=1e-11)
    assert wealth([1] * 60, 20_000, 17_000) == pytest.approx(2768.69315505, rel=1e-11)
    assert wealth((0, 2.5, 4), 100, 150) == pytest.approx(0.933912494650, rel=1e-11)


def test_a_wealth_survives_a_deep_fall_and_a_steep_rise():
    assert wealth([0.001] * 400 + [1.9] * 4000, 10**7, 10**7) > 1e100


def test_a_good_agent_scales_with_exact_trace_costs_and_bounds_around_its_estimates():
    case = decide(sampled([True] * 39 + [{"acceptable": False, "human_minutes": 2}]))
    assert (case.decision, case.sampling.labelled, case.sampling.more_labels) == ("SCALE", 40, 0)
    assert (case.metrics.model_cost_usd, case.metrics.human_cost_usd, case.metrics.acceptable) == (30, 25, 975)
    for name in case.sampling.bounds.__struct_fields__:
        bounds = getattr(case.sampling.bounds, name)
        assert bounds.lower < getattr(case.metrics, name) < bounds.upper


@pytest.mark.parametrize(
    ("key", "gate", "metric", "passing", "failing"),
    [
        ("min_acceptable_rate", "acceptable-rate", "acceptable_rate", "lower", "upper"),
        ("min_expected_net_value_per_attempt_usd", "net-value", "expected_net_value_per_attempt_usd", "lower", "upper"),
        ("max_cost_per_acceptable_outcome_usd", "unit-economics", "cost_per_acceptable_outcome_usd", "upper", "lower"),
    ],
)
def test_a_bound_is_the_limit_at_which_its_gate_turns(key, gate, metric, passing, failing):
    labels = [True, True, False] * 20
    bounds = getattr(decide(sampled(labels)).sampling.bounds, metric)
    passes, fails = getattr(bounds, passing), getattr(bounds, failing)
    step = (fails - passes) / 100
    found = [statuses(decide(sampled(labels, **{key: limit})), gate) for limit in (passes, passes + step, fails + step)]
    assert found == [["PASS"], ["WARN"], ["FAIL"]]


def test_too_few_labels_name_the_next_and_about_how_many():
    document = sampled([True] * 5)
    case = decide(document)
    assert (case.decision, codes(case)) == ("INCOMPLETE", ["more-labels-needed"])
    assert case.sampling.next_task_ids == tuple(row["task_id"] for row in document["outcomes"][5:25])
    enough = next(count for count in range(5, 99) if decide(sampled([True] * count, 200)).decision == "SCALE")
    assert abs(5 + case.sampling.more_labels - enough) <= 3


def test_labels_after_a_skipped_task_do_not_count():
    case = decide(sampled([True, None, *[True] * 500]))
    assert (case.decision, case.sampling.labelled, case.sampling.unused_labels) == ("INCOMPLETE", 1, 500)


def test_a_task_without_a_row_is_unlabelled():
    document = sampled([True] * 30)
    assert bundle(document | {"outcomes": document["outcomes"][:30]}).digest == bundle(document).digest


def test_before_any_label_only_trace_figures_are_given():
    report = ae.evaluate(bundle(sampled([]))).to_dict()
    known = {name: value for name, value in report["metrics"].items() if value is not None}
    assert known == {"attempts": 1000, "model_cost_usd": 30, "tool_cost_usd": 0}
    assert {row["effective_cost_usd"] for row in report["tasks"]} == {None}


def test_an_assist_says_when_stop_is_still_open():
    open_stop = ae.evaluate(bundle(sampled([], max_calls_per_task=0)))
    assert (open_stop.decision, "STOP is still open" in open_stop.to_markdown()) == ("ASSIST", True)
    assert "STOP is still open" not in ae.evaluate(bundle(sampled([True] * 30, max_calls_per_task=0))).to_markdown()


@pytest.mark.parametrize(
    "label",
    [
        {"incident_loss_usd": 0.6, "human_minutes": 1},
        {"business_value_usd": 11},
        {"acceptable": None, "remediation_cost_usd": 2},
    ],
)
def test_an_outcome_above_a_ceiling_is_never_clipped_even_if_unused(label):
    assert codes(decide(sampled([*[True] * 100, None, label]))) == ["above-ceiling"]


def test_the_p95_needs_labels_only_where_the_traces_leave_it_open():
    assert statuses(decide(sampled([], max_p95_task_cost_usd=1.03)), "tail-cost") == ["PASS"]
    assert statuses(decide(sampled([], max_p95_task_cost_usd=0.02)), "tail-cost") == ["FAIL"]
    at = [statuses(decide(sampled([True] * n, 20_000, max_p95_task_cost_usd=1)), "tail-cost") for n in (88, 89)]
    assert at == [["WARN"], ["PASS"]]


def test_a_cap_on_every_task_needs_every_task_that_could_break_it():
    assert decide(sampled([True] * 50, max_task_cost_usd=1.03)).decision == "SCALE"
    unknown = decide(sampled([True] * 50, max_task_cost_usd=1))
    assert (unknown.decision, unknown.sampling.more_labels) == ("INCOMPLETE", 950)
    assert decide(sampled([None, {"human_minutes": 2}], max_task_cost_usd=1)).decision == "ASSIST"


@given(st.lists(st.tuples(st.booleans(), st.sampled_from([0, 1, 2])), min_size=1, max_size=12))
def test_with_every_label_the_census_decides(rows):
    document = sampled([{"acceptable": ok, "human_minutes": minutes} for ok, minutes in rows], len(rows))
    with_sampling, without = decide(document), decide(document | {"policy": POLICY})
    assert (with_sampling.decision, with_sampling.results) == (without.decision, without.results)
    assert with_sampling.metrics == without.metrics


def test_a_judge_saves_labels_and_is_part_of_the_evidence():
    truth = [number % 5 != 0 for number in range(1000)]
    plain, judged = sampled(truth[:200]), sampled(truth[:200])
    for row, label in zip(judged["outcomes"], truth, strict=True):
        row["judge_acceptable"] = label
    without, with_judge = decide(plain), decide(judged)
    assert (without.decision, with_judge.decision) == ("INCOMPLETE", "SCALE")
    assert (with_judge.sampling.judge.agreed, without.sampling.judge) == (200, None)
    assert without.evidence_digest != with_judge.evidence_digest


@pytest.mark.parametrize(
    ("has_verdict", "is_used"),
    [
        (lambda place: place < 100, False),
        (lambda place: place < 3, False),
        (lambda place: place >= 20 and place % 10 > 0, False),
        (lambda place: place % 3 > 0, True),
    ],
    ids=["the first", "the first few", "those unlabelled then, bar some", "any two in three"],
)
def test_verdicts_that_follow_the_order_are_not_used(has_verdict, is_used):
    truth = [place % 10 < 7 for place in range(1000)]  # the minimum is 75%
    document = sampled(truth[:100])
    for place, row in enumerate(document["outcomes"]):
        row["judge_acceptable"] = truth[place] if has_verdict(place) else None
    case = decide(document)
    assert (case.decision, case.sampling.judge.used) == ("INCOMPLETE", is_used)
    assert (case.sampling.bounds == decide(sampled(truth[:100])).sampling.bounds) is not is_used


def short_enough(view):
    return ae.CheckOutput((ae.CheckResult("gate.short", ae.CheckStatus.PASS, "Short enough."),))


def test_a_gate_for_a_census_never_passes_on_a_sample():
    made = bundle(sampled([True] * 50))
    own = partial(ae.CheckSpec, "gate.short", "1", ae.CheckMode.GATE, frozenset(), short_enough, ae.Decision.ASSIST)
    built_in = ae.default_checks(made.policy)
    assert codes(ae.evaluate_bundle(made, ae.default_checks())) == ["gate-needs-census"]
    assert codes(ae.evaluate_bundle(made, (*built_in, own()))) == ["gate-needs-census"]
    assert ae.evaluate_bundle(made, (*built_in, own(on_samples=True))).decision == "SCALE"


def test_sampling_does_not_go_with_a_confidence_level_or_into_a_study(tmp_path):
    with pytest.raises(ae.EvidenceError, match="Remove confidence_level"):
        bundle(sampled([], confidence_level=0.9))
    study = ae.frontier(write_study(tmp_path, {"now": sampled([True] * 90, 90), "lean": sampled([True] * 50, 90)}))
    assert set(codes(study)) == {"sampled-arm"}


def test_a_sampled_report_is_explained_verified_and_converted(tmp_path):
    folder = write_folder(tmp_path / "evidence", sampled([True] * 30, 200))
    report = ae.evaluate(folder, explain=True).to_dict()
    assert 0 < report["sensitivity"]["labels_to_flip"] < 8
    ae.convert(folder, out=tmp_path / "bundle.json")
    assert ae.verify(report, tmp_path / "bundle.json").verified
    report["sampling"]["bounds"]["acceptable_rate"]["lower"] = 0.99
    assert not ae.verify(report, folder).verified
    del report["sampling"]
    assert not ae.verify(report, folder).verified


def test_junit_shows_an_undecided_gate_as_skipped_and_the_run_as_an_error():
    suite = fromstring(ae.evaluate(bundle(sampled([True] * 5))).render("junit"))
    skipped = [test.get("name") for test in suite.iter("testcase") if test.find("skipped") is not None]
    assert (suite.get("errors"), "gate.acceptable-rate" in skipped) == ("1", True)


@pytest.mark.parametrize(("allowed", "decision"), [(0.02, "SCALE"), (0.019, "ASSIST")])
def test_an_allowance_counts_each_task_over_a_cap_once_and_names_it(allowed, decision):
    document = evidence(50, policy=POLICY | {"max_cap_breach_rate": allowed})
    document["events"][0] |= {"calls": 99, "direct_cost_usd": 3}
    case = decide(document)
    assert case.decision == decision
    assert [finding.task_id for finding in case.findings if finding.check_id == "gate.runtime-caps"] == ["t00", "t00"]


def test_one_gate_is_rarely_wrong_however_often_one_looks():
    runs = [SIMULATION["one_gate"](60, 50, seed) for seed in range(300)]  # 51 would pass
    assert 0 < SIMULATION["wrong_share"](runs, False) <= 0.05


@pytest.mark.parametrize("scenario", SIMULATION["scenarios"](100), ids=lambda scenario: scenario.name)
def test_a_whole_decision_is_rarely_wrong(scenario):
    census = ae.evaluate_bundle(scenario.bundle)
    runs = [SIMULATION["whole_decision"](census, 2 * scenario.look_every, seed) for seed in range(80)]
    assert SIMULATION["wrong_share"](runs, census.decision) <= 0.05
