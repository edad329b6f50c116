"""The prices that `compare` and `plan` put on the tokens of eval logs."""

import json

import pytest

from builders import BASELINE, POLICY, write_json

BEFORE_THE_CUT, AFTER_THE_CUT = "2025-05-20T08:00:00Z", "2025-07-01T08:00:00Z"
OLD_USD, NEW_USD = 0.07, 0.014  # 5,000 input and 500 output tokens of o3, at $10 and $40, then $2 and $8
ASSUMED = ["business_value_usd=10", "human_minutes=0", "remediation_cost_usd=0", "incident_loss_usd=0", "calls=1"]


def inspect_log(folder, arm, when, cost=None):
    usage = {"input_tokens": 5000, "output_tokens": 500, "total_tokens": 5500, "total_cost": cost}
    events = [{"event": "model", "model": "openai/o3", "timestamp": when, "output": {"usage": usage}}]
    samples = [{"id": n, "input": f"q{n}", "scores": {"match": {"value": "C"}}, "events": events} for n in range(30)]
    return write_json(folder / f"{arm}.json", {"version": 2, "status": "success", "eval": {}, "samples": samples})


def promptfoo_output(folder, arm, when, cost=None):
    response = {"tokenUsage": {"prompt": 5000, "completion": 500, "total": 5500}, "cost": cost}
    common = {"provider": {"id": "openai:chat:o3", "label": arm}, "success": True, "response": response}
    rows = [common | {"testIdx": n, "vars": {"q": n}} for n in range(30)]
    return write_json(folder / f"{arm}.json", {"evalId": "e", "results": {"timestamp": when, "results": rows}})


@pytest.fixture(params=[inspect_log, promptfoo_output])
def logs(request, tmp_path):
    def write(first, second, cost=None):
        return request.param(tmp_path, "now", first, cost), request.param(tmp_path, "new", second, cost)

    return write


@pytest.fixture
def compare(cli):
    return lambda *words: json.loads(cli("compare", *words, "--reference=now", "--format=json").out)


@pytest.fixture
def plan(cli, tmp_path):
    policy, baseline = write_json(tmp_path / "policy.json", POLICY), write_json(tmp_path / "baseline.json", BASELINE)
    flags = ["--policy", policy, "--baseline", baseline, *(f"--assume={value}" for value in ASSUMED)]
    flags += ["--max-net-loss-rate=0.2", "--min-cost-reduction-rate=0.2"]
    return lambda *words: cli("plan", *words, "--reference=now", "--out", tmp_path / "study", *flags)


def costs(report):
    return {arm["arm_id"]: round(arm["mean_effective_cost_usd"], 9) for arm in report["arms"]}


@pytest.mark.parametrize(("when", "usd"), [(BEFORE_THE_CUT, OLD_USD), (AFTER_THE_CUT, NEW_USD)])
def test_a_comparison_and_a_stored_study_take_the_list_prices_of_the_run(logs, compare, plan, cli, tmp_path, when, usd):
    files = logs(when, when)
    plan(*files)
    cli("frontier", tmp_path / "study", "--output-dir", tmp_path / "report")
    study = json.loads((tmp_path / "report/frontier.json").read_text())
    assert costs(compare(*files)) == costs(study) == {"now": usd, "new": usd}
    assert "List prices" in str(study["warnings"])


def test_a_price_cut_between_the_arms_is_named_and_decides_no_study(logs, compare, plan, tmp_path):
    files = logs(BEFORE_THE_CUT, AFTER_THE_CUT)
    report = compare(*files)
    assert costs(report) == {"now": OLD_USD, "new": NEW_USD}
    assert "changed between these attempts" in str(report["warnings"])
    assert "Give one price for all arms with --rates" in plan(*files).err
    assert not (tmp_path / "study").exists()


def test_a_run_without_a_date_says_that_it_has_todays_prices(logs, compare):
    assert "priced as listed today" in str(compare(*logs(None, "not a time"))["warnings"])


@pytest.mark.parametrize("own_card", [False, True])
@pytest.mark.parametrize(("stated", "warned"), [(0.072, False), (0.02, True), (0.08, True)])
def test_a_rate_outranks_a_harnesss_cost_and_is_held_against_it(logs, compare, tmp_path, own_card, stated, warned):
    rate = {"input_per_million_usd": 10, "output_per_million_usd": 40}
    card = write_json(tmp_path / "rates.json", {"openai/o3": rate, "openai:chat:o3": rate})
    when = AFTER_THE_CUT if own_card else BEFORE_THE_CUT
    report = compare(*logs(when, when, stated), *["--rates", card] * own_card)
    assert costs(report) == {"now": OLD_USD, "new": OLD_USD}
    assert ("states a cost of" in str(report["warnings"])) is warned
