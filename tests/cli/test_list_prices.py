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


@pytest.mark.parametrize(
    ("model", "host", "seller"),
    [
        ("openai/azure/gpt-4o", "", "azure"),
        ("anthropic/vertex/claude-sonnet-4-5@20250929", "", "google"),
        ("anthropic/bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0", "", "aws"),
        ("openai-api/groq/openai/gpt-oss-120b", "", "groq"),
        ("openai/gpt-oss-120b", "groq", "groq"),
        ("groq/openai/gpt-oss-120b", "groq", "groq"),
        ("groq/openai/gpt-oss-120b", "openai", "groq"),
        ("gpt-4o", "azure.ai.openai", "azure"),
        ("gpt-4o", "strands-agents", "openai"),
        ("gpt-4o", "gcp.vertex_ai", "openai"),
        ("claude-haiku-4-5", "openai", "anthropic"),
        ("claude-sonnet-4", "github", "github-copilot"),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "anthropic", "aws"),
    ],
)
def test_the_host_selects_the_list(model, host, seller):
    assert matched_model(model, host).startswith(f"{seller}/")


def test_an_open_model_does_not_take_the_price_of_another_host():
    assert list_rate("deepseek-chat", DECEMBER) is not None
    assert list_rate("deepseek-chat", DECEMBER, "cerebras") is None


@pytest.mark.parametrize(
    "model",
    [
        "claude-sonnet-4-20250514",
        "vertex_ai/claude-sonnet-4@20250514",
        "us.anthropic.claude-sonnet-4-20250514-v1:0",
        "openrouter/anthropic/claude-sonnet-4",
        "global.anthropic.claude-sonnet-4-5-20250929-v1:0",
    ],
)
def test_claude_sonnet_4_costs_more_above_200k_tokens(model):
    above = list_rate(model, DECEMBER).long_context
    assert (above.above_input_tokens, above.input_per_million_usd, above.output_per_million_usd) == (200_000, 6, 22.5)


def test_a_later_sonnet_gains_no_such_tier():
    assert list_rate("claude-sonnet-4-6", DECEMBER).long_context is None
