"""What agent spans and stated costs add to the calls."""

import pytest
from otel_spans import USAGE, agent, chat, counts, read, span, task, tool

import reading
from ae_kernel import EvidenceError, ModelRate
from ae_kernel.costing.pricing import PriceList

CARD = PriceList({"m": ModelRate(input_per_million_usd=10_000, output_per_million_usd=0)})
"""A call of `chat` costs $1."""
IN_HOUSE = {"gen_ai.request.model": "in-house"}
NO_MODEL = {"gen_ai.request.model": ""}


def costing(usd):
    return {USAGE + "cost": usd}


@pytest.fixture
def usage(tmp_path):
    return lambda spans: reading.usage(read(tmp_path, spans), CARD)


@pytest.mark.parametrize(
    "stated",
    [
        costing(0.25),
        costing("0.25"),
        {"llm.cost.total": 0.25},
        {"gen_ai.cost.total_cost": 0.25},
        {"langfuse.observation.cost_details": '{"total": 0.25}'},
    ],
)
def test_a_stated_cost_prices_a_call_without_a_rate(usage, stated):
    found = usage([chat(1, more=IN_HOUSE | stated)])
    assert (found.totals.known_cost_usd, found.totals.stated_cost_usd, found.unpriced) == (0.25, 0.25, [])
    assert ["is taken for 1 model call" in warning for warning in found.warnings] == [True]


@pytest.mark.parametrize("stated", [costing(0.0), costing(-1.0), costing("free"), {"operation.cost": 0.25}])
def test_what_is_no_price_leaves_the_call_unpriced(usage, stated):
    assert usage([chat(1, more=IN_HOUSE | stated)]).unpriced == ["in-house"]


def test_a_rate_wins_and_the_difference_is_named(usage):
    found = usage([chat(1, more=costing(3.0)), chat(2, more=IN_HOUSE | costing(500.0))])
    assert found.totals.known_cost_usd == 501
    assert "states a cost of $3.00 where the tokens of 1 model call come to $1.00" in found.warnings[-1]


def test_a_call_with_a_cost_and_no_tokens_is_no_gap(usage):
    found = usage([chat(1, None, costing(0.5)), chat(2, None, costing(0.25), failed=True)])
    assert (found.totals.known_cost_usd, found.gaps) == (0.75, [])


@pytest.mark.parametrize("own", [{}, costing(1.0)])
def test_a_parents_cost_counts_once(usage, own):
    parents = [agent(1, more=costing(2.0)), agent(2, more=costing(2.0), parent=1)]
    found = usage([*parents, chat(3, more=own, parent=2), chat(4, more=own, parent=2), chat(5, trace=2)])
    assert (found.totals.stated_cost_usd, found.totals.known_cost_usd, found.warnings) == (2, 3, [])


def test_two_records_of_one_call_state_one_cost(usage):
    outer = chat(1, more=costing(1.0), scope="framework", at=(0, 9))
    for own in ({}, costing(1.0)):
        assert usage([outer, chat(2, more=own, parent=1)]).totals.stated_cost_usd == 1


def test_a_parents_cost_prices_calls_of_one_model_without_a_rate(usage):
    calls = [chat(2, more=IN_HOUSE, parent=1), chat(3, (300, 30), IN_HOUSE, parent=1)]
    found = usage([agent(1, more=costing(8.0)), *calls])
    assert (found.totals.known_cost_usd, found.totals.stated_cost_usd, found.unpriced) == (8, 8, [])


def test_a_parents_cost_is_not_divided_between_models(usage):
    found = usage([agent(1, more=costing(8.0)), chat(2, more=IN_HOUSE, parent=1), chat(3, parent=1)])
    assert (found.totals.known_cost_usd, found.unpriced) == (1, ["in-house"])


def test_an_agent_that_states_only_a_cost_is_counted(usage):
    found = usage([agent(1, more=costing(0.5))])
    assert (found.totals.known_cost_usd, found.gaps) == (0.5, [])


