"""The `as_of` setting: a date, `today`, or so many days before today.

This module imports nothing heavy: the command line checks a job with it.
"""

import re
from datetime import date, datetime, timedelta

from brs.errors import InputError

_RELATIVE = re.compile(r"today(?:-(\d{1,5})d)?")


def checked_day(value: object) -> str:
    """Return the setting in its standard spelling. A relative day stays relative, for schedules."""
    text = str(value).strip()
    if _RELATIVE.fullmatch(relative := text.replace(" ", "").lower()):
        return relative
    try:
        return datetime.fromisoformat(text).date().isoformat()
    except ValueError:
        raise InputError(f"as_of is {text!r}. Write the day as 2026-12-31, today or today-90d.") from None


def days_before_today(value: object) -> int | None:
    """Return how far back a relative day lies, or None for a date."""
    relative = _RELATIVE.fullmatch(checked_day(value))
    return int(relative[1] or 0) if relative else None


def resolve_day(value: object) -> date | None:
    """Return the day that the setting names now, or None if it is unset."""
    if value is None or value == "":
        return None
    back = days_before_today(value)
    return date.fromisoformat(checked_day(value)) if back is None else date.today() - timedelta(back)
