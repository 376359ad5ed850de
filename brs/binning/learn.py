"""Deciding from all of a column's training values what it is, and how it is coded."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from brs.arrays import Index
from brs.binning.customers import Customers
from brs.binning.cuts import quantile_edges, quantile_runs, subinterval_edges
from brs.binning.learn_units import find_units, read_amounts
from brs.binning.strays import MAX_WORDS, are_few, is_malformed, remember
from brs.binning.units import without_unit
from brs.binning.variables import (
    DIGITS,
    PLACEHOLDERS,
    Categorical,
    Numeric,
    Variable,
    digits_as_numbers,
)
from brs.errors import InputError, cell
from brs.settings import BinningSettings
from brs.tables.cells import Column
from brs.tables.numbers import EITHER_WAY, EXACT_DIGITS

MAX_LEVELS = 20_000
MAX_WHOLE_CODES = 4096
MIXED_UNITS = "its numbers have more than one unit"


@dataclass(frozen=True)
class Learnt:
    variable: Variable
    codes: NDArray[np.uint16]
    whole: bool  # Whole numbers that each have a code of their own: they may stand for categories.
    identifier: bool  # Whole numbers that number the rows.
    notice: str | None = None


def learn_variable(
    name: str,
    column: Column,
    settings: BinningSettings,
    *,
    categorical: bool = False,
    min_filled: int = 1,
    groups: Index | None = None,
) -> Learnt | str:
    """Code one column, or return the reason why it cannot be used.

    `min_filled` is the number of rows that must differ from the commonest value.
    `groups` says whose each row is, if customers have several.
    """
    n_rows = len(column.numbers)
    n_present = n_rows - np.count_nonzero(np.isnan(column.numbers))
    if not n_present and column.words is None:
        return "empty"
    n_zero = np.count_nonzero(column.numbers == 0)
    blank = n_rows - n_present - len(column.word_rows)
    if n_rows - (n_zero + blank if settings.zeros_are_empty else max(n_zero, blank)) < min_filled:
        return "constant" if n_zero == n_rows else "nearly empty"
    customers = Customers(settings.min_level_rows, groups)
    units = [] if categorical else find_units(column)
    learnt = _amounts(name, column, units[0], settings, customers) if len(units) == 1 else None
    if not learnt and not categorical and len(column.currencies) < 2:
        learnt = _numeric(name, column, settings, customers)
    if learnt or len(units) < 2:
        learnt = learnt or _categorical(name, column, settings, customers)
        return why_unusable(learnt, min_filled) or learnt
    learnt = replace(_categorical(name, column, settings, customers), notice=mixed_units_notice(name))
    return MIXED_UNITS if why_unusable(learnt, min_filled) else learnt


def mixed_units_notice(name: str) -> str:
    return (
        f"{name!r} is not read as numbers, because {MIXED_UNITS}. Convert them to one, and write all alike."
    )


def why_unusable(learnt: Learnt, min_filled: int) -> str | None:
    n_rows, sizes = len(learnt.codes), np.bincount(learnt.codes, minlength=learnt.variable.n_codes)
    if n_rows - sizes.max() >= min_filled:
        return None
    if isinstance(learnt.variable, Categorical) and sizes.argmax() == learnt.variable.rare:
        return "its values hardly repeat: an id or free text"
    return "constant" if sizes.max() == n_rows else "nearly constant"


def learn_quantity(
    name: str, numbers: NDArray[np.float64], settings: BinningSettings
) -> tuple[Numeric, NDArray[np.uint16]]:
    """Code numbers that are known to measure something, and so are never a category's codes."""
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    variable = Numeric(
        name, _edges(values, counts, settings, settings.n_codes), (), (), np.empty(0, np.int64)
    )
    codes = variable.encode(Column(numbers, np.empty(0, np.int64), None))
    return _with_bins(variable, codes, settings), codes


def _word_counts(column: Column) -> Counter[str]:
    return Customers(1).shared_words(column)


def _is_numeric(name: str, column: Column, n_distinct: int, n_numbers: int, unit: str) -> bool:
    if column.words is None:
        return True
    vocabulary = column.words.dictionary
    if len(vocabulary) > n_numbers + len(PLACEHOLDERS) and not pc.match_substring(vocabulary, ",").true_count:
        return False
    words = {word: count for word, count in _word_counts(column).items() if word not in PLACEHOLDERS}
    if words and all(re.match(EITHER_WAY, word) for word in words):
        raise _unreadable(name, column, next(iter(words)), "which may have a decimal or a thousands comma")
    digits = [word for word in words if re.match(DIGITS, word)]
    if any(len(word) <= EXACT_DIGITS for word in digits):
        return False  # Leading zeros mark a code, such as a postcode.
    words = {word: count for word, count in words.items() if word not in set(digits[:MAX_WORDS])}
    if not are_few(words, n_numbers, n_distinct):
        return False
    malformed = next((word for word in words if is_malformed(without_unit(word, unit))), None)
    if malformed:
        raise _unreadable(name, column, malformed, "which is not written like the column's other numbers")
    return True


