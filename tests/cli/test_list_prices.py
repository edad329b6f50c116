from datetime import UTC, datetime

import pytest

from agent_economics.traces.list_prices import listing_of, matched_model

DECEMBER = datetime(2026, 12, 1, tzinfo=UTC)


def list_rate(model, when, host=""):
    listing = listing_of(model, host)
    return listing and listing.prices_at(when)


@pytest.mark.parametrize(("model", "usd"), [("gpt-5", 1.25), ("gpt-5:priority", 2.5), ("openai/gpt-5:flex", 0.625)])
def test_a_service_tier_has_its_own_price(model, usd):
    assert list_rate(model, DECEMBER).input_per_million_usd == usd


@pytest.mark.parametrize(
    "model",
    ["claude-sonnet-4-5:priority", "gpt-5:scale", "claude-sonnet-4-6:turbo", "gpt-5:fast:flex", "azure/gpt-5:priority"],
)
def test_a_tier_without_a_listed_price_never_takes_the_standard_one(model):
    assert (list_rate(model, DECEMBER), matched_model(model)) == (None, None)


def test_before_a_tier_was_listed_it_has_its_first_ratio_to_the_standard_price():
    before_the_cut, after = datetime(2025, 5, 1, tzinfo=UTC), datetime(2025, 9, 1, tzinfo=UTC)
    assert [list_rate("o3", when).input_per_million_usd for when in (before_the_cut, after)] == [10, 2]
    assert [list_rate("o3:flex", when).input_per_million_usd for when in (before_the_cut, after)] == [5, 1]


def test_a_regional_premium_is_a_tenth_on_tokens_alone():
    rate = list_rate("claude-sonnet-4-6:regional", DECEMBER)
    assert (rate.input_per_million_usd, rate.cache_read_per_million_usd, rate.per_web_search_usd) == (3.3, 0.33, 0.01)


@pytest.mark.parametrize(
    ("model", "host"),
    [("deepseek-r1", "ollama"), ("gpt-oss-20b", "LM Studio"), ("mistral-small", "hosted_vllm"), ("deepseek-r1:8b", "")],
)
def test_a_model_that_runs_locally_takes_no_hosts_price(model, host):
    assert matched_model(model, host) is None


@pytest.mark.parametrize(
    ("model", "seller"),
    [
        ("accounts/fireworks/models/gpt-oss-20b", "fireworks"),
        ("ft:gpt-4o-mini-2024-07-18:x::y", "openai"),
        ("glm-4.6", "zai"),
    ],
)
def test_a_name_can_show_its_seller(model, seller):
    assert matched_model(model, "openai").startswith(f"{seller}/")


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
