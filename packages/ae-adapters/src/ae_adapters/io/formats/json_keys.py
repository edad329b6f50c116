"""The keys at the start of a JSON file, from which its kind is recognised.

Only the first bytes are at hand, so the text may end anywhere. It may also be damaged, and must still be recognised,
because only the reader of its kind can say what is wrong with it.
"""

import json
import re
from collections.abc import Iterator

_BRACE_OR_QUOTE = re.compile(r'[{}"]')
_COLON = re.compile(r"\s*:")
_DECODER = json.JSONDecoder(strict=False)


def key_paths(head: bytes, max_depth: int) -> Iterator[tuple[str, ...]]:
    """Each key of the first object, after the keys that lead to it. Lists are looked into, and add nothing to a path.

    `{"a": [{"b": 1}]}` gives `("a",)` and then `("a", "b")`. Paths of more than `max_depth` keys are left out.
    """
    text = head.decode(errors="replace")
    path: list[str] = []
    position = 0
    while mark := _BRACE_OR_QUOTE.search(text, position):
        position = mark.end()
        if mark[0] == "{":
            path.append("")
        elif mark[0] == "}":
            if len(path) <= 1:
                return
            path.pop()
        else:
            string, position = _string_at(text, mark.start())
            if 0 < len(path) <= max_depth and _COLON.match(text, position):
                path[-1] = string
                yield tuple(path)


def _string_at(text: str, start: int) -> tuple[str, int]:
    """The string that opens at `start`, and the position after it. A damaged or unfinished string counts as empty."""
    try:
        return _DECODER.raw_decode(text, start)
    except json.JSONDecodeError as error:
        is_cut_off = error.pos == start  # any other position is that of a bad escape
        closing_quote = text.find('"', error.pos + 1)
        if is_cut_off or closing_quote < 0:
            return "", len(text)
        return "", closing_quote + 1
