"""Tasks that a person finished, tasks that are still open, labels beyond a sample, and the saving."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

import agent_economics as ae
from ae_kernel.sampling.order import in_sample_order
from builders import bundle, decide

ANSWERS = {"hourly_cost_usd": 30, "minutes_by_hand": 12, "review_minutes": 1, "min_acceptable_rate": 0.8}
BY_HAND = {"name": "the same work by hand", "cost_per_attempt_usd": 6, "acceptable_rate": 1}
POLICY = {
    "human_hourly_cost_usd": 30,
    "min_acceptable_rate": 0.8,
    "max_cost_per_acceptable_outcome_usd": 7.5,
    "max_p95_task_cost_usd": 18,
    "max_trace_cost_per_task_usd": 60,
    "max_calls_per_task": 1_000_000,
    "assume": {"business_value_usd": 6, "human_minutes": 1, "remediation_cost_usd": 0, "incident_loss_usd": 0},
    "answers": ANSWERS,
}
SAMPLING = {"seed": 7, "confidence": 0.95, "max_outcome_cost_usd": 6.5, "max_business_value_usd": 6}
GOOD, BAD, BLANK = ({"acceptable": label} for label in (True, False, None))
OPEN, TAKEN = (BLANK | {"disposition": word} for word in ("pending", "handed_over"))
LONG = BAD | {"human_minutes": 12}


def desk(*runs, **policy):
    """Tasks of $0.10 on ten days, worth $6, with a review of $0.50. Each run is a count and an ending, in sample order."""
    endings = [ending for count, ending in runs for _ in range(count)]
    order = in_sample_order([f"t{number}" for number in range(len(endings))], SAMPLING["seed"])
    call = {"event_type": "model", "direct_cost_usd": 0.1}
    return {
        "events": [
            call | {"task_id": task, "event_id": task, "timestamp": f"2026-03-1{number % 10}T09:00:00Z"}
            for number, task in enumerate(order)
        ],
        "outcomes": [{"task_id": task} | ending for task, ending in zip(order, endings, strict=True)],
        "rates": {},
        "baseline": BY_HAND | {"value_per_acceptable_outcome_usd": 6},
        "policy": POLICY | policy,
    }


def codes(case):
    return [problem.code for problem in case.problems]


def test_the_saving_its_pace_and_its_break_even():
    saving = decide(desk((90, GOOD), (10, BAD))).saving
    assert (saving.total_usd, saving.lower_usd, saving.upper_usd, saving.per_30_days_usd) == (480, 480, 480, 1440)
    assert (saving.first_day, saving.last_day) == (date(2026, 3, 10), date(2026, 3, 19))
    assert saving.break_even_minutes_by_hand == pytest.approx(60 / 90 * 2)


def test_a_few_days_give_no_pace():
    assert decide(desk((6, GOOD))).saving.per_30_days_usd is None


@pytest.mark.parametrize("minutes", [{}, {"human_minutes": 0}])
def test_a_handover_earns_its_value_and_is_never_free(minutes):
    case = decide(desk((85, GOOD), (15, TAKEN | minutes)))
    assert (case.decision, case.metrics.acceptable_rate, case.metrics.human_cost_usd) == (
        "SCALE",
        0.85,
        85 * 0.5 + 15 * 6.5,
    )
    assert case.saving.total_usd == 600 - 10 - 140
    assert ("handover_minutes", 13, 15) in [(row.field, row.value, row.filled) for row in case.assumptions]
    assert case.saving.break_even_minutes_by_hand == pytest.approx(60 / 85 * 2)  # a handover costs what it earns


def test_without_answers_the_minutes_of_a_handover_are_unknown():
    case = decide(desk((9, GOOD), (1, TAKEN), answers=None))
    assert (case.decision, codes(case)) == ("INCOMPLETE", ["blank-outcome"])


def test_a_disposition_overrules_the_label_however_it_is_spelt():
    clean = decide(desk((8, GOOD), (1, OPEN), (1, TAKEN)))
    typed = decide(desk((8, GOOD), (1, GOOD | {"disposition": " Pending"}), (1, GOOD | {"disposition": "Handed over"})))
    assert typed.evidence_digest == clean.evidence_digest
    with pytest.raises(ae.EvidenceError, match="handed_over or pending"):
        decide(desk((1, GOOD | {"disposition": "escalated"})))


@pytest.mark.parametrize(
    ("good", "decision", "best"),
    [(90, "SCALE", "SCALE"), (77, "INCOMPLETE", "SCALE"), (60, "ASSIST", "ASSIST"), (8, "ASSIST", "ASSIST")],
)
def test_open_tasks_block_only_a_decision_that_they_could_change(good, decision, best):
    case = decide(desk((good, GOOD), (5, OPEN), (95 - good, BAD)))
    assert (case.decision, case.pending.tasks, case.pending.best_decision) == (decision, 5, best)
    assert (case.metrics.acceptable, case.saving.total_usd) == (good, 6 * good - 60)
    assert (case.saving.lower_usd, case.saving.upper_usd) == (6 * good - 60, 6 * good - 30)
    assert ("STOP is still possible" in ae.render_markdown(case)) == (good == 8)
    assert not [result for result in case.results if result.on_failure == "STOP"]


def test_a_blocked_decision_says_how_many_must_close():
    (problem,) = decide(desk((77, GOOD), (5, OPEN), (18, BAD))).problems
    assert (problem.code, len(problem.task_ids)) == ("pending-tasks", 5)
    assert "3 of them must close" in problem.problem


def test_the_loss_on_an_open_task_counts():
    assert decide(desk((99, GOOD), (1, OPEN | {"incident_loss_usd": 5000}))).decision == "STOP"


def test_long_failures_are_read_both_ways():
    low = {"min_acceptable_rate": 0.4, "max_cost_per_acceptable_outcome_usd": 15}
    document = desk((45, GOOD), (55, LONG), **low)
    case = decide(document)
    assert (codes(case), case.saving.total_usd, case.saving.upper_usd) == (["handover-unknown"], -92.5, 237.5)
    for answer, decision in ((True, "SCALE"), (False, "STOP")):
        assert (
            decide(desk((45, GOOD), (55, LONG), **low, assume=POLICY["assume"] | {"handed_over": answer})).decision
            == decision
        )
    assert decide(desk((45, GOOD), (55, LONG), **low, answers=None)).decision == "STOP"
    assert decide(desk((95, GOOD), (5, LONG))).decision == "SCALE"


def test_a_pending_task_does_not_end_a_sample():
    case = decide(desk((3, GOOD), (1, OPEN), (196, GOOD), (1800, BLANK), sampling=SAMPLING))
    assert (case.decision, case.sampling.labelled, case.sampling.pending) == ("SCALE", 199, 1)
    assert case.sampling.unused_labels == 0
    assert case.saving.lower_usd < case.saving.total_usd < case.saving.upper_usd


def test_a_sample_neither_passes_nor_fails_on_pending_tasks():
    assert codes(decide(desk((20, OPEN), (1980, BLANK), sampling=SAMPLING))) == ["more-labels-needed"]
    assert codes(decide(desk((200, OPEN), (1800, BLANK), sampling=SAMPLING))) == ["pending-tasks"]


def test_known_failures_beyond_the_sample_rule_out_the_minimum():
    case = decide(desk((150, GOOD), (1050, BLANK), (800, BAD), sampling=SAMPLING))
    assert (case.decision, case.sampling.settled_gates) == ("ASSIST", ("gate.acceptable-rate",))
    assert case.metrics.acceptable_rate == case.sampling.bounds.acceptable_rate.upper == 0.6
    assert decide(desk((150, GOOD), (1450, BLANK), (400, BAD), sampling=SAMPLING)).decision == "SCALE"


def test_known_successes_beyond_the_sample_decide_too():
    case = decide(desk((25, BLANK), (900, GOOD), (75, BAD), sampling=SAMPLING))
    rate = case.sampling.bounds.acceptable_rate
    assert (case.decision, rate.lower, rate.upper, case.sampling.more_labels) == ("SCALE", 0.9, 0.925, 0)


def test_only_the_labels_that_are_lacking_are_asked_for():
    gaps = [run for _ in range(30) for run in ((9, GOOD), (1, BLANK))]
    standing = decide(desk((2, BAD), *gaps, (1700, BLANK), sampling=SAMPLING)).sampling
    assert 1 <= standing.more_labels <= 6


def test_a_ceiling_does_not_block_once_every_task_has_a_label():
    dear = GOOD | {"human_minutes": 30}
    assert decide(desk((99, GOOD), (1, dear), sampling=SAMPLING)).decision == "SCALE"
    assert codes(decide(desk((99, GOOD), (1, dear), (1, BLANK), sampling=SAMPLING))) == ["above-ceiling"]


def test_a_sampled_green_names_its_ceiling_and_the_loss_that_would_undo_it():
    case = decide(desk((100, GOOD), (1900, BLANK), sampling=SAMPLING))
    margin_usd = case.sampling.bounds.incremental_net_value_vs_baseline_usd.lower
    assert case.sampling.unseen_incident_loss_usd == pytest.approx(margin_usd / (1 - 0.05 ** (1 / 100)))
    assert "$6.50" in ae.render_markdown(case).partition("## What to do next")[0]


@given(
    st.lists(
        st.tuples(st.sampled_from([GOOD, GOOD, GOOD, GOOD, BAD, TAKEN, LONG]), st.booleans()), min_size=1, max_size=30
    )
)
def test_a_decision_with_open_tasks_is_never_milder_or_greener_than_their_true_endings_allow(tasks):
    closed = [(1, ending if ending in (GOOD, BAD) or not is_open else BAD) for ending, is_open in tasks]
    opened = [(1, OPEN if is_open else ending) for ending, is_open in tasks]
    truth, case = decide(desk(*closed)), decide(desk(*opened))
    if case.decision in ("SCALE", "STOP"):
        assert truth.decision == case.decision
    assert case.saving.lower_usd <= truth.saving.total_usd <= case.saving.upper_usd


def since(before, now):
    return ae.evaluate(bundle(now), previous=ae.evaluate(bundle(before))).to_dict()


def test_more_handovers_do_not_read_as_a_change_in_what_a_result_is_worth():
    change = since(desk((95, GOOD), (5, TAKEN)), desk((70, GOOD), (30, TAKEN)))["change"]
    effects_usd = {mover["name"]: mover["effect_usd"] for mover in change["movers"]}
    assert effects_usd == {"acceptable_rate": -1.5, "handed_over_value_usd": 1.5, "human_cost_usd": -1.5}


def test_a_drop_that_comes_from_open_tasks_says_so():
    report = since(desk((98, GOOD), (2, OPEN)), desk((85, GOOD), (15, OPEN)))
    assert report["change"]["previous_pending_rate"] == 0.02
    assert "their share went from 2.0% to 15.0%" in " ".join(report["reasons"])
    report = since(desk((98, GOOD), (2, OPEN)), desk((85, GOOD), (13, BAD), (2, OPEN)))
    assert "their share" not in " ".join(report["reasons"])
    report = since(desk((18, GOOD), (2, OPEN), (80, BLANK), sampling=SAMPLING), desk((90, GOOD), (10, OPEN)))
    assert report["change"]["previous_pending_rate"] is None


def test_an_estimate_that_counts_later_labels_names_them_all():
    report = ae.evaluate(bundle(desk((5, GOOD), (1, BLANK), (94, GOOD), sampling=SAMPLING))).render("markdown")
    assert "Estimated from all 99 labels" in report
