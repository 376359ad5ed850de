"""How a table's dates are read, and which day its rows describe."""

from dataclasses import dataclass
from datetime import date

from brs.tables.dates import DateOrder


@dataclass(frozen=True)
class Calendar:
    order: DateOrder | None = None
    as_of: date | None = None
    time: str | None = None  # In training: the column that dates each row.
    lead: int = 0  # In training: how many days after that time a row's own day is.
    horizon: int | None = None  # In training: the days that an outcome takes.
    assumed: date | None = None  # In scoring without `as_of`: the day, unless the table's dates run past it.
