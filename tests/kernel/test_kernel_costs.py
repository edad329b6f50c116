import pytest
from kernel_cases import filled, one_task, policy, priced

from ae_kernel.costing.costs import Ledger
from ae_kernel.costing.notes import HowToAssume
from builders import RATES, bundle, decide, evidence, model_call, outcome, tool_call

BUCKETS = ("input", "output", "cache_read", "cache_write", "cache_write_1h")
PRICES = {f"{bucket}_per_million_usd": price for bucket, price in zip(BUCKETS, (4, 20, 0.4, 5, 8), strict=True)}
LONG = {name: 2 * price for name, price in PRICES.items()} | {"above_input_tokens": 10_000}
TIERED = {"large": PRICES | {"long_context": LONG}}
BARE_TIER = {"large": PRICES | {"long_context": RATES["large"] | {"above_input_tokens": 10}}}
NUMBERS = ("business_value_usd", "human_minutes", "remediation_cost_usd", "incident_loss_usd")


def call(**changes):
    return model_call("t00", **changes)


def tool(**changes):
    return tool_call("t00", **changes)


UNKNOWN = [
    (call(model="other"), RATES, "model 'other' has no rate"),
    (call(model="large:fast"), RATES, "model 'large:fast' has no rate"),
    (call(model=""), RATES, "names no model"),
    (call(cache_read_tokens=1), RATES, "no cache_read_per_million_usd"),
    (call(cache_write_tokens=1), RATES, "no cache_write_per_million_usd"),
    (call(cache_write_1h_tokens=1), RATES, "no cache_write_1h_per_million_usd"),
    (call(), {"large": PRICES | {"output_per_million_usd": None}}, "no output_per_million_usd"),
    (call(cache_read_tokens=1), BARE_TIER, "under long_context"),
    (call(input_tokens=None), RATES, "is blank"),
    (call(output_tokens=None), RATES, "is blank"),
    (call(input_tokens=0, output_tokens=0), RATES, "no token is recorded"),
    (call(input_tokens=10_001, calls=2), TIERED, "several calls"),
    (tool(), {}, "neither a cost nor a rate"),
    (tool(), RATES | {"tool:lookup": {"per_call_usd": None}}, "neither a cost nor a rate"),
    (tool(), RATES | {"tool:Lookup": {"per_call_usd": 50}}, "differs only in case from the entry 'tool:Lookup'"),
    (tool(input_tokens=9), RATES, "used tokens"),
    (tool(partial_usage=True), RATES, "used tokens"),
    (call(event_type="retrieval"), RATES, "'retrieval' has no direct_cost_usd"),
    (call(event_type="gap"), RATES, "lacks this spend"),
]


@pytest.mark.parametrize(("event", "rates", "cause"), UNKNOWN)
def test_an_unknown_cost_is_incomplete_and_says_why(event, rates, cause):
    case = priced(event, rates=rates)
    assert (case.decision, case.metrics, case.results) == ("INCOMPLETE", None, ())
    (problem,) = case.problems
    assert cause in problem.problem
    assert (problem.where, problem.task_ids) == ("events, item 1", ("t00",))
    assert "--assume unknown_event_cost_usd=" in problem.fix


@pytest.mark.parametrize(("event", "rates", "cause"), UNKNOWN)
def test_an_assumed_event_cost_fills_each_unknown(event, rates, cause):
    case = priced(event, {"unknown_event_cost_usd": 0.7}, rates=rates)
    assert (case.metrics.total_effective_cost_usd, filled(case)) == (0.7, {"unknown_event_cost_usd": 1})


@pytest.mark.parametrize(
    ("event", "rates", "cost"),
    [
        (call(), RATES, 0.03),
        (call(status="error"), RATES, 0.03),
        (call(direct_cost_usd=0.5), RATES, 0.5),
        (call(direct_cost_usd=0.5, calls=3, model="other"), RATES, 0.5),
        (call(cache_read_tokens=1000), TIERED, 0.0304),
        (call(cache_write_tokens=1000), TIERED, 0.035),
        (call(cache_write_1h_tokens=1000), TIERED, 0.038),
        (call(input_tokens=0, output_tokens=0, cache_read_tokens=1000), TIERED, 0.0004),
        (call(input_tokens=10_000), TIERED, 0.05),
        (call(input_tokens=10_000, calls=2), TIERED, 0.05),
        (call(input_tokens=10_001), TIERED, 0.100008),
        (call(output_tokens=20_000), TIERED, 0.42),
        (call(cache_read_tokens=2000, cache_write_tokens=2000, cache_write_1h_tokens=1001), TIERED, 0.097616),
        (tool(), RATES, 0.02),
        (tool(calls=3), RATES, 0.06),
        (tool(), RATES | {"tool:lookup": {"per_call_usd": 0.5}}, 0.5),
        (tool(), RATES | {"tool: lookup": {"per_call_usd": 0.5}}, 0.5),
        (tool(), RATES | {"tool:lookup": {"per_call_usd": 0}}, 0),
    ],
)
def test_an_event_costs_what_the_card_says(event, rates, cost):
    assert priced(event, rates=rates).metrics.total_effective_cost_usd == cost


