"""The keywords that say how tasks and calls are grouped."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, tzinfo
from typing import Annotated

from msgspec import Struct

from ae_adapters.reading.spend.periods import PERIODS
from ae_kernel.evidence.period import Period
from agent_economics.errors import UsageError
from agent_economics.options import Option, names

Day = str | date | None
_OF_BY = "also decide each segment, by a column of outcomes.csv, an attribute, day, week or month. It may repeat"
By = Annotated[str | Iterable[str] | None, Option("NAME", _OF_BY, repeats=True, group="breakdowns")]
Since = Annotated[Day, Option("DATE", "the first day that counts, such as 2026-09-21", group="breakdowns")]
Until = Annotated[Day, Option("DATE", "the last day that counts", group="breakdowns")]
Timezone = Annotated[
    str | None, Option("ZONE", "where days begin, such as Europe/Berlin (default: UTC)", group="breakdowns")
]


class Breakdown(Struct, frozen=True, kw_only=True):
    """What to group by, the days that count, and the zone in which they begin."""

    names: tuple[str, ...]
    period: Period

    @property
    def timezone(self) -> str:
        """The zone's name."""
        return str(self.period.zone)

    @property
    def attributes(self) -> tuple[str, ...]:
        """The names that are no periods of time."""
        return tuple(name for name in self.names if name not in PERIODS)


def breakdown_of(
    by: str | Iterable[str] | None, timezone: str | None, since: Day = None, until: Day = None
) -> Breakdown:
    """Raises `UsageError` for an unknown zone, for what is no date, and if the last day comes before the first."""
    wanted = tuple(dict.fromkeys(name.strip() for name in names(by)))
    first, last = _day(since, "--since"), _day(until, "--until")
    if first and last and first > last:
        raise UsageError(f"--since {first} is after --until {last}. Swap them.")
    return Breakdown(names=wanted, period=Period(since=first, until=last, zone=_zone(timezone)))


def _day(given: Day, flag: str) -> date | None:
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
