"""How one column's values map to codes, and its codes to bins.

A *code* is fine: up to about 255 for a number, and one per frequent level of a category. A *bin* is a run
of consecutive codes, and is one column of the binary matrix. Code 0, alone in bin 0, means missing.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from brs.binning.strays import Tolerance, is_malformed, tolerates
from brs.binning.units import amounts, without_unit
from brs.kernels import kernel
from brs.tables.cells import Column
from brs.tables.numbers import CURRENCIES, plain_numbers, shortest, single, spelled_numbers
from brs.tables.source import DecimalMark

MISSING = 0
UNREADABLE = np.iinfo(np.uint16).max

# In a column of numbers these stand for "no value". Among categories they are levels like any other.
PLACEHOLDERS = frozenset(
    {"?", "-", "--", ".", "\u2013", "\u2014", "unknown", "missing", "n.a.", "n/d", "nil", "(blank)", "(null)"}
    | {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
_POSTGRES_TRUTH = {"f": 0.0, "t": 1.0}  # The same column is true or false in a query, and t or f in a file.
DIGITS = r"^[-+]?\d+$"
# A bracket, a minus after the figure, or a space beside a sign: what formats 1 and 2 may have kept as a word.
_SET_APART = re.compile(r"[()]|[-\u2212\uff0d\u202f]\D*$|^[^\w\s]+\s")


@kernel()
def _code_numbers(edges: NDArray[np.float64], numbers: NDArray[np.float64], out: NDArray[np.uint16]) -> None:
    """A binary search without branches. `edges` is padded with infinity to a power of two."""
    for row in range(len(numbers)):
        value = numbers[row]
        if value != value:
            out[row] = MISSING
            continue
        below, step = 0, len(edges) >> 1
        while step:
            below += step * (edges[np.uint64(below + step - 1)] < value)
            step >>= 1
        out[row] = below + 1


@dataclass(frozen=True)
class Numeric:
    """Code i + 1 holds the x with `edges[i - 1] < x <= edges[i]`. The codes of `words` come last."""

    name: str
    edges: NDArray[np.float64]
    words: tuple[str, ...]  # Text that recurs among the numbers, such as "10+" or "refused".
    strays: tuple[str, ...]  # Text that recurs but has no code of its own, read as missing.
    bin_starts: NDArray[np.int64]  # Each bin's first code.
    tolerance: Tolerance = field(default="none", kw_only=True)  # Stands for the strays that are not stored.
    unit: str = field(default="", kw_only=True)
    currency: str = field(default="", kw_only=True)  # The sign, such as $, that numbers without a unit had.
    decimal: DecimalMark = field(default=".", kw_only=True)  # Of the numbers that have the unit.

    @property
    def columns(self) -> tuple[str, ...]:
        """The table's columns that the variable is made from, its main one first."""
        return (self.name,)

    @property
    def n_ranges(self) -> int:
        return len(self.edges) + 1

    @property
    def n_codes(self) -> int:
        return 1 + self.n_ranges + len(self.words)

    def encode(self, column: Column) -> NDArray[np.uint16]:
        """Codes for a column. Text of a kind that training did not see gives `UNREADABLE`."""
        codes = self._code(column.numbers)
        if column.words is not None:
            known = dict.fromkeys([*PLACEHOLDERS, *self.strays], MISSING)
            if self.edges.tolist() == [0.5]:
                known.update((word, 1 + int(value)) for word, value in _POSTGRES_TRUTH.items())
            known.update((word, 1 + self.n_ranges + i) for i, word in enumerate(self.words))
            words = column.words.dictionary
            values = digits_as_numbers(words)
            if self.unit:
                values = np.fmin(values, amounts(words, self.unit, self.decimal))
            by_word, unread = self._code(values), np.isnan(values)
            by_word[unread] = [
                known[word] if word in known else self._unlisted(word)
                for word in words.filter(unread).to_pylist()
            ]
            codes[column.word_rows] = by_word[column.words.indices.to_numpy()]
        return codes

    def describe(self, first: int, last: int) -> str:
        """A readable name for the codes from `first` to `last`."""
        if first == MISSING:
            return "missing"
        if first > self.n_ranges:
            return ", ".join(self.words[first - 1 - self.n_ranges : last - self.n_ranges])
        low = f"> {self.edges[first - 2]:.10g}" if first > 1 else ""
        high = f"<= {self.edges[last - 1]:.10g}" if last < self.n_ranges else ""
        return " and ".join(filter(None, [low, high])) or "any number"

    @cached_property
    def number_words(self) -> list[str]:
        return _number_words([*self.words, *self.strays])

    @property
    def foreign_signs(self) -> str:
        """The signs that show a number to be in another unit than training's."""
        if self.unit:
            return CURRENCIES + "%"
        return CURRENCIES.replace(self.currency, "") if self.currency else ""

    def _unlisted(self, word: str) -> int:
        is_missing = tolerates(self.tolerance, word) and not is_malformed(without_unit(word, self.unit))
        return MISSING if is_missing else UNREADABLE

    def _code(self, numbers: NDArray[np.float64]) -> NDArray[np.uint16]:
        codes = np.empty(len(numbers), np.uint16)
        _code_numbers(self._padded_edges, numbers, codes)
        return codes

    @cached_property
    def _padded_edges(self) -> NDArray[np.float64]:
        return np.append(self.edges, np.full((1 << len(self.edges).bit_length()) - len(self.edges), np.inf))


