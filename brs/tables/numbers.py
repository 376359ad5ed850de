"""Which text is a number, and what it is worth. `brs.export.cells` writes SQL from the same tables."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from brs.arrays import Index
from brs.kernels import kernel
from brs.tables.source import DecimalMark
from brs.tables.text_columns import QUOTE, TextColumns

READ, LONG, OTHER = range(3)  # A LONG number has an exponent or many digits, and is left to Arrow.
EXACT_DIGITS = 15  # Longer whole numbers are identifiers, which a float would round into each other.

_TENS = np.array([10**power for power in range(EXACT_DIGITS + 1)], np.float64)
_ROWS_IN_CACHE = 128
EITHER_WAY = r"^[-+]?[1-9]\d{0,2},\d{3}$"

NAMED = {"true": 1.0, "false": 0.0}
NAMED |= dict.fromkeys(["inf", "+inf", "infinity"], np.inf) | dict.fromkeys(["-inf", "-infinity"], -np.inf)
CURRENCIES = "$€£¥₹"
SPACES = " '\u00a0\u202f\u2019"  # Between thousands.
WIDE_DIGITS = "".join(map(chr, range(0xFF10, 0xFF1A)))  # As East Asian keyboards type them.
# No folded word holds a capital.
SWAP_MARKS = ((".", "A"), (",", "."), ("A", ","), ("\uff0e", "A"), ("\uff0c", "\uff0e"), ("A", "\uff0c"))

# A cell is first respelt by `ALIKE`. Its figure is what is left once `AROUND` is trimmed, and its form is the
# cell without `BLANKS` and with n for the figure. `FORMS` lists those of numbers, under the figure's divisor.
ALIKE = {"\u2212": "-"} | dict.fromkeys(CURRENCIES[1:], "$")
BLANKS = " \t\n\f\r\u00a0\u202f"
AROUND = f"-+()%${BLANKS}" + "".join(ALIKE)
ZEROS = ("$-", "-$")  # Excel's Accounting format. These have no figure.
FORMS = {
    1: ("n", "+n", "$n", "+$n", "$+n", "n$", "+n$", "$n$", "+$n$", "$+n$", *ZEROS),
    -1: (
        *("-n", "-$n", "$-n", "-n$", "-$n$", "$-n$"),
        *("(n)", "($n)", "$(n)", "(n$)", "(n)$", "($n$)", "$(n)$"),
        *("n-", "$n-", "n-$", "n$-"),  # As SAP writes a negative amount.
        *("(n%)", "($n%)"),  # Not hundredths: the edges of stored models rest on this reading.
    ),
    100: ("n%", "+n%", "$n%", "+$n%", "$+n%"),
    -100: ("-n%", "-$n%", "$-n%", "(n)%"),
}
_DIVISORS = {form: float(divisor) for divisor, forms in FORMS.items() for form in forms}
AROUND_CLASS = "".join(re.escape(mark) if mark.isascii() else mark for mark in AROUND)


@kernel(inline="always")
def _read_cell(data: NDArray[np.uint8], at: int, end: int, mark: int) -> tuple[float, int]:
    sign = -1.0 if data[np.uint64(at)] == 45 else 1.0
    at += data[np.uint64(at)] == 45 or data[np.uint64(at)] == 43
    first, point, mantissa = at, -1, 0
    while at < end:
        byte = data[np.uint64(at)]
        if 48 <= byte <= 57:
            mantissa = mantissa * 10 + (byte - 48)
        elif byte == mark and point < 0:
            point = at
        else:
            break
        at += 1
    digits = at - first - (point >= 0)
    if digits == 0:
        return np.nan, OTHER
    if at == end:
        if point < 0:
            is_code = digits > EXACT_DIGITS or (digits > 1 and data[first] == 48)
            return (np.nan, OTHER) if is_code else (sign * mantissa, READ)
        # Both sides of this division are exact, so its result is the correctly rounded one.
        return (sign * mantissa / _TENS[end - point - 1], READ) if digits <= EXACT_DIGITS else (np.nan, LONG)
    if at + 1 == end or data[at] | 32 != 101:  # Not an exponent.
        return np.nan, OTHER
    at += 2 if data[at + 1] == 45 or data[at + 1] == 43 else 1
    first = at
    while at < end and 48 <= data[at] <= 57:
        at += 1
    return np.nan, LONG if at == end and 0 < at - first <= 3 else OTHER


@kernel()
def _read_cells(
    data: NDArray[np.uint8],
    bounds: NDArray[np.int32],
    rows: Index,
    fields: Index,
    delimited: int,
    mark: int,
    values: NDArray[np.float64],
    kinds: NDArray[np.uint8],
) -> None:
    for tile in range(0, len(rows), _ROWS_IN_CACHE):
        own = rows[tile : tile + _ROWS_IN_CACHE]
        for column in range(len(fields)):
            field, out, kind = fields[column], values[column, tile:], kinds[column, tile:]
            for row in range(len(own)):
                place = np.uint64(own[row] + field)
                at, end = bounds[place] + delimited, np.int64(bounds[place + np.uint64(1)])
                if end - at == 1 and data[np.uint64(at)] == 48:
                    out[row], kind[row] = 0.0, READ
                    continue
                if delimited and end - at > 1 and data[np.uint64(at)] == QUOTE == data[end - 1]:
                    at, end = at + 1, end - 1
                out[row], kind[row] = _read_cell(data, at, end, mark) if at < end else (np.nan, READ)


def read_numbers(text: TextColumns, mark: DecimalMark) -> tuple[NDArray[np.float64], Index]:
    """Read cells such as 12, -3.5 and 1e-9, column by column: their values or NaN, and those with other text.

    Whole numbers with leading zeros or over 15 digits are codes, not numbers.
    """
    values = np.empty((len(text), len(text.rows)))
    kinds = np.empty(values.shape, np.uint8)
    _read_cells(text.data, text.bounds, text.rows, text.fields, int(text.delimited), ord(mark), values, kinds)
    flat, unread = values.reshape(-1), np.flatnonzero(kinds.reshape(-1) != READ)
    is_long = kinds.reshape(-1)[unread] == LONG
    if is_long.any():
        long = text.cells(unread[is_long])
        flat[unread[is_long]] = (long if mark == "." else pc.replace_substring(long, mark, ".")).cast(
            pa.float64()
        )
    return flat, unread[~is_long]


def plain_numbers(text: pa.Array, mark: DecimalMark = ".") -> NDArray[np.float64]:
    return read_numbers(TextColumns.of([text]), mark)[0]


def spelled_numbers(text: pa.Array, mark: DecimalMark | None) -> NDArray[np.float64]:
    """Read trimmed, lower-case cells as people format them (1,234.50, € 12, 7%, true, inf), else NaN.

    `mark` settles 1,234 and 1.234. Without it the first is left unread and the second has a decimal point.
    """
    values = _looked_up(text, NAMED)
    full_width = pc.match_substring_regex(text, f"[{WIDE_DIGITS}]")
    if full_width.true_count:
        text = pc.if_else(full_width, pc.utf8_normalize(text, "NFKC"), text)
    numeric = pc.match_substring_regex(text, rf"^[{AROUND_CLASS}]*([.,]?\d[^a-df-z]*)?$")
    text = replaced(text.filter(numeric), ALIKE.items())
    if not len(text):
        return values
    forms = pc.replace_substring_regex(text, f"(?s)[^{AROUND_CLASS}](.*[^{AROUND_CLASS}])?", "n")
    forms = forms.dictionary_encode()
    tight = pc.replace_substring_regex(forms.dictionary, f"[{BLANKS}]", "")
    divisors = _looked_up(tight, _DIVISORS)[forms.indices.to_numpy()]
    text = pc.utf8_trim(text, AROUND)
    text = pc.if_else(pc.equal(text, ""), "0", text)
    read = np.full(len(text), np.nan)
    order: tuple[DecimalMark, DecimalMark] = (",", ".") if mark == "," else (".", ",")
    for decimal, thousands in (order, order[::-1]):
        grouped = pc.match_substring_regex(text, grouped_pattern(thousands + SPACES, decimal))
        bare = pc.if_else(grouped, pc.replace_substring_regex(text, f"[{thousands}{SPACES}]", ""), text)
        candidate = plain_numbers(bare, decimal)
        if decimal == "," and mark != ",":
            # Among decimal points, 1.281.501 and 1,5 may as well be a version or a list.
            candidate[_mask(grouped) if mark is None else slice(None)] = np.nan
        read = np.where(np.isnan(read), candidate, read)
    if mark is None:
        read[_mask(pc.match_substring_regex(text, EITHER_WAY))] = np.nan
    values[_mask(numeric)] = read / divisors
    return values


def grouped_pattern(separators: str, mark: str) -> str:
    """Return the regular expression of a figure such as 1,234.5."""
    return f"^[1-9][0-9]{{0,2}}([{separators}][0-9]{{3}})+([{mark}][0-9]*)?$"


def replaced(text: pa.Array, changes: Iterable[tuple[str, str]]) -> pa.Array:
    for old, new in changes:
        text = pc.replace_substring(text, old, new)
    return text


def number_text(value: float) -> str:
    """The one spelling of a number that is used as a category's level."""
    return str(int(value)) if value.is_integer() and abs(value) < 1e16 else repr(value)


def single(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the values as a float32 holds them."""
    with np.errstate(over="ignore"):
        return values.astype(np.float32).astype(np.float64)


def shortest(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the values with each float32 fraction in its fewest digits: 9.99 for 9.989999771118164."""
    narrow, out = (single(values) == values) & (values != np.rint(values)), values.copy()
    out[narrow] = pa.array(values[narrow].astype(np.float32)).cast(pa.string()).cast(pa.float64())
    return out


def _looked_up(text: pa.Array, table: dict[str, float]) -> NDArray[np.float64]:
    return np.array([*table.values(), np.nan])[
        pc.index_in(text, pa.array(list(table))).fill_null(-1).to_numpy()
    ]


def _mask(flags: pa.Array) -> NDArray[np.bool_]:
    return flags.to_numpy(zero_copy_only=False)
