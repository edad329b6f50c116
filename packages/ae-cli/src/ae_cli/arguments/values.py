"""How the text of a flag becomes a value. Whether the value is allowed is for the command's function to say."""

import re
from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace
from typing import Any


class Pairs(Action):
    """Collects the (key, value) pairs of a flag that may repeat into a dictionary."""

    def __call__(self, parser: ArgumentParser, namespace: Namespace, values: Any, flag: str | None = None) -> None:
        key, value = values
        earlier = getattr(namespace, self.dest) or {}
        setattr(namespace, self.dest, {**earlier, key: value})


def whole_number(text: str) -> int:
    """Digits, with or without a sign."""
    try:
        return int(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a whole number") from None


def number(text: str) -> float:
    """A number with a decimal point."""
    try:
        return float(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a number") from None


def dollars(text: str) -> float:
    """A number, with or without a dollar sign."""
    return _with_unit(text, r"^(?:US)?\$|(?:\$|USD)$", "write dollars as 90 or $92.50")


def minutes(text: str) -> float:
    """A number, with or without the word minutes."""
    return _with_unit(text, r"(?:m|mins?|minutes?)$", "write minutes as 20 or 2.5")


def _with_unit(text: str, unit: str, advice: str) -> float:
    try:
        return float(re.sub(unit, "", text.strip(), flags=re.IGNORECASE))
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a number; {advice}") from None


def share(text: str) -> float:
    """A number or a percentage."""
    try:
        return float(f"{text[:-1].rstrip()}e-2" if text.endswith("%") else text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a number; write a share as 0.05 or 5%") from None


def required_share(text: str) -> float:
    """A `share` that must be reached. Typed as 0.8% for 80%, it would let anything pass."""
    value = share(text)
    if text.endswith("%") and 0 < value < 0.01:
        advice = f"write {value * 10_000:g}% or {value * 100:g}, or {value:g} if you mean so little"
        raise ArgumentTypeError(f"{text!r} is less than one in a hundred; {advice}")
    return value


def assumption(text: str) -> tuple[str, float | str | None]:
    """`FIELD=NUMBER`, `FIELD=null`, or `handed_over=WORD`."""
    field, _, figure = (part.strip() for part in text.partition("="))
    if figure == "null":
        return field, None
    try:
        return field, figure if field == "handed_over" else float(figure)
    except ValueError:
        raise ArgumentTypeError(f"write {text!r} as FIELD=NUMBER, such as incident_loss_usd=0") from None


def limit(text: str) -> tuple[str, float | None]:
    """`KEY=VALUE`, with the value as the key's name suggests, or `KEY=null`."""
    key, equals, figure = (part.strip() for part in text.partition("="))
    if not equals:
        raise ArgumentTypeError(f"write {text!r} as KEY=VALUE, such as max_p95_task_cost_usd=25")
    if figure == "null":
        return key, None
    if key.endswith("_rate"):
        return key, required_share(figure) if key.startswith("min_") else share(figure)
    return key, dollars(figure) if key.endswith("_usd") else number(figure)


def subgroup(text: str) -> tuple[str, dict[str, float]]:
    """A name, which may hold commas, and then any `,max_...=RATE`."""
    name, *pairs = text.split(",max_")
    tolerances = {}
    for pair in pairs:
        key, _, rate = pair.partition("=")
        tolerances[f"max_{key}"] = share(rate)
    return name, tolerances
