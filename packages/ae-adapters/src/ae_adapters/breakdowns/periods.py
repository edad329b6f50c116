"""The day, ISO week or month in which something happened."""

from datetime import date, datetime, tzinfo

PERIODS = ("day", "week", "month")


def day_of(time: datetime | None, zone: tzinfo) -> date | None:
    """The date in this zone. A time at the very end of the calendar keeps its date in UTC."""
    if time is None:
        return None
    try:
        return time.astimezone(zone).date()
    except OverflowError:
        return time.date()


def period_of(day: date | None, period: str) -> str | None:
    """Such as `2026-09-21`, `2026-W39` or `2026-09`. These sort as time does."""
    if day is None:
        return None
    if period == "week":
        year, week, _ = day.isocalendar()
        return f"{year:04}-W{week:02}"
    return day.isoformat() if period == "day" else day.isoformat()[:7]
