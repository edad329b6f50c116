"""The little that is read from content: what kind of text a user record holds, and the shape of arguments."""

import re
from zlib import adler32, crc32

import msgspec
from msgspec import Raw

from ae_adapters.reading.follow_ups import is_follow_up
from ae_adapters.sources.claude_code.fields import Block, decoded

COMMAND = ("<command-name>", "<command-message>")
OTHER_TURN = ("<bash-input>", "<bash-stdout>", "<bash-stderr>", "<task-notification>")
"""Texts that are no prompt, and after which a call no longer answers a slash command."""
INTERRUPTION = "[Request interrupted by user"
REJECTED = ("The user doesn't want to proceed with this tool use", "The user doesn't want to take this action")
ASIDE = (INTERRUPTION, "<local-command-")
WARM_UP = "Warmup"
"""Claude Code starts its built-in agents once with this prompt, to fill the cache."""

_REMINDER = re.compile(r"(?s)<system-reminder>.*?</system-reminder>")
_EMPTY: dict[int, object] = dict(zip(b'"[{tfn', ("", [], {}, False, False, None), strict=True))


def texts(content: list[Block] | str | None) -> list[str]:
    """The text blocks of a message."""
    if isinstance(content, str):
        return [content]
    return [decoded(block.text, str, "") for block in content or () if block.type == "text"]


def prompt_digest(text: str | None) -> str:
    """Equal for a delegation's prompt and its subagent's first message, which a teammate gets inside a tag."""
    text = (text or "").strip()
    if text.startswith("<teammate-message"):
        text = text.partition(">")[2].removesuffix("</teammate-message>").strip()
    data = text.encode()
    return f"{crc32(data):x}-{adler32(data):x}" if data else ""


def as_typed(blocks: list[str]) -> str:
    """A prompt as the person gave it, without what the client put around it."""
    text = without_reminders("\n".join(block for block in blocks if not block.startswith("<ide_")))
    if text.startswith(COMMAND):
        parts = (re.search(rf"(?s)<command-{tag}>(.*?)</command-{tag}>", text) for tag in ("name", "args"))
        return " ".join(part[1] for part in parts if part).strip() or text
    return text


def without_reminders(text: str) -> str:
    """The text without the notes that the client adds for the model."""
    return _REMINDER.sub("", text).strip()


def only_follows_up(content: list[Block] | str | None) -> bool:
    """Whether a prompt asks for nothing new. One with an image or a document does."""
    is_text = not isinstance(content, list) or all(block.type == "text" for block in content)
    return is_text and is_follow_up(as_typed(texts(content)))


def arguments_of(value: Raw, retain: bool) -> str:
    """A tool's input as a JSON object. Values are dropped here unless retained, so that they never pile up."""
    members = decoded(value, dict[str, Raw], None) or {}
    kept = members if retain else {key: _EMPTY.get(memoryview(raw)[0], 0) for key, raw in members.items()}
    return msgspec.json.encode(kept).decode() if kept else ""


def was_rejected(result: Block) -> bool:
    """Whether the user refused the tool call."""
    opening = bytes(memoryview(result.content)[:100]).decode(errors="ignore")
    return any(f'"{words}' in opening for words in REJECTED)


def never_started(result: Block) -> bool:
    """Whether the client refused the tool call before it ran."""
    return bool(result.is_error) and b"<tool_use_error>" in bytes(memoryview(result.content)[:80])
