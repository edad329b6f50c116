"""What a model call can be billed for beside its five buckets of tokens, and how an event writes that."""

import re
from collections.abc import Mapping
from typing import NamedTuple

UNKNOWN_USAGE = "unknown usage"
"""How the name of a gap begins that stands for counts of no known unit."""
_ITEM = re.compile(r"([a-z_]+)=(\d{1,15})")


class Unit(NamedTuple):
    """The field of a rate that prices a unit, and how many units that price is for."""

    price: str
    per: int = 1_000_000
    part_of: str = ""
    """The bucket whose count includes these tokens."""


UNITS: Mapping[str, Unit] = {
    "input_audio_tokens": Unit("input_audio_per_million_usd", part_of="input_tokens"),
    "input_image_tokens": Unit("input_image_per_million_usd", part_of="input_tokens"),
    "input_video_tokens": Unit("input_video_per_million_usd", part_of="input_tokens"),
    "output_audio_tokens": Unit("output_audio_per_million_usd", part_of="output_tokens"),
    "output_image_tokens": Unit("output_image_per_million_usd", part_of="output_tokens"),
    "output_video_tokens": Unit("output_video_per_million_usd", part_of="output_tokens"),
    "cache_read_audio_tokens": Unit("cache_read_audio_per_million_usd", part_of="cache_read_tokens"),
    "cache_read_image_tokens": Unit("cache_read_image_per_million_usd", part_of="cache_read_tokens"),
    "citation_tokens": Unit("citations_per_million_usd"),
    "characters": Unit("characters_per_million_usd"),
    "audio_seconds": Unit("per_audio_second_usd", per=1),
    "images": Unit("per_image_usd", per=1),
    "pages": Unit("per_page_usd", per=1),
    "web_searches": Unit("per_web_search_usd", per=1),
    "file_searches": Unit("per_file_search_usd", per=1),
}


def units_text(counts: Mapping[str, int]) -> str:
    """The one spelling of these counts: in the order of their names, and without zeros."""
    return " ".join(f"{name}={count}" for name, count in sorted(counts.items()) if count)


def units_in(text: str) -> dict[str, int]:
    """The counts by name. Raises `ValueError` for a unit that is unknown, repeated or not written as `NAME=COUNT`."""
    counts: dict[str, int] = {}
    for item in text.split():
        found = _ITEM.fullmatch(item)
        if found is None or found[1] not in UNITS or found[1] in counts:
            raise ValueError(item)
        counts[found[1]] = int(found[2])
    return counts
