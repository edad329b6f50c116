"""What the key of a count means. Keys are read as sets of words, so one row serves every order, case and nesting.

A key with a word that no row has is unknown. That is what keeps a new kind of token from being priced as an old one.
"""

import re
from functools import lru_cache
from typing import NamedTuple

UNKNOWN, HARMLESS = "unknown", "harmless"
NAMED_TIERS = ("priority", "flex", "fast", "ultrafast", "batch", "scale", "reserved")

_WORD = re.compile(r"\d+[a-z]*|[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_NUMBERED_MEDIUM = re.compile(r"modality_([0-5])\b")
_SPLIT_LIFETIME = re.compile(r"(?<=\d)_(?=[mh](?:_|$))")
_MEDIA = ("text", "text", "image", "video", "audio", "document")
"""In the order of Google's numbers for them."""
_FILLERS = """
    token tokens count counts detail details usage num n by modality content ephemeral ttl length billable experimental
    processed use server side tools gen ai llm anthropic claude aggregated decision
"""
_SYNONYMS = {
    "prompt": "input",
    **dict.fromkeys(("completion", "candidates", "response"), "output"),
    "cached": "cache",
    "hit": "read",
    **dict.fromkeys(("creation", "writes"), "write"),
    **dict.fromkeys(("thought", "thoughts", "thinking"), "reasoning"),
    **dict.fromkeys(("miss", "no", "non"), "uncached"),
    **dict.fromkeys(("request", "requests", "call", "calls", "queries", "invocation"), "uses"),
    "searches": "search",
    "character": "characters",
    "document": "image",  # Gemini bills a PDF's pages as images
    "unspecified": "text",
    "1hr": "1h",
    "30m": "5m",  # both are a provider's ordinary lifetime
}
_NOT_BILLED = """
    time ms ns duration latency cost costs usd price max limit budget estimated per bytes initial dram sram
    iterations requested executed
"""
"""A key with one of these words is a time, an amount of money, a limit or a sum of other counts."""

_ROWS = (  # the meaning, the words that a key must have, and those that it may have
    ("total", "", "total"),
    ("input", "input", "total eval"),
    ("output", "output", "total"),
    ("output", "eval", ""),
    ("uncached", "uncached", "cache input"),
    ("read", "cache", "read input total"),
    ("other read", "cache text", "read input"),
    ("other read", "cache video", "read input"),
    ("further read", "cache over 200k", "read input"),
    ("write", "cache write", "input total"),
    ("write_1h", "1h", "cache write input above"),
    ("write_5m", "5m", "cache write input"),
    ("reasoning", "reasoning", "output total"),
    ("tool", "tool", "input total"),
    ("tool", "connector", ""),
    ("other input", "input text", ""),
    ("other input", "input over 200k", ""),
    ("other output", "output text", ""),
    ("other output", "output over 200k", ""),
    ("other output", "prediction", "output accepted rejected"),
    *((f"input_{medium}_tokens", f"input {medium}", "") for medium in ("audio", "image", "video")),
    *((f"output_{medium}_tokens", f"output {medium}", "") for medium in ("audio", "image", "video")),
    *((f"cache_read_{medium}_tokens", f"cache {medium}", "read input") for medium in ("audio", "image")),
    ("output_audio_tokens", "audio", ""),  # Pydantic AI
    ("input_image_tokens", "image", ""),  # Cerebras
    ("citation_tokens", "citation", "output"),
    ("web_searches", "search", "web uses input tool google grounding"),
    ("file_searches", "search file", "uses tool"),
    ("audio_seconds", "seconds", "audio input total"),
    ("characters", "characters", "input"),
    ("images", "images", ""),
    ("images", "image generation", "uses"),
    ("pages", "pages", ""),
    (HARMLESS, "text", ""),
    (HARMLESS, "context", "input output total window size model"),
    (HARMLESS, "instruction", "system input"),
    (HARMLESS, "fetch", "web tool uses"),
    (HARMLESS, "mcp", "tool uses"),
    (HARMLESS, "sequences", ""),
    (HARMLESS, "tool input", "text audio image video"),
    (HARMLESS, "compaction", "input output cache read write 1h 5m"),  # Pydantic AI has added them to its counts
    (HARMLESS, "pydantic", "input output cache read write total"),
)
_MEANINGS = [
    (meaning, frozenset(needed.split()), frozenset(f"{needed} {more}".split())) for meaning, needed, more in _ROWS
]
_WHOLE_KEYS = {
    "num_server_side_tools_used": HARMLESS,  # xAI's sum of the tools that it lists
    "requests": HARMLESS,
    "request_count": HARMLESS,
    "details.image_tokens": "output_image_tokens",  # Pydantic AI leaves out that they are the completion's
}
"""Those whose words would mislead. They are given from after `usage.`, if they have that."""


class Spelling(NamedTuple):
    """What a key counts, and the service tier that it names, as LangChain's `flex_cache_read` does."""

    meaning: str
    tier: str = ""
    size: int = 0
    """How specific it is. Of two keys for one count, the shorter is the whole and the longer a part or a repeat."""


@lru_cache(maxsize=8192)
def spelling_of(key: str) -> Spelling:
    """The meaning of a key, such as `prompt_tokens_details.cached_tokens` or `gen_ai.usage.cache_read.input_tokens`."""
    if meaning := _WHOLE_KEYS.get(key.rpartition("usage.")[2]):
        return Spelling(meaning)
    named = _NUMBERED_MEDIUM.sub(lambda found: _MEDIA[int(found[1])], key[:200])
    written = [word.lower() for word in _WORD.findall(_SPLIT_LIFETIME.sub("", named))]
    words = {_SYNONYMS.get(word, word) for word in written} - set(_FILLERS.split())
    if words.intersection(_NOT_BILLED.split()) or key.endswith("tool_search_requests") or _is_position(written):
        return Spelling(HARMLESS)
    tier = next((tier for tier in NAMED_TIERS if tier in words), "")
    words.discard(tier)
    if tier and words <= {"input", "output"}:  # what is left of that count beside its cache or its reasoning
        return Spelling("other output" if "output" in words else "other input", tier)
    fitting = (meaning for meaning, needed, allowed in _MEANINGS if needed <= words <= allowed)
    return Spelling(next(fitting, UNKNOWN) if written else UNKNOWN, tier, len(words) + ("details" in written))


def is_unknown(key: str) -> bool:
    """Whether no row gives the key a meaning."""
    return spelling_of(key).meaning is UNKNOWN


def _is_position(words: list[str]) -> bool:
    """Langfuse numbers the entries of a list of details, which says nothing of what they are."""
    return len(words) > 1 and words[-2] == "details" and words[-1].isdigit()
