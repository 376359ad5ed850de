"""How a table's dates are read, and the day from which their ages are counted."""

from dataclasses import dataclass
from datetime import date

from brs.errors import InputError
from brs.tables.dates import DateOrder


@dataclass(frozen=True)
class Calendar:
    order: DateOrder | None = None
    as_of: date | None = None
    time: str | None = None  # The column that dates each row. In a spool it comes after the features.


def given_day(text: object, setting: str) -> date | None:
    """The day that a flag or parameter names, if any."""
    try:
        return date.fromisoformat(str(text)) if text else None
    except ValueError:
        raise InputError(f"{setting} is {text!r}. Write the day as 2026-12-31.") from None