@pytest.mark.parametrize("assume", [{}, {"missing_output_tokens": None}, {"unknown_event_cost_usd": 0}])
def test_partial_usage_needs_its_own_assumption(assume):
    (problem,) = priced(call(partial_usage=True), assume).problems
    assert "--assume missing_output_tokens=" in problem.fix


@pytest.mark.parametrize(
    ("missing", "calls", "cost"), [(0, 1, 0.03), (100, 1, 0.032), (100, 3, 0.036), (100, 0, 0.032)]
)
def test_missing_output_tokens_are_added_to_each_partial_call(missing, calls, cost):
    case = priced(call(partial_usage=True, calls=calls), {"missing_output_tokens": missing})
    assert (case.metrics.total_effective_cost_usd, filled(case)) == (cost, {"missing_output_tokens": 1})


def test_an_unrecorded_call_count_is_unknown_until_assumed():
    event = call(unknown_calls=True, direct_cost_usd=0.1)
    assert "--assume calls=" in priced(event).problems[0].fix
    case = priced(event, {"calls": 11})
    assert (case.decision, case.tasks[0].calls, filled(case)) == ("ASSIST", 11, {"calls": 1})


@pytest.mark.parametrize("field", NUMBERS)
def test_a_blank_outcome_number_is_unknown_until_assumed(field):
    blank, stated = evidence(), evidence()
    for row in (1, 4):
        blank["outcomes"][row][field], stated["outcomes"][row][field] = None, 2
    (problem,) = decide(blank).problems
    assert (problem.where, problem.task_ids) == ("outcomes, item 2", ("t01", "t04"))
    case = decide(blank | {"policy": policy(assume={field: 2})})
    assert (case.metrics, filled(case)) == (decide(stated).metrics, {field: 2})


def test_an_assumption_replaces_no_known_value():
    assume = dict.fromkeys((*NUMBERS, "unknown_event_cost_usd", "missing_output_tokens", "calls"), 99)
    case = decide(evidence(policy=policy(assume=assume)))
    assert (case.metrics, filled(case)) == (decide().metrics, dict.fromkeys(assume, 0))


def test_every_unknown_is_listed_at_once():
    case = decide(one_task(call(model="other"), tool(), rates={}, outcomes=[outcome("t00", human_minutes=None)]))
    assert len(case.problems) == 3


def test_a_doubtful_direct_cost_draws_a_warning():
    assert "taken as free" in priced(call(direct_cost_usd=0)).warnings[0]
    assert "partial" in priced(call(direct_cost_usd=1, partial_usage=True)).warnings[0]
    assert priced(call(direct_cost_usd=0, model="local")).warnings == ()


def test_effective_cost_adds_people_rework_and_incidents_and_a_failure_has_no_value():
    label = outcome("t00", False, human_minutes=6, remediation_cost_usd=20, incident_loss_usd=100)
    (task,) = decide(one_task(call(calls=2), tool(status="error"), outcomes=[label])).tasks
    assert (task.calls, task.trace_cost_usd, task.effective_cost_usd, task.value_usd) == (3, 0.05, 123.05, 0)


DEAR = {"per_call_usd": 50}
PER_TOKEN = {"input_per_million_usd": 4e-6, "output_per_million_usd": 2e-5}


@pytest.mark.parametrize(
    ("events", "rates", "said"),
    [
        ([tool()], {"tool:look_up": DEAR}, "'tool:look_up' prices no call, and the similar 'lookup'"),
        ([call()], {"large": PER_TOKEN}, "look like prices per token"),
        ([call(calls=0), tool(calls=0)], {}, "0 calls passes the call cap"),
    ],
)
def test_a_likely_slip_that_lowers_a_figure_draws_a_warning(events, rates, said):
    (warning,) = decide(one_task(*events, rates=RATES | rates)).warnings
    assert said in warning


@pytest.mark.parametrize(
    ("events", "rates"),
    [
        ([tool()], {"tool:deploy": DEAR}),
        ([tool()], {"tool:Lookup": RATES["tool:*"]}),
        ([tool(), tool(step=3, name="lookups")], {"tool:lookups": DEAR}),
        ([call()], {"unused": dict.fromkeys(PER_TOKEN, 0)}),
        ([call(), tool(calls=0)], {}),
    ],
)
def test_a_plausible_entry_draws_none(events, rates):
    case = decide(one_task(*events, rates=RATES | rates))
    assert (case.problems, case.warnings) == ((), ())


def test_a_caller_may_word_the_gaps_itself_and_have_no_policy():
    gap = tool_call("t00", event_type="gap", name="subagent", direct_cost_usd=None)
    made = bundle(evidence(1, events=[call(model="unlisted"), gap]))
    ledger = Ledger(made.rates, made.policy, "prices.json")
    ledger.cost(made.tasks[0])
    assert len(ledger.notes(made).problems()) == 2
    (problem,) = ledger.notes(made).problems(HowToAssume(in_policy=False), with_gaps=False)
    assert problem.fix == "Add it to prices.json, or state an assumption with --assume unknown_event_cost_usd=NUMBER."
