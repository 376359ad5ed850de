"""Finding the columns that hold numbers with a unit."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from brs.arrays import Floats
from brs.binning.strays import MAX_STRAYS, MAX_WORDS, are_few
from brs.binning.units import AMOUNT_LIKE, amounts, singular, units_of
from brs.binning.variables import PLACEHOLDERS
from brs.tables.cells import Column
from brs.tables.source import DecimalMark

MAX_CODES = 12  # Up to so many levels, such as 4G or 36 months, are a category.


@dataclass(frozen=True)
class Amounts:
    column: Column  # With numbers in place of the words that have the unit.
    unit: str
    decimal: DecimalMark
    guessed: bool  # Whether the values leave the decimal mark open.


def find_units(column: Column) -> list[str]:
    """Return the units of a column of amounts, among which "" stands for numbers that are no words."""
    if len(column.currencies) > 1:
        return sorted(column.currencies)
    if column.words is None or len(words := column.words.dictionary) <= MAX_CODES:
        return []
    # Strays are limited, so the first words settle it for an ordinary column, however many it has.
    head = words[: 2 * MAX_STRAYS]
    needed = len(head) // 2 - len(PLACEHOLDERS)
    if pc.match_substring_regex(head, AMOUNT_LIKE).true_count < max(needed, MAX_CODES):
        return []
    if len(head) - units_of(head).null_count < needed:
        return []
    sizes = np.bincount(column.words.indices.to_numpy(), minlength=len(words)).tolist()
    found, rows, others = units_of(words), Counter[str](), {}
    for word, unit, size in zip(words.to_pylist(), found.to_pylist(), sizes, strict=True):
        if unit:
            rows[unit] += size
        elif word not in PLACEHOLDERS:
            others[word] = size
    units: dict[str, str] = {}
    for unit in sorted(rows, key=lambda unit: (-rows[unit], unit)):
        units.setdefault(singular(unit), unit)
    n_distinct = len(words) - found.null_count
    if n_distinct <= MAX_CODES or len(units) > MAX_WORDS or not are_few(others, rows.total(), n_distinct):
        return []
    has_others = column.currencies or (np.abs(column.numbers) > 0).any()  # Zero is zero in any unit.
    return [*units.values(), ""] if has_others else list(units.values())


def read_amounts(column: Column, unit: str) -> Amounts:
    """Read a column's words in `unit`, with the decimal mark that they show."""
    assert column.words is not None
    point, comma = (amounts(column.words.dictionary, unit, mark) for mark in (".", ","))
    decimal, guessed = _decimal_mark(point, comma)
    values = (comma if decimal == "," else point)[column.words.indices.to_numpy()]
    numbers, left = column.numbers.copy(), np.isnan(values)
    numbers[column.word_rows] = values
    words = column.words.filter(left).dictionary_decode().dictionary_encode() if left.any() else None
    return Amounts(Column(numbers, column.word_rows[left], words), unit, decimal, guessed)


def _decimal_mark(point: Floats, comma: Floats) -> tuple[DecimalMark, bool]:
    """Choose between the readings with either mark, and say whether that is a guess."""
    if lead := np.isnan(point).sum() - np.isnan(comma).sum():
        return "," if lead > 0 else ".", False
    if np.array_equal(point, comma, equal_nan=True):
        return ".", False
    # Every mark has three digits after it. Beside numbers that have no mark, it groups thousands.
    if ((point == comma) & (point != 0)).any():
        return "," if np.nansum(np.abs(comma)) > np.nansum(np.abs(point)) else ".", False
    return ".", True
