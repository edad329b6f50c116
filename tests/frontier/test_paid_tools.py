"""The rate card prices the tools in an eval's results, whose logs state no cost for them."""

import json

import pytest

import agent_economics as ae
from builders import BASELINE, POLICY
from harbor_builders import step, write_trial

TASKS = [f"t{number}" for number in range(12)]
TOOLS = {"old": ["bash"], "new": ["bash", "search", "search"]}
MODEL = {"input_per_million_usd": 10_000, "output_per_million_usd": 0, "cache_read_per_million_usd": 0}


def harbor_results(folder):
    for arm, tools in TOOLS.items():
        for task in TASKS:
            write_trial(folder / "job", task, arm, [step(1, cached=0, tools=tools, model_name="large")])
    return [folder / "job"], "agent/old"


def inspect_results(folder):
    for arm, tools in TOOLS.items():
        events = [{"event": "model", "model": "large", "output": {"usage": {"input_tokens": 100, "output_tokens": 9}}}]
        events += [{"event": "tool", "function": name} for name in tools]
        samples = [
            {"id": task, "epoch": 1, "input": task, "scores": {"match": {"value": "C"}}, "events": events}
            for task in TASKS
        ]
        log = {
            "version": 2,
            "status": "success",
            "eval": {},
            "results": {"total_samples": len(TASKS)},
            "samples": samples,
        }
        (folder / f"{arm}.json").write_text(json.dumps(log))
    return [folder / "old.json", folder / "new.json"], "old"


def compared(folder, results, prices):
    paths, reference = results(folder)
    rates = {"large": MODEL} | {f"tool:{name}": {"per_call_usd": usd} for name, usd in prices.items()}
    return ae.compare(paths, reference=reference, rates=rates)


@pytest.mark.parametrize("results", [harbor_results, inspect_results])
@pytest.mark.parametrize(
    ("prices", "expected_usd"),
    [
        ({}, [1, 1]),
        ({"*": 0}, [1, 1]),
        ({"search": 9}, [1, 19]),
        ({"*": 2}, [3, 7]),
        ({"*": 2, "bash": 0}, [1, 5]),
    ],
)
def test_a_tool_costs_what_the_card_charges(tmp_path, results, prices, expected_usd):
    arms = compared(tmp_path, results, prices).to_dict()["arms"]
    assert [arm["mean_effective_cost_usd"] for arm in arms] == expected_usd


@pytest.mark.parametrize("results", [harbor_results, inspect_results])
def test_a_price_under_nearly_the_tools_name_is_not_passed_over(tmp_path, results):
    result = compared(tmp_path, results, {"Search": 9})
    assert result.decision == "INCOMPLETE"
    assert "differs only in case" in str(result.problems[0])


@pytest.mark.parametrize("results", [harbor_results, inspect_results])
def test_a_study_stores_the_paid_tools(tmp_path, results):
    paths, reference = results(tmp_path)
    rates = {"large": MODEL, "tool:search": {"per_call_usd": 9}}
    free = dict.fromkeys(("human_minutes", "remediation_cost_usd", "incident_loss_usd"), 0)
    policy = POLICY | {"assume": free | {"business_value_usd": 50}}
    settings = {"rates": rates, "policy": policy, "baseline": BASELINE}
    terms = {"max_breakage_rate": 0.5, "min_cost_reduction_rate": 0.1}
    ae.plan(paths, reference=reference, out=tmp_path / "study", **settings, **terms)
    report = ae.frontier(tmp_path / "study").to_dict()
    assert report["problems"] == []
    arms = report["arms"]
    assert [arm["metrics"]["tool_cost_usd"] for arm in arms] == [0, 18 * len(TASKS)]
