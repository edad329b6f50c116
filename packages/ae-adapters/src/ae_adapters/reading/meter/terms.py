"""The terms of a call that change its price: its service tier and its region. Both end up in the model's name."""

import re
from functools import lru_cache

from ae_adapters.reading.meter.spellings import NAMED_TIERS

REGIONAL = "regional"
TIER_KEYS = ("speed", "service_tier", "serviceTier", "trafficType", "traffic_type")
"""Fast mode comes first, since such a call also names the standard tier."""
REGION_KEYS = ("inference_geo", "data_residency", "vertex_location")

_STANDARD = ("auto", "default", "standard", "standard_only", "normal", "on_demand")
_UNSET = ("unspecified", "not_available", "not_given", "none", "null")
_TIER_WORD = re.compile(r"(?:service_?tier|traffic_?type)[_.]|on_demand_")
_REPEATED = re.compile(r"^(\w{4,30}?)\1+$")
_WORD = re.compile(r"[a-z][a-z0-9_-]{0,39}")
_ENDING = re.compile(rf"(?i)(?::(?:{'|'.join((*NAMED_TIERS, REGIONAL))}))+$")
_ANYWHERE = frozenset({"", "global", "not_available"})
_CLAUDE_FROM_4_5 = r"claude-(?![23]|(?:sonnet|opus)-4(?:[-.][01])?(?:[-@]\d{8}|$))"
_WITH_A_PREMIUM = {
    "inference_geo": re.compile(r""),  # a model without the premium refuses the parameter
    "data_residency": re.compile(r"gpt-(?:5\.[4-9]|[6-9]|realtime-2\.[1-9])"),
    "vertex_location": re.compile(rf"{_CLAUDE_FROM_4_5}|gemini-[3-9](?!.*preview)"),
}
"""The models that cost more when this key pins them to a region. Bedrock has the region in the model's name."""


def tier_of(*stated: object) -> str | None:
    """The first tier that is named. It is empty for the standard one, and `None` if none is stated."""
    tiers = [_tier(word) for word in stated if isinstance(word, str)]
    return next(filter(None, tiers), "" if "" in tiers else None)


@lru_cache(maxsize=256)
def _tier(word: str) -> str | None:
    """A client's mark for an unset parameter, such as `<openai.Omit object>`, is no word.

    LangChain joins the texts of a stream's chunks, and so may repeat the tier.
    """
    tier = _TIER_WORD.sub("", _REPEATED.sub(r"\1", word.strip().lower()))
    if tier in _UNSET or not _WORD.fullmatch(tier):
        return None
    return "" if tier in _STANDARD else tier


def pins_a_region(value: object) -> bool:
    """Whether this value of one of `REGION_KEYS` keeps the call in one place."""
    return isinstance(value, str) and value.lower() not in _ANYWHERE


def is_known(tier: str | None) -> bool:
    """Whether a library's own table of prices can have taken the tier into account."""
    return not tier or tier in NAMED_TIERS


def billed_name(model: str, tier: str | None, region_key: str = "") -> str:
    """The name under which a rate card prices the call, such as `gpt-5:priority`."""
    is_regional = region_key and _WITH_A_PREMIUM[region_key].search(model.lower())
    return model + (f":{tier}" if tier else "") + (f":{REGIONAL}" if is_regional else "")


def is_routed(model: str, host: str = "") -> bool:
    """Whether a router chose the host, and so the price. Its names have the form `vendor/model`."""
    return "openrouter" in f"{host} {model}".lower() or (model.count("/") == 1 and not model.startswith("models/"))


def split_terms(name: str) -> tuple[str, str]:
    """A billed name as the model's own, and an ending such as `:fast:regional`."""
    ending = _ENDING.search(name)
    return (name[: ending.start()], ending[0]) if ending else (name, "")
