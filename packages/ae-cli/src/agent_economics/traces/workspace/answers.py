"""What a caller tells `init` about a folder's settings, and the answers that the folder holds already."""

from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import asdict

from ae_adapters.store.workspace.settings_templates import Draft
from ae_kernel.answers import BY_HAND
from ae_kernel.evidence.records import Answers
from ae_kernel.evidence.validation import conform
from ae_kernel.numeric.rounding import rounded
from agent_economics.errors import UsageError
from agent_economics.inputs.values import Number, Numbers, assumptions, limits
from agent_economics.options import flag_of, stated


class Wishes(Struct, frozen=True, kw_only=True):
    """The flags of `init` that change the policy and the baseline."""

    answers: Mapping[str, float]
    """Any of the four."""
    assume: Mapping[str, float | None]
    limits: Mapping[str, float | None]
    name: str | None
    sample: bool
    worst_cost_usd: float = 0.0
    """What the worst result could cost, as far as the user knows. The derived ceiling is at least this."""


def wishes_of(
    answers: Mapping[str, Number],
    assume: Numbers,
    limit: Numbers,
    name: str | None,
    sample: bool,
) -> Wishes:
    """Raises `UsageError` for a value that is out of range."""
    if name is not None and not name.strip():
        raise UsageError("--name is blank. Write what reports should call the agent.")
    if name is not None and name.encode(errors="ignore").decode() != name:
        raise UsageError("--name has bytes that are not UTF-8. Write it in that encoding.")
    return Wishes(
        answers=stated(**answers),
        assume=assumptions(assume),
        limits=limits(limit),
        name=name and name.strip(),
        sample=sample,
    )


def held_answers(policy: Draft, baseline: Draft) -> Answers | None:
    """The policy's answers, or those behind a baseline from `init`. Raises `EvidenceError` if the former are not valid."""
    if policy.content.get("answers") is not None:
        return conform(policy.content["answers"], Answers, f"{policy.path.name}, answers")
    by_hand_usd = baseline.number("cost_per_attempt_usd") if baseline.content.get("name") == BY_HAND else None
    hourly_usd, least_rate = policy.number("human_hourly_cost_usd"), policy.number("min_acceptable_rate")
    review_minutes = policy.number("human_minutes", under="assume")
    if by_hand_usd is None or not hourly_usd or least_rate is None or review_minutes is None:
        return None
    return Answers(
        hourly_cost_usd=hourly_usd,
        minutes_by_hand=rounded(60 * by_hand_usd / hourly_usd),
        review_minutes=review_minutes,
        min_acceptable_rate=least_rate,
    )


def updated(held: Answers | None, given: Mapping[str, float]) -> Answers:
    """The answers, with the given ones in their place. Raises `UsageError` if some are still lacking."""
    values = {**(asdict(held) if held else {}), **given}
    missing = [flag_of(name) for name in Answers.__struct_fields__ if name not in values]
    if missing:
        raise UsageError(f"the first time, the four answers go together. Also give {', '.join(missing)}.")
    return Answers(**values)
