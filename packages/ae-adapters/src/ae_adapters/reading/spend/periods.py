"""The day, ISO week or month in which something happened."""

from datetime import date

PERIODS = ("day", "week", "month")


def period_of(day: date | None, period: str) -> str | None:
    """Such as `2026-09-21`, `2026-W39` or `2026-09`. These sort as time does."""
    if day is None:
        return None
    if period == "week":
        year, week, _ = day.isocalendar()
        return f"{year:04}-W{week:02}"
    return day.isoformat() if period == "day" else day.isoformat()[:7]
