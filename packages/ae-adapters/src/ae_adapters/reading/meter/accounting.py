"""Account for every number: decide which counts lie inside the input and the output, and which beside them."""

from collections.abc import Mapping
from itertools import combinations

from ae_adapters.reading.meter.metered import Extras, Metered
from ae_kernel.evidence.units import UNITS

Apart = frozenset[str]
"""The parts that a format writes beside the input or the output. A total that says otherwise overrules it."""

INSIDE: Apart = frozenset()
"""OpenAI's way, and that of most conventions."""
CACHE_APART: Apart = frozenset({"read", "write"})
"""Anthropic's way."""
WRITES_APART: Apart = frozenset({"write"})
THOUGHTS_APART: Apart = frozenset({"reasoning", "tool"})
"""Google's way."""
ALL_APART: Apart = frozenset({"read", "write", "tool", "other input", "reasoning", "other output"})
"""Langfuse's way."""

_OF_INPUT = ("read", "write", "tool", "other input")
_OF_OUTPUT = ("reasoning", "other output")
_MEDIA = {
    side: [name for name, unit in UNITS.items() if unit.part_of == f"{side}_tokens"] for side in ("input", "output")
}
_PARTS_OF_READ = ("other read", "cache_read_audio_tokens", "cache_read_image_tokens")
USUAL = ("input", "output", "read", "write", "reasoning", "total")
_USUAL = frozenset(USUAL)


def accounted(counts: Mapping[str, int], apart: Apart | None, model: str, is_embedding: bool) -> Metered:
    """The counts, by their meanings, as one call. Without `apart`, the writer is only expected to keep all inside.

    Libraries write zeros for usage that they never saw, so a call without any count above 0 has none.
    """
    get = counts.get
    if counts.keys() <= _USUAL and (call := as_expected(apart, *map(get, USUAL))) is not None:
        return call
    call = _added_up(counts, apart, model)
    if is_embedding:
        call.input, call.output, call.surplus = call.input or get("total"), call.output or 0, 0
    elif call.output is None and call.input and get("total", 0) > call.input:
        call.output = counts["total"] - call.input
    if units := _other_units(counts, call, is_disjoint=apart is ALL_APART):
        call.extras = Extras(units)
    if not call.input:  # no call has an empty prompt
        is_billed_otherwise = not call.output and any(not UNITS[name].part_of for name in units)
        call.input, call.output = (0, 0) if is_billed_otherwise else (None, call.output or None)
    return call


def as_expected(
    apart: Apart | None,
    whole_input: int | None,
    output: int | None,
    read: int | None,
    write: int | None,
    reasoning: int | None,
    total: int | None,
) -> Metered | None:
    """A call with only the `USUAL` counts, if they add up as its format says. Nearly all do, and need no search."""
    if not whole_input or not output:
        return None
    if apart:
        whole_input += ((read or 0) if "read" in apart else 0) + ((write or 0) if "write" in apart else 0)
        output += (reasoning or 0) if "reasoning" in apart else 0
    if (
        (read or 0) + (write or 0) > whole_input
        or (reasoning or 0) > output
        or (total and total != whole_input + output)
    ):
        return None
    return Metered(whole_input, output, read, write, 0, None, apart is not None)


def _added_up(counts: Mapping[str, int], expected: Apart | None, model: str) -> Metered:
    get = counts.get
    parts = _parts(counts, expected or INSIDE)
    given_input, output = get("input"), get("output")
    if (uncached := get("uncached")) is not None:
        given_input, expected = max(uncached, (given_input or 0) - parts["read"] - parts["write"]), CACHE_APART
    total = get("total") if given_input is not None and output is not None else None
    beyond = total - (given_input or 0) - (output or 0) if total else None
    apart = _apart(parts, expected or INSIDE, given_input, output, beyond)
    added_input, added_output = (sum(parts[name] for name in side if name in apart) for side in (_OF_INPUT, _OF_OUTPUT))
    surplus = max((beyond or 0) - added_input - added_output, 0)
    if 0 < surplus <= min(get("write", 0), get("write_1h", 0) + get("write_5m", 0)):
        added_input, surplus = added_input + surplus, 0  # Langfuse takes a write off the input under both of its names
    elif surplus and "reasoning" not in counts and "gemini" in model.lower():
        added_output, surplus = added_output + surplus, 0
    is_cache_apart = any(parts[name] and name in apart for name in CACHE_APART)
    return Metered(
        input=None if given_input is None and not (expected and added_input) else (given_input or 0) + added_input,
        output=None if output is None and not (expected and added_output) else (output or 0) + added_output,
        read=parts["read"] or get("read"),
        write=parts["write"] or get("write"),
        write_1h=min(get("write_1h", 0), parts["write"]),
        settled=expected is not None or is_cache_apart,
        was_apart=expected is None and is_cache_apart,
        reasoning_added=bool(added_output) and "reasoning" not in (expected or INSIDE),
        surplus=surplus,
    )


