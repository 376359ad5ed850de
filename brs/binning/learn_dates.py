"""Finding the columns that hold dates, the day that the table describes, and the variables they give."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import combinations, count

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from brs.arrays import Floats
from brs.binning.customers import Customers
from brs.binning.dated import COMPACT_BLANKS, DateColumn, Dated, Measure, days_by_row, is_no_date, measured
from brs.binning.learn import Learnt, learn_quantity
from brs.binning.recency import Recency, is_real, last_day, real_days
from brs.binning.strays import MAX_STRAYS, are_few, remember
from brs.binning.variables import PLACEHOLDERS
from brs.settings import BinningSettings
from brs.tables.cells import Column
from brs.tables.dates import DATE_LIKE, DateOrder, Spellings, compact_days, day_number, day_of
from brs.tables.numbers import number_text

MAX_PAIRED = 5  # The fullest date columns, between which gaps are measured.
_NAMED_A_DATE = re.compile(r"(?<![a-z])((birth)?date|datum|dt|day|dob|snapshot)(?![a-z])")
_NAMED_A_MONTH = re.compile(r"(?<![a-z])((year)?month|yyyymm|ym|period|cohort)(?![a-z])")
_NAMED_A_LAST_EVENT = re.compile(r"(?<![a-z])(last|latest|recent)(?![a-z])")
_NAMED_A_PLAN = re.compile(r"expir|renew|matur|deadline|(?<![a-z])(ends?|due|until|next|valid to)(?![a-z])")
_NAMED_A_BIRTH_OR_OUTCOME = re.compile(r"birth|churn|cancel|terminat|(?<![a-z])(dob|born)(?![a-z])")


@dataclass(frozen=True)
class Dates:
    column: DateColumn
    days: NDArray[np.float32]  # Per row. Whole days fit exactly.
    notice: str | None

    def real(self) -> Floats:
        """The days without blanks and sentinels."""
        return real_days(self.days)


def find_dates(
    name: str,
    column: Column,
    order: DateOrder | None,
    *,
    expected: bool = False,
    customers: Customers | None = None,
) -> Dates | None:
    """The column as dates, if that is what it holds but for a few strays. A time is `expected` to.

    Only strays that `customers` share are stored.
    """
    compact = _has_compact_dates(name, column.numbers, expected)
    spelt = column.words is not None and (expected or _has_spelt_dates(column.words.dictionary))
    if not compact and not spelt:
        return None
    written = column.words if column.words is not None else pa.array([], pa.string()).dictionary_encode()
    words = written.dictionary
    spellings = Spellings(words)
    possible = spellings.possible()
    sizes = np.bincount(written.indices.to_numpy(), minlength=len(words))
    numbers, counts = np.unique(column.numbers[np.isfinite(column.numbers)] + 0.0, return_counts=True)
    valid = ~np.isnan(compact_days(numbers))
    if np.count_nonzero(~possible) + np.count_nonzero(~valid) > 3 * MAX_STRAYS:
        return None
    others = [
        *zip(words.filter(~possible).to_pylist(), sizes[~possible].tolist(), strict=True),
        *zip(map(number_text, numbers[~valid].tolist()), counts[~valid].tolist(), strict=True),
    ]
    blanks = COMPACT_BLANKS if compact else ()
    strays = {word: size for word, size in others if not (is_no_date(word) or word in blanks)}
    n_dates = int(sizes[possible].sum() + counts[valid].sum())
    if not are_few(strays, n_dates, int(possible.sum() + valid.sum())):
        return None
    style = spellings.style(name, order)
    notice = None
    if strays:
        total = sum(strays.values())
        notice = f"{name!r}: {total:,} values that are not dates, such as {min(strays)!r}, count as missing."
    days = days_by_row(column, spellings.days(style)).astype(np.float32)
    shared = customers.shared_levels(column) if customers and strays else ()
    listed, tolerance = remember(strays, {*shared, *COMPACT_BLANKS})
    return Dates(DateColumn(name, style, tuple(sorted([*listed, *blanks])), tolerance), days, notice)


def is_named_a_plan(name: str) -> bool:
    """Whether a column is named like a date that is set in advance, such as `contract_end`."""
    return bool(_NAMED_A_PLAN.search(as_words(name))) and not is_named_a_last_event(name)


def is_named_a_last_event(name: str) -> bool:
    """Whether a column is named like `last_purchase` or `last_renewal`."""
    return bool(_NAMED_A_LAST_EVENT.search(as_words(name)))


def may_show_the_day(name: str) -> bool:
    """Whether a column's latest date can tell the day of an export, as no birth, plan or outcome does."""
    return not (is_named_a_plan(name) or _NAMED_A_BIRTH_OR_OUTCOME.search(as_words(name)))


