"""The pieces that messages are made of."""

from collections.abc import Collection, Iterable, Sequence

import msgspec

SHOWN = 20
"""How many of anything a message or a Markdown report lists before it counts the rest."""


def first_lines(items: Sequence[object]) -> list[str]:
    """The first items, a line each, and a count of the rest."""
    rest = [f"... and {len(items) - SHOWN:,} more"] if len(items) > SHOWN else []
    return [*map(str, items[:SHOWN]), *rest]


def printable(text: str) -> str:
    """A file's name as text that evidence can store: bytes in it that are no text are spelt out.

    Reports do not need this, since `ae_render` escapes whatever it is given.
    """
    return text.encode(errors="backslashreplace").decode()


def quoted(value: object) -> str:
    """A user's value, on one line and short enough for a message."""
    if isinstance(value, list | tuple | dict):
        return "an object" if isinstance(value, dict) else "a list"
    if value is None or isinstance(value, bool):
        return msgspec.json.encode(value).decode()
    text = repr(value)
    return text if len(text) <= 120 else f"{text[:100]}...{text[-12:]}"


def listed(names: Collection[str], most: int = 5, total: int | None = None) -> str:
    """The first few names, quoted, and a count of the rest. With a `total`, `names` need hold only the first."""
    total = len(names) if total is None else total
    shown = ", ".join(quoted(name) for name, _ in zip(names, range(most), strict=False))
    return shown if total <= most else f"{shown} and {total - most:,} more"


def counted(number: int, noun: str, plural: str = "") -> str:
    """`1 task`, `2 tasks`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def nearest(name: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The known name that `name` most likely misspells."""
    from difflib import get_close_matches

    lowered = {candidate.lower(): candidate for candidate in known}
    matches = get_close_matches(name[:200].lower(), lowered, n=1, cutoff=cutoff)
    return lowered[matches[0]] if matches else None
