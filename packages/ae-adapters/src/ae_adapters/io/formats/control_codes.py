"""Characters that can steer a terminal or hide text."""

import re

UNSEEN = "\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ufffe\uffff"
"""Beyond the first 32: control codes, line separators, marks that reorder text, and what XML cannot hold."""
_CONTROL = f"[\x00-\x1f\ud800-\udfff{UNSEEN}]"


def visible(text: str) -> str:
    """The text on one line, with each control code spelt out, as `\\x1b`."""
    return text if text.isprintable() else re.sub(_CONTROL, lambda match: ascii(match[0])[1:-1], text)
