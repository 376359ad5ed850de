"""Which text is a number, and what it is worth."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numba import njit
from numpy.typing import NDArray

from brs.tables.source import DecimalMark

EMPTY, ZERO, NUMBER, OTHER = range(4)
EXACT_DIGITS = 15  # Longer whole numbers are identifiers, which a float would round into each other.

_GROUPED = r"^[-+]?[1-9]\d{{0,2}}([{separators}]\d{{3}})+([{mark}]\d*)?$"
_SPACES = " '\u00a0\u202f\u2019"
EITHER_WAY = r"^[-+]?[1-9]\d{0,2},\d{3}$"


@njit(cache=True, nogil=True)
def _classify(offsets: NDArray[np.int32], data: NDArray[np.uint8], mark: int, out: NDArray[np.uint8]) -> None:
    for cell in range(len(out)):
        at, end = offsets[cell], offsets[cell + 1]
        if at == end:
            out[cell] = EMPTY
            continue
        if end - at == 1 and data[at] == 48:
            out[cell] = ZERO
            continue
        if data[at] == 45 or data[at] == 43:  # A sign.
            at += 1
        first = at
        while at < end and 48 <= data[at] <= 57:
            at += 1
        digits = at - first
        if at == end:
            padded = digits > 1 and data[first] == 48
            out[cell] = NUMBER if 0 < digits <= EXACT_DIGITS and not padded else OTHER
            continue
        if data[at] == mark:
            at += 1
            while at < end and 48 <= data[at] <= 57:
                at += 1
                digits += 1
        if at + 1 < end and data[at] | 32 == 101:  # An exponent.
            at += 2 if data[at + 1] == 45 or data[at + 1] == 43 else 1
            first = at
            while at < end and 48 <= data[at] <= 57:
                at += 1
            digits *= 0 < at - first <= 3
        out[cell] = NUMBER if at == end and digits else OTHER


def plain_numbers(text: pa.Array, mark: DecimalMark = ".") -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Read cells such as 12, -3.5 and 1e-9: their values (else NaN), and which cells hold something else.

    Whole numbers with leading zeros or over 15 digits are codes, not numbers.
    """
    text = text.fill_null("") if text.null_count else text
    _, offsets, data = text.buffers()
    kinds = np.empty(len(text), np.uint8)
    _classify(_view(offsets, np.int32)[text.offset :], _view(data, np.uint8), ord(mark), kinds)
    values = np.array([np.nan, 0.0, np.nan, np.nan])[kinds]
    is_number = kinds == NUMBER
    numbers = text.filter(is_number)
    if mark == ",":
        numbers = pc.replace_substring(numbers, ",", ".")
    values[is_number] = numbers.cast(pa.float64()).to_numpy()
    return values, kinds == OTHER


def spelled_numbers(text: pa.Array, mark: DecimalMark | None) -> NDArray[np.float64]:
    """Read trimmed, lower-case cells as people format them (1,234.50, € 12, 7%, true, inf), else NaN.

    `mark` settles 1,234 and 1.234. Without it the first is left unread and the second has a decimal point.
    """
    values = np.array([1.0, 0.0, np.inf, np.inf, np.inf, -np.inf, -np.inf, np.nan])[
        pc.index_in(text, pa.array(["true", "false", "inf", "+inf", "infinity", "-inf", "-infinity"]))
        .fill_null(-1)
        .to_numpy()
    ]
    numeric = pc.match_substring_regex(text, r"^[-+−(\s$€£¥₹]*[.,]?\d[^a-df-z]*$")  # noqa: RUF001
    text = text.filter(numeric)
    if not len(text):
        return values
    scale = np.where(_mask(pc.ends_with(text, "%")), 100.0, 1.0)
    text = pc.replace_substring_regex(pc.replace_substring(text, "\u2212", "-"), r"^\((.*)\)$", r"-\1")
    text = pc.replace_substring_regex(text, r"^([\d.,]+)-$", r"-\1")  # As SAP writes a negative amount.
    text = pc.replace_substring_regex(text, r"^([-+]?)[$€£¥₹]\s*", r"\1")
    text = pc.replace_substring_regex(text, r"[\s\x{a0}]*[$€£¥₹%]$", "")
    read = np.full(len(text), np.nan)
    order: tuple[DecimalMark, DecimalMark] = (",", ".") if mark == "," else (".", ",")
    for decimal, thousands in (order, order[::-1]):
        grouped = pc.match_substring_regex(
            text, _GROUPED.format(separators=thousands + _SPACES, mark=decimal)
        )
        bare = pc.if_else(grouped, pc.replace_substring_regex(text, f"[{thousands}{_SPACES}]", ""), text)
        candidate = plain_numbers(bare, decimal)[0]
        if decimal == "," and mark != ",":
            # Among decimal points, 1.281.501 and 1,5 may as well be a version or a list.
            candidate[_mask(grouped) if mark is None else slice(None)] = np.nan
        read = np.where(np.isnan(read), candidate, read)
    if mark is None:
        read[_mask(pc.match_substring_regex(text, EITHER_WAY))] = np.nan
    values[_mask(numeric)] = read / scale
    return values


def number_text(value: float) -> str:
    """The one spelling of a number that is used as a category's level."""
    return str(int(value)) if value.is_integer() and abs(value) < 1e16 else repr(value)


def _mask(flags: pa.Array) -> NDArray[np.bool_]:
    return flags.to_numpy(zero_copy_only=False)


def _view(buffer: pa.Buffer | None, dtype: type[np.integer]) -> NDArray[np.integer]:
    # Always read-only, so that the kernel is compiled for one kind of array.
    view = np.frombuffer(buffer or b"", dtype, (buffer.size if buffer else 0) // np.dtype(dtype).itemsize)
    view.flags.writeable = False
    return view
