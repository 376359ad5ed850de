"""Labelled rows, and the one way in which they are split: stratified, with groups kept whole."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from brs.arrays import Floats, Index
from brs.binning.table import CodedTable


@dataclass(frozen=True)
class Labels:
    y: NDArray[np.int32]  # Class numbers, from 0.
    n_classes: int
    groups: Index | None = None  # Rows of one group never straddle a split.
    weights: Floats | None = None  # How many of the population each row stands for.

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Index | slice) -> "Labels":
        groups = None if self.groups is None else self.groups[rows]
        return Labels(
            self.y[rows], self.n_classes, groups, None if self.weights is None else self.weights[rows]
        )

    def weights_within_classes(self) -> Floats:
        """Weights with a mean of 1 in each class. Members learn with these; calibration sets the rates."""
        if self.weights is None:
            return np.ones(len(self))
        totals = np.bincount(self.y, self.weights, self.n_classes)
        return self.weights * (self.counts() / np.maximum(totals, 1e-300))[self.y]

    def counts(self) -> Index:
        return np.bincount(self.y, minlength=self.n_classes)

    def rates(self) -> Floats:
        """Return each class's share of the population."""
        sizes = np.bincount(self.y, self.weights, self.n_classes)
        return sizes / sizes.sum()

    def median_count(self) -> int:
        """The rows of the median class among those that have any. Of two, that is the rarer."""
        counts = self.counts()
        return int(np.sort(counts[counts > 0])[(np.count_nonzero(counts) - 1) // 2])

    def prior(self) -> NDArray[np.float64]:
        """The class rates, with half a row for a class that a split has left without any."""
        counts = np.maximum(self.counts(), 0.5)
        return counts / counts.sum()

    def capped(self, max_rows: int, rng: np.random.Generator) -> Index:
        """At most `max_rows` random rows, in order. Small classes stay whole while the largest give way."""
        if len(self) <= max_rows:
            return np.arange(len(self))
        counts = self.counts()
        parts: list[Index] = []
        for done, k in enumerate(np.argsort(counts, kind="stable")):
            size = min(counts[k], (max_rows - sum(map(len, parts))) // (self.n_classes - done))
            parts.append(rng.choice(np.flatnonzero(self.y == k), size, replace=False, shuffle=False))
        return np.sort(np.concatenate(parts))

    def positions(self, rng: np.random.Generator) -> NDArray[np.float64]:
        """A random place in [0, 1) for each row, such that any interval holds its share of every class.

        Rows of one group share a place. A group counts towards the rarest class among its rows.
        """
        rarity = np.argsort(np.argsort(self.counts(), kind="stable"))[self.y]
        unit = slice(None) if self.groups is None else np.unique(self.groups, return_inverse=True)[1]
        strata = rarity
        if not isinstance(unit, slice):
            strata = np.full(unit.max() + 1, self.n_classes)
            np.minimum.at(strata, unit, rarity)
        places = np.empty(len(strata))
        for stratum in np.flatnonzero(np.bincount(strata)):
            members = np.flatnonzero(strata == stratum)
            places[members] = (rng.permutation(len(members)) + rng.random()) / len(members)
        return places[unit]

    def folds(self, n_folds: int, rng: np.random.Generator) -> Index:
        """A fold number for each row. Very few rows or groups may leave a fold empty."""
        return np.minimum((self.positions(rng) * n_folds).astype(np.int64), n_folds - 1)


@dataclass(frozen=True)
class Sample:
    table: CodedTable
    labels: Labels

    def take(self, variables: Index | None = None, rows: Index | None = None) -> "Sample":
        return Sample(
            self.table.take(variables, rows), self.labels if rows is None else self.labels.take(rows)
        )
