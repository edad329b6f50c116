"""Meter a usage object, or a provider's response that holds one. Every source hands its usage to this module."""

import re
from collections.abc import Iterator, Mapping
from operator import attrgetter
from typing import Any

from msgspec import Raw, Struct

from ae_adapters.reading.meter.accounting import (
    ALL_APART,
    CACHE_APART,
    INSIDE,
    THOUGHTS_APART,
    Apart,
    accounted,
    as_expected,
)
from ae_adapters.reading.meter.counts import LONGEST_KEY, NOT_COUNTS, Counts, usual_counts
from ae_adapters.reading.meter.metered import STEP_KINDS, BilledStep, Extras, Metered, combined
from ae_adapters.reading.meter.terms import REGION_KEYS, TIER_KEYS, is_routed, pins_a_region, tier_of
from ae_adapters.reading.values import amount, count, member, object_in, shaped, text_of

_TICKS_A_DOLLAR = 1e10
_BILLED_BY_THE_PROMPT = re.compile(r"gemini-[12]")
"""Such a model's searches cost one fee, however many there are."""
_NAMES_A_UNIT = re.compile(r"[tT]oken|^billed_units$|^seconds$")
_NAMES_A_TIER = re.compile(rb"service_tier")
_BILLED_ITEMS = ("file_search_call", "image_generation_call", "code_interpreter_call")


def metered(usage: Mapping[str, Any], model: str, apart: Apart | None, is_embedding: bool = False) -> Metered:
    """`apart` is how the format counts, or `None` if libraries that write it differ: see `settle`."""
    if (usual := usual_counts(usage)) and (plain := as_expected(apart, *usual)):
        return plain
    if apart is CACHE_APART and "prompt_tokens" in usage:  # a gateway gives OpenAI's count beside Anthropic's
        usage = {"uncached_tokens" if key == "input_tokens" else key: value for key, value in usage.items()}
    found = Counts(usage)
    counts = found.by_meaning
    if "web_searches" in counts and _BILLED_BY_THE_PROMPT.search(model):
        counts["web_searches"] = 1
    call = accounted(counts, apart, model, is_embedding or "embed" in model)
    call.tier = found.tier
    if found.unknown:
        _extras_of(call).unknown = found.unknown
    if not NOT_COUNTS.isdisjoint(usage):
        _add_terms(call, usage, model)
    return call


def of_provider(usage: Mapping[str, Any], model: str, is_embedding: bool = False) -> Metered:
    """A provider's own usage object, whose keys show how it counts."""
    usage = usage["billed_units"] if isinstance(usage.get("billed_units"), dict) else usage  # Cohere
    return metered(usage, model, _convention_of(usage), is_embedding)


def of_langfuse(details: Mapping[str, Any], model: str, is_embedding: bool = False) -> Metered:
    """Langfuse's counts are disjoint, unless the client passed on the provider's object."""
    is_passed_on = "input" not in details and any(isinstance(value, dict) for value in details.values())
    if is_passed_on:
        return of_provider(details, model, is_embedding)
    if (
        "total_tokens" in details
        and (count(details.get("total")) or 0) >= 2 * (count(details["total_tokens"]) or 0) > 0
    ):
        details = {**details, "total": None}  # Langfuse has added the client's total to its parts
    return metered(details, model, ALL_APART, is_embedding)


class _Item(Struct):
    """One of the outputs of OpenAI's Responses API."""

    type: Any = None
    action: Any = None


class Response(Struct):
    """Where providers, and the libraries that wrap their responses, keep what is billed."""

    id: Any = None
    usage: Any = None
    token_usage: Any = None
    usage_metadata: Any = None
    usageMetadata: Any = None
    service_tier: Any = None
    serviceTier: Any = None
    tool_usage: Any = None
    output: list[_Item | str] | dict[str, Any] | str | None = None
    candidates: Any = None
    groundingMetadata: Any = None
    grounding_metadata: Any = None
    raw: "Response | str | None" = None
    llm_output: "Response | None" = None