def infer_day(found: Sequence[Dates]) -> tuple[int, str]:
    """Return the table's latest past date, or else today, and a notice that says so."""
    today = day_number(date.today())
    ends = [
        (last_day(real[real <= today + 1]), dates.column.name, 2 * len(real) > len(dates.days))
        for dates in found
        if may_show_the_day(dates.column.name)
        and len(real := dates.real())
        and np.quantile(real, 0.99, method="lower") <= today + 1
    ]
    # A date that few rows have, in the year after the others end, may be the outcome's: it came later.
    full = max((end for end, _, is_full in ends if is_full), default=-np.inf)
    day, name = max(
        ((end, name) for end, name, _ in ends if not 7 < end - full <= 366), default=(today, None)
    )
    why = "today" if name is None else f"the latest date in {name!r}"
    return day, (
        f"Ages of dates are counted from {day_of(day)}, {why}. If the table is of another day, give --as-of."
    )


def date_variables(
    found: Sequence[Dates], origin: Dates | int, settings: BinningSettings, taken: Collection[str]
) -> Iterator[Learnt]:
    """Each column's age and weekday, and the gaps between columns.

    Ages are counted to `origin`: each row's time, or one day. No variable gets a name in `taken`.
    """
    names = set(taken)

    def variable(title: str, measure: Measure, start: Dates, end: Dates | int = 0) -> Learnt:
        name = next(n for i in count(1) if (n := title if i == 1 else f"{title} ({i})") not in names)
        names.add(name)
        until = end.days.astype(np.float64) if isinstance(end, Dates) else end
        values = measured(measure, start.days.astype(np.float64), until)
        plain, codes = learn_quantity(name, values, settings)
        dates = (start.column, end.column) if isinstance(end, Dates) else (start.column,)
        recency = _recency(start, values, int(np.nanmax(until))) if measure == "age" else None
        dated = Dated(name, plain.edges, (), (), plain.bin_starts, measure, dates, recency)
        return Learnt(dated, codes, whole=False, identifier=False)

    for dates in found:
        name, real = dates.column.name, dates.real()
        yield variable(f"{name}: days ago", "age", dates, origin)
        # Among few days, a weekday is the date in disguise.
        if len(np.unique(real)) > 50 and np.ptp(np.quantile(real, [0.25, 0.75])) >= 28:
            yield variable(f"{name}: weekday", "weekday", dates)
    varied = [dates for dates in found if np.nanmin(dates.days) < np.nanmax(dates.days)]
    fullest = sorted(varied, key=lambda dates: (np.isnan(dates.days).sum(), dates.column.name))[:MAX_PAIRED]
    in_time = sorted(fullest, key=lambda dates: (np.nanmedian(dates.days), dates.column.name))
    for start, end in combinations(in_time, 2):
        yield variable(f"{start.column.name}: days to {end.column.name}", "gap", start, end)


def as_words(name: str) -> str:
    """Return a column's name in lower case, with spaces between its words."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower()


def _recency(dates: Dates, ages: Floats, day: int) -> Recency | None:
    real = dates.real()
    past = real[real <= day_number(date.today()) + 1]
    if not len(past) or not may_show_the_day(dates.column.name):
        return None
    return Recency.of(ages[is_real(dates.days) & ~np.isnan(ages)], day, int(past.max()))


def _has_spelt_dates(words: pa.Array) -> bool:
    # Strays are limited, so the first words settle it for an ordinary column, however many it has.
    head = words[: 2 * MAX_STRAYS]
    alike = head.filter(pc.match_substring_regex(head, DATE_LIKE))
    needed = max(len(head) - MAX_STRAYS - len(PLACEHOLDERS), 1)
    return len(alike) >= needed and Spellings(alike).possible().sum() >= needed


def _has_compact_dates(name: str, numbers: Floats, expected: bool) -> bool:
    """Whether numbers are dates such as 20261231 or 202612, but for blanks and 1% of errors."""
    if not np.fmax.reduce(numbers, initial=0) >= 1901_01:  # All that an ordinary column costs.
        return False
    blanks = list(map(float, COMPACT_BLANKS))
    head = numbers[:2000][np.isfinite(numbers[:2000]) & ~np.isin(numbers[:2000], blanks)]
    if np.count_nonzero(np.isnan(compact_days(head[:200]))) > 100:
        return False
    filled = numbers[np.isfinite(numbers) & ~np.isin(numbers, blanks)]
    days = compact_days(filled)
    if 100 * np.count_nonzero(np.isnan(days)) > len(days):
        return False
    real, words = np.unique(filled[is_real(days)]), as_words(name)
    months = len(real) > 0 and real[-1] < 1000_00_00
    if expected or _NAMED_A_DATE.search(words) or (months and _NAMED_A_MONTH.search(words)):
        return len(real) > 0
    if len(np.unique(real // 100)) > 1:  # One number in 27 is a date by chance.
        return len(real) >= 5
    # Within one month or year, so is every code of a short series.
    return len(real) >= 5 and abs(real[0] // 100 - date.today().year) <= 5 if months else len(real) >= 20
