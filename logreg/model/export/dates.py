"""The parts of a date, from the seconds since 1970 on its own clock. Every target can do this arithmetic."""

from logreg.model.export.functions import floor
from logreg.model.export.graph import Node, where

DAY = 86_400


def midnight(seconds: Node) -> Node:
    return DAY * floor(seconds / DAY)


def _days_before(year: Node) -> Node:
    """From 1 March of the year 0 to 1 March of this one."""
    return 365 * year + floor(year / 4) - floor(year / 100) + floor(year / 400)


def parts(seconds: Node) -> dict[str, Node]:
    """Years are counted from March, which puts a leap day last."""
    days = floor(seconds / DAY).called("days")
    count = days + 719_468
    guess = floor((count + 2) / 365.2425)
    years = where(_days_before(guess) > count, guess - 1, guess).called("years")
    within = count - _days_before(years)
    months = floor((5 * within + 2) / 153).called("months")
    year, month = where(months < 10, years, years + 1), where(months < 10, months + 3, months - 9)
    return {
        "year": year,
        "quarter": floor((month + 2) / 3),
        "month": month,
        "day": within - floor((153 * months + 2) / 5) + 1,
        "dayofweek": days + 3 - 7 * floor((days + 3) / 7),
        "dayofyear": count - _days_before(year - 1) - 305,
        "hour": floor((seconds - midnight(seconds)) / 3600),
    }
