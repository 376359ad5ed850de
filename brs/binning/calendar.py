"""How a table's dates are read, and the day from which their ages are counted."""

from dataclasses import dataclass
from datetime import date

from brs.tables.dates import DateOrder


@dataclass(frozen=True)
class Calendar:
    order: DateOrder | None = None
    as_of: date | None = None
    time: str | None = None  # The column that dates each row. In a spool it comes after the features.
