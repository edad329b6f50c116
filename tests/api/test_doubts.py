"""A sign that a figure is wrong in the agent's favour withholds a green, until it is mended or accepted."""

import json

import pytest

import agent_economics as ae
from builders import (
    POLICY,
    RATES,
    arm,
    evidence,
    model_call,
    outcome,
    tool_call,
    write_csv,
    write_folder,
    write_json,
    write_study,
)

IDS = [f"t{number:02}" for number in range(8)]
PER_THOUSAND = {"input_per_million_usd": 0.004, "output_per_million_usd": 0.02}
TIGHT = POLICY | {"max_trace_cost_per_task_usd": 0.04}  # the true $0.05 a task is above it


def with_events(*makers, **parts):
    return evidence(events=[make(task) for task in IDS for make in makers], **parts)


def assuming_a_cost(model, rates):
    policy = POLICY | {"assume": {"unknown_event_cost_usd": 0.001}}
    return with_events(lambda task: model_call(task, model=model), rates=rates, policy=policy)


MISTAKES = [
    ("price-per-thousand", evidence(rates=RATES | {"large": PER_THOUSAND}, policy=TIGHT)),
    (
        "price-per-thousand",
        evidence(rates=RATES | {"large": {k: v / 1000 for k, v in PER_THOUSAND.items()}}, policy=TIGHT),
    ),
    ("zero-direct-cost", with_events(lambda task: model_call(task, direct_cost_usd=0), tool_call, policy=TIGHT)),
    ("misspelt-rate", assuming_a_cost("opus-4-5", {"opus-4.5": RATES["large"]})),
    ("misspelt-rate", assuming_a_cost("openai/large-2026-01-01", RATES)),
    ("assumed-price", assuming_a_cost("in-house", RATES)),
    ("stated-cost", with_events(lambda task: model_call(task, stated_cost_usd=900))),
    ("misspelt-rate", evidence(rates=RATES | {"tool:lookups": {"per_call_usd": 5}})),
    (
        "nameless-tool",
        with_events(lambda task: tool_call(task, name=""), rates=RATES | {"tool:sms": {"per_call_usd": 1}}),
    ),
    ("ignored-losses", evidence(outcomes=[outcome(task, **{"Refund (EUR)": "1.250,00 €"}) for task in IDS])),
    ("ignored-losses", evidence(outcomes=[outcome(task, refund="-$12.50") for task in IDS])),
    ("ignored-losses", evidence(outcomes=[outcome(task, chargeback=-40) for task in IDS])),
    ("ignored-losses", evidence(outcomes=[outcome(task, reworkHours=int(task == "t07")) for task in IDS])),
]
HARMLESS = [
    evidence(rates=RATES | {"large": PER_THOUSAND}),
    evidence(rates=RATES | {"unused": PER_THOUSAND}, policy=POLICY),
    with_events(lambda task: model_call(task, direct_cost_usd=0)),
    with_events(lambda task: model_call(task, stated_cost_usd=0.06)),
    with_events(
        lambda task: model_call(task, stated_cost_usd=0.001), policy=POLICY | {"max_trace_cost_per_task_usd": 0.06}
    ),
    with_events(lambda task: tool_call(task, name="")),
    evidence(outcomes=[outcome(task, incidents=0, incident_id=4711, glossary=3, refunded="no") for task in IDS]),
]


def codes(result):
    return [problem.code for problem in result.problems]


@pytest.mark.parametrize(("code", "document"), MISTAKES)
def test_a_doubt_withholds_the_green_until_it_is_accepted(tmp_path, code, document):
    folder = write_folder(tmp_path / "evidence", document)
    doubted = ae.evaluate(folder)
    assert (doubted.decision, codes(doubted)) == ("INCOMPLETE", [code])
    assert f"--accept {code}" in doubted.problems[0].fix

    by_flag = ae.evaluate(folder, accept=code)
    by_policy = ae.evaluate(folder, policy=document["policy"] | {"accept": [code, code]})
    assert (by_flag.decision, by_flag.to_dict()["accepted"]) == ("SCALE", [code])
    assert by_flag.case.evidence_digest == by_policy.case.evidence_digest
    assert f"Accepted doubt {code}" in by_flag.to_markdown()

    assert ae.verify(by_flag, folder, accept=code).verified
    assert f"--accept {code}" in ae.verify(by_flag, folder).to_dict()["next_steps"][-1]

    ae.convert(folder, out=tmp_path / "bundle.json")
    assert codes(ae.evaluate(tmp_path / "bundle.json")) == [code]