def _parts(counts: Mapping[str, int], expected: Apart) -> dict[str, int]:
    get = counts.get
    write, by_lifetime = get("write", 0), get("write_1h", 0) + get("write_5m", 0)
    parts = {
        "read": get("read", 0) + get("further read", 0) or sum(get(name, 0) for name in _PARTS_OF_READ),
        "write": write or by_lifetime if write >= get("write_1h", 0) else by_lifetime,
        "tool": get("tool", 0),
        "other input": get("other input", 0) + sum(get(name, 0) for name in _MEDIA["input"]),
        "reasoning": get("reasoning", 0),
        "other output": get("other output", 0) + sum(get(name, 0) for name in _MEDIA["output"]),
    }
    if expected is ALL_APART and write != by_lifetime:  # the plain count may then be only the rest
        disjoint = get("input", 0) + get("output", 0) + sum(parts.values()) - parts["write"] + write + by_lifetime
        parts["write"] = write + by_lifetime if get("total", disjoint) >= disjoint else parts["write"]
    if expected is ALL_APART and parts["other input"] >= parts["read"]:  # counts by medium may hold the cache again
        excess = get("input", 0) + get("output", 0) + sum(parts.values()) - get("total", 0)
        parts["other input"] -= parts["read"] if excess == parts["read"] else 0
    return parts


def _apart(
    parts: Mapping[str, int], expected: Apart, given_input: int | None, output: int | None, beyond: int | None
) -> Apart:
    """The parts beside input and output. `beyond` is what a stated total has on top of those two."""

    def size(chosen: Apart) -> int:
        return sum(parts[name] for name in chosen)

    def can_be(chosen: Apart) -> bool:
        inside = {name: 0 if name in chosen else count for name, count in parts.items()}
        of_input = max(inside["read"] + inside["write"], inside["tool"], inside["other input"])
        of_output = max(inside["reasoning"], inside["other output"])
        return (given_input is None or of_input <= given_input) and (output is None or of_output <= output)

    used = [name for name in (*_OF_OUTPUT, *_OF_INPUT) if parts[name]]  # of equal counts, the output's is taken
    usual = expected.intersection(used)
    if can_be(usual) and (beyond is None or beyond < 0 or beyond == size(usual)):
        return usual
    if given_input is not None and parts["read"] + parts["write"] > given_input and not usual & CACHE_APART:
        usual |= CACHE_APART.intersection(used)
    choices = [frozenset(choice) for length in range(len(used) + 1) for choice in combinations(used, length)]
    possible = sorted(filter(can_be, choices), key=lambda choice: len(choice ^ usual))
    if beyond is None or beyond < 0:
        return possible[0]
    closest = min(possible, key=lambda choice: abs(beyond - size(choice)))
    return closest if size(closest) == beyond or size(possible[0]) > beyond else possible[0]


def _other_units(counts: Mapping[str, int], call: Metered, is_disjoint: bool) -> dict[str, int]:
    """Providers count the audio and images that came from the cache among the input too."""
    units = {name: count for name, count in counts.items() if count and name in UNITS}
    if not units:
        return units
    for medium in () if is_disjoint else ("audio", "image"):
        if (name := f"input_{medium}_tokens") in units:
            units[name] = max(units[name] - units.get(f"cache_read_{medium}_tokens", 0), 0)
    left = {
        "input_tokens": (call.input or 0) - call.cached,
        "output_tokens": call.output or 0,
        "cache_read_tokens": call.read or 0,
    }
    for name in sorted(units):
        if bucket := UNITS[name].part_of:
            units[name] = min(units[name], max(left[bucket], 0))
            left[bucket] -= units[name]
    return {name: count for name, count in units.items() if count}