def _unreadable(name: str, column: Column, word: str, why: str) -> InputError:
    assert column.words is not None
    row = column.word_rows[pc.index(column.words.dictionary_decode(), word).as_py()] + 1
    return InputError(
        f"The column {name!r} holds {cell(word)} in row {row:,}, {why}. Correct it, give the file's decimal "
        "mark with --decimal, or name the column with --categorical."
    )


def _amounts(
    name: str, column: Column, unit: str, settings: BinningSettings, customers: Customers
) -> Learnt | None:
    amounts = read_amounts(column, unit)
    learnt = _numeric(name, amounts.column, settings, customers, unit)
    if not learnt:
        return None
    assert isinstance(learnt.variable, Numeric)
    guess = f"{name!r} does not show its decimal mark, and is read with a point." if amounts.guessed else None
    notice = " ".join(filter(None, [learnt.notice, guess])) or None
    return replace(
        learnt, variable=replace(learnt.variable, unit=unit, decimal=amounts.decimal), notice=notice
    )


def _numeric(
    name: str, column: Column, settings: BinningSettings, customers: Customers, unit: str = ""
) -> Learnt | None:
    """Code a column as numbers, or return None if it has too much text for that."""
    values, counts = np.unique(column.numbers[~np.isnan(column.numbers)] + 0.0, return_counts=True)
    if not _is_numeric(name, column, len(values), int(counts.sum()), unit):
        return None
    seen = _word_counts(column)
    if column.words is not None:
        for word, value in zip(
            column.words.dictionary, digits_as_numbers(column.words.dictionary), strict=True
        ):
            if not np.isnan(value) or word.as_py() in PLACEHOLDERS:
                del seen[word.as_py()]
    shared = seen & customers.shared_words(column)
    words = _commonest_first(shared)[:MAX_WORDS]
    strays = sorted(seen.keys() - set(words))
    listed, tolerance = remember(strays, shared)
    whole = bool(np.isfinite(values).all() and (values == np.rint(values)).all())
    # Whole numbers that repeat may be a category's codes, which must not be merged with their neighbours.
    apart = whole and len(values) <= min(MAX_WHOLE_CODES, counts.sum() // 4)
    edges = _edges(values, counts, settings, len(values) if apart else settings.n_codes)
    variable = Numeric(
        name,
        edges,
        words,
        listed,
        np.empty(0, np.int64),
        tolerance=tolerance,
        currency="".join(column.currencies),
    )
    codes = variable.encode(column)
    variable = _with_bins(variable, codes, settings)
    notice = None
    if strays:
        count = sum(seen[word] for word in strays)
        notice = f"{name!r}: {count:,} values that are not numbers, such as {strays[0]!r}, count as missing."
    return Learnt(
        variable,
        codes,
        whole and len(values) == variable.n_ranges,
        whole and _numbers_rows(values, len(codes)),
        notice,
    )


def _edges(
    values: NDArray[np.float64], counts: NDArray[np.int64], settings: BinningSettings, n_codes: int
) -> NDArray[np.float64]:
    if settings.cuts == "subintervals":
        return subinterval_edges(values, counts, settings.n_bins)
    return quantile_edges(values, counts, n_codes) if len(values) else values


def _with_bins(variable: Numeric, codes: NDArray[np.uint16], settings: BinningSettings) -> Numeric:
    if settings.cuts == "subintervals":
        return replace(variable, bin_starts=np.arange(variable.n_codes))
    sizes = np.bincount(codes, minlength=variable.n_codes)[1 : 1 + variable.n_ranges]
    runs = quantile_runs(sizes, settings.n_bins, settings.min_bin_rows(len(codes)))
    starts = np.concatenate([[0], 1 + runs, np.arange(1 + variable.n_ranges, variable.n_codes)])
    return replace(variable, bin_starts=starts)


def _numbers_rows(values: NDArray[np.float64], n_rows: int) -> bool:
    """Whether whole numbers lie too close together to be all distinct by chance."""
    if len(values) < max(0.999 * n_rows, 50):
        return False
    gaps = np.diff(values)
    # Among measurements, equal values are about half as common as values one step apart.
    return bool(np.count_nonzero(gaps == gaps.min()) >= 30 + 10 * (n_rows - len(values)))


def _categorical(name: str, column: Column, settings: BinningSettings, customers: Customers) -> Learnt:
    seen = customers.shared_levels(column)
    levels = _commonest_first(seen)[:MAX_LEVELS]
    min_rows = settings.min_bin_rows(len(column.numbers))
    n_own = sum(seen[level] >= min_rows for level in levels[: settings.max_level_bins])
    variable = Categorical(name, levels, np.arange(n_own + 2))
    return Learnt(variable, variable.encode(column), whole=False, identifier=False)


def _commonest_first(counts: Counter[str]) -> tuple[str, ...]:
    return tuple(sorted(counts, key=lambda word: (-counts[word], word)))
