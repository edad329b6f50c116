"""A decision on the folder that `init` writes has the dollars and the tasks of `usage`."""

import csv
import json

import pytest
from otel_spans import USAGE, agent, as_json, chat

import agent_economics as ae
from builders import BASELINE, POLICY, write_csv, write_json

NUMBERS = {"business_value_usd": 10, "human_minutes": 0, "remediation_cost_usd": 0, "incident_loss_usd": 0}
MILLION = (10**6, 0)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "evidence"


@pytest.fixture
def both(tmp_path, folder):
    def run(*spans):
        export = tmp_path / "spans.json"
        export.write_bytes(as_json(spans))
        ae.init(export, out=folder)
        with (folder / "outcomes.csv").open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
        write_csv(folder / "outcomes.csv", [row | NUMBERS | {"acceptable": "yes"} for row in rows])
        write_json(folder / "baseline.json", BASELINE)
        write_json(folder / "policy.json", POLICY)
        return ae.usage(export).to_dict(), ae.evaluate(folder).to_dict()

    return run


def served(trace, host, model="gpt-oss-120b", **more):
    return chat(1, MILLION, {"gen_ai.request.model": model, "gen_ai.provider.name": host} | more, trace=trace)


def stating(usd):
    return {USAGE + "cost": usd}


def test_a_stated_cost_decides_and_survives_a_bundle(both, folder, tmp_path):
    usage, decision = both(served(1, "lab", "in-house", **stating(0.25)))
    assert usage["totals"]["known_cost_usd"] == decision["metrics"]["total_effective_cost_usd"] == 0.25
    assert "is taken for 1 model call" in json.dumps(decision["warnings"])
    ae.convert(folder, out=tmp_path / "bundle.json")
    assert ae.evaluate(tmp_path / "bundle.json").to_dict()["metrics"] == decision["metrics"]
    assert ae.usage(tmp_path / "bundle.json").to_dict()["totals"]["stated_cost_usd"] == 0.25


def test_a_rate_wins_in_a_decision_which_names_the_difference(both):
    _, decision = both(served(1, "openai", "gpt-4o", **stating(9.0)))
    assert decision["metrics"]["total_effective_cost_usd"] == 2.5
    assert "states a cost of $9.00" in json.dumps(decision["warnings"])


def test_a_crashed_run_is_decided_as_a_task(both):
    usage, decision = both(served(1, "openai", "gpt-4o"), agent(1, failed=True, trace=2))
    assert usage["totals"]["tasks"] == decision["metrics"]["attempts"] == 2


def test_a_run_that_was_cut_off_blocks_a_decision(both):
    _, decision = both(agent(1, (200, 20)), chat(2, more={"gen_ai.request.model": "gpt-4o"}, parent=1))
    assert [problem["code"] for problem in decision["problems"]] == ["unknown-cost"]


@pytest.mark.parametrize(
    ("hosts", "names", "usd"),
    [
        (["cerebras"], {"gpt-oss-120b"}, 0.35),
        (["cerebras", "ovhcloud"], {"cerebras/gpt-oss-120b", "ovhcloud/gpt-oss-120b"}, 0.35 + 0.09),
    ],
)
def test_the_drafted_card_has_the_price_of_each_host(both, hosts, names, usd):
    usage, decision = both(*(served(trace, host) for trace, host in enumerate(hosts, 1)))
    assert usage["models"].keys() == names
    assert usage["totals"]["known_cost_usd"] == decision["metrics"]["total_effective_cost_usd"] == pytest.approx(usd)


def test_hosts_with_one_price_share_the_models_name(both):
    usage, _ = both(served(1, "openai", "gpt-4o"), served(2, "strands-agents", "gpt-4o"))
    assert list(usage["models"]) == ["gpt-4o"]