@pytest.mark.parametrize("document", HARMLESS)
def test_what_only_resembles_a_mistake_draws_no_doubt(tmp_path, document):
    result = ae.evaluate(write_folder(tmp_path, document))
    assert (result.decision, result.case.doubts) == ("SCALE", ())


def test_beside_another_decision_a_doubt_is_a_warning(tmp_path):
    result = ae.evaluate(write_folder(tmp_path, evidence(outcomes=[outcome(task, False, losses=9) for task in IDS])))
    assert (result.decision, result.problems) == ("STOP", ())
    assert "Doubt ignored-losses" in result.case.warnings[-1]


def test_a_column_that_is_ignored_by_name_draws_no_doubt(tmp_path):
    folder = write_folder(tmp_path, evidence(outcomes=[outcome(task, losses=9) for task in IDS]))
    assert ae.evaluate(folder, ignore_column="Losses").decision == "SCALE"


def test_only_a_doubt_can_be_accepted(cli, tmp_path):
    done = cli("evaluate", write_folder(tmp_path), "--accept", "blank-outcome")
    assert (done.code, "stale-label" in done.err) == (64, True)
    (problem,) = ae.evaluate(tmp_path, policy=POLICY | {"accept": ["blank-outcome"]}).problems
    assert "stale-label" in problem.fix


def test_a_free_model_is_named_in_the_opening_lines(tmp_path):
    report = ae.evaluate(
        write_folder(tmp_path, evidence(rates=RATES | {"large": dict.fromkeys(PER_THOUSAND, 0)}))
    ).to_dict()
    assert report["decision"] == "SCALE"
    assert "'large' count as free" in report["reasons"][-1]


@pytest.mark.parametrize(
    ("name", "rows", "is_doubted"),
    [
        ("traces-2.csv", [model_call("t00", 9)], True),
        ("outcomes (1).csv", [outcome("late", "maybe", cost_center=7)], True),
        ("traces (1).json", [model_call("late")], True),
        ("outcomes-backup.csv", [outcome("t00")], False),
        ("tasks.csv", [{"task_id": "late", "input": "x"}], False),
        ("~$outcomes.csv", [outcome("late")], False),
    ],
)
def test_a_file_beside_the_evidence(tmp_path, name, rows, is_doubted):
    write_folder(tmp_path)
    if name.endswith(".json"):
        write_json(tmp_path / name, {"events": rows})
    else:
        write_csv(tmp_path / name, rows)
    found = [(problem.code, problem.where) for problem in ae.evaluate(tmp_path).problems]
    assert found == [("unread-file", name)] * is_doubted


def calling(costs):
    document = arm([(True, 1)] * len(costs))
    tasks = [row["task_id"] for row in document["outcomes"]]
    blank = {"input_tokens": None, "output_tokens": None}
    return document | {"events": [model_call(t, direct_cost_usd=c, **blank) for t, c in zip(tasks, costs, strict=True)]}


def test_free_attempts_withhold_only_the_adoption_that_rests_on_them(tmp_path):
    some_free, half, usual = calling([0, 0.5] * 45), calling([0.5] * 90), calling([1] * 90)
    plan = write_study(tmp_path / "a", {"now": usual, "lean": some_free})
    doubted = ae.frontier(plan)
    assert (doubted.decision, codes(doubted)) == ("INCOMPLETE", ["free-attempts"])
    accepted = ae.frontier(plan, accept="free-attempts")
    assert (accepted.decision, accepted.to_dict()["accepted"]) == ("ADOPT", ["free-attempts"])
    assert ae.verify(accepted, plan, accept="free-attempts").verified
    assert not ae.verify(accepted, plan).verified

    own_policy = some_free | {"policy": POLICY | {"accept": ["free-attempts"]}}
    assert ae.frontier(write_study(tmp_path / "b", {"now": usual, "lean": own_policy})).decision == "ADOPT"
    assert ae.frontier(write_study(tmp_path / "c", {"now": calling([0] + [1] * 89), "lean": half})).decision == "ADOPT"
    held = ae.frontier(write_study(tmp_path / "d", {"now": calling([0.2] * 90), "lean": some_free}))
    assert (held.decision, "Doubt free-attempts" in held.case.warnings[-1]) == ("HOLD", True)


