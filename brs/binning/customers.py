"""Which of a column's values enough customers share for a model to store them."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from brs.arrays import Index
from brs.tables.cells import Column
from brs.tables.numbers import number_text, shortest

MIN_PEOPLE = 20


def are_shops(groups: Index) -> bool:
    """Whether groups are so few that they are shops or regions rather than people."""
    return len(np.unique(groups)) < MIN_PEOPLE


@dataclass(frozen=True)
class Customers:
    needed: int  # To share a value.
    groups: Index | None = None  # Each row's customer. Without it, each row is one.

    def shared_words(self, column: Column) -> Counter[str]:
        """Return the words that enough customers have, with their numbers of rows."""
        if column.words is None:
            return Counter()
        which = column.words.indices.to_numpy()
        counts = np.bincount(which, minlength=len(column.words.dictionary))
        shared = self._are_shared(counts, which, column.word_rows)
        words = column.words.dictionary.filter(shared).to_pylist()
        return Counter(dict(zip(words, counts[shared].tolist(), strict=True)))

    def shared_levels(self, column: Column) -> Counter[str]:
        """Return the shared words and the shared numbers, as text, with their numbers of rows."""
        rows = np.flatnonzero(~np.isnan(column.numbers))
        values, which, counts = np.unique(
            shortest(column.numbers[rows]) + 0.0, return_inverse=True, return_counts=True
        )
        shared = self._are_shared(counts, which, rows)
        levels = zip(map(number_text, values[shared].tolist()), counts[shared].tolist(), strict=True)
        return Counter(dict(levels)) + self.shared_words(column)

    def _are_shared(self, counts: Index, which: Index, rows: Index) -> NDArray[np.bool_]:
        """`which` is the value in each of `rows`, and `counts` how many rows each value has."""
        if self.groups is not None and len(rows):
            pairs = np.sort(self.groups[rows].astype(np.int64) * len(counts) + which)
            counts = np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] % len(counts), minlength=len(counts))
        return counts >= self.needed
