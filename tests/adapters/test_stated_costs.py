import pytest

import reading
from ae_adapters.reading.tasks import StatedCost
from ae_adapters.reading.traces import Traces
from ae_kernel import ModelRate, TraceEvent
from ae_kernel.costing.pricing import PriceList

CARD = PriceList({"m": ModelRate(input_per_million_usd=1, output_per_million_usd=1)})


def call(task, number=1, model="m", **fields):
    """A call that costs $1 by the card."""
    return TraceEvent(task, f"{task}{number}", "model", model=model, input_tokens=10**6, output_tokens=0, **fields)


def usage_of(events, *stated):
    traces = Traces(source_id="test", events=events, stated_costs=list(stated))
    return reading.usage(traces, CARD)


def test_without_a_statement_the_total_is_none():
    assert usage_of([call("a")]).totals.stated_cost_usd is None


@pytest.mark.parametrize(("stated_usd", "warnings"), [(1.88, 1), (1.92, 0), (2.08, 0), (2.12, 1)])
def test_a_difference_above_five_percent_is_a_warning(stated_usd, warnings):
    usage = usage_of([call("a"), call("b")], StatedCost(stated_usd, ("a1", "b1")))
    assert (usage.totals.stated_cost_usd, usage.totals.known_cost_usd, len(usage.warnings)) == (stated_usd, 2, warnings)


def test_only_the_calls_that_a_statement_covers_are_compared():
    events = [call("a"), call("b"), call("b", 2), call("c")]
    usage = usage_of(events, StatedCost(1, ("a1",)), StatedCost(1, event_ids=("b2",)))
    assert (usage.totals.stated_cost_usd, usage.warnings) == (2, [])


def test_a_statement_over_an_unpriced_call_is_not_compared():
    usage = usage_of([call("a"), call("a", 2, model="in-house")], StatedCost(5, ("a1", "a2")))
    assert (usage.unpriced, usage.warnings) == (["in-house"], [])