def test_tasks_whose_model_calls_were_not_exported_withhold_the_adoption(tmp_path):
    whole, usual = calling([0.5] * 90), calling([1] * 90)
    tool = {"event_type": "tool", "name": "search", "model": "", "direct_cost_usd": 0}
    half = whole | {"events": [event | tool if n % 2 else event for n, event in enumerate(whole["events"])]}
    plan = write_study(tmp_path, {"now": usual, "lean": half})
    doubted = ae.frontier(plan)
    assert (doubted.decision, codes(doubted)) == ("INCOMPLETE", ["free-attempts"])
    assert "no model call is recorded for 45 tasks" in doubted.problems[0].problem
    assert ae.frontier(plan, accept="free-attempts").decision == "ADOPT"


def on_model(model, rates):
    document = arm([(True, 1)] * 90)
    return document | {
        "events": [model_call(row["task_id"], model=model) for row in document["outcomes"]],
        "rates": rates,
    }


@pytest.mark.parametrize(("true_share", "problems"), [(1, ["price-per-thousand"]), (0.1, [])])
def test_a_price_per_thousand_that_makes_the_saving(tmp_path, true_share, problems):
    rates = RATES | {"small": {key: price * true_share for key, price in PER_THOUSAND.items()}}
    assert (
        codes(ae.frontier(write_study(tmp_path, {"now": on_model("large", rates), "lean": on_model("small", rates)})))
        == problems
    )


def test_compare_warns_of_doubts(tmp_path):
    rows = [
        {"arm": name, "task_id": f"t{n}", "acceptable": True, "cost_usd": cost * (name == "now" or n % 2), "refunds": 3}
        for name, cost in (("now", 1), ("lean", 0.5))
        for n in range(20)
    ]
    (tmp_path / "results.jsonl").write_text("\n".join(map(json.dumps, rows)))
    for results in (rows, tmp_path / "results.jsonl"):
        study = ae.compare(results, reference="now")
        assert study.decision == "EXPLORATORY"
        assert all(f"Doubt {code}" in " ".join(study.case.warnings) for code in ("free-attempts", "ignored-losses"))


def test_an_assumed_subagent_counts_under_model_calls_and_an_older_report_still_verifies(tmp_path):
    gap = model_call("t00", 9, event_type="gap", name="subagent transcript absent", model="")
    rates = RATES | {"large": dict.fromkeys(PER_THOUSAND, 0)}
    document = evidence(rates=rates, policy=POLICY | {"assume": {"unknown_event_cost_usd": 1}})
    folder = write_folder(tmp_path, document | {"events": [*document["events"], gap]})
    report = ae.evaluate(folder).to_dict()
    assert (report["metrics"]["model_cost_usd"], report["metrics"]["tool_cost_usd"]) == (1, 0.16)

    report |= {"warnings": [], "reasons": report["reasons"][:1]}
    report["metrics"] |= {"model_cost_usd": 0.0, "tool_cost_usd": 1.16}
    assert not ae.verify(report, folder).verified
    del report["accepted"], report["wording_revision"]
    assert ae.verify(report, folder).verified


@pytest.mark.parametrize("prices", [(None, None), (0, None)])
def test_a_model_with_a_blank_price_is_not_called_free(tmp_path, prices):
    card = RATES | {"odd": dict(zip(PER_THOUSAND, prices, strict=True))}
    result = ae.evaluate(write_folder(tmp_path, assuming_a_cost("odd", card)))
    assert result.to_dict()["metrics"]["total_effective_cost_usd"] == 0.008
    assert "count as free" not in json.dumps(result.to_dict())