@dataclass(frozen=True)
class Categorical:
    """Code i + 1 is `levels[i]`, commonest first. The last code pools rare and unseen levels."""

    name: str
    levels: tuple[str, ...]
    bin_starts: NDArray[np.int64]

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.name,)

    @property
    def rare(self) -> int:
        return len(self.levels) + 1

    @property
    def n_codes(self) -> int:
        return self.rare + 1

    def encode(self, column: Column) -> NDArray[np.uint16]:
        codes = np.zeros(len(column.numbers), np.uint16)
        numeric = np.flatnonzero(~np.isnan(column.numbers))
        if len(numeric):
            # Adding zero turns -0.0 into 0.0, which hashes differently.
            found = pc.index_in(pa.array(column.numbers[numeric] + 0.0), pa.array(self.level_numbers.ravel()))
            places = np.append(np.tile(np.arange(1, self.rare), len(self.level_numbers)), self.rare)
            codes[numeric] = places[found.fill_null(-1).to_numpy()]
        if column.words is not None:
            by_word = (
                pc.index_in(column.words.dictionary, self._level_text).fill_null(len(self.levels)).to_numpy()
                + 1
            )
            codes[column.word_rows] = by_word[column.words.indices.to_numpy()]
        return codes

    def describe(self, first: int, last: int) -> str:
        if first == MISSING:
            return "missing"
        return self.levels[first - 1] if first == last < self.rare else "other levels"

    @cached_property
    def number_words(self) -> list[str]:
        return _number_words(self.levels)

    @cached_property
    def _level_text(self) -> pa.Array:
        return pa.array(self.levels, pa.string())

    @cached_property
    def level_numbers(self) -> NDArray[np.float64]:
        """Shape (ways, levels): the numbers by which each level is found, or NaN. An earlier way wins."""
        if self.levels and _POSTGRES_TRUTH.keys() >= set(self.levels):
            return np.array([[_POSTGRES_TRUTH[level] for level in self.levels]])
        exact = plain_numbers(self._level_text)
        fractions = np.where(exact == np.rint(exact), np.nan, exact)
        as_float32 = np.where(shortest(single(fractions)) == fractions, single(fractions), np.nan)
        # A spreadsheet or pandas drops the zero of 02116. An older model may hold 9.989999771118164.
        return np.array([exact, digits_as_numbers(self._level_text), as_float32, shortest(fractions)])


Variable = Numeric | Categorical


def columns_of(variables: Iterable[Variable]) -> list[str]:
    return list(dict.fromkeys(column for variable in variables for column in variable.columns))


def digits_as_numbers(words: pa.Array) -> NDArray[np.float64]:
    """The value of each word that is all digits, such as 007; NaN for the others."""
    digits = pc.if_else(pc.match_substring_regex(words, DIGITS), words, None)
    return digits.cast(pa.float64()).to_numpy(zero_copy_only=False).copy()


def _number_words(words: Sequence[str]) -> list[str]:
    """Return the words, such as $(12.50), that an older model holds and that now read as numbers."""
    if not (apart := list(filter(_SET_APART.search, words))):
        return []
    text = pa.array(apart, pa.string())
    spelt = np.isfinite(spelled_numbers(text, ".")) | np.isfinite(spelled_numbers(text, ","))
    return list(text.filter(spelt).to_pylist())


def bin_of_code(variable: Variable) -> NDArray[np.int64]:
    return runs_to_lookup(variable.bin_starts, variable.n_codes)


def runs_to_lookup(starts: NDArray[np.int64], n_codes: int) -> NDArray[np.int64]:
    """For each code, the number of the run that holds it."""
    return np.repeat(np.arange(len(starts)), np.diff(starts, append=n_codes))


def bin_ranges(variable: Variable) -> list[tuple[int, int]]:
    """Each bin's first and last code."""
    starts = variable.bin_starts.tolist()
    return [(first, stop - 1) for first, stop in zip(starts, [*starts[1:], variable.n_codes], strict=True)]