_all_but_the_id = attrgetter(*Response.__struct_fields__[1:])
_RESPONSES: Any = Response | list[Response]


def response_in(recorded: Any) -> Response | None:
    """The response that a library recorded as its output: as an object or as JSON, alone or as a list of one."""
    found: Response | list[Response] | None = shaped(recorded, _RESPONSES)
    if isinstance(found, list):
        found = found[0] if len(found) == 1 else None
    while found is not None and not _usage_in(found) and isinstance(inner := found.raw or found.llm_output, Response):
        found = inner
    return found


def response_among(output: Any) -> Response | None:
    """The same, where the output may as well be the model's own JSON. Only a provider's counts tell them apart."""
    found = response_in(output)
    return found if found and any(map(_NAMES_A_UNIT.search, _usage_in(found))) else None


def of_response(response: Response | None, model: str, is_embedding: bool = False) -> Metered | None:
    """Its usage, its tier and the tools that the provider ran. A `usage` without an input count is none of ours."""
    if response is None or not any(_all_but_the_id(response)):
        return None
    call = of_provider(usage, model, is_embedding) if (usage := _usage_in(response)) else Metered()
    if call.input is None:
        call = Metered()
    tier = tier_of(response.service_tier, response.serviceTier, member(response.serviceTier, ("type",)))
    call.tier = call.tier or (call.tier if tier is None else tier)
    if tools := dict(_tools_run_in(response)):
        call = combined(call, Metered(extras=metered(tools, model, INSIDE).extras)) or call
    return call if call.has_counts or call.extras or call.tier is not None else None


def asked_tier(parameters: Raw) -> Metered | None:
    """The tier among a request's parameters, which holds unless the response names one."""
    tier = tier_of(object_in(parameters).get("service_tier")) if _NAMES_A_TIER.search(parameters) else None
    return None if tier is None else Metered(tier=tier)


def best_of(*records: Metered | None) -> Metered | None:
    """One call from the places in which an export has its usage, the provider's own first.

    The response of a stream may hold only an early count of its output, so the largest is right, unless the other
    may hold more than output. Libraries that add up a stream's chunks can give a multiple of the counts.
    """
    call = None
    for record in records:
        if call is None or record is None or record == call:
            call = call or record
            continue
        if _is_multiple(call, record) or _is_multiple(record, call):
            once, repeated = sorted((call, record), key=lambda each: each.input or 0)
            call = combined(once, Metered(tier=repeated.tier))
            continue
        most_output = max(call.output or 0, record.output or 0) if not (call.steps or record.reasoning_added) else 0
        call = combined(call, record)
        if call and most_output:
            call.output = most_output
    return call


def _is_multiple(repeated: Metered, once: Metered) -> bool:
    if not (repeated.input and once.input and once.output):
        return False
    times, rest = divmod(repeated.input, once.input)
    return times > 1 and not rest and repeated.output == times * once.output


def _extras_of(call: Metered) -> Extras:
    call.extras = call.extras or Extras()
    return call.extras


def _add_terms(call: Metered, usage: Mapping[str, Any], model: str) -> None:
    tier = tier_of(*map(usage.get, TIER_KEYS))
    call.tier = tier or call.tier or tier
    if region := next((key for key in REGION_KEYS if pins_a_region(usage.get(key))), ""):
        _extras_of(call).region = region
    if billed_usd := _billed_usd(usage, model):
        _extras_of(call).billed_usd = billed_usd
    if isinstance(iterations := usage.get("iterations"), list):
        _add_steps(call, [step for step in iterations if isinstance(step, dict)], model)


def _billed_usd(usage: Mapping[str, Any], model: str) -> float:
    """As Perplexity, OpenRouter and xAI return it. LiteLLM adds a `cost` from its own table to any stream."""
    cost = usage.get("cost")
    if isinstance(cost, dict):
        return amount(cost.get("total_cost"))
    if usage.get("is_byok") is True:  # with the user's own key, the cost is only OpenRouter's fee
        upstream_usd = amount(member(usage, ("cost_details", "upstream_inference_cost")))
        return upstream_usd and upstream_usd + amount(cost)
    in_ticks_usd = amount(usage.get("cost_in_usd_ticks")) / _TICKS_A_DOLLAR
    return in_ticks_usd or (amount(cost) if "is_byok" in usage or is_routed(model) else 0.0)