def test_an_agents_cost_is_not_added_to_calls_in_another_branch(usage):
    assert usage([span(1), agent(2, more=costing(1.0), parent=1), chat(3, parent=1)]).totals.known_cost_usd == 1


@pytest.mark.parametrize("conventions", [{}, {USAGE + "input_tokens": 905, USAGE + "cache_read.input_tokens": 700}])
def test_claude_codes_cache_counts_once_in_either_spelling(tmp_path, conventions):
    own = {"model": "m", "input_tokens": 5, "output_tokens": 40, "cache_read_tokens": 700, "cache_creation_tokens": 200}
    assert counts(read(tmp_path, [span(1, own | conventions, name="claude_code.llm_request")])) == [(5, 40, 700, 200)]


@pytest.mark.parametrize(("answered", "model"), [("priority", "m:priority"), ("flex", "m:flex"), ("default", "m")])
def test_the_tier_that_answered_is_part_of_the_models_name(tmp_path, answered, model):
    tiers = {"openai.request.service_tier": "priority", "openai.response.service_tier": answered}
    assert read(tmp_path, [chat(1, more=tiers)]).events[0].model == model


@pytest.mark.parametrize(
    "run",
    [
        agent(1, failed=True, trace=2),
        agent(1, more=NO_MODEL, trace=2),
        span(1, {"gen_ai.operation.name": "invoke_workflow"}, trace=2),
        span(1, {"traceloop.span.kind": "workflow"}, trace=2),
        span(1, {"openinference.span.kind": "CHAIN"}, trace=2, failed=True),
    ],
)
def test_a_run_without_a_call_is_a_task(usage, run):
    found = usage([chat(1), run])
    assert [(one.task_id, one.model_calls, one.tool_calls) for one in found.tasks] == [(task(1), 1, 0), (task(2), 0, 0)]


@pytest.mark.parametrize(
    "attributes",
    [{"http.request.method": "GET"}, {"gen_ai.operation.name": "create_agent"}, {"openinference.span.kind": "CHAIN"}],
)
def test_other_traces_without_a_call_are_no_task(usage, attributes):
    assert usage([chat(1), span(1, attributes, trace=2)]).totals.tasks == 1


def test_a_run_without_a_call_adds_nothing_to_a_session_with_calls(tmp_path):
    session = {"session.id": "s"}
    traces = read(tmp_path, [chat(1, more=session), agent(1, more=session, failed=True, trace=2)], task_unit="session")
    assert [event.event_type for event in traces.events] == ["model"]


def test_an_export_without_any_call_is_read_only_if_a_run_failed(usage):
    assert usage([agent(1, failed=True)]).totals.tasks == 1
    with pytest.raises(EvidenceError, match="holds no model call"):
        usage([agent(1, more=NO_MODEL)])


def test_a_total_above_its_calls_is_one_gap_for_the_difference(usage):
    found = usage([agent(1, (300, 30)), agent(2, (300, 30), parent=1), chat(3, parent=2)])
    assert (found.totals.known_cost_usd, found.totals.unknown_cost_events) == (1, 1)
    assert found.gaps[0].where.endswith("span cd00000000000002, by 200 input and 20 output tokens")


@pytest.mark.parametrize(
    "spans",
    [
        [agent(1, (200, 20)), chat(2, parent=1), tool(3, parent=1), chat(4, parent=3)],
        [agent(1, (100, 10)), chat(2, parent=1), chat(3, parent=1)],
        [agent(1, (900, 10)), chat(2, parent=1)],
        [agent(1, (200, 20)), chat(2, parent=1), chat(3)],
        [agent(1, (100, 10)), chat(2, parent=1), agent(1, (200, 20), trace=2), chat(2, parent=1, trace=2)],
    ],
    ids=["whole", "smaller", "input counted otherwise", "context lost", "running totals"],
)
def test_a_total_that_is_explained_is_no_gap(usage, spans):
    assert usage(spans).gaps == []


def test_a_call_without_usage_is_not_missed_twice(usage):
    assert len(usage([agent(1, (200, 20)), chat(2, parent=1), chat(3, None, parent=1)]).gaps) == 1
