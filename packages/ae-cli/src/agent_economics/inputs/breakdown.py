"""The keywords that say how tasks and calls are grouped."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, tzinfo

from msgspec import Struct

from ae_adapters.breakdowns.periods import PERIODS
from agent_economics.errors import UsageError
from agent_economics.inputs.reading import names


class Breakdown(Struct, frozen=True, kw_only=True):
    """What to group by, and the zone in which days begin."""

    names: tuple[str, ...]
    timezone: str
    zone: tzinfo

    @property
    def attributes(self) -> tuple[str, ...]:
        """The names that are no periods of time."""
        return tuple(name for name in self.names if name not in PERIODS)


def breakdown_of(by: str | Iterable[str] | None, timezone: str | None) -> Breakdown:
    """Raises `UsageError` for an unknown zone."""
    wanted = tuple(dict.fromkeys(name.strip() for name in names(by)))
    return Breakdown(names=wanted, timezone=timezone or "UTC", zone=_zone(timezone))


def days_between(since: str | date | None, until: str | date | None) -> tuple[date | None, date | None]:
    """The first and the last day. Raises `UsageError` for what is no date, and if the last comes before the first."""
    first, last = _day(since, "--since"), _day(until, "--until")
    if first and last and first > last:
        raise UsageError(f"--since {first} is after --until {last}. Swap them.")
    return first, last


def _day(given: str | date | None, flag: str) -> date | None:
    if isinstance(given, datetime):
        return given.date()
    if given is None or isinstance(given, date):
        return given
    try:
        return date.fromisoformat(str(given).strip())
    except ValueError:
        raise UsageError(f"{flag}: {given!r} is not a date. Write year, month and day, such as 2026-09-21.") from None


def _zone(name: str | None) -> tzinfo:
    if name in (None, "UTC"):
        return UTC
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

    try:
        return ZoneInfo(str(name))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        example = "Write one such as Europe/Berlin, America/New_York or UTC."
        raise UsageError(f"--timezone: {name!r} is not a time zone. {example}") from None
