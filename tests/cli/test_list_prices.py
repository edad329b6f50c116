from datetime import UTC, datetime

import pytest

from agent_economics.list_prices import list_rate, matched_model

DECEMBER = datetime(2026, 12, 1, tzinfo=UTC)


@pytest.mark.parametrize(("model", "usd"), [("gpt-5", 1.25), ("gpt-5:priority", 2.5), ("openai/gpt-5:flex", 0.625)])
def test_a_service_tier_has_its_own_price(model, usd):
    assert list_rate(model, DECEMBER).input_per_million_usd == usd


@pytest.mark.parametrize(
    "model", ["claude-sonnet-4-5:priority", "gpt-5:scale", "gpt-5:fast:flex", "azure/gpt-5:priority"]
)
def test_a_tier_without_a_listed_price_never_takes_the_standard_one(model):
    assert (list_rate(model, DECEMBER), matched_model(model)) == (None, None)


def test_a_tier_is_unpriced_before_its_price_was_listed():
    assert list_rate("gpt-5:priority", datetime(2025, 9, 1, tzinfo=UTC)) is None


def test_the_match_names_the_tier():
    assert matched_model("gpt-5:flex") == "openai/gpt-5 at the flex tier"
