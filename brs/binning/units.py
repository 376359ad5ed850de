"""Numbers that are written with a unit, such as 12.50 EUR, R$ 12.50, 12 days and 00:12:50.

To the cell's reader they are words. Only a column that keeps to one unit makes numbers of them.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from brs.arrays import Floats
from brs.tables.numbers import AROUND_CLASS, CURRENCIES, SPACES, SWAP_MARKS, replaced, spelled_numbers
from brs.tables.source import DecimalMark

CLOCKS = {"h:mm:ss": "", "h:mm": ":00"}  # With what each lacks. They count in days, as a duration does.
SECONDS_PER_DAY = 86_400

# Any word may follow a number, but only a currency may lead one: "plan 3" and "C1042" are codes.
_CODES = (
    "aed|ars|aud|bdt|bgn|brl|cad|chf|clp|cny|cop|czk|dkk|egp|eur|gbp|ghs|hkd|huf|idr|ils|inr|isk|jpy|kes|krw|"
    "kwd|kzt|lkr|mad|mxn|myr|ngn|nok|nzd|pen|php|pkr|pln|qar|rmb|ron|rsd|rub|sar|sek|sgd|thb|try|twd|uah|usd|"
    "vnd|zar|fr|kr|ksh|rm|rp|rs|zł"
)
_FIGURE = rf"[{AROUND_CLASS}]*[.,]?\d[\d.,{SPACES}]*"
_UNITS = (
    rf"^[-+(\s]*(?P<unit>(?:{_CODES})\.?|[a-z]{{0,3}}\p{{Sc}}){_FIGURE}[-)]?$",
    rf"^{_FIGURE}[-)\s]*(?P<unit>[ck]?m[23]|[\pL\p{{Sc}}°/%][^\d()@]{{0,15}})\)?$",
)
# A quick test that every amount passes. The patterns above take milliseconds to compile.
AMOUNT_LIKE = rf"^\W*(\d|{_CODES})|^\W*[a-z]{{1,3}}[^\w\s-]"
_SIGNS = pa.array([*CURRENCIES, "%"])  # The cell's reader knows these.
_CLOCK = r"^(?P<h>\d{1,9}):(?P<m>\d\d):(?P<s>\d\d(?:\.\d{0,9})?)$"


def units_of(words: pa.Array) -> pa.Array:
    """Return each word's unit, or null if it is no number with a unit."""
    written = [pc.struct_field(pc.extract_regex(words, pattern), "unit") for pattern in _UNITS]
    return pc.coalesce(
        *(pc.if_else(pc.is_in(unit, _SIGNS), None, unit) for unit in written),
        *(pc.if_else(_clock(words, unit).is_valid(), unit, None) for unit in CLOCKS),
    )


def singular(unit: str) -> str:
    return unit.removesuffix("s") if len(unit) > 2 and unit not in CLOCKS else unit


def respellings(unit: str, decimal: DecimalMark) -> list[tuple[str, str]]:
    """Return the replacements that turn an amount in `unit` into one in dollars with a decimal point."""
    stem = singular(unit)
    spellings = [f"{stem}s", stem] if len(stem) > 1 else [stem]
    return [*((spelling, "$") for spelling in spellings), *(SWAP_MARKS if decimal == "," else ())]


def amounts(words: pa.Array, unit: str, decimal: DecimalMark) -> Floats:
    """Return the value of each word that is a number in `unit`; NaN for the others."""
    if unit in CLOCKS:
        parts = _clock(words, unit)
        hours, minutes, seconds = (
            pc.struct_field(parts, name).cast(pa.float64()).to_numpy(zero_copy_only=False) for name in "hms"
        )
        return np.asarray((hours * 3600 + minutes * 60 + seconds) / SECONDS_PER_DAY)
    own = pc.if_else(pc.match_substring(words, singular(unit)), words, "")
    return spelled_numbers(replaced(own, respellings(unit, decimal)), ".")


def without_unit(word: str, unit: str) -> str:
    """Return a word with a dollar sign in place of `unit`, if there is one."""
    for old, new in respellings(unit, ".") if unit else ():
        word = word.replace(old, new)
    return word


def _clock(words: pa.Array, unit: str) -> pa.Array:
    return pc.extract_regex(pc.binary_join_element_wise(words, CLOCKS[unit], ""), _CLOCK)
