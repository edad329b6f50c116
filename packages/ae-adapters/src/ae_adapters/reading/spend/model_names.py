"""What a model's name says, however a bill or a person spells it."""

import re

_MAKERS = {"anthropic": "claude", "openai": r"gpt|codex|(?<![a-z0-9])o[1-9](?![0-9])", "google": "gemini"}
_DATE = re.compile(r"-20\d\d-?\d\d-?\d\d(?!\d)")


def maker_of(model: str) -> str:
    """`anthropic`, `openai` or `google`, or else blank."""
    return next((maker for maker, sign in _MAKERS.items() if re.search(sign, model.lower())), "")


def plain_name(model: str) -> str:
    """Without a seller or a date: `Claude Sonnet 4.5` and `anthropic/claude-sonnet-4-5-20250929` are one."""
    words = re.findall(r"[^\W_]+", model.rpartition("/")[2].lower())
    return _DATE.sub("", "-".join(words))
