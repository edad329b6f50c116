"""The day, ISO week or month in which something happened."""

from datetime import date, timedelta

PERIODS = ("day", "week", "month")


def period_of(day: date | None, period: str) -> str | None:
    """Such as `2026-09-21`, `2026-W39` or `2026-09`. These sort as time does."""
    if day is None:
        return None
    if period == "week":
        year, week, _ = day.isocalendar()
        return f"{year:04}-W{week:02}"
    return day.isoformat() if period == "day" else day.isoformat()[:7]


def periods_between(first: str, last: str, period: str) -> list[str]:
    """All periods from one to another, with both."""
    endings = {"day": "", "week": "-1", "month": "-01"}
    start, end = (date.fromisoformat(name + endings[period]) for name in (first, last))
    days = (start + timedelta(offset) for offset in range((end - start).days + 1))
    return list(dict.fromkeys(str(period_of(day, period)) for day in days))
