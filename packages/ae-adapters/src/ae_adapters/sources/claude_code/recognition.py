"""Tell Claude Code's records from other files by their first bytes."""

import re
from itertools import islice

from ae_adapters.io.files import opening_text

_TOKENS = re.compile(r'"([^"\\\n]*+(?:\\.[^"\\\n]*+)*+)"(\s*:\s*(?:"([\w-]{1,40})")?)?|[{}]')
_MOST_TOKENS = 10_000
_OWN_KEYS = {"parentUuid", "isSidechain", "leafUuid"}
_BOOKKEEPING = ("queue-operation", "last-prompt", "ai-title", "custom-title", "permission-mode", "pr-link")
_COMPANIONS = {
    "user": {"message"},
    "assistant": {"message"},
    "system": {"session_id", "sessionId"},
    "result": {"modelUsage", "total_cost_usd"},
    "cost-state": {"totalCostUSD", "modelUsage"},
    "file-history-snapshot": {"messageId", "snapshot"},
    **{kind: {"sessionId"} for kind in _BOOKKEEPING},
}


def recognises(head: bytes) -> bool:
    """Whether a file that starts with these bytes is Claude Code's. They may end anywhere."""
    text = opening_text(head)
    depth = 0
    is_record = False
    kind = ""
    keys: set[str] = set()
    for token in islice(_TOKENS.finditer(text), _MOST_TOKENS):
        key, colon, value = token.groups()
        if token[0] == "{":
            before = text[max(token.start() - 16, 0) : token.start()]
            if depth == 0 or before.endswith("\n"):  # the line before may be cut off
                depth, kind, keys = 0, "", set()
                is_record = not before.rpartition("\n")[2].strip("\ufeff[ \t")
            depth += 1
        elif token[0] == "}":
            depth = max(depth - 1, 0)
        elif is_record and depth == 1 and colon:
            keys.add(key)
            if key == "type":
                kind = value
            if key in _OWN_KEYS or not keys.isdisjoint(_COMPANIONS.get(kind, ())):
                return True
    return False
