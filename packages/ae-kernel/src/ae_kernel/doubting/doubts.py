"""What a doubt does. It is a `Problem` that withholds a green, is a warning beside anything else, and can be accepted."""

from collections.abc import Collection, Iterable

from msgspec import Struct
from msgspec.structs import replace

from ae_kernel.errors import Problem


class Settled(Struct, frozen=True):
    """Doubts as a report tells them."""

    problems: tuple[Problem, ...]
    """Those that withhold the green."""
    warnings: tuple[str, ...]


def settle(doubts: Iterable[Problem], accepted: Collection[str], is_green: bool) -> Settled:
    """An accepted doubt stays in sight, as a warning."""
    problems, warnings = [], []
    for doubt in doubts:
        if doubt.code in accepted:
            warnings.append(f"Accepted doubt {doubt.code}, in {doubt.where}: {doubt.problem}.")
        elif is_green:
            way_out = (
                f"If it is right as it is, pass --accept {doubt.code}, or add that code to the policy's accept list."
            )
            problems.append(replace(doubt, fix=f"{doubt.fix} {way_out}"))
        else:
            warnings.append(f"Doubt {doubt.code}, in {doubt}")
    return Settled(tuple(problems), tuple(warnings))