def _add_steps(call: Metered, iterations: list[dict[str, Any]], model: str) -> None:
    """Anthropic's own counts hold only the messages of the model that answered. LiteLLM adds the compactions."""
    answering = [step.get("model") for step in iterations if step.get("type") == "fallback_message"]
    of_answer, steps = 0, []
    for number, written in enumerate(iterations):
        counts = {key: value for key, value in written.items() if key not in ("type", "model", "iterations")}
        step = BilledStep(
            text_of(written.get("type")), number, text_of(written.get("model")), metered(counts, model, CACHE_APART)
        )
        if step.kind in ("message", "fallback_message") and (not answering or written.get("model") == answering[-1]):
            of_answer += step.usage.output or 0
        elif step.kind not in STEP_KINDS:
            _extras_of(call).unknown += (f"iterations.{step.kind}"[:LONGEST_KEY],) * step.usage.has_counts
        elif step.usage.has_counts or written.get("input_tokens") != 0:  # one that could not start is free
            steps.append(step)
    compacted = sum(step.usage.output or 0 for step in steps if step.kind == "compaction")
    if compacted and of_answer and call.output == of_answer + compacted:
        steps = [step for step in steps if step.kind != "compaction"]
    if steps:
        _extras_of(call).steps = tuple(steps)
    for step in steps:
        _extras_of(step.usage).region = _extras_of(call).region


def _convention_of(usage: Mapping[str, Any]) -> Apart:
    if "input_tokens" in usage and ("cache_read_input_tokens" in usage or "cache_creation_input_tokens" in usage):
        return CACHE_APART
    if "inputTokens" in usage and ("cacheReadInputTokens" in usage or "cacheWriteInputTokens" in usage):
        return CACHE_APART
    is_googles = "promptTokenCount" in usage or "prompt_token_count" in usage or "total_thought_tokens" in usage
    return THOUGHTS_APART if is_googles else INSIDE


def _usage_in(response: Response) -> dict[str, Any]:
    places = (response.usage, response.usageMetadata, response.usage_metadata, response.token_usage)
    return next((usage for usage in places if usage and isinstance(usage, dict)), {})


def _tools_run_in(response: Response) -> Iterator[tuple[str, Any]]:
    """What a provider bills and keeps outside its usage, as counts."""
    if isinstance(response.tool_usage, dict):
        yield from response.tool_usage.items()
    items = [item for item in response.output if isinstance(item, _Item)] if isinstance(response.output, list) else []
    searches = [
        item for item in items if item.type == "web_search_call" and is_billed_search(member(item.action, ("type",)))
    ]
    if searches:
        yield "web_search_calls", len(searches)
    yield from ((kind, uses) for kind in _BILLED_ITEMS if (uses := sum(item.type == kind for item in items)))
    if response.candidates or response.groundingMetadata or response.grounding_metadata:
        yield "web_search_queries", _grounding_queries(response)


def _grounding_queries(response: Response) -> int:
    """Google gives them with the first candidate, and libraries lift them out of it."""
    first = response.candidates[0] if isinstance(response.candidates, list) and response.candidates else None
    of_first = (member(first, (key,)) for key in ("groundingMetadata", "grounding_metadata"))
    places = (response.groundingMetadata, response.grounding_metadata, *of_first)
    found = (member(place, (key,)) for place in places for key in ("webSearchQueries", "web_search_queries"))
    queries = next((each for each in found if isinstance(each, list)), [])
    return len(set(filter(None, map(text_of, queries))))


def is_billed_search(action: object) -> bool:
    """OpenAI charges for a search, and not for opening a page or finding a place in it."""
    return action not in ("open_page", "find_in_page", "find")
