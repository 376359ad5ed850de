"""Numbers in place of codes, for the models that need them. Every encoding is a look-up on one variable."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from brs.arrays import Floats, Index
from brs.binning.table import Codes
from brs.binning.variables import Numeric
from brs.kernels import kernel
from brs.sample import Labels, Sample

Values = NDArray[np.float32]  # Shape (columns, rows).

INNER_FOLDS = 5
MIN_CODES = 4
MAX_CODED_COLUMNS = 36
MAX_ENCODED_CLASSES = 12


@dataclass(frozen=True)
class Encoded:
    """One column: its value for each code of a variable."""

    variable: int
    lookup: Floats
    training: NDArray[np.float32] | None = None  # The training rows' values, where they are cross-fitted.


@dataclass(frozen=True)
class Encoding:
    variables: Index  # Per column.
    offsets: Index  # Where each column starts in `lookups`.
    lookups: NDArray[Any]

    @classmethod
    def of(cls, variables: Sequence[int], lookups: Sequence[Floats], dtype: type = np.float32) -> "Encoding":
        offsets = np.cumsum([0, *map(len, lookups)])[:-1]
        return cls(np.array(variables, np.int64), offsets, np.concatenate([[], *lookups]).astype(dtype))

    def lookup(self, column: int) -> NDArray[Any]:
        return self.lookups[self.offsets[column] : next(iter(self.offsets[column + 1 :]), None)]

    def apply(self, codes: Codes) -> NDArray[Any]:
        """Shape (columns, rows)."""
        out = np.empty((len(self.variables), codes.shape[1]), self.lookups.dtype)
        _look_up(codes, self.variables, self.offsets, self.lookups, out)
        return out


@kernel()
def _look_up(
    codes: Codes, variables: Index, offsets: Index, lookups: NDArray[Any], out: NDArray[Any]
) -> None:
    for column in range(len(out)):
        own, lookup, values = codes[variables[column]], lookups[offsets[column] :], out[column]
        for row in range(len(own)):
            values[row] = lookup[own[row]]


def encode(columns: Sequence[Encoded], codes: Codes) -> tuple[Encoding, Values]:
    """The encoding for new rows, and the values of the training rows."""
    encoding = Encoding.of([column.variable for column in columns], [column.lookup for column in columns])
    values = encoding.apply(codes)
    for out, column in zip(values, columns, strict=True):
        if column.training is not None:
            out[:] = column.training
    return encoding, values


def class_counts(
    cells: NDArray[np.integer], n_cells: int, labels: Labels, weights: Floats | None = None
) -> NDArray[Any]:
    """Rows, or their `weights`, per cell and class, shape (cells, classes)."""
    flat = cells.astype(np.int64) * labels.n_classes + labels.y
    return np.bincount(flat, weights, n_cells * labels.n_classes).reshape(n_cells, -1)


class TargetEncoder:
    """Each level's log-ratio to the class rates, shrunk by empirical Bayes.

    A training row gets the value learnt from the other inner folds, so that its own label never leaks in.
    """

    def __init__(self, sample: Sample, rng: np.random.Generator) -> None:
        self._codes, self._labels = sample.table.codes, sample.labels
        self._variables, self._whole = sample.table.variables, sample.table.whole
        self._fold = sample.labels.folds(INNER_FOLDS, rng)
        self._prior = sample.labels.prior()
        commonest = np.argsort(-self._prior, kind="stable")
        self._classes = commonest[1:] if len(commonest) == 2 else commonest[:MAX_ENCODED_CLASSES]

    def columns(self, variable: int, level_of_code: Index | None = None) -> list[Encoded]:
        """Encode a variable's codes, or the coarser levels that `level_of_code` puts them in."""
        if level_of_code is None:
            level_of_code = np.arange(self._variables[variable].n_codes)
        n_levels = int(level_of_code.max()) + 1
        cells = self._fold * n_levels + level_of_code[self._codes[variable]]
        by_fold = class_counts(cells, INNER_FOLDS * n_levels, self._labels).reshape(INNER_FOLDS, n_levels, -1)
        counts = by_fold.sum(axis=0)
        strength = self._prior_rows(counts)
        lookups = self._log_ratios(counts, strength)[level_of_code]
        crossed = self._log_ratios((counts - by_fold).reshape(-1, counts.shape[1]), strength).astype(
            np.float32
        )
        return [Encoded(variable, lookups[:, i], crossed[:, i][cells]) for i in range(lookups.shape[1])]

    def coded_categories(self) -> set[int]:
        """The first variables whose whole numbers behave like categories, within a budget of columns."""
        found = (v for v in np.flatnonzero(self._whole).tolist() if self._is_unordered(v))
        return set(islice(found, MAX_CODED_COLUMNS // len(self._classes)))

    def _is_unordered(self, variable: int) -> bool:
        """Whether the class rates of successive whole numbers zigzag, as those of codes do.

        Second differences are small along a smooth trend, and have six times the levels' variance
        when the levels are in no order. The lowest value is left out: in a count it is often special.
        """
        counts = class_counts(self._codes[variable], self._variables[variable].n_codes, self._labels)[2:]
        counts = counts[counts.sum(axis=1) >= 3]
        if len(counts) < MIN_CODES:
            return False
        sizes = counts.sum(axis=1, keepdims=True)
        rates, pooled = counts / sizes, counts.sum(axis=0) / sizes.sum()
        local = (counts[:-2] + counts[1:-1] + counts[2:]) / (sizes[:-2] + sizes[1:-1] + sizes[2:])
        noise = 1 / sizes[:-2] + 4 / sizes[1:-1] + 1 / sizes[2:]
        bends, chance = (
            (np.diff(rates, 2, axis=0) ** 2 / noise).sum(axis=1),
            (local * (1 - local)).sum(axis=1),
        )
        excess = (bends - chance).sum()
        spread = ((sizes * (rates - pooled) ** 2).sum() - len(sizes) * pooled @ (1 - pooled)) / sizes.sum()
        significant = excess > 2.5 * np.sqrt(8 * ((local * (1 - local)) ** 2).sum())
        return bool(significant and excess / (1 / noise).sum() > 0.5 * 6 * spread)

    def _prior_rows(self, counts: Index) -> float:
        """How many rows the class rates are worth, by the moments of the levels' chi-square."""
        sizes = counts.sum(axis=1)
        counts, sizes = counts[sizes > 0], sizes[sizes > 0]
        expected = sizes[:, None] * self._prior
        excess = ((counts - expected) ** 2 / expected).sum() / (len(self._prior) - 1) - (len(sizes) - 1)
        exposure = sizes.sum() - (sizes**2.0).sum() / sizes.sum()
        return float(np.clip(exposure / max(excess, 1e-9), 2.0, 10 / self._prior[self._classes].mean()))

    def _log_ratios(self, counts: Index, strength: float) -> Floats:
        shrunk = (counts + strength * self._prior) / (counts.sum(axis=1, keepdims=True) + strength)
        ratios = np.log(shrunk / self._prior)
        return ratios[:, 1:] - ratios[:, :1] if len(self._prior) == 2 else ratios[:, self._classes]


def scaled_values(variable: Numeric, codes: NDArray[np.uint16]) -> Floats:
    """A number for a linear model, with mean 0 and variance 1, and 0 for codes that are no number.

    It is the value itself, or its normal score where a few extreme values would dominate.
    """
    sizes = np.bincount(codes, minlength=variable.n_codes)[1 : 1 + variable.n_ranges].astype(np.float64)
    lookup = np.zeros(variable.n_codes)
    if np.count_nonzero(sizes) < 2:
        return lookup
    share = sizes / sizes.sum()
    edges = variable.edges / np.abs(variable.edges).max(initial=1e-300)
    steps = np.diff(edges) if len(edges) > 1 else np.ones(1)
    bounds = np.concatenate([[edges[0] - steps[0]], edges, [edges[-1] + steps[-1]]])
    values = _standardised((bounds[1:] + bounds[:-1]) / 2, share)
    if not 0 < share @ values**4 < 10:
        margin = 0.5 / sizes.sum()
        values = _standardised(ndtri(np.clip(np.cumsum(share) - share / 2, margin, 1 - margin)), share)
    lookup[1 : 1 + variable.n_ranges] = np.clip(values, -6, 6)
    return lookup


def _standardised(values: Floats, share: Floats) -> Floats:
    centred = values - share @ values
    return centred / max(float(share @ centred**2) ** 0.5, 1e-30)
